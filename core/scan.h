/* scan.h: the one routine that looks for kinds of number, for the inspector and the guards. */
#ifndef WEIR_CORE_SCAN_H
#define WEIR_CORE_SCAN_H

#include "weir.h"

/* The two kinds of finite number that have no checker to themselves. */
enum { WEIR_BELOW_ZERO = 1, WEIR_ABOVE_ZERO = 2 };

/* How many elements from `begin` up to `end` match. It is quickest when none does. Strings and
 * opaque values match nothing. */
int64_t weir_scan(const weir_tensor *tensor, weir_checker checker, int64_t begin, int64_t end);

#endif
