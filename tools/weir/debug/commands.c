/* commands.c: the debugger's commands. Each gets its words, which end with nullptr. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "debug.h"
#include "inspect.h"
#include "narrate.h"
#include "pick.h"

enum { MAX_WORDS = 5 };

#define REFUSE(...) weir_fail(WEIR_INVALID_ARGUMENT, __VA_ARGS__)

static weir_status expect_run(const debugger *debug) {
  return debug->event ? WEIR_OK : REFUSE("the run is over; print still shows the latest values");
}

/* ---- Going on ---- */

static weir_status go_on(debugger *debug, char **) {
  WEIR_TRY(expect_run(debug));
  debug->steps = 0;
  debug->resumed = true;
  return WEIR_OK;
}

static weir_status step(debugger *debug, char **words) {
  int64_t steps = 1;
  if (words[0]) WEIR_TRY(parse_integer(words[0], 1, INT64_MAX, &steps));
  WEIR_TRY(go_on(debug, words));
  debug->steps = steps;
  return WEIR_OK;
}

static weir_status quit(debugger *debug, char **) {
  debug->quitting = true;
  return WEIR_OK;
}

/* ---- Breakpoints ---- */

static void put_breakpoint(const debugger *debug, const breakpoint *point) {
  printf("breakpoint %d at ", (int)(point - debug->breakpoints) + 1);
  put_text(stdout, point->name);
  if (point->iteration >= 0) printf(" iteration %" PRId64, point->iteration);
  if (point->checker) printf(" if %s", point->checker_name);
  puts(point->skipped ? ", skipped" : "");
}

static bool is_fed(const debugger *debug, const weir_node *node) {
  const sighting *outputs = &debug->latest[node->port + 1];
  for (int i = 0; i < node->output_count; i++)
    if (outputs[i].token.state && !outputs[i].token.source) return true;
  return false;
}

static weir_status read_place(const debugger *debug, const char *name, breakpoint *point) {
  int count;
  weir_graph_nodes(debug->job.graph, &count);
  if (!(point->nodes = calloc(count + 1, sizeof *point->nodes))) return out_of_memory();
  weir_edge edge;
  weir_status unknown = pick_edge(debug->job.graph, name, &edge);
  if (unknown) {
    weir_status_free(unknown);
    return pick_nodes(debug->job.graph, name, point->nodes);
  }
  if (debug->job.plan && !weir_plan_frame(debug->job.plan, edge.node))
    return REFUSE("'%s' does not run, because %s", edge.node->name,
                  is_fed(debug, edge.node) ? "it is fed" : "nothing fetched needs it");
  point->nodes[edge.node->index] = true;
  if (strchr(name, ':')) point->output = edge.output;
  return WEIR_OK;
}

static weir_status read_conditions(char **words, breakpoint *point) {
  for (; words[0]; words += 2) {
    if (words[1] && !strcmp(words[0], "iteration")) {
      WEIR_TRY(parse_integer(words[1], 0, INT64_MAX, &point->iteration));
    } else if (words[1] && !strcmp(words[0], "if")) {
      WEIR_TRY(weir_checker_parse(words[1], &point->checker));
      snprintf(point->checker_name, sizeof point->checker_name, "%s", words[1]);
    } else {
      return REFUSE("expected 'iteration N' or 'if CHECKER', but got '%s'", words[0]);
    }
  }
  return WEIR_OK;
}

