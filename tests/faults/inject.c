#include "tests/faults/inject.h"

#include <cJSON.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/memory.h"

enum { OWN_FRAMES = 4, SITES = 1 << 18 }; /* At most: some are inlined, and a sanitizer adds one. */

static _Atomic enum { IDLE, SURVEYING, INJECTING } mode;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Kernels allocate on the pool. */
static int allocations, survey_depth;
static fault_list *surveyed;
static fault injected;
static thread_local enum { ALONE, FIRST_OF_GROUP, REST_OF_GROUP } grouping;

static bool is_new_site() {
  static uint64_t seen[SITES];
  void *frames[OWN_FRAMES + WHOLE_STACK];
  uint64_t hash = 1;
  for (int i = backtrace(frames, OWN_FRAMES + survey_depth); i--;)
    hash = (hash ^ (uintptr_t)frames[i]) * 0x9E3779B97F4A7C15;
  size_t slot = (hash >> 32) % SITES;
  while (seen[slot] && seen[slot] != hash) slot = (slot + 1) % SITES;
  const bool is_new = !seen[slot];
  seen[slot] = hash;
  return is_new;
}

static bool fails() {
  if (mode == IDLE) return false;
  pthread_mutex_lock(&lock);
  const bool counts = grouping != REST_OF_GROUP;
  if (grouping == FIRST_OF_GROUP) grouping = REST_OF_GROUP;
  const int past = (allocations += counts) - 1 - injected.allocation;
  if (mode == SURVEYING && counts && (survey_depth == EVERY_ALLOCATION || is_new_site())) {
    if (surveyed->count == MOST_FAULTS) abort();
    surveyed->items[surveyed->count++] = (fault){allocations - 1, false};
    surveyed->items[surveyed->count++] = (fault){allocations - 1, true};
  }
  pthread_mutex_unlock(&lock);
  if (mode == SURVEYING || past < 0 || (past > 0 && !injected.for_good)) return false;
  errno = ENOMEM;
  return true;
}

static void start() {
  cJSON_InitHooks(&(cJSON_Hooks){malloc, free}); /* Here, that is the wrapper. */
  allocations = 0;
}

void faults_survey(fault_list *list, int depth) {
  start();
  list->count = 0;
  surveyed = list;
  survey_depth = depth;
  mode = SURVEYING;
}

void faults_inject(fault chosen) {
  start();
  injected = chosen;
  mode = INJECTING;
}

void faults_stop() { mode = IDLE; }

bool faults_group() {
  if (grouping != ALONE) return false;
  grouping = FIRST_OF_GROUP;
  return true;
}

void faults_ungroup() { grouping = ALONE; }

/* ---- The allocators. cmake/faults.cmake finds them here. ---- */

WRAP(void *, malloc, size_t size) { return fails() ? nullptr : __real_malloc(size); }
WRAP(void *, calloc, size_t count, size_t size) {
  return fails() ? nullptr : __real_calloc(count, size);
}
WRAP(void *, realloc, void *old, size_t size) {
  return fails() ? nullptr : __real_realloc(old, size);
}
WRAP(char *, strdup, const char *text) { return fails() ? nullptr : __real_strdup(text); }
WRAP(char *, strndup, const char *text, size_t most) {
  return fails() ? nullptr : __real_strndup(text, most);
}

WRAP(void *, reallocarray, void *old, size_t count, size_t size) {
  return fails() ? nullptr : __real_reallocarray(old, count, size);
}

WRAP(int, vasprintf, char **out_text, const char *format, va_list arguments) {
  return fails() ? -1 : __real_vasprintf(out_text, format, arguments);
}

WRAP(int, asprintf, char **out_text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = __wrap_vasprintf(out_text, format, arguments);
  va_end(arguments);
  return length;
}

WRAP(FILE *, open_memstream, char **out_text, size_t *size) {
  return fails() ? nullptr : __real_open_memstream(out_text, size);
}

WRAP(FILE *, fmemopen, void *buffer, size_t size, const char *how) {
  return fails() ? nullptr : __real_fmemopen(buffer, size, how);
}

WRAP(FILE *, fopencookie, void *cookie, const char *how, cookie_io_functions_t functions) {
  return fails() ? nullptr : __real_fopencookie(cookie, how, functions);
}

WRAP(void *, tsearch, const void *key, void **root, int (*compare)(const void *, const void *)) {
  return fails() ? nullptr : __real_tsearch(key, root, compare);
}

/* An arena seldom has to allocate, but any call may be the one that does. */

WRAP(weir_status, weir_arena_take, weir_arena *arena, size_t count, size_t size,
     void *out_pointer) {
  RETURN_AS_ONE(fails() ? &weir_out_of_memory
                        : __real_weir_arena_take(arena, count, size, out_pointer));
}

WRAP(weir_status, weir_arena_copy, weir_arena *arena, const void *bytes, size_t length,
     void *out_pointer) {
  RETURN_AS_ONE(fails() ? &weir_out_of_memory
                        : __real_weir_arena_copy(arena, bytes, length, out_pointer));
}
