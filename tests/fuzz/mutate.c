/* mutate.c: changes an input as a tree of JSON, since few changes of bytes get past the syntax.
 * The tail, and whatever is not JSON, is left to libFuzzer's own mutations. */
#include <cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static unsigned state;
static int below(int limit) { return limit ? rand_r(&state) % limit : 0; }
#define ANY_OF(array) (array)[below(WEIR_LENGTH(array))]

/* ---- Choosing a place ---- */

typedef struct {
  cJSON *parent, *value;
  const char *key; /* The value's own, or that of the nearest list around it. */
} place;

typedef struct {
  const char *key; /* nullptr for any. */
  int type, seen;
  place found;
} search;

static void visit(cJSON *parent, const char *key, search *wanted) {
  for (cJSON *value = parent->child; value; value = value->next) {
    const place here = {parent, value, value->string ? value->string : key};
    if ((!wanted->key || (!strcmp(here.key, wanted->key) && value->type & wanted->type)) &&
        !below(++wanted->seen))
      wanted->found = here;
    visit(value, here.key, wanted);
  }
}

static place pick(cJSON *root, const char *key, int type) {
  search wanted = {key, type};
  visit(root, "", &wanted);
  return wanted.found;
}

/* ---- New values ---- */

/* A list of small integers, as for axes and sizes, or a tensor that has it as its shape. */
static cJSON *small_tensor() {
  const bool shaped = below(2);
  int sizes[5];
  const int count = below(WEIR_LENGTH(sizes) + 1);
  for (int i = 0; i < count; i++) sizes[i] = !below(16) ? 67 : shaped ? below(4) : below(7) - 2;
  cJSON *list = cJSON_CreateIntArray(sizes, count);
  if (!shaped) return list;
  cJSON *tensor = cJSON_CreateObject();
  cJSON_AddItemToObject(tensor, "shape", list);
  cJSON_AddNumberToObject(tensor, "values", below(3));
  return tensor;
}

static cJSON *odd_value(const cJSON *old) {
  if (old->type & (cJSON_Array | cJSON_Object) && below(3)) return small_tensor();
  static const char *const numbers[] = {
      "0",   "1",   "-1",    "2",          "-2",         "3",           "16",    "17",
      "0.5", "255", "65536", "2147483647", "4294967296", "-2147483648", "1e308", "1000"};
  static const char *const others[] = {"null",
                                       "true",
                                       "false",
                                       "\"\"",
                                       "[]",
                                       "{}",
                                       "[[]]",
                                       "[0]",
                                       "[-1]",
                                       "[1, 0]",
                                       "[0, 3]",
                                       "[2, -1]",
                                       "[null]",
                                       "[[1], [2]]",
                                       "[[1, 2], [3, 4]]",
                                       "\"nan\"",
                                       "\"-inf\"",
                                       "\"dead\"",
                                       "\"9223372036854775807\"",
                                       "\"-9223372036854775808\"",
                                       "[0, 2147483647, 2147483647]",
                                       "{\"shape\": [0, 2], \"values\": []}",
                                       "{\"shape\": [3, 1, 70], \"values\": 1}",
                                       "{\"shape\": [2147483647, 2147483647, 0], \"values\": []}",
                                       "{\"file\": \"tail\"}"};
  return cJSON_Parse(cJSON_IsNumber(old) && below(4) ? ANY_OF(numbers) : ANY_OF(others));
}

static const weir_op *any_op() {
  static int count;
  const char *family;
  while (weir_op_at(count, &family)) count++;
  return weir_op_at(below(count), &family);
}

static cJSON *edge_to(const cJSON *name) {
  static const char *const endings[] = {"", "", "", ":1", ":1", ":2", ":output:0"};
  char text[256];
  snprintf(text, sizeof text, "%s%s%s", below(6) ? "" : "^", name->valuestring, ANY_OF(endings));
  return cJSON_CreateString(text);
}

static cJSON *respell(const cJSON *string) {
  char text[256];
  snprintf(text, sizeof text, "%s", string->valuestring);
  text[LLVMFuzzerMutate((uint8_t *)text, strlen(text), sizeof text - 1)] = 0;
  return cJSON_CreateString(text);
}

