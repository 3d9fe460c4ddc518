/* cases.c: reads a case file and its graph.
 *
 * A fault spoils as little as it can. One in the file's own keys fails the call; one in a case is
 * kept with that case, and one in an expected value with that claim, so that it can be rewritten.
 */
#include "graph/cases.h"

#include <errno.h>
#include <sys/stat.h>

#include "core/file.h"

enum { NAME, DOC, FEED, RTOL, ATOL, FETCH, EXPECT, HISTORY, FIRED, ERROR, LOAD_ERROR, STEPS, KEYS };
static const char *const keys[KEYS + 1] = {"name",  "doc",   "feed",       "rtol",
                                           "atol",  "fetch", "expect",     "history",
                                           "fired", "error", "load_error", "steps"};

typedef struct {
  weir_case_file *file;
  weir_holdings *holdings;
  const weir_graph *graph; /* nullptr if it does not load. */
  const char *folder;      /* nullptr for the working directory. */
  weir_case_step defaults; /* Of the file, or of the case that is being read. */
  const cJSON *next_step;
  const char *counted; /* `line` is that of this place. */
  int line;
} reader;

void weir_holdings_free(weir_holdings *holdings) {
  for (int i = 0; i < holdings->tensors.count; i++) weir_tensor_release(holdings->tensors.items[i]);
  for (int i = 0; i < holdings->requests.count; i++)
    weir_request_destroy(holdings->requests.items[i]);
  for (int i = 0; i < holdings->errors.count; i++) weir_status_free(holdings->errors.items[i]);
  weir_free(holdings->tensors.items);
  weir_free(holdings->requests.items);
  weir_free(holdings->errors.items);
  weir_arena_free(&holdings->arena);
}

/* Keeps an error in `*kept`, and fails only for lack of memory, which is no fault of the file. */
static weir_status keep(weir_holdings *holdings, weir_status status, weir_status *kept) {
  if (!status || status->code == WEIR_RESOURCE_EXHAUSTED) return status;
  weir_status full = WEIR_ROOM(&holdings->errors);
  if (full) return weir_status_first(full, status);
  *kept = holdings->errors.items[holdings->errors.count++] = status;
  return WEIR_OK;
}

static const cJSON *first_of(const cJSON *value) { return value ? value->child : nullptr; }

/* ---- Claims ---- */

weir_status weir_read_token(const cJSON *value, weir_reading how, weir_holdings *holdings,
                            weir_token *token) {
  const char *word = cJSON_IsString(value) ? value->valuestring : "";
  *token = (weir_token){.state = strcmp(word, "dead") ? WEIR_LIVE : WEIR_DEAD};
  if (token->state == WEIR_DEAD || !strcmp(word, "live")) return WEIR_OK;
  if (weir_json_member(value, "dtype") || weir_json_member(value, "file"))
    how.dtype = WEIR_NO_DTYPE;
  WEIR_TRY(WEIR_ROOM(&holdings->tensors));
  WEIR_TRY(weir_read_tensor(value, how, &token->tensor));
  holdings->tensors.items[holdings->tensors.count++] = token->tensor;
  return WEIR_OK;
}

static weir_status read_claimed(const reader *in, const cJSON *value, weir_claim *claim) {
  if (claim->kind == WEIR_CLAIM_FIRED) return weir_json_integer(value, &claim->count);
  const cJSON *list = claim->kind == WEIR_CLAIM_HISTORY ? value : weir_json_member(value, "one_of");
  claim->has_choices = list && list != value;
  if (list && !cJSON_IsArray(list)) return weir_json_expected("a list of values", list);
  if (claim->has_choices && (!list->child || value->child->next))
    return WEIR_INVALID("\"one_of\" takes one value or more, and no other key beside it");
  const weir_edge *edge = &claim->edge;
  const weir_dtype dtype = edge->output < 0 ? WEIR_NO_DTYPE : edge->node->dtypes[edge->output];
  const weir_reading how = {in->folder, dtype < WEIR_RESOURCE ? dtype : WEIR_NO_DTYPE};
  weir_token *tokens;
  claim->count = list ? cJSON_GetArraySize(list) : 1;
  WEIR_TRY(WEIR_TAKE(&in->holdings->arena, &tokens, claim->count));
  claim->tokens = tokens;
  if (list) value = list->child;
  for (int i = 0; i < claim->count; i++, value = value->next) {
    if (list && weir_json_member(value, "one_of"))
      return WEIR_INVALID("\"one_of\" stands only for a whole value of \"expect\"");
    claim->typed |= weir_json_member(value, "dtype") != nullptr;
    claim->in_file |= weir_json_member(value, "file") != nullptr;
    WEIR_TRY(weir_read_token(value, how, in->holdings, &tokens[i]));
  }
  return WEIR_OK;
}

