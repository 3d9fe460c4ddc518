/* fill.c: the ops that make a tensor from a rule: one value, a progression, or where to look. */
#include <math.h>

#include "core/convert.h"
#include "core/scan.h"
#include "ops/strided.h"
#include "ops/variant.h"

static weir_status fill_output(weir_call *call, const void *element) {
  WEIR_TRY(weir_call_output(call, 0));
  const weir_tensor *result = call->outputs[0];
  weir_walk walk;
  weir_walk_begin(&walk);
  weir_walk_add(&walk, result->count, 0);
  return weir_walk_copy(call, &walk, weir_dtypes[result->dtype].size, element, result->data);
}

static weir_status fill_shape(const weir_call *call, int, weir_shape *shape) {
  WEIR_TRY(weir_expect_single(call, 1, 1));
  return weir_shape_input(call, 0, 0, shape);
}

static weir_status fill_kernel(weir_call *call) { return fill_output(call, call->inputs[1]->data); }

static weir_status zeros_like_kernel(weir_call *call) {
  if (call->node->dtypes[0] == WEIR_VARIANT) return weir_variant_zeros_kernel(call);
  if (call->node->dtypes[0] == WEIR_RESOURCE)
    return weir_fail(WEIR_UNIMPLEMENTED, "ZerosLike of a resource is not implemented");
  return fill_output(call, &(uint64_t){0});
}

static weir_status ones_like_kernel(weir_call *call) {
  alignas(double) char one[sizeof(double)];
  WEIR_TRY(weir_convert_integer(call->node->dtypes[0], one, 0, 1));
  return fill_output(call, one);
}

/* Range counts and steps in the arithmetic of its own dtype, as TensorFlow does. */
static double rounded(weir_dtype dtype, double value) {
  alignas(double) char element[sizeof(double)];
  weir_store_float(dtype, element, 0, value);
  return weir_load_number(dtype, element, 0);
}

static weir_status wrong_way(bool down) {
  return WEIR_INVALID("with a %s delta, start must be at %s limit", down ? "negative" : "positive",
                      down ? "least" : "most");
}

static weir_status count_integers(weir_tensor *const *inputs, uint64_t *count) {
  const int64_t start = weir_index_at(inputs[0], 0), limit = weir_index_at(inputs[1], 0);
  const int64_t delta = weir_index_at(inputs[2], 0);
  const bool down = delta < 0;
  if (down ? start < limit : start > limit)
    return weir_status_suffix(wrong_way(down), ", but they are %" PRId64 " and %" PRId64, start,
                              limit);
  const uint64_t span = down ? (uint64_t)start - limit : (uint64_t)limit - start;
  *count = span ? (span - 1) / (down ? -(uint64_t)delta : (uint64_t)delta) + 1 : 0;
  return WEIR_OK;
}

static weir_status count_floats(weir_tensor *const *inputs, uint64_t *count) {
  const weir_dtype dtype = inputs[0]->dtype;
  const double start = weir_tensor_number(inputs[0], 0), limit = weir_tensor_number(inputs[1], 0);
  const double delta = weir_tensor_number(inputs[2], 0);
  if (isnan(start) || isnan(limit) || isnan(delta))
    return WEIR_INVALID("start, limit and delta must not be NaN");
  if (delta < 0 ? start < limit : start > limit) return wrong_way(delta < 0);
  const double steps = ceil(fabs(rounded(dtype, rounded(dtype, limit - start) / delta)));
  *count = steps < 0x1p63 ? (uint64_t)steps : UINT64_MAX;
  return WEIR_OK;
}

static weir_status range_shape(const weir_call *call, int, weir_shape *shape) {
  weir_tensor *const *inputs = call->inputs;
  for (int i = 0; i < 3; i++) WEIR_TRY(weir_expect_single(call, i, 1));
  if (inputs[2]->data && weir_tensor_number(inputs[2], 0) == 0)
    return WEIR_INVALID("delta must not be 0");
  if (!inputs[0]->data || !inputs[1]->data || !inputs[2]->data) return weir_shape_of_rank(shape, 1);
  uint64_t count = 0;
  WEIR_TRY(weir_dtype_in(inputs[0]->dtype, WEIR_FLOATS) ? count_floats(inputs, &count)
                                                        : count_integers(inputs, &count));
  if (count > INT64_MAX) return WEIR_INVALID("the range has too many elements to count");
  shape->rank = 1;
  shape->dims[0] = (int64_t)count;
  return WEIR_OK;
}

WEIR_VECTORIZED(void, progress, (const weir_call *call, int64_t begin, int64_t end),
                (call, begin, end)) {
  const weir_tensor *start = call->inputs[0], *delta = call->inputs[2];
  const weir_dtype dtype = start->dtype;
  void *out = call->outputs[0]->data;
#define PROGRESS(T)                                                            \
  {                                                                            \
    const T first = *(const T *)start->data, step = *(const T *)delta->data;   \
    for (int64_t i = begin; i < end; i++) ((T *)out)[i] = first + (T)i * step; \
  }                                                                            \
  break
  switch (dtype) {
    case WEIR_INT32: PROGRESS(uint32_t);
    case WEIR_INT64: PROGRESS(uint64_t);
    case WEIR_FLOAT32: PROGRESS(float);
    case WEIR_FLOAT64: PROGRESS(double);
    default:
      for (int64_t i = begin; i < end; i++) {
        if (weir_dtype_in(dtype, WEIR_FLOATS)) {
          const double offset = rounded(dtype, (double)i) * weir_tensor_number(delta, 0);
          weir_store_float(dtype, out, i, weir_tensor_number(start, 0) + rounded(dtype, offset));
        } else {
          weir_store_integer(dtype, out, i, weir_index_at(start, 0) + i * weir_index_at(delta, 0));
        }
      }
  }
}

