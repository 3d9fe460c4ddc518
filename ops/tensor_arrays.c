/* tensor_arrays.c: arrays of tensors that a loop fills in place. One ends with its handle.
 *
 * 1. An element is written once and, with clear_after_read, read once. It then becomes a husk: a
 *    tensor with the shape and no data, since the gradient may still need that shape.
 * 2. A gradient array adds up its writes, and what was never written reads as zeros.
 * 3. `flow` carries nothing. Its edges put the accesses in order. */
#include "ops/variable.h"

typedef struct {
  weir_object object;
  const char *name;
  weir_shape element_shape;
  bool dynamic_size, clear_after_read, identical_shapes;
  weir_tensor *husk;       /* The latest, which serves all elements of its shape. */
  weir_sequence gradients; /* Their handles. */
  const char *source;      /* Of a gradient array; nullptr for any other. */
  weir_sequence forward;   /* Of a gradient array: husks of the other's elements. */
} array;

static void clear_array(weir_object *object) {
  array *self = (array *)object;
  weir_tensor_release(self->husk);
  self->husk = nullptr;
  weir_sequence_free(&self->gradients);
  weir_sequence_free(&self->forward);
}

static const weir_object_kind array_kind = {"a TensorArray", WEIR_RESOURCE, sizeof(array),
                                            clear_array};

static void release_husk(void *) {}
static bool is_husk(const weir_tensor *item) { return item && item->release == release_husk; }

static weir_status set_husk(array *self, weir_sequence *items, int64_t index,
                            const weir_shape *shape) {
  if (!self->husk || !weir_shape_equal(&self->husk->shape, shape)) {
    weir_tensor_release(self->husk);
    WEIR_TRY(weir_tensor_wrap(WEIR_BOOL, shape, "never read", release_husk, nullptr, &self->husk));
  }
  return weir_sequence_set(items, index, self->husk);
}

static weir_status array_input(const weir_call *call, weir_dtype dtype, array **self) {
  WEIR_TRY(weir_object_of(call->inputs[0], &array_kind, self));
  return weir_object_expect(&(*self)->object, dtype);
}

static weir_status refuse(const array *self, const char *verb, int64_t index, const char *reason) {
  return WEIR_INVALID("TensorArray %s: Could not %s TensorArray index %" PRId64 " because %s",
                      self->name, verb, index, reason);
}

static weir_status refuse_index(const array *self, const char *verb, int64_t index) {
  return weir_status_suffix(refuse(self, verb, index, "the array's size is "), "%" PRId64,
                            self->object.items.length);
}

static weir_status add_element(const weir_call *call, array *self, int64_t index,
                               weir_tensor *value) {
  weir_sequence *items = &self->object.items;
  weir_tensor *sum = weir_tensor_retain(weir_sequence_get(items, index));
  weir_status status = weir_accumulate(call, &sum, value, false);
  if (!status) status = weir_sequence_set(items, index, sum);
  weir_tensor_release(sum);
  return status;
}

static weir_status write_element(const weir_call *call, array *self, int64_t index,
                                 weir_tensor *value) {
  weir_sequence *items = &self->object.items;
  if (index < 0 || (index >= items->length && !self->dynamic_size))
    return refuse_index(self, "write to", index);
  const weir_tensor *old = weir_sequence_get(items, index);
  if (is_husk(old)) return refuse(self, "write to", index, "it has already been read.");
  if (old && !self->source)
    return refuse(self, "write to", index, "it has already been written to.");
  const weir_tensor *example = old ? old : weir_sequence_get(&self->forward, index);
  const weir_shape *expected = &self->element_shape;
  if (example && weir_shape_compatible(expected, &value->shape)) expected = &example->shape;
  if (!weir_shape_compatible(expected, &value->shape))
    return weir_status_suffix(refuse(self, "write to", index, "the value shape is "),
                              "%s which is incompatible with the element shape %s",
                              WEIR_SHAPE_TEXT(&value->shape), WEIR_SHAPE_TEXT(expected));
  if (self->identical_shapes) weir_shape_copy(&self->element_shape, &value->shape);
  return old ? add_element(call, self, index, value) : weir_sequence_set(items, index, value);
}

