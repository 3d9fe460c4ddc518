/* The engine's three ways, and fusion, must agree bit for bit. The case files hold TensorFlow's
 * answers for the formulas themselves. */
#include "ops/elementwise.h"

#include <math.h>

#include "ops/fusion.h"
#include "tests/ops/harness.h"

/* Neither zero nor negative in an integer dtype, so that no op fails. */
static weir_tensor *operand_of(weir_dtype dtype, const weir_shape *shape) {
  static const double corners[] = {0, -0.0, 2, INFINITY, -INFINITY, NAN, 1e30, -1e30, 1e-40};
  weir_tensor *tensor = random_tensor(dtype, shape);
  for (int64_t i = 0; dtype != WEIR_BOOL && i < tensor->count; i++) {
    const double value = weir_tensor_number(tensor, i);
    if (!weir_dtype_in(dtype, WEIR_FLOATS))
      weir_store_integer(dtype, tensor->data, i, 1 + random_below(100));
    else
      weir_store_float(dtype, tensor->data, i,
                       random_below(8) ? value / 16 : corners[random_below(WEIR_LENGTH(corners))]);
  }
  return tensor;
}

static bool agree(double a, double b, double tolerance) {
  if (isnan(a) || isnan(b)) return isnan(a) && isnan(b);
  return a == b ? !signbit(a) == !signbit(b) : fabs(a - b) < tolerance * (fabs(b) + 1e-30);
}

static const char *const formulas[] = {
    "AddV2",       "Sub",        "Mul",       "Div",     "DivNoNan",     "FloorDiv",
    "FloorMod",    "Mod",        "Pow",       "Maximum", "Minimum",      "SquaredDifference",
    "ClipByValue", "Neg",        "Abs",       "Sign",    "Square",       "Sqrt",
    "Rsqrt",       "Reciprocal", "Exp",       "Log",     "Log1p",        "Sin",
    "Cos",         "Tanh",       "Sigmoid",   "Relu",    "Floor",        "Ceil",
    "Round",       "Less",       "LessEqual", "Greater", "GreaterEqual", "Equal",
    "NotEqual",    "IsFinite",   "IsNan",     "IsInf",   "ReluGrad",     "TanhGrad",
    "SigmoidGrad"};

/* The op on `count` elements of `whole`'s inputs, from `first`; on scalars if `count` is 0. */
static weir_tensor *part_of(trial whole, int64_t first, int64_t count) {
  for (weir_tensor **input = whole.inputs; *input; input++) {
    weir_tensor *part = zeros_of((*input)->dtype, count ? DIMS(count) : nullptr);
    memcpy(part->data, (char *)(*input)->data + first * weir_dtypes[part->dtype].size,
           weir_tensor_bytes(part));
    *input = part;
  }
  return trial_output(whole);
}

static void expect_parts_to_agree(trial test) {
  const weir_tensor *whole = trial_output(test);
  for (int64_t first = 0, count = 0; first + count < whole->count; first += count + 1) {
    count = random_below(2) * random_below(70);
    const weir_tensor *part = part_of(test, first, WEIR_MIN(count, whole->count - first));
    /* Scalars go to libm, and tensors to libmvec, which is within 4 units in the last place. */
    const double tolerance = count ? 0 : whole->dtype == WEIR_FLOAT64 ? 2e-15 : 1e-6;
    for (int64_t i = 0; i < part->count; i++)
      if (!agree(weir_tensor_number(part, i), weir_tensor_number(whole, first + i), tolerance))
        ck_abort_msg("%s of %.17g in %s is %.17g in a part, but %.17g in the whole", test.op,
                     weir_tensor_number(test.inputs[0], first + i),
                     weir_dtype_name(test.inputs[0]->dtype), weir_tensor_number(part, i),
                     weir_tensor_number(whole, first + i));
  }
}

