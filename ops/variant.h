/* variant.h: the kernels of ZerosLike and AddN for lists and optionals, which gradients need. */
#ifndef WEIR_OPS_VARIANT_H
#define WEIR_OPS_VARIANT_H

#include "ops/op.h"

weir_status weir_variant_zeros_kernel(weir_call *call);
weir_status weir_variant_sum_kernel(weir_call *call);

#endif
