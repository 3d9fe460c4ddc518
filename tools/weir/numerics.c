/* numerics.c: --check-numerics: finds where a NaN or an infinity first comes from.
 *
 * 1. A value is examined where it enters the run: as a feed, as the output of a node that can make
 *    one, or in a variable. Whatever passes it on is not scanned again.
 * 2. So a bad value that a node takes in is exempt, or else its origin has been reported, which
 *    makes it *known*. Only --keep-going gets that far, and only then is anything tracked.
 * 3. A NaN made from an infinity is an origin unless that infinity is known.
 * 4. A bit for each firing says that its outputs may hold known values, and shadow.h says where. */
#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "origin.h"
#include "pick.h"
#include "shadow.h"

enum { MOST_LISTED = 10 }; /* For one node in one run. */

static bool checking, keep_going;
static text_list allowed;

typedef struct node_rules {
  bool computes;
  bool overflows;     /* Its constant or an immediate was written as a number that is too large. */
  bool reads_known;   /* Through a reference, which has no shadow. */
  bool sets, updates; /* The variable at input 0. */
  int64_t run, found; /* How often it was an origin, in the latest run in which it was. */
} node_rules;

/* A feed, a variable, a stack or a tensor array. */
typedef struct holder {
  const void *address;
  int64_t known_in; /* The latest run in which it held a known value. */
  bool examined;    /* All that it holds is finite or exempt. */
} holder;

typedef struct checker {
  struct job *job;
  node_rules *rules;
  bool *allowed;             /* By node. */
  void *holders, *constants; /* Trees for tsearch. */
  bool gathered;             /* Whether the constants are. */
  weir_run *run;
  weir_tensor *before; /* The value of the variable that is being updated. */
  int64_t total;
  /* The rest is of one run. */
  int64_t found, listed;
  uint8_t *known; /* A bit by a firing's serial: whether its outputs hold a known value. */
  uint64_t known_size;
  shadows shades;
  FILE *origins; /* As JSON. */
  char *origins_text;
  size_t origins_size;
} checker;

static bool has_floats(const weir_tensor *tensor) {
  return tensor && WEIR_TYPE(weir_tensor_dtype(tensor)) & WEIR_FLOATS;
}

static bool is_opaque(const weir_tensor *tensor) {
  return tensor && weir_tensor_dtype(tensor) > WEIR_STRING;
}

/* ---- What is known ---- */

static int compare_holders(const void *a, const void *b) {
  return memcmp(&((const holder *)a)->address, &((const holder *)b)->address, sizeof(void *));
}

static holder *find_holder(const checker *check, const weir_tensor *tensor) {
  holder **found = tfind(&(holder){tensor}, &check->holders, compare_holders);
  return found ? *found : NULL;
}

/* Records that all in it is finite or exempt, or else that some of it is known. */
static weir_status note_holder(checker *check, const weir_tensor *tensor, bool known) {
  holder *noted = find_holder(check, tensor);
  if (!noted) {
    if (!(noted = malloc(sizeof *noted))) return out_of_memory();
    noted->address = tensor;
    if (!tsearch(noted, &check->holders, compare_holders)) {
      free(noted);
      return out_of_memory();
    }
  }
  *noted = (holder){tensor, known ? check->job->runs : 0, !known};
  return WEIR_OK;
}

static weir_status note_known(checker *check, uint64_t serial, bool holds) {
  const uint64_t byte = serial / 8, size = 2 * byte + 1;
  if (byte >= check->known_size) {
    uint8_t *known = realloc(check->known, size);
    if (!known) return out_of_memory();
    memset(known + check->known_size, 0, size - check->known_size);
    check->known = known;
    check->known_size = size;
  }
  check->known[byte] = (check->known[byte] & ~(1U << serial % 8)) | holds << serial % 8;
  return WEIR_OK;
}

static bool gave_known(const checker *check, uint64_t serial) {
  return serial / 8 < check->known_size && check->known[serial / 8] >> serial % 8 & 1;
}

