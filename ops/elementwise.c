/* elementwise.c: takes elementwise nodes, one or several, to their formulas.
 *
 * There are three ways, which share each op's one formula. Scalars go through its quick function,
 * so they get the same bits in a slot and in a tensor. A small tensor goes straight through its
 * loop. Everything else is a program of tiles. */
#include "ops/elementwise.h"

#include "ops/tiles.h"

enum { MOST_SMALL = 256 }; /* Elements. */

/* ---- Shapes ---- */

bool weir_shape_broadcast(weir_shape *shape, const weir_shape *other) {
  const int added = WEIR_MAX(other->rank - shape->rank, 0);
  shape->rank += added;
  for (int axis = shape->rank - 1, from = other->rank - 1; from >= 0; axis--, from--) {
    const int64_t a = axis >= added ? shape->dims[axis - added] : 1, b = other->dims[from];
    if (a != 1 && b != 1 && !weir_dims_compatible(a, b)) return false;
    shape->dims[axis] = a == 1 || (a < 0 && b != 1) ? b : a;
  }
  return true;
}

weir_status weir_broadcast_shape(const weir_call *call, int output, weir_shape *shape) {
  weir_tensor *const *inputs = call->inputs;
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  bool fits = true;
  for (int i = 1; fits && i < call->node->input_count; i++)
    fits = weir_shape_broadcast(shape, &inputs[i]->shape);
  if (fits) return WEIR_OK;
  if (call->node->input_count == 3)
    return WEIR_INVALID("condition %s, then %s, and else %s must be broadcastable",
                        WEIR_SHAPE_TEXT(&inputs[0]->shape), WEIR_SHAPE_TEXT(&inputs[1]->shape),
                        WEIR_SHAPE_TEXT(&inputs[2]->shape));
  return WEIR_INVALID(
      "Incompatible shapes: %s vs. %s; counted from the last, dimensions must be equal or 1",
      WEIR_SHAPE_TEXT(&inputs[0]->shape), WEIR_SHAPE_TEXT(&inputs[1]->shape));
}

weir_status weir_same_shape(const weir_call *call, int output, weir_shape *shape) {
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  for (int i = 1; i < call->node->input_count; i++)
    if (!weir_shape_refine(shape, &call->inputs[i]->shape))
      return WEIR_INVALID(
          "Inputs to operation %s of type %s must have the same size and shape.  "
          "Input 0: %s != input %d: %s",
          call->node->name, call->node->op->name, WEIR_SHAPE_TEXT(shape), i,
          WEIR_SHAPE_TEXT(&call->inputs[i]->shape));
  return WEIR_OK;
}

/* ---- One node ---- */

static const weir_elementwise *formulas_of(const weir_node *node) {
  return node->op->elementwise == weir_casts ? weir_cast_of(node) : node->op->elementwise;
}

static weir_dtype operand_dtype(const weir_node *node) {
  return node->op->attrs[0].name ? node->attrs[0].dtype : WEIR_BOOL;
}

static weir_status failure_of(const weir_node *node) {
  return WEIR_INVALID("%s", formulas_of(node)->failure);
}

/* Makes an input that nobody else will read into an output, if it is of the right size. */
WEIR_INLINE bool take_over(weir_call *call, int input, int output, weir_dtype dtype,
                           const weir_shape *shape) {
  weir_tensor *tensor = call->inputs[input];
  if (!weir_call_may_overwrite(call, input) || tensor->dtype != dtype ||
      !weir_shape_equal(&tensor->shape, shape))
    return false;
  weir_call_forward(call, input, output);
  return true;
}

WEIR_INLINE weir_status make_output(weir_call *call, const weir_shape *shape) {
  for (int i = 0; call->spare_inputs && i < call->node->input_count; i++)
    if (take_over(call, i, 0, call->node->dtypes[0], shape)) return WEIR_OK;
  return weir_call_allocate(call, 0, shape);
}

static weir_status run_scalars(weir_call *call, weir_quick *quick) {
  weir_slot slots[4] = {};
  for (int i = 0; i < call->node->input_count; i++)
    memcpy(slots[i + 1].bytes, call->inputs[i]->data, weir_tensor_bytes(call->inputs[i]));
  const weir_instruction at = {quick, 0, {sizeof *slots, 2 * sizeof *slots, 3 * sizeof *slots}};
  if (quick(&at, (char *)slots, 1) == &at) return failure_of(call->node);
  WEIR_TRY(make_output(call, &weir_scalar_shape));
  memcpy(call->outputs[0]->data, slots[0].bytes, weir_tensor_bytes(call->outputs[0]));
  return WEIR_OK;
}

