/* order.c: puts each frame's steps in the one order that both walks follow.
 *
 * Any topological order is right. This one is quick:
 * - steps that are live together stay together, so that one jump passes a whole dead branch;
 * - kernels go in waves of independent ones, which can share the pool;
 * - a wide wave is sorted by op, which the processor's branch predictor rewards. */
#include <stdlib.h>

#include "graph/outline.h"

enum {
  NONE = INT32_MAX,
  WIDEST_WAVE = 128, /* Bounds how many results wait for the next wave. */
  NARROW_WAVE = 16,  /* Up to here the file's order is kept, which reads better in a trace. */
};

/* The ready steps that share a formula, as two stacks chained through `next`. */
typedef struct {
  int steering; /* These go first, so that a wave's depth counts kernels alone. */
  int computing;
  bool listed;
} bucket;

typedef struct {
  weir_outline *outline;
  int *waiting, *next; /* By step, so a child frame has a negative index. */
  bucket *buckets;     /* By formula. */
  weir_formula *listed;
  int listed_count;
} sorter;

static const weir_node *node_of(const sorter *self, int step) {
  return &self->outline->graph->nodes[step];
}

/* The step that an input waits for within its frame, or NONE. */
static int awaited(const weir_outline *outline, const weir_node *node, const weir_edge *edge) {
  const weir_node *producer = weir_producer(outline, edge);
  if (!producer || weir_is_back_edge(node, edge) || weir_has_role(producer, WEIR_ROLE_ENTER))
    return NONE;
  return weir_has_role(producer, WEIR_ROLE_EXIT) ? ~outline->frame_of[producer->index]
                                                 : producer->index;
}

static void make_ready(sorter *self, int step) {
  const weir_outline *outline = self->outline;
  weir_formula formula = WEIR_ALWAYS;
  if (outline->liveness.nodes)
    formula = step < 0 ? outline->frames.items[~step].entered : outline->liveness.nodes[step];
  bucket *home = &self->buckets[formula];
  if (!home->listed) {
    *home = (bucket){NONE, NONE, true};
    self->listed[self->listed_count++] = formula;
  }
  const bool computes = step < 0 || weir_has_role(node_of(self, step), WEIR_ROLE_COMPUTE);
  int *top = computes ? &home->computing : &home->steering;
  self->next[step] = *top;
  *top = step;
}

static void arrive(sorter *self, int step) {
  if (!--self->waiting[step]) make_ready(self, step);
}

/* Tells those that have `awaited` it, mostly without a look at them, which would miss the cache. */
static void tell_consumers(sorter *self, const weir_node *node) {
  const weir_outline *outline = self->outline;
  const bool goes_back = weir_has_role(node, WEIR_ROLE_NEXT_ITERATION);
  for (int port = node->port; port <= node->port + node->output_count; port++) {
    if (outline->fed[port]) continue;
    for (int i = outline->first_use[port]; i < outline->first_use[port + 1]; i++) {
      const int consumer = outline->uses[i].node;
      if (!goes_back || !weir_has_role(node_of(self, consumer), WEIR_ROLE_MERGE))
        arrive(self, consumer);
    }
  }
}

static void append(sorter *self, weir_frame *frame, int position, int step) {
  weir_outline *outline = self->outline;
  frame->steps[position] = step;
  if (step < 0) {
    weir_frame *child = &outline->frames.items[~step];
    child->position = position;
    for (int i = 0; i < child->step_count; i++)
      if (child->steps[i] >= 0 && weir_has_role(node_of(self, child->steps[i]), WEIR_ROLE_EXIT))
        tell_consumers(self, node_of(self, child->steps[i]));
    return;
  }
  const weir_node *node = node_of(self, step);
  outline->position_of[step] = position;
  if (weir_has_role(node, WEIR_ROLE_ENTER))
    arrive(self, ~outline->child_of[step]);
  else if (!weir_has_role(node, WEIR_ROLE_EXIT))
    tell_consumers(self, node);
}

typedef struct {
  const char *op;
  int step;
} member;

static int compare_members(const void *left, const void *right) {
  const member *a = left, *b = right;
  if (a->op != b->op) return strcmp(a->op, b->op);
  return (a->step < 0) != (b->step < 0) ? b->step - a->step : abs(a->step) - abs(b->step);
}

/* Takes one wave off a stack, and returns the position after it. */
static int append_wave(sorter *self, weir_frame *frame, int position, int *top) {
  member wave[WIDEST_WAVE];
  int width = 0;
  for (; *top != NONE && width < WIDEST_WAVE; *top = self->next[*top])
    wave[width++] = (member){"", *top};
  for (int i = 0; width > NARROW_WAVE && i < width; i++)
    if (wave[i].step >= 0) wave[i].op = node_of(self, wave[i].step)->op->name;
  qsort(wave, width, sizeof *wave, compare_members);
  for (int i = 0; i < width; i++) append(self, frame, position++, wave[i].step);
  return position;
}

