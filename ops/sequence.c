/* sequence.c: a trie of indices, whose branches are shared between copies.
 *
 * 1. A branch is changed only while it has one reference, and so have all those above it.
 * 2. A missing branch stands for unset items.
 * 3. Lengths fit in an int32, so no recursion here goes deeper than eleven. */
#include "ops/sequence.h"

#include "core/tensor.h"

/* Narrow, because copying a branch takes an atomic count for each child. */
enum { BITS = 3, WIDTH = 1 << BITS };

typedef struct weir_branch {
  atomic_int references;
  union {
    struct weir_branch *children[WIDTH];
    weir_tensor *items[WIDTH]; /* Where the shift is 0. */
  };
} branch;

static branch *retain(branch *at) {
  if (at) atomic_fetch_add_explicit(&at->references, 1, memory_order_relaxed);
  return at;
}

static void release(branch *at, int shift) {
  if (!at || atomic_fetch_sub_explicit(&at->references, 1, memory_order_acq_rel) != 1) return;
  for (int i = 0; i < WIDTH; i++) {
    if (shift)
      release(at->children[i], shift - BITS);
    else
      weir_tensor_release(at->items[i]);
  }
  weir_free(at);
}

weir_sequence weir_sequence_copy(const weir_sequence *sequence) {
  return (weir_sequence){retain(sequence->root), sequence->shift, sequence->length};
}

void weir_sequence_free(weir_sequence *sequence) {
  const weir_sequence old = *sequence;
  *sequence = (weir_sequence){};
  release(old.root, old.shift);
}

static bool reaches(const weir_sequence *sequence, int64_t index) {
  return index >> sequence->shift < WIDTH;
}

/* Goes down toward an index. If its item is unset, `*shift` says how many more around it are. */
static weir_tensor *descend(const weir_sequence *sequence, int64_t index, int *shift) {
  const branch *at = sequence->root;
  for (*shift = sequence->shift; *shift; *shift -= BITS)
    if (!(at = at->children[(index >> *shift) % WIDTH])) return nullptr;
  return at->items[index % WIDTH];
}

weir_tensor *weir_sequence_get(const weir_sequence *sequence, int64_t index) {
  int shift;
  return sequence->root && reaches(sequence, index) ? descend(sequence, index, &shift) : nullptr;
}

weir_tensor *weir_sequence_next(const weir_sequence *sequence, int64_t *index) {
  for (int shift; sequence->root && reaches(sequence, *index);) {
    weir_tensor *item = descend(sequence, *index, &shift);
    if (item) return item;
    *index = ((*index >> shift) + 1) << shift;
  }
  return nullptr;
}

/* Makes `*link` a branch that may be changed. */
static weir_status own(branch **link, int shift) {
  branch *old = *link, *fresh;
  if (old && atomic_load_explicit(&old->references, memory_order_acquire) == 1) return WEIR_OK;
  WEIR_TRY(WEIR_NEW(&fresh, 1));
  atomic_init(&fresh->references, 1);
  for (int i = 0; old && i < WIDTH; i++) {
    if (shift)
      fresh->children[i] = retain(old->children[i]);
    else
      fresh->items[i] = weir_tensor_retain(old->items[i]);
  }
  release(old, shift);
  *link = fresh;
  return WEIR_OK;
}

weir_status weir_sequence_set(weir_sequence *sequence, int64_t index, weir_tensor *item) {
  if (index >= INT32_MAX)
    return weir_fail(WEIR_RESOURCE_EXHAUSTED, "the length would pass the limit of %d", INT32_MAX);
  for (; !reaches(sequence, index); sequence->shift += BITS) {
    branch *above = nullptr;
    WEIR_TRY(own(&above, BITS));
    above->children[0] = sequence->root;
    sequence->root = above;
  }
  branch **link = &sequence->root;
  for (int shift = sequence->shift; shift; shift -= BITS) {
    WEIR_TRY(own(link, shift));
    link = &(*link)->children[(index >> shift) % WIDTH];
  }
  WEIR_TRY(own(link, 0));
  weir_tensor *old = (*link)->items[index % WIDTH];
  (*link)->items[index % WIDTH] = weir_tensor_retain(item);
  weir_tensor_release(old);
  sequence->length = WEIR_MAX(sequence->length, index + 1);
  return WEIR_OK;
}

weir_status weir_sequence_shorten(weir_sequence *sequence) {
  const int64_t last = sequence->length - 1;
  if (weir_sequence_get(sequence, last)) WEIR_TRY(weir_sequence_set(sequence, last, nullptr));
  sequence->length = last;
  return WEIR_OK;
}
