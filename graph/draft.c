/* draft.c: collects nodes, functions and tensors, and looks each op up once. */
#include "graph/draft.h"

static void free_body(weir_body *body) {
  weir_free(body->nodes.items);
  weir_free(body->results.items);
  weir_free(body->effects.items);
  weir_table_free(&body->names);
  weir_table_free(&body->arguments);
}

void weir_draft_free(weir_draft *draft) {
  free_body(&draft->main);
  for (int i = 0; i < draft->functions.count; i++) free_body(draft->functions.items[i]);
  for (int i = 0; i < draft->literals.count; i++)
    weir_tensor_release(draft->literals.items[i]->tensor);
  weir_free(draft->init.items);
  weir_free(draft->fetches.items);
  weir_free(draft->functions.items);
  weir_free(draft->signatures.items);
  weir_free(draft->literals.items);
  weir_table_free(&draft->function_names);
  weir_table_free(&draft->signature_names);
  weir_table_free(&draft->numbers);
  weir_arena_free(&draft->arena);
}

weir_status weir_draft_blame(const weir_draft *draft, const weir_draft_node *node,
                             weir_status status) {
  if (status && node->at) status = weir_json_locate(&draft->json, node->at, status);
  return weir_status_at(status, node->base.name);
}

static weir_status copy_text(weir_arena *arena, const char *text, const char **copy) {
  return weir_arena_copy(arena, text, strlen(text), copy);
}

/* ---- Attributes ---- */

int weir_attr_index(const weir_op *op, const char *name) {
  for (int i = 0; name && op->attrs[i].name; i++)
    if (!strcmp(op->attrs[i].name, name)) return i;
  return -1;
}

static weir_status read_item(weir_draft *draft, weir_attr_kind kind, const cJSON *value,
                             weir_attr *attr) {
  weir_graph *graph = draft->graph;
  switch (kind) {
    case WEIR_ATTR_BOOL:
      attr->flag = cJSON_IsTrue(value);
      return cJSON_IsBool(value) ? WEIR_OK : weir_json_expected("true or false", value);
    case WEIR_ATTR_INT: return weir_json_integer(value, &attr->integer);
    case WEIR_ATTR_FLOAT: return weir_json_real(value, &attr->real);
    case WEIR_ATTR_TYPE: return weir_read_dtype(value, &attr->dtype);
    case WEIR_ATTR_SHAPE:
      WEIR_TRY(WEIR_TAKE(&graph->arena, &attr->shape, 1));
      return weir_read_shape(value, (weir_shape *)attr->shape);
    case WEIR_ATTR_TENSOR:
      WEIR_TRY(WEIR_ROOM(&graph->tensors));
      WEIR_TRY(
          weir_read_tensor(value, (weir_reading){draft->folder, .graph = graph}, &attr->tensor));
      graph->tensors.items[graph->tensors.count++] = attr->tensor;
      return WEIR_OK;
    default: return weir_json_text(value, &graph->arena, &attr->text);
  }
}

weir_status weir_draft_attr(weir_draft *draft, const weir_attr_definition *definition,
                            const cJSON *value, weir_attr *attr) {
  *attr = (weir_attr){};
  if (definition->kind == WEIR_ATTR_STRING && cJSON_IsNull(value) && definition->fallback &&
      !strcmp(definition->fallback, "null"))
    return WEIR_OK;
  if (!definition->list) return read_item(draft, definition->kind, value, attr);
  if (!cJSON_IsArray(value)) return weir_json_expected("a list", value);
  weir_attr *items;
  WEIR_TRY(WEIR_TAKE(&draft->graph->arena, &items, cJSON_GetArraySize(value)));
  attr->items = items;
  for (const cJSON *item = value->child; item; item = item->next)
    WEIR_TRY(read_item(draft, definition->kind, item, &items[attr->count++]));
  return WEIR_OK;
}

weir_status weir_draft_note(weir_draft *draft, weir_draft_node *node, const char *name,
                            const char *json) {
  enum { MOST_NOTES = 1000 };
  weir_arena *arena = &draft->graph->arena;
  weir_note **last = &node->notes;
  for (int count = 1; *last; last = &(*last)->next, count++) {
    if (!strcmp((*last)->name, name)) return WEIR_INVALID("attribute '%s' is given twice", name);
    if (count == MOST_NOTES)
      return WEIR_INVALID("it is past the limit of %d attributes that start with '_'", MOST_NOTES);
  }
  WEIR_TRY(WEIR_TAKE(arena, last, 1));
  WEIR_TRY(copy_text(arena, name, &(*last)->name));
  return copy_text(arena, json, &(*last)->json);
}

