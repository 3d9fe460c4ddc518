/* runner.c: puts a case to another runtime, in a process of its own, as a batch.
 *
 * The process leads a group, so that the time limit also ends whatever it has started. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

enum { LONGEST_OUTPUT = 1 << 30, SHOWN_ERRORS = 400, TICK_MS = 20 };
enum { OUT, ERR, STREAMS };

#define BREACH(...) weir_fail(WEIR_FAILED_PRECONDITION, "the runner " __VA_ARGS__)

static void put_request(FILE *stream, const weir_request *request) {
  fputs("{\"feed\": {", stream);
  for (int i = 0; i < request->feed_count; i++) {
    if (i) fputs(", ", stream);
    put_json_string(stream, request->feed_names[i]);
    fputs(": ", stream);
    put_json_token(stream, &(weir_token){request->feeds[i], WEIR_DEAD});
  }
  fputs("}, \"fetch\": [", stream);
  for (int i = 0; i < request->fetch_count; i++) {
    if (i) fputs(", ", stream);
    put_json_string(stream, request->fetches[i]);
  }
  fputs("]}\n", stream);
}

/* A file, and not a pipe, so that a runner that does not read cannot block the writer. */
static weir_status write_batch(const weir_case *one, FILE *batch) {
  for (int i = 0; i < one->step_count; i++) {
    weir_status refusal = one->steps[i].refusal;
    if (refusal) return BREACH("cannot be given this case: %s", refusal->message);
    put_request(batch, one->steps[i].request);
  }
  return fseek(batch, 0, SEEK_SET) ? system_failure("cannot write a batch") : WEIR_OK;
}

/* The shell splits the command, unless it names a program. The graph's path is never its text. */
static char *make_script(const char *command) {
  static const char *const schedules[] = {"auto", "pool", "random"};
  const weir_options *options = &settings.session;
  draft script;
  const bool is_program = strchr(command, '/') && !access(command, X_OK);
  fprintf(draft_open(&script), "%s run \"$1\" --batch - --stats", is_program ? "\"$2\"" : command);
  if (options->schedule) fprintf(script.stream, " --schedule %s", schedules[options->schedule]);
  if (options->threads) fprintf(script.stream, " --threads %d", options->threads);
  if (options->seed) fprintf(script.stream, " --seed %" PRIu64, options->seed);
  return draft_close(&script);
}

