/* write_graphdef.c: writes a graph as a GraphDef that TensorFlow loads, with helper nodes for what
 * only weir can say.
 *
 * 1. A helper is named WEIR_RESERVED, its purpose, "/" and its owner, so no two names collide.
 * 2. In a loop, a helper Const waits for a source of its owner. That puts it in the frame, and it
 *    is dead only when its owner is dead anyway. Outside loops it waits for nothing, so that it
 *    keeps no node from being pruned. */
#include <limits.h>

#include "core/format.h"
#include "graph/graphdef.h"
#include "graph/write.h"

enum {
  PRODUCER = 2129,       /* TensorFlow 2.19's version of the format. */
  MOST_PARALLEL = 10000, /* TensorFlow allocates for all of a loop's parallel iterations. */
  UNKNOWN_DEPTH = INT_MIN,
};

typedef struct {
  const weir_graph *graph;
  FILE *stream;
  int *depths;       /* For each node: how many loops its outputs are inside. */
  bool *pivoted;     /* For each port: whether its pivot has been written. */
  bool *initial;     /* For each node: whether `init` lists it. */
  int nodes;         /* How many have been written, */
  int inputs, attrs; /* and of the open one. */
  weir_arena arena;
} writer;

/* A node's name, or with a `purpose` that of its helper. A negative `number` is left out. */
typedef struct {
  const weir_node *owner;
  const char *purpose;
  int number;
} name;

static name own_name(const weir_node *node) { return (name){node, nullptr, -1}; }
static name helper(const weir_node *owner, const char *purpose) {
  return (name){owner, purpose, -1};
}
static bool is_op(const weir_node *node, const char *op) { return !strcmp(node->op->name, op); }

/* ---- Names ---- */

static bool may_start_name(char byte) {
  return ((byte | 32) >= 'a' && (byte | 32) <= 'z') || (byte >= '0' && byte <= '9') || byte == '.';
}

static bool is_plain(char byte) { return may_start_name(byte) || strchr("_-/", byte); }

static bool tensorflow_takes(const char *text) {
  for (const char *at = text; *at; at++)
    if (!is_plain(*at) && !(*at == '>' && may_start_name(at[1]))) return false;
  return may_start_name(*text) && strncmp(text, WEIR_RESERVED, strlen(WEIR_RESERVED)) != 0;
}

static void put_name(const writer *out, name of) {
  const char *text = of.owner ? of.owner->name : "";
  const bool escaped = *text && !tensorflow_takes(text);
  if (of.purpose) fprintf(out->stream, WEIR_RESERVED "%s", of.purpose);
  if (of.number >= 0) fprintf(out->stream, "_%d", of.number);
  if (of.purpose && of.owner) fputc('/', out->stream);
  fputs(escaped ? WEIR_ESCAPED : text, out->stream);
  for (; escaped && *text; text++)
    fprintf(out->stream, is_plain(*text) && *text != '.' ? "%c" : ".%02X", (unsigned char)*text);
}

/* ---- The parts of a node, in the order in which they must be written ---- */

static void open_node(writer *out, name of, const char *op) {
  fputs(out->nodes++ ? ",\n    {\"name\": \"" : "\n    {\"name\": \"", out->stream);
  put_name(out, of);
  fputs("\", \"op\": ", out->stream);
  weir_format_string(op, strlen(op), out->stream);
  out->inputs = out->attrs = 0;
}

static void put_input(writer *out, name of, int output) {
  fputs(out->inputs++ ? ", \"" : ", \"input\": [\"", out->stream);
  if (output == WEIR_NODE_ITSELF) fputc('^', out->stream);
  put_name(out, of);
  if (output > 0) fprintf(out->stream, ":%d", output);
  fputc('"', out->stream);
}

static void put_key(writer *out, const char *key) {
  fputs(out->attrs ? ", " : out->inputs ? "], \"attr\": {" : ", \"attr\": {", out->stream);
  out->attrs++;
  weir_format_string(key, strlen(key), out->stream);
  fputs(": ", out->stream);
}

