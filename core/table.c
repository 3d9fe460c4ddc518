#include "core/table.h"

#include <string.h>

#include "core/memory.h"

typedef struct weir_table_entry {
  const void *key; /* nullptr in a free entry. */
  size_t length;
  uint32_t hash;
  int value;
} entry;

static uint32_t hash_of(const unsigned char *key, size_t length) {
  uint64_t hash = length;
  for (size_t i = 0; i < length; i++) hash = (hash ^ key[i]) * 0x9E3779B97F4A7C15U;
  return (uint32_t)(hash >> 32);
}

/* The entry with this key, or the free one where it belongs. */
static entry *probe(const weir_table *table, const void *key, size_t length, uint32_t hash) {
  for (size_t i = hash;; i++) {
    entry *at = &table->entries[i & (table->capacity - 1)];
    if (!at->key || (at->hash == hash && at->length == length && !memcmp(at->key, key, length)))
      return at;
  }
}

static weir_status grow(weir_table *table) {
  weir_table larger = {nullptr, table->count, table->capacity ? table->capacity * 2 : 16};
  WEIR_TRY(WEIR_NEW(&larger.entries, larger.capacity));
  for (size_t i = 0; i < table->capacity; i++) {
    const entry *old = &table->entries[i];
    if (old->key) *probe(&larger, old->key, old->length, old->hash) = *old;
  }
  weir_free(table->entries);
  *table = larger;
  return WEIR_OK;
}

int weir_table_get(const weir_table *table, const void *key, size_t length) {
  if (!table->count) return -1;
  const entry *at = probe(table, key, length, hash_of(key, length));
  return at->key ? at->value : -1;
}

weir_status weir_table_add(weir_table *table, const void *key, size_t length, int *value) {
  if (table->count >= table->capacity / 8 * 5) WEIR_TRY(grow(table));
  const uint32_t hash = hash_of(key, length);
  entry *at = probe(table, key, length, hash);
  if (!at->key) {
    *at = (entry){key, length, hash, *value};
    table->count++;
  }
  *value = at->value;
  return WEIR_OK;
}

void weir_table_free(weir_table *table) {
  weir_free(table->entries);
  *table = (weir_table){};
}
