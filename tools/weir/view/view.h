/* view.h: the parts of `weir view`. Each writes JSON, which tools/viewer/story.js describes. */
#ifndef WEIR_TOOLS_VIEW_H
#define WEIR_TOOLS_VIEW_H

#include "dot.h"

/* The page of tools/viewer/, before and after its data. */
void put_page_start(FILE *stream);
void put_page_end(FILE *stream);

enum { MOST_VALUE_COLUMNS = 14 }; /* On an edge. The page shortens a value to fit. */

/* Writes down runs. It must not move while it is open. */
typedef struct recorder {
  const drawing *picture;
  FILE *stream;
  int64_t most_steps;
  unsigned char *value_columns; /* For each port: the widest value that it has carried. */
  text_buffer phrase, entry;

  int64_t steps, queued_steps;    /* Of the latest run. */
  struct record *oldest, *newest; /* A queue of what may turn out to be the run's last steps. */
  struct record **latest;         /* Of those left out: the last for each node, and each frame. */
} recorder;

/* Close it even after a failure. */
weir_status recorder_open(recorder *notes, const drawing *picture, int64_t most_steps,
                          FILE *stream);
void recorder_close(recorder *notes);
weir_observer recorder_observe;
/* Runs the job, which recorder_observe must be watching, and writes the members of a Run from
 * "records" on. How the run itself ended is `*outcome`. */
weir_status record_run(recorder *notes, struct job *job, const weir_request *request,
                       weir_status *outcome);
/* Writes what notes->phrase holds as a JSON string, and empties it. */
weir_status put_phrase(recorder *notes, FILE *stream);

/* Fails, saying how to narrow it, if more is shown than Graphviz can lay out in good time. */
weir_status check_size(const drawing *picture);
bool all_can_be_drawn(const drawing *picture);
void put_member(FILE *stream, const char *key, const char *text); /* With a comma. nullptr is "". */
/* Writes the members of a Page from "frames" on. */
weir_status put_graph(recorder *notes);

#endif
