/* check.c: `weir check`: finds the faults of a graph without running it. */
#include "job.h"

static void put_json_findings(const weir_findings *findings) {
  fputs("{\"findings\": [", stdout);
  for (int i = 0; i < findings->count; i++) {
    printf("%s{\"kind\": \"%s\", \"node\": ", i ? ", " : "", findings->items[i].kind);
    put_json_string(stdout, findings->items[i].node->name);
    fputs(", \"message\": ", stdout);
    put_json_string(stdout, findings->items[i].message);
    putchar('}');
  }
  putchar(']');
  if (findings->unfinished) printf(", \"unfinished\": \"%s\"", findings->unfinished);
  puts("}");
}

static void put_findings(const weir_findings *findings) {
  for (int i = 0; i < findings->count; i++) {
    printf("%s%s%s at '", paint(stdout, RED), findings->items[i].kind, paint(stdout, PLAIN));
    put_text(stdout, findings->items[i].node->name);
    fputs("'\n  ", stdout);
    put_text(stdout, findings->items[i].message);
    puts(".");
  }
  printf("%d finding%s", findings->count, findings->count == 1 ? "" : "s");
  if (findings->unfinished)
    printf(", but the check could not finish: %s. Narrow it with --fetch", findings->unfinished);
  putchar('\n');
}

static int check(char **arguments) {
  struct job job;
  weir_findings *findings;
  weir_status status = job_open(&job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  status = weir_graph_check(job.graph, job.given, &findings);
  if (status) return report(job_close(&job, status), EXIT_FAILED);
  (settings.json ? put_json_findings : put_findings)(findings);
  const bool clean = !findings->count && !findings->unfinished;
  weir_findings_destroy(findings);
  return job_finish(&job, clean ? EXIT_OK : EXIT_FAILED);
}

VERB(check, .arguments = "GRAPH", .summary = "Find faults without running the graph",
     .details =
         "The kinds of finding are merge-race, never-live, variable-race, endless-loop, "
         "first-iteration-only, unused-guard and shape-mismatch. The exit status is 1 if there is "
         "one, or if the check could not finish.\n\n"
         "Every node is checked, for any values of the file's feeds. --feed fixes a value and its "
         "shape, and --fetch limits the check to what those fetches need.",
     .takes = TAKES_REQUEST | TAKES_JSON | TAKES_MEMORY, .main = check)
