// Taskflow as a pure scheduler. Options: threads; corun=1 starts each run from a worker,
// which saves waking one.
#include <taskflow/taskflow.hpp>

#include "tasks.h"

static tf::Task add(tf::Taskflow &graph, const Task &task) {
  Step step = task.step;
  switch (task.flow) {
    case Flow::Branch: return graph.emplace([step] { return step(), step.out->i ? 0 : 1; });
    case Flow::Jump: return graph.emplace([step] { return step(), 0; });
    default: return graph.emplace(step);
  }
}

int main(int argc, char **argv) {
  Job *job = job_open(argc, argv);
  static Program program(job);
  static tf::Executor executor(option("threads", 1));
  static tf::Taskflow graph;

  std::vector<tf::Task> nodes;
  for (const Task &task : program.tasks) nodes.push_back(add(graph, task));
  for (size_t i = 0; i < nodes.size(); i++)
    for (size_t successor : program.tasks[i].successors) nodes[i].precede(nodes[successor]);

  if (option("corun", 0))
    executor
        .async([job] {
          serve(job, [](Job *j) { return program.feed(j), executor.corun(graph), true; });
        })
        .wait();
  serve(job, [](Job *j) { return program.feed(j), executor.run(graph).wait(), true; });
}
