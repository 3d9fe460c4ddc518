#include "tests/fuzz/uses.h"

#include <inttypes.h>
#include <uv.h>

enum {
  MOST_FETCHES = 256,
  MOST_EVENTS = 5000,
  MOST_SHOWN = 2000,
  MOST_SCHEDULES = 4,
  TIMEOUT_SECONDS = 2
};

/* ---- Tensors ---- */

weir_status show_tensor(const weir_tensor *tensor, FILE *log) {
  const weir_style last =
      weir_tensor_count(tensor) > MOST_SHOWN ? WEIR_STYLE_BRIEF : WEIR_STYLE_PLAIN;
  for (weir_style style = WEIR_STYLE_ROWS; style <= last; style++)
    weir_tensor_format(tensor, style, log);
  if (weir_tensor_dtype(tensor) >= WEIR_STRING || last == WEIR_STYLE_BRIEF) return WEIR_OK;
  weir_summary summary;
  weir_tensor *places;
  WEIR_TRY(weir_tensor_summarize(tensor, &summary));
  WEIR_TRY(weir_tensor_find(tensor, WEIR_CHECK_ABNORMAL, &places));
  fprintf(log, " %" PRId64 " %" PRId64, summary.zeros, weir_tensor_count(places));
  weir_tensor_release(places);
  return WEIR_OK;
}

static weir_status show_tokens(const weir_token *tokens, int count, FILE *log) {
  for (int i = 0; i < count; i++) {
    fprintf(log, "\n%d ", tokens[i].state);
    if (tokens[i].tensor) WEIR_TRY(show_tensor(tokens[i].tensor, log));
  }
  return WEIR_OK;
}

/* ---- Runs ---- */

typedef struct {
  const weir_graph *graph;
  const weir_request *request;
  FILE *log;
  int events;
  weir_status ending;
} job;

typedef weir_status plan_use(weir_plan *plan, job *work);

static weir_status with_plan(job work, weir_options options, plan_use *use) {
  weir_session *session;
  weir_plan *plan = nullptr;
  options.timeout = TIMEOUT_SECONDS;
  options.threads = options.schedule == WEIR_SCHEDULE_POOL ? 2 : 1;
  options.context = &work;
  WEIR_TRY(weir_session_create(work.graph, &options, &session));
  weir_status status = weir_session_prepare(session, work.request, &plan);
  if (!status) status = use(plan, &work);
  weir_plan_release(plan);
  weir_session_destroy(session);
  return status;
}

static weir_status run_once(weir_plan *plan, job *work) {
  const int count = work->request->fetch_count;
  weir_token results[MOST_FETCHES];
  if (count > MOST_FETCHES) return weir_fail(WEIR_CANCELLED, "many fetches");
  WEIR_TRY(weir_plan_run(plan, work->request->feeds, results));
  weir_status status = show_tokens(results, count, work->log);
  for (int i = 0; i < count; i++) weir_tensor_release(results[i].tensor);
  return status;
}

/* The second run gets what the first left behind, even if that failed. */
static weir_status run_twice(weir_plan *plan, job *work) {
  weir_status first = run_once(plan, work);
  if (first && (first->code == WEIR_CANCELLED || first->code == WEIR_DEADLINE_EXCEEDED))
    return first;
  return weir_status_first(first, run_once(plan, work));
}

static weir_status count_event(weir_run *, const weir_event *, void *context) {
  job *work = context;
  return ++work->events < MOST_EVENTS ? WEIR_OK : weir_fail(WEIR_CANCELLED, "a long run");
}

static weir_status observe(weir_run *run, const weir_event *event, void *context) {
  if (event->kind == WEIR_EVENT_ITERATION_BEGUN)
    WEIR_TRY(weir_run_visit(run, count_event, context));
  return count_event(run, event, context);
}

static void ignore_line(const char *, void *) {}

static weir_status run(job work, weir_options options) {
  options.print = ignore_line;
  return with_plan(work, options, run_twice);
}

weir_status run_observed(const weir_graph *graph, const weir_request *request, FILE *log) {
  return run((job){graph, request, log}, (weir_options){.observe = observe, .count = true});
}