static void put_attr(writer *out, const char *key, weir_attr_kind kind, weir_attr value) {
  put_key(out, key);
  weir_write_proto_attr(&(weir_attr_definition){.kind = kind}, value, out->stream);
}

static void put_dtype(writer *out, const char *key, weir_dtype dtype) {
  put_attr(out, key, WEIR_ATTR_TYPE, (weir_attr){.dtype = dtype});
}

static void close_node(const writer *out) {
  fputs(out->attrs ? "}}" : out->inputs ? "]}" : "}", out->stream);
}

/* ---- Edges ---- */

static weir_dtype dtype_of(const weir_edge *edge) {
  return edge->output == WEIR_IMMEDIATE ? edge->immediate->dtype : edge->node->dtypes[edge->output];
}

static void put_edge(writer *out, const weir_node *node, int index) {
  const weir_edge *edge = &node->inputs[index];
  if (edge->output == WEIR_IMMEDIATE)
    put_input(out, (name){node, "input", index}, 0);
  else if (index >= node->input_count && edge->output >= 0)
    put_input(out, (name){edge->node, "pivot", edge->output}, WEIR_NODE_ITSELF);
  else
    put_input(out, own_name(edge->node), edge->output);
}

static void put_controls(writer *out, const weir_node *node) {
  for (int i = node->input_count; i < weir_edge_count(node); i++) put_edge(out, node, i);
}

/* A node that feeds this one, back edges aside, or nullptr. */
static const weir_node *first_source(const weir_node *node) {
  for (int i = 0; i < weir_edge_count(node); i++)
    if (weir_predecessor(node, i)) return node->inputs[i].node;
  return nullptr;
}

static int depth_step(const weir_node *node) {
  return (node->op->role == WEIR_ROLE_ENTER) - (node->op->role == WEIR_ROLE_EXIT);
}

/* Walks back to a known depth, and then again to fill in those on the way. */
static int depth_of(const writer *out, const weir_node *node) {
  const weir_node *known = node;
  int depth = 0;
  for (; known && out->depths[known->index] == UNKNOWN_DEPTH; known = first_source(known))
    depth += depth_step(known);
  if (known) depth += out->depths[known->index];
  for (int left = depth; node != known; left -= depth_step(node), node = first_source(node))
    out->depths[node->index] = left;
  return depth;
}

/* ---- Helpers ---- */

static void put_const(writer *out, name of, const weir_node *anchor, weir_tensor *value) {
  open_node(out, of, "Const");
  if (anchor) put_input(out, own_name(anchor), WEIR_NODE_ITSELF);
  put_dtype(out, "dtype", value->dtype);
  put_attr(out, "value", WEIR_ATTR_TENSOR, (weir_attr){.tensor = value});
  close_node(out);
}

/* A control edge belongs to a whole node, so one from a single output needs a node of its own. */
static void put_pivot(writer *out, const weir_edge *edge) {
  if (out->pivoted[edge->port]) return;
  out->pivoted[edge->port] = true;
  open_node(out, (name){edge->node, "pivot", edge->output},
            edge->node->op->outputs[0].reference ? "RefIdentity" : "Identity");
  put_input(out, own_name(edge->node), edge->output);
  put_dtype(out, "T", dtype_of(edge));
  close_node(out);
}

static void put_all_axes(writer *out, const weir_node *node, const weir_node *anchor) {
  open_node(out, helper(node, "rank"), "Rank");
  put_edge(out, node, 0);
  put_controls(out, node); /* They may be what sets a variable. */
  put_dtype(out, "T", dtype_of(&node->inputs[0]));
  close_node(out);
  for (int32_t value = 0; value <= 1; value++)
    put_const(out, helper(node, value ? "one" : "zero"), anchor,
              &(weir_tensor){.dtype = WEIR_INT32, .count = 1, .data = &value});
  open_node(out, helper(node, "axes"), "Range");
  put_input(out, helper(node, "zero"), 0);
  put_input(out, helper(node, "rank"), 0);
  put_input(out, helper(node, "one"), 0);
  put_dtype(out, "Tidx", WEIR_INT32);
  close_node(out);
}

