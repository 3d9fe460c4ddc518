/* npy.c: tensors from and to NumPy's .npy files.
 *
 * 1. Reading takes the tensor's memory and one small buffer, and works on a pipe too.
 * 2. A file that is written appears whole or not at all. */
#include "core/npy.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdckdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/convert.h"
#include "core/number.h"
#include "core/tensor.h"

enum { BUFFER_SIZE = 1 << 16 };

/* ---- Reading ---- */

static void swap_bytes(char *bytes, size_t size, size_t unit) {
  for (char *low = bytes; low < bytes + size; low += unit) {
    for (size_t i = 0; i < unit / 2; i++) {
      const char kept = low[i];
      low[i] = low[unit - 1 - i];
      low[unit - 1 - i] = kept;
    }
  }
}

/* Turns UTF-32 into UTF-8, which is never longer. */
static weir_status encode_in_place(char *bytes, size_t *size) {
  char *end = bytes;
  for (size_t at = 0; at < *size; at += 4) {
    uint32_t code;
    memcpy(&code, bytes + at, sizeof code);
    if (code > 0x10FFFF) return WEIR_INVALID("0x%" PRIX32 " is not a Unicode character", code);
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(following ? 0xFF80 >> following | code >> 6 * following : code);
    while (following--) *end++ = (char)(0x80 | (code >> 6 * following & 0x3F));
  }
  *size = end - bytes;
  return WEIR_OK;
}

static weir_status store_string(const weir_npy_header *header, char *bytes, weir_tensor *tensor,
                                int64_t index) {
  size_t size = header->size;
  if (header->kind == 'U') WEIR_TRY(encode_in_place(bytes, &size));
  while (size && !bytes[size - 1]) size--;
  return weir_tensor_set_string(tensor, index, bytes, size);
}

static weir_status store(const weir_npy_header *header, void *element, weir_tensor *tensor,
                         int64_t index) {
  const weir_dtype dtype = tensor->dtype;
  if (dtype == WEIR_STRING) return store_string(header, element, tensor, index);
  if (weir_dtype_in(header->dtype, WEIR_FLOATS)) {
    const double real = weir_load_number(header->dtype, element, 0);
    WEIR_TRY(weir_convert_float(dtype, tensor->data, index, real));
    return weir_tensor_note_overflow(tensor, index, real);
  }
  int64_t value;
  if (header->kind == 'b')
    value = *(uint8_t *)element != 0;
  else if (header->kind == 'u' && header->size == 2)
    value = *(uint16_t *)element;
  else if (header->kind == 'u' && header->size == 4)
    value = *(uint32_t *)element;
  else
    value = weir_load_integer(header->dtype, element, 0);
  if (header->kind == 'u' && value < 0)
    return WEIR_INVALID("%" PRIu64 " does not fit in int64, the widest integer", (uint64_t)value);
  WEIR_TRY(weir_convert_integer(dtype, tensor->data, index, value));
  return weir_tensor_note_overflow(tensor, index, (double)value);
}

/* Walks a tensor's row-major indices in the order of the file. */
typedef struct {
  int64_t index;
  weir_shape shape; /* The dimension that varies fastest comes first. */
  int64_t strides[WEIR_MAX_RANK], position[WEIR_MAX_RANK];
} walk;

static walk walk_of(const weir_npy_header *header, int64_t count) {
  walk order = {.shape = header->fortran ? header->shape : (weir_shape){1, {count}}};
  for (int64_t i = order.shape.rank - 1, stride = 1; i >= 0; stride *= order.shape.dims[i--])
    order.strides[i] = stride;
  return order;
}

static void advance(walk *order) {
  for (int i = 0; i < order->shape.rank; i++) {
    order->index += order->strides[i];
    if (++order->position[i] < order->shape.dims[i]) return;
    order->index -= order->strides[i] * order->position[i];
    order->position[i] = 0;
  }
}

/* The quick way from NumPy's default dtypes to weir's. False if an element needs a closer look. */
static bool narrow(const weir_npy_header *header, const void *from, int64_t count,
                   weir_tensor *tensor, int64_t first) {
  int odd = 0;
  if (header->fortran) return false;
  if (header->dtype == WEIR_FLOAT64 && tensor->dtype == WEIR_FLOAT32) {
    float *to = (float *)tensor->data + first;
    for (int64_t i = 0; i < count; i++)
      odd |= fabsf(to[i] = (float)((const double *)from)[i]) > FLT_MAX;
    return !odd;
  }
  if (header->kind != 'i' || header->size != 8 || tensor->dtype != WEIR_INT32) return false;
  for (int64_t i = 0; i < count; i++)
    odd |= ckd_add((int32_t *)tensor->data + first + i, ((const int64_t *)from)[i], 0);
  return !odd;
}

