/* origin.c: relates the elements of an output to those of the inputs.
 *
 * One model serves every op: each axis of an input either follows an axis of the output, or goes
 * whole into each element. So a broadcast, a reduction and a matrix product differ only in a table.
 */
#include "origin.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "terminal.h"

enum { WHOLE = -1, MOST_SHOWN = 4 };

/* `names` has a space on both sides of each. */
static bool is_among(const weir_node *node, const char *names) {
  const char *name = node->op->name;
  const size_t length = strlen(name);
  for (const char *at = names; (at = strstr(at + 1, name));)
    if (at[-1] == ' ' && at[length] == ' ') return true;
  return false;
}

#define REDUCTIONS " Sum Prod Mean Max Min "

bool origin_is_possible(const weir_node *node) {
  const char *first_type = node->op->inputs[0].type;
  if (node->op->role != WEIR_ROLE_COMPUTE) return false;
  if (first_type && (!strcmp(first_type, "resource") || !strcmp(first_type, "variant")))
    return false;
  return !is_among(node,
                   " Reshape ExpandDims Squeeze CheckNumerics CheckNumericsV2 EnsureShape Print "
                   " Transpose ConcatV2 Split Pack Unpack Slice StridedSlice GatherV2 Tile Fill "
                   " ZerosLike OnesLike BroadcastTo Select SelectV2 Maximum Minimum ClipByValue "
                   " Neg Abs Sign Tanh Sigmoid Relu Floor Ceil Round VariableV2 Assign ");
}

bool updates_variable(const weir_node *node) {
  return is_among(node, " AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp ");
}

/* ---- Which elements go where ---- */

typedef struct relation {
  const weir_tensor *tensor; /* The input, or nullptr if its elements are no operands. */
  const weir_shape *shape;
  int follows[WEIR_MAX_RANK]; /* By axis: an axis of the output, or WHOLE. */
} relation;

static void follow_from(relation *related, int first) {
  for (int i = 0; i < related->shape->rank; i++) related->follows[i] = first + i;
}

static void relate_reduction(const computation *made, relation *related) {
  const weir_tensor *axes = made->node->input_count > 1 ? made->inputs[1].tensor : nullptr;
  const int rank = related->shape->rank;
  if (!axes || !rank) return;
  follow_from(related, 0);
  for (int64_t i = 0; i < weir_tensor_count(axes); i++)
    related->follows[((int)weir_tensor_number(axes, i) + rank) % rank] = WHOLE;
  if (weir_tensor_shape(made->output)->rank == rank) return; /* keep_dims */
  for (int i = 0, kept = 0; i < rank; i++)
    if (related->follows[i] != WHOLE) related->follows[i] = kept++;
}

static bool broadcasts(const weir_node *node) {
  return node->op->elementwise || updates_variable(node) ||
         is_among(node, " AddN BiasAdd Cast _FusedMatMul ClipByValue Select SelectV2 ");
}

bool origin_is_exact(const weir_node *node) {
  return broadcasts(node) || is_among(node, REDUCTIONS "L2Loss Softmax LogSoftmax MatMul ");
}

static relation relate(const computation *made, int input) {
  const weir_node *node = made->node;
  const weir_tensor *tensor = made->inputs[input].tensor;
  const weir_shape *result = weir_tensor_shape(made->output);
  if (!tensor || weir_tensor_dtype(tensor) >= WEIR_STRING || (input && is_among(node, REDUCTIONS)))
    return (relation){};
  relation related = {tensor, weir_tensor_shape(tensor)};
  const int rank = related.shape->rank;
  const weir_attr *format = weir_node_attr(node, "data_format");
  for (int i = 0; i < rank; i++) related.follows[i] = WHOLE;
  if (is_among(node, REDUCTIONS)) {
    relate_reduction(made, &related);
  } else if (is_among(node, " Softmax LogSoftmax ")) {
    for (int i = 0; i < rank - 1; i++) related.follows[i] = i;
  } else if (is_among(node, " MatMul _FusedMatMul ") && input < 2) {
    related.follows[input ^ weir_node_attr(node, input ? "transpose_b" : "transpose_a")->flag] =
        input;
  } else if (is_among(node, " BiasAdd ") && input && format && !strcmp(format->text, "NCHW")) {
    follow_from(&related, 1);
  } else if (broadcasts(node)) {
    follow_from(&related, result->rank - rank);
  }
  return related;
}

/* The elements of one input that go into one element of the output. */
typedef struct operands {
  relation related;
  int64_t position[WEIR_MAX_RANK]; /* On the axes that are not WHOLE. */
  int64_t count;
} operands;

