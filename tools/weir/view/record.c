/* record.c: writes down what the scheduler does.
 *
 * 1. A step is a node that fires, dies, fails or stalls. Other events are records, but not steps.
 * 2. Memory does not grow with the run. The first steps are written at once and the last are
 *    queued. Of those between, only the latest word on each node and frame is kept, so that the
 *    picture is still true after the gap. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "narrate.h"
#include "view.h"

enum { NAME_MARK = '\1' }; /* Stands round the names in a story. put_text never writes it. */

typedef struct record {
  struct record *next;
  int subject; /* Its place in `latest`. */
  bool is_step;
  char json[];
} record;

static int subject_count(const drawing *picture) {
  return 2 * (picture->node_count + picture->frame_count);
}

weir_status recorder_open(recorder *notes, const drawing *picture, int64_t most_steps,
                          FILE *stream) {
  *notes = (recorder){picture, stream, most_steps, calloc(picture->port_count + 1, 1)};
  notes->latest = calloc(subject_count(picture), sizeof(record *));
  if (!notes->value_columns || !notes->latest) return out_of_memory();
  WEIR_TRY(buffer_open(&notes->phrase));
  return buffer_open(&notes->entry);
}

void recorder_close(recorder *notes) {
  buffer_close(&notes->phrase, WEIR_OK);
  buffer_close(&notes->entry, WEIR_OK);
  free(notes->value_columns);
  free(notes->latest);
}

weir_status put_phrase(recorder *notes, FILE *stream) {
  WEIR_TRY(buffer_flush(&notes->phrase));
  weir_format_string(notes->phrase.text, notes->phrase.length, stream);
  return go_to_start(notes->phrase.stream);
}

/* `port` is the one that sends it, or NO_PLACE. */
static weir_status put_token(recorder *notes, FILE *stream, const weir_token *token, int port) {
  if (!token->tensor) {
    fputs(token->state == WEIR_LIVE ? "true" : token->state ? "false" : "null", stream);
    return WEIR_OK;
  }
  fputc('[', stream);
  put_value(notes->phrase.stream, token);
  const long length = ftell(notes->phrase.stream);
  if (port != NO_PLACE && length > notes->value_columns[port])
    notes->value_columns[port] = length < MOST_VALUE_COLUMNS ? length : MOST_VALUE_COLUMNS;
  WEIR_TRY(put_phrase(notes, stream));
  fputs(",\"", stream);
  put_type(stream, token->tensor);
  fputs("\",\"", stream);
  put_abnormal(stream, token->tensor);
  fputs("\"]", stream);
  return WEIR_OK;
}

static weir_status put_tokens(recorder *notes, FILE *stream, const weir_token *tokens, int count,
                              int first_port) {
  fputs(",[", stream);
  for (int i = 0; tokens && i < count; i++) {
    if (i) fputc(',', stream);
    WEIR_TRY(put_token(notes, stream, &tokens[i], first_port < 0 ? NO_PLACE : first_port + i));
  }
  fputc(']', stream);
  return WEIR_OK;
}

static void put_path(FILE *stream, const weir_iteration *where) {
  if (!where->parent) return;
  put_path(stream, where->parent); /* The library limits how deep frames nest. */
  fprintf(stream, "%s%" PRId64, where->parent->parent ? "," : "", where->index);
}

static bool is_step(const weir_event *event) {
  return event->node && event->kind != WEIR_EVENT_READY;
}

static weir_status put_record(recorder *notes, FILE *stream, const weir_event *event, int about) {
  static const char *const kinds[] = {[WEIR_EVENT_READY] = "ready",
                                      [WEIR_EVENT_FIRED] = "live",
                                      [WEIR_EVENT_DEAD] = "dead",
                                      [WEIR_EVENT_FAILED] = "failed",
                                      [WEIR_EVENT_STALLED] = "stalled",
                                      [WEIR_EVENT_ITERATION_BEGUN] = "begun",
                                      [WEIR_EVENT_ITERATION_ENDED] = "ended"};
  const weir_node *node = event->node;
  fprintf(stream, ",\n[\"%s\",%d,[", kinds[event->kind], about);
  put_path(stream, event->iteration);
  fputc(']', stream);
  if (node)
    WEIR_TRY(put_tokens(notes, stream, event->inputs, node->input_count + node->control_count,
                        NO_PLACE));
  if (is_step(event)) {
    WEIR_TRY(put_tokens(notes, stream, event->outputs, node->output_count, node->port + 1));
    fputc(',', stream);
    put_story(notes->phrase.stream, event, NAME_MARK);
    WEIR_TRY(put_phrase(notes, stream));
  }
  fputc(']', stream);
  return WEIR_OK;
}

static record *dequeue(recorder *notes) {
  record *oldest = notes->oldest;
  notes->oldest = oldest->next;
  notes->queued_steps -= oldest->is_step;
  return oldest;
}