/* Each input is a scalar, or is like `model`. */
WEIR_INLINE weir_status run_small(weir_call *call, int arity, weir_loop *loop,
                                  const weir_tensor *model) {
  alignas(64) char repeated[3][MOST_SMALL * sizeof(int64_t)];
  const void *operands[3] = {};
  for (int i = 0; i < arity; i++) {
    const weir_tensor *input = call->inputs[i];
    operands[i] = input->data;
    if (input->shape.rank) continue;
    const size_t size = weir_dtypes[input->dtype].size;
    weir_repeat(repeated[i], input->data, size, model->count * size);
    operands[i] = repeated[i];
  }
  WEIR_TRY(make_output(call, &model->shape));
  if (loop(call->outputs[0]->data, operands[0], operands[arity / 2], operands[arity - 1],
           model->count))
    return failure_of(call->node);
  return WEIR_OK;
}

/* Takes the input numbered `special` as having the shape `view`. */
static weir_status run_tiles(weir_call *call, const weir_shape *shape, int special,
                             const weir_shape *view) {
  const weir_node *node = call->node;
  const weir_elementwise *op = formulas_of(node);
  const weir_dtype dtype = operand_dtype(node);
  if (dtype >= WEIR_STRING && !op->formulas[dtype].loops)
    return weir_fail(WEIR_UNIMPLEMENTED, "%s of %s tensors is not implemented", node->op->name,
                     weir_dtype_name(dtype));
  WEIR_TRY(make_output(call, shape));
  weir_tiles tiles;
  weir_tiles_begin(&tiles, shape);
  for (int i = 0; i < node->input_count; i++)
    weir_tiles_input(&tiles, call->inputs[i], i == special ? view : &call->inputs[i]->shape);
  const int result =
      weir_tiles_step(&tiles, op, (int[]){0, 1, 2}, node->input_count, node->dtypes[0]);
  weir_tiles_keep(&tiles, result, call->outputs[0]);
  WEIR_TRY(weir_tiles_run(&tiles, call));
  weir_tensor_hold_strings(call->outputs[0]);
  return tiles.failed < WEIR_MOST_VALUES ? failure_of(node) : WEIR_OK;
}

WEIR_INLINE weir_status run_node(weir_call *call, int arity) {
  const weir_node *node = call->node;
  const weir_tensor *model = call->inputs[arity - 1];
  const weir_dtype dtype = model->dtype;
  bool plain = true, mixed = false; /* Scalars and tensors of one shape; some of each. */
  for (int i = 0; i < arity - 1; i++) {
    const weir_tensor *input = call->inputs[i];
    mixed |= !input->shape.rank != !model->shape.rank;
    if (!model->shape.rank)
      model = input;
    else if (input->shape.rank)
      plain &= weir_shape_equal(&input->shape, &model->shape);
  }
  weir_shape shape;
  if (!plain || (mixed && node->op->shape != weir_broadcast_shape))
    WEIR_TRY(node->op->shape(call, 0, &shape));
  const weir_routine *formula = &formulas_of(node)->formulas[dtype];
  if (!plain || model->count > MOST_SMALL || !formula->loops || dtype == WEIR_STRING)
    return run_tiles(call, plain ? &model->shape : &shape, -1, nullptr);
  if (!model->shape.rank) return run_scalars(call, formula->quick);
  return run_small(call, arity, formula->loops[weir_vector_level()], model);
}

/* A constant arity unrolls the loops over the inputs, which are much of a small tensor's time. */
weir_status weir_elementwise_kernel(weir_call *call) {
  switch (call->node->input_count) {
    case 1: return run_node(call, 1);
    case 2: return run_node(call, 2);
    default: return run_node(call, 3);
  }
}

weir_status weir_elementwise_along(weir_call *call, int input, int axis) {
  weir_shape shape, view;
  WEIR_TRY(call->node->op->shape(call, 0, &shape));
  view.rank = shape.rank - axis;
  for (int i = 0; i < view.rank; i++) view.dims[i] = i ? 1 : shape.dims[axis];
  return run_tiles(call, &shape, input, &view);
}

double weir_fusable_cost(const weir_node *node) {
  return weir_step_ns(formulas_of(node), operand_dtype(node));
}

int64_t weir_elementwise_cost(const weir_call *call) {
  const weir_tensor *first = call->inputs[0];
  int64_t count = first->count;
  bool broadcasts = false;
  for (int i = 1; i < call->node->input_count; i++) {
    const weir_tensor *input = call->inputs[i];
    count = WEIR_MAX(count, input->count);
    broadcasts |= input->shape.rank && !weir_shape_equal(&input->shape, &first->shape);
  }
  if (broadcasts) {
    weir_shape shape = {};
    for (int i = 0; broadcasts && i < call->node->input_count; i++)
      broadcasts = weir_shape_broadcast(&shape, &call->inputs[i]->shape);
    if (broadcasts) count = WEIR_MIN(weir_shape_count(&shape), INT64_MAX >> 8);
  }
  return (int64_t)((double)count * weir_fusable_cost(call->node));
}

