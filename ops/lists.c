/* lists.c: lists of tensors. A list is a value: an op that changes one gives a new list, which
 * shares all that it can with the old. An element that was never set reads as zeros. */
#include "ops/object.h"

typedef struct {
  weir_object object;
  weir_shape element_shape; /* Every element is compatible with it. */
  int64_t most;             /* The longest that pushing may make it, or -1. */
  bool ragged;              /* Whether its elements have ever differed in shape. */
} list;

static const weir_object_kind list_kind = {"a list", WEIR_VARIANT, sizeof(list)};

/* An input that spells a shape: a vector with -1 for what is unknown, or the scalar -1. */
static weir_status shape_input(const weir_tensor *tensor, weir_shape *shape) {
  shape->rank = tensor->shape.rank ? 0 : WEIR_UNKNOWN;
  if (tensor->shape.rank > 1)
    return WEIR_INVALID("element_shape must be a vector or -1, but it has shape %s",
                        WEIR_SHAPE_TEXT(&tensor->shape));
  for (int64_t i = 0; i < tensor->count; i++) {
    const int64_t size = weir_load_integer(tensor->dtype, tensor->data, i);
    if (shape->rank < 0 ? size != -1 : size < -1)
      return WEIR_INVALID(
          "element_shape must be -1, or a vector of sizes with -1 for those that "
          "are unknown, but it holds %" PRId64,
          size);
    if (shape->rank >= 0) WEIR_TRY(weir_shape_append(shape, size));
  }
  return WEIR_OK;
}

static weir_status create(weir_call *call, const weir_tensor *element_shape, list **made) {
  WEIR_TRY(weir_object_create(&list_kind, &call->outputs[0]));
  *made = call->outputs[0]->data;
  (*made)->object.dtype = weir_call_attr(call, "element_dtype")->dtype;
  (*made)->most = -1;
  return shape_input(element_shape, &(*made)->element_shape);
}

/* The first input, which must hold elements of the op's dtype. */
static weir_status list_input(const weir_call *call, list **source) {
  WEIR_TRY(weir_object_of(call->inputs[0], &list_kind, source));
  return weir_object_expect(&(*source)->object, weir_call_attr(call, "element_dtype")->dtype);
}

/* Makes the first output a list like `*target` that may be changed, and points `*target` at it.
 * That is the input itself if nobody else can see it. */
static weir_status derive(weir_call *call, list **target) {
  if (call->spare_inputs & 1 && atomic_load(&call->inputs[0]->references) == 1) {
    weir_call_forward(call, 0, 0);
    return WEIR_OK;
  }
  WEIR_TRY(weir_object_copy(&(*target)->object, &call->outputs[0]));
  *target = call->outputs[0]->data;
  return WEIR_OK;
}

static weir_status expect_element(const list *target, const weir_shape *shape) {
  if (weir_shape_compatible(&target->element_shape, shape)) return WEIR_OK;
  return WEIR_INVALID("an element of shape %s is incompatible with the list's element_shape %s",
                      WEIR_SHAPE_TEXT(shape), WEIR_SHAPE_TEXT(&target->element_shape));
}

static weir_status put(weir_call *call, list *target, int64_t index, weir_tensor *item) {
  WEIR_TRY(expect_element(target, &item->shape));
  WEIR_TRY(derive(call, &target));
  if (!target->ragged && weir_shape_count(&target->element_shape) < 0) {
    const weir_tensor *first = weir_sequence_next(&target->object.items, &(int64_t){0});
    target->ragged = first && !weir_shape_equal(&first->shape, &item->shape);
  }
  return weir_sequence_set(&target->object.items, index, item);
}

/* The shape of an unset element: what the list and the op's last input say of it together and, if
 * that is not enough and `by_example`, what the other elements have. */
static weir_status settle_shape(const weir_call *call, const list *source, bool by_example,
                                weir_shape *shape) {
  WEIR_TRY(shape_input(call->inputs[call->node->input_count - 1], shape));
  WEIR_TRY(expect_element(source, shape));
  weir_shape_refine(shape, &source->element_shape);
  if (weir_shape_count(shape) >= 0) return WEIR_OK;
  const weir_tensor *item;
  for (int64_t i = 0; by_example && (item = weir_sequence_next(&source->object.items, &i)); i++) {
    if (!weir_shape_refine(shape, &item->shape))
      return WEIR_INVALID("the list has inconsistent shapes: element %" PRId64 " has %s, not %s", i,
                          WEIR_SHAPE_TEXT(&item->shape), WEIR_SHAPE_TEXT(shape));
    if (!source->ragged) break;
  }
  if (weir_shape_count(shape) >= 0) return WEIR_OK;
  return WEIR_INVALID(
      "no element was set here, and the element_shape %s is not fully defined, so "
      "zeros cannot stand in; give the whole shape",
      WEIR_SHAPE_TEXT(shape));
}

