/* why.c: `weir why`: runs a graph, and says how a node came to be as it is. */
#include <stdlib.h>
#include <string.h>

#include "narrate.h"
#include "why/question.h"

enum { MOST_INPUTS = 8, MOST_FETCHES = 4 };

static iteration_path wanted;

static weir_status parse_iteration(const char *text) {
  char *copy = strdup(text), *rest = copy;
  weir_status status = copy ? WEIR_OK : out_of_memory();
  for (wanted.count = 0; rest && !status; wanted.count++) {
    char *word = strsep(&rest, ",");
    status =
        wanted.count == MAX_DEPTH
            ? weir_fail(WEIR_INVALID_ARGUMENT, "expected at most %d numbers", MAX_DEPTH)
            : parse_integer(word + strspn(word, " "), 0, INT64_MAX, &wanted.indices[wanted.count]);
  }
  free(copy);
  return status;
}

/* ---- Answers ---- */

static void tell_choice(const question *asked) {
  static const char *const words[] = {"", "dead", "live", "stalled", "not finite", "failed"};
  const firing *chosen = &asked->chosen;
  if (!chosen->where.parent) return;
  int64_t total = 0;
  for (fate end = DEAD; end < FATES; end++) total += asked->fates[end];
  if (total < 2) {
    tell("In $W:\n", &chosen->where);
    return;
  }
  tell(asked->whole ? "$N" : "$E", asked->whole ? (const void *)asked->node : &asked->edge);
  tell(" is in a loop. Of $n iterations", total);
  static const fate order[] = {LIVE, NOT_FINITE, DEAD, STALLED, FAILED};
  for (int i = 0, said = 0; i < FATES - 1; i++)
    if (asked->fates[order[i]])
      tell(said++ ? ", $n $t" : ": $n $t", asked->fates[order[i]], words[order[i]]);
  tell(".\nThis is the $t that is $t; --iteration picks another.\n\nIn $W:\n",
       asked->fates[chosen->end] == 1 ? "one"
       : chosen->end > LIVE           ? "first"
                                      : "last",
       words[chosen->end], &chosen->where);
}

static void tell_inputs(const weir_event *event) {
  const weir_node *node = event->node;
  for (int i = 0; i < edge_count(node) && i < MOST_INPUTS; i++) {
    const weir_edge *edge = &node->inputs[i];
    const weir_token *token = &event->inputs[i];
    if (edge->output == WEIR_IMMEDIATE) {
      tell("  Input $n is $V, $t in the graph.\n", (int64_t)i, token,
           weir_tensor_provenance(edge->immediate)->overflows ? "rounded from what is written"
                                                              : "written");
      continue;
    }
    tell(i < node->input_count ? "  Input $n, " : "  A control input, ", (int64_t)i);
    tell(token->state == WEIR_ABSENT ? "$E, has not come.\n"
         : token->source             ? "$E, is $V.\n"
                                     : "$E, is fed $V.\n",
         edge, token);
  }
  if (edge_count(node) > MOST_INPUTS)
    tell("  It has $n more inputs.\n", (int64_t)edge_count(node) - MOST_INPUTS);
}

static void tell_abnormal(const char *opening, const weir_tensor *tensor, const stain *spots) {
  tell("\n$t has ", opening);
  put_abnormal(stdout, tensor);
  tell(". ");
  tell_stain(spots, tensor);
}

static void tell_firing(question *asked, weir_status outcome) {
  firing *chosen = &asked->chosen;
  tell_choice(asked);
  if (chosen->end == STALLED) {
    tell("$N is stalled, neither live nor dead, because an input never comes:\n", asked->node);
    tell_stall(&asked->past, asked->node, chosen->where);
    return;
  }
  const bool died = chosen->event.kind == WEIR_EVENT_DEAD;
  if (!died && chosen->end != FAILED)
    tell(asked->whole ? "$N is $t.\n" : "$E is $t.\n",
         asked->whole ? (const void *)asked->node : &asked->edge,
         chosen->end == DEAD ? "dead" : "live");
  chosen->event.error = outcome;
  put_story(stdout, &chosen->event, '\'');
  tell("\n");
  if (!died) tell_inputs(&chosen->event);
  for (int i = 0; i < MOST_DEATHS && chosen->deaths[i]; i++) {
    tell(i ? "Another input is dead for this reason:\n" : "It goes back to $N:\n",
         chosen->deaths[i]->origin->node);
    tell_trail(chosen->deaths[i], chosen->where);
  }
  if (chosen->spots)
    tell_abnormal(!chosen->event.outputs      ? "Its input"
                  : asked->node->output_count ? "Its value"
                                              : "The variable",
                  chosen->bad, chosen->spots);
}

