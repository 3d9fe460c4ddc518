/* graphdef.c: reads a GraphDef in protobuf's JSON form into a draft, one node at a time. */
#include "graph/graphdef.h"

#include <stdlib.h>

enum { LAST_VAGUE_PRODUCER = 21 }; /* Up to here, a Placeholder's empty shape means any. */

/* Like weir_json_each, but null has no items. */
static weir_status each(weir_json *json, char bracket, weir_json_visitor *visit, void *context) {
  return weir_json_peek(json) == 'n' ? weir_json_skip(json)
                                     : weir_json_each(json, bracket, visit, context);
}

/* Gives an exported name, or an input, the spelling that it had. This works in place. */
static weir_status read_name(const cJSON *value, const char **name) {
  WEIR_TRY(weir_json_text(value, nullptr, name));
  char *out = value->valuestring + (**name == '^');
  if (strncmp(out, WEIR_ESCAPED, strlen(WEIR_ESCAPED)) != 0) return WEIR_OK;
  for (const char *at = out + strlen(WEIR_ESCAPED); *at; at++) {
    const bool escape = *at == '.' && strspn(at + 1, "0123456789ABCDEF") >= 2;
    *out++ = (char)(escape ? strtol((char[]){at[1], at[2], '\0'}, nullptr, 16) : *at);
    if (escape) at += 2;
  }
  *out = '\0';
  return WEIR_OK;
}

static weir_status push_name(weir_draft *draft, const cJSON *value, weir_source_list *list) {
  const char *name;
  weir_source source;
  WEIR_TRY(read_name(value, &name));
  WEIR_TRY(weir_draft_input(draft, name, &source));
  WEIR_PUSH(list, source);
  return WEIR_OK;
}

/* ---- Nodes ---- */

static weir_status read_text(weir_import *in, const cJSON *value, const char **text) {
  weir_attr attr;
  WEIR_TRY(weir_import_attr(in, &(weir_attr_definition){.kind = WEIR_ATTR_STRING}, value, &attr));
  *text = attr.text;
  return WEIR_OK;
}

static weir_status read_note(weir_import *in, weir_draft_node *node, const cJSON *value) {
  const char *key = value->string, *text;
  weir_json json;
  if (!strcmp(key, "_lower_using_switch_merge") || !strcmp(key, "_lower_as_multi_device_function"))
    return cJSON_IsTrue(weir_proto_field(value, "b"))
               ? weir_draft_note(in->draft, node, key, "true")
               : WEIR_OK;
  if (!strcmp(key, WEIR_DOC_ATTR)) return read_text(in, value, &node->base.doc);
  if (strncmp(key, WEIR_NOTE_ATTR "_", strlen(WEIR_NOTE_ATTR "_")) != 0) return WEIR_OK;
  WEIR_TRY(read_text(in, value, &text));
  WEIR_TRY(weir_json_open(&json, nullptr, text, strlen(text)));
  WEIR_TRY(weir_json_quote(&json, &in->draft->arena, &text));
  return weir_draft_note(in->draft, node, key + strlen(WEIR_NOTE_ATTR), text);
}

/* As in TensorFlow, an attribute that the op does not have is ignored. */
static weir_status read_attr(weir_import *in, weir_draft_node *node, const cJSON *value) {
  const weir_op *op = node->base.op;
  const int index = weir_attr_index(op, value->string);
  if (index < 0) return read_note(in, node, value);
  if (node->given >> index & 1) return WEIR_INVALID("it is given twice");
  weir_attr attr = {};
  if (weir_proto_field(value, "placeholder")) { /* The caller's to say; a dtype is inferred. */
    if (op->attrs[index].kind != WEIR_ATTR_TYPE) in->lacking = "an attribute of its function";
    return WEIR_OK;
  }
  if (op->role == WEIR_ROLE_CONST && op->attrs[index].kind == WEIR_ATTR_TENSOR) {
    weir_tensor *tensor;
    WEIR_TRY(weir_import_tensor(in, weir_proto_field(value, "tensor"), node->base.name, &tensor));
    if (tensor) WEIR_TRY(weir_draft_tensor(in->draft, tensor, &node->value));
  } else {
    WEIR_TRY(weir_import_attr(in, &op->attrs[index], value, &attr));
  }
  weir_draft_set(node, index, attr);
  return WEIR_OK;
}

static weir_status read_attrs(weir_import *in, weir_draft_node *node, const cJSON *proto) {
  const weir_role role = node->base.op->role;
  const cJSON *attr;
  in->lacking = nullptr;
  WEIR_TRY(weir_proto_items(proto, "attr", true, &attr));
  for (; attr && !weir_op_is_lacking(node->base.op); attr = attr->next)
    WEIR_TRY(weir_status_prefix(read_attr(in, node, attr), "attribute '%s': ", attr->string));
  /* A node that steers keeps its op, or loops would fall apart. What feeds it cannot run. */
  const bool steers = role >= WEIR_ROLE_SWITCH;
  return in->lacking && !steers ? weir_draft_lack(in->draft, node, in->lacking) : WEIR_OK;
}

