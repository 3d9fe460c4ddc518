/* variant.c: does arithmetic on lists and optionals item by item. An unset item counts as zeros. */
#include "ops/variant.h"

#include "ops/object.h"

enum { DEEPEST = 100 };

static weir_status combine(const weir_call *call, weir_tensor **total, weir_tensor *other,
                           int depth);

static weir_status combine_items(const weir_call *call, weir_sequence *items,
                                 const weir_sequence *others, int depth) {
  weir_tensor *item;
  for (int64_t i = 0; (item = weir_sequence_next(others ? others : items, &i)); i++) {
    weir_tensor *own = weir_sequence_get(items, i);
    weir_tensor *total = weir_tensor_retain(own ? own : item);
    weir_status status = own ? combine(call, &total, others ? item : nullptr, depth + 1) : WEIR_OK;
    if (!status) status = weir_sequence_set(items, i, total);
    weir_tensor_release(total);
    WEIR_TRY(status);
  }
  return WEIR_OK;
}

static weir_status combine_objects(const weir_call *call, const weir_tensor *first,
                                   const weir_tensor *second, int depth, weir_tensor **out_result) {
  const weir_object *object, *other = nullptr;
  if (depth == DEEPEST) return WEIR_INVALID("the variant is nested past the limit of %d", DEEPEST);
  WEIR_TRY(weir_object_of(first, nullptr, &object));
  if (second) WEIR_TRY(weir_object_of(second, object->kind, &other));
  if (other && (other->dtype != object->dtype || other->items.length != object->items.length))
    return WEIR_INVALID("cannot add %s of %" PRId64 " items to one of %" PRId64
                        "; they must have "
                        "the same length and dtype",
                        object->kind->name, other->items.length, object->items.length);
  WEIR_TRY(weir_object_copy(object, out_result));
  weir_object *result = (*out_result)->data;
  return combine_items(call, &result->items, other ? &other->items : nullptr, depth);
}

/* Replaces `*total` by its sum with `other` or, if that is nullptr, by zeros. */
static weir_status combine(const weir_call *call, weir_tensor **total, weir_tensor *other,
                           int depth) {
  weir_tensor *old = *total, *result = nullptr;
  if (other && (other->dtype != old->dtype || !weir_shape_equal(&other->shape, &old->shape)))
    return WEIR_INVALID("cannot add an item that is %s of shape %s to one that is %s of shape %s",
                        weir_dtype_name(other->dtype), WEIR_SHAPE_TEXT(&other->shape),
                        weir_dtype_name(old->dtype), WEIR_SHAPE_TEXT(&old->shape));
  if (other && old->dtype != WEIR_VARIANT) return weir_accumulate(call, total, other, false);
  weir_status status = old->dtype == WEIR_VARIANT
                           ? combine_objects(call, old, other, depth, &result)
                           : weir_zeros(old->dtype, &old->shape, &result);
  weir_tensor_release(status ? result : old);
  if (!status) *total = result;
  return status;
}

weir_status weir_variant_zeros_kernel(weir_call *call) {
  weir_call_forward(call, 0, 0);
  return combine(call, &call->outputs[0], nullptr, 0);
}

weir_status weir_variant_sum_kernel(weir_call *call) {
  weir_call_forward(call, 0, 0);
  for (int i = 1; i < call->node->input_count; i++)
    WEIR_TRY(combine(call, &call->outputs[0], call->inputs[i], 0));
  return WEIR_OK;
}
