/* check_races.c: accesses to a variable that no path of edges orders.
 *
 * The nodes are put in one line, each after its inputs and with every frame in one piece. A sweep
 * along it carries one bit for each of 64 accesses, so each node learns which of them it follows.
 * It covers only the stretch in which their variables are used, and a variable is reported once. */
#include <stdlib.h>

#include "graph/check.h"
#include "ops/op.h"

enum { BATCH = 64, MOST_ROUNDS = 8 };
#define MOST_VISITS INT64_C(400000000)

/* ---- The line ---- */

typedef struct {
  int variable, place, node;
  bool writes;
} access;

typedef struct {
  int begin, end;
} stretch;

/* One bit for each access of a batch. A child frame has a negative index. */
typedef uint64_t bits;

typedef struct {
  weir_check *check;
  int *line, length;
  stretch *frames; /* Where each is in the line. */
  WEIR_LIST(access) accesses;
  bool *reported; /* By variable. */
  /* By node: the accesses that it is or follows, those that it follows an iteration later, those
   * that it follows any number of iterations later, and those that a fetch needs along with it. */
  bits *after, *next_after, *ever_after, *beside;
  bool settled;  /* `ever_after` is complete. */
  stretch swept; /* Outside it, all four are zero. */
  int64_t visits;
} racer;

/* Whether a node uses the variable at an input, rather than pass it on. */
static bool uses(const weir_check *check, const weir_node *node, int input) {
  return weir_check_variable(check, &node->inputs[input]) &&
         (weir_has_role(node, WEIR_ROLE_COMPUTE) ||
          (weir_has_role(node, WEIR_ROLE_SWITCH) && input == 1));
}

static bool writes(const weir_node *node, int input) {
  if (!(node->op->flags & WEIR_OP_STATEFUL) || node->op->flags & WEIR_OP_ONLY_READS) return false;
  const weir_argument *argument = weir_input_argument(node, input);
  return argument->reference || !strcmp(argument->type, "resource");
}

static weir_status line_up(racer *self, int index) {
  const weir_check *check = self->check;
  const weir_frame *frame = &check->outline.frames.items[index];
  self->frames[index].begin = self->length;
  for (int i = 0; i < frame->step_count; i++) {
    const int step = frame->steps[i];
    if (step < 0) WEIR_TRY(line_up(self, ~step));
    if (step < 0 || !check->needed[step]) continue;
    const weir_node *node = weir_check_node(check, step);
    for (int input = 0; input < node->input_count; input++)
      if (uses(check, node, input))
        WEIR_PUSH(&self->accesses, (access){weir_check_variable(check, &node->inputs[input]) - 1,
                                            self->length, step, writes(node, input)});
    self->line[self->length++] = step;
  }
  self->frames[index].end = self->length;
  return WEIR_OK;
}

static int compare_accesses(const void *left, const void *right) {
  const access *a = left, *b = right;
  if (a->variable != b->variable) return a->variable - b->variable;
  return a->place != b->place ? a->place - b->place : b->writes - a->writes;
}

static const weir_frame *frame_of(const racer *self, const access *one) {
  return &self->check->outline.frames.items[self->check->outline.frame_of[one->node]];
}

static bool overlaps(const weir_frame *frame) {
  return frame->repeats && frame->parallel_iterations > 1;
}

/* The sum of an AssignAdd's own iterations is the same in any order, but the last Assign wins. */
static bool is_own_rival(const racer *self, const access *one) {
  const weir_node *node = weir_check_node(self->check, one->node);
  return one->writes && overlaps(frame_of(self, one)) &&
         (weir_is_op(node, "Assign") || weir_is_op(node, "AssignVariableOp"));
}

/* Sorts them by variable, and drops those of variables that are only read or are used once. */
static void keep_contested(racer *self) {
  access *all = self->accesses.items;
  int kept = 0;
  if (!all) return;
  qsort(all, self->accesses.count, sizeof *all, compare_accesses);
  for (int begin = 0, end = 0; begin < self->accesses.count; begin = end) {
    bool written = false;
    for (; end < self->accesses.count && all[end].variable == all[begin].variable; end++)
      written |= all[end].writes;
    const bool several = end - begin > 1 || is_own_rival(self, &all[begin]);
    for (int i = begin; written && several && i < end; i++) all[kept++] = all[i];
  }
  self->accesses.count = kept;
}

/* ---- Sweeps ---- */

/* What an Exit follows in earlier iterations: all that the NextIterations wait for, or where
 * iterations overlap, only so much of that as has a path to it. */
