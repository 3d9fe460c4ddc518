/* json.h: reads JSON a value at a time, so that a long list never becomes one tree.
 *
 * 1. cJSON sees only text that has been checked, so every syntax error has a place and a cause.
 * 2. What cJSON would lose comes through marked, by bytes that UTF-8 never has. Bare NaN, Infinity
 *    and integers too long for a double are strings that start with WEIR_JSON_NUMBER, and \u0000
 *    is WEIR_JSON_NUL. So read trees with the functions here, not by `valuestring`. */
#ifndef WEIR_GRAPH_JSON_H
#define WEIR_GRAPH_JSON_H

#include <cJSON.h>

#include "core/memory.h"

#define WEIR_JSON_NUMBER '\xFF'
#define WEIR_JSON_NUL '\xFE'

/* ---- Text ---- */

/* A place in a text. Copy one to come back to it. */
typedef struct weir_json {
  const char *name; /* Of the file, for errors, or nullptr. */
  const char *text, *at;
  int depth;
} weir_json;

/* `text` is borrowed, and has a NUL after its `length` bytes. */
weir_status weir_json_open(weir_json *json, const char *name, const char *text, size_t length);
/* Fails unless only white space is left. */
weir_status weir_json_close(weir_json *json);
/* Moves to the next thing that is not white space, and gives its first byte. */
char weir_json_peek(weir_json *json);

/* Each of these moves past one value. */
weir_status weir_json_skip(weir_json *json);
weir_status weir_json_read(weir_json *json, cJSON **out_value); /* Pair with cJSON_Delete. */
/* Gives the value as it is spelled, on one line. */
weir_status weir_json_quote(weir_json *json, weir_arena *arena, const char **text);

/* Must move past one value. `key` is nullptr for an item of an array. */
typedef weir_status weir_json_visitor(weir_json *json, const char *key, void *context);
/* Visits each item of an array, with `bracket` '[', or each member of an object, with '{'. */
weir_status weir_json_each(weir_json *json, char bracket, weir_json_visitor *visit, void *context);

/* Puts "file:line:column: " ahead of an error. */
weir_status weir_json_locate(const weir_json *json, const char *at, weir_status status);

/* The whole of a text that holds one value. */
weir_status weir_json_parse(const char *text, cJSON **out_value);

/* ---- Trees ---- */

/* A value in a few words, for an error. Lasts to the end of the block. */
#define WEIR_JSON_BRIEF(value) weir_json_brief(value, (char[64]){})
const char *weir_json_brief(const cJSON *value, char *buffer);
/* "expected WANTED, but got VALUE". */
weir_status weir_json_expected(const char *wanted, const cJSON *value);

/* Whether it was written in quotes. */
static inline bool weir_json_is_string(const cJSON *value) {
  return cJSON_IsString(value) && *value->valuestring != WEIR_JSON_NUMBER;
}

/* A string without a NUL in it. It is copied to `arena`, or borrowed if that is nullptr. */
weir_status weir_json_text(const cJSON *value, weir_arena *arena, const char **text);
/* Both also take what a tensor's elements may be: "nan", "-inf", "9007199254740993". */
weir_status weir_json_integer(const cJSON *value, int64_t *integer);
weir_status weir_json_real(const cJSON *value, double *real);

/* Finds `key` among `keys`, which end with nullptr, and notes it in the set `*seen`. An unknown or
 * repeated key is an error. */
weir_status weir_json_key(const char *key, const char *const *keys, unsigned *seen, int *index);
/* Sets members[n] to the member named keys[n], or to nullptr, under the same rule. */
weir_status weir_json_members(const cJSON *object, const char *const *keys, const cJSON **members);

/* A copy that lasts as long as the arena. */
weir_status weir_json_keep(weir_arena *arena, const cJSON *value, cJSON **copy);

#endif
