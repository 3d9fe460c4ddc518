/* fusion.h: several elementwise nodes done together, tile by tile, so that what one makes is
 * still in the cache when the next reads it. The answers are those of the nodes' own kernels. */
#ifndef WEIR_OPS_FUSION_H
#define WEIR_OPS_FUSION_H

#include "ops/op.h"

enum { WEIR_MOST_FUSED = 32, WEIR_MOST_FUSED_INPUTS = 64 };

typedef struct weir_fused_step {
  const weir_node *node;
  int operands[3]; /* An index into the call's inputs, or ~n for the result of step n. */
  int output;      /* Which of the call's outputs gets the result, or -1 if it is not kept. */
} weir_fused_step;

typedef struct weir_fusion {
  weir_fused_step steps[WEIR_MOST_FUSED];
  int step_count, input_count;
  const weir_node *failed; /* The earliest step that failed, after an error. */
} weir_fusion;

/* Whether the node can be a step, given operands that are scalars or all of one shape. */
bool weir_fusable(const weir_node *node);
/* Roughly the nanoseconds that such a node takes for one element. */
double weir_fusable_cost(const weir_node *node);
/* Each input of `call` is a scalar or has the shape `shape`, and each step has an operand of that
 * shape, which is not a scalar's. `call->node` is not used. */
weir_status weir_fusion_run(weir_call *call, weir_fusion *fusion, const weir_shape *shape);

#endif
