/* update.c: makes a step say what its run did.
 *
 * 1. What still holds is not touched, so tolerances, "live" and "one_of" survive.
 * 2. A slip in the graph or in a feed never costs a step its expectations. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

typedef struct editor {
  weir_cases *cases;
  const weir_case_step *step;
  bool *changed;
  draft value; /* Open while a value is being written. */
} editor;

/* Sets a key, or one of its members, to the value that has been written. */
static weir_status set(editor *self, const char *key, const char *name) {
  weir_status status =
      weir_cases_set(self->cases, self->step, key, name, draft_close(&self->value));
  free(self->value.text);
  *self->changed = true;
  return status;
}

static weir_status drop(const editor *self, const char *key) {
  *self->changed = true;
  return weir_cases_set(self->cases, self->step, key, NULL, NULL);
}

/* Nested arrays lose the shape of an empty tensor, and a bare string may be read as a state. */
static void put_expected(FILE *stream, const weir_token *token, bool typed) {
  const weir_tensor *tensor = token->tensor;
  if (!tensor) {
    fputs(token->state == WEIR_LIVE ? "\"live\"" : "\"dead\"", stream);
    return;
  }
  const int rank = weir_tensor_shape(tensor)->rank;
  typed |= rank ? rank > 1 && !weir_tensor_count(tensor) : weir_tensor_dtype(tensor) == WEIR_STRING;
  weir_tensor_format(tensor, typed ? WEIR_STYLE_JSON : WEIR_STYLE_PLAIN, stream);
}

static weir_status record_claim(editor *self, int index, const outcome *got) {
  static const char *const keys[] = {"expect", "history", "fired"};
  const weir_claim *claim = &self->step->claims[index];
  const history *past = claim->kind == WEIR_CLAIM_HISTORY ? &got->histories[index] : NULL;
  if (claim->in_file || (past && past->dropped)) return WEIR_OK;
  FILE *stream = draft_open(&self->value);
  if (claim->kind == WEIR_CLAIM_FIRED) {
    fprintf(stream, "%" PRId64, got->answer.fired[index]);
  } else if (past) {
    fputc('[', stream);
    for (int64_t i = 0; i < past->count; i++) {
      if (i) fputs(", ", stream);
      put_expected(stream, &past->tokens[i], claim->typed);
    }
    fputc(']', stream);
  } else {
    put_expected(stream, &got->answer.outputs[index], claim->typed);
  }
  return set(self, keys[claim->kind], claim->name);
}

static int count_expected(const weir_case_step *step) {
  int count = 0;
  while (count < step->claim_count && step->claims[count].kind == WEIR_CLAIM_EXPECT) count++;
  return count;
}

/* Words of the message are recorded only where the step had some. */
static weir_status record_error(editor *self, const outcome *got) {
  const weir_case_step *step = self->step;
  const weir_error_text *error = &got->answer.error;
  const char *words = error->message ? step->error.message : NULL;
  if (words && !strstr(error->message, words)) words = error->message;
  const char *const parts[][2] = {
      {"code", error->code}, {"node", error->node}, {"contains", words}};
  FILE *stream = draft_open(&self->value);
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    if (!parts[i][1]) continue;
    fprintf(stream, "%s\"%s\": ", i ? ", " : "{", parts[i][0]);
    put_json_string(stream, parts[i][1]);
  }
  fputc('}', stream);
  WEIR_TRY(set(self, got->at_load ? "load_error" : "error", NULL));
  if (!got->at_load) WEIR_TRY(drop(self, "load_error"));
  if (!count_expected(step)) return WEIR_OK;
  stream = draft_open(&self->value); /* The names under "expect" must still be fetched. */
  for (int i = 0; i < step->request->fetch_count; i++) {
    fputs(i ? ", " : "[", stream);
    put_json_string(stream, step->request->fetches[i]);
  }
  fputc(']', stream);
  WEIR_TRY(set(self, "fetch", NULL));
  return drop(self, "expect");
}

weir_status update_step(weir_cases *cases, const weir_case_step *step, const outcome *got,
                        bool *changed) {
  editor self = {cases, step, changed};
  if (got->at_load ? step->ending != WEIR_NOT_TO_LOAD
                   : step->refusal && step->ending != WEIR_TO_FAIL)
    return WEIR_OK;
  for (int i = 0; i < step->claim_count; i++)
    if (!claim_holds(step, i, got)) WEIR_TRY(record_claim(&self, i, got));
  if (got->answer.error.code) return error_holds(step, got) ? WEIR_OK : record_error(&self, got);
  for (int i = count_expected(step); i < step->request->fetch_count; i++) {
    put_expected(draft_open(&self.value), &got->answer.outputs[i], false);
    WEIR_TRY(set(&self, "expect", step->request->fetches[i]));
  }
  if (step->ending == WEIR_TO_SUCCEED) return WEIR_OK;
  return drop(&self, step->ending == WEIR_TO_FAIL ? "error" : "load_error");
}