static weir_status read_through(FILE *stream, const weir_npy_header *header, char *buffer,
                                int64_t room, weir_tensor *tensor) {
  walk order = walk_of(header, tensor->count);
  for (int64_t left = tensor->count; left > 0; left -= room) {
    const size_t count = WEIR_MIN(left, room), size = header->size;
    WEIR_TRY(weir_npy_read_bytes(stream, buffer, count * size));
    if (header->swapped && header->kind != 'S')
      swap_bytes(buffer, count * size, header->kind == 'U' ? 4 : size);
    if (narrow(header, buffer, count, tensor, order.index)) {
      order.position[0] = order.index += count;
      continue;
    }
    for (size_t i = 0; i < count; i++, advance(&order)) {
      weir_status status = store(header, buffer + i * size, tensor, order.index);
      if (status)
        return weir_status_prefix(status,
                                  "element %s: ", WEIR_POSITION_TEXT(&tensor->shape, order.index));
    }
  }
  return WEIR_OK;
}

/* Whether the file has the very bytes of a tensor of this dtype. Bools may be any byte there. */
static bool is_verbatim(const weir_npy_header *header, weir_dtype dtype) {
  return dtype == header->dtype && weir_dtype_in(dtype, WEIR_NUMBERS) &&
         (header->kind != 'u' || header->size == 1) && !header->swapped && !header->fortran;
}

static weir_status read_elements(FILE *stream, const weir_npy_header *header, weir_tensor *tensor) {
  if (!tensor->count || !header->size) return WEIR_OK;
  if (is_verbatim(header, tensor->dtype))
    return weir_npy_read_bytes(stream, tensor->data, weir_tensor_bytes(tensor));
  const int64_t room = (int64_t)(BUFFER_SIZE / header->size) + 1;
  char *buffer;
  WEIR_TRY(weir_allocate(room, header->size, &buffer));
  weir_status status = read_through(stream, header, buffer, room, tensor);
  weir_free(buffer);
  return status;
}

typedef struct {
  char *start;
  size_t size;
} mapping;

static void unmap(void *context) {
  mapping *file = context;
  if (file->start != MAP_FAILED) munmap(file->start, file->size);
  weir_free(file);
}

/* Gives no tensor, and no error, if the file system cannot map. */
static weir_status map_elements(FILE *stream, const weir_npy_header *header, size_t size,
                                weir_tensor **out_tensor) {
  mapping *file;
  WEIR_TRY(WEIR_NEW(&file, 1));
  *file = (mapping){mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(stream), 0), size};
  weir_status status = WEIR_OK;
  if (file->start != MAP_FAILED)
    status = weir_tensor_wrap(header->dtype, &header->shape, file->start + ftello(stream), unmap,
                              file, out_tensor);
  if (!*out_tensor) unmap(file);
  return status;
}

static weir_status read_body(FILE *stream, const weir_npy_header *header, weir_dtype dtype,
                             bool may_map, weir_tensor **out_tensor) {
  struct stat file;
  WEIR_TRY(weir_check_convertible(header->dtype, dtype));
  if (fstat(fileno(stream), &file) != 0) return weir_system_error();
  if (S_ISREG(file.st_mode) && header->size) {
    const int64_t start = ftello(stream), size = (int64_t)header->size;
    if (weir_shape_count(&header->shape) > (file.st_size - start) / size)
      return WEIR_INVALID("the file is cut short: its shape is %s, but it has %" PRId64 " elements",
                          WEIR_SHAPE_TEXT(&header->shape), (file.st_size - start) / size);
    if (may_map && is_verbatim(header, dtype) && start % size == 0)
      WEIR_TRY(map_elements(stream, header, file.st_size, out_tensor));
    if (*out_tensor) return WEIR_OK;
  }
  WEIR_TRY(dtype == WEIR_STRING ? weir_tensor_create(dtype, &header->shape, out_tensor)
                                : weir_tensor_allocate(nullptr, dtype, &header->shape, out_tensor));
  return read_elements(stream, header, *out_tensor);
}

