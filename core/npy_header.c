/* npy_header.c: reads and writes the start of a .npy file: a signature, a version, a length, and a
 * Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }. */
#include <errno.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <uv.h>

#include "core/npy.h"
#include "core/tensor.h"

#define SIGNATURE "\x93NUMPY"
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

enum { SIGNATURE_SIZE = 6, LONGEST_HEADER = 1 << 20, DATA_ALIGNMENT = 64 };

/* A dtype is written as its first entry. */
static const struct {
  char kind;
  unsigned char size;
  weir_dtype dtype;
} types[] = {
    {'b', 1, WEIR_BOOL},    {'i', 1, WEIR_INT8},   {'i', 2, WEIR_INT16},    {'i', 4, WEIR_INT32},
    {'i', 8, WEIR_INT64},   {'u', 1, WEIR_UINT8},  {'f', 2, WEIR_FLOAT16},  {'f', 4, WEIR_FLOAT32},
    {'f', 8, WEIR_FLOAT64}, {'S', 0, WEIR_STRING}, {'V', 2, WEIR_BFLOAT16}, {'u', 2, WEIR_INT32},
    {'u', 4, WEIR_INT64},   {'u', 8, WEIR_INT64},  {'U', 0, WEIR_STRING},
};

weir_status weir_system_error() {
  const int number = errno;
  const weir_code code =
      number == ENOENT ? WEIR_NOT_FOUND
      : number == ENOSPC || number == EDQUOT || number == EFBIG || number == ENOMEM
          ? WEIR_RESOURCE_EXHAUSTED
          : WEIR_INVALID_ARGUMENT;
  char text[128];
  return weir_fail(code, "%s", uv_strerror_r(uv_translate_sys_error(number), text, sizeof text));
}

weir_status weir_npy_read_bytes(FILE *stream, void *bytes, size_t size) {
  if (fread(bytes, 1, size, stream) == size) return WEIR_OK;
  return ferror(stream) ? weir_system_error() : WEIR_INVALID("the file is cut short");
}

/* Steps over white space, and then over `token` if that comes next. */
static bool take(const char **at, const char *token) {
  *at += strspn(*at, " \t\r\n");
  if (strncmp(*at, token, strlen(token)) != 0) return false;
  *at += strlen(token);
  return true;
}