static weir_status read_claim(const reader *in, const cJSON *value, weir_claim *claim) {
  const char *name = value->string;
  WEIR_TRY(weir_arena_copy(&in->holdings->arena, name, strlen(name), &claim->name));
  if (claim->kind != WEIR_CLAIM_FIRED) {
    WEIR_TRY(weir_graph_find(in->graph, name, &claim->edge));
  } else {
    WEIR_TRY(weir_graph_node(in->graph, name, &claim->edge.node));
    if (strcmp(name, claim->edge.node->name) != 0)
      return WEIR_INVALID("expected a node, so write just '%s'", claim->edge.node->name);
  }
  return keep(in->holdings, read_claimed(in, value, claim), &claim->fault);
}

/* Adds the name to `seen`, and says whether it is new there. */
static weir_status note_name(weir_table *seen, const char *name, bool *is_new) {
  const size_t before = seen->count;
  WEIR_TRY(weir_table_add(seen, name, strlen(name), &(int){0}));
  *is_new = seen->count > before;
  return WEIR_OK;
}

static weir_status read_claims_of(const reader *in, const cJSON *object, int kind, weir_table *seen,
                                  weir_claim **next) {
  if (object && !cJSON_IsObject(object))
    return weir_json_expected("an object of names and values", object);
  for (const cJSON *value = first_of(object); value; value = value->next, ++*next) {
    bool is_new;
    WEIR_TRY(note_name(seen, value->string, &is_new));
    if (!is_new) return WEIR_INVALID("'%s' is given twice", value->string);
    (*next)->kind = kind;
    WEIR_TRY(read_claim(in, value, *next));
  }
  return WEIR_OK;
}

static weir_status read_claims(const reader *in, const cJSON *const *members,
                               weir_case_step *step) {
  weir_claim *next;
  for (int key = EXPECT; key <= FIRED; key++) step->claim_count += cJSON_GetArraySize(members[key]);
  WEIR_TRY(WEIR_TAKE(&in->holdings->arena, &next, step->claim_count));
  step->claims = next;
  for (int key = EXPECT; key <= FIRED; key++) {
    weir_table seen = {};
    weir_status status = read_claims_of(in, members[key], key - EXPECT, &seen, &next);
    weir_table_free(&seen);
    WEIR_TRY(weir_status_prefix(status, "\"%s\": ", keys[key]));
  }
  return WEIR_OK;
}

/* ---- Steps ---- */

static weir_status read_fetches(const reader *in, const cJSON *const *members, weir_table *seen,
                                weir_request *request) {
  if (members[FETCH] && !cJSON_IsArray(members[FETCH]))
    return weir_json_expected("a list of names after \"fetch\"", members[FETCH]);
  for (int key = EXPECT; key >= FETCH; key--) {
    for (const cJSON *item = first_of(members[key]); item; item = item->next) {
      const char *name = item->string;
      bool is_new;
      if (!name) WEIR_TRY(weir_status_prefix(weir_json_text(item, nullptr, &name), "\"fetch\": "));
      WEIR_TRY(note_name(seen, name, &is_new));
      if (is_new) WEIR_TRY(weir_request_fetch(request, in->graph, name));
    }
  }
  return WEIR_OK;
}