static bits before_exit(const racer *self, const bits *marks, const weir_node *exit) {
  const weir_outline *outline = &self->check->outline;
  const int frame = outline->frame_of[exit->index];
  const bool narrow =
      overlaps(&outline->frames.items[frame]) && (self->settled || marks == self->ever_after);
  return marks[~frame] & (narrow ? self->ever_after[exit->index] : ~(bits)0);
}

/* Hands bits on along the edges, and returns whether any was new. With `earlier`, a back edge
 * brings the bits that its source has there. */
static bool sweep(racer *self, bits *marks, const bits *earlier) {
  const weir_outline *outline = &self->check->outline;
  bool changed = false;
  for (int place = self->swept.begin; place < self->swept.end; place++) {
    const weir_node *node = weir_check_node(self->check, self->line[place]);
    bits own = marks[node->index];
    for (int i = 0; i < weir_edge_count(node); i++) {
      const weir_node *producer = weir_producer(outline, &node->inputs[i]);
      if (!producer) continue;
      if (!weir_is_back_edge(node, &node->inputs[i]))
        own |= marks[producer->index];
      else if (earlier)
        own |= earlier[producer->index];
      if (weir_has_role(producer, WEIR_ROLE_EXIT)) own |= before_exit(self, marks, producer);
    }
    changed |= own != marks[node->index];
    marks[node->index] = own;
    if (weir_has_role(node, WEIR_ROLE_NEXT_ITERATION))
      marks[~outline->frame_of[node->index]] |= own;
    self->visits += 1 + weir_edge_count(node);
  }
  return changed;
}

/* Fills in `after`. Only an access in a loop that overlaps can be overtaken by an Exit. */
static void sweep_forward(racer *self, bool loops) {
  self->settled = false;
  for (int round = 0; loops && !self->settled && round < MOST_ROUNDS; round++)
    self->settled = !sweep(self, self->ever_after, self->ever_after);
  sweep(self, self->after, nullptr);
}

/* The other way: from each fetch, what it and the effects follow. */
static void sweep_back(racer *self) {
  const weir_outline *outline = &self->check->outline;
  bits in_every_run = 0, in_some_run = 0;
  for (int i = outline->target_count - 1; i >= 0; i--) {
    const weir_node *target = weir_producer(outline, &outline->targets[i]);
    if (!target) continue;
    const bits own = self->after[target->index] | self->after[~outline->frame_of[target->index]];
    in_some_run |= own;
    if (i >= outline->fetch_count) in_every_run |= own;
    self->beside[target->index] |= own | in_every_run;
    self->beside[~outline->frame_of[target->index]] |= own | in_every_run; /* For an Exit. */
  }
  for (int i = outline->fetch_count; i < outline->target_count; i++)
    if (weir_producer(outline, &outline->targets[i]))
      self->beside[outline->targets[i].node->index] |= in_some_run;
  for (int place = self->length - 1; place >= 0; place--) {
    const weir_node *node = weir_check_node(self->check, self->line[place]);
    bits *own = &self->beside[node->index], *loop = &self->beside[~outline->frame_of[node->index]];
    if (weir_has_role(node, WEIR_ROLE_NEXT_ITERATION)) *own |= *loop;
    for (int i = 0; i < weir_edge_count(node); i++) {
      const weir_node *producer = weir_producer(outline, &node->inputs[i]);
      if (!producer) continue;
      self->beside[producer->index] |= *own;
      if (weir_has_role(producer, WEIR_ROLE_EXIT))
        self->beside[~outline->frame_of[producer->index]] |= *own;
    }
  }
}

static void wipe(racer *self) {
  for (int place = self->swept.begin; place < self->swept.end; place++) {
    const int node = self->line[place], frame = ~self->check->outline.frame_of[node];
    self->after[node] = self->next_after[node] = self->ever_after[node] = self->beside[node] = 0;
    self->after[frame] = self->next_after[frame] = self->ever_after[frame] = self->beside[frame] =
        0;
  }
}

/* Sweeps for the accesses from `first` up to `last`, as far as those up to `end` need. Returns
 * whether any is in a loop whose iterations overlap. */
