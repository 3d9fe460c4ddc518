/* guards.c: the ops that check a value, or show it, and pass it on without a copy. Their messages
 * begin with TensorFlow's words, which scripts look for. */
#include "core/format.h"
#include "core/number.h"
#include "core/scan.h"
#include "ops/variable.h"

/* ---- CheckNumerics ---- */

#define SCAN_NS_PER_BYTE 0.01

typedef struct {
  const weir_tensor *tensor;
  atomic_llong bad;
} numerics;

static void count_bad(void *context, int64_t begin, int64_t end) {
  numerics *check = context;
  const int64_t bad = weir_scan(check->tensor, WEIR_CHECK_ABNORMAL, begin, end);
  if (bad) check->bad += bad;
}

[[gnu::cold]] static weir_status refuse_numerics(const weir_call *call, int64_t bad) {
  static const char *const kinds[] = {"",    "-Inf",         "+Inf",         "-Inf and +Inf",
                                      "NaN", "-Inf and NaN", "+Inf and NaN", "-Inf, +Inf, and NaN"};
  const weir_tensor *tensor = call->inputs[0];
  const char *message = weir_call_attr(call, "message")->text;
  const int found = (weir_tensor_find_first(tensor, WEIR_CHECK_NEGATIVE_INF) >= 0) |
                    (weir_tensor_find_first(tensor, WEIR_CHECK_POSITIVE_INF) >= 0) << 1 |
                    (weir_tensor_find_first(tensor, WEIR_CHECK_NAN) >= 0) << 2;
  weir_status status =
      WEIR_INVALID("%s : Tensor had %s values", message ? message : call->node->name, kinds[found]);
  if (!tensor->shape.rank) return weir_status_suffix(status, " (1 of 1, a scalar)");
  const int64_t first = weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL);
  char text[WEIR_NUMBER_SIZE];
  weir_element_text(tensor, first, text);
  return weir_status_suffix(status, " (%" PRId64 " of %" PRId64 "; the first is %s at %s)", bad,
                            tensor->count, text, WEIR_POSITION_TEXT(&tensor->shape, first));
}

static double scan_ns(const weir_tensor *tensor) {
  return SCAN_NS_PER_BYTE * (int)weir_dtypes[tensor->dtype].size;
}

static int64_t check_numerics_cost(const weir_call *call) {
  const weir_tensor *tensor = call->inputs[0];
  return weir_dtype_in(tensor->dtype, WEIR_FLOATS) ? (int64_t)(tensor->count * scan_ns(tensor)) : 0;
}

static weir_status check_numerics_kernel(weir_call *call) {
  numerics check = {call->inputs[0]};
  if (weir_dtype_in(check.tensor->dtype, WEIR_FLOATS))
    WEIR_TRY(weir_call_split(call, check.tensor->count, scan_ns(check.tensor), count_bad, &check));
  if (check.bad) return refuse_numerics(call, check.bad);
  weir_call_forward(call, 0, 0);
  return WEIR_OK;
}

/* ---- EnsureShape ---- */

[[gnu::cold]] static weir_status refuse_shape(const weir_call *call) {
  const weir_edge *input = &call->node->inputs[0];
  char output[1 + WEIR_NUMBER_SIZE] = "";
  if (input->output > 0) weir_integer_text(input->output, stpcpy(output, ":"));
  return WEIR_INVALID("Shape of tensor %s%s %s is not compatible with expected shape %s.",
                      input->output == WEIR_IMMEDIATE ? "(immediate)" : input->node->name, output,
                      WEIR_SHAPE_TEXT(&call->inputs[0]->shape),
                      WEIR_SHAPE_TEXT(weir_call_attr(call, "shape")->shape));
}

static weir_status ensured_shape(const weir_call *call, int output, weir_shape *shape) {
  WEIR_TRY(weir_shape_of_input(call, output, shape));
  return weir_shape_refine(shape, weir_call_attr(call, "shape")->shape) ? WEIR_OK
                                                                        : refuse_shape(call);
}

