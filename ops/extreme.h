/* extreme.h: ArgMax and ArgMin, whose definitions are with the other reductions. */
#ifndef WEIR_OPS_EXTREME_H
#define WEIR_OPS_EXTREME_H

#include "ops/op.h"

weir_status weir_extreme_shape(const weir_call *call, int output, weir_shape *shape);
weir_status weir_arg_max_kernel(weir_call *call);
weir_status weir_arg_min_kernel(weir_call *call);

#endif