static weir_status get(weir_call *call, const list *source, int64_t index, bool by_example,
                       weir_tensor **out_item) {
  if ((*out_item = weir_tensor_retain(weir_sequence_get(&source->object.items, index))))
    return WEIR_OK;
  weir_shape shape;
  WEIR_TRY(settle_shape(call, source, by_example, &shape));
  return weir_zeros(source->object.dtype, &shape, out_item);
}

static weir_status refuse_index(const char *verb, int64_t index, const list *source) {
  return WEIR_INVALID("Trying to %s element %" PRId64 " in a list with %" PRId64 " elements.", verb,
                      index, source->object.items.length);
}

static weir_status reserve_kernel(weir_call *call) {
  list *made;
  int64_t length;
  WEIR_TRY(weir_call_integer(call, 1, &length));
  if (length < 0)
    return WEIR_INVALID("num_elements must not be negative, but it is %" PRId64, length);
  WEIR_TRY(create(call, call->inputs[0], &made));
  made->object.items.length = length;
  return WEIR_OK;
}

static weir_status empty_kernel(weir_call *call) {
  list *made;
  WEIR_TRY(create(call, call->inputs[0], &made));
  return weir_call_integer(call, 1, &made->most);
}

static weir_status from_tensor_kernel(weir_call *call) {
  list *made;
  weir_shape row;
  WEIR_TRY(create(call, call->inputs[1], &made));
  WEIR_TRY(weir_row_shape(call->inputs[0], &row));
  WEIR_TRY(expect_element(made, &row));
  const int64_t size = weir_shape_count(&row);
  for (int64_t i = 0; i < call->inputs[0]->shape.dims[0]; i++) {
    weir_tensor *item;
    WEIR_TRY(weir_tensor_view(call->services->recycler, call->inputs[0], i * size, &row, &item));
    weir_status status = weir_sequence_set(&made->object.items, i, item);
    weir_tensor_release(item);
    WEIR_TRY(status);
  }
  return WEIR_OK;
}

static weir_status set_item_kernel(weir_call *call) {
  list *target;
  int64_t index;
  WEIR_TRY(list_input(call, &target));
  WEIR_TRY(weir_call_integer(call, 1, &index));
  if (index < 0 || (index >= target->object.items.length &&
                    !weir_call_attr(call, "resize_if_index_out_of_bounds")->flag))
    return refuse_index("modify", index, target);
  return put(call, target, index, call->inputs[2]);
}

static weir_status get_item_kernel(weir_call *call) {
  list *source;
  int64_t index;
  WEIR_TRY(list_input(call, &source));
  WEIR_TRY(weir_call_integer(call, 1, &index));
  if (index < 0 || index >= source->object.items.length)
    return refuse_index("access", index, source);
  return get(call, source, index, true, &call->outputs[0]);
}

static weir_status stack_kernel(weir_call *call) {
  list *source;
  weir_shape row;
  WEIR_TRY(list_input(call, &source));
  const int64_t expected = weir_call_attr(call, "num_elements")->integer;
  if (expected != -1 && expected != source->object.items.length)
    return WEIR_INVALID("Operation expected a list with %" PRId64
                        " elements but got a list with %" PRId64 " elements.",
                        expected, source->object.items.length);
  WEIR_TRY(settle_shape(call, source, true, &row));
  return weir_call_stack(call, &source->object.items, &row);
}

static weir_status length_kernel(weir_call *call) {
  list *source;
  WEIR_TRY(weir_object_of(call->inputs[0], &list_kind, &source));
  return weir_call_give_integer(call, 0, source->object.items.length);
}

static weir_status element_shape_kernel(weir_call *call) {
  list *source;
  WEIR_TRY(weir_object_of(call->inputs[0], &list_kind, &source));
  const weir_shape *shape = &source->element_shape;
  if (shape->rank < 0) return weir_call_give_integer(call, 0, -1);
  WEIR_TRY(weir_call_allocate(call, 0, &(weir_shape){1, {shape->rank}}));
  for (int i = 0; i < shape->rank; i++)
    weir_store_integer(call->node->dtypes[0], call->outputs[0]->data, i, shape->dims[i]);
  return WEIR_OK;
}

static weir_status push_back_kernel(weir_call *call) {
  list *target;
  WEIR_TRY(list_input(call, &target));
  if (target->most != -1 && target->object.items.length >= target->most)
    return WEIR_INVALID("Tried to push item into a full list: max_num_elements is %" PRId64,
                        target->most);
  return put(call, target, target->object.items.length, call->inputs[1]);
}

