// user.cpp: a C++ program that uses the library from outside the checkout.
#include <weir.h>

static weir_status show_sum(weir_graph *&graph, weir_session *&session, weir_plan *&plan) {
  const weir_options options{};
  weir_token sum;
  WEIR_TRY(weir_graph_parse(R"([{"name": "s", "op": "Add", "inputs": [2, 3]}])", nullptr, &graph));
  WEIR_TRY(weir_session_create(graph, &options, &session));
  WEIR_TRY(weir_session_prepare(session, weir_graph_request(graph), &plan));
  WEIR_TRY(weir_plan_run(plan, nullptr, &sum));
  printf("%g\n", weir_tensor_number(sum.tensor, 0));
  weir_tensor_release(sum.tensor);
  return WEIR_OK;
}

int main() {
  weir_graph *graph = nullptr;
  weir_session *session = nullptr;
  weir_plan *plan = nullptr;
  const weir_status status = show_sum(graph, session, plan);
  if (status) puts(status->message);
  weir_status_free(status);
  weir_plan_release(plan);
  weir_session_destroy(session);
  weir_graph_destroy(graph);
}