static bool is_known(const checker *check, const weir_token *token) {
  if (!check->found || !token->tensor) return false;
  const bool is_resource = weir_tensor_dtype(token->tensor) == WEIR_RESOURCE;
  if (token->source && !is_resource) return gave_known(check, token->source);
  const holder *noted = find_holder(check, token->tensor);
  return noted && noted->known_in == check->job->runs;
}

static bool takes_known(const checker *check, const weir_event *event) {
  const node_rules *rules = &check->rules[event->node->index];
  for (int i = rules->sets; check->found && i < event->node->input_count; i++)
    if (is_known(check, &event->inputs[i])) return true;
  return false;
}

/* A node such as Select may leave out the known values that it took in. */
static bool may_pass_on(const weir_event *event) {
  for (int i = 0; i < event->node->output_count; i++) {
    const weir_tensor *output = event->outputs[i].tensor;
    if (output && (event->node->op->role != WEIR_ROLE_COMPUTE || is_opaque(output) ||
                   weir_tensor_find_first(output, WEIR_CHECK_ABNORMAL) >= 0))
      return true;
  }
  return false;
}

/* Passes what is known on to a firing's outputs, and to the resource that it writes. */
static weir_status follow(checker *check, const weir_event *event, bool took_known,
                          bool is_origin) {
  const weir_node *node = event->node;
  const weir_tensor *target = node->input_count > 1 ? event->inputs[0].tensor : NULL;
  if (node->op->flags & WEIR_OP_STATEFUL && target && weir_tensor_dtype(target) == WEIR_RESOURCE) {
    const bool stored = is_origin || took_known;
    if (stored || check->rules[node->index].sets) WEIR_TRY(note_holder(check, target, stored));
  }
  if (!took_known && !is_origin) return WEIR_OK;
  return note_known(check, event->serial, is_origin || may_pass_on(event));
}

/* ---- Reporting ---- */

typedef struct finding {
  computation made; /* Without inputs if the value was not computed in this run. */
  int64_t element;
  const weir_iteration *where;
  const char *subject;  /* For a value that was not computed: "the feed has ". */
  const char *variable; /* The node that it came through, if a variable held it. */
} finding;

static void put_finding(FILE *stream, const finding *found) {
  const computation *made = &found->made;
  if (made->inputs) {
    put_origin(stream, made, found->element);
    fputs(" gave ", stream);
    put_element(stream, made->output, found->element);
    put_origin_inputs(stream, made, found->element);
  } else {
    if (found->variable) fprintf(stream, "the variable '%s' holds ", found->variable);
    if (!found->variable) fputs(found->subject, stream);
    put_given(stream, made->output, found->element);
    if (found->variable) fputs(", from init or an earlier run", stream);
  }
  if (!found->where || !found->where->parent) return;
  fputs(" (in ", stream);
  put_iteration(stream, found->where);
  fputc(')', stream);
}

static void list_finding(checker *check, const finding *found, const char *message) {
  FILE *stream = check->origins;
  fputs(check->listed++ ? ", {\"node\": " : "{\"node\": ", stream);
  put_json_string(stream, found->made.node->name);
  fputs(", \"frame\": ", stream);
  put_json_string(stream, found->where ? found->where->frame : "");
  fprintf(stream,
          ", \"iteration\": %" PRId64 ", \"element\": ", found->where ? found->where->index : 0);
  put_position(stream, found->made.output, found->element);
  fputs(", \"message\": ", stream);
  put_json_string(stream, message);
  fputc('}', stream);
}

