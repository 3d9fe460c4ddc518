#include "tests/runtime/generate.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_VALUES = 64, NAME_SIZE = 24 };

typedef struct {
  char text[NAME_SIZE];
} name;

typedef struct {
  name items[MOST_VALUES];
  int count;
} names;

/* What a frame has made so far, in any branch. */
typedef struct {
  names values, predicates;
  name variable;
} frame;

typedef struct {
  FILE *out;
  recipe wanted;
  int nodes;
} writer;

static int below(writer *self, int limit) { return limit ? rand_r(&self->wanted.seed) % limit : 0; }
static name any(writer *self, const names *list) { return list->items[below(self, list->count)]; }

static void remember(names *list, name added) {
  list->items[list->count < MOST_VALUES ? list->count++ : MOST_VALUES - 1] = added;
}

static name port(name node, int output) {
  name made;
  snprintf(made.text, NAME_SIZE, "%.12s:%d", node.text, output & 7);
  return made;
}

static name reserve(writer *self) {
  name made;
  snprintf(made.text, NAME_SIZE, "n%d", self->nodes++);
  return made;
}

/* `rest` is what follows the opening bracket of the inputs. */
[[gnu::format(printf, 4, 5)]] static name define(writer *self, name made, const char *op,
                                                 const char *rest, ...) {
  va_list arguments;
  va_start(arguments, rest);
  fprintf(self->out, ",\n{'name': '%s', 'op': '%s', 'inputs': [", made.text, op);
  vfprintf(self->out, rest, arguments);
  fputc('}', self->out);
  va_end(arguments);
  return made;
}
#define NODE(...) define(self, reserve(self), __VA_ARGS__)

/* Mostly a recent value of the branch, and sometimes one from anywhere in the frame. */
static name pick(writer *self, const frame *home, const names *scope) {
  if (!below(self, 12)) return any(self, &home->values);
  return below(self, 2) ? scope->items[scope->count - 1] : any(self, scope);
}

static name predicate(writer *self, frame *home, const names *scope) {
  if (home->predicates.count && !below(self, 3)) return any(self, &home->predicates);
  name tested = pick(self, home, scope);
  if (below(self, 150)) tested = NODE("Max", "'%s']", tested.text);
  const name made = NODE("Less", "'%s', %d]", tested.text, below(self, 3) - 1);
  remember(&home->predicates, made);
  return made;
}

static name block(writer *self, frame *home, names *scope, int depth);

static name conditional(writer *self, frame *home, const names *scope, int depth) {
  const bool three = !below(self, 4);
  const name data = pick(self, home, scope), chooser = predicate(self, home, scope);
  const name index =
      three ? NODE("Cast", "'%s'], 'attrs': {'dtype': 'int32'}", chooser.text) : data;
  const name gate = three ? NODE("_SwitchN", "'%s', '%s'], 'attrs': {'num_outs': 3}", data.text,
                                 NODE("Mul", "'%s', %d]", index.text, below(self, 4) - 1).text)
                          : NODE("Switch", "'%s', '%s']", data.text, chooser.text);
  name results[3];
  for (int side = 0; side < 2 + three; side++) {
    names inner = {{port(gate, side)}, 1};
    results[side] = below(self, 4) ? block(self, home, &inner, depth + 1) : inner.items[0];
    /* A value from elsewhere, or a Merge, could be live when this side is not. */
    if (!self->wanted.races)
      results[side] = NODE("Identity", "'%s', '^%s']", results[side].text, inner.items[0].text);
  }
  const name join =
      three ? NODE("Merge", "'%s', '%s', '%s']", results[0].text, results[1].text, results[2].text)
            : NODE("Merge", "'%s', '%s']", results[0].text, results[1].text);
  if (below(self, 4)) return join;
  return NODE("Add", "'%s', '%s']", join.text,
              NODE("Cast", "'%s:1'], 'attrs': {'dtype': 'float32'}", join.text).text);
}

