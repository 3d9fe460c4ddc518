/* screen.c: scans a tensor for an observer, on as many threads as a kernel would have. */
#include "core/scan.h"
#include "runtime/task.h"

enum { BLOCK = 4096, BYTES_PER_NS = 64 };

typedef struct {
  const weir_tensor *tensor;
  weir_checker checker;
  atomic_bool any;
} screening;

static void screen_blocks(void *context, int64_t begin, int64_t end) {
  screening *job = context;
  if (!job->any && weir_scan(job->tensor, job->checker, begin * BLOCK,
                             WEIR_MIN(end * BLOCK, job->tensor->count)))
    job->any = true;
}

weir_status weir_run_scan(weir_run *run, const weir_tensor *tensor, weir_checker checker,
                          bool *any) {
  screening job = {tensor, checker};
  const double block_ns = (double)weir_dtype_size(tensor->dtype) * BLOCK / BYTES_PER_NS;
  weir_status status =
      weir_call_split(&(weir_call){.services = &run->services}, (tensor->count + BLOCK - 1) / BLOCK,
                      block_ns, screen_blocks, &job);
  *any = job.any;
  return status;
}
