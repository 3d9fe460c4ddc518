/* debug.h: the state of `weir debug`, shared by its files.
 *
 *   debug.c     the verb, and the observer that decides when to stop
 *   commands.c  what each command does
 *   prompt.c    reading commands, from a terminal or a pipe
 *
 * The prompt runs inside the observer, so the run stands still for as long as it is there. */
#ifndef WEIR_TOOLS_DEBUG_H
#define WEIR_TOOLS_DEBUG_H

#include "job.h"

enum { MAX_BREAKPOINTS = 64 };

typedef struct breakpoint {
  char *name;
  bool *nodes;          /* By node: whether `name` means it. */
  int output;           /* Which must be live and match, or -1 for any. */
  int64_t iteration;    /* -1 for any. */
  weir_checker checker; /* 0 for none. */
  char checker_name[16];
  bool skipped;
} breakpoint;

typedef struct sighting {
  weir_token token;
  int64_t visit; /* Of the node that gave it; 0 for a feed. */
} sighting;

typedef struct debugger {
  struct job job;
  watcher others[MAX_WATCHERS]; /* It calls their observers itself, to stop at their errors. */
  int other_count;
  int64_t *visits;  /* By node: how often it has run live. */
  sighting *latest; /* By port: what it last carried. */
  int port_count;
  breakpoint breakpoints[MAX_BREAKPOINTS];
  int breakpoint_count;
  int64_t steps; /* Firings until the next stop; 0 to go on. */
  FILE *stalls;  /* What `waiting` shows after the run: each node's first stall. */
  char *stalls_text;
  size_t stalls_size;
  bool *stalled; /* By node. */
  bool begun, finished, failed, resumed, quitting;

  /* Where it stands. Both are nullptr once the run is over. */
  weir_run *run;
  const weir_event *event;
  breakpoint *hit; /* That stopped it, if any. */
} debugger;

/* debug.c: "exp (Exp), visit 7, in frame 'loop' iteration 6" */
void debug_put_place(FILE *stream, const debugger *debug, const weir_event *event);
/* A line with that, and for a STALLED event what the node waits for. */
void debug_put_pending(FILE *stream, const debugger *debug, const weir_event *event);
/* What a node without outputs left in the variable that it writes, or nullptr. */
weir_tensor *debug_written(const weir_event *event);

/* commands.c */
weir_status debug_obey(debugger *debug, char *line);
const char *debug_command_name(int index); /* nullptr past the last. */

/* prompt.c */
weir_status prompt_open(const weir_graph *graph);
/* The next line, which lasts until the next call, or nullptr at the end of the input. */
char *prompt_read();
void prompt_close();

#endif