static operands operands_of(const computation *made, int64_t element, int input) {
  operands found = {relate(made, input)};
  if (!found.related.tensor) return found;
  int64_t position[WEIR_MAX_RANK] = {};
  position_of(weir_tensor_shape(made->output), element, position);
  found.count = 1;
  for (int i = 0; i < found.related.shape->rank; i++) {
    if (found.related.follows[i] == WHOLE)
      found.count *= found.related.shape->dims[i];
    else if (found.related.shape->dims[i] > 1)
      found.position[i] = position[found.related.follows[i]];
  }
  return found;
}

/* Which element of the input the `nth` of them is. */
static int64_t operand(const operands *all, int64_t nth) {
  const weir_shape *shape = all->related.shape;
  int64_t element = 0, stride = 1;
  for (int i = shape->rank - 1; i >= 0; stride *= shape->dims[i--]) {
    const bool whole = all->related.follows[i] == WHOLE;
    element += stride * (whole ? nth % shape->dims[i] : all->position[i]);
    if (whole) nth /= shape->dims[i];
  }
  return element;
}

static double operand_value(const operands *all, int64_t nth) {
  return weir_tensor_number(all->related.tensor, operand(all, nth));
}

/* ---- Finding an origin, in time that grows with the tensors and not with the op's work ---- */

/* Walks a shape in row-major order, and keeps the sum of its coordinates times `strides`. */
typedef struct odometer {
  const weir_shape *shape;
  int64_t strides[WEIR_MAX_RANK], position[WEIR_MAX_RANK], sum;
} odometer;

static void advance(odometer *walk) {
  for (int i = walk->shape->rank - 1; i >= 0; i--) {
    walk->sum += walk->strides[i];
    if (++walk->position[i] < walk->shape->dims[i]) return;
    walk->sum -= walk->strides[i] * walk->shape->dims[i];
    walk->position[i] = 0;
  }
}

/* An input's elements fall into groups that go to the same places. Makes the sums of `in` and `out`
 * give an element's group, and returns how many there are. */
static int64_t group(const computation *made, const relation *related, odometer *in,
                     odometer *out) {
  *in = (odometer){related->shape};
  *out = (odometer){weir_tensor_shape(made->output)};
  int64_t group_count = 1;
  for (int i = related->shape->rank - 1; i >= 0; i--) {
    if (related->follows[i] == WHOLE || related->shape->dims[i] == 1) continue;
    in->strides[i] = out->strides[related->follows[i]] = group_count;
    group_count *= related->shape->dims[i];
  }
  return group_count;
}

/* Clears those of the output's `kinds` that an input accounts for. */
static weir_status excuse(const computation *made, int input, bool from_infinity, uint8_t *kinds) {
  const relation related = relate(made, input);
  if (!related.tensor || weir_tensor_find_first(related.tensor, WEIR_CHECK_ABNORMAL) < 0)
    return WEIR_OK;
  odometer in, out;
  uint8_t *excused = calloc(group(made, &related, &in, &out), 1);
  if (!excused) return out_of_memory();
  const unsigned by_infinity = from_infinity ? WEIR_CHECK_INF : WEIR_CHECK_ABNORMAL;
  for (int64_t i = 0, count = weir_tensor_count(related.tensor); i < count; i++, advance(&in)) {
    const unsigned kind = kind_at(related.tensor, i);
    if (kind) excused[in.sum] |= kind == WEIR_CHECK_NAN ? WEIR_CHECK_ABNORMAL : by_infinity;
  }
  for (int64_t i = 0, count = weir_tensor_count(made->output); i < count; i++, advance(&out))
    kinds[i] &= ~excused[out.sum];
  free(excused);
  return WEIR_OK;
}

weir_status origin_find(const computation *made, bool from_infinity, int64_t *element,
                        uint8_t *marks) {
  const int64_t first = weir_tensor_find_first(made->output, WEIR_CHECK_ABNORMAL);
  const int64_t count = weir_tensor_count(made->output);
  *element = -1;
  if (first < 0) return WEIR_OK;
  uint8_t *kinds = marks ? marks : calloc(count, 1);
  if (!kinds) return out_of_memory();
  for (int64_t i = first; i < count; i++) kinds[i] = kind_at(made->output, i);
  weir_status status = WEIR_OK;
  for (int i = 0; i < made->node->input_count && !status; i++)
    status = excuse(made, i, from_infinity, kinds);
  for (int64_t i = first; i < count && !status && *element < 0; i++)
    if (kinds[i]) *element = i;
  if (!marks) free(kinds);
  return status;
}

