/* softmax.c: Softmax and LogSoftmax along the last axis.
 *
 * Each step goes over a block of rows that stays in the cache, so short rows fill the vectors of
 * the exponential too. The 16-bit floats are computed as float32 and rounded once. */
#include <math.h>

#include "core/vector.h"
#include "ops/axes.h"
#include "ops/fold.h"
#include "ops/formula.h"

enum { BLOCK = 2048, MOST_ROWS = 256 };

typedef struct {
  const weir_tensor *input, *result; /* Both float32 or both float64. */
  int64_t length;
  bool logarithm;
} softmax_job;

/* Below `least` an exponential is subnormal, which is ten times slower to compute and is 0 in
 * TensorFlow. Masked logits are all down there.
 * NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define SOFTMAX(name, T, dtype, log, least)                                                     \
  WEIR_VECTORIZED(void, name,                                                                   \
                  (T * out, const T *in, int64_t rows, int64_t length, bool logarithm),         \
                  (out, in, rows, length, logarithm)) {                                         \
    T peaks[MOST_ROWS];                                                                         \
    double sums[MOST_ROWS];                                                                     \
    weir_fold_rows(&weir_maximum_folds[dtype], dtype, peaks, in, rows, length);                 \
    for (int64_t row = 0; row < rows; row++) {                                                  \
      const T peak = peaks[row];                                                                \
      EACH_IN_ROW out[i] = WEIR_MAX(least, in[i] - peak);                                       \
    }                                                                                           \
    weir_apply(&weir_exp_in_range, dtype, out, out, rows * length);                             \
    weir_fold_rows(&weir_sum_folds[dtype], dtype, sums, out, rows, length);                     \
    for (int64_t row = 0; row < rows; row++) {                                                  \
      const T peak = peaks[row], sum = (T)sums[row];                                            \
      const T factor = logarithm ? log(sum) : 1 / sum;                                          \
      EACH_IN_ROW {                                                                             \
        const T shifted = in[i] - peak, exponential = out[i];                                   \
        out[i] = logarithm ? shifted - factor : (shifted < (least) ? 0 : exponential) * factor; \
      }                                                                                         \
    }                                                                                           \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
#define EACH_IN_ROW _Pragma("omp simd") for (int64_t i = row * length; i < (row + 1) * length; i++)

SOFTMAX(softmax_floats, float, WEIR_FLOAT32, logf, -87.33F)
SOFTMAX(softmax_doubles, double, WEIR_FLOAT64, log, -708.39)

static void softmax_rows(void *context, int64_t begin, int64_t end) {
  const softmax_job *job = context;
  const int64_t length = job->length, block = WEIR_MIN(MOST_ROWS, BLOCK / length + 1);
  const int level = weir_vector_level();
  void *out = job->result->data;
  const void *in = job->input->data;
  for (int64_t row = begin; row < end; row += block) {
    const int64_t rows = WEIR_MIN(block, end - row), first = row * length;
    if (job->input->dtype == WEIR_FLOAT32)
      softmax_floats[level]((float *)out + first, (const float *)in + first, rows, length,
                            job->logarithm);
    else
      softmax_doubles[level]((double *)out + first, (const double *)in + first, rows, length,
                             job->logarithm);
  }
}

static weir_status normalize(const weir_call *call, const weir_tensor *input,
                             const weir_tensor *result, bool logarithm) {
  softmax_job job = {input, result, input->shape.dims[input->shape.rank - 1], logarithm};
  return weir_call_split(call, input->count / job.length, 5 + (double)job.length / 2, softmax_rows,
                         &job);
}

static weir_status softmax(weir_call *call, bool logarithm) {
  WEIR_TRY(weir_call_output(call, 0));
  const weir_tensor *input = call->inputs[0], *result = call->outputs[0];
  if (!input->count) return WEIR_OK;
  if (input->dtype == WEIR_FLOAT32 || input->dtype == WEIR_FLOAT64)
    return normalize(call, input, result, logarithm);
  weir_recycler *recycler = call->services->recycler;
  weir_tensor *wide = nullptr, *wide_result = nullptr;
  weir_status status = weir_call_widen(call, input, &wide);
  if (!status) status = weir_tensor_allocate(recycler, WEIR_FLOAT32, &input->shape, &wide_result);
  if (!status) status = normalize(call, wide, wide_result, logarithm);
  if (!status) status = weir_call_convert(call, result, wide_result);
  weir_tensor_recycle(recycler, wide);
  weir_tensor_recycle(recycler, wide_result);
  return status;
}

static weir_status softmax_kernel(weir_call *call) { return softmax(call, false); }
static weir_status log_softmax_kernel(weir_call *call) { return softmax(call, true); }

static weir_status softmax_shape(const weir_call *call, int output, weir_shape *shape) {
  if (!call->inputs[0]->shape.rank) return weir_bad_input_shape(call, 0, "at least a vector");
  return weir_shape_of_input(call, output, shape);
}

static int64_t softmax_cost(const weir_call *call) { return call->inputs[0]->count / 2; }

#define SOFTMAX_OP(op_name, output, function, text) \
  {.name = (op_name),                               \
   .doc = (text),                                   \
   .inputs = {{"logits", "T"}},                     \
   .outputs = {{output, "T"}},                      \
   .attrs = {WEIR_TYPE_ATTR("T", WEIR_FLOATS)},     \
   .shape = softmax_shape,                          \
   .kernel = (function),                            \
   .cost = softmax_cost}

const weir_op weir_softmax_ops[] = {
    SOFTMAX_OP("Softmax", "softmax", softmax_kernel,
               "Gives exponentials that sum to 1 along the last axis, without overflow."),
    SOFTMAX_OP("LogSoftmax", "logsoftmax", log_softmax_kernel,
               "Gives the logarithm of Softmax, without underflow."),
    {},
};
