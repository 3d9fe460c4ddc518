/* shapes.c: infers shapes with the ops' own shape functions, and small integers with their kernels.
 *
 * A loop's Merge starts with the shape that enters. Passes are repeated, and the Merge forgets what
 * a back edge contradicts, until none does. */
#include "graph/shapes.h"

#include "ops/control.h"

enum {
  MOST_FOLDED = 64,  /* Elements of a tensor that a kernel takes or gives ahead of the run. */
  HOPEFUL_PASSES = 8 /* After these, nothing is assumed of a loop variable. */
};

struct weir_shapes {
  const weir_outline *outline;
  weir_tensor **known;     /* By port. */
  const char **mismatches; /* By node. */
  weir_table blank_places; /* From a dtype and a shape to their one tensor in `blanks`. */
  WEIR_LIST(weir_tensor *) blanks, values;
  weir_tensor **inputs, **outputs; /* Of the node in hand. */
  bool reshapes_variables;         /* Some Assign does not validate its shape. */
  weir_arena arena;
};

/* The tensor without data that stands for any of this dtype and shape. */
static weir_status blank(weir_shapes *self, weir_dtype dtype, const weir_shape *shape,
                         weir_tensor **tensor) {
  int64_t key[2 + WEIR_MAX_RANK] = {dtype, shape->rank}, *kept;
  for (int i = 0; i < shape->rank; i++) key[2 + i] = shape->dims[i];
  const size_t length = (2 + WEIR_MAX(shape->rank, 0)) * sizeof *key;
  int place = weir_table_get(&self->blank_places, key, length);
  if (place < 0) {
    weir_tensor *made;
    WEIR_TRY(WEIR_TAKE(&self->arena, &made, 1));
    *made = (weir_tensor){1, dtype, weir_shape_count(shape)};
    weir_shape_copy(&made->shape, shape);
    place = self->blanks.count;
    WEIR_PUSH(&self->blanks, made);
    WEIR_TRY(weir_arena_copy(&self->arena, key, length, &kept));
    WEIR_TRY(weir_table_add(&self->blank_places, kept, length, &place));
  }
  *tensor = self->blanks.items[place];
  return WEIR_OK;
}

static weir_tensor *known_at(const weir_shapes *self, const weir_edge *edge) {
  return edge->output == WEIR_IMMEDIATE ? edge->immediate : self->known[edge->port];
}

/* ---- One node ---- */

/* What is true of all the inputs. What a loop's Merge forgot in an earlier pass stays forgotten. */
static weir_status join(weir_shapes *self, const weir_node *node, bool hopeful,
                        weir_tensor **joined) {
  const bool loops = weir_is_loop_merge(node);
  const weir_tensor *first = loops ? self->known[node->port + 1] : nullptr;
  for (int i = 0; !first && i < node->input_count; i++) first = known_at(self, &node->inputs[i]);
  *joined = nullptr;
  if (loops && !hopeful) return blank(self, node->dtypes[0], &weir_unknown_shape, joined);
  if (!first) return WEIR_OK;
  weir_shape shape = first->shape;
  for (int i = 0; i < node->input_count; i++)
    if (known_at(self, &node->inputs[i]))
      weir_shape_relax(&shape, &known_at(self, &node->inputs[i])->shape);
  return blank(self, node->dtypes[0], &shape, joined);
}

static bool validates_shape(const weir_node *node) {
  const weir_attr *validates = weir_node_attr(node, "validate_shape");
  return !validates || validates->flag;
}

static bool changes_reference(const weir_node *node) {
  return weir_has_role(node, WEIR_ROLE_COMPUTE) && node->op->inputs[0].reference &&
         node->input_count == 2;
}

/* The checks that are a kernel's alone: it has no output, or needs the variable. */
static weir_status check_effect(const weir_call *call) {
  const weir_node *node = call->node;
  if (changes_reference(node) && validates_shape(node) &&
      !weir_shape_compatible(&call->inputs[0]->shape, &call->inputs[1]->shape))
    return WEIR_INVALID("the variable has shape %s, but the value has shape %s",
                        WEIR_SHAPE_TEXT(&call->inputs[0]->shape),
                        WEIR_SHAPE_TEXT(&call->inputs[1]->shape));
  if (!node->output_count && weir_is_op(node, "Assert") && call->inputs[0]->shape.rank > 0)
    return WEIR_INVALID("the condition must be a scalar, but it has shape %s",
                        WEIR_SHAPE_TEXT(&call->inputs[0]->shape));
  return WEIR_OK;
}

