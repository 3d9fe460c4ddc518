/* reduce.c: the ops that fold some of a tensor's axes away.
 *
 * Neighbouring axes that are both kept or both reduced are merged. A pass then sees its input as
 * [outer, length, inner] and folds the middle. A long middle is cut into chunks, whose totals the
 * next pass folds in turn. That keeps a sum accurate and gives threads their work, and as the cuts
 * depend on the shape alone, so does the result. */
#include "core/vector.h"
#include "ops/extreme.h"
#include "ops/fold.h"
#include "ops/formula.h"
#include "ops/strided.h"

enum {
  TILE = 1024,   /* Totals that are made at a time. */
  CHUNK = 16384, /* Elements in a chunk, unless it would have fewer than CHUNK_ROWS rows. */
  CHUNK_ROWS = 128,
  NARROW = 32, /* Rows up to this width are folded several abreast, to fill the vectors. */
  ABREAST = 16
};

typedef struct {
  const weir_fold *first, *later; /* By dtype: for the elements, and for their totals. */
  enum { UNDIVIDED, AVERAGED, HALVED } ending;
} reduction;

typedef struct {
  const weir_fold *fold, *later;
  const weir_tensor *input, *result;
  int64_t outer, length, inner;
  int64_t chunk, chunks, tiles;
  int64_t divisor; /* 1 in every pass but the last. */
} pass;

/* Room for totals of any dtype. */
typedef union {
  alignas(64) int64_t integers[TILE];
  double doubles[TILE];
} totals_buffer;

static const void *element_at(const weir_tensor *tensor, int64_t index) {
  return (const char *)tensor->data + index * weir_dtypes[tensor->dtype].size;
}

/* The mean of no integers is 0, and of no floats NaN. */
static void divide(totals_buffer *totals, weir_dtype dtype, int64_t count, int64_t divisor) {
  if (dtype == WEIR_FLOAT64)
    for (int64_t i = 0; i < count; i++) totals->doubles[i] /= (double)divisor;
  else if (divisor)
    for (int64_t i = 0; i < count; i++) totals->integers[i] /= divisor;
}

static inline void deliver(const weir_tensor *result, int64_t first, totals_buffer *totals,
                           weir_dtype dtype, int64_t count, int64_t divisor) {
  /* A float32 sum overflows before it is divided, as in TensorFlow. */
  for (int64_t i = 0; divisor != 1 && result->dtype == WEIR_FLOAT32 && i < count; i++)
    totals->doubles[i] = (float)totals->doubles[i];
  if (divisor != 1) divide(totals, dtype, count, divisor);
  weir_convert(result->dtype, (void *)element_at(result, first), dtype, totals, count);
}

static void fold_columns(const pass *job, totals_buffer *totals, int64_t first, int64_t rows,
                         int64_t width) {
  const int level = weir_vector_level();
  const void *data = element_at(job->input, first);
  if (job->inner > NARROW || rows < 2 * ABREAST) {
    job->fold->columns[level](totals, data, rows, job->inner, width, true);
    return;
  }
  totals_buffer wide;
  const int64_t left = rows % ABREAST;
  job->fold->columns[level](&wide, data, rows / ABREAST, ABREAST * width, ABREAST * width, true);
  job->fold->columns[level](&wide, element_at(job->input, first + (rows - left) * width), 1, 0,
                            left * width, false);
  job->later->columns[level](totals, &wide, ABREAST, width, width, true);
}

