/* convert.c: `weir convert`: writes a graph in weir's own form, or in TensorFlow's. */
#include "job.h"

static int form = WEIR_FORM_NATIVE;

static int convert(char **arguments) {
  struct job job;
  output_file file;
  weir_status status = job_open(&job, arguments[0]);
  if (!status) status = output_open(&file, settings.output);
  if (status) return report(job_close(&job, status), EXIT_USAGE);
  status = output_close(&file, weir_graph_write(job.graph, (weir_form)form, file.stream));
  return report(job_close(&job, status), EXIT_FAILED);
}

VERB(convert, .arguments = "GRAPH", .summary = "Write a graph in weir's form or TensorFlow's",
     .details = "Functions are lowered to Switch, Merge and frames, and every dtype is spelt out.",
     .takes = TAKES_OUTPUT | TAKES_MEMORY, .main = convert,
     .options = OPTIONS({"to", "weir|graphdef", "The form to write (default: weir)",
                         .choice = &form}))
