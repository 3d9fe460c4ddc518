/* ready.h: the state of the ready-list walk, shared by its files.
 *
 *   ready.c       the firing rules: when a node runs or dies, and where its tokens go
 *   iterations.c  when iterations and frame instances begin and end
 *   agenda.c      which ready node goes next
 *   stalls.c      nodes whose inputs never came
 *   walker.c      the walk itself, from the feeds to the results */
#ifndef WEIR_RUNTIME_READY_H
#define WEIR_RUNTIME_READY_H

#include "runtime/replay.h"
#include "runtime/task.h"

typedef enum weir_phase { WEIR_AWAITING, WEIR_READY, WEIR_TAKEN } weir_phase;

/* One step in one iteration. */
typedef struct weir_step {
  union {
    struct {
      int awaited;  /* Inputs yet to come. For a Merge, its control inputs alone. */
      int may_live; /* For a Merge: data inputs that could still come live. */
    };
    struct weir_instance *child; /* For a step that is a frame, while it lasts. */
  };
  weir_phase phase;
  bool dead; /* As things stand. A Merge is dead until it has a live input. */
} weir_step;

/* What the walk needs of a plan, worked out once. */
typedef struct weir_wiring {
  int *first_input; /* By node: where its tokens are among those of an iteration. */
  int *exit_number; /* By node. */
  struct weir_frame_wiring {
    weir_step *fresh; /* The steps as an iteration begins. */
    int input_count, node_count;
    const weir_node **sources; /* Those that wait for nothing. Only the root has any. */
    const weir_node **exits;
    int source_count, exit_count;
  } *frames;
  int most_outputs;
  unsigned fingerprint; /* Of the order, so that a token is not replayed on another. */
} weir_wiring;

/* A token that is kept for an iteration that has not begun. */
typedef struct weir_kept {
  const weir_node *node;
  weir_token token;
} weir_kept;
typedef WEIR_LIST(weir_kept) weir_kept_list;

typedef struct weir_round {
  weir_iteration iteration; /* First: observers see this part. */
  struct weir_instance *instance;
  struct weir_round *next; /* The following iteration, or the next spare. */
  int busy;                /* Its nodes that are ready or running, and its child instances. */
  int taken;
  weir_step *steps;
  weir_token inputs[];
} weir_round;

/* A frame, entered once. Its iterations that have begun and not ended run from oldest to newest. */
typedef struct weir_instance {
  int frame;
  weir_round *parent, *oldest, *newest;
  int64_t begun, open;
  int enters_awaited;
  weir_kept_list constants; /* From Enters with is_constant, for every iteration. */
  weir_kept_list parked;    /* From NextIterations, while parallel_iterations are open. */
  struct weir_exit {
    bool delivered;
    int64_t dead_in; /* One more than the latest iteration in which it was dead. */
    uint64_t source;
  } exits[];
} weir_instance;

typedef struct weir_item {
  weir_round *round;
  int position;
} weir_item;

/* The first node of a frame that was seen to stall. */
typedef struct weir_stall {
  const weir_node *node;
  const weir_edge *awaited;
  int64_t iteration;
} weir_stall;

typedef struct weir_walker {
  weir_run *run;
  const weir_outline *outline;
  const weir_wiring *wiring;
  const weir_options *options;
  weir_instance *root;
  int ready_count;
  WEIR_LIST(weir_item) agenda;   /* The ready nodes, unless somebody chooses among them. */
  WEIR_LIST(weir_event) choices; /* Then they are the last `ready_count` of these. */
  weir_replay replay;
  bool abandoned;            /* A node was dropped, so the run can give no results. */
  weir_round **spare_rounds; /* By frame. */
  weir_stall *stalls;        /* By frame. */
  weir_token *outputs;       /* Of the node that is firing. */
  weir_token *arrivals;      /* What the targets got, from index 1. */
  int *arrival_of;           /* By port; 0 for one that is no target. */
  const weir_node *latest;
  uint64_t firings, iterations, random;
  weir_arena arena;
} weir_walker;

weir_status weir_wire(weir_outline *outline, weir_wiring **wiring);

static inline const weir_frame *weir_frame_of_round(const weir_walker *walker,
                                                    const weir_round *round) {
  return &walker->outline->frames.items[round->instance->frame];
}

static inline const weir_node *weir_node_of_item(const weir_walker *walker, weir_item item) {
  return &walker->outline->graph
              ->nodes[weir_frame_of_round(walker, item.round)->steps[item.position]];
}

static inline weir_token *weir_tokens_of(const weir_walker *walker, weir_round *round,
                                         const weir_node *node) {
  return &round->inputs[walker->wiring->first_input[node->index]];
}

static inline weir_event weir_event_of(const weir_walker *walker, weir_event_kind kind,
                                       weir_round *round, const weir_node *node) {
  return (weir_event){kind, &round->iteration, node,
                      node ? weir_tokens_of(walker, round, node) : nullptr};
}

static inline weir_status weir_announce(const weir_walker *walker, weir_event_kind kind,
                                        weir_round *round, const weir_node *node) {
  if (!walker->options->observe) return WEIR_OK;
  const weir_event event = weir_event_of(walker, kind, round, node);
  return walker->options->observe(walker->run, &event, walker->options->context);
}

/* ready.c */
weir_status weir_make_ready(weir_walker *walker, weir_round *round, const weir_node *node);
/* Sends a token from one port, or from both of a node with one output, to their consumers. */
weir_status weir_send_port(weir_walker *walker, weir_round *round, int port, weir_token token);
weir_status weir_send(weir_walker *walker, weir_round *round, const weir_node *node,
                      weir_token token);
weir_status weir_fire(weir_walker *walker, weir_item item);
weir_status weir_complete(weir_walker *walker, weir_task *task);

/* iterations.c: the first three carry a token over the edge of a frame or of an iteration. */
weir_status weir_enter(weir_walker *walker, weir_round *round, const weir_node *node,
                       weir_token token);
weir_status weir_exit(weir_walker *walker, weir_round *round, const weir_node *node,
                      weir_token token);
weir_status weir_next_iteration(weir_walker *walker, weir_round *round, const weir_node *node,
                                weir_token token);
weir_status weir_instance_create(weir_walker *walker, int frame, weir_round *parent,
                                 weir_instance **instance);
/* Ends whatever has become done, from this instance outwards. */
weir_status weir_retire(weir_walker *walker, weir_instance *instance);
void weir_instance_destroy(weir_walker *walker, weir_instance *instance);

/* Fails if the Exit has been live before. */
weir_status weir_check_exit(const weir_walker *walker, const weir_round *round,
                            const weir_node *node);

/* stalls.c */
weir_status weir_note_stalls(weir_walker *walker, weir_round *round);
weir_status weir_explain_stall(const weir_walker *walker, const weir_edge *target);

/* agenda.c. An item without a round was set aside, and must not run. */
weir_status weir_agenda_add(weir_walker *walker, weir_item item);
weir_status weir_agenda_take(weir_walker *walker, weir_item *item);

#endif