/* weir's plain ops pass references on, so they serve for these. */
static const char *current_name(const char *op) {
  static const char *const renamed[][2] = {{"RefMerge", "Merge"},
                                           {"RefExit", "Exit"},
                                           {"RefNextIteration", "NextIteration"},
                                           {"PlaceholderV2", "Placeholder"}};
  for (int i = 0; i < WEIR_LENGTH(renamed); i++)
    if (!strcmp(op, renamed[i][0])) return renamed[i][1];
  return op;
}

static weir_status check_fields(const cJSON *proto) {
  static const char *const fields[] = {"name", "op", "input", "attr", "device", nullptr};
  unsigned seen = 0;
  if (!cJSON_IsObject(proto)) return weir_json_expected("a node, in { }", proto);
  for (const cJSON *field = proto->child; field; field = field->next)
    if (strncmp(field->string, "experimental", strlen("experimental")) != 0)
      WEIR_TRY(weir_json_key(field->string, fields, &seen, &(int){0}));
  return WEIR_OK;
}

static weir_status read_about(weir_import *in, const cJSON *value) {
  weir_draft *draft = in->draft;
  const weir_json file = draft->json;
  const int nodes = draft->main.nodes.count, functions = draft->functions.count;
  const char *text;
  WEIR_TRY(read_text(in, value, &text));
  weir_status status = weir_json_open(&draft->json, WEIR_ABOUT_ATTR, text, strlen(text));
  if (!status) status = weir_read_native(draft);
  draft->json = file;
  if (status || (nodes == draft->main.nodes.count && functions == draft->functions.count))
    return status;
  return WEIR_INVALID("'" WEIR_ABOUT_ATTR "' may hold no nodes and no functions");
}

static weir_status add_node(weir_import *in, const cJSON *proto, const char *at) {
  weir_draft *draft = in->draft;
  const cJSON *about = weir_proto_field(weir_proto_field(proto, "attr"), WEIR_ABOUT_ATTR), *input;
  const char *name, *op;
  weir_draft_node *node;
  WEIR_TRY(check_fields(proto));
  WEIR_TRY(weir_proto_text(proto, "name", &name));
  WEIR_TRY(weir_proto_text(proto, "op", &op));
  if (about) return read_about(in, about);
  if (!strcmp(op, "NoOp") &&
      (!strcmp(name, WEIR_RESERVED "init") || !strcmp(name, WEIR_RESERVED "effects")))
    return WEIR_OK;
  WEIR_TRY(read_name(weir_proto_field(proto, "name"), &name));
  WEIR_TRY(weir_proto_items(proto, "input", false, &input));
  WEIR_TRY(weir_draft_add(draft, in->body, name, current_name(op),
                          cJSON_GetArraySize(weir_proto_field(proto, "input")), &node));
  node->at = at;
  for (int i = 0; input; input = input->next, i++) {
    WEIR_TRY(weir_status_prefix(read_name(input, &name), "input %d: ", i));
    WEIR_TRY(weir_draft_input(draft, name, &node->inputs[i]));
  }
  return read_attrs(in, node, proto);
}

static weir_status read_node(weir_json *json, const char *, void *in) {
  const char *at = json->at;
  cJSON *proto;
  WEIR_TRY(weir_json_read(json, &proto));
  weir_status status = add_node(in, proto, at);
  const cJSON *name = weir_proto_field(proto, "name");
  if (status && weir_json_is_string(name)) status = weir_status_at(status, name->valuestring);
  cJSON_Delete(proto);
  return weir_json_locate(json, at, status);
}

/* ---- Functions ---- */

typedef struct {
  weir_json nodes; /* They wait for the signature. */
  cJSON *fields;   /* All the others. */
  weir_table returned;
  WEIR_LIST(const cJSON *) returns;
} function;

static weir_status gather_field(weir_json *json, const char *key, void *context) {
  function *found = context;
  cJSON *value;
  if (weir_proto_is(key, "nodeDef")) {
    found->nodes = *json;
    return weir_json_skip(json);
  }
  WEIR_TRY(weir_json_read(json, &value));
  if (cJSON_AddItemToObject(found->fields, key, value)) return WEIR_OK;
  cJSON_Delete(value);
  return &weir_out_of_memory;
}

