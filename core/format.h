/* format.h: the pieces of a tensor's text, for those who lay one out in their own way. */
#ifndef WEIR_CORE_FORMAT_H
#define WEIR_CORE_FORMAT_H

#include "weir.h"

/* As JSON, and exact. NaN, the infinities and integers beyond 2^53 become strings. */
void weir_format_element(const weir_tensor *tensor, int64_t index, FILE *stream);

/* The length of the character at `bytes`, or 0 if it is invalid UTF-8 or would steer a terminal. */
size_t weir_printable_length(const char *bytes, size_t available);
/* Likewise, but 0 only for invalid UTF-8. It reads no further than the first byte that is wrong. */
size_t weir_utf8_length(const char *bytes, size_t available);
bool weir_is_utf8(const char *bytes, size_t length);

#endif
