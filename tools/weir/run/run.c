/* run.c: `weir run`: runs a graph once, or once for each line of a batch. */
#include "batch.h"

static const char *batch_path;

static int run(char **arguments) {
  if (batch_path) return run_batch(arguments[0], batch_path);
  struct job job;
  weir_status status = job_open(&job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  status = job_run(&job, nullptr);
  if (!status) status = job_save(&job, 0);
  return job_finish(&job, job_report(&job, status));
}

VERB(run, .arguments = "GRAPH", .summary = "Run a graph and show what it fetches",
     .details =
         "GRAPH is a weir graph, a GraphDef in JSON or a TensorFlow.js model; - is standard input. "
         "--feed is laid over the file's sample feed.\n\n"
         "A batch has one {\"feed\": {...}, \"fetch\": [...], \"id\": ...} a line, and gets one "
         "line of JSON for each. Its runs share variables, and never use the sample feed.",
     .takes = TAKES_RUN | TAKES_JSON | TAKES_RESULTS, .main = run,
     .options = OPTIONS({"batch", "FILE", "Run once for each line of FILE; - is standard input",
                         .text = &batch_path}))
