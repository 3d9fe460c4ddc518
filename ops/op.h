/* op.h: what the built-in ops are written with, beyond weir.h.
 *
 * A family is one file with one array of definitions, ended by an entry without a name and listed
 * in registry.c. A kernel knows nothing of threads, frames or JSON. Its inputs are live and have
 * the dtypes of its signature, and it never writes to them. */
#ifndef WEIR_OPS_OP_H
#define WEIR_OPS_OP_H

#include <inttypes.h>

#include "core/tensor.h"

/* Attribute definitions. */
#define WEIR_TYPE_ATTR(name, set) {name, WEIR_ATTR_TYPE, nullptr, set, false}
#define WEIR_ANY_TYPE_ATTR(name) WEIR_TYPE_ATTR(name, 0)
#define WEIR_TYPE_LIST_ATTR(name) {name, WEIR_ATTR_TYPE, nullptr, 0, true}
#define WEIR_INDEX_ATTR(name) {name, WEIR_ATTR_TYPE, "\"int32\"", WEIR_INDICES, false}

/* Does the items from `begin` up to `end`. */
typedef void weir_range_function(void *context, int64_t begin, int64_t end);

/* What the runtime lends to a call. */
typedef struct weir_services {
  weir_recycler *recycler;  /* nullptr on the pool. */
  struct weir_store *store; /* The session's state, for a stateful op. */
  const weir_options *options;
  weir_status (*split)(const weir_call *call, int64_t count, double item_ns,
                       weir_range_function *function, void *context);
} weir_services;

static inline const weir_attr *weir_call_attr(const weir_call *call, const char *name) {
  /* The linker merges equal literals, so the pointers nearly always settle it. */
  const weir_attr_definition *definitions = call->node->op->attrs;
  for (int i = 0; definitions[i].name; i++)
    if (definitions[i].name == name) return &call->node->attrs[i];
  return weir_node_attr(call->node, name);
}

/* Makes an output of the node's dtype in a given shape, not yet filled. */
static inline weir_status weir_call_allocate(weir_call *call, int output, const weir_shape *shape) {
  return weir_tensor_allocate(call->services->recycler, call->node->dtypes[output], shape,
                              &call->outputs[output]);
}

/* Whether the kernel may write over an input and make it an output: nobody else will read it. */
static inline bool weir_call_may_overwrite(const weir_call *call, int input) {
  return input < 64 && (call->spare_inputs >> input & 1) &&
         weir_tensor_unshared(call->inputs[input]);
}

/* Makes an input an output too, without a copy. */
static inline void weir_call_forward(weir_call *call, int input, int output) {
  weir_tensor *tensor = call->outputs[output] = call->inputs[input];
  /* If no other thread can know of it, the count needs no locked instruction. */
  if (weir_call_may_overwrite(call, input))
    atomic_store_explicit(&tensor->references, 2, memory_order_relaxed);
  else
    weir_tensor_retain(tensor);
}

/* A `split` for services that do all of the work at once, on the calling thread. */
weir_status weir_split_never(const weir_call *call, int64_t count, double item_ns,
                             weir_range_function *function, void *context);

enum { WEIR_WORTH_SPLITTING_NS = 20000 };

/* Does `count` items of about `item_ns` each, on several threads if that is quicker. The ranges
 * vary from run to run, so a result must depend on the items alone. It fails if the run is being
 * stopped. */
static inline weir_status weir_call_split(const weir_call *call, int64_t count, double item_ns,
                                          weir_range_function *function, void *context) {
  if ((double)count * item_ns >= WEIR_WORTH_SPLITTING_NS)
    return call->services->split(call, count, item_ns, function, context);
  if (count) function(context, 0, count);
  return WEIR_OK;
}

/* Whether an op came from weir_op_register. */
bool weir_op_was_added(const weir_op *op);

/* The definition that a node's input or output falls under: one may stand for several tensors. */
const weir_argument *weir_input_argument(const weir_node *node, int input);
const weir_argument *weir_output_argument(const weir_node *node, int output);

/* Roughly how many nanoseconds the call's kernel takes. */
int64_t weir_call_cost(const weir_call *call);

/* Shape functions for ops whose outputs are like their first input, or are scalars. */
weir_status weir_shape_of_input(const weir_call *call, int output, weir_shape *shape);
weir_status weir_shape_of_scalar(const weir_call *call, int output, weir_shape *shape);

#endif