/* ---- For the cursor ---- */

bool weir_fusable(const weir_node *node) {
  if (!node->op->elementwise || node->dtypes[0] >= WEIR_STRING) return false;
  /* AddN's formula is for two inputs. */
  return operand_dtype(node) < WEIR_STRING &&
         (!node->op->inputs[0].count || node->input_count == 2) &&
         node->op->shape != weir_bias_shape;
}

weir_quick *weir_quick_of(const weir_node *node) {
  if (node->op->kernel == weir_to_bool_kernel)
    return weir_casts[WEIR_BOOL].formulas[operand_dtype(node)].quick;
  return weir_fusable(node) ? formulas_of(node)->formulas[operand_dtype(node)].quick : nullptr;
}

/* Lets an op that does not broadcast refuse a scalar beside a tensor. */
static weir_status check_step(const weir_call *call, const weir_fused_step *step,
                              const weir_shape *shape) {
  const weir_node *node = step->node;
  if (node->input_count == 1 || node->op->shape == weir_broadcast_shape) return WEIR_OK;
  weir_tensor result = {.shape = *shape}, *inputs[3];
  for (int i = 0; i < node->input_count; i++)
    inputs[i] = step->operands[i] < 0 ? &result : call->inputs[step->operands[i]];
  weir_shape unused;
  return node->op->shape(&(weir_call){.node = node, .inputs = inputs}, 0, &unused);
}

/* Gives a step's result a tensor: an input's, if no later step reads it. */
static weir_status keep(weir_call *call, const weir_fusion *fusion, weir_tiles *tiles, int value,
                        int output) {
  const weir_dtype dtype = tiles->values[value].dtype;
  for (int i = 0; call->spare_inputs && i < fusion->input_count && !call->outputs[output]; i++) {
    bool needed = false;
    for (int j = 0; j < fusion->input_count; j++)
      needed |= call->inputs[j] == call->inputs[i] && tiles->values[j].last_use > value;
    if (!needed) take_over(call, i, output, dtype, tiles->shape);
  }
  if (!call->outputs[output])
    WEIR_TRY(weir_tensor_allocate(call->services->recycler, dtype, tiles->shape,
                                  &call->outputs[output]));
  weir_tiles_keep(tiles, value, call->outputs[output]);
  return WEIR_OK;
}

/* Does the first `count` steps. */
static weir_status run_steps(weir_call *call, weir_fusion *fusion, int count,
                             const weir_shape *shape) {
  const weir_fused_step *steps = fusion->steps;
  int results[WEIR_MOST_FUSED];
  weir_tiles tiles;
  weir_tiles_begin(&tiles, shape);
  for (int i = 0; i < fusion->input_count; i++)
    weir_tiles_input(&tiles, call->inputs[i], &call->inputs[i]->shape);
  for (int i = 0; i < count; i++) {
    const weir_node *node = steps[i].node;
    int operands[3];
    for (int j = 0; j < node->input_count; j++)
      operands[j] =
          steps[i].operands[j] < 0 ? results[~steps[i].operands[j]] : steps[i].operands[j];
    results[i] =
        weir_tiles_step(&tiles, formulas_of(node), operands, node->input_count, node->dtypes[0]);
    if (steps[i].output >= 0) call->outputs[steps[i].output] = nullptr;
  }
  for (int i = 0; i < count; i++) {
    fusion->failed = steps[i].node;
    if (steps[i].output >= 0) WEIR_TRY(keep(call, fusion, &tiles, results[i], steps[i].output));
  }
  WEIR_TRY(weir_tiles_run(&tiles, call));
  for (int i = 0; i < count; i++)
    if (tiles.failed <= results[i]) return failure_of(fusion->failed = steps[i].node);
  fusion->failed = nullptr;
  return WEIR_OK;
}

weir_status weir_fusion_run(weir_call *call, weir_fusion *fusion, const weir_shape *shape) {
  weir_status refusal = WEIR_OK;
  int count = 0;
  while (count < fusion->step_count && !(refusal = check_step(call, &fusion->steps[count], shape)))
    count++;
  /* The steps before a refused one still run, as one of them may fail first. */
  weir_status status = run_steps(call, fusion, count, shape);
  if (refusal && !status) fusion->failed = fusion->steps[count].node;
  return weir_status_first(status, refusal);
}