/* One of the steps that a step still waits for. */
static int blocker(const sorter *self, int step, const int *last_enters) {
  if (step < 0) return last_enters[~step];
  const weir_node *node = node_of(self, step);
  for (int i = 0;; i++) {
    const int other = awaited(self->outline, node, &node->inputs[i]);
    if (other != NONE && self->waiting[other]) return other;
  }
}

/* The graph has no other cycles, so steps that are left over lie on a path from an Exit of some
 * frame to an Enter of the same one. */
static weir_status refuse_cycle(sorter *self, int frame) {
  weir_outline *outline = self->outline;
  int *last_enters, step = NONE;
  WEIR_TRY(WEIR_TAKE(&outline->arena, &last_enters, outline->frames.count));
  for (int i = 0; i < outline->nodes.count; i++) {
    const int node = outline->nodes.items[i];
    if (outline->frame_of[node] == frame && self->waiting[node])
      last_enters[outline->child_of[node]] = step = node;
  }
  for (int i = 0; i < outline->frames.items[frame].step_count; i++)
    step = blocker(self, step, last_enters);
  while (step >= 0) step = blocker(self, step, last_enters);
  weir_status status = WEIR_INVALID("frame '%s' waits for one of its own Exits: it needs",
                                    outline->frames.items[~step].name);
  int shown = 0;
  for (int at = step; (at = blocker(self, at, last_enters)) != step && shown++ < 20;)
    status = weir_status_suffix(status, " %s'%s', which needs", at < 0 ? "frame " : "",
                                at < 0 ? outline->frames.items[~at].name : node_of(self, at)->name);
  return weir_status_at(weir_status_suffix(status, "%s that Exit", shown > 20 ? " ..." : ""),
                        node_of(self, last_enters[~step])->name);
}

static weir_status sort_frame(sorter *self, int index) {
  weir_frame *frame = &self->outline->frames.items[index];
  for (int i = frame->step_count - 1; i >= 0; i--)
    if (!self->waiting[frame->steps[i]]) make_ready(self, frame->steps[i]);
  int position = 0;
  while (self->listed_count) {
    const int place = self->listed_count - 1;
    const weir_formula formula = self->listed[place];
    bucket *current = &self->buckets[formula];
    while (current->steering != NONE || current->computing != NONE)
      position = append_wave(self, frame, position,
                             current->steering != NONE ? &current->steering : &current->computing);
    current->listed = false;
    self->listed[place] = self->listed[--self->listed_count];
  }
  return position == frame->step_count ? WEIR_OK : refuse_cycle(self, index);
}

/* Lists each frame's steps in the file's order, and counts what each waits for. */
static weir_status gather_steps(sorter *self) {
  weir_outline *outline = self->outline;
  weir_frame *frames = outline->frames.items;
  for (int i = 0; i < outline->frames.count; i++) {
    if (!frames[i].steps)
      WEIR_TRY(WEIR_TAKE(&outline->arena, &frames[i].steps, frames[i].step_count));
    frames[i].step_count = 0;
    if (i == WEIR_ROOT_FRAME) continue;
    frames[frames[i].parent].steps[frames[frames[i].parent].step_count++] = ~i;
    self->waiting[~i] = frames[i].enter_count;
  }
  for (int index = 0; index < outline->graph->node_count; index++) {
    if (!outline->taken[index]) continue;
    const weir_node *node = node_of(self, index);
    weir_frame *frame = &frames[outline->frame_of[index]];
    frame->steps[frame->step_count++] = index;
    for (int i = 0; i < weir_edge_count(node); i++)
      self->waiting[index] += awaited(outline, node, &node->inputs[i]) != NONE;
  }
  return WEIR_OK;
}

static weir_status sort_frames(weir_outline *outline, weir_arena *scratch) {
  const int nodes = outline->graph->node_count, frames = outline->frames.count;
  const int formulas = WEIR_MAX(outline->liveness.formulas.decisions.count, WEIR_ALWAYS + 1);
  sorter self = {outline};
  if (!outline->position_of) WEIR_TRY(WEIR_TAKE(&outline->arena, &outline->position_of, nodes));
  WEIR_TRY(WEIR_TAKE(scratch, &self.waiting, frames + nodes));
  WEIR_TRY(WEIR_TAKE(scratch, &self.next, frames + nodes));
  WEIR_TRY(WEIR_TAKE(scratch, &self.buckets, formulas));
  WEIR_TRY(WEIR_TAKE(scratch, &self.listed, formulas));
  self.waiting += frames;
  self.next += frames;
  WEIR_TRY(gather_steps(&self));
  for (int i = 0; i < frames; i++) WEIR_TRY(sort_frame(&self, i));
  return WEIR_OK;
}

weir_status weir_order_steps(weir_outline *outline) {
  weir_arena scratch = {};
  weir_status status = sort_frames(outline, &scratch);
  weir_arena_free(&scratch);
  return status;
}