static weir_status read_arguments(weir_import *in, const cJSON *signature) {
  const cJSON *argument;
  WEIR_TRY(weir_proto_items(signature, "inputArg", false, &argument));
  for (; argument; argument = argument->next) {
    const cJSON *type = weir_proto_field(argument, "type");
    weir_dtype dtype = WEIR_NO_DTYPE;
    const char *name;
    WEIR_TRY(weir_proto_text(argument, "name", &name));
    if (type) WEIR_TRY(weir_import_dtype(in, type, &dtype));
    WEIR_TRY(weir_draft_argument(in->draft, in->body, name, dtype));
  }
  return WEIR_OK;
}

static weir_status read_results(weir_import *in, function *found, const cJSON *signature) {
  const cJSON *item;
  WEIR_TRY(weir_proto_items(found->fields, "ret", true, &item));
  for (; item; item = item->next) {
    WEIR_TRY(weir_table_add(&found->returned, item->string, strlen(item->string),
                            &(int){found->returns.count}));
    WEIR_PUSH(&found->returns, item);
  }
  WEIR_TRY(weir_proto_items(signature, "outputArg", false, &item));
  for (; item; item = item->next) {
    const char *name;
    WEIR_TRY(weir_proto_text(item, "name", &name));
    const int index = weir_table_get(&found->returned, name, strlen(name));
    if (index < 0) return WEIR_INVALID("\"ret\" has nothing for the output '%s'", name);
    WEIR_TRY(push_name(in->draft, found->returns.items[index], &in->body->results));
  }
  WEIR_TRY(weir_proto_items(found->fields, "controlRet", true, &item));
  for (; item; item = item->next) WEIR_TRY(push_name(in->draft, item, &in->body->effects));
  return WEIR_OK;
}

static weir_status declare_function(weir_import *in, function *found) {
  const cJSON *signature = weir_proto_field(found->fields, "signature");
  const char *name;
  WEIR_TRY(weir_status_prefix(weir_proto_text(signature, "name", &name), "a function's "));
  WEIR_TRY(weir_draft_function(in->draft, name, &in->body));
  weir_status status = read_arguments(in, signature);
  if (!status) status = read_results(in, found, signature);
  return weir_status_prefix(status, "function '%s': ", name);
}

static weir_status read_function(weir_json *json, const char *, void *in) {
  const char *at = json->at;
  function found = {.fields = cJSON_CreateObject()};
  if (!found.fields) return &weir_out_of_memory;
  weir_status status = weir_json_each(json, '{', gather_field, &found);
  if (!status) status = weir_json_locate(json, at, declare_function(in, &found));
  if (!status && found.nodes.at) status = each(&found.nodes, '[', read_node, in);
  cJSON_Delete(found.fields);
  weir_table_free(&found.returned);
  weir_free(found.returns.items);
  return status;
}

/* ---- The graph ---- */

static weir_status read_library_field(weir_json *json, const char *key, void *in) {
  return weir_proto_is(key, "function") ? each(json, '[', read_function, in) : weir_json_skip(json);
}

static weir_status read_versions_field(weir_json *json, const char *key, void *producer) {
  const char *at = json->at;
  cJSON *value;
  if (!weir_proto_is(key, "producer")) return weir_json_skip(json);
  WEIR_TRY(weir_json_read(json, &value));
  weir_status status = weir_json_integer(value, producer);
  cJSON_Delete(value);
  return weir_json_locate(json, at, weir_status_prefix(status, "\"producer\": "));
}

static weir_status read_graph_field(weir_json *json, const char *key, void *context) {
  weir_import *in = context;
  if (weir_proto_is(key, "library")) return each(json, '{', read_library_field, in);
  if (weir_proto_is(key, "versions")) return each(json, '{', read_versions_field, &in->producer);
  if (!weir_proto_is(key, "node")) return weir_json_skip(json);
  in->body = &in->draft->main;
  return each(json, '[', read_node, in);
}

static void widen_placeholders(const weir_body *body) {
  for (int i = 0; i < body->nodes.count; i++) {
    const weir_draft_node *node = &body->nodes.items[i];
    const int index =
        weir_attr_index(node->base.op, "shape"); /* None on a dtype that weir lacks. */
    if (index < 0 || strcmp(node->base.op->name, "Placeholder") != 0) continue;
    weir_attr *shape = &node->attrs[index];
    if (shape->shape && !shape->shape->rank) shape->shape = &weir_unknown_shape;
  }
}

weir_status weir_import_graph(weir_import *in, weir_json *json) {
  in->draft->imported = true;
  WEIR_TRY(weir_json_each(json, '{', read_graph_field, in));
  if (in->producer <= LAST_VAGUE_PRODUCER) widen_placeholders(&in->draft->main);
  return WEIR_OK;
}

weir_status weir_read_graphdef(weir_draft *draft) {
  weir_json json = draft->json;
  WEIR_TRY(weir_import_graph(&(weir_import){.draft = draft}, &json));
  return weir_json_close(&json);
}
