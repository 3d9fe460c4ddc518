/* cause.c: traces a dead value to the Switch, or the feed, that began it.
 *
 * Each port keeps the cause of the latest dead token that it sent, and a dead node takes that of
 * its first dead input. So memory does not grow with the length of the run. */
#include <stdlib.h>

#include "narrate.h"
#include "test.h"

typedef struct cause {
  weir_edge edge; /* The side of a Switch that was not taken, or an output that was fed dead. */
  bool fed;
  int taken;
  const char *frame;
  int64_t iteration;
  const weir_node *merge; /* The last one on the way that had other dead inputs too. */
} cause;

typedef struct inquiry {
  const weir_graph *graph;
  const weir_case_step *last;
  const bool *asked;
  cause *causes; /* By port. */
  FILE *why;
} inquiry;

static weir_status begin(struct job *job, void *context) {
  const inquiry *self = context;
  const weir_request *request = job->request;
  for (int i = 0; request == self->last->request && i < request->feed_count; i++) {
    weir_edge edge;
    WEIR_TRY(weir_graph_find(self->graph, request->feed_names[i], &edge));
    self->causes[edge.port] = (cause){edge, .fed = true};
  }
  return WEIR_OK;
}

static cause cause_of_death(const inquiry *self, const weir_event *event) {
  const weir_node *node = event->node;
  const bool merges = node->op->role == WEIR_ROLE_MERGE;
  cause found = {};
  for (int i = 0; i < node->input_count + (merges ? 0 : node->control_count); i++) {
    if (event->inputs[i].state != WEIR_DEAD) continue;
    if (!found.edge.node)
      found = self->causes[node->inputs[i].port];
    else if (merges)
      found.merge = node;
  }
  return found;
}

static weir_status observe(weir_run *, const weir_event *event, void *context) {
  const inquiry *self = context;
  const weir_node *node = event->node;
  const bool dead = event->kind == WEIR_EVENT_DEAD;
  if (!dead && (event->kind != WEIR_EVENT_FIRED || node->op->role != WEIR_ROLE_SWITCH))
    return WEIR_OK;
  cause found = {{.node = node}, .frame = event->iteration->frame, event->iteration->index};
  if (dead) found = cause_of_death(self, event);
  while (!dead && event->outputs[found.taken].state != WEIR_LIVE) found.taken++;
  for (int output = dead ? WEIR_NODE_ITSELF : 0; output < node->output_count; output++) {
    cause *kept = &self->causes[node->port + 1 + output];
    if (!dead) found.edge.output = output;
    if ((dead || output != found.taken) && !(kept->fed && kept->edge.node == node)) *kept = found;
  }
  return WEIR_OK;
}

static void put_cause(FILE *why, const cause *found) {
  const weir_node *node = found->edge.node;
  const voice told = {why, '\''};
  if (found->merge) say(&told, "every input of Merge $N is, the first because ", found->merge);
  if (found->fed) {
    say(&told, "$E was fed dead", &found->edge);
    return;
  }
  say(&told, "Switch $N did not take $E: its predicate '", node, &found->edge);
  put_source(why, &node->inputs[1]);
  const char *side = switch_side(node, found->taken);
  if (side)
    say(&told, "' was $t", side);
  else
    say(&told, "' chose output $n", (int64_t)found->taken);
  if (*found->frame) say(&told, " in frame '$t', iteration $n", found->frame, found->iteration);
}

static bool tell(const weir_case_step *step, const outcome *got, void *context) {
  const inquiry *self = context;
  if (got->answer.error.code && step == self->last) {
    fputs("a second run, to find why a value is dead, failed: ", self->why);
    put_text(self->why, got->answer.error.message);
    fputc('\n', self->why);
  }
  if (step != self->last) return true;
  for (int i = 0; i < step->request->fetch_count && !got->answer.error.code; i++) {
    if (!self->asked[i]) continue;
    const cause *found = &self->causes[step->claims[i].edge.port];
    put_text(self->why, step->claims[i].name);
    if (got->answer.outputs[i].state == WEIR_DEAD && found->edge.node) {
      fputs(" is dead because ", self->why);
      put_cause(self->why, found);
    } else {
      fputs(" was live in a second run, so it depends on the schedule", self->why);
    }
    fputc('\n', self->why);
  }
  return false;
}

void explain_dead(struct job *job, const weir_case *one, const weir_case_step *last,
                  const bool *asked, FILE *why) {
  int count, ports = 0;
  const weir_node *nodes = weir_graph_nodes(job->graph, &count);
  for (int i = 0; i < count; i++) ports += 1 + nodes[i].output_count;
  inquiry self = {job->graph, last, asked, needed(calloc(ports + 1, sizeof(cause))), why};
  run_here(job, WEIR_OK, one, (watcher){begin, observe, .context = &self}, tell, &self);
  free(self.causes);
}