static weir_status ensure_shape_kernel(weir_call *call) {
  if (!weir_shape_compatible(&call->inputs[0]->shape, weir_call_attr(call, "shape")->shape))
    return refuse_shape(call);
  weir_call_forward(call, 0, 0);
  return WEIR_OK;
}

/* ---- Assert and Print, which show tensors in TensorFlow's way ---- */

/* Text that grows, and keeps the first failure to do so. */
typedef struct {
  WEIR_LIST(char) bytes;
  weir_status status;
} line;

static void add_bytes(line *text, const char *bytes, size_t length) {
  for (size_t i = 0; i < length && !text->status; i++)
    if (!(text->status = WEIR_ROOM(&text->bytes)))
      text->bytes.items[text->bytes.count++] = bytes[i];
}

static void add(line *text, const char *words) {
  for (; *words; words++) add_bytes(text, words, 1);
}

/* With C's escapes, for what is not printable and, if asked, for quotes and backslashes. */
static void add_escaped(line *text, const char *bytes, size_t length, bool quotes) {
  static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  for (size_t at = 0; at < length;) {
    const size_t printable = weir_printable_length(bytes + at, length - at);
    const char *escape = memchr(special, bytes[at], quotes ? sizeof special - 1 : 3);
    const unsigned char byte = bytes[at];
    if (escape)
      add(text, (char[]){'\\', letters[escape - special], '\0'});
    else if (!printable)
      add(text, (char[]){'\\', '0' + byte / 64, '0' + byte / 8 % 8, '0' + byte % 8, '\0'});
    else
      add_bytes(text, bytes + at, printable);
    at += printable ? printable : 1;
  }
}

static void add_element(line *text, const weir_tensor *tensor, int64_t index) {
  char number[WEIR_NUMBER_SIZE] = "?";
  if (tensor->dtype == WEIR_STRING) {
    size_t length;
    const char *bytes = weir_tensor_string(tensor, index, &length);
    add_escaped(text, bytes, length, true);
    return;
  }
  if (weir_dtype_in(tensor->dtype, WEIR_FLOATS))
    weir_tensorflow_text(tensor->dtype, weir_tensor_number(tensor, index), number);
  else if (!weir_dtype_in(tensor->dtype, WEIR_OPAQUE))
    weir_integer_text(weir_load_integer(tensor->dtype, tensor->data, index), number);
  add(text, number);
}

/* Adds the part that starts at element `*next`, stopping at element `limit`. */
static void add_part(line *text, const weir_tensor *tensor, int axis, int64_t limit,
                     int64_t *next) {
  const int64_t size = tensor->shape.rank ? tensor->shape.dims[axis] : 1;
  const bool innermost = axis + 1 >= tensor->shape.rank;
  int64_t i = 0;
  for (; i < size && *next < limit; i++) {
    add(text, !innermost ? "[" : i ? " " : "");
    if (innermost)
      add_element(text, tensor, (*next)++);
    else
      add_part(text, tensor, axis + 1, limit, next);
    add(text, innermost ? "" : "]");
  }
  if (innermost && axis && i < size) add(text, "...");
}

/* Adds a bracket for each input after the first, and the NUL. */
static void add_data(line *text, const weir_call *call, const char *separator) {
  const int64_t most = weir_call_attr(call, "summarize")->integer;
  for (int i = 1; i < call->node->input_count; i++) {
    const weir_tensor *tensor = call->inputs[i];
    const int64_t limit = most < 0 ? tensor->count : WEIR_MIN(most, tensor->count);
    add(text, i > 1 ? separator : "");
    add(text, "[");
    add_part(text, tensor, 0, limit, &(int64_t){0});
    add(text, limit < tensor->count ? "...]" : "]");
  }
  add_bytes(text, "", 1);
}

static weir_status assert_kernel(weir_call *call) {
  const weir_tensor *condition = call->inputs[0];
  if (condition->shape.rank)
    return WEIR_INVALID("In[0] should be a scalar: %s; reduce the condition with All",
                        WEIR_SHAPE_TEXT(&condition->shape));
  if (*(const uint8_t *)condition->data) return WEIR_OK;
  line text = {};
  add_data(&text, call, " ");
  if (!text.status) text.status = WEIR_INVALID("assertion failed: %s", text.bytes.items);
  weir_free(text.bytes.items);
  return text.status;
}