static weir_status read_unwritten(array *self, int64_t index, weir_tensor **out_value) {
  const weir_tensor *example = weir_sequence_get(&self->forward, index);
  const weir_shape *shape = example ? &example->shape : &self->element_shape;
  if (weir_shape_count(shape) < 0)
    return weir_status_suffix(refuse(self, "read from", index, "it has not been written to, "),
                              "and the element shape %s is not fully defined; give element_shape "
                              "to read zeros",
                              WEIR_SHAPE_TEXT(shape));
  WEIR_TRY(weir_zeros(self->object.dtype, shape, out_value));
  return weir_sequence_set(&self->object.items, index, *out_value);
}

/* `*out_value` may be set even after a failure. */
static weir_status read_element(array *self, int64_t index, weir_tensor **out_value) {
  if (index < 0 || (index >= self->object.items.length && !self->source))
    return refuse_index(self, "read from", index);
  weir_tensor *item = weir_sequence_get(&self->object.items, index);
  if (is_husk(item))
    return refuse(
        self, "read from", index,
        "it was cleared after a previous read (perhaps try setting clear_after_read = false?).");
  if (!(*out_value = weir_tensor_retain(item))) WEIR_TRY(read_unwritten(self, index, out_value));
  if (!self->clear_after_read) return WEIR_OK;
  return set_husk(self, &self->object.items, index, &(*out_value)->shape);
}

static weir_status create_kernel(weir_call *call) {
  int64_t size;
  WEIR_TRY(weir_call_integer(call, 0, &size));
  if (size < 0) return WEIR_INVALID("Size should be >= 0, but it is %" PRId64, size);
  WEIR_TRY(weir_object_create(&array_kind, &call->outputs[0]));
  *(array *)call->outputs[0]->data = (array){
      .object = {&array_kind, weir_call_attr(call, "dtype")->dtype, {.length = size}},
      .name = call->node->name,
      .element_shape = *weir_call_attr(call, "element_shape")->shape,
      .dynamic_size = weir_call_attr(call, "dynamic_size")->flag,
      .clear_after_read = weir_call_attr(call, "clear_after_read")->flag,
      .identical_shapes = weir_call_attr(call, "identical_element_shapes")->flag,
  };
  WEIR_TRY(weir_store_watch(call->services->store, call->outputs[0]));
  return weir_tensor_create(WEIR_FLOAT32, nullptr, &call->outputs[1]);
}

static weir_status write_kernel(weir_call *call) {
  array *self;
  int64_t index;
  WEIR_TRY(array_input(call, call->inputs[2]->dtype, &self));
  WEIR_TRY(weir_call_integer(call, 1, &index));
  weir_call_forward(call, 3, 0);
  return write_element(call, self, index, call->inputs[2]);
}

static weir_status read_kernel(weir_call *call) {
  array *self;
  int64_t index;
  WEIR_TRY(array_input(call, call->node->dtypes[0], &self));
  WEIR_TRY(weir_call_integer(call, 1, &index));
  return read_element(self, index, &call->outputs[0]);
}

static weir_status size_kernel(weir_call *call) {
  array *self;
  WEIR_TRY(weir_object_of(call->inputs[0], &array_kind, &self));
  return weir_call_give_integer(call, 0, self->object.items.length);
}

static weir_status expect_indices(const weir_tensor *indices) {
  if (indices->shape.rank == 1) return WEIR_OK;
  return WEIR_INVALID("Expected indices to be a vector, but received shape: %s",
                      WEIR_SHAPE_TEXT(&indices->shape));
}

