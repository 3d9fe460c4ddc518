/* explore.c: `weir explore`, which lists every outcome that the order of a run can give, and
 * --replay, which takes any verb through one of those orders again. */
#include <inttypes.h>

#include "job.h"

enum { MOST_SHOWN = 20 };

static int64_t budget = 10000;
static const char *token;

static weir_status heartbeat(const weir_node *node, const weir_iteration *, void *context) {
  int64_t *schedules = context;
  *schedules += !node;
  progress_show("exploring: schedule %" PRId64, *schedules + 1);
  return check_stop();
}

static void put_json_outcome(const struct job *job, const weir_outcome *outcome) {
  putchar('{');
  if (outcome->error)
    put_json_error(stdout, outcome->error);
  else
    put_json_outputs(stdout, job->standard, outcome->results);
  printf(", \"replay\": \"%s\"", outcome->replay);
  const weir_node *const order[] = {outcome->winner, outcome->first, outcome->second};
  const char *opening = ", \"order\": [";
  for (int i = !outcome->winner; outcome->first && i < 3; i++, opening = ", ") {
    fputs(opening, stdout);
    put_json_string(stdout, order[i]->name);
  }
  fputs(outcome->first ? "]}" : "}", stdout);
}

static void put_json(const struct job *job, const weir_exploration *found) {
  printf("{\"complete\": %s, \"schedules\": %" PRId64 ", \"outcomes\": [",
         found->incomplete ? "false" : "true", found->schedules);
  for (int i = 0; i < found->count; i++) {
    if (i) fputs(", ", stdout);
    put_json_outcome(job, &found->outcomes[i]);
  }
  putchar(']');
  if (found->incomplete) {
    fputs(", \"stopped\": ", stdout);
    put_json_string(stdout, found->incomplete->message);
  }
  puts("}");
}

static void put_named(const char *before, const weir_node *node, const weir_iteration *where) {
  printf("%s'", before);
  put_text(stdout, node->name);
  putchar('\'');
  if (!where || !where->parent) return;
  fputs(" (", stdout);
  put_iteration(stdout, where);
  putchar(')');
}

static void put_outcome(const struct job *job, const weir_outcome *outcome, int number) {
  printf("%sOutcome %d%s", paint(stdout, BOLD), number, paint(stdout, PLAIN));
  if (outcome->first) {
    put_named(", when ", outcome->first, outcome->first_in);
    if (outcome->winner) put_named(" takes ", outcome->winner, nullptr);
    put_named(outcome->winner ? " before " : " runs before ", outcome->second, outcome->second_in);
    if (outcome->winner) fputs(" has come", stdout);
  }
  printf("  (--replay %s)\n", outcome->replay);
  if (outcome->error) put_error(stdout, outcome->error);
  for (int i = 0; !outcome->error && i < job->standard->fetch_count; i++)
    put_result(stdout, job->standard->fetches[i], &outcome->results[i]);
  putchar('\n');
}

static void put_for_people(const struct job *job, const weir_exploration *found) {
  for (int i = 0; i < found->count && i < MOST_SHOWN; i++)
    put_outcome(job, &found->outcomes[i], i + 1);
  if (found->count > MOST_SHOWN)
    printf("%d more are listed by --json.\n", found->count - MOST_SHOWN);
  printf("%d outcome%s in %" PRId64 " schedule%s. ", found->count, found->count == 1 ? "" : "s",
         found->schedules, found->schedules == 1 ? "" : "s");
  if (!found->incomplete) {
    puts(found->count == 1 ? "The order does not matter for this feed."
                           : "No order gives any other.");
    return;
  }
  fputs("Incomplete, so there may be others: ", stdout);
  if (found->incomplete->node) {
    fputs("at '", stdout);
    put_text(stdout, found->incomplete->node);
    fputs("', ", stdout);
  }
  put_text(stdout, found->incomplete->message);
  puts(".");
}

static int explore(char **arguments) {
  struct job job;
  weir_status status = job_open(&job, arguments[0]);
  if (status) return report(status, EXIT_USAGE);
  weir_exploration *found;
  job.options.heartbeat = heartbeat;
  job.options.context = &(int64_t){0};
  interruptible++;
  status = weir_explore(job.graph, &job.options, job.standard, budget, &found);
  interruptible--;
  progress_clear();
  if (status) return job_finish(&job, report(status, EXIT_FAILED));
  (settings.json ? put_json : put_for_people)(&job, found);
  /* A search that was cut short by anything but its budget did not do what was asked. */
  const bool failed = found->count != 1 || (found->incomplete && found->schedules < budget);
  weir_exploration_destroy(found);
  return job_finish(&job, failed ? EXIT_FAILED : EXIT_OK);
}

VERB(explore, .arguments = "GRAPH",
     .summary = "List every outcome that the order of a run can give",
     .details =
         "Runs the graph from fresh state under every order that can matter, for one feed. "
         "Each outcome has a token for --replay. The exit status is 1 if there is more than "
         "one. --timeout limits the whole search.",
     .takes = TAKES_REQUEST | TAKES_SESSION | TAKES_MEMORY | TAKES_JSON, .main = explore,
     .options = OPTIONS({"budget", "N", "Stop after N schedules (default 10000)",
                         .integer = &budget, .minimum = 1}))

static weir_status attach_replay(struct job *job) {
  job->options.replay = token;
  return token ? weir_replay_check(token) : WEIR_OK;
}

OPTION_GROUP(replay, TAKES_WATCHERS,
             OPTIONS({"replay", "TOKEN", "Run in the order that explore named", .text = &token}),
             attach_replay)