/* Something that might stand at this place, or nullptr. */
static cJSON *likely_value(cJSON *root, place at) {
  if (!cJSON_IsString(at.value)) return odd_value(at.value);
  if (!strcmp(at.key, "op")) return cJSON_CreateString(any_op()->name);
  if (!strcmp(at.key, "dtype") || !strcmp(at.key, "T"))
    return cJSON_CreateString(weir_dtype_name(1 + below(WEIR_DTYPE_COUNT - 1)));
  if (cJSON_IsObject(at.parent)) return respell(at.value);
  const cJSON *name = pick(root, "name", cJSON_String).value;
  return name ? edge_to(name) : nullptr;
}

/* Gives a node one of the attributes that its op has. */
static void add_attribute(cJSON *root) {
  const place op_name = pick(root, "op", cJSON_String);
  const weir_op *op = nullptr;
  if (op_name.value) weir_status_free(weir_op_find(op_name.value->valuestring, &op));
  int count = 0;
  while (op && op->attrs[count].name) count++;
  if (!count || !cJSON_IsObject(op_name.parent)) return;
  cJSON *attrs = cJSON_GetObjectItem(op_name.parent, "attrs");
  if (!cJSON_IsObject(attrs)) attrs = cJSON_AddObjectToObject(op_name.parent, "attrs");
  const weir_attr_definition *attr = &op->attrs[below(count)];
  cJSON_DeleteItemFromObjectCaseSensitive(attrs, attr->name);
  cJSON_AddItemToObject(
      attrs, attr->name,
      attr->kind == WEIR_ATTR_BOOL
          ? cJSON_CreateBool(below(2))
          : odd_value(&(cJSON){.type = attr->kind == WEIR_ATTR_INT ? cJSON_Number : 0}));
}

/* ---- Changes ---- */

static void replace(place at, cJSON *value) {
  if (!value) return;
  free(value->string);
  value->string = at.value->string ? strdup(at.value->string) : nullptr;
  cJSON_ReplaceItemViaPointer(at.parent, at.value, value);
}

/* What it brings in comes from under the same key in `donor`. */
static void change(cJSON *root, cJSON *donor) {
  const place at = pick(root, nullptr, 0);
  if (!at.value) return;
  const int kind = below(donor == root ? 12 : 4);
  if (kind < 3) {
    replace(at, cJSON_Duplicate(pick(donor, at.key, at.value->type).value, true));
  } else if (kind == 3) {
    const cJSON *like = pick(donor, at.key, at.value->type).value;
    cJSON *added = cJSON_Duplicate(like && like->child ? like->child : like, true);
    cJSON *into = like && like->child ? at.value : at.parent;
    if (added && cJSON_IsObject(into) == !!added->string)
      cJSON_AddItemToArray(into, added);
    else
      cJSON_Delete(added);
  } else if (kind == 4) {
    cJSON_Delete(cJSON_DetachItemViaPointer(at.parent, at.value));
  } else if (kind == 5) {
    add_attribute(root);
  } else {
    replace(at, kind == 6 ? odd_value(at.value) : likely_value(root, at));
  }
}

/* Writes `data` to `out` with its text changed. Gives the size, or 0 if that cannot be done. */
static size_t rewrite(const uint8_t *data, size_t size, cJSON *donor, uint8_t *out, size_t room) {
  const size_t length = strnlen((const char *)data, size);
  cJSON *root = cJSON_ParseWithLength((const char *)data, length);
  if (!root) return 0;
  do change(root, donor ? donor : root);
  while (!below(4));
  char *text = cJSON_PrintUnformatted(root);
  const size_t changed = text ? strlen(text) : room + 1, total = changed + size - length;
  if (text && total <= room) {
    memmove(out + changed, data + length, size - length);
    memcpy(out, text, changed);
  }
  free(text);
  cJSON_Delete(root);
  return total <= room ? total : 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  state = seed;
  const size_t changed = below(8) ? rewrite(data, size, nullptr, data, room) : 0;
  return changed ? changed : LLVMFuzzerMutate(data, size, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t room, unsigned seed) {
  state = seed;
  cJSON *donor = cJSON_ParseWithLength((const char *)other, other_size);
  const size_t changed = donor ? rewrite(data, size, donor, out, room) : 0;
  cJSON_Delete(donor);
  return changed;
}
