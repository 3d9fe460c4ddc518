/* generate.h: seeded graphs that are well formed and odd: nests of conditionals and loops, with
 * edges between branches, triggers, guards that fail, and variables that enter dead. */
#ifndef WEIR_TESTS_RUNTIME_GENERATE_H
#define WEIR_TESTS_RUNTIME_GENERATE_H

typedef struct recipe {
  unsigned seed;
  int width;  /* Of the tensors that are not scalars. */
  bool races; /* Allows Merges of live inputs and unordered updates of a variable. */
} recipe;

/* Free what these give. */
char *generate_graph(recipe wanted);
/* One with few enough nodes to try every order of them, and thick with races. */
char *generate_small_graph(unsigned seed);

/* WEIR_SEEDS, for a longer search than the usual. */
unsigned seeds_to_try(unsigned usual);

#endif
