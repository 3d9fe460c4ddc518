#include "ops/object.h"

void weir_object_clear(weir_object *object) {
  if (object->kind->clear) object->kind->clear(object);
  weir_sequence_free(&object->items);
}

/* A loop can nest lists to any depth, so those that are freed meanwhile wait their turn. */
static void destroy(void *context) {
  static thread_local weir_object *waiting;
  static thread_local bool busy;
  weir_object *object = context;
  object->next = waiting;
  waiting = object;
  if (busy) return;
  for (busy = true; (object = waiting); weir_free(object)) {
    waiting = object->next;
    weir_object_clear(object);
  }
  busy = false;
}

weir_status weir_object_create(const weir_object_kind *kind, weir_tensor **out_tensor) {
  weir_object *object;
  *out_tensor = nullptr;
  WEIR_TRY(weir_allocate(1, kind->size, &object));
  object->kind = kind;
  weir_status status = weir_tensor_wrap(kind->dtype, nullptr, object, destroy, object, out_tensor);
  if (status) weir_free(object);
  return status;
}

weir_status weir_object_copy(const weir_object *object, weir_tensor **out_tensor) {
  WEIR_TRY(weir_object_create(object->kind, out_tensor));
  weir_object *copy = memcpy((*out_tensor)->data, object, object->kind->size);
  copy->items = weir_sequence_copy(&object->items);
  return WEIR_OK;
}

weir_status weir_object_of(const weir_tensor *tensor, const weir_object_kind *kind, void *object) {
  const weir_object *found = tensor->release == destroy ? tensor->data : nullptr;
  memcpy(object, &tensor->data, sizeof tensor->data);
  if (found && (!kind || found->kind == kind)) return WEIR_OK;
  return WEIR_INVALID("expected %s, but the input is %s", kind ? kind->name : "what an op made",
                      found ? found->kind->name : "something else");
}

weir_status weir_object_expect(const weir_object *object, weir_dtype dtype) {
  if (object->dtype == dtype) return WEIR_OK;
  return WEIR_INVALID("this op has the dtype %s, but its input is %s of %s", weir_dtype_name(dtype),
                      object->kind->name, weir_dtype_name(object->dtype));
}

weir_status weir_call_integer(const weir_call *call, int input, int64_t *value) {
  const weir_tensor *tensor = call->inputs[input];
  *value = tensor->shape.rank ? 0 : *(const int32_t *)tensor->data;
  if (!tensor->shape.rank) return WEIR_OK;
  return WEIR_INVALID("%s must be a scalar, but it has shape %s",
                      call->node->op->inputs[input].name, WEIR_SHAPE_TEXT(&tensor->shape));
}

weir_status weir_call_give_integer(weir_call *call, int output, int64_t value) {
  WEIR_TRY(weir_call_allocate(call, output, nullptr));
  weir_store_integer(call->node->dtypes[output], call->outputs[output]->data, 0, value);
  return WEIR_OK;
}

weir_status weir_zeros(weir_dtype dtype, const weir_shape *shape, weir_tensor **out_tensor) {
  static const weir_object_kind nothing[] = {
      {"a resource that was never set", WEIR_RESOURCE, sizeof(weir_object)},
      {"a variant that was never set", WEIR_VARIANT, sizeof(weir_object)},
  };
  if (!weir_dtype_in(dtype, WEIR_OPAQUE)) return weir_tensor_create(dtype, shape, out_tensor);
  return weir_object_create(&nothing[dtype == WEIR_VARIANT], out_tensor);
}

weir_status weir_row_shape(const weir_tensor *tensor, weir_shape *shape) {
  shape->rank = tensor->shape.rank - 1;
  if (shape->rank < 0) return WEIR_INVALID("Tensor must be at least a vector, but saw shape: []");
  memcpy(shape->dims, tensor->shape.dims + 1, sizeof shape->dims - sizeof *shape->dims);
  return WEIR_OK;
}

weir_status weir_call_stack(weir_call *call, const weir_sequence *items, const weir_shape *row) {
  const weir_dtype dtype = call->node->dtypes[0];
  if (weir_dtype_in(dtype, WEIR_OPAQUE))
    return weir_fail(WEIR_UNIMPLEMENTED, "a %s is always a scalar here, so it cannot be stacked",
                     weir_dtype_name(dtype));
  weir_shape shape = {1, {items->length}};
  for (int i = 0; i < row->rank; i++) WEIR_TRY(weir_shape_append(&shape, row->dims[i]));
  WEIR_TRY(weir_call_allocate(call, 0, &shape));
  char *rows = call->outputs[0]->data;
  const size_t size = weir_tensor_bytes(call->outputs[0]) / WEIR_MAX(items->length, 1);
  int64_t filled = 0;
  const weir_tensor *item;
  for (int64_t i = 0; (item = weir_sequence_next(items, &i)); filled = ++i) {
    if (!weir_shape_equal(&item->shape, row))
      return WEIR_INVALID("cannot stack inconsistent shapes: element %" PRId64 " has %s, not %s", i,
                          WEIR_SHAPE_TEXT(&item->shape), WEIR_SHAPE_TEXT(row));
    memset(rows + filled * size, 0, (i - filled) * size);
    if (size) memcpy(rows + i * size, item->data, size);
  }
  memset(rows + filled * size, 0, (items->length - filled) * size);
  weir_tensor_hold_strings(call->outputs[0]);
  return WEIR_OK;
}

weir_status weir_accumulate(const weir_call *call, weir_tensor **total, weir_tensor *change,
                            bool subtract) {
  static const weir_op *_Atomic found[2];
  const weir_op *op = found[subtract];
  if (!op) {
    WEIR_TRY(weir_op_find(subtract ? "Sub" : "AddV2", &op));
    found[subtract] = op;
  }
  if (!weir_dtype_in(change->dtype, WEIR_NUMBERS))
    return WEIR_INVALID("cannot add %s values", weir_dtype_name(change->dtype));
  const weir_attr type = {.dtype = change->dtype};
  const weir_node node = {.name = call->node->name,
                          .op = op,
                          .attrs = &type,
                          .dtypes = &change->dtype,
                          .input_count = 2,
                          .output_count = 1};
  /* A split may be stopped midway, which would leave half of a variable updated. */
  const weir_services services = {.recycler = call->services->recycler, .split = weir_split_never};
  weir_tensor *inputs[] = {*total, change}, *result = nullptr;
  weir_status status =
      op->kernel(&(weir_call){&node, inputs, &result, .services = &services, .spare_inputs = 1});
  weir_tensor_recycle(services.recycler, status ? result : *total);
  if (!status) *total = result;
  return status;
}

weir_status weir_shape_of_handle(const weir_call *call, int output, weir_shape *shape) {
  if (weir_dtype_in(call->node->dtypes[output], WEIR_OPAQUE)) shape->rank = 0;
  return WEIR_OK;
}

weir_status weir_shape_of_second(const weir_call *call, int, weir_shape *shape) {
  weir_shape_copy(shape, &call->inputs[1]->shape);
  return WEIR_OK;
}
