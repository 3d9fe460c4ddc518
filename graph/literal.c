/* literal.c: turns JSON into tensors. No value is changed on the way, except that floats round. */
#include "graph/literal.h"

#include <inttypes.h>
#include <math.h>

#include "core/convert.h"
#include "core/number.h"
#include "core/suggest.h"

weir_status weir_read_dtype(const cJSON *value, weir_dtype *dtype) {
  if (!weir_json_is_string(value)) return weir_json_expected("a dtype, such as \"int32\"", value);
  if ((*dtype = weir_dtype_named(value->valuestring))) return WEIR_OK;
  weir_suggestion suggestion = {.wanted = value->valuestring};
  if (!strcmp(suggestion.wanted, "int")) suggestion.wanted = "int32";
  weir_status status = WEIR_INVALID("unknown dtype %s; weir has", WEIR_JSON_BRIEF(value));
  for (weir_dtype known = WEIR_BOOL; known < WEIR_DTYPE_COUNT; known++) {
    status = weir_status_suffix(status, " %s", weir_dtype_name(known));
    weir_suggest(&suggestion, weir_dtype_name(known));
  }
  return weir_status_suggest(status, &suggestion);
}

weir_status weir_read_shape(const cJSON *value, weir_shape *shape) {
  shape->rank = cJSON_IsNull(value) ? WEIR_UNKNOWN : 0;
  if (!cJSON_IsNull(value) && !cJSON_IsArray(value))
    return weir_json_expected("a shape, such as [2, null]", value);
  for (const cJSON *item = value->child; item; item = item->next) {
    int64_t size = WEIR_UNKNOWN;
    if (!cJSON_IsNull(item)) WEIR_TRY(weir_json_integer(item, &size));
    if (size < WEIR_UNKNOWN) return weir_json_expected("a size of 0 or more, or null", item);
    WEIR_TRY(weir_shape_append(shape, size));
  }
  return WEIR_OK;
}

/* ---- Choosing a dtype ---- */

static bool succeeds(weir_status status) {
  weir_status_free(status);
  return !status;
}

/* A string is a number only when JSON has no other way to write that number. */
static bool looks_like_text(const cJSON *value) {
  double real;
  return weir_json_is_string(value) &&
         (!succeeds(weir_json_real(value, &real)) || fabs(real) < 0x1p53);
}

static unsigned dtypes_that_hold(const cJSON *element) {
  if (cJSON_IsBool(element)) return WEIR_TYPE(WEIR_BOOL);
  if (looks_like_text(element)) return WEIR_TYPE(WEIR_STRING);
  unsigned dtypes = WEIR_FLOATS;
  int64_t integer;
  if (cJSON_IsNumber(element) && element->valuedouble != trunc(element->valuedouble)) return dtypes;
  if (!succeeds(weir_json_integer(element, &integer))) return dtypes;
  for (weir_dtype dtype = WEIR_INT8; dtype <= WEIR_UINT8; dtype++)
    if (integer >= weir_dtypes[dtype].lowest && integer <= weir_dtypes[dtype].highest)
      dtypes |= WEIR_TYPE(dtype);
  return dtypes;
}

void weir_gather_clues(const cJSON *value, weir_clues *clues) {
  if (cJSON_IsObject(value)) value = cJSON_GetObjectItemCaseSensitive(value, "values");
  if (cJSON_IsArray(value)) {
    for (const cJSON *item = value->child; item; item = item->next) weir_gather_clues(item, clues);
  } else if (value) {
    const unsigned dtypes = dtypes_that_hold(value);
    clues->misfits |= WEIR_ANY_DTYPE & ~dtypes;
    if (!(dtypes & WEIR_FLOATS)) clues->written = WEIR_MAX(clues->written, __builtin_ctz(dtypes));
  }
}

weir_dtype weir_choose_dtype(const weir_clues *clues, bool *guessed) {
  const unsigned allowed = clues->allowed, fitting = allowed & ~clues->misfits;
  *guessed = false;
  if (!(allowed & (allowed - 1))) return __builtin_ctz(allowed);
  if (weir_dtype_in(clues->written, allowed)) return clues->written;
  *guessed = true;
  if (weir_dtype_in(clues->preferred, fitting)) return clues->preferred;
  if (weir_dtype_in(WEIR_FLOAT32, allowed)) return WEIR_FLOAT32;
  if (fitting & WEIR_INDICES) return __builtin_ctz(fitting & WEIR_INDICES);
  return weir_dtype_in(WEIR_INT32, allowed) ? WEIR_INT32 : __builtin_ctz(allowed);
}