/* `streams` become its standard input, output and error. Returns an errno. */
static int spawn(const char *command, const char *graph, const int streams[3], pid_t *process) {
  char *script = make_script(command);
  char *arguments[] = {"sh", "-c", script, "sh", (char *)graph, (char *)command, nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  int failure = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  for (int i = 0; i < 3 && !failure; i++)
    failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  if (!failure)
    failure = posix_spawn(process, "/bin/sh", &actions, &attributes, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  free(script);
  return failure;
}

/* Gathers what the process writes, until it has ended. It is left to be reaped. */
static weir_status gather(pid_t process, struct pollfd *pipes, draft *texts, double seconds) {
  const uint64_t began_ns = clock_ns();
  for (size_t total = 0; total <= LONGEST_OUTPUT;) {
    WEIR_TRY(check_stop());
    if ((double)(clock_ns() - began_ns) / 1e9 > seconds)
      return weir_fail(WEIR_DEADLINE_EXCEEDED,
                       "the runner did not end in %g s; --timeout gives it longer", seconds);
    siginfo_t ended = {};
    const bool gone = waitid(P_PID, process, &ended, WEXITED | WNOHANG | WNOWAIT) || ended.si_pid;
    const bool silent = pipes[OUT].fd < 0 && pipes[ERR].fd < 0;
    const int ready = poll(pipes, STREAMS, gone ? 0 : silent ? 1 : TICK_MS);
    if (gone && !ready) return WEIR_OK;
    for (int i = 0; i < STREAMS && ready > 0; i++) {
      char buffer[1 << 16];
      if (!pipes[i].revents) continue;
      const ssize_t count = read(pipes[i].fd, buffer, sizeof buffer);
      if (count > 0)
        total += fwrite(buffer, 1, count, texts[i].stream);
      else
        pipes[i].fd = -1;
    }
  }
  return BREACH("wrote more than the limit of 1 GiB");
}

static weir_status execute(const char *command, const char *graph, int batch, double seconds,
                           draft *texts, int *exit_status) {
  int ends[STREAMS][2] = {{-1, -1}, {-1, -1}}, ending = 0;
  pid_t process = 0;
  const bool started =
      !pipe2(ends[OUT], O_CLOEXEC) && !pipe2(ends[ERR], O_CLOEXEC) &&
      !(errno = spawn(command, graph, (int[]){batch, ends[OUT][1], ends[ERR][1]}, &process));
  weir_status status = started ? WEIR_OK : system_failure("cannot start the runner");
  for (int i = 0; i < STREAMS; i++) close(ends[i][1]);
  if (started) {
    struct pollfd pipes[STREAMS] = {{ends[OUT][0], POLLIN}, {ends[ERR][0], POLLIN}};
    status = gather(process, pipes, texts, seconds);
    kill(-process, SIGKILL);
    waitpid(process, &ending, 0);
  }
  for (int i = 0; i < STREAMS; i++) close(ends[i][0]);
  *exit_status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
  if (status || *exit_status <= EXIT_USAGE) return status;
  return *exit_status > 128 ? BREACH("crashed with signal %d", *exit_status - 128)
                            : BREACH("ended with status %d", *exit_status);
}

/* Reads one answer for each step, or for a graph that does not load, one for all. */
static weir_status read_answers(const weir_case *one, char *text, int exit_status,
                                weir_answer **answers) {
  const bool at_load = exit_status == EXIT_USAGE;
  const int wanted = at_load ? 1 : one->step_count;
  int count = 0;
  bool any_error = false;
  for (char *line, *rest; (line = strtok_r(count ? nullptr : text, "\r\n", &rest)); count++) {
    if (count >= wanted) continue;
    const weir_case_step bare = {one->steps[count].request};
    WEIR_TRY(weir_status_prefix(
        weir_answer_parse(at_load ? &bare : &one->steps[count], line, &answers[count]),
        "the runner's answer %d cannot be read: ", count + 1));
    any_error |= answers[count]->error.code != nullptr;
  }
  if (count != wanted)
    return BREACH("gave %d answer%s, not %d, and ended with status %d", count,
                  count == 1 ? "" : "s", wanted, exit_status);
  if (any_error == (exit_status != EXIT_OK)) return WEIR_OK;
  return BREACH("ended with status %d after %s error", exit_status, any_error ? "an" : "no");
}

/* Adds the end of its standard error, where a cause is most likely to be. */
static weir_status with_errors(weir_status status, draft *errors) {
  while (errors->length && errors->text[errors->length - 1] == '\n')
    errors->text[--errors->length] = 0;
  const size_t skipped = errors->length > SHOWN_ERRORS ? errors->length - SHOWN_ERRORS : 0;
  if (!errors->length) return status;
  return weir_status_suffix(status, "\n%s%s", skipped ? "..." : "", errors->text + skipped);
}

weir_status run_elsewhere(const char *command, const weir_cases *cases, const weir_case *one,
                          outcome_taker *take, void *context) {
  if (cases->load_error && one->steps->ending != WEIR_NOT_TO_LOAD)
    return BREACH("cannot be given this case: %s", cases->load_error->message);
  FILE *batch = fdopen(memfd_create("batch", MFD_CLOEXEC), "w+");
  if (!batch) return system_failure("cannot write a batch");
  weir_answer **answers = needed(calloc(one->step_count, sizeof *answers));
  draft texts[STREAMS];
  int exit_status = 0;
  for (int i = 0; i < STREAMS; i++) draft_open(&texts[i]);
  weir_status status = write_batch(one, batch);
  if (!status)
    status = execute(command, cases->graph_path, fileno(batch),
                     settings.session.timeout * one->step_count, texts, &exit_status);
  fclose(batch);
  /* The protocol has no time limit, so a runner that had to be ended is answered for. */
  const char *last_code = one->steps[one->step_count - 1].error.code;
  const bool endless = status && status->code == WEIR_DEADLINE_EXCEEDED && last_code &&
                       !strcmp(last_code, weir_code_name(status->code));
  if (endless) {
    fprintf(texts[OUT].stream, "\n{\"error\": {\"code\": \"%s\"}}", last_code);
    exit_status = EXIT_FAILED;
  }
  for (int i = 0; i < STREAMS; i++) draft_close(&texts[i]);
  if (!status || endless) {
    weir_status_free(status);
    status = read_answers(one, texts[OUT].text, exit_status, answers);
  }
  for (int i = 0; i < one->step_count && !status; i++) {
    const bool at_load = exit_status == EXIT_USAGE;
    outcome got = {*answers[at_load ? 0 : i], at_load};
    if (at_load) got.answer.fired = nullptr;
    if (!take(&one->steps[i], &got, context)) break;
  }
  status = with_errors(status, &texts[ERR]);
  for (int i = 0; i < one->step_count; i++) weir_answer_destroy(answers[i]);
  for (int i = 0; i < STREAMS; i++) free(texts[i].text);
  free(answers);
  return status;
}
