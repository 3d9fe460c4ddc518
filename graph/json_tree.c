/* json_tree.c: takes strings, numbers and members out of the trees that json.c makes. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "core/suggest.h"
#include "graph/json.h"

const char *weir_json_brief(const cJSON *value, char *buffer) {
  enum { LONGEST = 40 };
  if (cJSON_IsNumber(value)) {
    weir_float_text(WEIR_FLOAT64, value->valuedouble, buffer);
    return buffer;
  }
  if (cJSON_IsBool(value)) return cJSON_IsTrue(value) ? "true" : "false";
  if (cJSON_IsNull(value)) return "null";
  if (!cJSON_IsString(value))
    return !value ? "nothing" : cJSON_IsArray(value) ? "a list" : "an object";
  const char *quote = weir_json_is_string(value) ? "\"" : "";
  const char *text = value->valuestring + !*quote;
  int length = 0;
  while (length < LONGEST && text[length] && text[length] != WEIR_JSON_NUL) length++;
  while ((text[length] & 0xC0) == 0x80) length--;
  sprintf(buffer, "%s%.*s%s%s", quote, length, text, text[length] ? "..." : "", quote);
  return buffer;
}

weir_status weir_json_expected(const char *wanted, const cJSON *value) {
  return WEIR_INVALID("expected %s, but got %s", wanted, WEIR_JSON_BRIEF(value));
}

weir_status weir_json_text(const cJSON *value, weir_arena *arena, const char **text) {
  if (!weir_json_is_string(value)) return weir_json_expected("a string", value);
  *text = value->valuestring;
  const char *end = strchrnul(*text, WEIR_JSON_NUL);
  if (*end) return WEIR_INVALID("only an element of a string tensor may hold \\u0000");
  return arena ? weir_arena_copy(arena, *text, end - *text, text) : WEIR_OK;
}

/* The text of a string or of a marked number. */
static const char *spelling(const cJSON *value) {
  return cJSON_IsString(value) ? value->valuestring + !weir_json_is_string(value) : "";
}

static bool spells_integer(const char *text) {
  text += *text == '-';
  return *text && !text[strspn(text, "0123456789")];
}

/* Not strcasecmp, which follows the locale. */
static bool spells(const char *text, const char *word) {
  for (; *word; word++, text++)
    if ((*text | 32) != *word) return false;
  return !*text;
}

weir_status weir_json_integer(const cJSON *value, int64_t *integer) {
  if (spells_integer(spelling(value))) {
    errno = 0;
    *integer = strtoll(spelling(value), nullptr, 10);
    return errno ? weir_json_expected("an integer that fits in 64 bits", value) : WEIR_OK;
  }
  if (!cJSON_IsNumber(value) || value->valuedouble != trunc(value->valuedouble))
    return weir_json_expected("an integer", value);
  if (fabs(value->valuedouble) >= 0x1p53)
    return weir_json_expected("an integer in plain digits, which keep it exact beyond 2^53", value);
  *integer = (int64_t)value->valuedouble;
  return WEIR_OK;
}

weir_status weir_json_real(const cJSON *value, double *real) {
  const char *text = spelling(value), *word = text + (*text == '-' || *text == '+');
  if (cJSON_IsNumber(value))
    *real = value->valuedouble;
  else if (spells(word, "nan"))
    *real = NAN;
  else if (spells(word, "inf") || spells(word, "infinity"))
    *real = *text == '-' ? -INFINITY : INFINITY;
  else if (spells_integer(text))
    *real = strtod(text, nullptr); /* Digits alone read the same in every locale. */
  else
    return weir_json_expected("a number", value);
  return WEIR_OK;
}

weir_status weir_json_key(const char *key, const char *const *keys, unsigned *seen, int *index) {
  for (*index = 0; keys[*index]; ++*index) {
    if (*key != *keys[*index] || strcmp(key, keys[*index]) != 0) continue;
    if (*seen >> *index & 1) return WEIR_INVALID("the key '%s' is given twice", key);
    *seen |= 1U << *index;
    return WEIR_OK;
  }
  weir_suggestion suggestion = {.wanted = key};
  weir_status status = WEIR_INVALID("unknown key '%s'", key);
  for (int i = 0; keys[i]; i++) weir_suggest(&suggestion, keys[i]);
  for (int i = 0; keys[i] && !suggestion.best; i++)
    status = weir_status_suffix(status, "%s %s", i ? "," : "; the keys here are", keys[i]);
  return weir_status_suggest(status, &suggestion);
}

weir_status weir_json_members(const cJSON *object, const char *const *keys, const cJSON **members) {
  for (int i = 0; keys[i]; i++) members[i] = nullptr;
  if (!cJSON_IsObject(object)) return weir_json_expected("an object", object);
  unsigned seen = 0;
  weir_status status = WEIR_OK;
  for (const cJSON *member = object->child; member; member = member->next) {
    int index;
    weir_status refused = weir_json_key(member->string, keys, &seen, &index);
    if (!refused) members[index] = member; /* Even after a fault, so that its owner can be named. */
    status = weir_status_first(status, refused);
  }
  return status;
}

weir_status weir_json_keep(weir_arena *arena, const cJSON *value, cJSON **copy) {
  WEIR_TRY(WEIR_TAKE(arena, copy, 1));
  cJSON *kept = *copy, **link = &kept->child;
  *kept = (cJSON){.type = value->type, .valuedouble = value->valuedouble};
  if (value->string)
    WEIR_TRY(weir_arena_copy(arena, value->string, strlen(value->string), &kept->string));
  if (value->valuestring)
    WEIR_TRY(
        weir_arena_copy(arena, value->valuestring, strlen(value->valuestring), &kept->valuestring));
  for (const cJSON *child = value->child; child; child = child->next, link = &(*link)->next)
    WEIR_TRY(weir_json_keep(arena, child, link));
  return WEIR_OK;
}
