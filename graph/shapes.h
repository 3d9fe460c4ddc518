/* shapes.h: what is known of each output before a run: its shape, and sometimes its value.
 *
 * 1. What is known holds in every run and iteration in which the output is live.
 * 2. It is kept as a tensor, whose dimensions may be unknown and whose data may be nullptr, since
 * that is what the ops' shape functions take.
 * 3. A node whose shapes cannot agree never gives a value, so nothing after it is blamed. */
#ifndef WEIR_GRAPH_SHAPES_H
#define WEIR_GRAPH_SHAPES_H

#include "graph/outline.h"

typedef struct weir_shapes weir_shapes;

/* `values` is nullptr, or has the tensor of each feed, or nullptr where it may be any. The shapes
 * borrow those and the outline. */
weir_status weir_shapes_create(const weir_outline *outline, weir_tensor *const *values,
                               weir_shapes **out_shapes);
void weir_shapes_destroy(weir_shapes *shapes);

/* nullptr for an output that was pruned, or that comes after a mismatch. */
const weir_tensor *weir_shapes_at(const weir_shapes *shapes, const weir_edge *edge);
/* The message that a node is sure to fail with if it runs, or nullptr. */
const char *weir_shapes_mismatch(const weir_shapes *shapes, const weir_node *node);

/* weir_plan_shape, for a plan that keeps `*shapes`, which is made at first use. */
weir_status weir_shapes_ask(weir_shapes **shapes, const weir_outline *outline,
                            const weir_node *node, int output, weir_shape *shape);

#endif
