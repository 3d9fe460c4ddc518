/* control.h: the one decision that an op makes for the scheduler. */
#ifndef WEIR_OPS_CONTROL_H
#define WEIR_OPS_CONTROL_H

#include "ops/op.h"

/* Which output of a Switch or a _SwitchN is live for this predicate. */
weir_status weir_switch_choose(const weir_node *node, const weir_tensor *predicate, int *output);

/* For an Enter. */
bool weir_enter_is_constant(const weir_node *node);

#endif
