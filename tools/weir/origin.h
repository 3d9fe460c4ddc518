/* origin.h: which element of a node's output went bad, and which input elements made it.
 *
 * The answers are exact for elementwise ops with their broadcasts, Cast, reductions, Softmax and
 * the matrix products. Of any other op that can be an origin, each output element is taken to come
 * from all of every input. */
#ifndef WEIR_TOOLS_ORIGIN_H
#define WEIR_TOOLS_ORIGIN_H

#include "element.h"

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
/* Sets `*element` to the first NaN or infinity that was made from finite elements alone or, with
 * `from_infinity`, also a NaN that was made from no NaN. It is -1 if there is none. `marks`, if
 * given, comes in as zeros and is set for every such element. */
weir_status origin_find(const computation *made, bool from_infinity, int64_t *element,
                        uint8_t *marks);

/* Whether the answers are exact for this op. */
bool origin_is_exact(const weir_node *node);
/* Sets `sources`, for each bad element of the output, to a bad element of `input` that went into
 * it, of its own kind if there is one, or else to -1. With `labels`, only those with `bit` count.
 */
weir_status origin_sources(const computation *made, int input, const uint16_t *labels, int bit,
                           int64_t *sources);

/* "log(0) at [2, 1]", "inf / inf", "sum(300 values from 1 to 3e+38) at [4]" */
void put_origin(FILE *stream, const computation *made, int64_t element);
/* ", from x[2, :] and bias[1]", or nothing if only immediates went in. Names are not escaped. */
void put_origin_inputs(FILE *stream, const computation *made, int64_t element);

#endif