/* ---- Ops ---- */

static void look_up(const weir_op *op, const weir_argument *arguments,
                    struct weir_parameter *parameters) {
  for (int i = 0; arguments[i].name; i++) {
    const int type = weir_attr_index(op, arguments[i].type);
    const int count = weir_attr_index(op, arguments[i].count);
    parameters[i] =
        (struct weir_parameter){type, count, type >= 0 && op->attrs[type].list ? type : count,
                                type < 0 ? weir_dtype_named(arguments[i].type) : 0};
  }
}

static weir_status describe(weir_draft *draft, const weir_op *op, weir_signature *signature) {
  signature->op = op;
  look_up(op, op->inputs, signature->inputs);
  look_up(op, op->outputs, signature->outputs);
  for (int i = 0; op->inputs[i].name; i++)
    if (signature->inputs[i].type >= 0) signature->of_inputs |= 1U << signature->inputs[i].type;
  for (int i = 0; op->attrs[i].name; i++) {
    signature->attr_count++;
    if (!op->attrs[i].fallback) continue;
    cJSON *value;
    weir_status status = weir_json_parse(op->attrs[i].fallback, &value);
    if (!status) status = weir_draft_attr(draft, &op->attrs[i], value, &signature->defaults[i]);
    cJSON_Delete(value);
    WEIR_TRY(weir_status_prefix(status, "the default of %s's '%s': ", op->name, op->attrs[i].name));
  }
  return WEIR_OK;
}

static weir_status make_lacking_op(weir_arena *arena, const char *name, const char *lacking,
                                   const weir_op **made) {
  weir_op *op;
  WEIR_TRY(WEIR_TAKE(arena, &op, 1));
  *op = (weir_op){
      .inputs = {{"input", "Tin"}},
      .outputs = {{"output", "Tout"}},
      .attrs = {{"Tin", WEIR_ATTR_TYPE, .list = true}, {"Tout", WEIR_ATTR_TYPE, .list = true}},
      .kernel = weir_lacking_kernel};
  *made = op;
  WEIR_TRY(copy_text(arena, name, &op->name));
  return copy_text(arena, lacking, &op->doc);
}

/* `key` is the op's name, unless the op is there and something else is lacking. */
static weir_status set_op(weir_draft *draft, weir_draft_node *node, const char *name,
                          const char *key) {
  int index = weir_table_get(&draft->signature_names, key, strlen(key));
  if (index < 0) {
    const weir_op *op = nullptr;
    weir_signature *signature;
    if (key == name) weir_status_free(weir_op_find(name, &op));
    if (!op) WEIR_TRY(make_lacking_op(&draft->graph->arena, name, key, &op));
    WEIR_TRY(WEIR_TAKE(&draft->arena, &signature, 1));
    WEIR_TRY(describe(draft, op, signature));
    index = draft->signatures.count;
    WEIR_PUSH(&draft->signatures, signature);
    WEIR_TRY(copy_text(&draft->arena, key, &key));
    WEIR_TRY(weir_table_add(&draft->signature_names, key, strlen(key), &index));
  }
  node->signature = draft->signatures.items[index];
  WEIR_TRY(WEIR_TAKE(&draft->graph->arena, &node->attrs, node->signature->attr_count));
  node->base.op = node->signature->op;
  node->base.attrs = node->attrs;
  node->given = 0;
  node->value = nullptr;
  return WEIR_OK;
}

weir_status weir_draft_set_op(weir_draft *draft, weir_draft_node *node, const char *op) {
  return set_op(draft, node, op, op);
}

weir_status weir_draft_lack(weir_draft *draft, weir_draft_node *node, const char *what) {
  const char *name = node->base.op->name, *key;
  if (weir_op_is_lacking(node->base.op)) return WEIR_OK;
  WEIR_TRY(weir_arena_format(&draft->arena, &key, "%s on %s", name, what));
  return set_op(draft, node, name, key);
}

/* ---- Nodes and functions ---- */