TEST_EACH(a_result_is_the_same_alone_in_a_small_tensor_and_in_a_large_one, WEIR_LENGTH(formulas)) {
  const weir_op *op;
  expect_ok(weir_op_find(formulas[_i], &op));
  for (weir_dtype dtype = WEIR_BOOL; dtype < WEIR_STRING; dtype++) {
    if (!weir_dtype_in(dtype, op->attrs[0].allowed)) continue;
    trial test = {op->name, .attrs = {{"T", dtype}}};
    if (!strcmp(op->outputs[0].type, "bool")) test.dtype = WEIR_BOOL;
    for (int i = 0; op->inputs[i].name; i++) test.inputs[i] = operand_of(dtype, DIMS(1500));
    expect_parts_to_agree(test);
  }
}

TEST(every_cast_is_the_same_alone_and_in_a_tensor) {
  for (weir_dtype from = WEIR_BOOL; from < WEIR_STRING; from++)
    for (weir_dtype to = WEIR_BOOL; to < WEIR_STRING; to++)
      expect_parts_to_agree((trial){
          "Cast", {operand_of(from, DIMS(400))}, {{"SrcT", from}, {"DstT", to}}, .dtype = to});
}

TEST(a_fast_remainder_is_exactly_that_of_libm) {
  weir_tensor *x = zeros_of(WEIR_FLOAT64, DIMS(5000)), *y = zeros_of(WEIR_FLOAT64, DIMS(5000));
  double *xs = x->data, *ys = y->data;
  for (int i = 0; i < 5000; i++) {
    ys[i] = (double)(1 + random_below(999)) / (i % 2 ? 10 : -10);
    xs[i] = ys[i] * (double)(random_below(2000) - 1000); /* Just off a multiple, on either side. */
  }
  const double *got = trial_output((trial){"Mod", {x, y}, {{"T", WEIR_FLOAT64}}})->data;
  for (int i = 0; i < 5000; i++)
    if (!agree(got[i], fmod(xs[i], ys[i]), 0)) ck_abort_msg("%a %% %a", xs[i], ys[i]);
}

TEST(int32_division_is_exact_at_and_beside_every_kind_of_multiple) {
  static const int32_t corners[] = {1, -1, 2, 3, -3, 49, INT32_MAX, INT32_MIN, INT32_MIN + 1};
  for (int round = 0; round < 400; round++) {
    const int64_t y = round < WEIR_LENGTH(corners)
                          ? corners[round]
                          : (1 + random_below(INT32_MAX >> round % 30)) * (round % 4 ? 1 : -1);
    weir_tensor *x = zeros_of(WEIR_INT32, DIMS(300)), *ys = zeros_of(WEIR_INT32, DIMS(300));
    int32_t *xs = x->data;
    for (int i = 0; i < 300; i++) {
      const int64_t near = (2 * random_below(INT32_MAX) - INT32_MAX) / y * y + i % 3 - 1;
      xs[i] = i < WEIR_LENGTH(corners) ? corners[i] : (int32_t)near;
      ((int32_t *)ys->data)[i] = (int32_t)y;
    }
    if (round % 7 == 6) ((int32_t *)ys->data)[299] = 5; /* No longer one divisor for all. */
    const int32_t *cut = trial_output((trial){"Div", {x, ys}, {{"T", WEIR_INT32}}})->data;
    const int32_t *down = trial_output((trial){"FloorDiv", {x, ys}, {{"T", WEIR_INT32}}})->data;
    for (int i = 0; i < 300; i++) {
      const int64_t by = ((int32_t *)ys->data)[i], quotient = xs[i] / by;
      if (cut[i] != (int32_t)quotient || down[i] != (int32_t)(quotient - (xs[i] % by * by < 0)))
        ck_abort_msg("%d / %" PRId64, xs[i], by);
    }
  }
}

