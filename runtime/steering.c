/* steering.c: the quick functions for moves and jumps. */
#include "runtime/program.h"

#define QUICK(name) const weir_instruction *name(const weir_instruction *at, char *slots, int fuel)

const weir_instruction *weir_quick_give_way(const weir_instruction *at, char *, int) { return at; }

QUICK(weir_quick_check) {
  if (WEIR_SLOT(slots, at->inputs[0])->tensor) return at;
  return weir_quick_continue(at + 1, slots, fuel);
}

QUICK(weir_quick_repeat) {
  if (((weir_slot *)slots)[WEIR_BUSY_SLOT].tensor) return at;
  WEIR_SLOT(slots, at->inputs[0])->int64++;
  return weir_quick_continue(weir_jump_from(at), slots, fuel);
}

/* A load that is wider than the store before it would stall the processor. */
#define MOVE(size)                                                  \
  static QUICK(move_##size) {                                       \
    const weir_slot *from = WEIR_SLOT(slots, at->inputs[0]);        \
    weir_slot *to = WEIR_SLOT(slots, at->output);                   \
    if ((uintptr_t)from->tensor | (uintptr_t)to->tensor) return at; \
    memmove(to->bytes, from->bytes, size);                          \
    return weir_quick_continue(at + 1, slots, fuel);                \
  }
MOVE(1)
MOVE(4)
MOVE(8)

weir_quick *weir_quick_move(weir_dtype dtype) {
  const size_t size = weir_dtypes[dtype].size;
  return size == 1 ? move_1 : size <= 4 ? move_4 : move_8;
}

#define SET(member)                                  \
  static QUICK(set_##member) {                       \
    weir_slot *to = WEIR_SLOT(slots, at->output);    \
    if (to->tensor) return at;                       \
    to->member = (int32_t)at->inputs[0];             \
    return weir_quick_continue(at + 1, slots, fuel); \
  }
SET(int32)
SET(int64)

weir_quick *weir_quick_set(weir_dtype dtype) { return dtype == WEIR_INT32 ? set_int32 : set_int64; }

/* The empty asm keeps the branch. As a conditional move, it would make all that follows wait for
 * the predicate. */
#define TEST(name, passes)                                        \
  static QUICK(name) {                                            \
    const weir_slot *predicate = WEIR_SLOT(slots, at->inputs[0]); \
    if (predicate->tensor) return at;                             \
    if (passes) return weir_quick_continue(at + 1, slots, fuel);  \
    __asm__ volatile("");                                         \
    return weir_quick_continue(weir_jump_from(at), slots, fuel);  \
  }
TEST(test_true, predicate->bytes[0])
TEST(test_false, !predicate->bytes[0])
TEST(test_equal, predicate->int32 == (int32_t)at->inputs[1])
TEST(test_unequal, predicate->int32 != (int32_t)at->inputs[1])

weir_quick *weir_quick_test(weir_dtype dtype, bool must_equal) {
  if (dtype == WEIR_BOOL) return must_equal ? test_true : test_false;
  return must_equal ? test_equal : test_unequal;
}
