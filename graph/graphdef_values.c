/* graphdef_values.c: reads the fields, attributes and tensors of protobuf's JSON form. */
#include <inttypes.h>

#include "core/convert.h"
#include "graph/graphdef.h"

const char *const weir_proto_attr_fields[] = {
    [WEIR_ATTR_BOOL] = "b",        [WEIR_ATTR_INT] = "i",        [WEIR_ATTR_FLOAT] = "f",
    [WEIR_ATTR_STRING] = "s",      [WEIR_ATTR_TYPE] = "type",    [WEIR_ATTR_SHAPE] = "shape",
    [WEIR_ATTR_TENSOR] = "tensor", [WEIR_ATTR_FUNCTION] = "func"};

const char *const weir_proto_tensor_fields[WEIR_DTYPE_COUNT] = {
    [WEIR_BOOL] = "boolVal",      [WEIR_INT8] = "intVal",      [WEIR_INT16] = "intVal",
    [WEIR_INT32] = "intVal",      [WEIR_INT64] = "int64Val",   [WEIR_UINT8] = "intVal",
    [WEIR_FLOAT16] = "halfVal",   [WEIR_BFLOAT16] = "halfVal", [WEIR_FLOAT32] = "floatVal",
    [WEIR_FLOAT64] = "doubleVal", [WEIR_STRING] = "stringVal"};

/* ---- Fields ---- */

bool weir_proto_is(const char *key, const char *field) {
  for (; *field; key++, field++) {
    if (*key == '_' && *field >= 'A' && *field <= 'Z' && key[1] == (*field | 32))
      key++;
    else if (*key != *field)
      return false;
  }
  return !*key;
}

const cJSON *weir_proto_field(const cJSON *message, const char *field) {
  for (const cJSON *item = cJSON_IsObject(message) ? message->child : nullptr; item;
       item = item->next)
    if (weir_proto_is(item->string, field) && !cJSON_IsNull(item)) return item;
  return nullptr;
}

weir_status weir_proto_items(const cJSON *message, const char *field, bool map,
                             const cJSON **first) {
  const cJSON *items = weir_proto_field(message, field);
  *first = items ? items->child : nullptr;
  if (message && !cJSON_IsObject(message)) return weir_json_expected("an object", message);
  if (!items || (map ? cJSON_IsObject(items) : cJSON_IsArray(items))) return WEIR_OK;
  return weir_status_prefix(weir_json_expected(map ? "an object" : "a list", items),
                            "\"%s\": ", field);
}

weir_status weir_proto_text(const cJSON *message, const char *field, const char **text) {
  return weir_status_prefix(weir_json_text(weir_proto_field(message, field), nullptr, text),
                            "\"%s\": ", field);
}

/* ---- Bytes ---- */

/* In either alphabet; -1 for anything else. */
static int digit_value(char digit) {
  if (digit >= 'a' && digit <= 'z') return digit - 'a' + 26;
  if (digit >= 'A' && digit <= 'Z') return digit - 'A';
  if (digit >= '0' && digit <= '9') return digit - '0' + 52;
  return digit == '+' || digit == '-' ? 62 : digit == '/' || digit == '_' ? 63 : -1;
}

/* Bytes are base64, or in early TensorFlow.js models a list of numbers. */
static weir_status measure_bytes(const cJSON *value, size_t *size) {
  *size = cJSON_GetArraySize(value);
  if (cJSON_IsArray(value)) return WEIR_OK;
  if (!weir_json_is_string(value)) return weir_json_expected("a string in base64", value);
  const char *end = value->valuestring;
  while (digit_value(*end) >= 0) end++;
  const size_t digits = end - value->valuestring;
  *size = digits * 3 / 4;
  return end[strspn(end, "=")] || digits % 4 == 1 ? weir_json_expected("base64", value) : WEIR_OK;
}

static void decode_bytes(const cJSON *value, size_t size, unsigned char *bytes) {
  if (cJSON_IsArray(value)) {
    for (const cJSON *item = value->child; item; item = item->next) *bytes++ = item->valueint;
    return;
  }
  const char *digit = value->valuestring;
  for (unsigned bits = 0, held = 0; size; size--, held -= 8) {
    for (; held < 8; held += 6) bits = bits << 6 | digit_value(*digit++);
    *bytes++ = bits >> (held - 8);
  }
}