static weir_status set_breakpoint(debugger *debug, char **words) {
  if (!words[0]) {
    for (int i = 0; i < debug->breakpoint_count; i++) put_breakpoint(debug, &debug->breakpoints[i]);
    if (!debug->breakpoint_count) puts("no breakpoints");
    return WEIR_OK;
  }
  if (debug->breakpoint_count == MAX_BREAKPOINTS)
    return REFUSE("at most %d breakpoints; a pattern such as 'layer*' covers many nodes",
                  MAX_BREAKPOINTS);
  /* Conditions come in pairs, so a node may itself be named "if". */
  const bool paired = words[1] && (!words[2] || (words[3] && !words[4]));
  const bool anywhere = paired && (!strcmp(words[0], "if") || !strcmp(words[0], "iteration"));
  const char *name = anywhere ? "*" : *words++;
  breakpoint point = {.output = -1, .iteration = -1};
  weir_status status = read_conditions(words, &point);
  if (!status) status = read_place(debug, name, &point);
  if (!status && !(point.name = strdup(name))) status = out_of_memory();
  if (status) {
    free(point.nodes);
    return status;
  }
  debug->breakpoints[debug->breakpoint_count] = point;
  put_breakpoint(debug, &debug->breakpoints[debug->breakpoint_count++]);
  return WEIR_OK;
}

static weir_status skip(debugger *debug, char **words) {
  const char *which = words[0];
  int skipped = 0;
  for (int i = 0; i < debug->breakpoint_count; i++) {
    breakpoint *point = &debug->breakpoints[i];
    char number[16];
    snprintf(number, sizeof number, "%d", i + 1);
    if (which ? !strcmp(which, "all") || !strcmp(which, number) || !strcmp(which, point->name)
              : point == debug->hit) {
      point->skipped = true;
      put_breakpoint(debug, point);
      skipped++;
    }
  }
  if (skipped) return WEIR_OK;
  if (which) return REFUSE("no breakpoint matches '%s'; break lists them", which);
  return REFUSE("no breakpoint stopped the run here; give one's number, or all");
}

/* ---- The state of the run ---- */

static weir_status where(debugger *debug, char **) {
  WEIR_TRY(expect_run(debug));
  debug_put_place(stdout, debug, debug->event);
  for (const weir_iteration *at = debug->event->iteration; at->parent; at = at->parent) {
    fputs("\n  frame '", stdout);
    put_text(stdout, at->frame);
    printf("' iteration %" PRId64, at->index);
  }
  puts("\n  the root frame");
  return WEIR_OK;
}

typedef struct listing {
  const debugger *debug;
  weir_event_kind kind;
  int64_t count;
} listing;

static weir_status list_node(weir_run *, const weir_event *event, void *context) {
  listing *list = context;
  if (event->kind != list->kind) return WEIR_OK;
  list->count++;
  debug_put_pending(stdout, list->debug, event);
  return WEIR_OK;
}

static weir_status list_nodes(const debugger *debug, weir_event_kind kind) {
  listing list = {debug, kind};
  WEIR_TRY(expect_run(debug));
  if (debug->event->kind == WEIR_EVENT_STARTING) { /* The run counts it as taken. */
    weir_event next = *debug->event;
    next.kind = WEIR_EVENT_READY;
    WEIR_TRY(list_node(debug->run, &next, &list));
  }
  WEIR_TRY(weir_run_visit(debug->run, list_node, &list));
  if (!list.count) puts("none");
  return WEIR_OK;
}

static weir_status ready(debugger *debug, char **) { return list_nodes(debug, WEIR_EVENT_READY); }

static weir_status waiting(debugger *debug, char **) {
  if (debug->event) return list_nodes(debug, WEIR_EVENT_STALLED);
  if (fflush(debug->stalls) != 0 || !debug->stalls_size) return expect_run(debug);
  printf("the run is over, and these stalled:\n%s", debug->stalls_text);
  return WEIR_OK;
}

/* ---- Tensors ---- */

typedef struct subject {
  const char *name;
  weir_token token;
  int64_t visit; /* That gave it; 0 for a feed, or if the node has run again since. */
  bool held;     /* It is an Exit's dead token, which may never have left the loop. */
} subject;

