/* shadow.h: for --keep-going: tells known infinities from exempt ones, element by element.
 *
 * A tensor's shadow has NaN for each known element. A NaN excuses whatever is made from it, so what
 * is an origin among shadows is a new one. Only a tensor that has exempt infinities needs a record,
 * and only the latest records are kept. Without one, all that is bad in it counts as known. */
#ifndef WEIR_TOOLS_SHADOW_H
#define WEIR_TOOLS_SHADOW_H

#include "weir.h"

enum { MOST_SHADOWS = 64 };

typedef struct shadows {
  struct shadow {
    weir_tensor *real, *cast;
  } records[MOST_SHADOWS]; /* The latest used first. */
  int count;
} shadows;

/* Of a tensor of floats that may hold known values. */
weir_status shadow_of(shadows *all, weir_tensor *real, weir_tensor **out_shadow);
/* Records an output's shadow. `traced` is what the kernel makes of its inputs' shadows, and
 * `origins` marks the elements that are known from now on. */
weir_status shadow_cast(shadows *all, weir_tensor *real, const weir_tensor *traced,
                        const uint8_t *origins);
/* Records that a tensor holds nothing known, for when it comes back out of a list that does. */
void shadow_vouch(shadows *all, weir_tensor *real);
void shadows_clear(shadows *all);

#endif