/* Adds a NUL. */
static weir_status read_bytes(const cJSON *value, weir_arena *arena, const char **bytes,
                              size_t *size) {
  WEIR_TRY(measure_bytes(value, size));
  WEIR_TRY(WEIR_TAKE(arena, bytes, *size + 1));
  decode_bytes(value, *size, (unsigned char *)*bytes);
  return WEIR_OK;
}

/* ---- Dtypes and shapes ---- */

weir_status weir_import_dtype(weir_import *in, const cJSON *value, weir_dtype *dtype) {
  enum { REFERENCE = 100 }; /* What "_REF" adds to a dtype's number. */
  static const char *const numbered[] = {
      "invalid",   "float",  "double",     "int32", "uint8",    "int16",   "int8",     "string",
      "complex64", "int64",  "bool",       "qint8", "quint8",   "qint32",  "bfloat16", "qint16",
      "quint16",   "uint16", "complex128", "half",  "resource", "variant", "uint32",   "uint64"};
  char name[40] = "";
  if (cJSON_IsNumber(value) && value->valueint >= 0 &&
      value->valueint % REFERENCE < WEIR_LENGTH(numbered)) {
    snprintf(name, sizeof name, "%s", numbered[value->valueint % REFERENCE]);
  } else if (weir_json_is_string(value) && !strncmp(value->valuestring, "DT_", 3)) {
    snprintf(name, sizeof name, "%s", value->valuestring + 3);
    for (char *letter = name; *letter; letter++)
      if (*letter >= 'A' && *letter <= 'Z') *letter |= 32;
    char *suffix = strrchr(name, '_');
    if (suffix && !strcmp(suffix, "_ref")) *suffix = '\0';
  } else {
    return weir_json_expected("a dtype, such as \"DT_FLOAT\"", value);
  }
  *dtype = weir_dtype_named(name);
  return *dtype ? WEIR_OK : weir_arena_copy(&in->draft->arena, name, strlen(name), &in->lacking);
}

static weir_status read_shape(const cJSON *proto, weir_shape *shape) {
  const cJSON *dim;
  WEIR_TRY(weir_proto_items(proto, "dim", false, &dim));
  shape->rank = cJSON_IsTrue(weir_proto_field(proto, "unknownRank")) ? WEIR_UNKNOWN : 0;
  for (; dim && shape->rank >= 0; dim = dim->next) {
    const cJSON *stated = weir_proto_field(dim, "size");
    int64_t size = 0;
    if (!cJSON_IsObject(dim)) return weir_json_expected("a dim, such as {\"size\": \"2\"}", dim);
    if (stated) WEIR_TRY(weir_json_integer(stated, &size));
    WEIR_TRY(weir_shape_append(shape, WEIR_MAX(size, WEIR_UNKNOWN)));
  }
  return WEIR_OK;
}

/* ---- Tensors ---- */

static weir_status read_flag(const cJSON *value, bool *flag) {
  *flag = cJSON_IsTrue(value);
  return cJSON_IsBool(value) ? WEIR_OK : weir_json_expected("true or false", value);
}

static weir_status store(weir_import *in, weir_tensor *tensor, int64_t index, const cJSON *value) {
  const char *bytes;
  size_t size;
  double real;
  int64_t integer;
  switch (tensor->dtype) {
    case WEIR_BOOL: return read_flag(value, (bool *)tensor->data + index);
    case WEIR_STRING:
      WEIR_TRY(read_bytes(value, &in->draft->arena, &bytes, &size));
      return weir_tensor_set_string(tensor, index, bytes, size);
    case WEIR_FLOAT32:
    case WEIR_FLOAT64:
      WEIR_TRY(weir_json_real(value, &real));
      weir_store_float(tensor->dtype, tensor->data, index, real);
      return WEIR_OK;
    case WEIR_FLOAT16:
    case WEIR_BFLOAT16:
      WEIR_TRY(weir_json_integer(value, &integer));
      ((uint16_t *)tensor->data)[index] = (uint16_t)integer;
      return WEIR_OK;
    default:
      WEIR_TRY(weir_json_integer(value, &integer));
      return weir_convert_integer(tensor->dtype, tensor->data, index, integer);
  }
}

