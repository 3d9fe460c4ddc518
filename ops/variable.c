/* variable.c: variables, by reference and as resources, and the session's store of them.
 *
 * 1. A variable shares its value with those who have read it, and updates it in place only when
 *    they have all let go. So whatever was read stays as it was.
 * 2. A reference variable's value always has the variable's dtype. */
#include "ops/variable.h"

/* The shared_name with which TensorFlow asks for a new variable at each execution. */
#define ANONYMOUS "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

typedef struct {
  weir_variable variable;
  const weir_shape *declared;
} reference_variable;

static void clear_variable(weir_object *object) {
  weir_tensor *value = ((weir_variable *)object)->value;
  ((weir_variable *)object)->value = nullptr;
  weir_tensor_release(value);
}

static const weir_object_kind reference_kind = {"a reference variable", WEIR_RESOURCE,
                                                sizeof(reference_variable), clear_variable};
static const weir_object_kind resource_kind = {"a resource variable", WEIR_RESOURCE,
                                               sizeof(weir_variable), clear_variable};

weir_tensor *weir_tensor_variable(const weir_tensor *tensor) {
  if (!tensor || tensor->dtype != WEIR_RESOURCE) return nullptr;
  weir_variable *variable;
  weir_status status =
      weir_object_of(tensor, tensor->is_reference ? &reference_kind : &resource_kind, &variable);
  weir_tensor *value = status ? nullptr : variable->value;
  weir_status_free(status);
  return value;
}

/* ---- The store ---- */

void weir_store_free(weir_store *store) {
  for (int i = 0; i < store->watched.count; i++) {
    weir_object_clear(store->watched.items[i]->data);
    weir_tensor_release(store->watched.items[i]);
  }
  for (int i = 0; i < store->tensors.count; i++) weir_tensor_release(store->tensors.items[i]);
  weir_free(store->watched.items);
  weir_free(store->tensors.items);
  weir_table_free(&store->names);
  weir_arena_free(&store->arena);
  *store = (weir_store){};
}

static weir_tensor *look_up(const weir_store *store, const void *key, size_t length) {
  const int index = weir_table_get(&store->names, key, length);
  return index < 0 ? nullptr : store->tensors.items[index];
}

static weir_status keep(weir_store *store, const void *key, size_t length, weir_tensor *tensor) {
  int index = store->tensors.count;
  WEIR_TRY(WEIR_ROOM(&store->tensors));
  WEIR_TRY(weir_table_add(&store->names, key, length, &index));
  store->tensors.items[store->tensors.count++] = weir_tensor_retain(tensor);
  return WEIR_OK;
}

/* A node's key is the bytes of its index, which are fewer than any name's key has. */
weir_tensor *weir_store_get(const weir_store *store, const weir_node *node) {
  return look_up(store, &node->index, sizeof node->index);
}

weir_status weir_store_put(weir_store *store, const weir_node *node, weir_tensor *tensor) {
  return keep(store, &node->index, sizeof node->index, tensor);
}

weir_status weir_store_watch(weir_store *store, weir_tensor *handle) {
  if (!weir_dtype_in(((weir_object *)handle->data)->dtype, WEIR_OPAQUE)) return WEIR_OK;
  /* Drops those that only the store holds, seldom enough to cost a constant for each. */
  if (store->watched.count >= store->next_sweep) {
    int kept = 0;
    for (int i = 0; i < store->watched.count; i++) {
      weir_tensor *old = store->watched.items[i];
      if (atomic_load(&old->references) == 1)
        weir_tensor_release(old);
      else
        store->watched.items[kept++] = old;
    }
    store->watched.count = kept;
    store->next_sweep = 2 * (int64_t)kept;
  }
  WEIR_PUSH(&store->watched, weir_tensor_retain(handle));
  return WEIR_OK;
}

/* ---- Both kinds of variable ---- */

