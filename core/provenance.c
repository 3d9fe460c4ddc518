/* provenance.c: remembers where a tensor was read from, and what reading changed. */
#include <math.h>

#include "core/tensor.h"

enum { LARGEST_FLOAT16 = 65504 };

const weir_provenance *weir_tensor_provenance(const weir_tensor *tensor) {
  static const weir_provenance none;
  return tensor->provenance ? tensor->provenance : &none;
}

void weir_provenance_free(weir_provenance *provenance) {
  weir_free((void *)provenance->path);
  weir_free((void *)provenance->overflows);
  weir_free(provenance);
}

weir_status weir_tensor_note_file(weir_tensor *tensor, const char *path, const char *widened_from) {
  const size_t size = strlen(path) + 1;
  char *copy;
  if (!tensor->provenance) WEIR_TRY(WEIR_NEW(&tensor->provenance, 1));
  WEIR_TRY(WEIR_NEW(&copy, size));
  tensor->provenance->path = memcpy(copy, path, size);
  tensor->provenance->widened_from = widened_from;
  return WEIR_OK;
}

weir_status weir_tensor_note_overflow(weir_tensor *tensor, int64_t index, double read) {
  if (fabs(read) <= LARGEST_FLOAT16 || !isfinite(read) || !isinf(weir_tensor_number(tensor, index)))
    return WEIR_OK;
  if (!tensor->provenance) WEIR_TRY(WEIR_NEW(&tensor->provenance, 1));
  weir_provenance *provenance = tensor->provenance;
  if (!provenance->overflows) WEIR_TRY(WEIR_NEW(&provenance->overflows, tensor->count));
  ((double *)provenance->overflows)[index] = read;
  return WEIR_OK;
}
