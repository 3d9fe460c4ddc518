/* element.c: the kind, the position and the text of one element. */
#include "element.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

unsigned kind_at(const weir_tensor *tensor, int64_t element) {
  const double value = tensor ? weir_tensor_number(tensor, element) : 0;
  if (isfinite(value)) return 0;
  return isnan(value) ? WEIR_CHECK_NAN
         : value < 0  ? WEIR_CHECK_NEGATIVE_INF
                      : WEIR_CHECK_POSITIVE_INF;
}

int64_t nearest_kind(const int64_t firsts[KINDS], unsigned kind) {
  int64_t found = kind ? firsts[kind_index(kind)] : 0;
  for (int i = KINDS - 1; kind && !found && i >= 0; i--) found = firsts[i];
  return found - 1;
}

void position_of(const weir_shape *shape, int64_t element, int64_t *position) {
  for (int i = shape->rank - 1; i >= 0; element /= shape->dims[i--])
    position[i] = element % shape->dims[i];
}

weir_status copy_numbers(const weir_tensor *tensor, weir_tensor **out_copy) {
  const weir_dtype dtype = weir_tensor_dtype(tensor);
  WEIR_TRY(weir_tensor_create(dtype, weir_tensor_shape(tensor), out_copy));
  memcpy(weir_tensor_data(*out_copy), weir_tensor_data(tensor),
         weir_tensor_count(tensor) * weir_dtype_size(dtype));
  return WEIR_OK;
}

void put_element(FILE *stream, const weir_tensor *tensor, int64_t element) {
  const weir_dtype dtype = weir_tensor_dtype(tensor);
  const char *data = (const char *)weir_tensor_data(tensor) + element * weir_dtype_size(dtype);
  weir_tensor *scalar;
  weir_status_free(weir_tensor_wrap(dtype, nullptr, data, nullptr, nullptr, &scalar));
  if (scalar)
    weir_tensor_format(scalar, WEIR_STYLE_BRIEF, stream);
  else
    fprintf(stream, "%g", weir_tensor_number(tensor, element));
  weir_tensor_release(scalar);
}

void put_position(FILE *stream, const weir_tensor *tensor, int64_t element) {
  const weir_shape *shape = weir_tensor_shape(tensor);
  int64_t position[WEIR_MAX_RANK] = {};
  position_of(shape, element, position);
  fputc('[', stream);
  for (int i = 0; i < shape->rank; i++) fprintf(stream, "%s%" PRId64, i ? ", " : "", position[i]);
  fputc(']', stream);
}

void put_at(FILE *stream, const weir_tensor *tensor, int64_t element) {
  if (!weir_tensor_shape(tensor)->rank) return;
  fputs(" at ", stream);
  put_position(stream, tensor, element);
}

double overflow_at(const weir_tensor *tensor, int64_t element) {
  const double *overflows = weir_tensor_provenance(tensor)->overflows;
  return overflows && kind_at(tensor, element) & WEIR_CHECK_INF ? overflows[element] : 0;
}

void put_given(FILE *stream, const weir_tensor *tensor, int64_t element) {
  const double read = overflow_at(tensor, element);
  if (read) {
    fprintf(stream, "%.15g", read);
    put_at(stream, tensor, element);
    fprintf(stream, ", which is too large for %s and becomes ",
            weir_dtype_name(weir_tensor_dtype(tensor)));
  }
  put_element(stream, tensor, element);
  if (!read) put_at(stream, tensor, element);
}
