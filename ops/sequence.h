/* sequence.h: a sparse sequence of tensors, of which a copy costs nothing.
 *
 * Reading or changing an item takes time logarithmic in the length, and never disturbs a copy,
 * even one that another thread is using. All zeros is an empty sequence. */
#ifndef WEIR_OPS_SEQUENCE_H
#define WEIR_OPS_SEQUENCE_H

#include "weir.h"

typedef struct weir_sequence {
  struct weir_branch *root;
  int shift;      /* How far an index is shifted right to choose among the root's children. */
  int64_t length; /* May be raised freely: the new items are unset. */
} weir_sequence;

weir_sequence weir_sequence_copy(const weir_sequence *sequence);
void weir_sequence_free(weir_sequence *sequence);

/* nullptr for an item that is unset, or past the end. */
weir_tensor *weir_sequence_get(const weir_sequence *sequence, int64_t index);
/* The first item that is set from `*index` on, with its index, or nullptr. */
weir_tensor *weir_sequence_next(const weir_sequence *sequence, int64_t *index);

/* Retains `item`, and lengthens the sequence to reach `index`, which is not negative. */
weir_status weir_sequence_set(weir_sequence *sequence, int64_t index, weir_tensor *item);
/* Removes the last item of a sequence that is not empty. */
weir_status weir_sequence_shorten(weir_sequence *sequence);

#endif
