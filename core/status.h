/* status.h: the library's own shorthands for errors. */
#ifndef WEIR_CORE_STATUS_H
#define WEIR_CORE_STATUS_H

#include "weir.h"

#define WEIR_INVALID(...) weir_fail(WEIR_INVALID_ARGUMENT, __VA_ARGS__)

/* Needs no memory, so it can always be returned. */
extern const weir_error weir_out_of_memory;

#endif
