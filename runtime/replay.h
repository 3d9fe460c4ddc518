/* replay.h: the token that names one order of a run.
 *
 * It is the plan's fingerprint and then a move for each firing: which of the ready nodes, counting
 * from the earliest. "3fa9.1x40.0.2s" takes the second forty times, then the first, and then sets
 * the third aside, never to run. After the last move, the earliest goes each time. */
#ifndef WEIR_RUNTIME_REPLAY_H
#define WEIR_RUNTIME_REPLAY_H

#include "core/memory.h"

typedef struct weir_move {
  int choice;
  bool sets_aside;
} weir_move;

typedef struct weir_replay {
  const char *rest;
  weir_move move;
  long repeats; /* Of `move`, still to come. */
} weir_replay;

/* Adds the next node of the order to a fingerprint. */
unsigned weir_fingerprint(unsigned so_far, const weir_node *node);
weir_status weir_replay_write(weir_arena *arena, unsigned fingerprint, const weir_move *moves,
                              int count, const char **out_token);

weir_status weir_replay_begin(weir_replay *replay, const char *token, unsigned fingerprint);
weir_status weir_replay_next(weir_replay *replay, int ready_count, weir_move *move);
weir_status weir_replay_mismatch();

#endif
