/* native.c: reads weir's own format into a draft, one node at a time, and expands its shorthands.
 */
#include "core/suggest.h"
#include "graph/draft.h"

typedef struct {
  weir_draft *draft;
  weir_body *body;
  unsigned seen;   /* The keys of the object that is being read. */
  weir_json nodes; /* Where a function's are. They wait for its arguments. */
} reader;

static bool is_op(const weir_draft_node *node, const char *name) {
  return !strcmp(node->base.op->name, name);
}

static weir_status read_source(weir_draft *draft, const cJSON *value, weir_source *source) {
  const char *name;
  if (!weir_json_is_string(value)) {
    *source = (weir_source){.output = WEIR_IMMEDIATE};
    return weir_draft_literal(draft, value, WEIR_NO_DTYPE, &source->literal);
  }
  WEIR_TRY(weir_json_text(value, nullptr, &name));
  return weir_draft_input(draft, name, source);
}

/* ---- Attributes ---- */

static weir_status unknown_attr(const weir_op *op, const char *name) {
  weir_suggestion suggestion = {.wanted = name};
  weir_status status = WEIR_INVALID("%s has no attribute '%s'", op->name, name);
  for (int i = 0; op->attrs[i].name; i++) weir_suggest(&suggestion, op->attrs[i].name);
  for (int i = 0; op->attrs[i].name && !suggestion.best; i++)
    status = weir_status_suffix(status, "%s %s", i ? "," : "; it has", op->attrs[i].name);
  for (const weir_argument *input = op->inputs; input->name; input++)
    if (!strcmp(input->name, name) || (input->optional && !strcmp(name, "axis")))
      return weir_status_suffix(status, "; that is its input %d", (int)(input - op->inputs));
  return weir_status_suggest(status, &suggestion);
}

static weir_status read_attr(weir_draft *draft, weir_draft_node *node, const cJSON *value) {
  const weir_op *op = node->base.op;
  const char *name = value->string;
  const int index =
      weir_attr_index(op, is_op(node, "Cast") && !strcmp(name, "dtype") ? "DstT" : name);
  if (index < 0) return unknown_attr(op, name);
  if (node->given >> index & 1)
    return WEIR_INVALID("attribute '%s' is given twice", op->attrs[index].name);
  weir_attr attr = {};
  if (op->role != WEIR_ROLE_CONST || op->attrs[index].kind != WEIR_ATTR_TENSOR)
    WEIR_TRY(weir_status_prefix(weir_draft_attr(draft, &op->attrs[index], value, &attr),
                                "attribute '%s': ", name));
  weir_draft_set(node, index, attr);
  return WEIR_OK;
}

/* Notes keep their spelling, which a tree has lost, so these two go back to the text. */

static weir_status read_note(weir_json *json, const char *key, void *context) {
  const reader *in = context;
  weir_draft_node *node = &in->body->nodes.items[in->body->nodes.count - 1];
  const char *text;
  if (*key != '_' || weir_attr_index(node->base.op, key) >= 0) return weir_json_skip(json);
  WEIR_TRY(weir_json_quote(json, &in->draft->arena, &text));
  return weir_draft_note(in->draft, node, key, text);
}

static weir_status read_notes(weir_json *json, const char *key, void *context) {
  return strcmp(key, "attrs") ? weir_json_skip(json)
                              : weir_json_each(json, '{', read_note, context);
}

/* An Assert's message becomes the first of the tensors that it shows. */
static weir_status insert_message(weir_draft *draft, weir_draft_node *node, const cJSON *message) {
  weir_source *inputs;
  const int count = node->base.input_count;
  int condition = 0;
  while (condition < count && node->inputs[condition].output != WEIR_IMMEDIATE &&
         *node->inputs[condition].name == '^')
    condition++;
  if (!weir_json_is_string(message)) return weir_json_expected("a string as 'message'", message);
  if (condition++ == count) return WEIR_OK; /* Binding will say that it is missing. */
  WEIR_TRY(WEIR_TAKE(&draft->arena, &inputs, count + 1));
  memcpy(inputs, node->inputs, condition * sizeof *inputs);
  memcpy(inputs + condition + 1, node->inputs + condition, (count - condition) * sizeof *inputs);
  node->inputs = inputs;
  node->base.input_count++;
  weir_attr *types = &node->attrs[weir_attr_index(node->base.op, "T")], *longer;
  if (types->items) {
    WEIR_TRY(WEIR_TAKE(&draft->graph->arena, &longer, types->count + 1));
    memcpy(longer + 1, types->items, types->count++ * sizeof *longer);
    types->items = longer;
  }
  inputs[condition].output = WEIR_IMMEDIATE;
  return weir_draft_literal(draft, message, WEIR_STRING, &inputs[condition].literal);
}

