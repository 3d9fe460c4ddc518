/* slice.c: the ops that take part of a tensor, by ranges or by indices. */
#include "ops/strided.h"

#define ANY_INDICES (WEIR_INDICES | WEIR_TYPE(WEIR_INT16))

/* What a slice takes along one axis. */
typedef struct {
  int64_t begin, size, step;
} range;

static void walk_ranges(weir_walk *walk, const weir_shape *from, const range *ranges) {
  int64_t stride = 1;
  for (int i = from->rank - 1; i >= 0; stride *= from->dims[i--]) {
    walk->first += (uint64_t)(ranges[i].begin * stride);
    weir_walk_add(walk, ranges[i].size, ranges[i].size > 1 ? ranges[i].step * stride : 0);
  }
}

static weir_status slice(const weir_call *call, weir_shape *shape, weir_walk *walk) {
  const weir_shape *from = &call->inputs[0]->shape;
  const weir_tensor *begins = call->inputs[1], *sizes = call->inputs[2];
  WEIR_TRY(weir_expect_one_per_dimension(call, 1, from->rank));
  WEIR_TRY(weir_expect_one_per_dimension(call, 2, from->rank));
  if (!sizes->data) return weir_shape_of_rank(shape, from->rank);
  WEIR_TRY(weir_shape_input(call, 2, -1, shape));
  range ranges[WEIR_MAX_RANK];
  for (int i = 0; i < from->rank; i++) {
    const int64_t begin = begins->data ? weir_index_at(begins, i) : 0;
    const int64_t limit = from->dims[i] < 0 ? INT64_MAX : from->dims[i];
    if (begin < 0 || begin > limit || shape->dims[i] > limit - begin)
      return WEIR_INVALID("a slice from %" PRId64 " of size %" PRId64
                          " does not lie within axis %d of shape %s",
                          begin, shape->dims[i], i, WEIR_SHAPE_TEXT(from));
    if (shape->dims[i] < 0 && begins->data && from->dims[i] >= 0) shape->dims[i] = limit - begin;
    ranges[i] = (range){begin, shape->dims[i], 1};
  }
  if (walk) walk_ranges(walk, from, ranges);
  return WEIR_OK;
}
WEIR_REARRANGEMENT(slice, false)

/* StridedSlice's attributes, in the order of its definition. */
enum { BEGIN_MASK = 2, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_AXIS_MASK };

/* Whether a mask covers an item, which is one of the things between commas in x[a:b, ..., c]. */
static bool masked(const weir_call *call, int mask, int item) {
  return (uint64_t)call->node->attrs[mask].integer >> item & 1;
}

static int64_t clamp_bound(int64_t bound, int64_t size, bool backwards) {
  if (bound < 0) bound += size;
  return WEIR_MAX(-backwards, WEIR_MIN(bound, size - backwards));
}

/* What an item takes of an axis. Its size is unknown if too little is known. */
static weir_status item_range(const weir_call *call, int item, int axis, range *taken) {
  const weir_tensor *begins = call->inputs[1], *ends = call->inputs[2], *steps = call->inputs[3];
  const weir_shape *from = &call->inputs[0]->shape;
  const int64_t size = from->dims[axis], step = steps->data ? weir_index_at(steps, item) : 1;
  *taken = (range){0, WEIR_UNKNOWN, step};
  if (!step) return WEIR_INVALID("strides[%d] must not be 0", item);
  if (masked(call, SHRINK_AXIS_MASK, item)) {
    if (step < 0) return WEIR_INVALID("strides[%d] must be positive, as its axis is shrunk", item);
    if (size < 0 || !begins->data) return WEIR_OK;
    const int64_t index = weir_index_at(begins, item);
    if (index < -size || index >= size)
      return WEIR_INVALID("slice index %" PRId64 " of dimension %d out of bounds for shape %s",
                          index, axis, WEIR_SHAPE_TEXT(from));
    *taken = (range){index < 0 ? index + size : index, 1, 1};
    return WEIR_OK;
  }
  const bool from_start = masked(call, BEGIN_MASK, item), to_end = masked(call, END_MASK, item);
  if (size < 0 || !steps->data || !(from_start || begins->data) || !(to_end || ends->data))
    return WEIR_OK;
  const bool backwards = step < 0;
  const int64_t start = backwards ? size - 1 : 0, finish = backwards ? -1 : size;
  taken->begin = from_start ? start : clamp_bound(weir_index_at(begins, item), size, backwards);
  const int64_t end = to_end ? finish : clamp_bound(weir_index_at(ends, item), size, backwards);
  const int64_t span = end - taken->begin, sign = backwards ? -1 : 1;
  taken->size = span * sign > 0 ? (span - sign) / step + 1 : 0;
  return WEIR_OK;
}

