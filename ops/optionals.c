/* optionals.c: values that hold some tensors, or none. A conditional's gradient gets in them what
 * only one branch computed. */
#include "ops/object.h"

static const weir_object_kind optional_kind = {"an optional", WEIR_VARIANT, sizeof(weir_object)};

static weir_status wrap_kernel(weir_call *call) {
  WEIR_TRY(weir_object_create(&optional_kind, &call->outputs[0]));
  weir_object *optional = call->outputs[0]->data;
  for (int i = 0; i < call->node->input_count; i++)
    WEIR_TRY(weir_sequence_set(&optional->items, i, call->inputs[i]));
  return WEIR_OK;
}

static weir_status value_shape(const weir_call *call, int output, weir_shape *shape) {
  const weir_attr *shapes = weir_call_attr(call, "output_shapes");
  if (shapes->count && shapes->count != call->node->output_count)
    return WEIR_INVALID("output_types has %d entries, but output_shapes has %d",
                        call->node->output_count, shapes->count);
  *shape = shapes->count ? *shapes->items[output].shape : weir_unknown_shape;
  return WEIR_OK;
}

static weir_status get_value_kernel(weir_call *call) {
  const weir_object *optional;
  WEIR_TRY(weir_object_of(call->inputs[0], &optional_kind, &optional));
  if (!optional->items.length) return WEIR_INVALID("The given optional does not have a value.");
  if (optional->items.length != call->node->output_count)
    return WEIR_INVALID("The given optional has %" PRId64 " components, expected %d",
                        optional->items.length, call->node->output_count);
  for (int i = 0; i < call->node->output_count; i++) {
    weir_tensor *component = weir_sequence_get(&optional->items, i);
    weir_shape shape;
    WEIR_TRY(value_shape(call, i, &shape));
    if (component->dtype != call->node->dtypes[i] ||
        !weir_shape_compatible(&component->shape, &shape))
      return WEIR_INVALID("component %d of the optional is %s of shape %s, not %s of shape %s", i,
                          weir_dtype_name(component->dtype), WEIR_SHAPE_TEXT(&component->shape),
                          weir_dtype_name(call->node->dtypes[i]), WEIR_SHAPE_TEXT(&shape));
    call->outputs[i] = weir_tensor_retain(component);
  }
  return WEIR_OK;
}

const weir_op weir_optional_ops[] = {
    {.name = "OptionalFromValue",
     .doc = "Makes an optional that holds its inputs.",
     .inputs = {{"components", "Toutput_types"}},
     .outputs = {{"optional", "variant"}},
     .attrs = {WEIR_TYPE_LIST_ATTR("Toutput_types")},
     .shape = weir_shape_of_scalar,
     .kernel = wrap_kernel,
     .flags = WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {.name = "OptionalGetValue",
     .doc = "Gives the tensors that an optional holds, or fails if it holds none.",
     .inputs = {{"optional", "variant"}},
     .outputs = {{"components", "output_types"}},
     .attrs = {WEIR_TYPE_LIST_ATTR("output_types"),
               {"output_shapes", WEIR_ATTR_SHAPE, "[]", .list = true}},
     .shape = value_shape,
     .kernel = get_value_kernel,
     .flags = WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {.name = "OptionalNone",
     .doc = "Makes an optional that holds nothing.",
     .outputs = {{"optional", "variant"}},
     .shape = weir_shape_of_scalar,
     .kernel = wrap_kernel,
     .flags = WEIR_OP_CHEAP},
    {},
};
