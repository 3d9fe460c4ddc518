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
enum { KINDS = 3 };
static inline int kind_index(unsigned kind) { return (int)kind / WEIR_CHECK_NEGATIVE_INF; }
/* `firsts` has, by kind, one past an element, or 0. Gives that of `kind`, or else another, or -1.
 */
int64_t nearest_kind(const int64_t firsts[KINDS], unsigned kind);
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
weir_status copy_numbers(const weir_tensor *tensor, weir_tensor **out_copy);

/* "log(0) at [2, 1]", "inf / inf", "sum(300 values from 1 to 3e+38) at [4]" */
void put_origin(FILE *stream, const computation *made, int64_t element);
/* ", from x[2, :] and bias[1]", or nothing if only immediates went in. Names are not escaped. */
void put_origin_inputs(FILE *stream, const computation *made, int64_t element);

void put_element(FILE *stream, const weir_tensor *tensor, int64_t element); /* Of a number: "0.1" */
void put_position(FILE *stream, const weir_tensor *tensor, int64_t element); /* "[2, 1]" */
/* The finite number that an infinite element was read from, or else 0. */
double overflow_at(const weir_tensor *tensor, int64_t element);
/* Of a value that was not computed: "nan at [2, 1]", of a scalar "nan", or "70000 at [1], which is
 * too large for float16 and becomes inf". */
void put_given(FILE *stream, const weir_tensor *tensor, int64_t element);

#endif
