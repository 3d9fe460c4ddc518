/* array.c: the ops that reorder, repeat, join and divide whole tensors. */
#include <stdckdint.h>

#include "ops/strided.h"

static weir_status transpose(const weir_call *call, weir_shape *shape, weir_walk *walk) {
  const weir_shape *from = &call->inputs[0]->shape;
  const int rank = from->rank;
  WEIR_TRY(weir_expect_one_per_dimension(call, 1, rank));
  if (!call->inputs[1]->data) return weir_shape_of_rank(shape, rank);
  shape->rank = rank;
  unsigned seen = 0;
  for (int i = rank - 1, axis; i >= 0; i--) {
    WEIR_TRY(weir_axis_resolve(weir_index_at(call->inputs[1], i), rank, &axis));
    if (seen >> axis & 1)
      return WEIR_INVALID("'perm' must name each axis once, but it names axis %d twice", axis);
    seen |= 1U << axis;
    shape->dims[i] = from->dims[axis];
    if (walk) weir_walk_add(walk, from->dims[axis], weir_dims_product(from, axis + 1, rank));
  }
  return WEIR_OK;
}
WEIR_REARRANGEMENT(transpose, false)

static weir_status tile(const weir_call *call, weir_shape *shape, weir_walk *walk) {
  const weir_shape *from = &call->inputs[0]->shape;
  WEIR_TRY(weir_expect_one_per_dimension(call, 1, from->rank));
  if (!call->inputs[1]->data) return weir_shape_of_rank(shape, from->rank);
  WEIR_TRY(weir_shape_input(call, 1, 0, shape));
  for (int i = from->rank - 1; i >= 0; i--) {
    const int64_t size = from->dims[i], times = shape->dims[i];
    if (size < 0)
      shape->dims[i] = times ? WEIR_UNKNOWN : 0;
    else if (ckd_mul(&shape->dims[i], size, times))
      return WEIR_INVALID("%" PRId64 " times dimension %d of shape %s is too large to count", times,
                          i, WEIR_SHAPE_TEXT(from));
    if (!walk) continue;
    weir_walk_add(walk, size, weir_dims_product(from, i + 1, from->rank));
    weir_walk_add(walk, times, 0);
  }
  return WEIR_OK;
}
WEIR_REARRANGEMENT(tile, true)

static weir_status broadcast(const weir_call *call, weir_shape *shape, weir_walk *walk) {
  const weir_shape *from = &call->inputs[0]->shape;
  if (!call->inputs[1]->shape.rank) return weir_bad_input_shape(call, 1, "a vector");
  WEIR_TRY(weir_shape_input(call, 1, 0, shape));
  if (shape->rank < 0) return WEIR_OK;
  bool fits = from->rank <= shape->rank;
  for (int i = shape->rank - 1, axis = from->rank - 1; i >= 0 && fits; i--, axis--) {
    const bool repeats = axis < 0 || from->dims[axis] == 1;
    fits = repeats || weir_dims_compatible(from->dims[axis], shape->dims[i]);
    if (!repeats && shape->dims[i] < 0) shape->dims[i] = from->dims[axis];
    if (walk)
      weir_walk_add(walk, shape->dims[i],
                    repeats ? 0 : weir_dims_product(from, axis + 1, from->rank));
  }
  if (fits) return WEIR_OK;
  return WEIR_INVALID(
      "cannot broadcast shape %s to shape %s: counting from the end, each size must match or be 1",
      WEIR_SHAPE_TEXT(from), WEIR_SHAPE_TEXT(shape));
}
WEIR_REARRANGEMENT(broadcast, true)

/* Joining and dividing see the whole as a matrix, with a row for each position before the axis.
 * Each piece is a band of its columns. */
typedef struct {
  int64_t rows, width;
  int64_t column; /* Where the next band begins. */
} bands;

static bands bands_of(const weir_shape *whole, int axis) {
  return (bands){weir_dims_product(whole, 0, axis), weir_dims_product(whole, axis, whole->rank), 0};
}

static weir_status copy_band(const weir_call *call, bands *matrix, const weir_tensor *from,
                             weir_tensor *to, bool joining) {
  const weir_tensor *piece = joining ? from : to;
  if (!piece->count) return WEIR_OK;
  const size_t size = weir_dtypes[piece->dtype].size;
  const int64_t width = matrix->rows == 1 ? piece->count : piece->count / matrix->rows;
  weir_walk walk;
  weir_walk_begin(&walk);
  walk.count = (uint64_t)piece->count;
  if (width > 1) walk.dims[walk.rank++] = (weir_stride){width, 1, 1};
  walk.dims[walk.rank++] =
      (weir_stride){matrix->rows, joining ? width : matrix->width, joining ? matrix->width : width};
  const size_t offset = matrix->column * size;
  matrix->column += width;
  return weir_walk_copy(call, &walk, size, (char *)from->data + (joining ? 0 : offset),
                        (char *)to->data + (joining ? offset : 0));
}

