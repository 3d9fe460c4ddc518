/* write.c: writes a loaded graph out. The native form is here: one node a line, every dtype
 * stated, and nothing else that loading would fill in. */
#include "graph/write.h"

#include <inttypes.h>

#include "core/format.h"
#include "core/npy.h"
#include "core/number.h"

static void put_text(const char *text, FILE *stream) {
  weir_format_string(text, strlen(text), stream);
}

static weir_status check_text(const char *bytes, size_t length) {
  return weir_is_utf8(bytes, length)
             ? WEIR_OK
             : WEIR_INVALID("a string is not UTF-8, so only a GraphDef can hold it");
}

/* ---- Tensors ---- */

bool weir_tensor_is_uniform(const weir_tensor *tensor) {
  const size_t size = weir_dtype_size(tensor->dtype);
  return tensor->count &&
         !memcmp(tensor->data, (char *)tensor->data + size, weir_tensor_bytes(tensor) - size);
}

static void put_shape(const weir_shape *shape, FILE *stream) {
  fputs(shape->rank < 0 ? "null" : "[", stream);
  for (int i = 0; i < shape->rank; i++) {
    fputs(i ? ", " : "", stream);
    if (shape->dims[i] < 0)
      fputs("null", stream);
    else
      fprintf(stream, "%" PRId64, shape->dims[i]);
  }
  fputs(shape->rank < 0 ? "" : "]", stream);
}

static weir_status put_tensor(const weir_tensor *tensor, bool with_dtype, FILE *stream) {
  enum { MOST_REPEATED = 8 };
  for (int64_t i = 0; tensor->dtype == WEIR_STRING && i < tensor->count; i++) {
    size_t length;
    const char *bytes = weir_tensor_string(tensor, i, &length);
    WEIR_TRY(check_text(bytes, length));
  }
  const bool filled = tensor->count > MOST_REPEATED && weir_tensor_is_uniform(tensor);
  const bool with_shape = filled || !tensor->count;
  if (with_dtype || with_shape)
    fprintf(stream, "{\"dtype\": \"%s\", ", weir_dtype_name(tensor->dtype));
  if (with_shape) {
    fputs("\"shape\": ", stream);
    put_shape(&tensor->shape, stream);
    fputs(", ", stream);
  }
  if (with_dtype || with_shape) fputs("\"values\": ", stream);
  if (filled)
    weir_format_element(tensor, 0, stream);
  else if (tensor->count)
    weir_tensor_format(tensor, WEIR_STYLE_PLAIN, stream);
  else
    fputs("[]", stream);
  if (with_dtype || with_shape) fputc('}', stream);
  return WEIR_OK;
}

/* ---- Attributes ---- */

static weir_status put_item(const weir_op *op, weir_attr_kind kind, weir_attr attr, FILE *stream) {
  switch (kind) {
    case WEIR_ATTR_BOOL: fputs(attr.flag ? "true" : "false", stream); break;
    case WEIR_ATTR_INT: fprintf(stream, "%" PRId64, attr.integer); break;
    case WEIR_ATTR_FLOAT:
      weir_format_element(&(weir_tensor){.dtype = WEIR_FLOAT64, .data = &attr.real}, 0, stream);
      break;
    case WEIR_ATTR_TYPE: put_text(weir_dtype_name(attr.dtype), stream); break;
    case WEIR_ATTR_SHAPE: put_shape(attr.shape, stream); break;
    case WEIR_ATTR_TENSOR: return put_tensor(attr.tensor, op->role != WEIR_ROLE_CONST, stream);
    default: WEIR_TRY(check_text(attr.text, strlen(attr.text))); put_text(attr.text, stream);
  }
  return WEIR_OK;
}

static bool is_default(const weir_attr_definition *definition, weir_attr attr) {
  const char *fallback = definition->fallback;
  char text[WEIR_NUMBER_SIZE];
  if (!fallback) return false;
  if (definition->list) return !attr.count && !strcmp(fallback, "[]");
  switch (definition->kind) {
    case WEIR_ATTR_BOOL: return attr.flag == !strcmp(fallback, "true");
    case WEIR_ATTR_INT: weir_integer_text(attr.integer, text); return !strcmp(text, fallback);
    case WEIR_ATTR_FLOAT:
      weir_float_text(WEIR_FLOAT64, attr.real, text);
      return !strcmp(text, fallback);
    case WEIR_ATTR_STRING:
      return !attr.text || (strlen(fallback) == strlen(attr.text) + 2 && *fallback == '"' &&
                            !strncmp(fallback + 1, attr.text, strlen(attr.text)));
    default: return false;
  }
}

static bool counts_inputs(const weir_op *op, const char *name) {
  return op->inputs[0].count && !strcmp(op->inputs[0].count, name);
}

/* Writes what goes before a key of "attrs", and then the key. */
static void put_attr_key(const char *name, int *written, FILE *stream) {
  fputs((*written)++ ? ", " : ", \"attrs\": {", stream);
  put_text(name, stream);
  fputs(": ", stream);
}

static weir_status put_attrs(const weir_node *node, const weir_note *notes, FILE *stream) {
  int written = 0;
  for (int i = 0; node->op->attrs[i].name; i++) {
    const weir_attr_definition *definition = &node->op->attrs[i];
    const weir_attr attr = node->attrs[i];
    if (is_default(definition, attr) || counts_inputs(node->op, definition->name)) continue;
    put_attr_key(definition->name, &written, stream);
    fputs(definition->list ? "[" : "", stream);
    for (int j = 0; j < (definition->list ? attr.count : 1); j++) {
      fputs(j ? ", " : "", stream);
      WEIR_TRY(
          put_item(node->op, definition->kind, definition->list ? attr.items[j] : attr, stream));
    }
    fputs(definition->list ? "]" : "", stream);
  }
  for (; notes; notes = notes->next) {
    put_attr_key(notes->name, &written, stream);
    fputs(notes->json, stream);
  }
  fputs(written ? "}" : "", stream);
  return WEIR_OK;
}

