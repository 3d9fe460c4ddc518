/* judge.c: says whether a run went as its step claims, and if not, how they differ. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "narrate.h"
#include "test.h"

/* ---- Comparing ---- */

static bool is_count(double value) { return value == trunc(value) && fabs(value) < 0x1p20; }

static bool floats_match(const weir_case_step *step, weir_dtype dtype, double want, double got) {
  if (isnan(want)) return isnan(got);
  if (isinf(want) || isinf(got)) return got == want;
  if (want == 0 && got == 0) return signbit(got) || !signbit(want);
  double usual = dtype == WEIR_FLOAT64 ? 1e-12 : dtype == WEIR_FLOAT32 ? 1e-5 : 1e-2;
  /* Or else a loop that counts in float32 could be off by one from 100,000 on. */
  if (dtype == WEIR_FLOAT32 && step->rtol < 0 && step->atol < 0 && is_count(want) && is_count(got))
    usual = 0;
  return fabs(got - want) <=
         (step->atol < 0 ? usual : step->atol) + (step->rtol < 0 ? usual : step->rtol) * fabs(want);
}

static bool elements_match(const weir_case_step *step, const weir_tensor *want,
                           const weir_tensor *got, int64_t index) {
  const weir_dtype dtype = weir_tensor_dtype(want);
  if (WEIR_TYPE(dtype) & WEIR_FLOATS)
    return floats_match(step, dtype, weir_tensor_number(want, index),
                        weir_tensor_number(got, index));
  size_t size = weir_dtype_size(dtype), other_size = size;
  const char *a = (const char *)weir_tensor_data(want) + index * size;
  const char *b = (const char *)weir_tensor_data(got) + index * size;
  if (dtype == WEIR_STRING) {
    a = weir_tensor_string(want, index, &size);
    b = weir_tensor_string(got, index, &other_size);
  }
  return size == other_size && (!size || !memcmp(a, b, size));
}

typedef struct difference {
  const char *what;     /* nullptr if there is none. */
  int64_t first, count; /* Of the elements that differ. */
} difference;

static difference compare(const weir_case_step *step, const weir_token *want,
                          const weir_token *got) {
  if (want->state != got->state || (want->tensor && !got->tensor))
    return (difference){got->state == WEIR_DEAD ? "it is dead"
                        : want->tensor          ? "it has no value to compare"
                                                : "it is live"};
  if (!want->tensor) return (difference){};
  if (weir_tensor_dtype(want->tensor) != weir_tensor_dtype(got->tensor))
    return (difference){"the dtype differs"};
  const weir_shape *a = weir_tensor_shape(want->tensor), *b = weir_tensor_shape(got->tensor);
  if (a->rank != b->rank || memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) != 0)
    return (difference){"the shape differs"};
  difference found = {};
  for (int64_t i = weir_tensor_count(want->tensor) - 1; i >= 0; i--)
    if (!elements_match(step, want->tensor, got->tensor, i))
      found = (difference){"the value differs", i, found.count + 1};
  return found;
}

/* How many of a history's first entries are as claimed. */
static int64_t agreed(const weir_case_step *step, const weir_claim *claim, const history *past) {
  int64_t count = 0;
  while (count < claim->count && count < past->count &&
         !compare(step, &claim->tokens[count], &past->tokens[count]).what)
    count++;
  return count;
}

bool claim_holds(const weir_case_step *step, int claim, const outcome *got) {
  const weir_claim *one = &step->claims[claim];
  if (one->kind == WEIR_CLAIM_EXPECT  ? got->answer.error.code != nullptr
      : one->kind == WEIR_CLAIM_FIRED ? !got->answer.fired
                                      : !got->histories)
    return true; /* There is nothing to hold it against. */
  if (one->fault) return false;
  if (one->kind == WEIR_CLAIM_FIRED) return got->answer.fired[claim] == one->count;
  if (one->kind == WEIR_CLAIM_HISTORY)
    return got->histories[claim].count == one->count &&
           agreed(step, one, &got->histories[claim]) == one->count;
  for (int64_t i = 0; i < one->count; i++)
    if (!compare(step, &one->tokens[i], &got->answer.outputs[claim]).what) return true;
  return false;
}

bool timed_out(const outcome *got) {
  const char *code = got->answer.error.code;
  return code && !strcmp(code, weir_code_name(WEIR_DEADLINE_EXCEEDED));
}

bool error_holds(const weir_case_step *step, const outcome *got) {
  const weir_error_text *want = &step->error, *error = &got->answer.error;
  if (step->ending != (!error->code   ? WEIR_TO_SUCCEED
                       : got->at_load ? WEIR_NOT_TO_LOAD
                                      : WEIR_TO_FAIL))
    return false;
  if (!error->code) return true;
  /* A slip in a feed must not pass for the failure of a guard. */
  if (step->refusal && !want->node && !want->message) return false;
  return (want->code ? !strcmp(want->code, error->code) : !timed_out(got)) &&
         (!want->node || (error->node && !strcmp(want->node, error->node))) &&
         (!want->message || strstr(error->message ? error->message : "", want->message));
}

/* ---- Telling ---- */

static void put_token(FILE *why, const weir_token *token) {
  if (token->tensor) {
    put_type(why, token->tensor);
    fputc(' ', why);
  }
  put_value(why, token);
}

