/* coverage.c: lists the ways through each graph that no case went.
 *
 * A goal is a Switch's side, a Merge's input winning, a guard failing, or a loop making no trip,
 * one and more. Goals keep their own words, as they outlive the graph. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "narrate.h"
#include "test.h"

enum { SIDE, WINNER, TRIPS, GUARD, KINDS };

typedef struct goal {
  char *words;
  int kind;
  bool met;
  bool idle; /* Of a spare node that no run has taken, so it does not count. */
} goal;

typedef struct loop {
  int first_goal;
  char frame[];
} loop;

typedef struct chart {
  char *path, *real_path;
  goal *goals;
  int goal_count, node_count;
  int *first_goal; /* By node, and one more for the end. A loop's goals come after all those. */
  void *loops;     /* A tree of the `frame` of each. */
  struct chart *next;
} chart;

static chart *charts, **last_link = &charts;

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }
static loop *loop_of(void *frame) { return (loop *)((char *)frame - offsetof(loop, frame)); }
static void free_loop(void *frame) { free(loop_of(frame)); }

static bool is_guard(const weir_op *op) {
  return !strcmp(op->name, "Assert") || !strcmp(op->name, "EnsureShape") ||
         !strcmp(op->name, "CheckNumerics") || !strcmp(op->name, "CheckNumericsV2");
}

/* The name of the loop whose variable this node is, or nullptr. */
static const char *loop_headed_by(const weir_node *node) {
  const char *frame = nullptr;
  bool returns = false;
  for (int i = 0; node->op->role == WEIR_ROLE_MERGE && i < node->input_count; i++) {
    const weir_node *source = node->inputs[i].node;
    returns |= source->op->role == WEIR_ROLE_NEXT_ITERATION;
    if (source->op->role == WEIR_ROLE_ENTER) frame = weir_node_attr(source, "frame_name")->text;
  }
  return returns ? frame : nullptr;
}

/* Adds "WHAT 'NAME' never HOW", and then `edge` if there is one. */
static void add_goal(chart *self, int kind, const char *what, const char *name, const char *how,
                     const weir_edge *edge) {
  draft words;
  fprintf(draft_open(&words), "%s '", what);
  put_text(words.stream, name);
  fprintf(words.stream, "' never %s", how);
  if (edge) {
    fputs(" '", words.stream);
    put_source(words.stream, edge);
    fputc('\'', words.stream);
  }
  if (!(self->goal_count & (self->goal_count - 1)))
    self->goals = needed(reallocarray(self->goals, 2 * self->goal_count + 1, sizeof(goal)));
  self->goals[self->goal_count++] = (goal){draft_close(&words), kind};
}

static void add_node(chart *self, const weir_node *node) {
  const weir_op *op = node->op;
  const int first = self->goal_count;
  for (int i = 0; op->role == WEIR_ROLE_SWITCH && i < node->output_count; i++)
    add_goal(self, SIDE, op->name, node->name, "took", &(weir_edge){.node = node, .output = i});
  for (int i = 0; op->role == WEIR_ROLE_MERGE && i < node->input_count; i++) {
    char how[48];
    snprintf(how, sizeof how, "passed on its input %d,", i);
    add_goal(self, WINNER, op->name, node->name, how, &node->inputs[i]);
  }
  if (is_guard(op)) add_goal(self, GUARD, op->name, node->name, "failed", nullptr);
  for (int i = first; i < self->goal_count; i++) self->goals[i].idle = node->spare;
}

static void add_loop(chart *self, const char *frame) {
  if (!frame || tfind(frame, &self->loops, compare_names)) return;
  loop *added = needed(malloc(sizeof *added + strlen(frame) + 1));
  added->first_goal = self->goal_count;
  needed(tsearch(memcpy(added->frame, frame, strlen(frame) + 1), &self->loops, compare_names));
  add_goal(self, TRIPS, "loop", frame, "ran zero times", nullptr);
  add_goal(self, TRIPS, "loop", frame, "ran just once", nullptr);
  add_goal(self, TRIPS, "loop", frame, "ran more than once", nullptr);
}

static weir_status observe(weir_run *, const weir_event *event, void *context) {
  const chart *self = context;
  const weir_node *node = event->node;
  const bool fired = event->kind == WEIR_EVENT_FIRED;
  if (!node || node->index >= self->node_count) return WEIR_OK;
  const int first = self->first_goal[node->index], end = self->first_goal[node->index + 1];
  for (int i = first; i < end && self->goals[i].idle; i++) self->goals[i].idle = false;
  int met = -1;
  if (event->kind == WEIR_EVENT_FAILED && is_guard(node->op)) met = 0;
  if (fired && node->op->role == WEIR_ROLE_MERGE)
    met = (int)weir_tensor_number(event->outputs[1].tensor, 0);
  for (int i = 0; fired && node->op->role == WEIR_ROLE_SWITCH && i < node->output_count; i++)
    if (event->outputs[i].state == WEIR_LIVE) met = i;
  if (met >= 0 && first + met < end) self->goals[first + met].met = true;
  if (!fired || node->op->role != WEIR_ROLE_EXIT) return WEIR_OK;
  /* Only a loop that ends counts: one that is entered dead has not decided on zero trips. */
  void **found = tfind(event->iteration->frame, &self->loops, compare_names);
  const int64_t trips = event->iteration->index;
  if (found) self->goals[loop_of(*found)->first_goal + (trips < 2 ? trips : 2)].met = true;
  return WEIR_OK;
}

watcher coverage_watcher(const char *path, const weir_graph *graph) {
  char *real_path = realpath(path, nullptr);
  if (!real_path) real_path = needed(strdup(path));
  chart *self = charts;
  while (self && strcmp(self->real_path, real_path) != 0) self = self->next;
  if (self) {
    free(real_path);
    return (watcher){.observe = observe, .context = self};
  }
  self = *last_link = needed(malloc(sizeof *self));
  *self = (chart){needed(strdup(path)), real_path};
  last_link = &self->next;
  const weir_node *nodes = weir_graph_nodes(graph, &self->node_count);
  self->first_goal = needed(calloc(self->node_count + 1, sizeof *self->first_goal));
  for (int i = 0; i < self->node_count; i++) {
    add_node(self, &nodes[i]);
    self->first_goal[i + 1] = self->goal_count;
  }
  for (int i = 0; i < self->node_count; i++) add_loop(self, loop_headed_by(&nodes[i]));
  return (watcher){.observe = observe, .context = self};
}

void coverage_report() {
  static const char *const kinds[KINDS] = {"Switch sides", "Merge inputs", "loop trip counts",
                                           "guard failures"};
  int met[KINDS] = {}, all[KINDS] = {};
  for (chart *self; (self = charts); free(self)) {
    for (int i = 0, missed = 0; i < self->goal_count; free(self->goals[i++].words)) {
      const goal *one = &self->goals[i];
      if (one->idle) continue;
      all[one->kind]++;
      met[one->kind] += one->met;
      if (one->met) continue;
      if (!missed++) {
        put_text(stdout, self->path);
        puts(":");
      }
      printf("  %s\n", one->words);
    }
    charts = self->next;
    tdestroy(self->loops, free_loop);
    free(self->first_goal);
    free(self->goals);
    free(self->real_path);
    free(self->path);
  }
  last_link = &charts;
  for (int kind = 0; kind < KINDS; kind++)
    printf("%s %d/%d %s", kind ? "," : "covered:", met[kind], all[kind], kinds[kind]);
  putchar('\n');
}
