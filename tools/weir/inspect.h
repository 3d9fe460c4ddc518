/* inspect.h: looking into a tensor on standard output, for `weir inspect` and the debugger. */
#ifndef WEIR_TOOLS_INSPECT_H
#define WEIR_TOOLS_INSPECT_H

#include "weir.h"

/* The part at a position such as "1,2" or "[1, -1]". nullptr gives the whole. */
weir_status inspect_part(weir_tensor *tensor, const char *position, weir_tensor **out_part);
/* Figures and a histogram, as lines. Of strings it says nothing. */
weir_status inspect_summary(const weir_tensor *tensor);
/* How many elements match, and the first few with their positions; or all as --json asks. */
weir_status inspect_matches(const weir_tensor *tensor, weir_checker checker);
/* {"dtype": "float32", "shape": [2], without the closing brace. */
void inspect_open_json(const weir_tensor *tensor);

#endif
