/* npy.h: the header of a NumPy .npy file, which says what the bytes after it are. */
#ifndef WEIR_CORE_NPY_H
#define WEIR_CORE_NPY_H

#include "weir.h"

typedef struct weir_npy_header {
  char kind;        /* NumPy's letter: one of "biufSU", or 'V' for bfloat16. */
  size_t size;      /* Of one element, in bytes. */
  bool swapped;     /* The bytes are not in this machine's order. */
  bool fortran;     /* The first index varies fastest. */
  weir_dtype dtype; /* The one that holds such elements, or all but the largest. */
  weir_shape shape;
} weir_npy_header;

/* Both leave the stream at the first element. */
weir_status weir_npy_read_header(FILE *stream, weir_npy_header *header);
/* `size` is that of one element in the file. */
void weir_npy_write_header(FILE *stream, const weir_tensor *tensor, size_t size);

/* Reads exactly `size` bytes. */
weir_status weir_npy_read_bytes(FILE *stream, void *bytes, size_t size);
/* The error for what errno says. */
weir_status weir_system_error();

#endif
