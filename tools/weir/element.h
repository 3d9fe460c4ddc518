/* element.h: single elements of a tensor, which are named by their row-major indices. */
#ifndef WEIR_TOOLS_ELEMENT_H
#define WEIR_TOOLS_ELEMENT_H

#include "weir.h"

/* The checker, of NAN, NEGATIVE_INF and POSITIVE_INF, that an element satisfies. Or else 0, as
 * also for a nullptr tensor. */
unsigned kind_at(const weir_tensor *tensor, int64_t element);
enum { KINDS = 3 };
static inline int kind_index(unsigned kind) { return (int)kind / WEIR_CHECK_NEGATIVE_INF; }
/* `firsts` has, by kind, one past an element, or 0. Gives that of `kind`, or else another, or -1.
 */
int64_t nearest_kind(const int64_t firsts[KINDS], unsigned kind);
void position_of(const weir_shape *shape, int64_t element, int64_t *position);
weir_status copy_numbers(const weir_tensor *tensor, weir_tensor **out_copy);

void put_element(FILE *stream, const weir_tensor *tensor, int64_t element); /* Of a number: "0.1" */
void put_position(FILE *stream, const weir_tensor *tensor, int64_t element); /* "[2, 1]" */
/* " at [2, 1]", and nothing for a scalar. */
void put_at(FILE *stream, const weir_tensor *tensor, int64_t element);
/* The finite number that an infinite element was read from, or else 0. */
double overflow_at(const weir_tensor *tensor, int64_t element);
/* Of a value that was not computed: "nan at [2, 1]", of a scalar "nan", or "70000 at [1], which is
 * too large for float16 and becomes inf". */
void put_given(FILE *stream, const weir_tensor *tensor, int64_t element);

#endif