/* A short list repeats its last value. */
static weir_status fill_from_list(weir_import *in, weir_tensor *tensor, const cJSON *item) {
  const size_t size = weir_dtype_size(tensor->dtype);
  int64_t index = 0;
  for (; item && index < tensor->count; item = item->next)
    WEIR_TRY(store(in, tensor, index++, item));
  for (char *data = tensor->data; index && index < tensor->count; index++) {
    if (tensor->dtype == WEIR_STRING) {
      size_t length;
      const char *last = weir_tensor_string(tensor, index - 1, &length);
      WEIR_TRY(weir_tensor_set_string(tensor, index, last, length));
    } else {
      memcpy(data + index * size, data + (index - 1) * size, size);
    }
  }
  return WEIR_OK;
}

/* Seven bits a byte. The NUL after the bytes stops it. */
static size_t take_length(const char **at) {
  size_t length = 0;
  for (int shift = 0;; shift += 7) {
    length |= (size_t)(**at & 0x7F) << shift;
    if (!(*(*at)++ & 0x80) || shift == 28) return length;
  }
}

/* All the lengths, and then all the strings. */
static weir_status unpack_strings(weir_import *in, weir_tensor *tensor, const cJSON *content) {
  const char *lengths;
  size_t size, total = 0;
  WEIR_TRY(read_bytes(content, &in->draft->arena, &lengths, &size));
  const char *at = lengths, *end = lengths + size;
  int64_t count = 0;
  for (; count < tensor->count && at < end && total <= size; count++) total += take_length(&at);
  if (count < tensor->count || at > end || total != (size_t)(end - at))
    return WEIR_INVALID("\"tensorContent\" does not hold %" PRId64 " strings", tensor->count);
  for (int64_t i = 0; i < count; i++, at += size) {
    size = take_length(&lengths);
    WEIR_TRY(weir_tensor_set_string(tensor, i, at, size));
  }
  return WEIR_OK;
}

static weir_status fill_from_content(weir_tensor *tensor, const cJSON *content, size_t size) {
  unsigned char *bytes = tensor->data;
  if (size != weir_tensor_bytes(tensor))
    return WEIR_INVALID("\"tensorContent\" has %zu bytes, but %s %s takes %zu", size,
                        weir_dtype_name(tensor->dtype), WEIR_SHAPE_TEXT(&tensor->shape),
                        weir_tensor_bytes(tensor));
  decode_bytes(content, size, bytes);
  for (size_t i = 0; tensor->dtype == WEIR_BOOL && i < size; i++) bytes[i] = bytes[i] != 0;
  return WEIR_OK;
}

/* Values in another dtype's list would silently be zeros. */
static weir_status find_list(const cJSON *proto, weir_dtype dtype, const cJSON **first) {
  const char *own = weir_proto_tensor_fields[dtype];
  for (weir_dtype other = WEIR_BOOL; other <= WEIR_STRING; other++) {
    const char *field = weir_proto_tensor_fields[other];
    WEIR_TRY(weir_proto_items(proto, field, false, first));
    if (*first && strcmp(field, own) != 0)
      return WEIR_INVALID("the values of a tensor of %s belong in \"%s\", but are in \"%s\"",
                          weir_dtype_name(dtype), own, field);
  }
  return weir_proto_items(proto, own, false, first);
}