static weir_status ask_op(weir_shapes *self, const weir_call *call) {
  const weir_node *node = call->node;
  bool answers = node->op->shape;
  for (int i = 0; i < node->input_count && !(node->op->flags & WEIR_OP_ANY_RANK); i++)
    answers &= call->inputs[i]->shape.rank >= 0;
  if (node->op->outputs[0].reference && self->reshapes_variables) answers = false;
  WEIR_TRY(check_effect(call));
  for (int i = 0; i < node->output_count; i++) {
    weir_shape shape = weir_unknown_shape;
    if (answers) WEIR_TRY(node->op->shape(call, i, &shape));
    WEIR_TRY(blank(self, node->dtypes[i], &shape, &self->known[node->port + 1 + i]));
  }
  return WEIR_OK;
}

/* Whether a kernel can run on an input as it is known. */
static bool suffices(const weir_node *node, const weir_tensor *input) {
  if (weir_is_op(node, "Rank")) return input->shape.rank >= 0;
  if (weir_is_op(node, "Shape") || weir_is_op(node, "ShapeN") || weir_is_op(node, "Size"))
    return input->count >= 0;
  return input->data && input->count <= MOST_FOLDED;
}

static bool can_fold(const weir_shapes *self, const weir_node *node) {
  if (!node->input_count || !node->output_count || !node->op->kernel ||
      node->op->flags & (WEIR_OP_STATEFUL | WEIR_OP_ASYNC))
    return false;
  for (int i = 0; i < node->output_count; i++) {
    const weir_tensor *output = self->known[node->port + 1 + i];
    if (!weir_dtype_in(output->dtype, WEIR_INDICES | WEIR_TYPE(WEIR_BOOL)) || output->count < 0 ||
        output->count > MOST_FOLDED)
      return false;
  }
  for (int i = 0; i < node->input_count; i++)
    if (!suffices(node, self->inputs[i])) return false;
  return !weir_op_was_added(node->op);
}

static weir_status keep_value(weir_shapes *self, int port, weir_tensor *value) {
  WEIR_PUSH(&self->values, value);
  self->known[port] = weir_tensor_retain(value);
  return WEIR_OK;
}

/* Passes on a want of memory, and drops any other error. */
static weir_status forgive(weir_status status) {
  if (status && status->code == WEIR_RESOURCE_EXHAUSTED) return status;
  weir_status_free(status);
  return WEIR_OK;
}

static weir_status fold(weir_shapes *self, weir_call *call) {
  const weir_node *node = call->node;
  weir_status status = node->op->kernel(call);
  for (int i = 0; i < node->output_count; i++) {
    if (!status) status = keep_value(self, node->port + 1 + i, call->outputs[i]);
    weir_tensor_release(call->outputs[i]);
    call->outputs[i] = nullptr;
  }
  return forgive(status);
}

/* Sets what is known of each output, or fails as the node would. */
static weir_status infer_outputs(weir_shapes *self, const weir_node *node, bool hopeful) {
  static const weir_options options;
  static const weir_services services = {.options = &options, .split = weir_split_never};
  weir_tensor **outputs = &self->known[node->port + 1];
  if (weir_has_role(node, WEIR_ROLE_MERGE)) {
    weir_tensor *joined;
    WEIR_TRY(join(self, node, hopeful, &joined));
    outputs[0] = joined;
    return blank(self, WEIR_INT32, &weir_scalar_shape, &outputs[1]);
  }
  memset(outputs, 0, node->output_count * sizeof(weir_tensor *));
  if (weir_has_role(node, WEIR_ROLE_CONST)) {
    outputs[0] = weir_const_value(node);
    return WEIR_OK;
  }
  for (int i = 0; i < node->input_count; i++)
    if (!(self->inputs[i] = known_at(self, &node->inputs[i]))) return WEIR_OK;
  weir_call call = {node, self->inputs, self->outputs, .services = &services};
  const bool switches = weir_has_role(node, WEIR_ROLE_SWITCH);
  if (switches || weir_has_role(node, WEIR_ROLE_COMPUTE)) WEIR_TRY(ask_op(self, &call));
  if (weir_has_role(node, WEIR_ROLE_COMPUTE))
    return can_fold(self, node) ? fold(self, &call) : WEIR_OK;
  for (int i = 0; i < node->output_count; i++) outputs[i] = self->inputs[switches ? 0 : i];
  return WEIR_OK;
}

static weir_status infer(weir_shapes *self, const weir_node *node, bool hopeful) {
  weir_status status = infer_outputs(self, node, hopeful), kept = WEIR_OK;
  self->mismatches[node->index] = nullptr;
  if (!status) return WEIR_OK;
  memset(&self->known[node->port + 1], 0, node->output_count * sizeof(weir_tensor *));
  if (status->code == WEIR_INVALID_ARGUMENT)
    kept = weir_arena_format(&self->arena, &self->mismatches[node->index], "%s", status->message);
  return weir_status_first(kept, forgive(status));
}

