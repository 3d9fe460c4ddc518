/* cases_answer.c: reads what another runtime answers to a step. Keys that it adds are ignored. */
#include "graph/cases.h"

typedef struct {
  weir_answer public;
  weir_holdings holdings;
} own_answer;

void weir_answer_destroy(weir_answer *answer) {
  if (answer) weir_holdings_free(&((own_answer *)answer)->holdings);
  weir_free(answer);
}

static weir_status read_error(own_answer *own, const cJSON *object) {
  static const char *const parts[] = {"code", "node", "message"};
  weir_error_text *error = &own->public.error;
  const char **texts[] = {&error->code, &error->node, &error->message};
  for (int i = 0; i < WEIR_LENGTH(parts); i++) {
    const cJSON *part = weir_json_member(object, parts[i]);
    if (i && (!part || cJSON_IsNull(part))) continue;
    WEIR_TRY(weir_status_prefix(weir_json_text(part, &own->holdings.arena, texts[i]),
                                "the error's \"%s\": ", parts[i]));
  }
  return WEIR_OK;
}

static weir_status read_output(own_answer *own, const cJSON *value, weir_token *token) {
  const char *word = weir_json_is_string(value) ? value->valuestring : "";
  if (strcmp(word, "dead") != 0 && strcmp(word, "live") != 0 &&
      !(weir_json_member(value, "dtype") && weir_json_member(value, "shape") &&
        weir_json_member(value, "values")))
    return weir_json_expected("\"dead\", \"live\" or {\"dtype\", \"shape\", \"values\"}", value);
  return weir_read_token(value, (weir_reading){}, &own->holdings, token);
}

static weir_status read_outputs(own_answer *own, const weir_request *request, const cJSON *object) {
  weir_token *outputs;
  if (!cJSON_IsObject(object)) return WEIR_INVALID("it has neither \"outputs\" nor \"error\"");
  WEIR_TRY(WEIR_TAKE(&own->holdings.arena, &outputs, request->fetch_count));
  own->public.outputs = outputs;
  for (int i = 0; i < request->fetch_count; i++) {
    const char *name = request->fetches[i];
    WEIR_TRY(weir_status_prefix(read_output(own, weir_json_member(object, name), &outputs[i]),
                                "output '%s': ", name));
  }
  return WEIR_OK;
}

static weir_status read_fired(own_answer *own, const weir_case_step *step, const cJSON *object) {
  int64_t *fired;
  WEIR_TRY(WEIR_TAKE(&own->holdings.arena, &fired, step->claim_count));
  own->public.fired = fired;
  for (int i = 0; i < step->claim_count; i++) {
    if (step->claims[i].kind != WEIR_CLAIM_FIRED) continue;
    if (!cJSON_IsObject(object)) return WEIR_INVALID("it has no \"fired\" counts");
    const cJSON *count = weir_json_member(object, step->claims[i].name);
    if (count) WEIR_TRY(weir_status_prefix(weir_json_integer(count, &fired[i]), "\"fired\": "));
  }
  return WEIR_OK;
}

weir_status weir_answer_parse(const weir_case_step *step, const char *json,
                              weir_answer **out_answer) {
  own_answer *own;
  cJSON *line;
  *out_answer = nullptr;
  WEIR_TRY(WEIR_NEW(&own, 1));
  weir_status status = weir_json_parse(json, &line);
  const cJSON *error = weir_json_member(line, "error");
  if (!status)
    status = error ? read_error(own, error)
                   : read_outputs(own, step->request, weir_json_member(line, "outputs"));
  if (!status) status = read_fired(own, step, weir_json_member(line, "fired"));
  cJSON_Delete(line);
  if (status)
    weir_answer_destroy(&own->public);
  else
    *out_answer = &own->public;
  return status;
}