/* Gives false if the question is about nothing that is fed. */
static bool tell_fed(const question *asked, const struct job *job) {
  for (int i = 0; i < job->request->feed_count; i++) {
    const weir_edge edge = asked->feeds[i];
    if (asked->whole ? edge.node != asked->node || asked->frame : edge.port != asked->edge.port)
      continue;
    weir_tensor *tensor = job->request->feeds[i];
    tell(tensor && weir_tensor_provenance(tensor)->overflows
             ? "$E is fed: it is $V, rounded from the feed.\n"
             : "$E is fed: it is $V because the feed says so.\n",
         &edge, &(weir_token){tensor, WEIR_DEAD});
    tell(asked->frame ? "$O still runs, for its other outputs or its control edge.\n"
                      : "A feed stands in for an output, so $O does not run.\n",
         asked->node);
    stain *spots = stain_of_feed(&edge, tensor);
    if (spots) tell_abnormal("Its value", tensor, spots);
    stain_release(spots);
    return true;
  }
  return false;
}

/* The first of `ends` that the node is or leads to, or nullptr. */
static const weir_edge *leads_to(const question *asked, const weir_graph *graph,
                                 const weir_edge *ends, int end_count) {
  int count, waiting = 0;
  weir_graph_nodes(graph, &count);
  bool *seen = allocate(count, sizeof *seen);
  const weir_node **stack = allocate(count + 1, sizeof *stack);
  const weir_edge *found = nullptr;
  for (int i = 0; i < end_count && !found; i++) {
    for (stack[waiting++] = ends[i].node; waiting;) {
      const weir_node *at = stack[--waiting];
      if (at == asked->node) found = &ends[i];
      for (const weir_edge *input = at->inputs; input < at->inputs + edge_count(at); input++) {
        if (input->output == WEIR_IMMEDIATE || seen[input->node->index]) continue;
        seen[input->node->index] = true;
        stack[waiting++] = input->node;
      }
    }
  }
  free(seen);
  free(stack);
  return found;
}

static void tell_pruned(const question *asked, const struct job *job) {
  const weir_request *request = job->request;
  int count;
  const weir_edge *init = weir_graph_init(job->graph, &count);
  if (leads_to(asked, job->graph, init, count))
    tell("$N is part of \"init\", which runs once before a session's first run. Apart from that:\n",
         asked->node);
  tell("$N is not run, because nothing fetched needs it.\n", asked->node);
  tell("A run takes only what its fetches and the graph's effects depend on. This one fetches ");
  for (int i = 0; i < request->fetch_count && i < MOST_FETCHES; i++)
    tell(i ? ", '$t'" : "'$t'", request->fetches[i]);
  tell(request->fetch_count > MOST_FETCHES ? " and $n more.\n"
       : request->fetch_count              ? ".\n"
                                           : "nothing.\n",
       (int64_t)request->fetch_count - MOST_FETCHES);
  const weir_edge *feed = leads_to(asked, job->graph, asked->feeds, request->feed_count);
  if (feed)
    tell("It leads to $E, but that is fed, so what would compute it is not needed.\n", feed);
  tell("To run it, --fetch it or a node that depends on it.\n");
}

/* ---- The verb ---- */

static weir_status check_depth(const question *asked, const weir_plan *plan) {
  int depth = 0;
  for (const char *frame = asked->frame; *frame; frame = weir_plan_parent_frame(plan, frame))
    depth++;
  if (wanted.count <= depth || (wanted.count == 1 && !wanted.indices[0])) return WEIR_OK;
  if (!depth)
    return weir_fail(
        WEIR_INVALID_ARGUMENT, "--iteration: '%s' is in no loop%s", asked->node->name,
        asked->node->op->role == WEIR_ROLE_ENTER ? "; an Enter runs outside its frame" : "");
  return weir_fail(
      WEIR_INVALID_ARGUMENT,
      "--iteration: expected at most %d, one for each loop around '%s', but got %d numbers", depth,
      asked->node->name, wanted.count);
}

static weir_status no_such_iteration(const question *asked) {
  int depth = 0;
  while (depth + 1 < wanted.count && wanted.indices[depth] < asked->highest[depth]) depth++;
  return weir_fail(WEIR_OUT_OF_RANGE,
                   "--iteration: there is no iteration %lld; that loop's last is %lld",
                   (long long)wanted.indices[depth], (long long)asked->highest[depth] - 1);
}