static name loop(writer *self, frame *home, const names *scope, int depth) {
  enum { MOST_VARIABLES = 4 };
  const int variables = 2 + below(self, MOST_VARIABLES - 1), id = self->nodes;
  const int window = 1 + below(self, 3);
  const name anchor = pick(self, home, scope);
#define ENTER(op, source, constant)                                                               \
  NODE(op, "'%s'], 'attrs': {'frame_name': 'f%d', 'parallel_iterations': %d, 'is_constant': %s}", \
       (source).text, id, window, constant)
  name merges[MOST_VARIABLES], nexts[MOST_VARIABLES], gates[MOST_VARIABLES], more = anchor;
  frame inner = {.variable = ENTER("RefEnter", home->variable, "true")};
  names body = {};
  for (int i = 0; i < variables; i++) {
    name start =
        i ? pick(self, home, scope) : NODE("Const", "'^%s'], 'attrs': {'value': 0.5}", anchor.text);
    if (i && below(self, 2)) start = anchor;
    nexts[i] = reserve(self);
    merges[i] = NODE("Merge", "'%s', '%s']", ENTER("Enter", start, "false").text, nexts[i].text);
    if (!i) more = NODE("Less", "'%s', %d]", merges[0].text, below(self, 4));
    gates[i] = NODE("Switch", "'%s', '%s']", merges[i].text, more.text);
    remember(&body, port(gates[i], 1));
    remember(&inner.values, port(gates[i], 1));
  }
  remember(&inner.values,
           ENTER("Enter", pick(self, home, scope), below(self, 20) ? "true" : "false"));
  block(self, &inner, &body, depth + 1);
  define(self, nexts[0], "NextIteration", "'%s']", NODE("Add", "'%s:1', 1]", gates[0].text).text);
  for (int i = 1; i < variables; i++)
    define(self, nexts[i], "NextIteration", "'%s', '^%s:1']", pick(self, &inner, &body).text,
           gates[0].text);
  const name left = NODE("Exit", "'%s:0']", gates[below(self, variables)].text);
  return NODE("Sub", "'%s', '%s']", left.text, NODE("Exit", "'%s:0']", gates[1].text).text);
}

static name statement(writer *self, frame *home, const names *scope, int depth) {
  static const char *const unary[] = {"Tanh", "Neg", "Sin", "Identity", "Abs", "Sum"};
  static const char *const binary[] = {"Add", "Sub", "Mul", "Minimum", "AddV2"};
  const name a = pick(self, home, scope), b = pick(self, home, scope);
  const int kind = below(self, depth < 3 ? 24 : 18);
  if (kind < 6) return NODE(unary[kind], "'%s']", a.text);
  if (kind < 11) return NODE(binary[kind - 6], "'%s', '%s']", a.text, b.text);
  if (kind < 13) return NODE("Sub", "'%s', 0.75, '^%s']", a.text, b.text);
  if (kind == 13)
    return NODE("Neg", "'%s', '^%s']", a.text, NODE("ControlTrigger", "'^%s']", b.text).text);
  if (kind == 14)
    return NODE("CheckNumerics", "'%s']",
                NODE(below(self, 4) ? "Cos" : "Log", "'%s']", a.text).text);
  if (kind == 15 && self->wanted.races) return NODE("Merge", "'%s', '%s']", a.text, b.text);
  if (kind == 16 && self->wanted.races)
    return NODE("Identity", "'%s']",
                NODE("AssignAdd", "'%s', 1, '^%s']", home->variable.text, a.text).text);
  if (kind < 18)
    return NODE("SelectV2", "'%s', '%s', '%s']", predicate(self, home, scope).text, a.text, b.text);
  return kind < 22 ? conditional(self, home, scope, depth) : loop(self, home, scope, depth);
}

static name block(writer *self, frame *home, names *scope, int depth) {
  for (int left = 1 + below(self, depth ? 4 : 10); left; left--) {
    const name made = statement(self, home, scope, depth);
    remember(scope, made);
    remember(&home->values, made);
  }
  return scope->items[scope->count - 1];
}