static weir_status count_items(const weir_call *call, int *items) {
  enum { MOST_ITEMS = 31 }; /* TensorFlow's masks have 32 bits, and it keeps one. */
  int64_t count = WEIR_UNKNOWN;
  for (int input = 1; input <= 3; input++) {
    const weir_shape *shape = &call->inputs[input]->shape;
    if (shape->rank != 1 || !weir_dims_compatible(shape->dims[0], count) ||
        shape->dims[0] > MOST_ITEMS)
      return WEIR_INVALID(
          "'begin', 'end' and 'strides' must be vectors of one length, at most %d, but they have "
          "shapes %s, %s and %s",
          MOST_ITEMS, WEIR_SHAPE_TEXT(&call->inputs[1]->shape),
          WEIR_SHAPE_TEXT(&call->inputs[2]->shape), WEIR_SHAPE_TEXT(&call->inputs[3]->shape));
    count = WEIR_MAX(count, shape->dims[0]);
  }
  *items = (int)count;
  const uint64_t ellipses = (uint64_t)call->node->attrs[ELLIPSIS_MASK].integer;
  if (ellipses & (ellipses - 1)) return WEIR_INVALID("ellipsis_mask may have only one bit set");
  return WEIR_OK;
}

static weir_status strided_slice(const weir_call *call, weir_shape *shape, weir_walk *walk) {
  const weir_shape *from = &call->inputs[0]->shape;
  int items = 0, indexed = 0, ellipsis = 0;
  WEIR_TRY(count_items(call, &items));
  if (items < 0) return WEIR_OK;
  /* Without an ellipsis, there is one after the last item. */
  while (ellipsis < items && !masked(call, ELLIPSIS_MASK, ellipsis)) ellipsis++;
  for (int item = 0; item < items; item++)
    indexed += item != ellipsis && !masked(call, NEW_AXIS_MASK, item);
  if (indexed > from->rank)
    return WEIR_INVALID("the slice indexes %d dimensions, but the input has shape %s", indexed,
                        WEIR_SHAPE_TEXT(from));
  range ranges[WEIR_MAX_RANK] = {};
  shape->rank = 0;
  for (int item = 0, axis = 0; item < items || item == ellipsis; item++) {
    if (item == ellipsis) {
      for (int left = from->rank - indexed; left > 0; left--, axis++) {
        ranges[axis] = (range){0, from->dims[axis], 1};
        WEIR_TRY(weir_shape_append(shape, from->dims[axis]));
      }
    } else if (masked(call, NEW_AXIS_MASK, item)) {
      WEIR_TRY(weir_shape_append(shape, 1));
    } else {
      WEIR_TRY(item_range(call, item, axis, &ranges[axis]));
      if (!masked(call, SHRINK_AXIS_MASK, item))
        WEIR_TRY(weir_shape_append(shape, ranges[axis].size));
      axis++;
    }
  }
  if (walk) walk_ranges(walk, from, ranges);
  return WEIR_OK;
}
WEIR_REARRANGEMENT(strided_slice, false)

