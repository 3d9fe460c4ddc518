/* table.h: a hash table from bytes to numbers that are not negative. It borrows its keys.
 * All zeros is an empty table. */
#ifndef WEIR_CORE_TABLE_H
#define WEIR_CORE_TABLE_H

#include "weir.h"

typedef struct weir_table {
  struct weir_table_entry *entries;
  size_t count, capacity;
} weir_table;

/* The value, or -1. */
int weir_table_get(const weir_table *table, const void *key, size_t length);
/* Adds the key with `*value`. If it is there already, sets `*value` to what it has. */
weir_status weir_table_add(weir_table *table, const void *key, size_t length, int *value);
void weir_table_free(weir_table *table);

#endif
