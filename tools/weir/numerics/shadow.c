/* shadow.c: makes shadows, and keeps the latest. */
#include "shadow.h"

#include <string.h>

#include "element.h"

enum { MOST_ELEMENTS = 1 << 25 }; /* In all the records but the latest. */

static void keep_first(shadows *all, int count) {
  while (all->count > count) {
    weir_tensor_release(all->records[--all->count].real);
    weir_tensor_release(all->records[all->count].cast);
  }
}

void shadows_clear(shadows *all) { keep_first(all, 0); }

static void move_to_front(shadows *all, int index, struct shadow record) {
  memmove(all->records + 1, all->records, index * sizeof record);
  all->records[0] = record;
}

static weir_tensor *recall(shadows *all, const weir_tensor *real) {
  for (int i = 0; i < all->count; i++) {
    if (all->records[i].real != real) continue;
    move_to_front(all, i, all->records[i]);
    return all->records[0].cast;
  }
  return nullptr;
}

static void record(shadows *all, weir_tensor *real, weir_tensor *cast) {
  if (weir_tensor_find_first(cast, WEIR_CHECK_INF) < 0 || recall(all, real)) return;
  int kept = 0;
  for (int64_t room = MOST_ELEMENTS; kept < all->count && kept < MOST_SHADOWS - 1; kept++)
    if ((room -= weir_tensor_count(all->records[kept].real)) < 0) break;
  keep_first(all, kept);
  move_to_front(all, all->count++,
                (struct shadow){weir_tensor_retain(real), weir_tensor_retain(cast)});
}

void shadow_vouch(shadows *all, weir_tensor *real) { record(all, real, real); }

/* An infinity stays only if `traced` has it too, and it is no origin. */
static weir_status darken(const weir_tensor *real, const weir_tensor *traced,
                          const uint8_t *origins, weir_tensor **out_shadow) {
  WEIR_TRY(copy_numbers(real, out_shadow));
  const size_t size = weir_dtype_size(weir_tensor_dtype(real));
  char *data = weir_tensor_data(*out_shadow);
  for (int64_t i = 0, count = weir_tensor_count(real); i < count; i++) {
    const unsigned kind = kind_at(real, i);
    if (kind && (kind != kind_at(traced, i) || origins[i]))
      memset(data + i * size, 0xFF, size); /* NaN, in every dtype. */
  }
  return WEIR_OK;
}

weir_status shadow_of(shadows *all, weir_tensor *real, weir_tensor **out_shadow) {
  *out_shadow = weir_tensor_retain(recall(all, real));
  return *out_shadow ? WEIR_OK : darken(real, nullptr, nullptr, out_shadow);
}

weir_status shadow_cast(shadows *all, weir_tensor *real, const weir_tensor *traced,
                        const uint8_t *origins) {
  weir_tensor *cast;
  WEIR_TRY(darken(real, traced, origins, &cast));
  record(all, real, cast);
  weir_tensor_release(cast);
  return WEIR_OK;
}
