/* batch.h: `weir run --batch`. */
#ifndef WEIR_TOOLS_BATCH_H
#define WEIR_TOOLS_BATCH_H

#include "job.h"

/* Answers each line of the file at `batch_path`, and returns the exit status. */
int run_batch(const char *graph_path, const char *batch_path);

#endif
