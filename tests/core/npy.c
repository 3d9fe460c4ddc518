#include "core/npy.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/core/tensors.h"

#define HEADER(type, order, shape) \
  "{'descr': " type ", 'fortran_order': " order ", 'shape': " shape "}"
#define BYTES(literal) literal, sizeof(literal) - 1

/* Reads a file with this header and these bytes, through a pipe or from a disk. */
static weir_status read_file(bool piped, int version, const char *header, const char *bytes,
                             size_t size, weir_dtype dtype, weir_tensor **out_tensor) {
  int ends[2] = {-1, -1};
  ck_assert(!piped || pipe(ends) == 0);
  FILE *file = piped ? fdopen(ends[1], "w") : tmpfile();
  ck_assert(file);
  fprintf(file, "\x93NUMPY%c%c%c%c", version, 0, (int)strlen(header), 0);
  fwrite("\0", 1, version == 1 ? 0 : 2, file);
  fputs(header, file);
  fwrite(bytes, 1, size, file);
  fflush(file);
  char path[32];
  sprintf(path, "/dev/fd/%d", piped ? ends[0] : dup(fileno(file)));
  fclose(file);
  return weir_tensor_read_npy(path, dtype, out_tensor);
}

TEST_EACH(files_are_read_as_numpy_means_them, 6) {
  static const struct {
    const char *header, *bytes;
    size_t size;
    const char *text;
    weir_dtype dtype;
  } files[] = {
      {HEADER("'|i1'", "True", "(2, 3)"), BYTES("\1\4\2\5\3\6"), "[[1, 2, 3], [4, 5, 6]]"},
      {HEADER("'|i1'", "True", "(2, 1, 2)"), BYTES("\1\3\2\4"), "[[[1, 2]], [[3, 4]]]"},
      {HEADER("'>f4'", "False", "()"), BYTES("\x3F\xC0\0\0"), "1.5"},
      {HEADER("'<V2'", "False", "(1L,)"), BYTES("\xC0\x3F"), "[1.5]"},
      {HEADER("'|b1'", "False", "(2,)"), BYTES("\0\7"), "[0, 1]", WEIR_INT32},
      {HEADER("'>u2'", "False", "(1,)"), BYTES("\xFF\xFE"), "[65534]"},
      {HEADER("'<u4'", "False", "(1,)"), BYTES("\xFF\xFF\xFF\xFF"), "[4294967295]"},
      {HEADER("'<i8'", "False", "(1,)"), BYTES("\7\0\0\0\0\0\0\0"), "[7]", WEIR_UINT8},
      {HEADER("'<f4'", "False", "(2, 0)"), BYTES(""), "[[], []]"},
      {HEADER("'|S3'", "False", "(2,)"), BYTES("a\0bc\0\0"), "[\"a\\u0000b\", \"c\"]"},
      {HEADER("'>U4'", "False", "()"), BYTES("\0\0\0\xE9\0\0\x20\xAC\0\1\xF6\0\0\0\0\0"),
       "\"é€😀\""},
      {"{\"shape\":(),\"descr\":\"u1\",\"fortran_order\":False,}  \n", BYTES("\xFF"), "255"},
  };
  for (int i = 0; i < WEIR_LENGTH(files); i++) {
    weir_tensor *tensor;
    expect_ok(read_file(_i % 2, 1 + _i / 2, files[i].header, files[i].bytes, files[i].size,
                        files[i].dtype, &tensor));
    expect_text(tensor, WEIR_STYLE_PLAIN, files[i].text);
  }
}

