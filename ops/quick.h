/* quick.h: how an op computes with scalars in the cursor's slots, with no tensors and no call.
 *
 * A quick function does its instruction and goes straight on to the next one's. Whatever it cannot
 * do (an operand that is a tensor, a division by zero) it leaves untouched and returns, and the
 * cursor does that instruction with the op's kernel. So it has no errors of its own. */
#ifndef WEIR_OPS_QUICK_H
#define WEIR_OPS_QUICK_H

#include "core/tensor.h"

/* Holds a tensor or, when that is nullptr, a scalar number or bool of the dtype of its port. */
typedef struct weir_slot {
  union {
    bool flag;
    int32_t int32;
    int64_t int64;
    float float32;
    double float64;
    char bytes[8];
  };
  weir_tensor *tensor;
} weir_slot;

typedef struct weir_instruction weir_instruction;

/* Returns the first instruction that was not done. `fuel` bounds how many are, which lets the
 * cursor see the clock, and bounds the stack in a build that makes no tail calls. */
typedef const weir_instruction *weir_quick(const weir_instruction *at, char *slots, int fuel);

struct weir_instruction {
  weir_quick *quick;
  uint32_t output, inputs[3]; /* Byte offsets of slots. */
};

#define WEIR_SLOT(slots, offset) ((weir_slot *)((slots) + (offset)))

/* The last statement of a quick function. */
static inline const weir_instruction *weir_quick_continue(const weir_instruction *next, char *slots,
                                                          int fuel) {
  return __builtin_expect(--fuel, 1) ? next->quick(next, slots, fuel) : next;
}

/* The quick function of a node with one output and at most three inputs, or nullptr. It must also
 * give way when the output's slot holds a tensor. */
weir_quick *weir_quick_of(const weir_node *node);

/* Whether a tensor is kept in a slot as a scalar. */
static inline bool weir_fits_in_slot(const weir_tensor *tensor) {
  return !tensor->shape.rank && tensor->dtype < WEIR_STRING;
}

#endif