/* Returns the error that ends the run, unless it is to keep going. */
static weir_status announce(checker *check, const finding *found) {
  node_rules *rules = &check->rules[found->made.node->index];
  rules->found = rules->run == check->job->runs ? rules->found + 1 : 1;
  rules->run = check->job->runs;
  check->found++;
  check->total++;
  if (rules->found > MOST_LISTED) return WEIR_OK;
  char *message = NULL;
  size_t size;
  FILE *stream = open_memstream(&message, &size);
  if (stream) put_finding(stream, found);
  if (!stream || fclose(stream) != 0 || !message) {
    free(message);
    return out_of_memory();
  }
  list_finding(check, found, message);
  weir_status status =
      weir_status_at(weir_fail(WEIR_INVALID_ARGUMENT, "%s", message), found->made.node->name);
  free(message);
  if (!keep_going) return status;
  if (settings.json)
    weir_status_free(status);
  else
    report(status, EXIT_FAILED);
  return WEIR_OK;
}

/* ---- Examining ---- */

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static weir_status note_constant(checker *check, const weir_tensor *tensor) {
  return tsearch(tensor, &check->constants, compare_addresses) ? WEIR_OK : out_of_memory();
}

static void keep_constant(void *tensor) { (void)tensor; }

/* The graph's constants are gathered at the first call, which most runs never make. */
static weir_status is_constant(checker *check, const weir_tensor *tensor, bool *is) {
  int count = 0;
  const weir_node *nodes = check->gathered ? NULL : weir_graph_nodes(check->job->graph, &count);
  check->gathered = true;
  for (int k = 0; k < count; k++) {
    const weir_node *node = &nodes[k];
    if (node->op->role == WEIR_ROLE_CONST)
      WEIR_TRY(note_constant(check, weir_node_attr(node, "value")->tensor));
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i].output == WEIR_IMMEDIATE)
        WEIR_TRY(note_constant(check, node->inputs[i].immediate));
  }
  *is = tfind(tensor, &check->constants, compare_addresses);
  return WEIR_OK;
}

/* An overflow comes first, since an infinity beside it may be meant. */
static int64_t first_fault(const weir_tensor *tensor) {
  for (int64_t i = 0; weir_tensor_provenance(tensor)->overflows && i < weir_tensor_count(tensor);
       i++)
    if (overflow_at(tensor, i)) return i;
  return weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL);
}

/* A finite number that is too large for its dtype is no mask. It is an origin once in a run. */
static weir_status examine_constant(checker *check, const weir_event *event, weir_tensor *value) {
  if (!weir_tensor_provenance(value)->overflows || is_known(check, &(weir_token){value}))
    return WEIR_OK;
  WEIR_TRY(announce(
      check,
      &(finding){
          {event->node, NULL, value}, first_fault(value), event->iteration, "the graph has "}));
  WEIR_TRY(note_holder(check, value, true));
  uint8_t *origins = calloc(weir_tensor_count(value), 1);
  if (!origins) return out_of_memory();
  for (int64_t i = 0; i < weir_tensor_count(value); i++) origins[i] = overflow_at(value, i) != 0;
  weir_status status = shadow_cast(&check->shades, value, value, origins);
  free(origins);
  return status;
}

/* No observer sees `init`, so a variable is examined when it is first read. */
static weir_status examine_variable(checker *check, const weir_event *event, int input) {
  const weir_token *handle = &event->inputs[input];
  const weir_tensor *value = weir_tensor_variable(handle->tensor);
  if (!value) return WEIR_OK;
  const holder *noted = find_holder(check, handle->tensor);
  if (noted && (noted->examined || noted->known_in == check->job->runs)) return WEIR_OK;
  const weir_node *variable = event->node->inputs[input].node;
  const finding found = {
      {event->node, NULL, value}, first_fault(value), event->iteration, .variable = variable->name};
  bool fine =
      found.element < 0 || check->allowed[event->node->index] || check->allowed[variable->index];
  if (!fine && !weir_tensor_provenance(value)->overflows)
    WEIR_TRY(is_constant(check, value, &fine));
  WEIR_TRY(note_holder(check, handle->tensor, !fine));
  return fine ? WEIR_OK : announce(check, &found);
}