static weir_status join(weir_call *call, int pieces, int64_t given_axis) {
  WEIR_TRY(weir_call_output(call, 0));
  weir_tensor *whole = call->outputs[0];
  int axis;
  WEIR_TRY(weir_axis_resolve(given_axis, whole->shape.rank, &axis));
  bands matrix = bands_of(&whole->shape, axis);
  for (int i = 0; i < pieces; i++) WEIR_TRY(copy_band(call, &matrix, call->inputs[i], whole, true));
  return WEIR_OK;
}

static weir_status divide(weir_call *call, int input, int64_t given_axis) {
  const weir_tensor *whole = call->inputs[input];
  weir_shape shape;
  int axis;
  WEIR_TRY(call->node->op->shape(call, 0, &shape));
  WEIR_TRY(weir_axis_resolve(given_axis, whole->shape.rank, &axis));
  bands matrix = bands_of(&whole->shape, axis);
  const int pieces = call->node->output_count;
  const int64_t count = weir_shape_count(&shape);
  for (int i = 0; i < pieces; i++) {
    if (matrix.rows == 1 || pieces == 1) {
      WEIR_TRY(weir_call_part(call, input, i * count, &shape, i));
      continue;
    }
    WEIR_TRY(weir_call_allocate(call, i, &shape));
    WEIR_TRY(copy_band(call, &matrix, whole, call->outputs[i], false));
  }
  return WEIR_OK;
}

/* Pieces along the first axis are views. */
static int64_t divide_cost(const weir_call *call, int input, int64_t given_axis) {
  const weir_tensor *whole = call->inputs[input];
  const bool views = !given_axis || given_axis == -whole->shape.rank;
  return 20 * (int64_t)call->node->output_count + (views ? 0 : whole->count / 8);
}

static weir_status unlike_pieces(const weir_call *call, int piece, const char *rule) {
  return WEIR_INVALID(
      "the values must have the same shape%s, but input 0 has %s and input %d has %s", rule,
      WEIR_SHAPE_TEXT(&call->inputs[0]->shape), piece,
      WEIR_SHAPE_TEXT(&call->inputs[piece]->shape));
}

static weir_status concat_shape(const weir_call *call, int output, weir_shape *shape) {
  const int pieces = call->node->input_count - 1, rank = call->inputs[0]->shape.rank;
  if (!pieces) return WEIR_INVALID("there are no values to concatenate");
  if (!rank) return WEIR_INVALID("scalars cannot be concatenated; use Pack");
  int axis;
  WEIR_TRY(weir_axis_input(call, pieces, 1, rank, &axis));
  if (axis < 0) return weir_shape_of_rank(shape, rank);
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  for (int piece = 1; piece < pieces; piece++) {
    const weir_shape *next = &call->inputs[piece]->shape;
    if (next->rank != rank) return unlike_pieces(call, piece, " but for the axis");
    for (int i = 0; i < rank; i++) {
      int64_t *size = &shape->dims[i];
      if (i != axis && !weir_dims_compatible(*size, next->dims[i]))
        return unlike_pieces(call, piece, " but for the axis");
      if (i != axis)
        *size = WEIR_MAX(*size, next->dims[i]);
      else if (*size < 0 || next->dims[i] < 0)
        *size = WEIR_UNKNOWN;
      else if (ckd_add(size, *size, next->dims[i]))
        return WEIR_INVALID("the sizes along axis %d add up to more than can be counted", axis);
    }
  }
  return WEIR_OK;
}

static weir_status concat_kernel(weir_call *call) {
  const int pieces = call->node->input_count - 1;
  WEIR_TRY(weir_expect_single(call, pieces, 1));
  return join(call, pieces, weir_index_at(call->inputs[pieces], 0));
}

static weir_status pack_shape(const weir_call *call, int output, weir_shape *shape) {
  const int pieces = call->node->input_count;
  if (!pieces) return WEIR_INVALID("there are no values to pack");
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  for (int piece = 1; piece < pieces; piece++)
    if (!weir_shape_refine(shape, &call->inputs[piece]->shape))
      return unlike_pieces(call, piece, "");
  if (shape->rank < 0) return WEIR_OK;
  int axis;
  WEIR_TRY(weir_axis_resolve(weir_call_attr(call, "axis")->integer, shape->rank + 1, &axis));
  return weir_shape_insert(shape, axis, pieces);
}

static weir_status pack_kernel(weir_call *call) {
  return join(call, call->node->input_count, weir_call_attr(call, "axis")->integer);
}

