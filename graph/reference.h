/* reference.h: the spellings "n", "n:1", "n:value_index", "n:output:2" and "^n". */
#ifndef WEIR_GRAPH_REFERENCE_H
#define WEIR_GRAPH_REFERENCE_H

#include "core/suggest.h"

typedef struct weir_reference {
  const char *name; /* The node's, which ends after `length` bytes. */
  size_t length;
  const char *output; /* What follows the colon, or nullptr. */
  bool control;
} weir_reference;

weir_reference weir_reference_split(const char *text);
/* The number that `text` is, or -1. */
int weir_reference_index(const char *text);
/* Which output of `node` is meant, or WEIR_NODE_ITSELF. */
weir_status weir_reference_output(const weir_reference *reference, const weir_node *node,
                                  int *output);
/* The error for a name that none of `count` nodes has. They lie `stride` bytes apart. */
weir_status weir_reference_unknown(const weir_reference *reference, weir_code code,
                                   const weir_node *nodes, int count, size_t stride);

#endif