static bool take_quoted(const char **at, char *text, size_t room) {
  if (!take(at, "'") && !take(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end || (size_t)(end - *at) >= room) return false;
  *(char *)mempcpy(text, *at, end - *at) = '\0';
  *at = end + 1;
  return true;
}

static bool take_count(const char **at, int64_t *count) {
  take(at, "");
  const char *start = *at;
  for (*count = 0; **at >= '0' && **at <= '9'; ++*at)
    if (ckd_mul(count, *count, 10) || ckd_add(count, *count, **at - '0')) return false;
  return *at > start;
}

static weir_status damaged(const char *expected) {
  return WEIR_INVALID("its .npy header is damaged: expected %s", expected);
}

static weir_status refuse_type(const char *what) {
  return weir_fail(WEIR_UNIMPLEMENTED,
                   "it holds %s, which weir has no dtype for; save an array of bools, integers, "
                   "floats or fixed-width strings, as astype() gives",
                   what);
}

static weir_status parse_type(const char **at, weir_npy_header *header) {
  char text[32];
  if (take(at, "[")) return refuse_type("records with named fields");
  if (!take_quoted(at, text, sizeof text)) return damaged("a type such as '<f4' for 'descr'");
  const char *rest = text + (*text && strchr("<>|=", *text));
  header->swapped = (*text == '<' || *text == '>') && *text != NATIVE_ORDER;
  header->kind = *rest;
  if (header->kind == 'O') return refuse_type("pickled Python objects");
  if (header->kind == 'c') return refuse_type("complex numbers");
  if (header->kind == 'M' || header->kind == 'm') return refuse_type("dates or times");
  int64_t size;
  if (!*rest++ || !take_count(&rest, &size) || *rest || size > INT32_MAX)
    return damaged("a type such as '<f4' for 'descr'");
  header->size = header->kind == 'U' ? 4 * size : size;
  for (int i = 0; i < WEIR_LENGTH(types); i++) {
    header->dtype = types[i].dtype;
    if (types[i].kind == header->kind && (!types[i].size || types[i].size == size)) return WEIR_OK;
  }
  return refuse_type(header->kind == 'f' ? "floats of an unusual size" : "an unknown type");
}

static weir_status parse_order(const char **at, weir_npy_header *header) {
  header->fortran = take(at, "True");
  return header->fortran || take(at, "False") ? WEIR_OK
                                              : damaged("True or False for 'fortran_order'");
}

static weir_status parse_shape(const char **at, weir_npy_header *header) {
  header->shape.rank = 0;
  if (!take(at, "(")) return damaged("a tuple for 'shape'");
  for (bool more = true; !take(at, ")"); more = take(at, ",")) {
    int64_t size;
    if (!more || !take_count(at, &size)) return damaged("sizes from 0 to 2^63 - 1 in 'shape'");
    take(at, "L"); /* Python 2 wrote it after a long. */
    WEIR_TRY(weir_shape_append(&header->shape, size));
  }
  return WEIR_OK;
}

static weir_status parse(const char *at, weir_npy_header *header) {
  static const struct {
    const char *name;
    weir_status (*parse)(const char **, weir_npy_header *);
  } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
  static const char expected[] = "the keys 'descr', 'fortran_order' and 'shape', once each";
  unsigned seen = 0;
  if (!take(&at, "{")) return damaged("'{'");
  for (bool more = true; !take(&at, "}"); more = take(&at, ",")) {
    char name[16];
    if (!more || !take_quoted(&at, name, sizeof name) || !take(&at, ":")) return damaged(expected);
    int key = 0;
    while (key < WEIR_LENGTH(keys) && strcmp(name, keys[key].name) != 0) key++;
    if (key == WEIR_LENGTH(keys) || seen >> key & 1) return damaged(expected);
    seen |= 1U << key;
    WEIR_TRY(keys[key].parse(&at, header));
  }
  return seen + 1 == 1U << WEIR_LENGTH(keys) ? WEIR_OK : damaged(expected);
}

static weir_status read_signature(FILE *stream) {
  char start[SIGNATURE_SIZE] = {};
  const size_t size = fread(start, 1, sizeof start, stream);
  if (ferror(stream)) return weir_system_error();
  if (!memcmp(start, SIGNATURE, sizeof start)) return WEIR_OK;
  if (!size) return WEIR_INVALID("the file is empty");
  if (!memcmp(start, "PK", 2))
    return WEIR_INVALID(
        "it is a zip archive, such as .npz; unzip it, and name one .npy file in it");
  if (!memcmp(start, "\x1F\x8B", 2)) return WEIR_INVALID("it is compressed; gunzip it first");
  return WEIR_INVALID("it is not a .npy file, as numpy.save writes them");
}

weir_status weir_npy_read_header(FILE *stream, weir_npy_header *header) {
  unsigned char version[2], bytes[4] = {};
  WEIR_TRY(read_signature(stream));
  WEIR_TRY(weir_npy_read_bytes(stream, version, sizeof version));
  if (version[0] < 1 || version[0] > 3)
    return weir_fail(WEIR_UNIMPLEMENTED, "it has .npy version %d.%d, and weir reads 1.0 to 3.0",
                     version[0], version[1]);
  WEIR_TRY(weir_npy_read_bytes(stream, bytes, version[0] == 1 ? 2 : 4));
  const size_t length = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (size_t)bytes[3] << 24;
  if (length > LONGEST_HEADER)
    return WEIR_INVALID("its header of %zu bytes is past the limit of %d", length, LONGEST_HEADER);
  char *text;
  WEIR_TRY(WEIR_NEW(&text, length + 1));
  weir_status status = weir_npy_read_bytes(stream, text, length);
  if (!status) status = parse(text, header);
  weir_free(text);
  return status;
}

void weir_npy_write_header(FILE *stream, const weir_tensor *tensor, size_t size) {
  int type = 0;
  while (types[type].dtype != tensor->dtype) type++;
  char text[128 + WEIR_MAX_RANK * 21], *end = text;
  end += sprintf(end, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                 types[type].size > 1 ? NATIVE_ORDER : '|', types[type].kind, size);
  for (int i = 0; i < tensor->shape.rank; i++)
    end += sprintf(end, "%s%" PRId64, i ? ", " : "", tensor->shape.dims[i]);
  end = stpcpy(end, tensor->shape.rank == 1 ? ",), }" : "), }");
  const int before = SIGNATURE_SIZE + 4;
  const int length = ((before + (int)(end - text)) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - before;
  fprintf(stream, SIGNATURE "%c%c%c%c%-*s\n", 1, 0, length & 0xFF, length >> 8, length - 1, text);
}