static weir_status fill_request(const reader *in, const cJSON *const *members, weir_request *top,
                                weir_case_step *step) {
  const cJSON *feed = members[FEED];
  weir_table seen = {};
  weir_status status = read_fetches(in, members, &seen, top);
  weir_table_free(&seen);
  WEIR_TRY(status);
  /* A name that is unknown must not pass for the error that a case expects. */
  for (const cJSON *value = cJSON_IsObject(feed) ? feed->child : nullptr; value;
       value = value->next)
    WEIR_TRY(weir_status_prefix(weir_graph_find(in->graph, value->string, &(weir_edge){}),
                                "\"feed\": "));
  status = weir_request_read_feed(top, in->graph, feed, (weir_reading){in->folder});
  WEIR_TRY(cJSON_IsObject(feed) ? keep(in->holdings, status, &step->refusal) : status);
  WEIR_TRY(WEIR_ROOM(&in->holdings->requests));
  weir_request **both = &in->holdings->requests.items[in->holdings->requests.count];
  WEIR_TRY(weir_request_overlay(in->graph, step->request, top, both));
  in->holdings->requests.count++;
  step->request = *both;
  return WEIR_OK;
}

/* Lays the feed, fetches and tolerances of a file, a case or a step over those in `step`. */
static weir_status lay_over(const reader *in, const cJSON *const *members, weir_case_step *step) {
  for (int key = RTOL; key <= ATOL; key++) {
    if (!members[key]) continue;
    if (!cJSON_IsNumber(members[key]) || members[key]->valuedouble < 0)
      return weir_status_prefix(weir_json_expected("a number of 0 or more", members[key]),
                                "\"%s\": ", keys[key]);
    *(key == RTOL ? &step->rtol : &step->atol) = members[key]->valuedouble;
  }
  if (!in->graph) return WEIR_OK;
  weir_request *top;
  WEIR_TRY(weir_request_create(&top));
  weir_status status = fill_request(in, members, top, step);
  weir_request_destroy(top);
  return status;
}

static weir_status read_error(const reader *in, const cJSON *object, weir_error_text *error) {
  static const char *const parts[] = {"code", "node", "contains", nullptr};
  const char **texts[] = {&error->code, &error->node, &error->message};
  const cJSON *members[WEIR_LENGTH(texts)];
  WEIR_TRY(weir_json_members(object, parts, members));
  for (int i = 0; parts[i]; i++)
    if (members[i]) WEIR_TRY(weir_json_text(members[i], &in->holdings->arena, texts[i]));
  return WEIR_OK;
}

static weir_status add_step(const reader *in, const cJSON *const *members, weir_step_text text) {
  weir_case_step step = in->defaults;
  if (members[STEPS]) return WEIR_INVALID("a step cannot have \"steps\" of its own");
  if (members[ERROR] && members[LOAD_ERROR])
    return WEIR_INVALID("\"error\" and \"load_error\" cannot both hold; keep one");
  if (members[ERROR] && first_of(members[EXPECT]))
    return WEIR_INVALID(
        "a run that fails has no outputs to \"expect\"; list their names in \"fetch\", or drop "
        "\"error\"");
  for (int key = EXPECT; members[LOAD_ERROR] && key <= FIRED; key++)
    if (first_of(members[key]))
      return WEIR_INVALID("\"%s\" and \"load_error\" cannot both hold; keep one", keys[key]);
  for (int key = ERROR; key <= LOAD_ERROR; key++) {
    if (!members[key]) continue;
    step.ending = key == ERROR ? WEIR_TO_FAIL : WEIR_NOT_TO_LOAD;
    WEIR_TRY(weir_status_prefix(read_error(in, members[key], &step.error), "\"%s\": ", keys[key]));
  }
  if (in->graph) WEIR_TRY(read_claims(in, members, &step));
  WEIR_TRY(lay_over(in, members, &step));
  WEIR_PUSH(&in->file->texts, text);
  WEIR_PUSH(&in->file->steps, step);
  return WEIR_OK;
}

/* These two walk the text of a case beside its tree, which has no places. */

static weir_status read_step(weir_json *json, const char *, void *context) {
  reader *in = context;
  weir_case *owner = &in->file->cases.items[in->file->cases.count - 1];
  const cJSON *members[KEYS];
  const char *start = json->at;
  WEIR_TRY(weir_json_skip(json));
  weir_status status = weir_json_members(in->next_step, keys, members);
  if (!status) status = add_step(in, members, (weir_step_text){start, json->at});
  in->next_step = in->next_step->next;
  return weir_status_prefix(status, "step %d: ", ++owner->step_count);
}