/* ---- Elements ---- */

static weir_status store_string(weir_tensor *tensor, int64_t index, const cJSON *value) {
  if (!weir_json_is_string(value)) return weir_json_expected("a string", value);
  const size_t length = strlen(value->valuestring);
  WEIR_TRY(weir_tensor_set_string(tensor, index, value->valuestring, length));
  char *bytes = (char *)weir_tensor_string(tensor, index, nullptr);
  for (size_t i = 0; i < length; i++)
    if (bytes[i] == WEIR_JSON_NUL) bytes[i] = 0;
  return WEIR_OK;
}

static weir_status store_float(weir_tensor *tensor, int64_t index, const cJSON *value,
                               const weir_reading *how) {
  double real = NAN;
  if (!how->feed || !cJSON_IsNull(value)) WEIR_TRY(weir_json_real(value, &real));
  weir_store_float(tensor->dtype, tensor->data, index, real);
  WEIR_TRY(weir_tensor_note_overflow(tensor, index, real));
  int64_t integer;
  if (!how->guessed || real != trunc(real) || !succeeds(weir_json_integer(value, &integer)))
    return WEIR_OK;
  const double stored = weir_tensor_number(tensor, index);
  if (fabs(stored) < 0x1p63 && (int64_t)stored == integer) return WEIR_OK;
  return WEIR_INVALID("%" PRId64
                      " would be rounded in %s, the dtype that it has by default; give "
                      "it one, as in {\"dtype\": \"int64\", \"values\": %" PRId64 "}",
                      integer, weir_dtype_name(tensor->dtype), integer);
}

static weir_status store(weir_tensor *tensor, int64_t index, const cJSON *value,
                         const weir_reading *how) {
  if (tensor->dtype == WEIR_STRING) return store_string(tensor, index, value);
  if (weir_dtype_in(tensor->dtype, WEIR_FLOATS)) return store_float(tensor, index, value, how);
  int64_t integer = cJSON_IsTrue(value);
  if (tensor->dtype != WEIR_BOOL)
    WEIR_TRY(weir_json_integer(value, &integer));
  else if (!cJSON_IsBool(value))
    return weir_json_expected("true or false", value);
  return weir_convert_integer(tensor->dtype, tensor->data, index, integer);
}

static int64_t length_of(const cJSON *array) { return cJSON_GetArraySize(array); }

/* Checks that every list at one depth has the same length, before anything is allocated. */
static weir_status check_nesting(const cJSON *value, const weir_shape *shape, int depth) {
  const bool list = cJSON_IsArray(value);
  if (list ? depth == shape->rank || length_of(value) != shape->dims[depth] : depth < shape->rank)
    return WEIR_INVALID(
        "the lists are ragged: the first ones give the shape %s, which a later %s "
        "does not fit",
        WEIR_SHAPE_TEXT(shape), list ? "list" : "element");
  for (const cJSON *item = list ? value->child : nullptr; item; item = item->next)
    WEIR_TRY(check_nesting(item, shape, depth + 1));
  return WEIR_OK;
}

static weir_status measure(const cJSON *values, weir_shape *shape) {
  shape->rank = 0;
  for (const cJSON *first = values; cJSON_IsArray(first); first = first->child)
    WEIR_TRY(weir_shape_append(shape, length_of(first)));
  return check_nesting(values, shape, 0);
}

/* Stores the elements in row-major order. `*index` stops at the one that fails. */
static weir_status fill(weir_tensor *tensor, int64_t *index, const cJSON *value,
                        const weir_reading *how) {
  if (!cJSON_IsArray(value)) {
    WEIR_TRY(store(tensor, *index, value, how));
    ++*index;
    return WEIR_OK;
  }
  for (const cJSON *item = value->child; item; item = item->next)
    WEIR_TRY(fill(tensor, index, item, how));
  return WEIR_OK;
}

static weir_status fill_all(weir_tensor *tensor, const cJSON *values, const weir_reading *how) {
  int64_t index = 0;
  weir_status status = tensor->count ? fill(tensor, &index, values, how) : WEIR_OK;
  if (status && !how->guessed)
    status = weir_status_suffix(status, " (the dtype is %s)", weir_dtype_name(tensor->dtype));
  if (status && tensor->count > 1)
    return weir_status_prefix(status, "element %s: ", WEIR_POSITION_TEXT(&tensor->shape, index));
  const size_t size = weir_dtype_size(tensor->dtype);
  for (; !status && index < tensor->count; index++) { /* One value fills the shape. */
    if (tensor->dtype == WEIR_STRING || tensor->provenance)
      status = fill(tensor, &(int64_t){index}, values, how);
    else
      memcpy((char *)tensor->data + index * size, tensor->data, size);
  }
  return status;
}