static bool lacks_axes(const weir_node *node) {
  return node->input_count == 1 && node->op->inputs[1].optional && weir_node_attr(node, "Tidx");
}

static bool lacks_data(const weir_node *node) {
  return node->input_count == 1 && is_op(node, "Assert");
}

static void put_helpers(writer *out, const weir_node *node) {
  const weir_node *anchor = first_source(node);
  if (depth_of(out, anchor) <= 0) anchor = nullptr;
  for (int i = 0; i < weir_edge_count(node); i++) {
    const weir_edge *edge = &node->inputs[i];
    if (edge->output == WEIR_IMMEDIATE)
      put_const(out, (name){node, "input", i}, anchor, edge->immediate);
    else if (i >= node->input_count && edge->output >= 0)
      put_pivot(out, edge);
  }
  if (lacks_axes(node)) put_all_axes(out, node, anchor);
}

/* ---- Nodes ---- */

/* What to write in place of an op that TensorFlow would refuse as it stands, or nullptr. */
static const char *substitute(const weir_node *node) {
  static const char *const on_integers[][2] = {{"CheckNumerics", "Identity"},
                                               {"CheckNumericsV2", "Identity"},
                                               {"IsFinite", "Equal"},
                                               {"IsNan", "NotEqual"},
                                               {"IsInf", "NotEqual"}};
  for (int i = 0; i < WEIR_LENGTH(on_integers); i++)
    if (is_op(node, on_integers[i][0]) && weir_dtype_in(dtype_of(node->inputs), WEIR_INTEGERS))
      return on_integers[i][1];
  return nullptr;
}

/* TensorFlow takes a variable of unknown shape for a scalar, where weir lets `init` decide. */
static bool settles_shape(const writer *out, const weir_node *node) {
  if (!out->initial[node->index] || !is_op(node, "Assign")) return false;
  const weir_attr *declared = weir_node_attr(node->inputs[0].node, "shape");
  return declared && weir_shape_count(declared->shape) < 0;
}

/* Mends the values that only weir takes, or that TensorFlow would read otherwise. */
static weir_status adapt(writer *out, const weir_node *node, const char *key, weir_attr *attr) {
  static const weir_attr one_bool = {.dtype = WEIR_BOOL};
  if (!strcmp(key, "Tidx") && lacks_axes(node)) attr->dtype = WEIR_INT32;
  if (!strcmp(key, "T") && lacks_data(node)) *attr = (weir_attr){.items = &one_bool, .count = 1};
  if (!strcmp(key, "message") && !attr->text) attr->text = node->name;
  if (!strcmp(key, "shared_name") && !*attr->text && is_op(node, "VarHandleOp"))
    attr->text = node->name;
  if (!strcmp(key, "validate_shape") && settles_shape(out, node)) attr->flag = false;
  if (!strcmp(key, "parallel_iterations")) attr->integer = WEIR_MIN(attr->integer, MOST_PARALLEL);
  if (strcmp(key, "output_shapes") != 0 || attr->count) return WEIR_OK;
  weir_attr *shapes;
  WEIR_TRY(WEIR_TAKE(&out->arena, &shapes, node->output_count));
  for (attr->items = shapes; attr->count < node->output_count;)
    shapes[attr->count++].shape = &weir_unknown_shape;
  return WEIR_OK;
}

static weir_status put_attrs(writer *out, const weir_node *node) {
  for (int i = 0; node->op->attrs[i].name; i++) {
    const weir_attr_definition *definition = &node->op->attrs[i];
    weir_attr attr = node->attrs[i];
    WEIR_TRY(adapt(out, node, definition->name, &attr));
    put_key(out, definition->name);
    weir_write_proto_attr(definition, attr, out->stream);
  }
  return WEIR_OK;
}