weir_status weir_draft_add(weir_draft *draft, weir_body *body, const char *name, const char *op,
                           int input_count, weir_draft_node **node) {
  if (!*name || *name == '^' || strchr(name, ':'))
    return WEIR_INVALID("the name '%s' is empty, has a ':' or starts with '^'", name);
  if (body->nodes.count == WEIR_MOST_NODES)
    return weir_fail(WEIR_RESOURCE_EXHAUSTED, "the graph is past the limit of %d nodes",
                     WEIR_MOST_NODES);
  WEIR_PUSH(&body->nodes, (weir_draft_node){.base.input_count = input_count});
  *node = &body->nodes.items[body->nodes.count - 1];
  WEIR_TRY(copy_text(&draft->graph->arena, name, &(*node)->base.name));
  WEIR_TRY(WEIR_TAKE(&draft->arena, &(*node)->inputs, input_count));
  return weir_draft_set_op(draft, *node, op);
}

weir_status weir_draft_input(weir_draft *draft, const char *name, weir_source *source) {
  *source = (weir_source){};
  return copy_text(&draft->arena, name, &source->name);
}

weir_status weir_draft_function(weir_draft *draft, const char *name, weir_body **function) {
  int index = draft->functions.count;
  WEIR_TRY(WEIR_TAKE(&draft->arena, function, 1));
  WEIR_TRY(copy_text(&draft->arena, name, &(*function)->name));
  WEIR_TRY(weir_table_add(&draft->function_names, (*function)->name, strlen(name), &index));
  if (index < draft->functions.count) return WEIR_INVALID("two functions are named '%s'", name);
  WEIR_PUSH(&draft->functions, *function);
  return WEIR_OK;
}

weir_status weir_draft_argument(weir_draft *draft, weir_body *function, const char *name,
                                weir_dtype dtype) {
  WEIR_TRY(weir_draft_add(draft, function, name, "Identity", 0, &(weir_draft_node *){}));
  weir_draft_node *node = &function->nodes.items[function->argument_count++];
  node->at = function->at;
  node->attrs[0].dtype = dtype;
  node->base.output_count = 1;
  return WEIR_OK;
}

/* ---- Tensors ---- */

static weir_status add_literal(weir_draft *draft, weir_literal **literal) {
  WEIR_TRY(WEIR_TAKE(&draft->arena, literal, 1));
  (*literal)->clues.allowed = WEIR_ANY_DTYPE;
  WEIR_PUSH(&draft->literals, *literal);
  return WEIR_OK;
}

weir_status weir_draft_tensor(weir_draft *draft, weir_tensor *tensor, weir_literal **literal) {
  weir_status status = add_literal(draft, literal);
  if (status)
    weir_tensor_release(tensor);
  else
    **literal = (weir_literal){.tensor = tensor, .clues.allowed = WEIR_TYPE(tensor->dtype)};
  return status;
}

weir_status weir_draft_literal(weir_draft *draft, const cJSON *value, weir_dtype dtype,
                               weir_literal **literal) {
  const weir_reading how = {draft->folder, dtype, .graph = draft->graph};
  const bool object = cJSON_IsObject(value), number = cJSON_IsNumber(value);
  if (dtype || (object && cJSON_GetObjectItemCaseSensitive(value, "dtype"))) {
    weir_tensor *tensor;
    WEIR_TRY(weir_read_tensor(value, how, &tensor));
    return weir_draft_tensor(draft, tensor, literal);
  }
  int index = number ? weir_table_get(&draft->numbers, &value->valuedouble, sizeof(double)) : -1;
  if (index >= 0) {
    *literal = draft->literals.items[index];
    return WEIR_OK;
  }
  index = draft->literals.count;
  cJSON *kept;
  WEIR_TRY(add_literal(draft, literal));
  WEIR_TRY(weir_json_keep(&draft->arena, value, &kept));
  (*literal)->json = kept;
  weir_gather_clues(value, &(*literal)->clues);
  if (object && cJSON_GetObjectItemCaseSensitive(value, "file")) {
    WEIR_TRY(weir_read_tensor(value, how, &(*literal)->tensor));
    (*literal)->clues.written = (*literal)->tensor->dtype;
  }
  return number ? weir_table_add(&draft->numbers, &kept->valuedouble, sizeof(double), &index)
                : WEIR_OK;
}
