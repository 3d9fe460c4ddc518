/* run_graph.c: prepares a graph once, and runs it twice on the program's own memory.
 *
 *   x --> Switch --true--> Sqrt --> root        root is dead unless every element is at least 0
 *
 *   cc run_graph.c $(pkg-config --cflags --libs weir) */
#include <stdlib.h>
#include <weir.h>

static const char text[] =
    "[{\"name\": \"x\",     \"op\": \"Placeholder\",  \"attrs\": {\"dtype\": \"float32\"}},"
    " {\"name\": \"signs\", \"op\": \"GreaterEqual\", \"inputs\": [\"x\", 0]},"
    " {\"name\": \"ok\",    \"op\": \"All\",          \"inputs\": [\"signs\"]},"
    " {\"name\": \"gate\",  \"op\": \"Switch\",       \"inputs\": [\"x\", \"ok\"]},"
    " {\"name\": \"root\",  \"op\": \"Sqrt\",         \"inputs\": [\"gate:true\"]}]";

static void check(weir_status status) {
  if (!status) return;
  fprintf(stderr, "%s: %s\n", weir_code_name(status->code), status->message);
  exit(1);
}

int main() {
  weir_graph *graph;
  weir_session *session;
  weir_plan *plan;
  const weir_request request = {.feed_count = 1,
                                .feed_names = (const char *[]){"x"},
                                .fetch_count = 1,
                                .fetches = (const char *[]){"root"}};
  check(weir_graph_parse(text, nullptr, &graph));
  check(weir_session_create(graph, &(weir_options){}, &session));
  check(weir_session_prepare(session, &request, &plan));

  const float rows[2][2] = {{4, 9}, {4, -9}};
  for (int i = 0; i < 2; i++) {
    weir_tensor *x;
    weir_token root;
    check(weir_tensor_wrap(WEIR_FLOAT32, &(weir_shape){1, {2}}, rows[i], nullptr, nullptr, &x));
    check(weir_plan_run(plan, &x, &root));
    if (root.state == WEIR_DEAD) {
      puts("dead");
    } else {
      const float *values = weir_tensor_data(root.tensor);
      printf("%g %g\n", values[0], values[1]);
    }
    weir_tensor_release(root.tensor);
    weir_tensor_release(x);
  }

  weir_plan_release(plan);
  weir_session_destroy(session);
  weir_graph_destroy(graph);
  return 0;
}