static weir_status enqueue(recorder *notes, const weir_event *event, int about) {
  WEIR_TRY(go_to_start(notes->entry.stream));
  WEIR_TRY(put_record(notes, notes->entry.stream, event, about));
  fputc(0, notes->entry.stream);
  WEIR_TRY(buffer_flush(&notes->entry));
  record *added = malloc(sizeof *added + notes->entry.length);
  if (!added) return out_of_memory();
  const bool opens = event->kind == WEIR_EVENT_READY || event->kind == WEIR_EVENT_ITERATION_BEGUN;
  const int subject = event->node ? about : notes->picture->node_count + about;
  *added = (record){nullptr, 2 * subject + !opens, is_step(event)};
  memcpy(added->json, notes->entry.text, notes->entry.length);
  *(notes->oldest ? &notes->newest->next : &notes->oldest) = added;
  notes->newest = added;
  notes->queued_steps += added->is_step;
  while (notes->oldest &&
         (notes->queued_steps > notes->most_steps / 2 || !notes->oldest->is_step)) {
    record *dropped = dequeue(notes);
    free(notes->latest[dropped->subject]);
    notes->latest[dropped->subject] = dropped;
  }
  return WEIR_OK;
}

static int64_t first_steps(const recorder *notes) { return (notes->most_steps + 1) / 2; }

weir_status recorder_observe(weir_run *, const weir_event *event, void *context) {
  recorder *notes = context;
  const int about = event->node ? event->node->index
                                : drawing_find_frame(notes->picture, event->iteration->frame);
  if (event->kind == WEIR_EVENT_STARTING || about == NO_PLACE) return WEIR_OK;
  notes->steps += is_step(event);
  if (notes->steps > first_steps(notes)) return enqueue(notes, event, about);
  return put_record(notes, notes->stream, event, about);
}

static void put_last_steps(recorder *notes) {
  const int64_t left_out = notes->steps - first_steps(notes) - notes->queued_steps;
  if (left_out > 0) {
    fprintf(notes->stream, ",\n[\"gap\",%" PRId64, left_out);
    for (int i = 0; i < subject_count(notes->picture); i++) {
      if (notes->latest[i]) fputs(notes->latest[i]->json, notes->stream);
      free(notes->latest[i]);
      notes->latest[i] = nullptr;
    }
    fputc(']', notes->stream);
  }
  while (notes->oldest) {
    record *kept = dequeue(notes);
    fputs(kept->json, notes->stream);
    free(kept);
  }
}

/* One feed or fetch. */
static weir_status put_binding(recorder *notes, const struct job *job, const char *name,
                               const weir_token *token) {
  weir_edge edge;
  WEIR_TRY(weir_graph_find(job->graph, name, &edge));
  fputs("{\"name\":", notes->stream);
  put_json_string(notes->stream, name);
  fprintf(notes->stream, ",\"node\":%d,\"output\":%d,\"token\":", edge.node->index, edge.output);
  WEIR_TRY(put_token(notes, notes->stream, token, edge.port));
  fputc('}', notes->stream);
  return WEIR_OK;
}

static weir_status put_request(recorder *notes, const struct job *job) {
  const weir_request *request = job->request;
  fputs("\"feeds\":[", notes->stream);
  for (int i = 0; i < request->feed_count; i++) {
    const weir_token fed = {request->feeds[i], request->feeds[i] ? WEIR_LIVE : WEIR_DEAD};
    if (i) fputc(',', notes->stream);
    WEIR_TRY(put_binding(notes, job, request->feed_names[i], &fed));
  }
  fputs("],\"fetches\":[", notes->stream);
  for (int i = 0; i < request->fetch_count; i++) {
    if (i) fputc(',', notes->stream);
    WEIR_TRY(put_binding(notes, job, request->fetches[i],
                         i < job->result_count ? &job->results[i] : &(weir_token){}));
  }
  fputs("],\"taken\":[", notes->stream);
  for (int i = 0, said = 0; job->plan && i < notes->picture->node_count; i++)
    if (weir_plan_frame(job->plan, &notes->picture->nodes[i]))
      fprintf(notes->stream, "%s%d", said++ ? "," : "", i);
  fputc(']', notes->stream);
  return WEIR_OK;
}

weir_status record_run(recorder *notes, struct job *job, const weir_request *request,
                       weir_status *outcome) {
  notes->steps = 0;
  fputs("\"records\":[[\"start\"]", notes->stream);
  *outcome = job_run(job, request);
  put_last_steps(notes);
  fputs("],\n", notes->stream);
  if (*outcome) {
    put_json_error(notes->stream, *outcome);
    fputc(',', notes->stream);
  }
  WEIR_TRY(put_request(notes, job));
  return check_stop();
}
