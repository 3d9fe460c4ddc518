/* harness.h: calls one op's kernel and shape function directly, with no graph around it. Tensors
 * that these functions make or return are released when the test's process ends. */
#ifndef WEIR_TESTS_OPS_HARNESS_H
#define WEIR_TESTS_OPS_HARNESS_H

#include "ops/op.h"
#include "tests/test.h"

#define COUNT_OF(type, ...) WEIR_LENGTH(((type[]){__VA_ARGS__}))
#define DIMS(...) (&(weir_shape){COUNT_OF(int64_t, __VA_ARGS__), {__VA_ARGS__}})
#define INDICES(...) index_vector((int64_t[]){__VA_ARGS__}, COUNT_OF(int64_t, __VA_ARGS__))

/* Attributes that it does not set are zero. */
typedef struct {
  const char *op;
  weir_tensor *inputs[5]; /* Up to the first nullptr. */
  struct {
    const char *name;
    int64_t value;
  } attrs[5];
  weir_dtype dtype; /* Of the outputs; by default, of the first input. */
  int output_count; /* By default, 1. */
  int pieces;       /* How many ranges to cut split work into; by default, 3. */
  weir_tensor *outputs[8];
} trial;

weir_status trial_run(trial *test);
weir_tensor *trial_output(trial test); /* The first, of a kernel that must succeed. */
int64_t trial_cost(trial test);
/* The shape function's answer as text, or its error's message. */
const char *trial_shape(trial test);

int64_t random_below(int64_t limit); /* The same sequence in every run. */
weir_tensor *zeros_of(weir_dtype dtype, const weir_shape *shape);
weir_tensor *random_tensor(weir_dtype dtype, const weir_shape *shape); /* Of small whole numbers. */
/* A shape of up to 60,000 elements, whose sizes fall on both sides of vectors, tiles and chunks. */
weir_shape random_shape();
weir_tensor *index_vector(const int64_t *values, int count);
weir_tensor *index_scalar(int64_t value);
weir_tensor *unknown_tensor(weir_dtype dtype, const weir_shape *shape); /* With no data. */

#endif