/* Counts this execution against first_n, which holds for the whole session. */
static weir_status take_turn(const weir_call *call, bool *due) {
  const int64_t first_n = weir_call_attr(call, "first_n")->integer;
  if ((*due = first_n < 0)) return WEIR_OK;
  weir_store *store = call->services->store;
  if (!weir_store_get(store, call->node)) {
    weir_tensor *counter;
    WEIR_TRY(weir_tensor_create(WEIR_INT64, nullptr, &counter));
    weir_status status = weir_store_put(store, call->node, counter);
    weir_tensor_release(counter);
    WEIR_TRY(status);
  }
  *due = (*(int64_t *)weir_store_get(store, call->node)->data)++ < first_n;
  return WEIR_OK;
}

static weir_status print_kernel(weir_call *call) {
  const weir_options *options = call->services->options;
  bool due = false;
  weir_call_forward(call, 0, 0);
  if (options->print) WEIR_TRY(take_turn(call, &due));
  if (!due) return WEIR_OK;
  const char *message = weir_call_attr(call, "message")->text;
  line text = {};
  add_escaped(&text, message, strlen(message), false);
  add_data(&text, call, "");
  if (!text.status) options->print(text.bytes.items, options->context);
  weir_free(text.bytes.items);
  return text.status;
}

#define CHECK_NUMERICS(op_name, text)                                                   \
  {.name = (op_name),                                                                   \
   .doc = (text),                                                                       \
   .inputs = {{"tensor", "T"}},                                                         \
   .outputs = {{"output", "T"}},                                                        \
   .attrs = {WEIR_TYPE_ATTR("T", WEIR_NUMBERS), {"message", WEIR_ATTR_STRING, "null"}}, \
   .shape = weir_shape_of_input,                                                        \
   .kernel = check_numerics_kernel,                                                     \
   .cost = check_numerics_cost,                                                         \
   .flags = WEIR_OP_ANY_RANK}

const weir_op weir_guard_ops[] = {
    CHECK_NUMERICS("CheckNumerics",
                   "Passes its input on, or fails with `message` if it has a NaN or an infinity."),
    CHECK_NUMERICS("CheckNumericsV2", "The same as CheckNumerics."),
    {.name = "EnsureShape",
     .doc = "Passes its input on, or fails if the shape does not match.",
     .inputs = {{"input", "T"}},
     .outputs = {{"output", "T"}},
     .attrs = {{"shape", WEIR_ATTR_SHAPE}, WEIR_ANY_TYPE_ATTR("T")},
     .shape = ensured_shape,
     .kernel = ensure_shape_kernel,
     .flags = WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {.name = "Assert",
     .doc = "Fails if the condition is false, showing `summarize` elements of each data tensor.",
     .inputs = {{"condition", "bool"}, {"data", "T"}},
     .attrs = {WEIR_TYPE_LIST_ATTR("T"), {"summarize", WEIR_ATTR_INT, "3"}},
     .kernel = assert_kernel,
     .flags = WEIR_OP_CHEAP},
    {.name = "Print",
     .doc = "Passes its first input on, and prints `message` and the others, the first_n times.",
     .inputs = {{"input", "T"}, {"data", "U"}},
     .outputs = {{"output", "T"}},
     .attrs = {WEIR_ANY_TYPE_ATTR("T"),
               WEIR_TYPE_LIST_ATTR("U"),
               {"message", WEIR_ATTR_STRING, "\"\""},
               {"first_n", WEIR_ATTR_INT, "-1"},
               {"summarize", WEIR_ATTR_INT, "3"}},
     .shape = weir_shape_of_input,
     .kernel = print_kernel,
     .flags = WEIR_OP_STATEFUL | WEIR_OP_CHEAP | WEIR_OP_ANY_RANK},
    {},
};
