/* file.h: reads the whole of a file of text. */
#ifndef WEIR_CORE_FILE_H
#define WEIR_CORE_FILE_H

#include "weir.h"

/* Reads `stream`, or if that is nullptr the file at `name`, and adds a NUL. Pair with weir_free. */
weir_status weir_read_text(FILE *stream, const char *name, char **out_text, size_t *length);

#endif