static bool sweep_batch(racer *self, int first, int last, int end) {
  const access *all = self->accesses.items;
  const weir_outline *outline = &self->check->outline;
  stretch *swept = &self->swept;
  bool loops = false;
  wipe(self);
  *swept = (stretch){self->length, 0};
  for (int i = first; i < last; i++) {
    stretch own = {all[i].place, all[i].place + 1};
    for (int frame = outline->frame_of[all[i].node]; frame != WEIR_ROOT_FRAME;
         frame = outline->frames.items[frame].parent) {
      if (!overlaps(&outline->frames.items[frame])) continue;
      own = self->frames[frame];
      loops = true;
    }
    *swept = (stretch){WEIR_MIN(swept->begin, own.begin), WEIR_MAX(swept->end, own.end)};
    self->ever_after[all[i].node] = self->after[all[i].node] |= (bits)1 << (i - first);
  }
  swept->end = WEIR_MAX(swept->end, all[end - 1].place + 1);
  sweep_forward(self, loops);
  if (loops) sweep(self, self->next_after, self->after);
  return loops;
}

/* ---- Pairs ---- */

static weir_formula live_when(const racer *self, const access *one) {
  return self->check->outline.liveness.nodes[one->node];
}

/* Reports the pair if both can be live, in one iteration or, if `across`, in two. */
static weir_status judge(racer *self, const access *a, const access *b, bool across) {
  weir_check *check = self->check;
  const weir_node *first = weir_check_node(check, a->node),
                  *second = weir_check_node(check, b->node);
  const char *when, *variable = weir_check_node(check, a->variable)->name;
  weir_verdict verdict = WEIR_CAN;
  if (across) WEIR_TRY(weir_check_can(check, live_when(self, b), &verdict));
  const weir_formula other = across ? frame_of(self, a)->continues : live_when(self, b);
  WEIR_TRY(weir_check_witness(check, weir_formula_and(check->formulas, live_when(self, a), other),
                              &when));
  if (!when || verdict != WEIR_CAN) return WEIR_OK;
  self->reported[a->variable] = true;
  const char *does[] = {"reads", "writes"};
  const weir_frame *frame = frame_of(self, a);
  weir_status fault = WEIR_INVALID("'%s' %s variable '%s'", first->name, does[a->writes], variable);
  if (across) {
    fault = weir_status_suffix(
        fault,
        "%s, and '%s' %s it in the next iteration of frame '%s' without waiting for that. "
        "Iterations overlap, so the schedule decides the result. Set parallel_iterations to 1, or ",
        when, second->name, does[b->writes], frame->name);
    fault = weir_status_suffix(weir_check_advise_edge(check, fault, first, other),
                               " each NextIteration of the loop");
    return weir_check_report(check, "variable-race", a->writes ? first : second, fault);
  }
  fault = weir_status_suffix(fault,
                             " and '%s' %s it, both%s. No path of edges orders them, so the "
                             "schedule decides the result. ",
                             second->name, does[b->writes], *when ? when : " in the same run");
  if (frame == frame_of(self, b)) {
    fault = weir_status_suffix(fault, "To have '%s' go first, ", first->name);
    fault = weir_status_suffix(weir_check_advise_edge(check, fault, first, other), " '%s'",
                               second->name);
  } else {
    fault = weir_status_suffix(
        fault,
        "They are in different frames, so make the later one, or its loop's Enters, wait for the "
        "earlier one, or for an Exit that follows it: through a ControlTrigger, if that can be "
        "dead");
  }
  return weir_check_report(check, "variable-race", b->writes ? second : first, fault);
}

/* The accesses that one sweep follows, which are those from `first` on. */
typedef struct {
  int first;
  bits writers;
  bool widened; /* `beside` is filled in. */
  bits asked;   /* The latest set of rivals, and when any of them is live. */
  weir_formula any;
} batch;

static weir_status judge_rivals(racer *self, batch *from, bits rivals, const access *one,
                                bool across) {
  weir_check *check = self->check;
  const access *members = &self->accesses.items[from->first];
  if (rivals && !check->fetched_at_once && !from->widened) {
    self->swept = (stretch){0, self->length};
    sweep_forward(self, self->settled);
    sweep_back(self);
    from->widened = true;
  }
  if (!check->fetched_at_once) rivals &= self->beside[one->node];
  if (!rivals) return WEIR_OK;
  if (rivals != from->asked) from->any = WEIR_NEVER;
  for (bits left = rivals; left && rivals != from->asked; left &= left - 1)
    from->any = weir_formula_or(check->formulas, from->any,
                                live_when(self, &members[__builtin_ctzll(left)]));
  from->asked = rivals;
  weir_verdict verdict = WEIR_CAN;
  if (!across)
    WEIR_TRY(weir_check_can(
        check, weir_formula_and(check->formulas, from->any, live_when(self, one)), &verdict));
  for (; verdict == WEIR_CAN && rivals && !self->reported[one->variable]; rivals &= rivals - 1)
    WEIR_TRY(judge(self, &members[__builtin_ctzll(rivals)], one, across));
  return WEIR_OK;
}

