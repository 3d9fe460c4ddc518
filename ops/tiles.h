/* tiles.h: runs a short program of elementwise steps over tensors, a tile at a time.
 *
 * Begin a program, add inputs and steps (each gives the number of its value), keep some of the
 * results, and run it. A program borrows its tensors and owns nothing. */
#ifndef WEIR_OPS_TILES_H
#define WEIR_OPS_TILES_H

#include "ops/formula.h"
#include "ops/fusion.h"

/* A step may need three widenings before it and a narrowing after. */
enum { WEIR_MOST_VALUES = WEIR_MOST_FUSED_INPUTS + 5 * WEIR_MOST_FUSED };

typedef struct weir_tile_value {
  char *data;                  /* Of an input or a result that is kept; otherwise nullptr. */
  const weir_shape *shape;     /* Of an input that must be broadcast; otherwise nullptr. */
  int64_t period;              /* After how many elements such an input comes round again, or 0. */
  const weir_routine *formula; /* nullptr for an input. */
  int operands[3];
  weir_dtype dtype;
  int size;
  int last_use; /* The last value that reads it, or itself. */
  int buffer;   /* Where its tile is, or -1 if that is in `data`. */
} weir_tile_value;

typedef struct weir_tiles {
  const weir_shape *shape;
  int64_t count;
  double ns; /* For one element. */
  int value_count, buffer_count;
  atomic_int failed; /* After a run, the earliest value that failed, or WEIR_MOST_VALUES. */
  weir_tile_value values[WEIR_MOST_VALUES];
} weir_tiles;

void weir_tiles_begin(weir_tiles *tiles, const weir_shape *shape);
/* Takes the tensor as having `shape`, which broadcasts to the program's. Inputs come first. */
int weir_tiles_input(weir_tiles *tiles, const weir_tensor *tensor, const weir_shape *shape);
/* `op` has a formula for the operands, or for their widened dtype. */
int weir_tiles_step(weir_tiles *tiles, const weir_elementwise *op, const int *operands, int arity,
                    weir_dtype result);
/* The tensor may be an input that no later step reads. */
static inline void weir_tiles_keep(weir_tiles *tiles, int value, weir_tensor *tensor) {
  tiles->values[value].data = tensor->data;
}
weir_status weir_tiles_run(weir_tiles *tiles, const weir_call *call);

/* Roughly the nanoseconds of one element of a step. */
static inline double weir_step_ns(const weir_elementwise *op, weir_dtype dtype) {
  return op->formulas[dtype].loops ? op->ns * (double)weir_dtypes[dtype].size / 4
                                   : op->ns + WEIR_LIGHT;
}

/* Repeats one element over `bytes` bytes, and up to WEIR_OVERRUN more. */
enum { WEIR_OVERRUN = 64 };
void weir_repeat(char *out, const char *element, size_t size, size_t bytes);

#endif