static weir_status put_notes(writer *out, const weir_node *node) {
  const weir_note *note = out->graph->notes ? out->graph->notes[node->index] : nullptr;
  if (node->doc) put_attr(out, WEIR_DOC_ATTR, WEIR_ATTR_STRING, (weir_attr){.text = node->doc});
  for (; note; note = note->next) {
    const char *key;
    WEIR_TRY(weir_arena_format(&out->arena, &key, WEIR_NOTE_ATTR "%s", note->name));
    put_attr(out, key, WEIR_ATTR_STRING, (weir_attr){.text = note->json});
  }
  return WEIR_OK;
}

static weir_status put_node(writer *out, const weir_node *node) {
  const char *other = substitute(node);
  put_helpers(out, node);
  open_node(out, own_name(node), other ? other : node->op->name);
  for (int i = 0; i < node->input_count; i++) put_edge(out, node, i);
  /* An Assert must show something, so it shows its condition. */
  if (lacks_data(node) || (other && strstr(other, "Equal"))) put_edge(out, node, 0);
  if (lacks_axes(node)) put_input(out, helper(node, "axes"), 0);
  put_controls(out, node);
  if (other)
    put_dtype(out, "T", dtype_of(node->inputs));
  else
    WEIR_TRY(put_attrs(out, node));
  WEIR_TRY(put_notes(out, node));
  close_node(out);
  return WEIR_OK;
}

/* ---- The graph ---- */

static void put_targets(writer *out, const char *purpose, weir_edges targets) {
  if (!targets.count) return;
  open_node(out, helper(nullptr, purpose), "NoOp");
  for (int i = 0; i < targets.count; i++)
    put_input(out, own_name(targets.items[i].node), WEIR_NODE_ITSELF);
  close_node(out);
}

typedef WEIR_LIST(char) text;

static ssize_t append(void *context, const char *bytes, size_t size) {
  text *to = context;
  for (size_t i = 0; i < size; i++) {
    weir_status status = WEIR_ROOM(to);
    weir_status_free(status);
    if (status) return 0;
    to->items[to->count++] = bytes[i];
  }
  return (ssize_t)size;
}

static weir_status put_about(writer *out) {
  text about = {};
  FILE *stream = fopencookie(&about, "w", (cookie_io_functions_t){.write = append});
  if (!stream) return &weir_out_of_memory;
  weir_status status = weir_write_native(out->graph, false, stream);
  fputc('\0', stream);
  const bool failed = ferror(stream);
  if (fclose(stream) || failed) status = weir_status_first(status, &weir_out_of_memory);
  if (!status) {
    open_node(out, helper(nullptr, "about"), "NoOp");
    put_attr(out, WEIR_ABOUT_ATTR, WEIR_ATTR_STRING, (weir_attr){.text = about.items});
    close_node(out);
  }
  weir_free(about.items);
  return status;
}

static weir_status put_graph(writer *out) {
  const weir_graph *graph = out->graph;
  WEIR_TRY(WEIR_TAKE(&out->arena, &out->depths, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&out->arena, &out->pivoted, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&out->arena, &out->initial, graph->node_count));
  for (int i = 0; i < graph->node_count; i++) out->depths[i] = UNKNOWN_DEPTH;
  for (int i = 0; i < graph->init.count; i++) out->initial[graph->init.items[i].node->index] = true;
  fputs("{\n  \"node\": [", out->stream);
  for (int i = 0; i < graph->node_count && !ferror(out->stream); i++)
    WEIR_TRY(put_node(out, &graph->nodes[i]));
  put_targets(out, "init", graph->init);
  put_targets(out, "effects", graph->effects);
  WEIR_TRY(put_about(out));
  fprintf(out->stream, "\n  ],\n  \"versions\": {\"producer\": %d}\n}\n", PRODUCER);
  return WEIR_OK;
}

weir_status weir_write_graphdef(const weir_graph *graph, FILE *stream) {
  writer out = {.graph = graph, .stream = stream};
  weir_status status = put_graph(&out);
  weir_arena_free(&out.arena);
  return status;
}