weir_status origin_sources(const computation *made, int input, const uint16_t *labels, int bit,
                           int64_t *sources) {
  const relation related = relate(made, input);
  odometer in, out;
  /* By group and kind: one past its first element. */
  int64_t (*firsts)[KINDS] = calloc(group(made, &related, &in, &out), sizeof *firsts);
  if (!firsts) return out_of_memory();
  for (int64_t i = 0, count = weir_tensor_count(related.tensor); i < count; i++, advance(&in)) {
    const unsigned kind = !labels || labels[i] >> bit & 1 ? kind_at(related.tensor, i) : 0;
    if (kind && !firsts[in.sum][kind_index(kind)]) firsts[in.sum][kind_index(kind)] = i + 1;
  }
  for (int64_t i = 0, count = weir_tensor_count(made->output); i < count; i++, advance(&out))
    sources[i] = nearest_kind(firsts[out.sum], kind_at(made->output, i));
  free(firsts);
  return WEIR_OK;
}

/* ---- Words ---- */

static void put_range(FILE *stream, const operands *all) {
  int64_t least = 0, most = 0, nans = 0;
  for (int64_t i = 0; i < all->count; i++) {
    const double value = operand_value(all, i);
    nans += isnan(value) != 0;
    if (!isnan(value) && !(value >= operand_value(all, least))) least = i;
    if (!isnan(value) && !(value <= operand_value(all, most))) most = i;
  }
  fprintf(stream, "%" PRId64 " values from ", all->count);
  put_element(stream, all->related.tensor, operand(all, least));
  fputs(" to ", stream);
  put_element(stream, all->related.tensor, operand(all, most));
  if (nans) fprintf(stream, " with %" PRId64 " nan", nans);
}

static void put_operands(FILE *stream, const operands *all) {
  if (all->count > MOST_SHOWN) {
    put_range(stream, all);
    return;
  }
  if (all->count != 1) fputc('[', stream);
  for (int64_t i = 0; i < all->count; i++) {
    if (i) fputs(", ", stream);
    put_element(stream, all->related.tensor, operand(all, i));
  }
  if (all->count != 1) fputc(']', stream);
}

static const char *operator_of(const weir_node *node) {
  if (is_among(node, " Add AddV2 AddN BiasAdd AssignAdd AssignAddVariableOp ")) return " + ";
  if (is_among(node, " Sub AssignSub AssignSubVariableOp ")) return " - ";
  if (is_among(node, " Div RealDiv ")) return " / ";
  return is_among(node, " Mul ") ? " * " : nullptr;
}

void put_origin(FILE *stream, const computation *made, int64_t element) {
  const weir_node *node = made->node;
  const char *sign = operator_of(node);
  const char *name = is_among(node, " Cast ") ? weir_dtype_name(node->dtypes[0]) : node->op->name;
  for (; !sign && *name; name++) fputc(tolower((unsigned char)*name), stream);
  if (!sign) fputc('(', stream);
  for (int i = 0, shown = 0; i < node->input_count && shown <= 2 * MOST_SHOWN; i++) {
    const operands all = operands_of(made, element, i);
    if (!all.related.tensor) continue;
    if (shown) fputs(sign ? sign : ", ", stream);
    if (shown++ < 2 * MOST_SHOWN)
      put_operands(stream, &all);
    else
      fputs("...", stream);
  }
  if (!sign) fputc(')', stream);
  put_at(stream, made->output, element);
}

void put_origin_inputs(FILE *stream, const computation *made, int64_t element) {
  for (int i = 0, shown = 0; i < made->node->input_count && shown < 2 * MOST_SHOWN; i++) {
    const weir_edge *edge = &made->node->inputs[i];
    const operands all = operands_of(made, element, i);
    if (!all.related.tensor || edge->output == WEIR_IMMEDIATE) continue;
    fprintf(stream, "%s%s", shown++ ? " and " : ", from ", edge->node->name);
    if (edge->output) fprintf(stream, ":%d", edge->output);
    const int rank = all.related.shape->rank;
    for (int axis = 0; axis < rank; axis++) {
      fputs(axis ? ", " : "[", stream);
      if (all.related.follows[axis] == WHOLE)
        fputc(':', stream);
      else
        fprintf(stream, "%" PRId64, all.position[axis]);
    }
    if (rank) fputc(']', stream);
  }
}
