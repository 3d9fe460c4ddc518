// A scalar program as a list of tasks, one op each, for the pure schedulers. See emit_tasks.py.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "harness.h"

union Slot {
  int64_t i;
  float f;
};

// In the order of OPCODES in emit_tasks.py.
enum class Opcode {
  Copy,
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  Abs,
  Sqrt,
  Less,
  AddInt,
  MulInt,
  ModInt,
  LessInt
};

struct Step {
  Opcode opcode;
  Slot *out;
  const Slot *a, *b;

  void operator()() const noexcept {
    switch (opcode) {
      case Opcode::Copy: *out = *a; break;
      case Opcode::Add: out->f = a->f + b->f; break;
      case Opcode::Sub: out->f = a->f - b->f; break;
      case Opcode::Mul: out->f = a->f * b->f; break;
      case Opcode::Div: out->f = a->f / b->f; break;
      case Opcode::Max: out->f = std::max(a->f, b->f); break;
      case Opcode::Min: out->f = std::min(a->f, b->f); break;
      case Opcode::Abs: out->f = std::fabs(a->f); break;
      case Opcode::Sqrt: out->f = std::sqrt(a->f); break;
      case Opcode::Less: out->i = a->f < b->f; break;
      case Opcode::AddInt: out->i = a->i + b->i; break;
      case Opcode::MulInt: out->i = a->i * b->i; break;
      case Opcode::ModInt: out->i = a->i % b->i; break;
      case Opcode::LessInt: out->i = a->i < b->i; break;
    }
  }
};

// Plain: every successor follows. Branch: the first if the result is true, else the second.
// Jump: the only successor follows without waiting for its other predecessors.
enum class Flow { Plain, Branch, Jump };

struct Task {
  Step step;
  Flow flow;
  std::vector<size_t> successors;
};

struct Program {
  std::vector<Slot> slots;
  std::vector<Task> tasks;

  // The first slots are the inputs; the outputs' slots end the file.
  explicit Program(Job *job) {
    std::ifstream file(job->model);
    auto next = [&] {
      int64_t number;
      if (!(file >> number)) die(job->model, "cannot read");
      return number;
    };
    slots.resize(next());
    for (Slot &slot : slots) slot.i = next();
    tasks.resize(next());
    for (Task &task : tasks) {
      task.step = {Opcode(next()), &slots.at(next()), &slots.at(next()), &slots.at(next())};
      task.flow = Flow(next());
      task.successors.resize(next());
      for (size_t &successor : task.successors) successor = next();
    }
    for (int i = 0; i < job->output_count; i++) job->outputs[i].data = &slots.at(next());
  }

  void feed(const Job *job) {
    for (int i = 0; i < job->input_count; i++)
      std::memcpy(&slots[i], job->inputs[i].data, job->inputs[i].bytes);
  }
};
