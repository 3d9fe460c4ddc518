/* stages.h: from a draft to its graph. weir_build runs the others, in the order given here. */
#ifndef WEIR_GRAPH_STAGES_H
#define WEIR_GRAPH_STAGES_H

#include "graph/draft.h"

weir_status weir_build(weir_draft *draft);

/* Checks each node against its op and resolves its inputs, in the graph and in the functions that
 * it calls. Refuses recursion, and a graph that would be too large with its calls inlined. */
weir_status weir_bind(weir_draft *draft);
/* The part of that which needs no names: counts, defaults and missing attributes. */
weir_status weir_bind_node(weir_draft *draft, weir_draft_node *node);

/* Replaces each call in `draft->main`, adding nodes at the end. */
weir_status weir_lower(weir_draft *draft);

/* Fills in the dtypes, type attributes, constants and immediates of `draft->graph`. `order` lists
 * its nodes so that each comes after its inputs, back edges aside. */
weir_status weir_infer_types(weir_draft *draft, const int *order);

/* The functions that a call names, in the order in which its op defines them, with the branches of
 * a Case. `*function` is nullptr past the last. */
weir_status weir_callee(const weir_draft *draft, const weir_draft_node *call, int index,
                        weir_body **function);

/* Sets a count, or makes a list of dtypes that are still to be inferred. If the attribute is given,
 * it must agree. */
weir_status weir_set_length(weir_draft *draft, weir_draft_node *node, int index, int length);

/* How many tensors an input or an output of a bound node stands for. */
static inline int64_t weir_parameter_length(const weir_draft_node *node,
                                            const struct weir_parameter *parameter) {
  if (parameter->length < 0) return 1;
  const weir_attr *attr = &node->attrs[parameter->length];
  return parameter->count >= 0 ? attr->integer : attr->count;
}

#endif
