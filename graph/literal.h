/* literal.h: dtypes, shapes and tensors as a native file spells them. */
#ifndef WEIR_GRAPH_LITERAL_H
#define WEIR_GRAPH_LITERAL_H

#include "graph/graph.h"
#include "graph/json.h"

#define WEIR_ANY_DTYPE (WEIR_TYPE(WEIR_DTYPE_COUNT) - WEIR_TYPE(WEIR_BOOL))

weir_status weir_read_dtype(const cJSON *value, weir_dtype *dtype);
weir_status weir_read_shape(const cJSON *value, weir_shape *shape); /* It may be partly unknown. */

/* What is known of a dtype that nobody has stated. */
typedef struct weir_clues {
  uint16_t allowed;  /* The dtypes that the ops take. */
  uint16_t misfits;  /* Those that some value does not fit in. */
  uint8_t written;   /* What the values look like: bool, string, or the dtype of their file. */
  uint8_t preferred; /* The default of a type attribute. */
} weir_clues;

/* Adds what the elements of a tensor say. */
void weir_gather_clues(const cJSON *value, weir_clues *clues);
/* Applies the defaults. `*guessed` says that nothing spoke for the result. */
weir_dtype weir_choose_dtype(const weir_clues *clues, bool *guessed);

typedef struct weir_reading {
  const char *folder; /* What a file's name is relative to; nullptr for the working directory. */
  weir_dtype dtype;   /* WEIR_NO_DTYPE takes the tensor's own, or the default for its elements. */
  bool guessed;       /* So a whole number must not be rounded. */
  bool feed;          /* So null is NaN. */
  weir_graph *graph;  /* Is told of each file that is read, unless nullptr. */
} weir_reading;

weir_status weir_read_tensor(const cJSON *value, weir_reading how, weir_tensor **out_tensor);

#endif