/* At a stop, an output means what this node takes or gives there. Elsewhere, its latest value. */
static subject subject_at(const debugger *debug, const char *name, const weir_node *node,
                          int output) {
  const weir_event *event = debug->event;
  const int port = node->port + 1 + output;
  const sighting *latest = &debug->latest[port];
  if (event && event->node == node && event->outputs)
    return (subject){name, event->outputs[output], debug->visits[node->index]};
  for (int i = 0; event && i < event->node->input_count; i++) {
    const weir_token *input = &event->inputs[i];
    if (event->node->inputs[i].output >= 0 && event->node->inputs[i].port == port && input->state)
      return (subject){name, *input, input->source == latest->token.source ? latest->visit : 0};
  }
  return (subject){name, latest->token, latest->visit,
                   node->op->role == WEIR_ROLE_EXIT && latest->token.source &&
                       !latest->token.tensor && !debug->finished};
}

/* nullptr or "." is the node at the stop. A bare name is its first output that had a value last. */
static weir_status find_subject(const debugger *debug, const char *name, subject *found) {
  weir_edge edge = {};
  if (name && strcmp(name, ".") != 0) {
    WEIR_TRY(pick_edge(debug->job.graph, name, &edge));
  } else {
    if (!debug->event) return REFUSE("the run is over, so name a node");
    name = (edge.node = debug->event->node)->name;
  }
  if (debug->event && debug->event->node == edge.node && debug_written(debug->event)) {
    *found =
        (subject){name, {debug_written(debug->event), WEIR_LIVE}, debug->visits[edge.node->index]};
    return WEIR_OK;
  }
  if (edge.output < 0 || !edge.node->output_count) return REFUSE("'%s' has no value", name);
  *found = subject_at(debug, name, edge.node, edge.output);
  for (int i = 1; !strchr(name, ':') && i < edge.node->output_count; i++) {
    const subject other = subject_at(debug, name, edge.node, i);
    if (other.token.tensor && (!found->token.tensor || other.token.source > found->token.source))
      *found = other;
  }
  found->token.tensor = value_behind(found->token.tensor);
  if (found->held)
    return REFUSE("'%s' has had only dead tokens, which an Exit holds back until its loop is over",
                  name);
  if (found->token.state != WEIR_ABSENT) return WEIR_OK;
  const bool is_here = debug->event && debug->event->node == edge.node;
  return REFUSE("'%s' has no value yet%s", name, is_here ? "; inputs shows what it takes" : "");
}

static weir_status find_tensor(const debugger *debug, const char *name, subject *found) {
  WEIR_TRY(find_subject(debug, name, found));
  return found->token.tensor ? WEIR_OK : REFUSE("'%s' is dead", found->name);
}

static weir_status print(debugger *debug, char **words) {
  subject found = {};
  WEIR_TRY(find_subject(debug, words[0], &found));
  const char *position = words[0] ? words[1] : nullptr;
  weir_tensor *part = nullptr;
  if (found.token.tensor) WEIR_TRY(inspect_part(found.token.tensor, position, &part));
  put_text(stdout, found.name);
  if (part && found.visit > 1) printf(", visit %" PRId64, found.visit);
  put_result(stdout, "", &(weir_token){part, found.token.state});
  weir_tensor_release(part);
  return WEIR_OK;
}

static weir_status inputs(debugger *debug, char **) {
  WEIR_TRY(expect_run(debug));
  const weir_event *event = debug->event;
  for (int i = 0; i < event->node->input_count; i++) {
    const weir_token token = {value_behind(event->inputs[i].tensor), event->inputs[i].state};
    if (event->node->inputs[i].output == WEIR_IMMEDIATE)
      fputs("an immediate", stdout);
    else
      put_source(stdout, &event->node->inputs[i]);
    if (token.state == WEIR_ABSENT)
      puts(": absent");
    else
      put_result(stdout, "", &token);
  }
  if (!event->node->input_count) puts("none");
  return WEIR_OK;
}

static weir_status summary(debugger *debug, char **words) {
  subject found = {};
  WEIR_TRY(find_tensor(debug, words[0], &found));
  put_type(stdout, found.token.tensor);
  putchar('\n');
  return inspect_summary(found.token.tensor);
}