static weir_status create(const weir_call *call, const char *name, weir_tensor **out_handle) {
  const bool by_reference = call->node->op->outputs[0].reference;
  WEIR_TRY(weir_object_create(by_reference ? &reference_kind : &resource_kind, out_handle));
  weir_variable *variable = (*out_handle)->data;
  variable->name = name;
  variable->object.dtype = weir_call_attr(call, "dtype")->dtype;
  (*out_handle)->is_reference = by_reference;
  if (by_reference)
    ((reference_variable *)variable)->declared = weir_call_attr(call, "shape")->shape;
  return WEIR_OK;
}

static weir_status handle_kernel(weir_call *call) {
  weir_store *store = call->services->store;
  weir_tensor **handle = &call->outputs[0];
  if ((*handle = weir_tensor_retain(weir_store_get(store, call->node)))) return WEIR_OK;
  const char *container = weir_call_attr(call, "container")->text, *key;
  const char *name = weir_call_attr(call, "shared_name")->text;
  if (!strcmp(name, ANONYMOUS)) return create(call, call->node->name, handle);
  if (!*name) name = call->node->name;
  if (!*container) container = "localhost";
  WEIR_TRY(weir_arena_format(&store->arena, &key, "%s %zu %s %s", call->node->op->name,
                             strlen(container), container, name));
  if (!(*handle = weir_tensor_retain(look_up(store, key, strlen(key))))) {
    WEIR_TRY(create(call, name, handle));
    WEIR_TRY(keep(store, key, strlen(key), *handle));
  }
  const weir_dtype dtype = ((weir_object *)(*handle)->data)->dtype;
  if ((*handle)->is_reference && dtype != call->node->dtypes[0])
    return WEIR_INVALID("the shared_name '%s' belongs to a variable of %s, not of %s", name,
                        weir_dtype_name(dtype), weir_dtype_name(call->node->dtypes[0]));
  return weir_store_put(store, call->node, *handle);
}

/* Borrowed elements are copied: the host may reuse its memory, and a view would pin its base. */
static weir_status assign(const weir_call *call, weir_variable *variable) {
  weir_tensor *value = call->inputs[1], *own = value;
  variable->object.dtype = value->dtype;
  if (!variable->value) WEIR_TRY(weir_store_watch(call->services->store, call->inputs[0]));
  if (value->release && value->count && !weir_dtype_in(value->dtype, WEIR_OPAQUE)) {
    WEIR_TRY(weir_tensor_allocate(call->services->recycler, value->dtype, &value->shape, &own));
    memcpy(own->data, value->data, weir_tensor_bytes(value));
    weir_tensor_hold_strings(own);
  } else {
    weir_tensor_retain(own);
  }
  weir_tensor_recycle(call->services->recycler, variable->value);
  variable->value = own;
  return WEIR_OK;
}

static weir_status update(const weir_call *call, weir_variable *variable, bool subtract) {
  weir_tensor *change = call->inputs[1];
  WEIR_TRY(weir_object_expect(&variable->object, change->dtype));
  if (!weir_shape_equal(&variable->value->shape, &change->shape))
    return WEIR_INVALID(
        "Cannot update variable with shape %s using a Tensor with shape %s, shapes "
        "must be equal.",
        WEIR_SHAPE_TEXT(&variable->value->shape), WEIR_SHAPE_TEXT(&change->shape));
  return weir_accumulate(call, &variable->value, change, subtract);
}

/* ---- References ---- */

weir_status weir_reference_read(const weir_tensor *reference, weir_tensor **value) {
  const weir_variable *variable = reference->data;
  if ((*value = variable->value)) return WEIR_OK;
  return weir_fail(WEIR_FAILED_PRECONDITION, "Attempting to use uninitialized value %s",
                   variable->name);
}