/* An item is a tile of the columns of one chunk. */
static void fold_chunks(void *context, int64_t begin, int64_t end) {
  const pass *job = context;
  totals_buffer totals;
  int64_t tile = begin % job->tiles, chunk = begin / job->tiles % job->chunks;
  int64_t outer = begin / job->tiles / job->chunks;
  for (int64_t item = begin; item < end; item++) {
    const int64_t row = chunk * job->chunk, rows = WEIR_MIN(job->chunk, job->length - row);
    const int64_t column = tile * TILE, width = WEIR_MIN(TILE, job->inner - column);
    const int64_t first = (outer * job->length + row) * job->inner + column;
    if (job->inner == 1)
      job->fold->rows[weir_vector_level()](&totals, element_at(job->input, first), 1, rows);
    else
      fold_columns(job, &totals, first, rows, width);
    deliver(job->result, (outer * job->chunks + chunk) * job->inner + column, &totals,
            job->fold->total_dtype, width, job->divisor);
    if (++tile == job->tiles) tile = 0, chunk++;
    if (chunk == job->chunks) chunk = 0, outer++;
  }
}

/* An item is a whole row, no longer than a chunk. */
static void fold_rows(void *context, int64_t begin, int64_t end) {
  const pass *job = context;
  totals_buffer totals;
  for (int64_t row = begin; row < end; row += TILE) {
    const int64_t count = WEIR_MIN(TILE, end - row);
    const void *data = element_at(job->input, row * job->length);
    weir_fold_rows(job->fold, job->input->dtype, &totals, data, count, job->length);
    deliver(job->result, row, &totals, job->fold->total_dtype, count, job->divisor);
  }
}

static weir_status run_pass(const weir_call *call, pass *job) {
  if (job->inner == 1 && job->chunks == 1)
    return weir_call_split(call, job->outer, 1 + (double)job->length / 16, fold_rows, job);
  job->tiles = (job->inner - 1) / TILE + 1;
  const double elements = (double)(WEIR_MIN(job->chunk, job->length) * WEIR_MIN(job->inner, TILE));
  return weir_call_split(call, job->outer * job->chunks * job->tiles, 10 + elements / 16,
                         fold_chunks, job);
}

/* Merges neighbours, so that the dimensions at even places are kept and those between reduced. */
static int merge_axes(const weir_shape *shape, unsigned axes, int64_t *sizes) {
  int last = 0;
  sizes[0] = sizes[1] = 1;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] == 1) continue;
    if ((axes >> i & 1) != (unsigned)last % 2) sizes[++last] = 1;
    sizes[last] *= shape->dims[i];
  }
  return last + 1;
}

/* Lays out a pass over the longest reduced dimension, which leaves the least for the next one. */
static void plan_pass(pass *job, int64_t *sizes, int rank) {
  int axis = 1;
  for (int i = 3; i < rank; i += 2)
    if (sizes[i] >= sizes[axis]) axis = i;
  job->outer = job->inner = 1;
  for (int i = 0; i < axis; i++) job->outer *= sizes[i];
  for (int i = axis + 1; i < rank; i++) job->inner *= sizes[i];
  job->length = sizes[axis];
  job->chunk = WEIR_MAX(CHUNK_ROWS, CHUNK / job->inner);
  sizes[axis] = job->chunks = (job->length - 1) / job->chunk + 1;
}

static weir_status run_passes(weir_call *call, const weir_tensor *input, const reduction *kind,
                              unsigned axes, int64_t divisor) {
  weir_recycler *recycler = call->services->recycler;
  pass job = {.input = input, .fold = &kind->first[input->dtype]};
  job.later = &kind->later[job.fold->total_dtype];
  int64_t sizes[WEIR_MAX_RANK + 1];
  const int rank = merge_axes(&job.input->shape, axes, sizes);
  weir_tensor *partial = nullptr;
  weir_status status = WEIR_OK;
  for (bool last = false; !last && !status;) {
    plan_pass(&job, sizes, rank);
    const weir_shape shape = {1, {job.outer * job.chunks * job.inner}};
    last = shape.dims[0] == call->outputs[0]->count;
    weir_tensor *next = nullptr;
    if (!last) status = weir_tensor_allocate(recycler, job.fold->total_dtype, &shape, &next);
    job.result = last ? call->outputs[0] : next;
    job.divisor = last ? divisor : 1;
    if (!status) status = run_pass(call, &job);
    weir_tensor_recycle(recycler, partial);
    job.input = partial = next;
    job.fold = job.later;
  }
  weir_tensor_recycle(recycler, partial);
  return status;
}

