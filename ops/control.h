/* control.h: what the scheduler asks of the ops that steer values. */
#ifndef WEIR_OPS_CONTROL_H
#define WEIR_OPS_CONTROL_H

#include "ops/op.h"

/* Which output of a Switch or a _SwitchN is live for this predicate. */
weir_status weir_switch_choose(const weir_node *node, const weir_tensor *predicate, int *output);

/* Whether what comes in at an input can go out, as it is, at an output. */
bool weir_passes_on(const weir_node *node, int input, int output);

bool weir_enter_is_constant(const weir_node *node);
weir_tensor *weir_const_value(const weir_node *node);
bool weir_is_placeholder(const weir_node *node);
/* The shape that a feed of the node must have, or nullptr for any. */
const weir_shape *weir_shape_to_feed(const weir_node *node);

#endif