/* ---- The whole outline ---- */

/* `feeds` has what is known of each fed port, which outlasts what its node gives. */
static weir_status pass(weir_shapes *self, weir_tensor *const *feeds, bool hopeful, bool *settled) {
  const weir_outline *outline = self->outline;
  for (int i = 0; i < outline->nodes.count; i++) {
    const weir_node *node = &outline->graph->nodes[outline->nodes.items[i]];
    WEIR_TRY(infer(self, node, hopeful));
    for (int port = node->port + 1; port <= node->port + node->output_count; port++)
      if (outline->fed[port]) self->known[port] = feeds[port];
  }
  *settled = true;
  for (int i = 0; outline->frames.count > 1 && *settled && i < outline->nodes.count; i++) {
    const weir_node *node = &outline->graph->nodes[outline->nodes.items[i]];
    weir_tensor *joined;
    if (!weir_is_loop_merge(node)) continue;
    WEIR_TRY(join(self, node, hopeful, &joined));
    *settled = joined == self->known[node->port + 1];
  }
  return WEIR_OK;
}

static weir_status infer_all(weir_shapes *self, weir_tensor *const *values) {
  const weir_outline *outline = self->outline;
  const weir_graph *graph = outline->graph;
  int widest = 0;
  for (const weir_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    widest = WEIR_MAX(widest, WEIR_MAX(node->input_count, node->output_count));
    self->reshapes_variables |= changes_reference(node) && !validates_shape(node);
  }
  weir_tensor **feeds;
  WEIR_TRY(WEIR_TAKE(&self->arena, &feeds, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&self->arena, &self->known, graph->port_count));
  WEIR_TRY(WEIR_TAKE(&self->arena, &self->mismatches, graph->node_count));
  WEIR_TRY(WEIR_TAKE(&self->arena, &self->inputs, widest));
  WEIR_TRY(WEIR_TAKE(&self->arena, &self->outputs, widest));
  for (int i = 0; i < outline->feed_count; i++) {
    const weir_edge *feed = &outline->feeds[i];
    const weir_shape *declared = weir_shape_to_feed(feed->node);
    WEIR_TRY(blank(self, weir_edge_dtype(feed), declared ? declared : &weir_unknown_shape,
                   &feeds[feed->port]));
    if (values && values[i]) feeds[feed->port] = values[i];
    self->known[feed->port] = feeds[feed->port];
  }
  bool settled = false;
  for (int passes = 0; !settled; passes++)
    WEIR_TRY(pass(self, feeds, passes < HOPEFUL_PASSES, &settled));
  return WEIR_OK;
}

weir_status weir_shapes_create(const weir_outline *outline, weir_tensor *const *values,
                               weir_shapes **out_shapes) {
  WEIR_TRY(WEIR_NEW(out_shapes, 1));
  (*out_shapes)->outline = outline;
  weir_status status = infer_all(*out_shapes, values);
  if (status) {
    weir_shapes_destroy(*out_shapes);
    *out_shapes = nullptr;
  }
  return status;
}

void weir_shapes_destroy(weir_shapes *shapes) {
  if (!shapes) return;
  for (int i = 0; i < shapes->values.count; i++) weir_tensor_release(shapes->values.items[i]);
  weir_free(shapes->values.items);
  weir_free(shapes->blanks.items);
  weir_table_free(&shapes->blank_places);
  weir_arena_free(&shapes->arena);
  weir_free(shapes);
}

const weir_tensor *weir_shapes_at(const weir_shapes *shapes, const weir_edge *edge) {
  return known_at(shapes, edge);
}

const char *weir_shapes_mismatch(const weir_shapes *shapes, const weir_node *node) {
  return shapes->mismatches[node->index];
}

weir_status weir_shapes_ask(weir_shapes **shapes, const weir_outline *outline,
                            const weir_node *node, int output, weir_shape *shape) {
  *shape = weir_unknown_shape;
  if (output < 0 || output >= node->output_count)
    return WEIR_INVALID("node '%s' has no output %d: it has %d", node->name, output,
                        node->output_count);
  if (!*shapes) WEIR_TRY(weir_shapes_create(outline, nullptr, shapes));
  const weir_tensor *known = (*shapes)->known[weir_edge_from(node, output).port];
  if (known) weir_shape_copy(shape, &known->shape);
  return WEIR_OK;
}