static int run_and_tell(question *asked, struct job *job) {
  weir_status outcome = job_run(job, nullptr);
  const bool finished = asked->past.root.ended;
  const fate end = asked->chosen.end;
  if (end) {
    tell_firing(asked, outcome);
  } else if (!finished) {
    tell("$N is not reached$t, because the run fails first:\n", asked->node,
         wanted.count ? " in that iteration" : "");
  } else if (asked->highest[0]) {
    weir_status_free(outcome);
    return report(no_such_iteration(asked), EXIT_USAGE);
  } else {
    tell("$N is stalled, neither live nor dead, because its frame '$t' is never entered:\n",
         asked->node, asked->frame);
    tell_unentered(&asked->past, asked->frame);
  }
  if (!outcome) return EXIT_OK;
  if (end != FAILED && !(finished && (end == STALLED || !end))) {
    tell(end ? "\nLater, the run fails:\n  " : "  ");
    put_error(stdout, outcome);
  }
  weir_status_free(outcome);
  return EXIT_FAILED;
}

/* A node that has no outputs is known by its control edge. */
static weir_status find_subject(const weir_graph *graph, const char *name, weir_edge *edge) {
  char *control = allocate(strlen(name) + 2, 1);
  memcpy(stpcpy(control, "^"), name, strlen(name) + 1);
  weir_status status =
      weir_graph_find(graph, *name == '^' || strchr(name, ':') ? name : control, edge);
  free(control);
  return status;
}

/* Each output of a call that has several is computed only if it is needed, and so is the call's
 * end, which its name alone stands for. Turns to an output that runs, if the end does not. */
static void turn_to_output(question *asked, const struct job *job, const char *name) {
  if (!asked->whole || *name == '^' || !strcmp(name, asked->node->name)) return;
  char *output = allocate(strlen(name) + 16, 1);
  for (int i = 0; !weir_plan_frame(job->plan, asked->node); i++) {
    weir_edge edge;
    snprintf(output, strlen(name) + 16, "%s:%d", name, i);
    weir_status past_last = weir_graph_find(job->graph, output, &edge);
    weir_status_free(past_last);
    if (past_last) break;
    if (edge.output == WEIR_IMMEDIATE || !weir_plan_frame(job->plan, edge.node)) continue;
    tell("'$t' runs only for the outputs that are needed. The first is '$t', which is $E.\n", name,
         output, &edge);
    asked->node = (asked->edge = edge).node;
    asked->whole = false;
  }
  free(output);
}

static int answer(question *asked, struct job *job, const char *name) {
  weir_status status = find_subject(job->graph, name, &asked->edge);
  if (status) return report(status, EXIT_USAGE);
  asked->node = asked->edge.node;
  asked->whole = asked->edge.output < 0;
  job_watch(job, (watcher){.observe = question_see, .context = asked});
  if ((status = job_prepare(job, nullptr))) return report(status, EXIT_FAILED);
  turn_to_output(asked, job, name);
  asked->frame = weir_plan_frame(job->plan, asked->node);
  asked->feeds = allocate(job->request->feed_count, sizeof *asked->feeds);
  for (int i = 0; i < job->request->feed_count && !status; i++)
    status = weir_graph_find(job->graph, job->request->feed_names[i], &asked->feeds[i]);
  if (status) return report(status, EXIT_USAGE);
  if (tell_fed(asked, job)) return EXIT_OK;
  if (!asked->frame) {
    tell_pruned(asked, job);
    return EXIT_OK;
  }
  if ((status = check_depth(asked, job->plan))) return report(status, EXIT_USAGE);
  question_open(asked, job);
  const int exit_status = run_and_tell(asked, job);
  question_close(asked);
  return exit_status;
}

static int why(char **arguments) {
  struct job job;
  question asked = {.wanted = wanted};
  weir_status status = job_open(&job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  job.mute = true;
  const int exit_status = answer(&asked, &job, arguments[1]);
  free(asked.feeds);
  return job_finish(&job, exit_status);
}

VERB(why, .arguments = "GRAPH NODE", .summary = "Say why a node is live, dead, stalled or NaN",
     .details =
         "NODE is a node, or one output such as gate:true. A dead value is followed back to its "
         "Switch, a stall to the token that never comes, and a NaN or an infinity to where it was "
         "born.\n\n"
         "In a loop it tells of the iteration that failed, or else the first that is not finite, "
         "the first that stalled, the last that is live, or the last of all.",
     .takes = TAKES_RUN, .main = why,
     .options = OPTIONS({"iteration", "N[,N...]",
                         "Tell of this iteration, from 0; for nested loops, the outermost first",
                         .parse = parse_iteration, .letter = 'i'}))