static weir_status examine_inputs(checker *check, const weir_event *event) {
  const weir_node *node = event->node;
  node_rules *rules = &check->rules[node->index];
  for (int i = 0; rules->overflows && i < node->input_count; i++)
    if (node->inputs[i].output == WEIR_IMMEDIATE)
      WEIR_TRY(examine_constant(check, event, node->inputs[i].immediate));
  if (node->op->role != WEIR_ROLE_COMPUTE) return WEIR_OK;
  for (int i = 0; keep_going && i < node->input_count; i++) {
    const weir_token *input = &event->inputs[i];
    if (weir_tensor_variable(input->tensor)) rules->reads_known |= is_known(check, input);
    if (i && has_floats(input->tensor) && is_opaque(event->inputs[0].tensor) &&
        !is_known(check, input))
      shadow_vouch(&check->shades, input->tensor);
  }
  for (int i = rules->sets; i < node->input_count; i++) WEIR_TRY(examine_variable(check, event, i));
  /* FIRED will show the value behind a reference, so this is the time to tell whose it is. */
  if (takes_known(check, event)) WEIR_TRY(note_known(check, event->serial, true));
  if (!rules->updates) return WEIR_OK;
  weir_tensor_release(check->before);
  check->before = weir_tensor_retain(weir_tensor_variable(event->inputs[0].tensor));
  return WEIR_OK;
}

static weir_status examine(checker *check, const weir_event *event, computation made,
                           bool took_known) {
  finding found = {made, .where = event->iteration};
  if (!has_floats(made.output)) return WEIR_OK;
  bool any;
  WEIR_TRY(weir_run_scan(check->run, made.output, WEIR_CHECK_ABNORMAL, &any));
  if (!any) return WEIR_OK;
  WEIR_TRY(origin_find(&made, !took_known, &found.element, NULL));
  return found.element < 0 ? WEIR_OK : announce(check, &found);
}

/* Whether a firing's exempt infinities may meet known values, in a kernel that can run again. */
static bool needs_shadows(const checker *check, const weir_event *event) {
  const weir_node *node = event->node;
  if (node->op->role != WEIR_ROLE_COMPUTE || node->op->flags & (WEIR_OP_STATEFUL | WEIR_OP_ASYNC) ||
      check->rules[node->index].reads_known)
    return false;
  bool any = false;
  for (int i = 0; i < node->input_count; i++) {
    const weir_tensor *input = event->inputs[i].tensor;
    if (is_opaque(input)) return false;
    any |= has_floats(input) && weir_tensor_find_first(input, WEIR_CHECK_INF) >= 0;
  }
  return any;
}

/* Finds an origin among the shadows of the inputs, and records the shadow of an output. */
static weir_status examine_shaded(checker *check, const weir_event *event, const weir_token *shaded,
                                  weir_tensor *output, const weir_tensor *traced, bool is_new) {
  if (!has_floats(output) || weir_tensor_count(output) != weir_tensor_count(traced)) return WEIR_OK;
  finding found = {{event->node, event->inputs, output}, -1, event->iteration};
  uint8_t *origins = calloc(weir_tensor_count(output) + 1, 1);
  weir_status status = origins ? WEIR_OK : out_of_memory();
  if (!status && check->rules[event->node->index].computes)
    status =
        origin_find(&(computation){event->node, shaded, output}, true, &found.element, origins);
  if (!status && is_new && found.element >= 0) status = announce(check, &found);
  if (!status) status = shadow_cast(&check->shades, output, traced, origins);
  free(origins);
  return status;
}

