/* cases.h: what the readers and the writer of case files share. */
#ifndef WEIR_GRAPH_CASES_H
#define WEIR_GRAPH_CASES_H

#include "graph/request.h"
#include "weir.h"

/* Everything that some plain structs point to. All zeros is empty. */
typedef struct weir_holdings {
  weir_arena arena;
  WEIR_LIST(weir_tensor *) tensors;
  WEIR_LIST(weir_request *) requests;
  WEIR_LIST(weir_status) errors;
} weir_holdings;

void weir_holdings_free(weir_holdings *holdings);

/* Where a step is in its file. */
typedef struct weir_step_text {
  const char *start, *end;
  char *edited; /* What takes its place, or nullptr. */
} weir_step_text;

typedef struct weir_case_file {
  weir_cases public;
  char *text;
  WEIR_LIST(weir_case) cases;
  WEIR_LIST(weir_case_step) steps; /* Of all the cases, in the file's order. */
  WEIR_LIST(weir_step_text) texts; /* One for each of those. */
  weir_holdings holdings;
} weir_case_file;

static inline const cJSON *weir_json_member(const cJSON *object, const char *key) {
  return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : nullptr;
}

/* Reads "dead", "live" or a tensor. One that states no dtype takes that of `how`. */
weir_status weir_read_token(const cJSON *value, weir_reading how, weir_holdings *holdings,
                            weir_token *token);

#endif