static void put_element(FILE *why, weir_tensor *tensor, const int64_t *position) {
  weir_tensor *element;
  weir_status_free(weir_tensor_at(tensor, position, weir_tensor_shape(tensor)->rank, &element));
  weir_tensor_format(needed(element), WEIR_STYLE_PLAIN, why);
  weir_tensor_release(element);
}

static void put_elements(FILE *why, weir_tensor *want, weir_tensor *got, difference found) {
  const weir_shape *shape = weir_tensor_shape(want);
  int64_t position[WEIR_MAX_RANK] = {}, rest = found.first;
  for (int i = shape->rank - 1; i >= 0; rest /= shape->dims[i--])
    position[i] = rest % shape->dims[i];
  for (int i = 0; i < shape->rank; i++)
    fprintf(why, "%s%" PRId64, i ? ", " : "element [", position[i]);
  fputs(shape->rank ? "] is " : "it is ", why);
  put_element(why, got, position);
  fputs(", not ", why);
  put_element(why, want, position);
  if (found.count > 1)
    fprintf(why, " (%" PRId64 " of %" PRId64 " differ)", found.count, weir_tensor_count(want));
}

/* `want` has `count` choices. */
static void put_difference(FILE *why, const weir_case_step *step, const weir_token *want,
                           int64_t count, const weir_token *got) {
  const difference found = compare(step, want, got);
  if (count == 1 && found.count)
    put_elements(why, want->tensor, got->tensor, found);
  else
    fputs(count == 1 ? found.what : "it is none of the choices", why);
  for (int64_t i = 0; i < count; i++) {
    fputs(i ? "\n  or     " : "\n  wanted ", why);
    put_token(why, &want[i]);
  }
  fputs("\n  got    ", why);
  put_token(why, got);
}

static void put_history(FILE *why, const weir_case_step *step, const weir_claim *claim,
                        const history *past) {
  const int64_t same = agreed(step, claim, past);
  if (past->count != claim->count)
    fprintf(why, "its history has %" PRId64 " %s, not %" PRId64 "; ", past->count + past->dropped,
            past->count == 1 ? "entry" : "entries", claim->count);
  if (!past->count) {
    fputs("did no fetch need it?", why);
  } else if (same < past->count && same < claim->count) {
    fprintf(why, "in entry %" PRId64 " of its history, ", same);
    put_difference(why, step, &claim->tokens[same], 1, &past->tokens[same]);
  } else {
    fputs(same < past->count ? "the first surplus one is " : "the first missing one is ", why);
    put_token(why, same < past->count ? &past->tokens[same] : &claim->tokens[same]);
  }
}

static void put_claim(FILE *why, const weir_case_step *step, int index, const outcome *got) {
  const weir_claim *claim = &step->claims[index];
  put_text(why, claim->name);
  fputs(": ", why);
  if (claim->fault) {
    fputs("the wanted value cannot be read: ", why);
    put_text(why, claim->fault->message);
    if (claim->kind == WEIR_CLAIM_EXPECT) {
      fputs("\n  got    ", why);
      put_token(why, &got->answer.outputs[index]);
    }
  } else if (claim->kind == WEIR_CLAIM_FIRED) {
    fprintf(why, "fired %" PRId64 " time%s, not %" PRId64, got->answer.fired[index],
            got->answer.fired[index] == 1 ? "" : "s", claim->count);
  } else if (claim->kind == WEIR_CLAIM_HISTORY) {
    put_history(why, step, claim, &got->histories[index]);
  } else {
    put_difference(why, step, claim->tokens, claim->count, &got->answer.outputs[index]);
  }
  fputc('\n', why);
}

static void put_ending(FILE *why, const weir_error_text *error, bool at_load, const char *joint) {
  put_text(why, error->code ? error->code : "an error");
  if (at_load) fputs(" in loading", why);
  if (error->node) {
    fputs(" at node '", why);
    put_text(why, error->node);
    fputc('\'', why);
  }
  if (error->message) {
    fputs(joint, why);
    put_lines(why, error->message, "         ");
  }
}

static void put_endings(FILE *why, const weir_case_step *step, const outcome *got) {
  const weir_error_text *error = &got->answer.error;
  fputs(got->at_load                       ? "the graph does not load"
        : step->ending == WEIR_NOT_TO_LOAD ? "the graph loads"
        : step->refusal  ? "a feed cannot be read; to test just that, give \"error\" its \"node\""
        : timed_out(got) ? "the run did not end; --timeout gives it longer"
        : error->code    ? "the run failed"
                         : "the run did not fail",
        why);
  fputs("\n  wanted ", why);
  if (step->ending == WEIR_TO_SUCCEED)
    fputs("no error", why);
  else
    put_ending(why, &step->error, step->ending == WEIR_NOT_TO_LOAD, ", with the words: ");
  fputs("\n  got    ", why);
  if (error->code)
    put_ending(why, error, got->at_load, ": ");
  else
    fputs("no error", why);
  fputc('\n', why);
}

bool judge(const weir_case_step *step, const outcome *got, FILE *why) {
  if (!error_holds(step, got)) {
    put_endings(why, step, got);
    return false;
  }
  bool holds = true;
  for (int i = 0; i < step->claim_count; i++) {
    if (claim_holds(step, i, got)) continue;
    put_claim(why, step, i, got);
    holds = false;
  }
  return holds;
}