static weir_status find(debugger *debug, char **words) {
  subject found = {};
  weir_checker checker;
  if (!words[0]) return REFUSE("expected a checker, as in: find nan");
  WEIR_TRY(weir_checker_parse(words[0], &checker));
  WEIR_TRY(find_tensor(debug, words[1], &found));
  return inspect_matches(found.token.tensor, checker);
}

static weir_status dump(debugger *debug, char **words) {
  subject found = {};
  const char *path;
  WEIR_TRY(find_tensor(debug, words[0], &found));
  WEIR_TRY(save_tensor(found.token.tensor, settings.folder ? settings.folder : ".", found.name,
                       found.visit, &path));
  fputs("saved ", stdout);
  put_text(stdout, path);
  putchar('\n');
  return WEIR_OK;
}

/* ---- The table ---- */

static weir_status help(debugger *debug, char **words);

/* A command may be cut short, and then means the first that starts so. */
static const struct command {
  const char *name, *arguments, *help;
  weir_status (*obey)(debugger *debug, char **words);
  int most_words;
} commands[] = {
    {"step", "[N]", "Fire one node, live or dead, or N of them", step, 1},
    {"continue", "", "Run to a breakpoint, a failure or the end", go_on, 0},
    {"break", "[NODE] [iteration N] [if CHECKER]", "Stop after a node; alone, list the breakpoints",
     set_breakpoint, 5},
    {"skip", "[NUMBER|NODE|all]", "Stop no more at this breakpoint, or at those", skip, 1},
    {"where", "", "Show the node, its frames and their iterations", where, 0},
    {"ready", "", "List the nodes that could fire next", ready, 0},
    {"waiting", "", "List those with some inputs, and what they lack", waiting, 0},
    {"inputs", "", "Show the inputs of this node", inputs, 0},
    {"print", "[NODE [POSITION]]", "Show a tensor, or its part at a position: 1,2", print, 2},
    {"summary", "[NODE]", "Show a tensor's figures and histogram", summary, 1},
    {"find", "CHECKER [NODE]", "List the elements that match, such as nan", find, 2},
    {"dump", "[NODE]", "Save a tensor as NODE_VISIT.npy", dump, 1},
    {"help", "", "Show this", help, 1},
    {"quit", "", "Leave", quit, 0},
    {},
};

const char *debug_command_name(int index) { return commands[index].name; }

static weir_status help(debugger *, char **) {
  for (const struct command *one = commands; one->name; one++)
    printf("%s %-*s %s\n", one->name, 39 - (int)strlen(one->name), one->arguments, one->help);
  puts("Without a NODE, or with '.', a command means the node at the stop.");
  return WEIR_OK;
}

/* Cuts the next word off the line, or gives nullptr. Double quotes hold a word with spaces. */
static char *next_word(char **line) {
  char *word = *line + strspn(*line, " \t");
  if (!*word) return nullptr;
  const bool quoted = *word == '"';
  char *end = word + quoted + strcspn(word + quoted, quoted ? "\"" : " \t");
  *line = end + (*end != 0);
  *end = 0;
  return word + quoted;
}

weir_status debug_obey(debugger *debug, char *line) {
  const char *name = next_word(&line);
  if (!name || !*name || *name == '#') return WEIR_OK;
  const struct command *one = commands;
  while (one->name && strncmp(one->name, name, strlen(name)) != 0) one++;
  if (!one->name) return REFUSE("'%s' is not a command; help lists them", name);
  char *words[MAX_WORDS + 1] = {};
  for (int i = 0; i < one->most_words; i++) {
    if (one->obey == print && i) { /* A position may hold spaces. */
      words[i] = line;
      return print(debug, words);
    }
    words[i] = next_word(&line);
  }
  if (next_word(&line)) return REFUSE("too many words; expected: %s %s", one->name, one->arguments);
  return one->obey(debug, words);
}