/* ---- Nodes ---- */

static weir_status put_input(const weir_edge *edge, bool control, FILE *stream) {
  if (edge->output == WEIR_IMMEDIATE) return put_tensor(edge->immediate, true, stream);
  const weir_op *op = edge->node->op;
  char output[1 + WEIR_NUMBER_SIZE] = "", *text;
  if (edge->output >= 0 && op->role == WEIR_ROLE_SWITCH && op->outputs[1].name)
    stpcpy(output, edge->output ? ":true" : ":false");
  else if (edge->output > 0 || (!edge->output && (control || edge->node->op->outputs[0].count)))
    weir_integer_text(edge->output, stpcpy(output, ":"));
  WEIR_TRY(WEIR_NEW(&text, 1 + strlen(edge->node->name) + sizeof output));
  stpcpy(stpcpy(stpcpy(text, control ? "^" : ""), edge->node->name), output);
  put_text(text, stream);
  weir_free(text);
  return WEIR_OK;
}

static weir_status put_node(const weir_graph *graph, const weir_node *node, FILE *stream) {
  fputs("{\"name\": ", stream);
  put_text(node->name, stream);
  fputs(", \"op\": ", stream);
  put_text(node->op->name, stream);
  for (int i = 0; i < weir_edge_count(node); i++) {
    fputs(i ? ", " : ", \"inputs\": [", stream);
    WEIR_TRY(put_input(&node->inputs[i], i >= node->input_count, stream));
  }
  fputs(weir_edge_count(node) ? "]" : "", stream);
  WEIR_TRY(put_attrs(node, graph->notes ? graph->notes[node->index] : nullptr, stream));
  if (node->doc) {
    WEIR_TRY(check_text(node->doc, strlen(node->doc)));
    fputs(", \"doc\": ", stream);
    put_text(node->doc, stream);
  }
  fputc('}', stream);
  return WEIR_OK;
}

/* ---- The file ---- */

static void put_targets(const char *key, weir_edges targets, FILE *stream) {
  if (!targets.count) return;
  fprintf(stream, ",\n  \"%s\": [", key);
  for (int i = 0; i < targets.count; i++) {
    fputs(i ? ", " : "", stream);
    put_text(targets.items[i].node->name, stream);
  }
  fputc(']', stream);
}

static weir_status put_request(const weir_request *request, FILE *stream) {
  for (int i = 0; i < request->feed_count; i++) {
    fputs(i ? ",\n    " : ",\n  \"feed\": {\n    ", stream);
    put_text(request->feed_names[i], stream);
    fputs(request->feeds[i] ? ": " : ": \"dead\"", stream);
    if (request->feeds[i]) WEIR_TRY(put_tensor(request->feeds[i], true, stream));
  }
  fputs(request->feed_count ? "\n  }" : "", stream);
  for (int i = 0; i < request->fetch_count; i++) {
    fputs(i ? ", " : ",\n  \"fetch\": [", stream);
    put_text(request->fetches[i], stream);
  }
  fputs(request->fetch_count ? "]" : "", stream);
  return WEIR_OK;
}

weir_status weir_write_native(const weir_graph *graph, bool with_nodes, FILE *stream) {
  fputs("{\n", stream);
  if (graph->doc) {
    fputs("  \"doc\": ", stream);
    put_text(graph->doc, stream);
    fputs(",\n", stream);
  }
  fputs("  \"nodes\": [", stream);
  for (int i = 0; with_nodes && i < graph->node_count && !ferror(stream); i++) {
    fputs(i ? ",\n    " : "\n    ", stream);
    WEIR_TRY(weir_status_at(put_node(graph, &graph->nodes[i], stream), graph->nodes[i].name));
  }
  fputs("\n  ]", stream);
  put_targets("init", graph->init, stream);
  put_targets("effects", graph->effects, stream);
  WEIR_TRY(put_request(&graph->request, stream));
  if (graph->cases) fprintf(stream, ",\n  \"cases\": %s", graph->cases);
  fputs("\n}\n", stream);
  return WEIR_OK;
}

/* The attributes of such an op were never read, so it cannot be written. */
static weir_status refuse_lacking_ops(const weir_graph *graph) {
  bool *all;
  WEIR_TRY(WEIR_NEW(&all, graph->node_count));
  memset(all, true, graph->node_count);
  weir_status status = weir_graph_check_ops(graph, all);
  weir_free(all);
  if (!status || status->code != WEIR_NOT_FOUND) return status;
  const char *list = strchrnul(status->message, ':');
  return weir_status_first(
      weir_fail(WEIR_NOT_FOUND,
                "cannot write a graph that has what weir lacks%s; if no fetch needs them, cut "
                "them out first with tf.compat.v1.graph_util.extract_sub_graph",
                list),
      status);
}

weir_status weir_graph_write(const weir_graph *graph, weir_form form, FILE *stream) {
  WEIR_TRY(refuse_lacking_ops(graph));
  WEIR_TRY(form == WEIR_FORM_GRAPHDEF ? weir_write_graphdef(graph, stream)
                                      : weir_write_native(graph, true, stream));
  return fflush(stream) || ferror(stream)
             ? weir_status_prefix(weir_system_error(), "cannot write the graph: ")
             : WEIR_OK;
}