static weir_status assign_kernel(weir_call *call) {
  reference_variable *target;
  WEIR_TRY(weir_object_of(call->inputs[0], &reference_kind, &target));
  const weir_tensor *old = target->variable.value;
  const weir_shape *shape = old ? &old->shape : target->declared;
  if (weir_call_attr(call, "validate_shape")->flag &&
      !weir_shape_compatible(shape, &call->inputs[1]->shape))
    return WEIR_INVALID(
        "Assign requires shapes of both tensors to match. lhs shape= %s rhs shape= %s",
        WEIR_SHAPE_TEXT(shape), WEIR_SHAPE_TEXT(&call->inputs[1]->shape));
  weir_call_forward(call, 0, 0);
  return assign(call, &target->variable);
}

static weir_status update_reference(weir_call *call, bool subtract) {
  weir_variable *variable;
  weir_tensor *unused;
  WEIR_TRY(weir_object_of(call->inputs[0], &reference_kind, &variable));
  WEIR_TRY(weir_reference_read(call->inputs[0], &unused));
  weir_call_forward(call, 0, 0);
  return update(call, variable, subtract);
}

static weir_status assign_add_kernel(weir_call *call) { return update_reference(call, false); }
static weir_status assign_sub_kernel(weir_call *call) { return update_reference(call, true); }

static weir_status variable_shape(const weir_call *call, int, weir_shape *shape) {
  *shape = *weir_call_attr(call, "shape")->shape;
  return WEIR_OK;
}

#define VARIABLE_ATTRS                                             \
  WEIR_ANY_TYPE_ATTR("dtype"), {"shape", WEIR_ATTR_SHAPE, "null"}, \
      {"container", WEIR_ATTR_STRING, "\"\""}, {"shared_name", WEIR_ATTR_STRING, "\"\""}

#define CHANGE_REFERENCE(op_name, op_kernel, text, ...)         \
  {.name = (op_name),                                           \
   .doc = (text),                                               \
   .inputs = {{"ref", "T", .reference = true}, {"value", "T"}}, \
   .outputs = {{"output_ref", "T", .reference = true}},         \
   .attrs = {__VA_ARGS__},                                      \
   .shape = weir_shape_of_second,                               \
   .kernel = (op_kernel),                                       \
   .flags = WEIR_OP_STATEFUL | WEIR_OP_ANY_RANK}

const weir_op weir_ref_ops[] = {
    {.name = "VariableV2",
     .doc = "Gives a reference to a variable, which keeps its value between runs.",
     .outputs = {{"ref", "dtype", .reference = true}},
     .attrs = {VARIABLE_ATTRS},
     .shape = variable_shape,
     .kernel = handle_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_CHEAP},
    CHANGE_REFERENCE("Assign", assign_kernel, "Sets a variable, and passes its reference on.",
                     WEIR_ANY_TYPE_ATTR("T"), {"validate_shape", WEIR_ATTR_BOOL, "true"},
                     {"use_locking", WEIR_ATTR_BOOL, "true"}),
    CHANGE_REFERENCE("AssignAdd", assign_add_kernel,
                     "Adds a value of the same shape to a variable, and passes its reference on.",
                     WEIR_TYPE_ATTR("T", WEIR_NUMBERS), {"use_locking", WEIR_ATTR_BOOL, "false"}),
    CHANGE_REFERENCE(
        "AssignSub", assign_sub_kernel,
        "Subtracts a value of the same shape from a variable, and passes its reference on.",
        WEIR_TYPE_ATTR("T", WEIR_NUMBERS), {"use_locking", WEIR_ATTR_BOOL, "false"}),
    {},
};

/* ---- Resources ---- */

/* TensorFlow's code for an unset variable depends on the op. */
static weir_status find_set(const weir_call *call, weir_code code, weir_variable **variable) {
  WEIR_TRY(weir_object_of(call->inputs[0], &resource_kind, variable));
  if ((*variable)->value) return WEIR_OK;
  return weir_fail(code,
                   "Could not find variable %s. It is uninitialized: run an "
                   "AssignVariableOp on it first, such as from \"init\"",
                   (*variable)->name);
}

