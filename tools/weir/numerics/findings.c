/* findings.c: reports an origin, as an error or in the JSON result. */
#include <inttypes.h>
#include <stdlib.h>

#include "checker.h"

enum { MOST_LISTED = 10 }; /* For one node in one run. */

static void put_finding(FILE *stream, const finding *found) {
  const computation *made = &found->made;
  if (made->inputs) {
    put_origin(stream, made, found->element);
    fputs(" gave ", stream);
    put_element(stream, made->output, found->element);
    put_origin_inputs(stream, made, found->element);
  } else {
    if (found->variable) fprintf(stream, "the variable '%s' holds ", found->variable);
    if (!found->variable) fputs(found->subject, stream);
    put_given(stream, made->output, found->element);
    if (found->variable) fputs(", from init or an earlier run", stream);
  }
  if (!found->where || !found->where->parent) return;
  fputs(" (in ", stream);
  put_iteration(stream, found->where);
  fputc(')', stream);
}

static void list_finding(checker *check, const finding *found, const char *message) {
  FILE *stream = check->origins;
  fputs(check->listed++ ? ", {\"node\": " : "{\"node\": ", stream);
  put_json_string(stream, found->made.node->name);
  fputs(", \"frame\": ", stream);
  put_json_string(stream, found->where ? found->where->frame : "");
  fprintf(stream,
          ", \"iteration\": %" PRId64 ", \"element\": ", found->where ? found->where->index : 0);
  put_position(stream, found->made.output, found->element);
  fputs(", \"message\": ", stream);
  put_json_string(stream, message);
  fputc('}', stream);
}

weir_status announce(checker *check, const finding *found) {
  node_rules *rules = &check->rules[found->made.node->index];
  rules->found = rules->run == check->job->runs ? rules->found + 1 : 1;
  rules->run = check->job->runs;
  check->found++;
  check->total++;
  if (rules->found > MOST_LISTED) return WEIR_OK;
  char *message = nullptr;
  size_t size;
  FILE *stream = open_memstream(&message, &size);
  if (stream) put_finding(stream, found);
  if (!stream || fclose(stream) != 0 || !message) {
    free(message);
    return out_of_memory();
  }
  list_finding(check, found, message);
  weir_status status =
      weir_status_at(weir_fail(WEIR_INVALID_ARGUMENT, "%s", message), found->made.node->name);
  free(message);
  if (!check->keep_going) return status;
  if (settings.json)
    weir_status_free(status);
  else
    report(status, EXIT_FAILED);
  return WEIR_OK;
}

void report_origins(struct job *, void *context) {
  checker *check = context;
  if (!settings.json || !check->found || fflush(check->origins) != 0) return;
  printf(", \"origins\": [%s], \"origin_count\": %" PRId64, check->origins_text, check->found);
}
