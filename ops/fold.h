/* fold.h: the inner loops of the reductions, one pair for each operation and dtype.
 *
 * A fold reads elements and writes totals, whose dtype may be wider. Its order is fixed by the
 * sizes alone, so it gives the same bits with every width of vector. */
#ifndef WEIR_OPS_FOLD_H
#define WEIR_OPS_FOLD_H

#include "weir.h"

typedef struct weir_fold {
  weir_dtype total_dtype; /* Whose own fold keeps it. */
  /* Both have an entry for each vector level. This one folds each of `count` adjoining rows. */
  void (*const *rows)(void *totals, const void *data, int64_t count, int64_t length);
  /* Folds `count` rows, `stride` elements apart, into `width` totals, which it resets if `fresh`.
   */
  void (*const *columns)(void *totals, const void *data, int64_t count, int64_t stride,
                         int64_t width, bool fresh);
} weir_fold;

/* By dtype, for all but float16. The maximum and the minimum pass NaN on, and for bools are `or`
 * and `and`. */
extern const weir_fold weir_sum_folds[WEIR_DTYPE_COUNT], weir_square_folds[WEIR_DTYPE_COUNT],
    weir_product_folds[WEIR_DTYPE_COUNT], weir_maximum_folds[WEIR_DTYPE_COUNT],
    weir_minimum_folds[WEIR_DTYPE_COUNT];

/* Gives what `rows` does, for the fold of this dtype, and is quick for short rows too. */
void weir_fold_rows(const weir_fold *fold, weir_dtype dtype, void *totals, const void *data,
                    int64_t count, int64_t length);

#endif