/* Where a batch's rivals end. A write that always happens, and that follows all of the batch that
 * shares its variable, stands for them from there on. So a long chain of accesses takes no longer
 * for each than a short one. */
static int horizon(racer *self, int first, int last, int end) {
  const access *all = self->accesses.items;
  if (!self->check->fetched_at_once || end - last <= BATCH) return end;
  bits sharing = 0;
  for (int i = first; i < last; i++)
    sharing |= (bits)(all[i].variable == all[last].variable) << (i - first);
  if (sweep_batch(self, first, last, last + BATCH)) return end;
  for (int at = last; at < last + BATCH; at++)
    if (all[at].writes && live_when(self, &all[at]) == WEIR_ALWAYS &&
        !(sharing & ~self->after[all[at].node]))
      return at;
  return end;
}

/* Holds a batch against the accesses from `begin` up to `end`: all those of its variables. */
static weir_status check_batch(racer *self, int begin, int first, int last, int end) {
  const access *all = self->accesses.items;
  batch from = {first};
  bits same_variable = 0, same_loop = 0;
  if (!sweep_batch(self, first, last, end)) begin = first;
  for (int i = first; i < last; i++) from.writers |= (bits)all[i].writes << (i - first);
  for (int at = begin; at < end; at++) {
    const access *one = &all[at];
    const weir_frame *frame = frame_of(self, one);
    if (at == begin || one[-1].variable != one->variable || frame_of(self, one - 1) != frame) {
      same_variable = same_loop = 0;
      for (int i = first; i < last; i++) {
        same_variable |= (bits)(all[i].variable == one->variable) << (i - first);
        same_loop |= (bits)(overlaps(frame) && frame_of(self, &all[i]) == frame) << (i - first);
      }
      self->visits += BATCH;
    }
    if (self->reported[one->variable]) continue;
    const bits itself = at >= first && at < last ? (bits)1 << (at - first) : 0;
    const bits earlier = at >= last ? ~(bits)0 : itself - !!itself;
    const bits rivals = same_variable & ~(is_own_rival(self, one) ? 0 : itself) &
                        (one->writes ? ~(bits)0 : from.writers);
    WEIR_TRY(judge_rivals(self, &from, rivals & earlier & ~self->after[one->node], one, false));
    WEIR_TRY(
        judge_rivals(self, &from, rivals & same_loop & ~self->next_after[one->node], one, true));
  }
  return WEIR_OK;
}

static weir_status take_bits(const racer *self, bits **marks) {
  const weir_outline *outline = &self->check->outline;
  WEIR_TRY(
      WEIR_TAKE(&self->check->scratch, marks, outline->frames.count + outline->graph->node_count));
  *marks += outline->frames.count;
  return WEIR_OK;
}

static weir_status check_all(racer *self) {
  weir_check *check = self->check;
  const int node_count = check->outline.graph->node_count;
  WEIR_TRY(WEIR_TAKE(&check->scratch, &self->line, node_count));
  WEIR_TRY(WEIR_TAKE(&check->scratch, &self->frames, check->outline.frames.count));
  WEIR_TRY(line_up(self, WEIR_ROOT_FRAME));
  keep_contested(self);
  const access *all = self->accesses.items;
  const int count = self->accesses.count;
  if (!count) return WEIR_OK;
  WEIR_TRY(WEIR_TAKE(&check->scratch, &self->reported, node_count));
  WEIR_TRY(take_bits(self, &self->after));
  WEIR_TRY(take_bits(self, &self->next_after));
  WEIR_TRY(take_bits(self, &self->ever_after));
  WEIR_TRY(take_bits(self, &self->beside));
  for (int first = 0, begin = 0, end = 0; first < count; first += BATCH) {
    const int last = WEIR_MIN(first + BATCH, count);
    while (all[begin].variable != all[first].variable) begin++;
    while (end < count && all[end].variable <= all[last - 1].variable) end++;
    if (all[first].variable == all[last - 1].variable && self->reported[all[first].variable])
      continue;
    if (self->visits > MOST_VISITS) {
      check->findings.unfinished = "there are too many accesses to variables to compare them all";
      break;
    }
    WEIR_TRY(check_batch(self, begin, first, last, horizon(self, first, last, end)));
  }
  return WEIR_OK;
}

weir_status weir_check_races(weir_check *check) {
  racer self = {check};
  weir_status status = check_all(&self);
  weir_free(self.accesses.items);
  return status;
}