static weir_status find_steps(weir_json *json, const char *key, void *context) {
  return strcmp(key, "steps") ? weir_json_skip(json)
                              : weir_json_each(json, '[', read_step, context);
}

/* ---- Cases ---- */

static weir_status fill_case(reader in, const cJSON *object, weir_json text, const char *end,
                             weir_case *one) {
  const cJSON *members[KEYS];
  weir_status status = weir_json_members(object, keys, members);
  for (int key = NAME; key <= DOC; key++) { /* Even after a fault, so that the case has its name. */
    const char **words = key == NAME ? &one->name : &one->doc;
    weir_status fault =
        members[key] ? weir_json_text(members[key], &in.holdings->arena, words) : WEIR_OK;
    status = weir_status_first(status, weir_status_prefix(fault, "\"%s\": ", keys[key]));
  }
  WEIR_TRY(status);
  if (!members[STEPS]) {
    one->step_count = 1;
    return add_step(&in, members, (weir_step_text){text.at, end});
  }
  for (int key = FETCH; key < STEPS; key++)
    if (members[key]) return WEIR_INVALID("\"%s\" belongs in a step, not beside them", keys[key]);
  if (!cJSON_IsArray(members[STEPS]) || !(in.next_step = members[STEPS]->child))
    return WEIR_INVALID("\"steps\" takes a list of one run or more");
  WEIR_TRY(lay_over(&in, members, &in.defaults));
  return weir_json_each(&text, '{', find_steps, &in);
}

static weir_status read_case(weir_json *json, const char *, void *context) {
  reader *in = context;
  weir_case_file *file = in->file;
  const weir_json text = *json;
  const int first = file->steps.count;
  for (; in->counted < text.at; in->counted++) in->line += *in->counted == '\n';
  WEIR_PUSH(&file->cases, (weir_case){.line = in->line});
  weir_case *one = &file->cases.items[file->cases.count - 1];
  cJSON *object;
  WEIR_TRY(weir_json_read(json, &object));
  weir_status status = fill_case(*in, object, text, json->at, one);
  cJSON_Delete(object);
  if (status) file->steps.count = file->texts.count = first;
  one->step_count = file->steps.count - first;
  WEIR_TRY(keep(in->holdings, status, &one->fault));
  return one->name
             ? WEIR_OK
             : weir_arena_format(&in->holdings->arena, &one->name, "case %d", file->cases.count);
}

/* ---- The file ---- */

enum { CASES, GRAPH, FILE_FEED, FILE_FETCH, FILE_KEYS = 7 };

typedef struct {
  weir_json places[FILE_KEYS];
  unsigned seen;
  weir_status stray; /* A key that only a file with its own nodes may have. */
} contents;

static weir_status note_member(weir_json *json, const char *key, void *context) {
  static const char *const known[FILE_KEYS + 1] = {"cases", "graph",   "feed",   "fetch",
                                                   "doc",   "version", "$schema"};
  contents *found = context;
  int index;
  weir_status refused = weir_json_key(key, known, &found->seen, &index);
  if (refused && index == CASES) return weir_json_locate(json, json->at, refused);
  if (!refused) found->places[index] = *json;
  if (found->stray)
    weir_status_free(refused);
  else
    found->stray = weir_json_locate(json, json->at, refused);
  return weir_json_skip(json);
}

static weir_status load_graph(reader *in, const cJSON *named) {
  weir_cases *cases = &in->file->public;
  if (named) {
    const char *name;
    WEIR_TRY(weir_status_prefix(weir_json_text(named, nullptr, &name), "\"graph\": "));
    /* A folder of "." keeps a graph that is named "-" from meaning standard input. */
    const char *folder = *name == '/' ? nullptr : in->folder || *name != '-' ? in->folder : ".";
    WEIR_TRY(weir_arena_format(&in->holdings->arena, &cases->graph_path, "%s%s%s",
                               folder ? folder : "", folder ? "/" : "", name));
    /* Or else a case with "load_error" would pass for a slip in the name. */
    if (stat(cases->graph_path, &(struct stat){}))
      return weir_fail(WEIR_NOT_FOUND, "\"graph\": cannot read %s: %s", cases->graph_path,
                       strerror(errno));
  }
  weir_status status = weir_graph_load(cases->graph_path, &cases->graph);
  if ((in->graph = cases->graph)) in->defaults.request = weir_graph_request(in->graph);
  return keep(in->holdings, status, &cases->load_error);
}

