/* question.h: what `weir why` was asked, and the one firing that answers it. */
#ifndef WEIR_TOOLS_WHY_QUESTION_H
#define WEIR_TOOLS_WHY_QUESTION_H

#include "why/history.h"

enum { MOST_DEATHS = 3, MAX_DEPTH = 256 };

/* The answer is about the highest of these. */
typedef enum { UNSEEN, DEAD, LIVE, STALLED, NOT_FINITE, FAILED, FATES } fate;

/* A copy of one event, with its causes. */
typedef struct {
  fate end;
  place where;
  weir_event event;
  weir_token *tokens; /* The inputs, then the outputs. */
  hop *deaths[MOST_DEATHS];
  stain *spots;
  weir_tensor *bad; /* The value that has them. */
} firing;

typedef struct {
  int64_t indices[MAX_DEPTH]; /* The outermost first. */
  int count;
} iteration_path;

typedef struct {
  history past;
  iteration_path wanted;
  const weir_node *node;
  weir_edge edge;
  bool whole;        /* It asks about the node, and not about one of its outputs. */
  const char *frame; /* nullptr if the node is pruned. */
  weir_edge *feeds;
  firing chosen;
  int64_t fates[FATES];
  void *unanswered;           /* The open iterations in which the node has yet to fire: a tree. */
  int64_t highest[MAX_DEPTH]; /* By depth: how many iterations there were to pick from. */
} question;

/* Begins and ends the watch, once `node` and `frame` are set. */
void question_open(question *asked, const struct job *job);
void question_close(question *asked);
weir_status question_see(weir_run *run, const weir_event *event, void *context);

#endif
