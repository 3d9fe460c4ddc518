/* uses.h: everything that a program can do with a graph, for the fuzzer and the test of failed
 * allocations. Each use starts from a fresh session, and writes what it finds to `log`. */
#ifndef WEIR_TESTS_FUZZ_USES_H
#define WEIR_TESTS_FUZZ_USES_H

#include "weir.h"

typedef weir_status graph_use(const weir_graph *graph, const weir_request *request, FILE *log);

/* An observed run that would be long ends with Cancelled. The other runs have only a timeout. */
graph_use run_observed, run_plainly, run_on_pool, run_at_random, run_on_loop;
graph_use ask_shapes, check_graph, explore_graph, write_native, write_graphdef;

/* In every style, with its summary. */
weir_status show_tensor(const weir_tensor *tensor, FILE *log);
/* Sets what each step expects, and writes the file. */
weir_status rewrite_cases(weir_cases *cases, FILE *log);

#endif