/* A file with its own nodes has given its feed and fetch to its graph. */
static weir_status read_defaults(reader *in, contents *found) {
  cJSON *values[FILE_FETCH + 1] = {};
  weir_status status = WEIR_OK;
  for (int key = GRAPH; key <= FILE_FETCH && found->places[GRAPH].at && !status; key++)
    if (found->places[key].at) status = weir_json_read(&found->places[key], &values[key]);
  const cJSON *members[KEYS] = {[FEED] = values[FILE_FEED], [FETCH] = values[FILE_FETCH]};
  if (!status) status = load_graph(in, values[GRAPH]);
  if (!status) status = lay_over(in, members, &in->defaults);
  for (int key = GRAPH; key <= FILE_FETCH; key++) cJSON_Delete(values[key]);
  return status;
}

static weir_status read_file(weir_case_file *file, const char *path) {
  static const weir_request nothing;
  size_t length = 0;
  weir_json json;
  struct stat kind;
  if (!stat(path, &kind) && !S_ISREG(kind.st_mode)) /* Its graph is read from it again. */
    return WEIR_INVALID("%s is not a regular file", path);
  WEIR_TRY(weir_read_text(nullptr, path, &file->text, &length));
  WEIR_TRY(weir_json_open(&json, path, file->text, length));
  if (weir_json_peek(&json) == '[') return WEIR_OK;
  if (!strstr(file->text, "\"cases\"") && !strstr(file->text, "\"graph\"")) return WEIR_OK;

  contents found = {};
  weir_status status = weir_json_each(&json, '{', note_member, &found);
  if (!status) status = weir_json_close(&json);
  if (found.places[CASES].at && found.places[GRAPH].at)
    status = weir_status_first(status, found.stray);
  else
    weir_status_free(found.stray);
  if (!status && !found.places[CASES].at && found.places[GRAPH].at &&
      weir_json_peek(&found.places[GRAPH]) == '"')
    return WEIR_INVALID("it has a \"graph\" key, but no \"cases\" key");
  if (status || !found.places[CASES].at) return status;

  reader in = {file, &file->holdings, .counted = file->text, .line = 1};
  in.defaults = (weir_case_step){.request = &nothing, .rtol = -1, .atol = -1};
  const char *slash = strrchr(path, '/');
  if (slash) WEIR_TRY(weir_arena_copy(&in.holdings->arena, path, slash - path, &in.folder));
  WEIR_TRY(weir_arena_copy(&in.holdings->arena, path, strlen(path), &file->public.graph_path));
  WEIR_TRY(weir_status_prefix(read_defaults(&in, &found), "%s: ", path));
  return weir_json_each(&found.places[CASES], '[', read_case, &in);
}

weir_status weir_cases_load(const char *path, weir_cases **out_cases) {
  weir_case_file *file;
  *out_cases = nullptr;
  WEIR_TRY(WEIR_NEW(&file, 1));
  weir_status status = read_file(file, path);
  if (status) {
    weir_cases_destroy(&file->public);
    return status;
  }
  for (int i = 0, first = 0; i < file->cases.count; first += file->cases.items[i++].step_count)
    if (file->cases.items[i].step_count) file->cases.items[i].steps = &file->steps.items[first];
  file->public.items = file->cases.items;
  file->public.count = file->cases.count;
  *out_cases = &file->public;
  return WEIR_OK;
}

void weir_cases_destroy(weir_cases *cases) {
  weir_case_file *file = (weir_case_file *)cases;
  if (!file) return;
  for (int i = 0; i < file->texts.count; i++) weir_free(file->texts.items[i].edited);
  weir_holdings_free(&file->holdings);
  weir_graph_destroy(cases->graph);
  weir_free(file->cases.items);
  weir_free(file->steps.items);
  weir_free(file->texts.items);
  weir_free(file->text);
  weir_free(file);
}