/* Gives the set of axes, too. */
WEIR_INLINE weir_status reduced_shape(const weir_call *call, weir_shape *shape, unsigned *axes) {
  const weir_shape *from = &call->inputs[0]->shape;
  const weir_tensor *list = call->node->input_count > 1 ? call->inputs[1] : nullptr;
  const bool keep = weir_call_attr(call, "keep_dims")->flag;
  *axes = list ? 0 : ~0U;
  if (from->rank < 0) return weir_shape_of_rank(shape, list || keep ? WEIR_UNKNOWN : 0);
  if (list && !weir_values_known(list)) {
    const int64_t count = weir_shape_count(&list->shape);
    if (count > from->rank)
      return WEIR_INVALID("%" PRId64 " axes cannot be reduced in shape %s", count,
                          WEIR_SHAPE_TEXT(from));
    return weir_shape_of_rank(shape, keep        ? from->rank
                                     : count < 0 ? WEIR_UNKNOWN
                                                 : from->rank - count);
  }
  for (int64_t i = 0; list && list->data && i < list->count; i++) {
    int axis;
    WEIR_TRY(weir_axis_resolve(weir_index_at(list, i), from->rank, &axis));
    if (*axes >> axis & 1) return WEIR_INVALID("axis %d is listed twice", axis);
    *axes |= 1U << axis;
  }
  weir_shape_without(shape, from, *axes, keep);
  return WEIR_OK;
}

static weir_status reduce_shape(const weir_call *call, int, weir_shape *shape) {
  unsigned axes;
  return reduced_shape(call, shape, &axes);
}

/* Fills the output, each of whose elements comes from `length` of the input's. */
WEIR_INLINE weir_status fold_axes(weir_call *call, const weir_tensor *input, const reduction *kind,
                                  unsigned axes, int64_t length) {
  const weir_tensor *result = call->outputs[0];
  const int64_t divisor = kind->ending == AVERAGED ? length : kind->ending == HALVED ? 2 : 1;
  const weir_fold *fold = &kind->first[input->dtype];
  if (result->count == 1 && length <= CHUNK) {
    totals_buffer total;
    const bool finished = divisor == 1 && fold->total_dtype == result->dtype;
    fold->rows[weir_vector_level()](finished ? result->data : &total, input->data, 1, length);
    if (!finished) deliver(result, 0, &total, fold->total_dtype, 1, divisor);
    return WEIR_OK;
  }
  if (input->count) return run_passes(call, input, kind, axes, divisor);
  /* Rows of nothing give the operation's identity. */
  pass job = {.fold = fold, .input = input, .result = result, .divisor = divisor};
  return weir_call_split(call, result->count, 1, fold_rows, &job);
}

static weir_status reduce_to(weir_call *call, const reduction *kind, const weir_shape *shape,
                             unsigned axes) {
  const weir_tensor *input = call->inputs[0];
  int64_t length = 1;
  for (int i = 0; i < input->shape.rank; i++) length *= axes >> i & 1 ? input->shape.dims[i] : 1;
  if (length == 1 && kind->ending != HALVED) return weir_call_part(call, 0, 0, shape, 0);
  WEIR_TRY(weir_call_allocate(call, 0, shape));
  if (input->dtype != WEIR_FLOAT16) return fold_axes(call, input, kind, axes, length);
  weir_tensor *wide; /* Only a Cast's loop widens float16 quickly. */
  weir_status status = weir_call_widen(call, input, &wide);
  if (!status) status = fold_axes(call, wide, kind, axes, length);
  weir_tensor_recycle(call->services->recycler, wide);
  return status;
}

static weir_status reduce(weir_call *call, const reduction *kind) {
  weir_shape shape;
  unsigned axes;
  WEIR_TRY(reduced_shape(call, &shape, &axes));
  return reduce_to(call, kind, &shape, axes);
}