static weir_status gather(weir_call *call, array *self, weir_sequence *picked) {
  const weir_tensor *indices = call->inputs[1];
  for (int64_t i = 0; i < indices->count; i++) {
    weir_tensor *item = nullptr;
    weir_status status = read_element(self, ((const int32_t *)indices->data)[i], &item);
    if (!status) status = weir_sequence_set(picked, i, item);
    weir_tensor_release(item);
    WEIR_TRY(status);
  }
  if (picked->length) return weir_call_stack(call, picked, &weir_sequence_get(picked, 0)->shape);
  const weir_shape *row = weir_call_attr(call, "element_shape")->shape;
  if (weir_shape_count(row) >= 0) return weir_call_stack(call, picked, row);
  return weir_fail(WEIR_UNIMPLEMENTED,
                   "there is nothing to gather, and this op's element_shape %s "
                   "is not fully defined, so the result has no shape",
                   WEIR_SHAPE_TEXT(row));
}

static weir_status gather_kernel(weir_call *call) {
  array *self;
  WEIR_TRY(array_input(call, call->node->dtypes[0], &self));
  WEIR_TRY(expect_indices(call->inputs[1]));
  const weir_shape *row = weir_call_attr(call, "element_shape")->shape;
  if (!weir_shape_refine(&self->element_shape, row))
    return WEIR_INVALID("element_shape is %s, but TensorArray %s has the element shape %s",
                        WEIR_SHAPE_TEXT(row), self->name, WEIR_SHAPE_TEXT(&self->element_shape));
  weir_sequence picked = {};
  weir_status status = gather(call, self, &picked);
  weir_sequence_free(&picked);
  return status;
}

static weir_status scatter_kernel(weir_call *call) {
  weir_tensor *indices = call->inputs[1], *value = call->inputs[2];
  array *self;
  weir_shape row;
  WEIR_TRY(array_input(call, value->dtype, &self));
  WEIR_TRY(expect_indices(indices));
  WEIR_TRY(weir_row_shape(value, &row));
  if (indices->count != value->shape.dims[0])
    return WEIR_INVALID("Expected len(indices) == values.shape[0], but saw: %" PRId64
                        " vs. %" PRId64,
                        indices->count, value->shape.dims[0]);
  const int64_t size = weir_shape_count(&row);
  for (int64_t i = 0; i < indices->count; i++) {
    weir_tensor *item;
    WEIR_TRY(weir_tensor_view(call->services->recycler, value, i * size, &row, &item));
    weir_status status = write_element(call, self, ((const int32_t *)indices->data)[i], item);
    weir_tensor_release(item);
    WEIR_TRY(status);
  }
  weir_call_forward(call, 3, 0);
  return WEIR_OK;
}

static weir_status gradient_kernel(weir_call *call) {
  array *self;
  WEIR_TRY(weir_object_of(call->inputs[0], &array_kind, &self));
  if (self->source)
    return WEIR_INVALID("TensorArray %s is itself a gradient, and cannot have one", self->name);
  self->dynamic_size = false;
  weir_call_forward(call, 1, 1);
  const char *source = weir_call_attr(call, "source")->text;
  for (int64_t i = 0; i < self->gradients.length; i++) {
    weir_tensor *handle = weir_sequence_get(&self->gradients, i);
    if (strcmp(((array *)handle->data)->source, source) != 0) continue;
    call->outputs[0] = weir_tensor_retain(handle);
    return WEIR_OK;
  }
  WEIR_TRY(weir_object_create(&array_kind, &call->outputs[0]));
  array *gradient = call->outputs[0]->data;
  *gradient = (array){
      .object = {&array_kind, self->object.dtype, {.length = self->object.items.length}},
      .name = call->node->name,
      .element_shape = self->element_shape,
      .clear_after_read = true,
      .identical_shapes = self->identical_shapes,
      .source = source,
  };
  const weir_tensor *item;
  for (int64_t i = 0; (item = weir_sequence_next(&self->object.items, &i)); i++)
    WEIR_TRY(set_husk(gradient, &gradient->forward, i, &item->shape));
  WEIR_TRY(weir_store_watch(call->services->store, call->outputs[0]));
  return weir_sequence_set(&self->gradients, self->gradients.length, call->outputs[0]);
}