TEST_EACH(an_angle_of_any_size_keeps_its_accuracy, 2) {
  weir_tensor *x = zeros_of(WEIR_FLOAT32, DIMS(20000));
  float *xs = x->data;
  for (int i = 0; i < 20000; i++)
    xs[i] = i % 2 ? ldexpf((float)(random_below(1 << 24) - (1 << 23)), (int)random_below(125) - 20)
                  : (float)((double)random_below(1000000) * M_PI_2); /* Near the zeros. */
  const float *got = trial_output((trial){_i ? "Cos" : "Sin", {x}, {{"T", WEIR_FLOAT32}}})->data;
  for (int i = 0; i < 20000; i++)
    if (!agree(got[i], (_i ? cos : sin)(xs[i]), 5e-7)) ck_abort_msg("%a gives %a", xs[i], got[i]);
}

TEST(a_float_power_is_that_of_libm_in_every_corner) {
  static const float values[] = {0,  -0.0F, 1,    -1,     2,     -2,     3,        -3,        10,
                                 15, 0.5F,  -149, 1e-40F, 1e30F, -1e30F, INFINITY, -INFINITY, NAN};
  enum { COUNT = WEIR_LENGTH(values) };
  weir_tensor *x = zeros_of(WEIR_FLOAT32, DIMS(COUNT, 1)), *y = zeros_of(WEIR_FLOAT32, DIMS(COUNT));
  memcpy(x->data, values, sizeof values);
  memcpy(y->data, values, sizeof values);
  const float *got = trial_output((trial){"Pow", {x, y}, {{"T", WEIR_FLOAT32}}})->data;
  for (int i = 0; i < COUNT * COUNT; i++)
    if (!agree(got[i], (float)pow((double)values[i / COUNT], values[i % COUNT]), 0))
      ck_abort_msg("%g ^ %g gives %g", values[i / COUNT], values[i % COUNT], got[i]);
}

/* Where an element of a broadcast result comes from in one input. */
static int64_t source_of(int64_t index, const weir_shape *whole, const weir_shape *shape) {
  int64_t source = 0, stride = 1;
  for (int i = 1; i <= shape->rank; i++) {
    const int64_t size = shape->dims[shape->rank - i], whole_size = whole->dims[whole->rank - i];
    source += index % whole_size % size * stride;
    stride *= size;
    index /= whole_size;
  }
  return source;
}

TEST_EACH(three_inputs_broadcast_in_any_pattern, 4) {
  const weir_dtype dtype = (weir_dtype[]){WEIR_INT8, WEIR_FLOAT16, WEIR_FLOAT32, WEIR_INT64}[_i];
  for (int round = 0; round < 150; round++) {
    const weir_shape full = random_shape();
    trial test = {"SelectV2", .attrs = {{"T", dtype}}, .dtype = dtype};
    for (int i = 0; i < 3; i++) {
      weir_shape shape = {full.rank - (int)(random_below(2) * random_below(full.rank + 1))};
      for (int j = 1; j <= shape.rank; j++)
        shape.dims[shape.rank - j] = random_below(3) ? full.dims[full.rank - j] : 1;
      test.inputs[i] = random_tensor(i ? dtype : WEIR_BOOL, &shape);
    }
    const weir_tensor *out = trial_output(test);
    for (int64_t at = 0; at < out->count; at++) {
      double values[3];
      for (int i = 0; i < 3; i++)
        values[i] =
            weir_tensor_number(test.inputs[i], source_of(at, &out->shape, &test.inputs[i]->shape));
      if (weir_tensor_number(out, at) != values[values[0] ? 1 : 2])
        ck_abort_msg("element %" PRId64 " of %s", at, WEIR_SHAPE_TEXT(&out->shape));
    }
  }
}

#define UNKNOWN(...) unknown_tensor(WEIR_FLOAT32, DIMS(__VA_ARGS__))