weir_status run_plainly(const weir_graph *graph, const weir_request *request, FILE *log) {
  return run((job){graph, request, log}, (weir_options){});
}

weir_status run_on_pool(const weir_graph *graph, const weir_request *request, FILE *log) {
  return run((job){graph, request, log}, (weir_options){WEIR_SCHEDULE_POOL});
}

weir_status run_at_random(const weir_graph *graph, const weir_request *request, FILE *log) {
  return run((job){graph, request, log}, (weir_options){WEIR_SCHEDULE_RANDOM, .observe = observe});
}

static void finish(weir_status status, const weir_token *results, void *context) {
  job *work = context;
  work->ending = status ? status : show_tokens(results, work->request->fetch_count, work->log);
}

static weir_status start_and_wait(weir_plan *plan, job *work) {
  weir_run *started;
  WEIR_TRY(
      weir_plan_start(plan, uv_default_loop(), work->request->feeds, 0, finish, work, &started));
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  return work->ending;
}

weir_status run_on_loop(const weir_graph *graph, const weir_request *request, FILE *log) {
  return with_plan((job){graph, request, log}, (weir_options){.print = ignore_line},
                   start_and_wait);
}

/* ---- Questions ---- */

static weir_status show_shapes(weir_plan *plan, job *work) {
  int count;
  const weir_node *nodes = weir_graph_nodes(work->graph, &count);
  for (const weir_node *node = nodes; node < nodes + count; node++) {
    if (!node->output_count || !weir_plan_frame(plan, node)) continue;
    weir_shape shape;
    WEIR_TRY(weir_plan_shape(plan, node, node->output_count - 1, &shape));
    fprintf(work->log, "%d ", shape.rank);
  }
  return WEIR_OK;
}

weir_status ask_shapes(const weir_graph *graph, const weir_request *request, FILE *log) {
  return with_plan((job){graph, request, log}, (weir_options){}, show_shapes);
}

weir_status check_graph(const weir_graph *graph, const weir_request *request, FILE *log) {
  for (int whole = 0; whole <= 1; whole++) {
    weir_findings *findings;
    WEIR_TRY(weir_graph_check(graph, whole ? nullptr : request, &findings));
    for (int i = 0; i < findings->count; i++) fprintf(log, "%s\n", findings->items[i].message);
    weir_findings_destroy(findings);
  }
  return WEIR_OK;
}

weir_status explore_graph(const weir_graph *graph, const weir_request *request, FILE *log) {
  weir_exploration *found;
  const weir_options options = {.timeout = TIMEOUT_SECONDS};
  WEIR_TRY(weir_explore(graph, &options, request, MOST_SCHEDULES, &found));
  weir_status status = WEIR_OK;
  for (int i = 0; i < found->count && !status; i++) {
    const weir_outcome *outcome = &found->outcomes[i];
    fprintf(log, "%s %s", outcome->replay, outcome->error ? outcome->error->message : "");
    if (!outcome->error) status = show_tokens(outcome->results, request->fetch_count, log);
  }
  if (!status && found->incomplete) status = weir_fail(found->incomplete->code, "incomplete");
  weir_exploration_destroy(found);
  return status;
}

/* ---- Writing ---- */

weir_status write_native(const weir_graph *graph, const weir_request *, FILE *log) {
  return weir_graph_write(graph, WEIR_FORM_NATIVE, log);
}

weir_status write_graphdef(const weir_graph *graph, const weir_request *, FILE *log) {
  return weir_graph_write(graph, WEIR_FORM_GRAPHDEF, log);
}

weir_status rewrite_cases(weir_cases *cases, FILE *log) {
  for (const weir_case *one = cases->items; one && one < cases->items + cases->count; one++) {
    for (int i = 0; i < one->step_count; i++) {
      const weir_case_step *step = &one->steps[i];
      WEIR_TRY(weir_cases_set(cases, step, "error", nullptr, nullptr));
      for (int j = 0; j < step->claim_count; j++)
        WEIR_TRY(
            weir_cases_set(cases, step, "expect", step->claims[j].name, j % 2 ? nullptr : "1"));
    }
  }
  weir_cases_write(cases, log);
  return WEIR_OK;
}
