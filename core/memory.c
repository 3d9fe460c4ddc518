/* memory.c: counts every allocation against one limit for the process. */
#include "core/memory.h"

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

enum {
  MEGABYTE = 1 << 20,
  SURELY_AVAILABLE = 32 * MEGABYTE, /* Asking the system takes longer than a small run does. */
  SMALLEST_KEPT = 32 * 1024,
  MOST_KEPT_BYTES = 256 * MEGABYTE,
  MOST_KEPT_BLOCKS = 64,
  HUGE_PAGES_FROM = 4 * MEGABYTE,
};

static atomic_size_t used, limit;

static struct {
  pthread_mutex_t lock;
  struct {
    void *pointer;
    size_t size;
  } blocks[MOST_KEPT_BLOCKS]; /* Oldest first. */
  int count;
  size_t bytes;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

void weir_set_memory_limit(size_t bytes) { limit = bytes; }

static bool fits(size_t size) {
  const size_t now = atomic_load_explicit(&used, memory_order_relaxed);
  size_t most = atomic_load_explicit(&limit, memory_order_relaxed);
  if (!most) {
    if (size < SURELY_AVAILABLE && now < SURELY_AVAILABLE) return true;
    const uint64_t machine = uv_get_total_memory(), container = uv_get_constrained_memory();
    limit = most = (container ? WEIR_MIN(machine, container) : machine) / 4 * 3;
  }
  return size <= most && now <= most - size;
}

static weir_status admit(size_t size) {
  if (fits(size)) return WEIR_OK;
  weir_block_trim();
  if (fits(size)) return WEIR_OK;
  return weir_fail(WEIR_RESOURCE_EXHAUSTED,
                   "%zu more bytes, with %zu in use, would pass the memory limit of %zu bytes",
                   size, (size_t)used, (size_t)limit);
}

static weir_status hand_over(void *pointer, void *out_pointer) {
  if (!pointer) return &weir_out_of_memory;
  atomic_fetch_add_explicit(&used, malloc_usable_size(pointer), memory_order_relaxed);
  memcpy(out_pointer, &pointer, sizeof pointer);
  return WEIR_OK;
}

static size_t product(size_t count, size_t size) {
  size_t bytes;
  return ckd_mul(&bytes, count, size) || bytes > SIZE_MAX / 2 ? SIZE_MAX / 2 : bytes;
}

weir_status weir_allocate(size_t count, size_t size, void *out_pointer) {
  const size_t bytes = product(count, size);
  memset(out_pointer, 0, sizeof(void *));
  WEIR_TRY(admit(bytes));
  return hand_over(calloc(1, bytes ? bytes : 1), out_pointer);
}

void weir_free(void *pointer) {
  if (!pointer) return;
  atomic_fetch_sub_explicit(&used, malloc_usable_size(pointer), memory_order_relaxed);
  free(pointer);
}

weir_status weir_list_grow(void *items, int *capacity, size_t size) {
  if (*capacity > INT_MAX / 2) return &weir_out_of_memory;
  const int larger = *capacity ? *capacity * 2 : 8;
  void *old;
  memcpy(&old, items, sizeof old);
  const size_t old_size = malloc_usable_size(old);
  WEIR_TRY(admit(product(larger - *capacity, size)));
  WEIR_TRY(hand_over(realloc(old, product(larger, size)), items));
  atomic_fetch_sub_explicit(&used, old_size, memory_order_relaxed);
  *capacity = larger;
  return WEIR_OK;
}

/* With the lock held. */
static void *take_kept(int index) {
  void *pointer = kept.blocks[index].pointer;
  kept.bytes -= kept.blocks[index].size;
  kept.count--;
  memmove(&kept.blocks[index], &kept.blocks[index + 1], (kept.count - index) * sizeof *kept.blocks);
  return pointer;
}

weir_status weir_block_allocate(size_t size, void *out_pointer) {
  char *pointer = nullptr;
  if (size >= SMALLEST_KEPT) {
    pthread_mutex_lock(&kept.lock);
    /* The newest is the likeliest to be in a cache. */
    for (int i = kept.count - 1; i >= 0 && !pointer; i--)
      if (kept.blocks[i].size == size) pointer = take_kept(i);
    pthread_mutex_unlock(&kept.lock);
  }
  memcpy(out_pointer, &pointer, sizeof pointer);
  if (pointer) return WEIR_OK;
  WEIR_TRY(admit(size));
  pointer = malloc(size);
  if (pointer && size >= HUGE_PAGES_FROM) {
    const size_t to_page = -(uintptr_t)pointer % (size_t)getpagesize();
    madvise(pointer + to_page, size - to_page, MADV_HUGEPAGE);
  }
  return hand_over(pointer, out_pointer);
}

void weir_block_free(void *pointer, size_t size) {
  if (size < SMALLEST_KEPT || size > MOST_KEPT_BYTES / 2) {
    weir_free(pointer);
    return;
  }
  pthread_mutex_lock(&kept.lock);
  while (kept.count == MOST_KEPT_BLOCKS || kept.bytes + size > MOST_KEPT_BYTES)
    weir_free(take_kept(0));
  kept.blocks[kept.count].pointer = pointer;
  kept.blocks[kept.count++].size = size;
  kept.bytes += size;
  pthread_mutex_unlock(&kept.lock);
}

void weir_block_trim() {
  pthread_mutex_lock(&kept.lock);
  while (kept.count) weir_free(take_kept(kept.count - 1));
  pthread_mutex_unlock(&kept.lock);
}

/* AddressSanitizer sees only the ends of a chunk, so under it each has one thing in it. */
#if __has_feature(address_sanitizer)
enum { LARGEST_SHARED_CHUNK = 1 };
#else
enum { LARGEST_SHARED_CHUNK = MEGABYTE };
#endif

struct weir_chunk {
  struct weir_chunk *previous;
  uint64_t bytes[];
};

weir_status weir_arena_take(weir_arena *arena, size_t count, size_t size, void *out_pointer) {
  const size_t bytes = (product(count, size) + 7) / 8 * 8;
  char *start = arena->next;
  if (bytes < arena->left) {
    arena->next += bytes;
    arena->left -= bytes;
  } else {
    const size_t usual = WEIR_MIN(arena->total / 2 + 2048, (size_t)LARGEST_SHARED_CHUNK);
    const size_t room = WEIR_MAX(bytes, usual);
    struct weir_chunk *chunk;
    WEIR_TRY(weir_allocate(1, sizeof *chunk + room, &chunk));
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->total += room;
    start = (char *)chunk->bytes;
    if (room - bytes > arena->left) {
      arena->next = start + bytes;
      arena->left = room - bytes;
    }
  }
  memcpy(out_pointer, &start, sizeof start);
  return WEIR_OK;
}

weir_status weir_arena_copy(weir_arena *arena, const void *bytes, size_t length,
                            void *out_pointer) {
  char *copy;
  WEIR_TRY(WEIR_TAKE(arena, &copy, length + 1));
  if (length) memcpy(copy, bytes, length);
  memcpy(out_pointer, &copy, sizeof copy);
  return WEIR_OK;
}

weir_status weir_arena_format(weir_arena *arena, const char **out_text, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) return &weir_out_of_memory;
  weir_status status = weir_arena_copy(arena, text, length, out_text);
  free(text);
  return status;
}

void weir_arena_free(weir_arena *arena) {
  while (arena->chunks) {
    struct weir_chunk *chunk = arena->chunks;
    arena->chunks = chunk->previous;
    weir_free(chunk);
  }
  *arena = (weir_arena){};
}