static weir_status read_tensor(weir_import *in, const cJSON *proto, const char *name,
                               weir_tensor **out_tensor) {
  const cJSON *content = weir_proto_field(proto, "tensorContent"), *first;
  weir_dtype dtype = WEIR_NO_DTYPE;
  weir_shape shape;
  size_t size = 0;
  WEIR_TRY(weir_import_dtype(in, weir_proto_field(proto, "dtype"), &dtype));
  if (dtype > WEIR_STRING) in->lacking = weir_dtype_name(dtype);
  if (!dtype || dtype > WEIR_STRING) return WEIR_OK;
  WEIR_TRY(read_shape(weir_proto_field(proto, "tensorShape"), &shape));
  if (weir_shape_count(&shape) < 0)
    return WEIR_INVALID("a tensor needs a known shape, but got %s", WEIR_SHAPE_TEXT(&shape));
  WEIR_TRY(find_list(proto, dtype, &first));
  if (content) WEIR_TRY(measure_bytes(content, &size));
  if (in->weights && !size && !first && weir_shape_count(&shape))
    WEIR_TRY(weir_import_weight(in, name, dtype, out_tensor));
  if (*out_tensor) /* A stub may leave its shape out. */
    return !shape.rank || weir_shape_equal(&shape, &(*out_tensor)->shape)
               ? WEIR_OK
               : WEIR_INVALID("it has the shape %s, but its weight has %s", WEIR_SHAPE_TEXT(&shape),
                              WEIR_SHAPE_TEXT(&(*out_tensor)->shape));
  WEIR_TRY(weir_tensor_create(dtype, &shape, out_tensor));
  if (!size) return fill_from_list(in, *out_tensor, first);
  return dtype == WEIR_STRING ? unpack_strings(in, *out_tensor, content)
                              : fill_from_content(*out_tensor, content, size);
}

weir_status weir_import_tensor(weir_import *in, const cJSON *proto, const char *name,
                               weir_tensor **out_tensor) {
  *out_tensor = nullptr;
  weir_status status = read_tensor(in, proto, name, out_tensor);
  if (status) {
    weir_tensor_release(*out_tensor);
    *out_tensor = nullptr;
  }
  return status;
}

/* ---- Attributes ---- */

static weir_status read_item(weir_import *in, weir_attr_kind kind, const cJSON *value,
                             weir_attr *attr) {
  weir_graph *graph = in->draft->graph;
  switch (kind) {
    case WEIR_ATTR_BOOL: return read_flag(value, &attr->flag);
    case WEIR_ATTR_INT: return weir_json_integer(value, &attr->integer);
    case WEIR_ATTR_FLOAT: return weir_json_real(value, &attr->real);
    case WEIR_ATTR_STRING: return read_bytes(value, &graph->arena, &attr->text, &(size_t){0});
    case WEIR_ATTR_TYPE: return weir_import_dtype(in, value, &attr->dtype);
    case WEIR_ATTR_SHAPE:
      WEIR_TRY(WEIR_TAKE(&graph->arena, &attr->shape, 1));
      return read_shape(value, (weir_shape *)attr->shape);
    case WEIR_ATTR_TENSOR:
      WEIR_TRY(WEIR_ROOM(&graph->tensors));
      WEIR_TRY(weir_import_tensor(in, value, "", &attr->tensor));
      graph->tensors.items[graph->tensors.count++] = attr->tensor;
      return WEIR_OK;
    default: return weir_json_text(weir_proto_field(value, "name"), &graph->arena, &attr->text);
  }
}

weir_status weir_import_attr(weir_import *in, const weir_attr_definition *definition,
                             const cJSON *value, weir_attr *attr) {
  const char *field = weir_proto_attr_fields[definition->kind];
  const cJSON *held = weir_proto_field(value, definition->list ? "list" : field), *item;
  *attr = (weir_attr){};
  if (!held && !(definition->list && cJSON_IsObject(value) && !value->child))
    return WEIR_INVALID("expected an object with the key \"%s\"",
                        definition->list ? "list" : field);
  if (!definition->list) return read_item(in, definition->kind, held, attr);
  weir_attr *items;
  WEIR_TRY(weir_proto_items(held, field, false, &item));
  WEIR_TRY(WEIR_TAKE(&in->draft->graph->arena, &items,
                     cJSON_GetArraySize(weir_proto_field(held, field))));
  for (attr->items = items; item; item = item->next)
    WEIR_TRY(read_item(in, definition->kind, item, &items[attr->count++]));
  return WEIR_OK;
}