TEST(shapes_follow_from_partly_known_ones) {
  ck_assert_str_eq(trial_shape((trial){"Mul", {UNKNOWN(-1, 1, -1, 0), UNKNOWN(-1, 5, -1)}}),
                   "[?,?,5,0]");
  ck_assert_str_eq(trial_shape((trial){"AddN", {UNKNOWN(-1, 3), UNKNOWN(2, -1)}}), "[2,3]");
  ck_assert_str_eq(trial_shape((trial){"Select", {UNKNOWN(4), UNKNOWN(-1, -1), UNKNOWN(-1, 2)}}),
                   "[4,2]");
  ck_assert_str_eq(trial_shape((trial){"Equal", {UNKNOWN(-1), UNKNOWN(3)}}), "<unknown>");
  ck_assert_str_eq(trial_shape((trial){"Equal", {UNKNOWN(2), UNKNOWN(3)}}), "[]");
  ck_assert_str_eq(trial_shape((trial){"MatMul", {UNKNOWN(-1, 3), UNKNOWN(-1, 7)}}), "[?,7]");
}

/* ---- Quick functions and fusion ---- */

/* Valid for the next WEIR_MOST_FUSED calls. */
static const weir_node *node_of(const char *op, int input_count, weir_dtype from, weir_dtype to) {
  static struct {
    weir_node node;
    weir_attr attrs[3];
    weir_dtype dtype;
  } all[WEIR_MOST_FUSED], *made;
  static int count;
  made = &all[count++ % WEIR_MOST_FUSED];
  made->node = (weir_node){op, .attrs = made->attrs, .dtypes = &made->dtype,
                           .input_count = input_count, .output_count = 1};
  made->attrs[0].dtype = from;
  made->attrs[1].dtype = made->dtype = to;
  expect_ok(weir_op_find(op, &made->node.op));
  return &made->node;
}

static const weir_node *same(const char *op, int input_count, weir_dtype dtype) {
  return node_of(op, input_count, dtype, dtype);
}

TEST(a_quick_function_gives_way_to_a_tensor_or_a_failure) {
  weir_slot slots[3] = {{.int32 = 99}, {.int32 = INT32_MIN}, {.int32 = 0}};
  const weir_instruction at = {
      weir_quick_of(same("FloorDiv", 2, WEIR_INT32)), 0, {sizeof *slots, 2 * sizeof *slots}};
  ck_assert_ptr_eq(at.quick(&at, (char *)slots, 1), &at);
  slots[2].int32 = -1;
  for (int i = 0; i < 3; i++) {
    slots[i].tensor = index_scalar(1);
    ck_assert_ptr_eq(at.quick(&at, (char *)slots, 1), &at);
    slots[i].tensor = nullptr;
  }
  ck_assert_int_eq(slots[0].int32, 99);
  ck_assert_ptr_eq(at.quick(&at, (char *)slots, 1), &at + 1);
  ck_assert_int_eq(slots[0].int32, INT32_MIN);
  ck_assert(!weir_quick_of(same("BiasAdd", 2, WEIR_FLOAT32)));
  ck_assert(!weir_quick_of(same("AddN", 3, WEIR_FLOAT32)));
}

TEST(to_bool_is_quick_for_scalars_alone) {
  weir_slot slots[2] = {{.flag = false}, {.float32 = NAN}};
  const weir_node *node = node_of("ToBool", 1, WEIR_FLOAT32, WEIR_BOOL);
  const weir_instruction at = {weir_quick_of(node), 0, {sizeof *slots}};
  ck_assert_ptr_eq(at.quick(&at, (char *)slots, 1), &at + 1);
  ck_assert(slots[0].flag);
  slots[1].tensor = zeros_of(WEIR_FLOAT32, DIMS(1));
  ck_assert_ptr_eq(at.quick(&at, (char *)slots, 1), &at);
  ck_assert(!weir_fusable(node));
}

static weir_status split_in_two(const weir_call *, int64_t count, double,
                                weir_range_function *function, void *context) {
  function(context, count / 2, count);
  function(context, 0, count / 2);
  return WEIR_OK;
}

static const weir_services services = {.split = split_in_two};

