/* races.h: watches runs, and learns which nodes race.
 *
 * Firings can affect each other in two ways besides their edges. They may touch one piece of state,
 * with no path of edges between them. Or one may be a Merge and the other bring it a second live
 * input. The nodes of each such race are marked with a bit that they share. */
#ifndef WEIR_RUNTIME_RACES_H
#define WEIR_RUNTIME_RACES_H

#include "runtime/ready.h"

typedef enum weir_place {
  WEIR_IN_OBJECT,  /* A variable, a stack, a tensor array, or an op of the host's. */
  WEIR_IN_ELEMENT, /* Of a tensor array, since reading one may clear it. */
  WEIR_IN_BEING_SET,
  WEIR_IN_EXIT,
  WEIR_IN_MERGE, /* Its inputs commute with each other, like reads, and not with its firing. */
} weir_place;

/* Its numbers are the same in every run that begins with the same firings. */
typedef struct weir_access {
  struct {
    int64_t place, object, part;
  } key;
  bool writes;
} weir_access;

typedef WEIR_LIST(weir_access) weir_footprint;

typedef struct weir_races {
  const weir_outline *outline;
  uint64_t *own;      /* By node: the races that it is in. */
  uint64_t *reaches;  /* By node: those that it, or a node that may wait for it, is in. */
  bool *shares_state; /* By node: it races for state, and not only for a Merge. */
  bool *contested;    /* By node: a Merge whose inputs are all marked. */
  int bits_used;
  bool grew;                /* A node was marked during this run. */
  weir_footprint footprint; /* Of the latest firing. */

  /* The rest is about one run. Firings go by their serials. */
  WEIR_LIST(struct weir_firing) firings;
  weir_int_list causes, stack;
  WEIR_LIST(const weir_iteration *) iterations;
  WEIR_LIST(struct weir_history) histories;
  WEIR_LIST(weir_tensor *) objects; /* Held, so that no address is used twice. */
  weir_table object_numbers, history_numbers;
  int64_t patience;
  weir_arena arena;
} weir_races;

weir_status weir_races_init(weir_races *races, const weir_outline *outline);
void weir_races_free(weir_races *races);
/* Before each run. */
weir_status weir_races_begin(weir_races *races);
weir_status weir_races_observe(weir_races *races, const weir_event *event);
void weir_races_contest(weir_races *races, const weir_node *merge);

/* Whether it can matter when a ready node runs. */
bool weir_races_involve(const weir_races *races, const weir_walker *walker,
                        const weir_event *ready);
bool weir_footprints_conflict(const weir_footprint *a, const weir_footprint *b);

#endif
