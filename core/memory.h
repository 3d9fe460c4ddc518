/* memory.h: the one allocator, which counts against the memory limit, with arenas and lists on it.
 *
 * `out_pointer` is the address of any pointer. What these give is zeroed unless noted. */
#ifndef WEIR_CORE_MEMORY_H
#define WEIR_CORE_MEMORY_H

#include "core/status.h"

#define WEIR_LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define WEIR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WEIR_MAX(a, b) ((a) > (b) ? (a) : (b))

weir_status weir_allocate(size_t count, size_t size, void *out_pointer);
void weir_free(void *pointer);
#define WEIR_NEW(out_pointer, count) weir_allocate(count, sizeof **(out_pointer), out_pointer)

/* Tensors' storage, not zeroed. Large blocks are kept for reuse when freed, since fresh pages cost
 * more than most kernels do; weir_block_trim returns them to the system. */
weir_status weir_block_allocate(size_t size, void *out_pointer);
void weir_block_free(void *pointer, size_t size);
void weir_block_trim();

/* Memory that is freed all at once. All zeros is an empty arena. */
typedef struct weir_arena {
  struct weir_chunk *chunks;
  char *next;
  size_t left, total;
} weir_arena;

weir_status weir_arena_take(weir_arena *arena, size_t count, size_t size, void *out_pointer);
/* Copies `length` bytes and adds a NUL. */
weir_status weir_arena_copy(weir_arena *arena, const void *bytes, size_t length, void *out_pointer);
[[gnu::format(printf, 3, 4)]] weir_status weir_arena_format(weir_arena *arena,
                                                            const char **out_text,
                                                            const char *format, ...);
void weir_arena_free(weir_arena *arena);
#define WEIR_TAKE(arena, out_pointer, count) \
  weir_arena_take(arena, count, sizeof **(out_pointer), out_pointer)

/* A growing array. All zeros is an empty one; free its `items`, which move as it grows. */
#define WEIR_LIST(type)  \
  struct {               \
    type *items;         \
    int count, capacity; \
  }
weir_status weir_list_grow(void *items, int *capacity, size_t size);
#define WEIR_ROOM(list)                              \
  ((list)->items && (list)->count < (list)->capacity \
       ? WEIR_OK                                     \
       : weir_list_grow(&(list)->items, &(list)->capacity, sizeof *(list)->items))
/* Appends an item, or returns the failure from the calling function. */
#define WEIR_PUSH(list, ...)                      \
  do {                                            \
    WEIR_TRY(WEIR_ROOM(list));                    \
    (list)->items[(list)->count] = (__VA_ARGS__); \
    (list)->count++;                              \
  } while (0)

typedef WEIR_LIST(int) weir_int_list;

#endif