/* Checks GatherV2's inputs, and gives its axis and batch_dims counted from the front. */
WEIR_INLINE weir_status gather_layout(const weir_call *call, weir_shape *shape, int *axis,
                                      int *batch_rank) {
  const weir_shape *params = &call->inputs[0]->shape, *indices = &call->inputs[1]->shape;
  if (!params->rank) return weir_bad_input_shape(call, 0, "at least a vector");
  WEIR_TRY(weir_axis_input(call, 2, 0, params->rank, axis));
  const int64_t given = weir_call_attr(call, "batch_dims")->integer;
  if (given < -indices->rank || given > indices->rank)
    return WEIR_INVALID("batch_dims is %" PRId64 ", but 'indices' has only %d dimensions", given,
                        indices->rank);
  const int batch = *batch_rank = (int)(given < 0 ? given + indices->rank : given);
  const int added = indices->rank - batch, rank = params->rank - 1 + added;
  if (*axis < 0 || rank > WEIR_MAX_RANK) return weir_shape_of_rank(shape, rank);
  if (batch > *axis)
    return WEIR_INVALID("batch_dims (%d) must not be more than the axis (%d)", batch, *axis);
  shape->rank = rank;
  for (int i = 0; i < rank; i++)
    shape->dims[i] = i < *axis           ? params->dims[i]
                     : i < *axis + added ? indices->dims[i - *axis + batch]
                                         : params->dims[i - added + 1];
  for (int i = 0; i < batch; i++) {
    if (!weir_dims_compatible(params->dims[i], indices->dims[i]))
      return WEIR_INVALID(
          "with batch_dims %d, 'params' and 'indices' must begin with the same sizes, but they "
          "have shapes %s and %s",
          batch, WEIR_SHAPE_TEXT(params), WEIR_SHAPE_TEXT(indices));
    shape->dims[i] = WEIR_MAX(params->dims[i], indices->dims[i]);
  }
  return WEIR_OK;
}

static weir_status gather_shape(const weir_call *call, int, weir_shape *shape) {
  int axis, batch_rank;
  return gather_layout(call, shape, &axis, &batch_rank);
}

/* `params` is a run of tables, each with `limit` rows. From each, `picks` rows are taken, and each
 * `tables_per_batch` tables share their indices. An item is one row of the result. */
typedef struct {
  const weir_tensor *params, *indices;
  char *to;
  int64_t limit, picks, tables_per_batch, row_bytes;
  atomic_bool out_of_range;
} gathering;

WEIR_INLINE bool gather_rows(const gathering *job, int64_t begin, int64_t end, int64_t bytes) {
  const int64_t picks = job->picks, limit = job->limit;
  const weir_dtype dtype = job->indices->dtype;
  const void *indices = job->indices->data;
  char *to = job->to + begin * bytes;
  int64_t table = begin / picks, pick = begin % picks;
  int64_t batch = table / job->tables_per_batch, in_batch = table % job->tables_per_batch;
  for (int64_t left = end - begin; left; table++, pick = 0) {
    const char *from = (const char *)job->params->data + table * limit * bytes;
    const int64_t count = WEIR_MIN(left, picks - pick), first = batch * picks + pick;
    for (int64_t i = first; i < first + count; i++, to += bytes) {
      const int64_t index = dtype == WEIR_INT32   ? ((const int32_t *)indices)[i]
                            : dtype == WEIR_INT64 ? ((const int64_t *)indices)[i]
                                                  : ((const int16_t *)indices)[i];
      if ((uint64_t)index >= (uint64_t)limit) return false;
      weir_copy_bytes(to, from + index * bytes, bytes);
    }
    left -= count;
    if (++in_batch == job->tables_per_batch) in_batch = 0, batch++;
  }
  return true;
}

static void gather_range(void *context, int64_t begin, int64_t end) {
  gathering *job = context;
  bool in_range;
  switch (job->row_bytes) {
    case 1: in_range = gather_rows(job, begin, end, 1); break;
    case 2: in_range = gather_rows(job, begin, end, 2); break;
    case 4: in_range = gather_rows(job, begin, end, 4); break;
    case 8: in_range = gather_rows(job, begin, end, 8); break;
    default: in_range = gather_rows(job, begin, end, job->row_bytes);
  }
  if (!in_range) atomic_store(&job->out_of_range, true);
}

/* Names the first index that is out of range. There must be one. */
static weir_status bad_index(const weir_tensor *indices, int64_t limit) {
  int64_t at = 0;
  while ((uint64_t)weir_index_at(indices, at) < (uint64_t)limit) at++;
  const int64_t index = weir_index_at(indices, at);
  weir_shape position = indices->shape;
  for (int i = position.rank - 1; i >= 0; at /= indices->shape.dims[i--])
    position.dims[i] = at % indices->shape.dims[i];
  return WEIR_INVALID("indices%s = %" PRId64 " is not in [0, %" PRId64 ")",
                      position.rank ? WEIR_SHAPE_TEXT(&position) : "", index, limit);
}