static weir_status read_attrs(reader *in, weir_draft_node *node, const cJSON *attrs) {
  weir_draft *draft = in->draft;
  const weir_op *op = node->base.op;
  const cJSON *message = nullptr, *value = cJSON_GetObjectItemCaseSensitive(attrs, "value");
  bool has_notes = false;
  if (attrs && !cJSON_IsObject(attrs)) return weir_json_expected("an object as \"attrs\"", attrs);
  for (const cJSON *attr = attrs ? attrs->child : nullptr; attr; attr = attr->next) {
    if (*attr->string == '_' && weir_attr_index(op, attr->string) < 0)
      has_notes = true;
    else if (!is_op(node, "Assert") || strcmp(attr->string, "message") != 0)
      WEIR_TRY(read_attr(draft, node, attr));
    else if (message)
      return WEIR_INVALID("attribute 'message' is given twice");
    else
      message = attr;
  }
  if (message) WEIR_TRY(insert_message(draft, node, message));
  if (is_op(node, "Cast") && !weir_node_attr(&node->base, "DstT")->dtype)
    return WEIR_INVALID("Cast needs the attribute 'dtype' (or 'DstT'): the one to convert to");
  if (op->role == WEIR_ROLE_CONST && value) {
    const weir_dtype dtype = weir_node_attr(&node->base, "dtype")->dtype;
    WEIR_TRY(weir_status_prefix(weir_draft_literal(draft, value, dtype, &node->value),
                                "attribute 'value': "));
  }
  return has_notes
             ? weir_json_each(&(weir_json){.text = node->at, .at = node->at}, '{', read_notes, in)
             : WEIR_OK;
}

/* ---- Nodes ---- */

enum { NAME, OP, INPUTS, ATTRS, DOC, NODE_KEYS };

static weir_status add_node(reader *in, const cJSON *const *members, const char *at) {
  weir_draft *draft = in->draft;
  const cJSON *inputs = members[INPUTS];
  const char *name, *op;
  weir_draft_node *node;
  WEIR_TRY(
      weir_status_prefix(weir_json_text(members[NAME], nullptr, &name), "a node's \"name\": "));
  WEIR_TRY(weir_status_prefix(weir_json_text(members[OP], nullptr, &op), "a node's \"op\": "));
  if (inputs && !cJSON_IsArray(inputs)) return weir_json_expected("a list as \"inputs\"", inputs);
  WEIR_TRY(weir_draft_add(draft, in->body, name, op, cJSON_GetArraySize(inputs), &node));
  node->at = at;
  if (members[DOC])
    WEIR_TRY(weir_status_prefix(weir_json_text(members[DOC], &draft->graph->arena, &node->base.doc),
                                "\"doc\": "));
  int index = 0;
  for (const cJSON *input = inputs ? inputs->child : nullptr; input; input = input->next, index++)
    WEIR_TRY(
        weir_status_prefix(read_source(draft, input, &node->inputs[index]), "input %d: ", index));
  return weir_op_is_lacking(node->base.op) ? WEIR_OK : read_attrs(in, node, members[ATTRS]);
}

static weir_status read_node(weir_json *json, const char *, void *context) {
  static const char *const keys[NODE_KEYS + 1] = {"name", "op", "inputs", "attrs", "doc"};
  const char *at = json->at;
  const cJSON *members[NODE_KEYS];
  cJSON *object;
  WEIR_TRY(weir_json_read(json, &object));
  weir_status status = weir_json_members(object, keys, members);
  if (status && members[OP] && !members[ATTRS] && !strchr(status->message, '?'))
    status = weir_status_suffix(status, "; an op's attributes go inside \"attrs\"");
  if (!status) status = add_node(context, members, at);
  if (status && weir_json_is_string(members[NAME]))
    status = weir_status_at(status, members[NAME]->valuestring);
  cJSON_Delete(object);
  return weir_json_locate(json, at, status);
}

/* ---- Functions and the file ---- */

enum { NODES, EFFECTS, FREE_TEXT, ARGUMENTS, RESULTS, FUNCTION_KEYS };
enum { FEED = FREE_TEXT + 1, FETCH, INIT, FUNCTIONS, CASES, VERSION, SCHEMA, FILE_KEYS };

/* Reads a list of names, among which `immediates` may be. */
static weir_status read_sources(weir_draft *draft, const cJSON *list, bool immediates,
                                weir_source_list *sources) {
  if (!cJSON_IsArray(list)) return weir_json_expected("a list of names", list);
  for (const cJSON *item = list->child; item; item = item->next) {
    weir_source source;
    if (!immediates && !weir_json_is_string(item)) return weir_json_expected("a name", item);
    WEIR_TRY(read_source(draft, item, &source));
    WEIR_PUSH(sources, source);
  }
  return WEIR_OK;
}

