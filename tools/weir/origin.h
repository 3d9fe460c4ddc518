/* origin.h: which element of a node's output went bad, and which input elements made it.
 *
 * Elements are row-major indices. The answers are exact for elementwise ops with their broadcasts,
 * Cast, reductions, Softmax and the matrix products. Of any other op that can be an origin, each
 * output element is taken to come from all of every input. */
#ifndef WEIR_TOOLS_ORIGIN_H
#define WEIR_TOOLS_ORIGIN_H

#include "weir.h"

/* One output of a node that ran live, with the inputs that its FIRED event has. */
typedef struct computation {
  const weir_node *node;
  const weir_token *inputs;
  const weir_tensor *output;
} computation;

/* False for a node whose NaNs and infinities can only be copies: one that forwards, moves or picks
 * elements, takes them from a variable or a list, or applies a function such as Tanh or Abs. */
bool origin_is_possible(const weir_node *node);
bool updates_variable(const weir_node *node); /* AssignAdd and its like. */
/* The checker, of NAN, NEGATIVE_INF and POSITIVE_INF, that an element satisfies. Or else 0, as
 * also for a NULL tensor. */
unsigned kind_at(const weir_tensor *tensor, int64_t element);
/* Sets `*element` to the first NaN or infinity that was made from finite elements alone or, with
 * `from_infinity`, also a NaN that was made from no NaN. It is -1 if there is none. */
weir_status origin_find(const computation *made, bool from_infinity, int64_t *element);

/* "log(0) at [2, 1]", "inf / inf", "sum(300 values from 1 to 3e+38) at [4]" */
void put_origin(FILE *stream, const computation *made, int64_t element);
/* ", from x[2, :] and bias[1]", or nothing if only immediates went in. Names are not escaped. */
void put_origin_inputs(FILE *stream, const computation *made, int64_t element);

void put_element(FILE *stream, const weir_tensor *tensor, int64_t element); /* Of a number: "0.1" */
void put_position(FILE *stream, const weir_tensor *tensor, int64_t element); /* "[2, 1]" */
/* "nan at [2, 1]", or of a scalar "nan". */
void put_element_at(FILE *stream, const weir_tensor *tensor, int64_t element);

#endif
