/* format.h: single elements as JSON, for those who lay a tensor out in their own way. */
#ifndef WEIR_CORE_FORMAT_H
#define WEIR_CORE_FORMAT_H

#include "weir.h"

/* Exact. NaN, the infinities and integers beyond 2^53 become strings. */
void weir_format_element(const weir_tensor *tensor, int64_t index, FILE *stream);

#endif
