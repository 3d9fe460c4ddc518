/* weir_debugger.h: what an observer needs to look into variables and large tensors. */
#ifndef WEIR_DEBUGGER_H
#define WEIR_DEBUGGER_H

#include "weir.h"

#pragma GCC visibility push(default)

/* From an observer: the present value behind a reference or a variable's handle. NULL for any other
 * tensor, and for a variable that is not set. */
weir_tensor *weir_tensor_variable(const weir_tensor *tensor);
/* From an observer: whether any element matches. The run's idle threads share the work. */
weir_status weir_run_scan(weir_run *run, const weir_tensor *tensor, weir_checker checker,
                          bool *any);

#pragma GCC visibility pop
#endif
