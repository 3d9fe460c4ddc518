// oneTBB's flow graph as a pure scheduler, for programs without control flow.
// Options: threads; lightweight=1 runs a node in place of spawning a task for it.
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <deque>

#include "tasks.h"

using Signal = tbb::flow::continue_msg;

template <class Node>
[[noreturn]] static void serve_with(Job *job) {
  static Program program(job);
  static tbb::flow::graph graph;
  static tbb::flow::broadcast_node<Signal> start(graph);
  static std::deque<Node> nodes;

  std::vector<bool> waits(program.tasks.size());
  for (const Task &task : program.tasks)
    nodes.emplace_back(graph,
                       [step = task.step](const Signal &) noexcept { return step(), Signal(); });
  for (size_t i = 0; i < nodes.size(); i++) {
    if (program.tasks[i].flow != Flow::Plain) die(job->model, "has control flow");
    if (!waits[i]) tbb::flow::make_edge(start, nodes[i]);
    for (size_t successor : program.tasks[i].successors) {
      tbb::flow::make_edge(nodes[i], nodes[successor]);
      waits[successor] = true;
    }
  }
  serve(job, [](Job *j) {
    return program.feed(j), start.try_put(Signal()), graph.wait_for_all(), true;
  });
}

int main(int argc, char **argv) {
  Job *job = job_open(argc, argv);
  tbb::global_control threads(tbb::global_control::max_allowed_parallelism, option("threads", 1));
  if (option("lightweight", 0))
    serve_with<tbb::flow::continue_node<Signal, tbb::flow::lightweight>>(job);
  serve_with<tbb::flow::continue_node<Signal>>(job);
}
