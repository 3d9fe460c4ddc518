/* generate.h: seeded graphs that are well formed and odd: nests of conditionals and loops, with
 * edges between branches, triggers, guards that fail, and variables that enter dead. */
#ifndef WEIR_TESTS_RUNTIME_GENERATE_H
#define WEIR_TESTS_RUNTIME_GENERATE_H

#include <stdbool.h>

typedef struct recipe {
  unsigned seed;
  int width;  /* Of the tensors that are not scalars. */
  bool races; /* Allows Merges of live inputs and unordered updates of a variable. */
} recipe;

char *generate_graph(recipe wanted); /* Free it. */

#endif
