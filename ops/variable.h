/* variable.h: the state that a session keeps between runs. Only the run's own thread touches it. */
#ifndef WEIR_OPS_VARIABLE_H
#define WEIR_OPS_VARIABLE_H

#include "core/table.h"
#include "ops/object.h"

/* A reference to one is a `resource` tensor with `is_reference` set and the variable as `data`.
 * The runtime reads it for every input that the op's definition does not mark as a reference, and
 * refuses a plain value for one that it does. */
typedef struct weir_variable {
  weir_object object;
  const char *name;
  weir_tensor *value; /* nullptr until it is set. */
} weir_variable;

/* Tensors by name. All zeros is an empty store. */
typedef struct weir_store {
  weir_table names;
  WEIR_LIST(weir_tensor *) tensors;
  WEIR_LIST(weir_tensor *) watched; /* See weir_store_watch. */
  int64_t next_sweep;
  weir_arena arena;
} weir_store;

void weir_store_free(weir_store *store);
/* What the store keeps for a node, or nullptr. */
weir_tensor *weir_store_get(const weir_store *store, const weir_node *node);
/* Retains `tensor` for a node that has none yet. */
weir_status weir_store_put(weir_store *store, const weir_node *node, weir_tensor *tensor);
/* For a new resource whose items are opaque, and so may come to hold its own handle. The store
 * empties it in the end, since its references would never run out. */
weir_status weir_store_watch(weir_store *store, weir_tensor *handle);

/* The value behind a reference, or FailedPrecondition. */
weir_status weir_reference_read(const weir_tensor *reference, weir_tensor **value);

#endif