static weir_status read_tensor(FILE *stream, const char *path, weir_dtype dtype, bool may_map,
                               weir_tensor **out_tensor) {
  static const char *const lacking[] = {[2] = "uint16", [4] = "uint32", [8] = "uint64"};
  weir_npy_header header;
  WEIR_TRY(weir_npy_read_header(stream, &header));
  WEIR_TRY(read_body(stream, &header, dtype ? dtype : header.dtype, may_map, out_tensor));
  return weir_tensor_note_file(*out_tensor, path,
                               header.kind == 'u' ? lacking[header.size] : nullptr);
}

static weir_status open_tensor(const char *path, weir_dtype dtype, bool may_map,
                               weir_tensor **out_tensor) {
  *out_tensor = nullptr;
  if ((unsigned)dtype >= WEIR_DTYPE_COUNT) return WEIR_INVALID("%d is not a dtype", (int)dtype);
  FILE *stream = fopen(path, "rbe");
  weir_status status =
      stream ? read_tensor(stream, path, dtype, may_map, out_tensor) : weir_system_error();
  if (stream) fclose(stream);
  if (status) {
    weir_tensor_release(*out_tensor);
    *out_tensor = nullptr;
  }
  return weir_status_prefix(status, "cannot read %s: ", path);
}

weir_status weir_tensor_read_npy(const char *path, weir_dtype dtype, weir_tensor **out_tensor) {
  return open_tensor(path, dtype, false, out_tensor);
}

weir_status weir_tensor_map_npy(const char *path, weir_tensor **out_tensor) {
  return open_tensor(path, WEIR_NO_DTYPE, true, out_tensor);
}

/* ---- Writing ---- */

/* As bytes, each padded with NULs to the length of the longest. */
static void write_strings(FILE *stream, const weir_tensor *tensor) {
  size_t width = 1, length;
  for (int64_t i = 0; i < tensor->count; i++) {
    weir_tensor_string(tensor, i, &length);
    width = WEIR_MAX(width, length);
  }
  weir_npy_write_header(stream, tensor, width);
  for (int64_t i = 0; i < tensor->count && !ferror(stream); i++) {
    const char *bytes = weir_tensor_string(tensor, i, &length);
    fwrite(bytes, 1, length, stream);
    for (; length < width; length++) putc_unlocked(0, stream);
  }
}

static weir_status write_and_close(FILE *stream, const weir_tensor *tensor) {
  if (!stream) return weir_system_error();
  if (tensor->dtype == WEIR_STRING) {
    write_strings(stream, tensor);
  } else {
    weir_npy_write_header(stream, tensor, weir_dtype_size(tensor->dtype));
    if (tensor->count) fwrite(tensor->data, 1, weir_tensor_bytes(tensor), stream);
  }
  weir_status status = ferror(stream) ? weir_system_error() : WEIR_OK;
  return fclose(stream) != 0 && !status ? weir_system_error() : status;
}

/* Writes a new file in the same folder, and gives it the name once it is complete. */
static weir_status replace(const char *path, const weir_tensor *tensor) {
  static atomic_uint serial;
  const char *slash = strrchr(path, '/');
  char temporary[PATH_MAX + 64];
  FILE *stream;
  do {
    snprintf(temporary, sizeof temporary, "%.*s.weir-%d-%u.tmp",
             slash ? (int)(slash + 1 - path) : 0, path, (int)getpid(), serial++);
    stream = fopen(temporary, "wbxe");
  } while (!stream && errno == EEXIST);
  weir_status status = write_and_close(stream, tensor);
  if (!status && rename(temporary, path) != 0) status = weir_system_error();
  if (status && stream) unlink(temporary);
  return status;
}

weir_status weir_tensor_write_npy(const weir_tensor *tensor, const char *path) {
  struct stat file;
  weir_status status;
  if (weir_dtype_in(tensor->dtype, WEIR_OPAQUE))
    status = WEIR_INVALID("a %s has no elements to save", weir_dtype_name(tensor->dtype));
  else if (stat(path, &file) == 0 && !S_ISREG(file.st_mode)) /* A pipe or a device must stay. */
    status = write_and_close(fopen(path, "wbe"), tensor);
  else
    status = replace(path, tensor);
  return weir_status_prefix(status, "cannot write %s: ", path);
}