static weir_status read_arguments(const reader *in, const cJSON *list) {
  if (!cJSON_IsArray(list)) return weir_json_expected("a list of names", list);
  for (const cJSON *item = list->child; item; item = item->next) {
    const char *name;
    WEIR_TRY(weir_json_text(item, nullptr, &name));
    WEIR_TRY(weir_draft_argument(in->draft, in->body, name, WEIR_NO_DTYPE));
  }
  return WEIR_OK;
}

static weir_status use_function_member(reader *in, int key, const cJSON *value) {
  const char *doc;
  switch (key) {
    case EFFECTS: return read_sources(in->draft, value, false, &in->body->effects);
    case ARGUMENTS: return read_arguments(in, value);
    case RESULTS: return read_sources(in->draft, value, true, &in->body->results);
    default: return weir_json_text(value, nullptr, &doc);
  }
}

static weir_status use_file_member(reader *in, int key, const cJSON *value) {
  weir_draft *draft = in->draft;
  const char *schema;
  switch (key) {
    case EFFECTS: return read_sources(draft, value, false, &draft->main.effects);
    case FETCH: return read_sources(draft, value, false, &draft->fetches);
    case INIT: return read_sources(draft, value, false, &draft->init);
    case FEED: return weir_json_keep(&draft->arena, value, (cJSON **)&draft->feed);
    case FREE_TEXT: return weir_json_text(value, &draft->graph->arena, &draft->graph->doc);
    case SCHEMA: return weir_json_text(value, nullptr, &schema);
    default:
      if (cJSON_IsNumber(value) && value->valuedouble == 1) return WEIR_OK;
      return weir_json_expected("1, the only one that this weir reads", value);
  }
}

/* Reads a member that is small enough to be one tree. */
static weir_status read_whole(weir_json *json, reader *in, const char *key, int index) {
  const char *at = json->at;
  cJSON *value;
  WEIR_TRY(weir_json_read(json, &value));
  weir_status status = (in->body->name ? use_function_member : use_file_member)(in, index, value);
  cJSON_Delete(value);
  return weir_json_locate(json, at, weir_status_prefix(status, "\"%s\": ", key));
}

static weir_status read_function_member(weir_json *json, const char *key, void *context) {
  static const char *const keys[FUNCTION_KEYS + 1] = {"nodes", "effects", "doc", "inputs",
                                                      "outputs"};
  reader *in = context;
  int index;
  WEIR_TRY(weir_json_locate(json, json->at, weir_json_key(key, keys, &in->seen, &index)));
  if (index != NODES) return read_whole(json, in, key, index);
  in->nodes = *json;
  return weir_json_skip(json);
}

static weir_status read_function(weir_json *json, const char *name, void *draft) {
  reader in = {.draft = draft};
  WEIR_TRY(weir_json_locate(json, json->at, weir_draft_function(draft, name, &in.body)));
  in.body->at = json->at;
  WEIR_TRY(weir_json_each(json, '{', read_function_member, &in));
  return in.nodes.at ? weir_json_each(&in.nodes, '[', read_node, &in) : WEIR_OK;
}

static weir_status keep_cases(weir_json *json, weir_graph *graph) {
  const char *start = json->at;
  WEIR_TRY(weir_json_skip(json));
  return weir_arena_copy(&graph->arena, start, json->at - start, &graph->cases);
}

static weir_status read_file_member(weir_json *json, const char *key, void *context) {
  static const char *const keys[FILE_KEYS + 1] = {"nodes",   "effects", "doc",       "feed",
                                                  "fetch",   "init",    "functions", "cases",
                                                  "version", "$schema"};
  reader *in = context;
  int index;
  WEIR_TRY(weir_json_locate(json, json->at, weir_json_key(key, keys, &in->seen, &index)));
  switch (index) {
    case NODES: return weir_json_each(json, '[', read_node, in);
    case FUNCTIONS: return weir_json_each(json, '{', read_function, in->draft);
    case CASES: return keep_cases(json, in->draft->graph);
    default: return read_whole(json, in, key, index);
  }
}

weir_status weir_read_native(weir_draft *draft) {
  weir_json json = draft->json;
  reader in = {.draft = draft, .body = &draft->main};
  const bool bare = weir_json_peek(&json) == '[';
  WEIR_TRY(bare ? weir_json_each(&json, '[', read_node, &in)
                : weir_json_each(&json, '{', read_file_member, &in));
  if (!bare && !(in.seen >> NODES & 1))
    return weir_json_locate(&json, json.text, WEIR_INVALID("a graph needs the key \"nodes\""));
  return weir_json_close(&json);
}
