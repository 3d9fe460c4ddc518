/* cursor.h: the state of the walk through a program.
 *
 * 1. A slot holds a reference to its tensor, unless that is borrowed or WEIR_PENDING.
 * 2. The last reader of a slot takes its tensor. If a jump passes that reader, a sweep does.
 * 3. Costly kernels are held back, with their outputs pending, until something needs one of them.
 *    Then they all run at once. So the answers and the errors are those of the program's order. */
#ifndef WEIR_RUNTIME_CURSOR_H
#define WEIR_RUNTIME_CURSOR_H

#include "runtime/program.h"
#include "runtime/task.h"

extern weir_tensor weir_pending;
#define WEIR_PENDING (&weir_pending)

typedef struct weir_cursor {
  weir_run *run;
  const weir_program *program;
  const weir_outline *outline;
  weir_recycler *recycler;
  weir_slot *slots;
  int position;
  int64_t effort; /* Roughly the nanoseconds since the last pause. */

  weir_tensor **arguments; /* Of the call in hand. */
  weir_tensor **boxes;     /* For each of them, a tensor to hold a scalar, kept for reuse. */
  int64_t
      *known_cheap; /* By instruction: one more than the input elements that were last found so. */
  int *occupied;    /* The slots that may hold a tensor, each once. */
  bool *is_occupied;
  int occupied_count;
  int64_t stored; /* Elements since the last sweep. */

  WEIR_LIST(weir_task *) held; /* In the program's order. */
  bool submitted;              /* They are on the pool, for a run that must not block. */
  weir_status deferred;        /* An error to report unless one of them has an earlier one. */
  weir_iteration *iterations;  /* By frame; filled when asked for. */
  weir_arena arena;
} weir_cursor;

static inline const int *weir_operands_at(const weir_cursor *cursor, int position) {
  return cursor->program->operands.items + cursor->program->details.items[position].operands;
}

static inline bool weir_is_last_use(const weir_detail *detail, int input) {
  return input < 32 && (detail->last_uses >> input & 1);
}

/* Takes your reference. */
void weir_cursor_store(weir_cursor *cursor, int slot, weir_tensor *tensor);
/* Gives a reference to a slot's value, which is not pending. The last use empties the slot. */
weir_status weir_cursor_load(weir_cursor *cursor, int slot, bool last_use,
                             weir_tensor **out_tensor);
weir_status weir_cursor_blame(weir_cursor *cursor, weir_status status, const weir_node *node);

/* held.c: does the kernel at the cursor as a task, now or later, with any that fuse with it, and
 * moves the cursor past them. */
weir_status weir_cursor_hold(weir_cursor *cursor);
/* Runs the tasks that are held. Afterwards none is, unless they are `submitted` and unfinished. */
weir_status weir_cursor_settle(weir_cursor *cursor);

#endif