/* `is_new` unless the firing has been announced already. */
static weir_status examine_shadows(checker *check, const weir_event *event, bool is_new) {
  const weir_node *node = event->node;
  const int count = node->input_count + node->output_count;
  weir_token *shaded = calloc(count, sizeof *shaded);
  weir_tensor **tensors = calloc(count, sizeof *tensors); /* The inputs, then the outputs. */
  if (!shaded || !tensors) {
    free(shaded);
    free(tensors);
    return out_of_memory();
  }
  weir_status status = WEIR_OK;
  bool exempt = false;
  for (int i = 0; i < node->input_count && !status; i++) {
    weir_tensor *input = event->inputs[i].tensor;
    if (has_floats(input) && is_known(check, &event->inputs[i]))
      status = shadow_of(&check->shades, input, &tensors[i]);
    else
      tensors[i] = weir_tensor_retain(input);
    shaded[i].tensor = tensors[i];
    exempt |= has_floats(tensors[i]) && weir_tensor_find_first(tensors[i], WEIR_CHECK_INF) >= 0;
  }
  /* A kernel that refuses the shadows leaves no outputs, and so no records. */
  if (!status && exempt)
    weir_status_free(weir_node_compute(node, tensors, tensors + node->input_count));
  for (int i = node->input_count; i < count && !status && tensors[i]; i++)
    status = examine_shaded(check, event, shaded, event->outputs[i - node->input_count].tensor,
                            tensors[i], is_new);
  for (int i = 0; i < count; i++) weir_tensor_release(tensors[i]);
  free(tensors);
  free(shaded);
  return status;
}

static weir_status examine_outputs(checker *check, const weir_event *event) {
  const weir_node *node = event->node;
  const node_rules *rules = &check->rules[node->index];
  const int64_t found_before = check->found;
  const bool took_known = node->op->role == WEIR_ROLE_COMPUTE ? gave_known(check, event->serial)
                                                              : takes_known(check, event);
  weir_status status = WEIR_OK;
  if (rules->updates && !check->allowed[node->index]) {
    const weir_token inputs[] = {{check->before}, event->inputs[1]};
    const computation update = {node, inputs, weir_tensor_variable(event->inputs[0].tensor)};
    status = examine(check, event, update, took_known);
  }
  if (rules->updates) {
    weir_tensor_release(check->before);
    check->before = NULL;
  }
  for (int i = 0; rules->computes && i < node->output_count && !status; i++)
    status = examine(check, event, (computation){node, event->inputs, event->outputs[i].tensor},
                     took_known);
  if (rules->overflows && node->op->role == WEIR_ROLE_CONST) {
    WEIR_TRY(examine_constant(check, event, event->outputs[0].tensor));
    return note_known(check, event->serial, true);
  }
  const bool announced = check->found > found_before;
  if (!status && (took_known || announced) && needs_shadows(check, event))
    status = examine_shadows(check, event, !announced);
  return weir_status_first(status, follow(check, event, took_known, check->found > found_before));
}

static weir_status examine_feeds(checker *check) {
  const weir_request *request = check->job->request;
  for (int i = 0; i < request->feed_count; i++) {
    const weir_tensor *feed = request->feeds[i];
    bool any = false;
    if (feed) WEIR_TRY(weir_run_scan(check->run, feed, WEIR_CHECK_ABNORMAL, &any));
    if (!any) continue;
    weir_edge edge;
    WEIR_TRY(weir_graph_find(check->job->graph, request->feed_names[i], &edge));
    if (check->allowed[edge.node->index]) continue;
    const int64_t element = weir_tensor_find_first(feed, WEIR_CHECK_ABNORMAL);
    WEIR_TRY(
        announce(check, &(finding){{edge.node, NULL, feed}, element, .subject = "the feed has "}));
    WEIR_TRY(note_holder(check, feed, true));
  }
  return WEIR_OK;
}

static weir_status observe(weir_run *run, const weir_event *event, void *context) {
  ((checker *)context)->run = run;
  if (event->kind == WEIR_EVENT_ITERATION_BEGUN && !event->iteration->parent)
    return examine_feeds(context);
  if (event->kind == WEIR_EVENT_STARTING) return examine_inputs(context, event);
  return event->kind == WEIR_EVENT_FIRED ? examine_outputs(context, event) : WEIR_OK;
}

static void forget_run(checker *check) {
  if (check->origins) fclose(check->origins);
  free(check->origins_text);
  free(check->known);
  shadows_clear(&check->shades);
  check->found = check->listed = 0;
  check->known = NULL;
  check->known_size = 0;
  check->origins = NULL;
  check->origins_text = NULL;
}