/* ---- Tensors ---- */

static weir_status read_values(const cJSON *values, const weir_shape *stated, weir_reading how,
                               weir_tensor **out_tensor) {
  weir_shape shape;
  WEIR_TRY(measure(values, &shape));
  const int64_t count = weir_shape_count(&shape);
  if (stated && count != 1 &&
      (shape.rank > 1 ? !weir_shape_equal(&shape, stated) : count != weir_shape_count(stated)))
    return WEIR_INVALID("the shape %s takes %" PRId64
                        " values, or one to fill it, but these have "
                        "the shape %s",
                        WEIR_SHAPE_TEXT(stated), weir_shape_count(stated), WEIR_SHAPE_TEXT(&shape));
  if (!how.dtype) {
    weir_clues clues = {.allowed = WEIR_ANY_DTYPE};
    weir_gather_clues(values, &clues);
    how.dtype = weir_choose_dtype(&clues, &how.guessed);
  }
  WEIR_TRY(weir_tensor_create(how.dtype, stated ? stated : &shape, out_tensor));
  return fill_all(*out_tensor, values, &how);
}

static weir_status read_file(const cJSON *name, const weir_shape *stated, weir_reading how,
                             weir_tensor **out_tensor) {
  const char *path;
  weir_arena arena = {};
  WEIR_TRY(weir_status_prefix(weir_json_text(name, nullptr, &path), "\"file\": "));
  if (how.folder && *path != '/')
    WEIR_TRY(weir_arena_format(&arena, &path, "%s/%s", how.folder, path));
  weir_status status = weir_tensor_read_npy(path, how.dtype, out_tensor);
  if (!status && stated && !weir_shape_equal(stated, &(*out_tensor)->shape))
    status = WEIR_INVALID("expected the shape %s, but %s has %s", WEIR_SHAPE_TEXT(stated), path,
                          WEIR_SHAPE_TEXT(&(*out_tensor)->shape));
  if (!status && how.graph) status = weir_graph_add_file(how.graph, path);
  weir_arena_free(&arena);
  return status;
}

static weir_status read_object(const cJSON *object, weir_reading how, weir_tensor **out_tensor) {
  enum { DTYPE, SHAPE, VALUES, PATH, KEYS };
  static const char *const keys[KEYS + 1] = {"dtype", "shape", "values", "file"};
  const cJSON *members[KEYS];
  WEIR_TRY(weir_status_prefix(weir_json_members(object, keys, members), "in a tensor: "));
  if (!members[VALUES] == !members[PATH])
    return WEIR_INVALID("a tensor object needs either \"values\" or \"file\"");
  if (members[DTYPE]) {
    const weir_dtype wanted = how.dtype;
    WEIR_TRY(weir_read_dtype(members[DTYPE], &how.dtype));
    if (wanted && wanted != how.dtype)
      return WEIR_INVALID("expected the dtype %s, but the tensor has %s", weir_dtype_name(wanted),
                          weir_dtype_name(how.dtype));
  }
  weir_shape shape, *stated = members[SHAPE] ? &shape : nullptr;
  if (stated) WEIR_TRY(weir_read_shape(members[SHAPE], stated));
  if (stated && weir_shape_count(stated) < 0)
    return WEIR_INVALID("a tensor needs a known shape, but got %s", WEIR_SHAPE_TEXT(stated));
  return members[PATH] ? read_file(members[PATH], stated, how, out_tensor)
                       : read_values(members[VALUES], stated, how, out_tensor);
}

weir_status weir_read_tensor(const cJSON *value, weir_reading how, weir_tensor **out_tensor) {
  *out_tensor = nullptr;
  weir_status status = cJSON_IsObject(value) ? read_object(value, how, out_tensor)
                                             : read_values(value, nullptr, how, out_tensor);
  if (status) {
    weir_tensor_release(*out_tensor);
    *out_tensor = nullptr;
  }
  return status;
}

weir_status weir_tensor_parse(const char *json, weir_dtype dtype, weir_tensor **out_tensor) {
  cJSON *value;
  *out_tensor = nullptr;
  WEIR_TRY(weir_json_parse(json, &value));
  weir_status status =
      weir_read_tensor(value, (weir_reading){.dtype = dtype, .feed = true}, out_tensor);
  cJSON_Delete(value);
  return status;
}
