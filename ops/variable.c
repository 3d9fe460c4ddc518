/* variable.c: the session's store of variables. */
#include "ops/variable.h"

void weir_store_free(weir_store *store) {
  for (int i = 0; i < store->tensors.count; i++) weir_tensor_release(store->tensors.items[i]);
  weir_free(store->tensors.items);
  weir_table_free(&store->names);
  weir_arena_free(&store->arena);
  *store = (weir_store){0};
}

weir_status weir_reference_read(const weir_tensor *reference, weir_tensor **value) {
  const weir_variable *variable = reference->data;
  if ((*value = variable->value)) return WEIR_OK;
  return weir_fail(WEIR_FAILED_PRECONDITION, "Attempting to use uninitialized value %s",
                   variable->name);
}