/* A step that reads the one before it, and so has the whole shape. */
static weir_fused_step random_step(int index, weir_dtype dtype) {
  static const char *const ops[] = {"AddV2", "Sub", "Maximum", "Mul", "Neg", "Abs"};
  const int op = (int)random_below(WEIR_LENGTH(ops));
  weir_fused_step step = {same(ops[op], op < 4 ? 2 : 1, dtype), .output = -1};
  step.operands[0] = index ? ~(index - 1) : 0;
  step.operands[1] = (int)random_below(index + 3) - index;
  return step;
}

TEST_EACH(fused_steps_give_what_their_kernels_give_even_in_place, 30) {
  const weir_dtype dtype = (weir_dtype[]){WEIR_FLOAT16, WEIR_INT32, WEIR_FLOAT64}[_i % 3];
  const weir_shape *shape = DIMS(_i % 2 ? 70 : 40001);
  weir_tensor *inputs[] = {operand_of(dtype, shape), operand_of(dtype, nullptr),
                           operand_of(dtype, shape)};
  weir_tensor *alone[WEIR_MOST_FUSED] = {}, *outputs[WEIR_MOST_FUSED];
  weir_fusion fusion = {.step_count = WEIR_MOST_FUSED - _i, .input_count = 3};
  int kept = 0;
  for (int i = 0; i < fusion.step_count; i++) {
    weir_fused_step *step = &fusion.steps[i];
    *step = random_step(i, dtype);
    if (i == fusion.step_count - 1 || !random_below(5)) step->output = kept++;
    trial test = {step->node->name, .attrs = {{"T", dtype}}};
    for (int j = 0; j < step->node->input_count; j++)
      test.inputs[j] =
          step->operands[j] < 0 ? alone[~step->operands[j]] : inputs[step->operands[j]];
    alone[i] = trial_output(test);
  }
  weir_call call = {nullptr, inputs, outputs, .services = &services, .spare_inputs = 7};
  expect_ok(weir_fusion_run(&call, &fusion, shape));
  ck_assert(inputs[0]->references == 2 || inputs[2]->references == 2);
  for (int i = 0; i < fusion.step_count; i++) {
    if (fusion.steps[i].output < 0) continue;
    weir_tensor *fused = outputs[fusion.steps[i].output];
    for (int64_t at = 0; at < fused->count; at++)
      if (!agree(weir_tensor_number(fused, at), weir_tensor_number(alone[i], at), 0))
        ck_abort_msg("step %d at %" PRId64, i, at);
    weir_tensor_release(fused);
  }
}

TEST(fusion_blames_the_earliest_step_that_fails_wherever_it_does) {
  weir_tensor *inputs[] = {operand_of(WEIR_INT32, DIMS(5000)), index_scalar(-1)};
  weir_fusion fusion = {{{same("Div", 2, WEIR_INT32), {1, 0}, -1},
                         {same("Pow", 2, WEIR_INT32), {~0, 1}, -1},
                         {same("AddN", 2, WEIR_INT32), {~1, 1}, -1}},
                        3,
                        2};
  weir_call call = {nullptr, inputs, .services = &services};
  ((int32_t *)inputs[0]->data)[4999] = 0;
  expect_status(weir_fusion_run(&call, &fusion, DIMS(5000)), WEIR_INVALID_ARGUMENT, "by zero");
  ck_assert_str_eq(fusion.failed->name, "Div");
  ((int32_t *)inputs[0]->data)[4999] = 1;
  expect_status(weir_fusion_run(&call, &fusion, DIMS(5000)), WEIR_INVALID_ARGUMENT, "negative");
  ck_assert_str_eq(fusion.failed->name, "Pow");
  *(int32_t *)inputs[1]->data = 1;
  expect_status(weir_fusion_run(&call, &fusion, DIMS(5000)), WEIR_INVALID_ARGUMENT, "same size");
  ck_assert_str_eq(fusion.failed->name, "AddN");
}