static weir_status read_kernel(weir_call *call) {
  weir_variable *variable;
  WEIR_TRY(find_set(call, WEIR_FAILED_PRECONDITION, &variable));
  WEIR_TRY(weir_object_expect(&variable->object, call->node->dtypes[0]));
  call->outputs[0] = weir_tensor_retain(variable->value);
  return WEIR_OK;
}

static weir_status assign_resource_kernel(weir_call *call) {
  weir_variable *variable;
  WEIR_TRY(weir_object_of(call->inputs[0], &resource_kind, &variable));
  const weir_tensor *old = variable->value, *value = call->inputs[1];
  if (old) WEIR_TRY(weir_object_expect(&variable->object, value->dtype));
  if (old && weir_call_attr(call, "validate_shape")->flag &&
      !weir_shape_equal(&old->shape, &value->shape))
    return WEIR_INVALID(
        "Trying to assign to variable with tensor with wrong shape. Expected %s got %s",
        WEIR_SHAPE_TEXT(&old->shape), WEIR_SHAPE_TEXT(&value->shape));
  return assign(call, variable);
}

static weir_status update_resource(const weir_call *call, bool subtract) {
  weir_variable *variable;
  WEIR_TRY(find_set(call, WEIR_NOT_FOUND, &variable));
  return update(call, variable, subtract);
}

static weir_status add_resource_kernel(weir_call *call) { return update_resource(call, false); }
static weir_status sub_resource_kernel(weir_call *call) { return update_resource(call, true); }

static weir_status is_initialized_kernel(weir_call *call) {
  weir_variable *variable;
  WEIR_TRY(weir_object_of(call->inputs[0], &resource_kind, &variable));
  return weir_call_give_integer(call, 0, variable->value != nullptr);
}

#define CHANGE_RESOURCE(op_name, op_kernel, text, ...)       \
  {.name = (op_name),                                        \
   .doc = (text),                                            \
   .inputs = {{"resource", "resource"}, {"value", "dtype"}}, \
   .attrs = {__VA_ARGS__},                                   \
   .kernel = (op_kernel),                                    \
   .flags = WEIR_OP_STATEFUL}

const weir_op weir_resource_ops[] = {
    {.name = "VarHandleOp",
     .doc = "Gives a handle to a variable, which keeps its value between runs.",
     .outputs = {{"resource", "resource"}},
     .attrs = {VARIABLE_ATTRS,
               {"debug_name", WEIR_ATTR_STRING, "\"\""},
               {"allowed_devices", WEIR_ATTR_STRING, "[]", .list = true}},
     .shape = weir_shape_of_scalar,
     .kernel = handle_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_CHEAP},
    {.name = "ReadVariableOp",
     .doc = "Gives a variable's value, which later assignments do not change.",
     .inputs = {{"resource", "resource"}},
     .outputs = {{"value", "dtype"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("dtype")},
     .kernel = read_kernel,
     .flags = WEIR_OP_ONLY_READS | WEIR_OP_STATEFUL | WEIR_OP_CHEAP},
    CHANGE_RESOURCE("AssignVariableOp", assign_resource_kernel, "Sets a variable.",
                    WEIR_ANY_TYPE_ATTR("dtype"), {"validate_shape", WEIR_ATTR_BOOL, "false"}),
    CHANGE_RESOURCE("AssignAddVariableOp", add_resource_kernel,
                    "Adds a value of the same shape to a variable.",
                    WEIR_TYPE_ATTR("dtype", WEIR_NUMBERS)),
    CHANGE_RESOURCE("AssignSubVariableOp", sub_resource_kernel,
                    "Subtracts a value of the same shape from a variable.",
                    WEIR_TYPE_ATTR("dtype", WEIR_NUMBERS)),
    {.name = "VarIsInitializedOp",
     .doc = "Says whether a variable has been set.",
     .inputs = {{"resource", "resource"}},
     .outputs = {{"is_initialized", "bool"}},
     .shape = weir_shape_of_scalar,
     .kernel = is_initialized_kernel,
     .flags = WEIR_OP_ONLY_READS | WEIR_OP_STATEFUL | WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {},
};