static weir_status begin(struct job *job, void *context) {
  (void)job;
  checker *check = context;
  forget_run(check);
  check->origins = open_memstream(&check->origins_text, &check->origins_size);
  return check->origins ? WEIR_OK : out_of_memory();
}

static void report_origins(struct job *job, void *context) {
  (void)job;
  checker *check = context;
  if (!settings.json || !check->found || fflush(check->origins) != 0) return;
  printf(", \"origins\": [%s], \"origin_count\": %" PRId64, check->origins_text, check->found);
}

static weir_status finish(void *context) {
  checker *check = context;
  const int64_t total = check->total;
  forget_run(check);
  tdestroy(check->holders, free);
  weir_tensor_release(check->before);
  tdestroy(check->constants, keep_constant);
  free(check->allowed);
  free(check->rules);
  free(check);
  if (!keep_going || !total) return WEIR_OK;
  return weir_fail(WEIR_INVALID_ARGUMENT, "found %" PRId64 " origin%s of NaN or infinity", total,
                   total > 1 ? "s" : "");
}

/* Adding less than half the gap between the largest numbers, 32 in float16, cannot overflow. */
static bool is_small_shift(const weir_node *node) {
  const char *op = node->op->name;
  if (strcmp(op, "Add") != 0 && strcmp(op, "AddV2") != 0 && strcmp(op, "Sub") != 0) return false;
  for (const weir_edge *edge = node->inputs; edge < node->inputs + 2; edge++)
    if (edge->output == WEIR_IMMEDIATE && weir_tensor_count(edge->immediate) == 1 &&
        node->dtypes[0] < WEIR_STRING && fabs(weir_tensor_number(edge->immediate, 0)) < 16)
      return true;
  return false;
}

static bool has_overflow(const weir_node *node) {
  for (const weir_edge *edge = node->inputs; edge < node->inputs + node->input_count; edge++)
    if (edge->output == WEIR_IMMEDIATE && weir_tensor_provenance(edge->immediate)->overflows)
      return true;
  return node->op->role == WEIR_ROLE_CONST &&
         weir_tensor_provenance(weir_node_attr(node, "value")->tensor)->overflows;
}

static weir_status attach(struct job *job) {
  if (!checking && !keep_going && !allowed.count) return WEIR_OK;
  int count;
  const weir_node *nodes = weir_graph_nodes(job->graph, &count);
  checker *check = calloc(1, sizeof *check);
  if (!check) return out_of_memory();
  job_watch(job, (watcher){begin, observe, .report = report_origins, .close = finish, check});
  node_rules *rules = calloc(count + 1, sizeof *rules);
  *check = (checker){job, rules, calloc(count + 1, sizeof(bool))};
  if (!rules || !check->allowed) return out_of_memory();
  for (int i = 0; i < allowed.count; i++) {
    WEIR_TRY(
        weir_status_prefix(pick_nodes(job->graph, allowed.items[i], check->allowed), "--allow: "));
    pick_within(job->graph, allowed.items[i], check->allowed);
  }
  for (int i = 0; i < count; i++) {
    const char *op = nodes[i].op->name;
    rules[i].computes =
        !check->allowed[i] && origin_is_possible(&nodes[i]) && !is_small_shift(&nodes[i]);
    rules[i].overflows = !check->allowed[i] && has_overflow(&nodes[i]);
    rules[i].sets = !strcmp(op, "Assign") || !strcmp(op, "AssignVariableOp");
    rules[i].updates = updates_variable(&nodes[i]);
  }
  return WEIR_OK;
}

OPTION_GROUP(numerics, TAKES_WATCHERS,
             OPTIONS({"check-numerics", NULL, "Fail where a NaN or an infinity is first made",
                      .flag = &checking},
                     {"allow", "PATTERN",
                      "Check numerics, but let these nodes make them, such as 'mask*' (repeatable)",
                      .list = &allowed},
                     {"keep-going", NULL, "Check numerics, and list each origin without stopping",
                      .flag = &keep_going}),
             attach)
