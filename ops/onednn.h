/* onednn.h: oneDNN's product of float32 matrices. */
#ifndef WEIR_OPS_ONEDNN_H
#define WEIR_OPS_ONEDNN_H

#include "ops/product.h"

/* Loads the library, the first time. Linking with it would slow the start of every process. */
weir_status weir_onednn_open();

/* Computes a product, whose sizes are not 0, on this thread alone. False if memory ran out. */
bool weir_onednn_multiply(const weir_product *product);

#endif