static weir_status split_shape(const weir_call *call, int, weir_shape *shape) {
  const weir_shape *from = &call->inputs[1]->shape;
  const int pieces = call->node->output_count;
  if (!pieces) return WEIR_INVALID("num_split must be at least 1");
  int axis;
  WEIR_TRY(weir_axis_input(call, 0, 0, from->rank, &axis));
  if (axis < 0) return weir_shape_of_rank(shape, from->rank);
  weir_shape_copy(shape, from);
  if (from->dims[axis] < 0) return WEIR_OK;
  if (from->dims[axis] % pieces)
    return WEIR_INVALID("axis %d of shape %s cannot be split into %d equal pieces", axis,
                        WEIR_SHAPE_TEXT(from), pieces);
  shape->dims[axis] /= pieces;
  return WEIR_OK;
}

static weir_status split_kernel(weir_call *call) {
  WEIR_TRY(weir_expect_single(call, 0, 0));
  return divide(call, 1, weir_index_at(call->inputs[0], 0));
}

static int64_t split_cost(const weir_call *call) {
  return call->inputs[0]->count ? divide_cost(call, 1, weir_index_at(call->inputs[0], 0)) : 0;
}

static weir_status unpack_shape(const weir_call *call, int, weir_shape *shape) {
  const weir_shape *from = &call->inputs[0]->shape;
  int axis;
  WEIR_TRY(weir_axis_resolve(weir_call_attr(call, "axis")->integer, from->rank, &axis));
  if (!weir_dims_compatible(from->dims[axis], call->node->output_count))
    return WEIR_INVALID("num is %d, but axis %d of shape %s has another size",
                        call->node->output_count, axis, WEIR_SHAPE_TEXT(from));
  weir_shape_without(shape, from, 1U << axis, false);
  return WEIR_OK;
}

static weir_status unpack_kernel(weir_call *call) {
  return divide(call, 0, weir_call_attr(call, "axis")->integer);
}

static int64_t unpack_cost(const weir_call *call) {
  return divide_cost(call, 0, weir_call_attr(call, "axis")->integer);
}

const weir_op weir_array_ops[] = {
    {.name = "Transpose",
     .doc = "Reorders the dimensions: axis i of the result is axis perm[i] of x.",
     .inputs = {{"x", "T"}, {"perm", "Tperm"}},
     .outputs = {{"y", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("Tperm")},
     WEIR_REARRANGES(transpose)},
    {.name = "ConcatV2",
     .doc = "Joins tensors along an axis that they have. The last input is the axis.",
     .inputs = {{"values", "T", "N"}, {"axis", "Tidx"}},
     .outputs = {{"output", "T"}},
     .attrs = {{"N", WEIR_ATTR_INT}, WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("Tidx")},
     .shape = concat_shape,
     .kernel = concat_kernel},
    {.name = "Split",
     .doc = "Divides a tensor into num_split equal pieces along an axis, which is the first input.",
     .inputs = {{"split_dim", "int32"}, {"value", "T"}},
     .outputs = {{"output", "T", "num_split"}},
     .attrs = {{"num_split", WEIR_ATTR_INT}, WEIR_MOVABLE_ATTR("T")},
     .shape = split_shape,
     .kernel = split_kernel,
     .cost = split_cost},
    {.name = "Pack",
     .doc = "Stacks tensors of one shape along a new axis.",
     .inputs = {{"values", "T", "N"}},
     .outputs = {{"output", "T"}},
     .attrs = {{"N", WEIR_ATTR_INT}, WEIR_MOVABLE_ATTR("T"), {"axis", WEIR_ATTR_INT, "0"}},
     .shape = pack_shape,
     .kernel = pack_kernel,
     .flags = WEIR_OP_ANY_RANK},
    {.name = "Unpack",
     .doc = "Takes a tensor apart along an axis of size num, which the pieces lack.",
     .inputs = {{"value", "T"}},
     .outputs = {{"output", "T", "num"}},
     .attrs = {{"num", WEIR_ATTR_INT}, WEIR_MOVABLE_ATTR("T"), {"axis", WEIR_ATTR_INT, "0"}},
     .shape = unpack_shape,
     .kernel = unpack_kernel,
     .cost = unpack_cost},
    {.name = "Tile",
     .doc = "Repeats a tensor multiples[i] times along each axis i.",
     .inputs = {{"input", "T"}, {"multiples", "Tmultiples"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("Tmultiples")},
     WEIR_REARRANGES(tile)},
    {.name = "BroadcastTo",
     .doc = "Repeats a tensor to fill a shape, by NumPy's rules of broadcasting.",
     .inputs = {{"input", "T"}, {"shape", "Tidx"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("Tidx")},
     WEIR_REARRANGES(broadcast),
     .flags = WEIR_OP_ANY_RANK},
    {},
};