static weir_status flow_shape(const weir_call *call, int output, weir_shape *shape) {
  *shape = call->inputs[call->node->input_count - 1]->shape;
  return weir_shape_of_handle(call, output, shape);
}

#define HANDLE {"handle", "resource"}
#define FLOW_IN {"flow_in", "float32"}
#define FLOW_OUT {"flow_out", "float32"}
#define QUICK (WEIR_OP_STATEFUL | WEIR_OP_CHEAP | WEIR_OP_ANY_RANK)

const weir_op weir_tensor_array_ops[] = {
    {.name = "TensorArrayV3",
     .doc = "Makes an array of tensors that lasts for one run, and a flow to order its accesses.",
     .inputs = {{"size", "int32"}},
     .outputs = {HANDLE, {"flow", "float32"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("dtype"),
               {"element_shape", WEIR_ATTR_SHAPE, "null"},
               {"dynamic_size", WEIR_ATTR_BOOL, "false"},
               {"clear_after_read", WEIR_ATTR_BOOL, "true"},
               {"identical_element_shapes", WEIR_ATTR_BOOL, "false"},
               {"tensor_array_name", WEIR_ATTR_STRING, "\"\""}},
     .shape = weir_shape_of_scalar,
     .kernel = create_kernel,
     .flags = QUICK},
    {.name = "TensorArrayWriteV3",
     .doc = "Writes one element, once. A gradient array adds repeated writes up.",
     .inputs = {HANDLE, {"index", "int32"}, {"value", "T"}, FLOW_IN},
     .outputs = {FLOW_OUT},
     .attrs = {WEIR_ANY_TYPE_ATTR("T")},
     .shape = flow_shape,
     .kernel = write_kernel,
     .flags = QUICK},
    {.name = "TensorArrayReadV3",
     .doc = "Reads one element. One that was never written is zeros, if its shape is known.",
     .inputs = {HANDLE, {"index", "int32"}, FLOW_IN},
     .outputs = {{"value", "dtype"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("dtype")},
     .kernel = read_kernel,
     .flags = WEIR_OP_ONLY_READS | QUICK},
    {.name = "TensorArraySizeV3",
     .doc = "Gives the number of elements, written or not.",
     .inputs = {HANDLE, FLOW_IN},
     .outputs = {{"size", "int32"}},
     .shape = weir_shape_of_scalar,
     .kernel = size_kernel,
     .flags = WEIR_OP_ONLY_READS | QUICK},
    {.name = "TensorArrayGatherV3",
     .doc = "Reads the elements at the indices, which must have one shape, and stacks them.",
     .inputs = {HANDLE, {"indices", "int32"}, FLOW_IN},
     .outputs = {{"value", "dtype"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("dtype"), {"element_shape", WEIR_ATTR_SHAPE, "null"}},
     .kernel = gather_kernel,
     .flags = WEIR_OP_STATEFUL},
    {.name = "TensorArrayScatterV3",
     .doc = "Writes the rows of a tensor to the elements at the indices.",
     .inputs = {HANDLE, {"indices", "int32"}, {"value", "T"}, FLOW_IN},
     .outputs = {FLOW_OUT},
     .attrs = {WEIR_ANY_TYPE_ATTR("T")},
     .shape = flow_shape,
     .kernel = scatter_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_ANY_RANK},
    {.name = "TensorArrayGradV3",
     .doc = "Gives the array that gathers an array's gradients; there is one for each source.",
     .inputs = {HANDLE, FLOW_IN},
     .outputs = {{"grad_handle", "resource"}, FLOW_OUT},
     .attrs = {{"source", WEIR_ATTR_STRING}},
     .shape = flow_shape,
     .kernel = gradient_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_ANY_RANK},
    {},
};
