/* status.h: the library's own shorthands for errors. */
#ifndef WEIR_CORE_STATUS_H
#define WEIR_CORE_STATUS_H

#include "weir.h"

/* Clang's analyser does not heed returns_nonnull, and would follow a failure as a success. */
static inline weir_status weir_surely_failed(weir_status status) {
  if (!status) unreachable();
  return status;
}
#define weir_fail(...) weir_surely_failed(weir_fail(__VA_ARGS__))

#define WEIR_INVALID(...) weir_fail(WEIR_INVALID_ARGUMENT, __VA_ARGS__)

/* Needs no memory, so it can always be returned. */
extern const weir_error weir_out_of_memory;

#endif
