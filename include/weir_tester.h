/* weir_tester.h: the cases of a file, as plain structs. docs/testing.md says what they mean. */
#ifndef WEIR_TESTER_H
#define WEIR_TESTER_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* One member of "expect", "history" or "fired". */
typedef struct weir_claim {
  enum { WEIR_CLAIM_EXPECT, WEIR_CLAIM_HISTORY, WEIR_CLAIM_FIRED } kind;
  const char *name;
  weir_edge edge;
  const weir_token *tokens; /* One of these, or each in turn. A live one may have no tensor. */
  int64_t count;            /* Of the tokens, or of the firings. */
  weir_status fault;        /* Why the value could not be read, if so. */
  bool typed, in_file;      /* Whether a tensor was given with a dtype, or by a file. */
} weir_claim;

/* An error as JSON has it. What was left out is NULL. */
typedef struct weir_error_text {
  const char *code, *node, *message;
} weir_error_text;

/* One run of a case. */
typedef struct weir_case_step {
  const weir_request *request; /* With every default laid in. Empty if the graph does not load. */
  weir_status refusal;         /* Why a fed value could not be read, which is the run's error. */
  const weir_claim *claims; /* Those of "expect" come first, one for each of the first fetches. */
  int claim_count;
  enum { WEIR_TO_SUCCEED, WEIR_TO_FAIL, WEIR_NOT_TO_LOAD } ending;
  weir_error_text error; /* Its message is the "contains". */
  double rtol, atol;     /* Negative when not given. */
} weir_case_step;

typedef struct weir_case {
  const char *name;
  int line;
  weir_status fault; /* Why it is malformed, in which case it has no steps. */
  const weir_case_step *steps;
  int step_count;
} weir_case;

typedef struct weir_cases {
  const weir_case *items;
  int count;
  const char *graph_path;
  weir_graph *graph; /* To take it over, set this to NULL. */
  weir_status load_error;
} weir_cases;

/* A file without "cases" gives none, and its graph is not loaded. */
weir_status weir_cases_load(const char *path, weir_cases **out_cases);
void weir_cases_destroy(weir_cases *cases);

/* Sets `key` of a step, or with a `name` that member of it, to a JSON text; NULL removes it. Only
 * weir_cases_write shows the change, with the rest of the file as it was. */
weir_status weir_cases_set(weir_cases *cases, const weir_case_step *step, const char *key,
                           const char *name, const char *json);
void weir_cases_write(const weir_cases *cases, FILE *stream);

/* How a step's run ended. */
typedef struct weir_answer {
  weir_error_text error;     /* There is one if it has a code. */
  const weir_token *outputs; /* Or else one for each fetch. */
  const int64_t *fired;      /* One for each claim, of which those of "fired" mean something. */
} weir_answer;

/* Reads the line that `weir run --batch --stats`, or another runtime, gave for a step. */
weir_status weir_answer_parse(const weir_case_step *step, const char *json,
                              weir_answer **out_answer);
void weir_answer_destroy(weir_answer *answer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
