/* weir_checker.h: finding the faults of a graph without running it. */
#ifndef WEIR_CHECKER_H
#define WEIR_CHECKER_H

#include "weir.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct weir_finding {
  const char *kind; /* Such as "merge-race" or "never-live". */
  const weir_node *node;
  const char *message; /* What goes wrong, when, and how to mend it. */
} weir_finding;

typedef struct weir_findings {
  const weir_finding *items; /* In the order of their nodes. */
  int count;
  const char *unfinished; /* NULL, or why there may be more. */
} weir_findings;

/* Checks every node, for any values of the file's feeds. `given` may be NULL; its feeds are taken
 * as they are, and its fetches limit the check to what they need. Fails where a plan would. */
weir_status weir_graph_check(const weir_graph *graph, const weir_request *given,
                             weir_findings **out_findings);
void weir_findings_destroy(weir_findings *findings);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