char *generate_graph(recipe wanted) {
  char *text;
  size_t length;
  writer state = {open_memstream(&text, &length), wanted}, *self = &state;
  fprintf(self->out,
          "{'feed': {'x': %d.25}, 'init': ['clear'], 'nodes': [\n"
          "{'name': 'x', 'op': 'Placeholder'},\n"
          "{'name': 'v', 'op': 'VariableV2', 'attrs': {'shape': [], 'dtype': 'float32'}},\n"
          "{'name': 'clear', 'op': 'Assign', 'inputs': ['v', 0]},\n"
          "{'name': 'ramp', 'op': 'Range', 'inputs': ['x', %d, 1]},\n"
          "{'name': 'row', 'op': 'Cos', 'inputs': ['ramp']}",
          below(self, 3) - 1, wanted.width);
  frame root = {{{{"x"}, {"row"}}, 2}, .variable = {"v"}};
  names scope = root.values;
  const name last = block(self, &root, &scope, 0);
  const name other = any(self, &root.values), third = any(self, &scope);
  fprintf(self->out, "],\n'fetch': ['%s', '%s', '^%s']}", last.text, other.text, third.text);
  fclose(self->out);
  return text;
}

static name small_statement(writer *self, const names *values) {
  const name a = any(self, values), b = any(self, values);
  const int number = 2 + self->nodes;
  switch (below(self, 14)) {
    case 0: return NODE("Add", "'%s', %d]", a.text, number);
    case 1: return NODE("Sub", "'%s', '%s']", a.text, b.text);
    case 2:
    case 3: return NODE("Merge", "'%s', '%s']", a.text, b.text);
    case 4: return NODE("Merge", "'%s', '%s', '^%s']", a.text, b.text, any(self, values).text);
    case 5: return NODE("Assign", "'v', '%s']", a.text);
    case 6: return NODE("AssignAdd", "'v', %d, '^%s']", number, a.text);
    case 7: return NODE("Mul", "'v', '%s']", a.text);
    case 8: return NODE("Identity", "'v', '^%s']", a.text);
    case 9: return NODE("CheckNumerics", "'%s']", NODE("Log", "'%s']", a.text).text);
    case 10: return NODE("ReadVariableOp", "'h', '^%s'], 'attrs': {'dtype': 'float32'}", a.text);
    case 11: return NODE("Abs", "'x', '^%s']", NODE("AssignVariableOp", "'h', '%s']", a.text).text);
    default:
      return port(NODE("Switch", "'%s', '%s']", a.text, NODE("Less", "'%s', 1]", b.text).text),
                  below(self, 2));
  }
}

char *generate_small_graph(unsigned seed) {
  char *text;
  size_t length;
  writer state = {open_memstream(&text, &length), {seed}}, *self = &state;
  fprintf(self->out,
          "{'feed': {'x': %d}, 'init': [%s], 'nodes': [\n"
          "{'name': 'x', 'op': 'Placeholder'},\n"
          "{'name': 'v', 'op': 'VariableV2', 'attrs': {'shape': [], 'dtype': 'float32'}},\n"
          "{'name': 'h', 'op': 'VarHandleOp', 'attrs': {'shape': [], 'dtype': 'float32'}},\n"
          "{'name': 'set_v', 'op': 'Assign', 'inputs': ['v', 0]},\n"
          "{'name': 'set_h', 'op': 'AssignVariableOp', 'inputs': ['h', 7]}",
          below(self, 4) - 1, seed % 5 ? "'set_v', 'set_h'" : "");
  names values = {{{"x"}}, 1};
  for (int left = 3 + below(self, 5); left; left--)
    remember(&values, small_statement(self, &values));
  const name *end = values.items + values.count;
  fprintf(self->out, "],\n'fetch': ['%s', '%s', '%s']}", end[-1].text, end[-2].text, end[-3].text);
  fclose(self->out);
  return text;
}

unsigned seeds_to_try(unsigned usual) {
  const char *wanted = getenv("WEIR_SEEDS");
  return wanted ? (unsigned)strtoul(wanted, nullptr, 10) : usual;
}
