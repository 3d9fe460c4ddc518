/* status.h: adding context to an error on its way up. Both pass WEIR_OK through. */
#ifndef WEIR_CORE_STATUS_H
#define WEIR_CORE_STATUS_H

#include "weir.h"

#define WEIR_INVALID(...) weir_fail(WEIR_INVALID_ARGUMENT, __VA_ARGS__)

/* Needs no memory, so it can always be returned. */
extern const weir_error weir_out_of_memory;

/* Blames `node`, unless the error already blames one. */
weir_status weir_status_at(weir_status status, const char *node);
__attribute__((format(printf, 2, 3))) weir_status weir_status_prefix(weir_status status,
                                                                     const char *format, ...);
__attribute__((format(printf, 2, 3))) weir_status weir_status_suffix(weir_status status,
                                                                     const char *format, ...);

/* Keeps the first of two errors and frees the other. */
weir_status weir_status_first(weir_status first, weir_status second);

#endif
