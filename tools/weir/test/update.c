/* update.c: makes a step say what its run did.
 *
 * 1. What still holds is not touched, so tolerances, "live" and "one_of" survive.
 * 2. An error never takes the place of an expectation, since a slip in the graph, the case or the
 *    command line ends in one too. */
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

/* Nested arrays lose the shape of an empty tensor, a bare string may be read as a state, and bare
 * values are read in the dtype of their output, which a runner may not keep to. */
static void put_expected(FILE *stream, const weir_token *token, const weir_edge *edge, bool typed) {
  const weir_tensor *tensor = token->tensor;
  if (!tensor) {
    fputs(token->state == WEIR_LIVE ? "\"live\"" : "\"dead\"", stream);
    return;
  }
  const int rank = weir_tensor_shape(tensor)->rank;
  typed |= edge->output < 0 || weir_tensor_dtype(tensor) != edge->node->dtypes[edge->output];
  typed |= rank ? rank > 1 && !weir_tensor_count(tensor) : weir_tensor_dtype(tensor) == WEIR_STRING;
  weir_tensor_format(tensor, typed ? WEIR_STYLE_JSON : WEIR_STYLE_PLAIN, stream);
}

static weir_status record_claim(editor *self, int index, const outcome *got) {
  static const char *const keys[] = {"expect", "history", "fired"};
  const weir_claim *claim = &self->step->claims[index];
  const history *past = claim->kind == WEIR_CLAIM_HISTORY ? &got->histories[index] : nullptr;
  FILE *stream = draft_open(&self->value);
  if (claim->kind == WEIR_CLAIM_FIRED) {
    fprintf(stream, "%" PRId64, got->answer.fired[index]);
  } else if (past) {
    fputc('[', stream);
    for (int64_t i = 0; i < past->count; i++) {
      if (i) fputs(", ", stream);
      put_expected(stream, &past->tokens[i], &claim->edge, claim->typed);
    }
    fputc(']', stream);
  } else {
    put_expected(stream, &got->answer.outputs[index], &claim->edge, claim->typed);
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
  const char *words = error->message ? step->error.message : nullptr;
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
  return set(self, got->at_load ? "load_error" : "error", nullptr);
}

/* Whether an error says nothing of the graph: it is that of a limit or of a feed. */
static bool is_incidental(const weir_graph *graph, const weir_case_step *step, const outcome *got) {
  const weir_error_text *error = &got->answer.error;
  weir_edge at = {};
  if (graph && error->node) weir_status_free(weir_graph_find(graph, error->node, &at));
  return step->refusal || timed_out(got) ||
         !strcmp(error->code, weir_code_name(WEIR_RESOURCE_EXHAUSTED)) ||
         (at.node && !strcmp(at.node->op->name, "Placeholder"));
}

const char *update_obstacle(const weir_graph *graph, const weir_case_step *step,
                            const outcome *got) {
  if (got->answer.error.code && !error_holds(step, got)) {
    if (is_incidental(graph, step, got) || (got->at_load && step->ending != WEIR_NOT_TO_LOAD))
      return "mend the feed, the limit or the graph, or write the error into the case by hand";
    weir_case_step wordless = *step;
    wordless.error.message = nullptr;
    if (step->ending == WEIR_TO_SUCCEED ? step->claim_count : !error_holds(&wordless, got))
      return "if this error is right, remove what the case expects and update again";
  }
  for (int i = 0; i < step->claim_count; i++) {
    const weir_claim *claim = &step->claims[i];
    if (claim_holds(step, i, got)) continue;
    if (claim->has_choices) return "add the value to \"one_of\" by hand; explore lists them all";
    if (claim->in_file) return "replace the .npy file; run --out writes one";
    if (claim->kind == WEIR_CLAIM_HISTORY && got->histories[i].dropped)
      return "the history is too long to record";
  }
  return nullptr;
}

weir_status update_step(weir_cases *cases, const weir_graph *graph, const weir_case_step *step,
                        const outcome *got, bool *changed) {
  editor self = {cases, step, changed};
  for (int i = 0; i < step->claim_count; i++)
    if (!claim_holds(step, i, got)) WEIR_TRY(record_claim(&self, i, got));
  if (got->answer.error.code) return error_holds(step, got) ? WEIR_OK : record_error(&self, got);
  for (int i = count_expected(step); i < step->request->fetch_count; i++) {
    weir_edge edge;
    WEIR_TRY(weir_graph_find(graph, step->request->fetches[i], &edge));
    put_expected(draft_open(&self.value), &got->answer.outputs[i], &edge, false);
    WEIR_TRY(set(&self, "expect", step->request->fetches[i]));
  }
  if (step->ending == WEIR_TO_SUCCEED) return WEIR_OK;
  *changed = true;
  return weir_cases_set(cases, step, step->ending == WEIR_TO_FAIL ? "error" : "load_error", nullptr,
                        nullptr);
}