static void progress_range(void *call, int64_t begin, int64_t end) {
  progress[weir_vector_level()](call, begin, end);
}

static weir_status range_kernel(weir_call *call) {
  WEIR_TRY(weir_call_output(call, 0));
  return weir_call_split(call, call->outputs[0]->count, 0.1, progress_range, call);
}

static const weir_checker not_zero = WEIR_CHECK_NEGATIVE | WEIR_CHECK_POSITIVE | WEIR_CHECK_NAN;
enum { BLOCK = 1024 };

static weir_status where_shape(const weir_call *call, int, weir_shape *shape) {
  const weir_tensor *input = call->inputs[0];
  if (!input->shape.rank) return weir_bad_input_shape(call, 0, "at least a vector");
  shape->rank = 2;
  shape->dims[0] =
      weir_values_known(input) ? weir_scan(input, not_zero, 0, input->count) : WEIR_UNKNOWN;
  shape->dims[1] = input->shape.rank;
  return WEIR_OK;
}

/* Lists the offsets from `begin` of the elements that are not zero, with no branch to mispredict.
 */
static int list_nonzero(const weir_tensor *input, int64_t begin, int count, int *offsets) {
  const int sign_bits = weir_dtype_in(input->dtype, WEIR_FLOATS);
  ptrdiff_t found = 0;
#define LIST_NONZERO(T)                                             \
  _Pragma("GCC unroll 4") for (int i = 0; i < count; i++) {         \
    T bits;                                                         \
    memcpy(&bits, (const T *)input->data + begin + i, sizeof bits); \
    offsets[found] = i;                                             \
    found += (bits & (T)((T) - 1 >> sign_bits)) != 0;               \
  }                                                                 \
  return (int)found
  switch (weir_dtypes[input->dtype].size) {
    case 1: LIST_NONZERO(uint8_t);
    case 2: LIST_NONZERO(uint16_t);
    case 4: LIST_NONZERO(uint32_t);
    default: LIST_NONZERO(uint64_t);
  }
}

static weir_status where_kernel(weir_call *call) {
  WEIR_TRY(weir_call_output(call, 0));
  const weir_tensor *input = call->inputs[0];
  const int last = input->shape.rank - 1;
  const int64_t *dims = input->shape.dims, width = dims[last];
  int64_t *out = call->outputs[0]->data;
  int64_t position[WEIR_MAX_RANK] = {}, row_start = 0; /* Of the latest row with a match. */
  int found = 1;
  for (int64_t begin = 0; begin < input->count; begin += BLOCK) {
    int offsets[BLOCK];
    const int count = (int)WEIR_MIN(BLOCK, input->count - begin);
    /* A scan passes quickly over zeros, which are likely after a block of them. */
    if (!found && !weir_scan(input, not_zero, begin, begin + count)) continue;
    found = list_nonzero(input, begin, count, offsets);
    for (int i = 0; i < found && !last; i++) *out++ = begin + offsets[i];
    for (int i = 0; i < found && last; i++) {
      const int64_t at = begin + offsets[i];
      for (; at - row_start >= width; row_start += width)
        for (int axis = last - 1; axis >= 0 && ++position[axis] == dims[axis]; axis--)
          position[axis] = 0;
      for (int axis = 0; axis <= last; axis++)
        *out++ = axis < last ? position[axis] : at - row_start;
    }
  }
  return WEIR_OK;
}

static int64_t where_cost(const weir_call *call) { return call->inputs[0]->count; }

const weir_op weir_fill_ops[] = {
    {.name = "Fill",
     .doc = "Makes a tensor of shape dims whose elements all have one value.",
     .inputs = {{"dims", "index_type"}, {"value", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_INDEX_ATTR("index_type")},
     .shape = fill_shape,
     .kernel = fill_kernel,
     .cost = weir_cost_of_output},
    {.name = "Range",
     .doc = "Counts from start towards limit, which is left out, in steps of delta.",
     .inputs = {{"start", "Tidx"}, {"limit", "Tidx"}, {"delta", "Tidx"}},
     .outputs = {{"output", "Tidx"}},
     .attrs = {{"Tidx", WEIR_ATTR_TYPE, "\"int32\"", WEIR_SIGNED | WEIR_FLOATS}},
     .shape = range_shape,
     .kernel = range_kernel,
     .cost = weir_cost_of_output,
     .flags = WEIR_OP_ANY_RANK},
    {.name = "ZerosLike",
     .doc = "Gives zeros, or empty strings, in the shape and dtype of its input.",
     .inputs = {{"x", "T"}},
     .outputs = {{"y", "T"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T")},
     .shape = weir_shape_of_input,
     .kernel = zeros_like_kernel},
    {.name = "OnesLike",
     .doc = "Gives ones in the shape and dtype of its input.",
     .inputs = {{"x", "T"}},
     .outputs = {{"y", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL))},
     .shape = weir_shape_of_input,
     .kernel = ones_like_kernel},
    {.name = "Where",
     .doc = "Gives a row of coordinates for each element that is true, or not zero.",
     .inputs = {{"input", "T"}},
     .outputs = {{"index", "int64"}},
     .attrs = {{"T", WEIR_ATTR_TYPE, "\"bool\"", WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL)}},
     .shape = where_shape,
     .kernel = where_kernel,
     .cost = where_cost,
     .flags = WEIR_OP_ANY_RANK},
    {},
};