#define KERNEL(name, folds, ending)                       \
  static weir_status name##_kernel(weir_call *call) {     \
    static const reduction kind = {folds, folds, ending}; \
    return reduce(call, &kind);                           \
  }
KERNEL(sum, weir_sum_folds, UNDIVIDED)
KERNEL(mean, weir_sum_folds, AVERAGED)
KERNEL(product, weir_product_folds, UNDIVIDED)
KERNEL(maximum, weir_maximum_folds, UNDIVIDED)
KERNEL(minimum, weir_minimum_folds, UNDIVIDED)

static weir_status l2_loss_kernel(weir_call *call) {
  static const reduction kind = {weir_square_folds, weir_sum_folds, HALVED};
  return reduce_to(call, &kind, &weir_scalar_shape, ~0U);
}

/* An empty input can have a large result. */
static int64_t reduce_cost(const weir_call *call) {
  return call->inputs[0]->count ? call->inputs[0]->count / 16 : weir_cost_of_output(call);
}

#define REDUCTION(op_name, function, type, text, ...)                            \
  {.name = (op_name),                                                            \
   .doc = text " Without reduction_indices, it reduces every axis.",             \
   .inputs = {{"input", type}, {"reduction_indices", "Tidx", .optional = true}}, \
   .outputs = {{"output", type}},                                                \
   .attrs = {{"keep_dims", WEIR_ATTR_BOOL, "false"}, __VA_ARGS__},               \
   .shape = reduce_shape,                                                        \
   .kernel = (function),                                                         \
   .cost = reduce_cost,                                                          \
   .flags = WEIR_OP_ANY_RANK}
#define OF_NUMBERS(name, function, text) \
  REDUCTION(name, function, "T", text, WEIR_TYPE_ATTR("T", WEIR_NUMBERS), WEIR_INDEX_ATTR("Tidx"))
#define OF_BOOLS(name, function, text) \
  REDUCTION(name, function, "bool", text, WEIR_INDEX_ATTR("Tidx"))

#define ARG_EXTREME(op_name, function, indices, text)                  \
  {.name = (op_name),                                                  \
   .doc = (text),                                                      \
   .inputs = {{"input", "T"}, {"dimension", "Tidx"}},                  \
   .outputs = {{"output", "output_type"}},                             \
   .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL)), \
             {"Tidx", WEIR_ATTR_TYPE, "\"int32\"", indices},           \
             {"output_type", WEIR_ATTR_TYPE, "\"int64\"", indices}},   \
   .shape = weir_extreme_shape,                                        \
   .kernel = (function)}

const weir_op weir_reduce_ops[] = {
    OF_NUMBERS("Sum", sum_kernel, "Adds up along some axes."),
    OF_NUMBERS("Prod", product_kernel, "Multiplies along some axes."),
    OF_NUMBERS("Mean", mean_kernel, "Averages along some axes; integers round towards zero."),
    OF_NUMBERS("Max", maximum_kernel, "Takes the largest along some axes, or NaN if there is one."),
    OF_NUMBERS("Min", minimum_kernel,
               "Takes the smallest along some axes, or NaN if there is one."),
    OF_BOOLS("All", minimum_kernel, "Tells whether all are true along some axes."),
    OF_BOOLS("Any", maximum_kernel, "Tells whether any is true along some axes."),
    ARG_EXTREME("ArgMax", weir_arg_max_kernel, WEIR_INDICES | WEIR_TYPE(WEIR_INT16),
                "Gives the first index of the largest element along an axis, passing over NaN."),
    ARG_EXTREME("ArgMin", weir_arg_min_kernel, WEIR_INDICES,
                "Gives the first index of the smallest element along an axis, passing over NaN."),
    {.name = "L2Loss",
     .doc = "Gives half the sum of the squares of all the elements.",
     .inputs = {{"t", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_TYPE_ATTR("T", WEIR_FLOATS)},
     .shape = weir_shape_of_scalar,
     .kernel = l2_loss_kernel,
     .flags = WEIR_OP_ANY_RANK},
    {},
};