static weir_status gather_kernel(weir_call *call) {
  const weir_tensor *params = call->inputs[0], *indices = call->inputs[1];
  weir_shape shape;
  int axis = 0, batch_rank = 0;
  WEIR_TRY(gather_layout(call, &shape, &axis, &batch_rank));
  WEIR_TRY(weir_call_allocate(call, 0, &shape));
  const weir_tensor *result = call->outputs[0];
  if (!result->count) return WEIR_OK;
  const int64_t limit = params->shape.dims[axis];
  const int64_t row_bytes = weir_dims_product(&params->shape, axis + 1, params->shape.rank) *
                            (int64_t)weir_dtypes[params->dtype].size;
  if (!params->count) return bad_index(indices, limit);
  if (indices->count == 1 && !axis) { /* How a loop reads its inputs. */
    const int64_t index = weir_index_at(indices, 0);
    if ((uint64_t)index >= (uint64_t)limit) return bad_index(indices, limit);
    weir_copy_bytes(result->data, (const char *)params->data + index * row_bytes, row_bytes);
    return WEIR_OK;
  }
  gathering job = {.params = params,
                   .indices = indices,
                   .to = result->data,
                   .limit = limit,
                   .picks = weir_dims_product(&indices->shape, batch_rank, indices->shape.rank),
                   .tables_per_batch = weir_dims_product(&params->shape, batch_rank, axis),
                   .row_bytes = row_bytes};
  const int64_t rows = weir_dims_product(&params->shape, 0, axis) * job.picks;
  WEIR_TRY(weir_call_split(call, rows, 0.5 + (double)row_bytes / 32, gather_range, &job));
  return atomic_load(&job.out_of_range) ? bad_index(indices, limit) : WEIR_OK;
}

static int64_t gather_cost(const weir_call *call) {
  const int64_t elements = call->inputs[0]->count, picks = call->inputs[1]->count;
  /* For small inputs, a bound is quicker to find than the size of the result. */
  if (picks <= 16 && elements <= 4096) return picks * elements / 64;
  return picks / 2 + weir_cost_of_output(call);
}

#define MASK_ATTR(name) {name, WEIR_ATTR_INT, "0"}

const weir_op weir_slice_ops[] = {
    {.name = "Slice",
     .doc = "Takes size[i] elements from begin[i] along each axis i. A size of -1 takes the rest.",
     .inputs = {{"input", "T"}, {"begin", "Index"}, {"size", "Index"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_TYPE_ATTR("Index", WEIR_INDICES)},
     WEIR_REARRANGES(slice)},
    {.name = "StridedSlice",
     .doc = "Slices as Python does. Bit i of each mask applies to element i of begin, end and "
            "strides.",
     .inputs = {{"input", "T"}, {"begin", "Index"}, {"end", "Index"}, {"strides", "Index"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_MOVABLE_ATTR("T"), WEIR_TYPE_ATTR("Index", ANY_INDICES),
               [BEGIN_MASK] = MASK_ATTR("begin_mask"), [END_MASK] = MASK_ATTR("end_mask"),
               [ELLIPSIS_MASK] = MASK_ATTR("ellipsis_mask"),
               [NEW_AXIS_MASK] = MASK_ATTR("new_axis_mask"),
               [SHRINK_AXIS_MASK] = MASK_ATTR("shrink_axis_mask")},
     WEIR_REARRANGES(strided_slice)},
    {.name = "GatherV2",
     .doc = "Takes the slices of params at the given indices along an axis.",
     .inputs = {{"params", "Tparams"}, {"indices", "Tindices"}, {"axis", "Taxis"}},
     .outputs = {{"output", "Tparams"}},
     .attrs = {{"batch_dims", WEIR_ATTR_INT, "0"},
               WEIR_MOVABLE_ATTR("Tparams"),
               WEIR_TYPE_ATTR("Tindices", ANY_INDICES),
               WEIR_TYPE_ATTR("Taxis", WEIR_INDICES)},
     .shape = gather_shape,
     .kernel = gather_kernel,
     .cost = gather_cost},
    {},
};
