/* stacks.c: stacks, on which a loop leaves values for its gradient. One ends with its handle. */
#include "ops/variable.h"

typedef struct {
  weir_object object;
  const char *name;
  int64_t most; /* Negative for no limit. */
} stack;

static const weir_object_kind stack_kind = {"a stack", WEIR_RESOURCE, sizeof(stack)};

static weir_status create_kernel(weir_call *call) {
  WEIR_TRY(weir_object_create(&stack_kind, &call->outputs[0]));
  stack *made = call->outputs[0]->data;
  made->object.dtype = weir_call_attr(call, "elem_type")->dtype;
  made->name = call->node->name;
  WEIR_TRY(weir_call_integer(call, 0, &made->most));
  return weir_store_watch(call->services->store, call->outputs[0]);
}

static weir_status push_kernel(weir_call *call) {
  stack *target;
  WEIR_TRY(weir_object_of(call->inputs[0], &stack_kind, &target));
  WEIR_TRY(weir_object_expect(&target->object, call->inputs[1]->dtype));
  weir_sequence *items = &target->object.items;
  if (items->length == target->most)
    return WEIR_INVALID("Stack[%s] overflowed its max_size (%" PRId64 ")", target->name,
                        target->most);
  weir_call_forward(call, 1, 0);
  return weir_sequence_set(items, items->length, call->inputs[1]);
}

static weir_status pop_kernel(weir_call *call) {
  stack *source;
  WEIR_TRY(weir_object_of(call->inputs[0], &stack_kind, &source));
  weir_sequence *items = &source->object.items;
  if (!items->length) return WEIR_INVALID("Stack[%s] is empty when calling Pop().", source->name);
  WEIR_TRY(weir_object_expect(&source->object, call->node->dtypes[0]));
  call->outputs[0] = weir_tensor_retain(weir_sequence_get(items, items->length - 1));
  return weir_sequence_shorten(items);
}

const weir_op weir_stack_ops[] = {
    {.name = "StackV2",
     .doc = "Makes an empty stack that lasts for one run. A negative max_size means no limit.",
     .inputs = {{"max_size", "int32"}},
     .outputs = {{"handle", "resource"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("elem_type"), {"stack_name", WEIR_ATTR_STRING, "\"\""}},
     .shape = weir_shape_of_scalar,
     .kernel = create_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {.name = "StackPushV2",
     .doc = "Pushes a tensor on a stack, and passes it on.",
     .inputs = {{"handle", "resource"}, {"elem", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T"), {"swap_memory", WEIR_ATTR_BOOL, "false"}},
     .shape = weir_shape_of_second,
     .kernel = push_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {.name = "StackPopV2",
     .doc = "Takes the latest tensor off a stack.",
     .inputs = {{"handle", "resource"}},
     .outputs = {{"elem", "elem_type"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("elem_type")},
     .kernel = pop_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_CHEAP},
    {},
};