static weir_status pop_back_kernel(weir_call *call) {
  list *source;
  WEIR_TRY(list_input(call, &source));
  if (!source->object.items.length) return WEIR_INVALID("Trying to pop from an empty list.");
  WEIR_TRY(get(call, source, source->object.items.length - 1, false, &call->outputs[1]));
  WEIR_TRY(derive(call, &source));
  return weir_sequence_shorten(&source->object.items);
}

#define ELEMENT_DTYPE WEIR_ANY_TYPE_ATTR("element_dtype")
#define QUICK (WEIR_OP_CHEAP | WEIR_OP_ANY_RANK)

const weir_op weir_list_ops[] = {
    {.name = "TensorListReserve",
     .doc = "Makes a list of num_elements unset elements, which read as zeros.",
     .inputs = {{"element_shape", "shape_type"}, {"num_elements", "int32"}},
     .outputs = {{"handle", "variant"}},
     .attrs = {ELEMENT_DTYPE, WEIR_INDEX_ATTR("shape_type")},
     .shape = weir_shape_of_scalar,
     .kernel = reserve_kernel,
     .flags = QUICK},
    {.name = "TensorListFromTensor",
     .doc = "Makes a list of a tensor's rows.",
     .inputs = {{"tensor", "element_dtype"}, {"element_shape", "shape_type"}},
     .outputs = {{"output_handle", "variant"}},
     .attrs = {ELEMENT_DTYPE, WEIR_INDEX_ATTR("shape_type")},
     .shape = weir_shape_of_scalar,
     .kernel = from_tensor_kernel,
     .flags = WEIR_OP_ANY_RANK},
    {.name = "TensorListSetItem",
     .doc = "Gives a list with one element replaced.",
     .inputs = {{"input_handle", "variant"}, {"index", "int32"}, {"item", "element_dtype"}},
     .outputs = {{"output_handle", "variant"}},
     .attrs = {ELEMENT_DTYPE, {"resize_if_index_out_of_bounds", WEIR_ATTR_BOOL, "false"}},
     .shape = weir_shape_of_scalar,
     .kernel = set_item_kernel,
     .flags = QUICK},
    {.name = "TensorListGetItem",
     .doc = "Gives one element of a list.",
     .inputs = {{"input_handle", "variant"}, {"index", "int32"}, {"element_shape", "int32"}},
     .outputs = {{"item", "element_dtype"}},
     .attrs = {ELEMENT_DTYPE},
     .kernel = get_item_kernel,
     .flags = WEIR_OP_CHEAP},
    {.name = "TensorListStack",
     .doc = "Stacks the elements of a list, which must have one shape, into a tensor.",
     .inputs = {{"input_handle", "variant"}, {"element_shape", "int32"}},
     .outputs = {{"tensor", "element_dtype"}},
     .attrs = {ELEMENT_DTYPE, {"num_elements", WEIR_ATTR_INT, "-1"}},
     .kernel = stack_kernel},
    {.name = "TensorListLength",
     .doc = "Gives the length of a list.",
     .inputs = {{"input_handle", "variant"}},
     .outputs = {{"length", "int32"}},
     .shape = weir_shape_of_scalar,
     .kernel = length_kernel,
     .flags = QUICK},
    {.name = "TensorListElementShape",
     .doc = "Gives the shape that a list states for its elements, with -1 for what is unknown.",
     .inputs = {{"input_handle", "variant"}},
     .outputs = {{"element_shape", "shape_type"}},
     .attrs = {WEIR_INDEX_ATTR("shape_type")},
     .kernel = element_shape_kernel,
     .flags = WEIR_OP_CHEAP},
    {.name = "EmptyTensorList",
     .doc = "Makes an empty list. A max_num_elements of -1 means no limit.",
     .inputs = {{"element_shape", "shape_type"}, {"max_num_elements", "int32"}},
     .outputs = {{"handle", "variant"}},
     .attrs = {ELEMENT_DTYPE, WEIR_INDEX_ATTR("shape_type")},
     .shape = weir_shape_of_scalar,
     .kernel = empty_kernel,
     .flags = QUICK},
    {.name = "TensorListPushBack",
     .doc = "Gives a list with one more element at its end.",
     .inputs = {{"input_handle", "variant"}, {"tensor", "element_dtype"}},
     .outputs = {{"output_handle", "variant"}},
     .attrs = {ELEMENT_DTYPE},
     .shape = weir_shape_of_scalar,
     .kernel = push_back_kernel,
     .flags = QUICK},
    {.name = "TensorListPopBack",
     .doc = "Gives a list without its last element, and that element.",
     .inputs = {{"input_handle", "variant"}, {"element_shape", "int32"}},
     .outputs = {{"output_handle", "variant"}, {"tensor", "element_dtype"}},
     .attrs = {ELEMENT_DTYPE},
     .shape = weir_shape_of_handle,
     .kernel = pop_back_kernel,
     .flags = QUICK},
    {},
};