TEST(a_file_that_cannot_be_used_is_refused_by_its_cause) {
  static const struct {
    const char *header, *message;
    weir_dtype dtype;
    weir_code code;
  } files[] = {
      {HEADER("'|O'", "False", "()"), "pickled", .code = WEIR_UNIMPLEMENTED},
      {HEADER("'<c8'", "False", "()"), "complex", .code = WEIR_UNIMPLEMENTED},
      {HEADER("[('a', '<f4')]", "False", "()"), "named fields", .code = WEIR_UNIMPLEMENTED},
      {HEADER("'<f4'", "False", "(99999999999, 99999999999)"), "cut short"},
      {HEADER("'<f4'", "False", "(3,)"), "its shape is [3], but it has 2 elements"},
      {HEADER("'<f4'", "False", "(-1,)"), "damaged"},
      {HEADER("'<f4'", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), "limit of 16"},
      {HEADER("''", "False", "()"), "damaged"},
      {"{'descr': '<f4', 'shape': ()}", "'fortran_order'"},
      {HEADER("'<u8'", "False", "()"), "does not fit in int64"},
      {HEADER("'<U2'", "False", "()"), "not a Unicode character"},
      {HEADER("'<i2'", "True", "(2, 2)"), "element [1, 0]: 256 does not fit in int8", WEIR_INT8},
      {HEADER("'|S1'", "False", "()"), "expected int8 values, but these are string", WEIR_INT8},
  };
  weir_tensor *tensor;
  for (int i = 0; i < WEIR_LENGTH(files); i++) {
    expect_status(
        read_file(false, 1, files[i].header, BYTES("\0\0\0\1\0\0\0\xFF"), files[i].dtype, &tensor),
        files[i].code ? files[i].code : WEIR_INVALID_ARGUMENT, files[i].message);
    ck_assert_ptr_null(tensor);
  }
  expect_status(read_file(true, 1, HEADER("'<f4'", "False", "()"), BYTES("\0"), 0, &tensor),
                WEIR_INVALID_ARGUMENT, "cut short");
  expect_status(read_file(false, 4, "", BYTES(""), 0, &tensor), WEIR_UNIMPLEMENTED, "version 4.0");
  expect_status(weir_tensor_read_npy("/dev/null", 0, &tensor), WEIR_INVALID_ARGUMENT, "empty");
  expect_status(weir_tensor_read_npy("/dev/zero", 0, &tensor), WEIR_INVALID_ARGUMENT, "not a .npy");
  expect_status(weir_tensor_read_npy("absent.npy", 0, &tensor), WEIR_NOT_FOUND, "absent.npy");
}

static char folder[] = P_tmpdir "/weir-npy-XXXXXX";

static void enter_folder() { ck_assert(mkdtemp(folder) && chdir(folder) == 0); }

/* Fails if a temporary file was left behind. */
static void leave_folder() { ck_assert(unlink("a.npy") == 0 && rmdir(folder) == 0); }

TEST_EACH(every_dtype_survives_being_written, WEIR_STRING) {
  const weir_dtype dtype = WEIR_BOOL + _i;
  weir_tensor *tensor, *read, *mapped;
  expect_ok(weir_tensor_create(dtype, SHAPE(1, 2), &tensor));
  if (dtype == WEIR_STRING)
    expect_ok(weir_tensor_set_string(tensor, 1, BYTES("ab")));
  else
    set_number(tensor, 1, 1);
  enter_folder();
  expect_ok(weir_tensor_write_npy(tensor, "a.npy"));
  expect_ok(weir_tensor_read_npy("a.npy", WEIR_NO_DTYPE, &read));
  expect_ok(weir_tensor_map_npy("a.npy", &mapped));
  leave_folder();
  ck_assert(read->dtype == dtype && mapped->dtype == dtype);
  const char *text = dtype == WEIR_STRING ? "[[\"\", \"ab\"]]"
                     : dtype == WEIR_BOOL ? "[[false, true]]"
                                          : "[[0, 1]]";
  expect_text(read, WEIR_STYLE_PLAIN, text);
  expect_text(mapped, WEIR_STYLE_PLAIN, text);
  weir_tensor_release(tensor);
}

TEST(a_write_that_runs_out_of_room_leaves_the_old_file) {
  weir_tensor *small = tensor_of(WEIR_INT8, SHAPE(2), nullptr), *read;
  weir_tensor *large = tensor_of(WEIR_INT8, SHAPE(200000), nullptr);
  enter_folder();
  expect_ok(weir_tensor_write_npy(small, "a.npy"));
  signal(SIGXFSZ, SIG_IGN);
  ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}) == 0);
  expect_status(weir_tensor_write_npy(large, "a.npy"), WEIR_RESOURCE_EXHAUSTED, "a.npy");
  expect_ok(weir_tensor_read_npy("a.npy", WEIR_NO_DTYPE, &read));
  leave_folder();
  expect_text(read, WEIR_STYLE_PLAIN, "[0, 1]");
  weir_tensor_release(small);
  weir_tensor_release(large);
}
