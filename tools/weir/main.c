/* main.c: sets the process up, finds the verb and runs it. */
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "files.h"
#include "terminal.h"

static volatile sig_atomic_t pipe_closed;

/* Whether to go on after SIGINT. timeout(1) sends two at once, which count as one. */
static bool defer_interrupt() {
  static volatile uint64_t first_ns;
  if (interrupted) return clock_ns() - first_ns < 200000000;
  first_ns = clock_ns();
  return (interrupted = interruptible > 0);
}

static void on_signal(int number) {
  if (number == SIGPIPE) pipe_closed = true;
  if (number == SIGPIPE || number == SIGXFSZ) return; /* The write fails, and is reported. */
  if (number == SIGINT && defer_interrupt()) return;
  output_abandon_all();
  signal(number, SIG_DFL);
  raise(number);
}

static void handle_signals() {
  const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
  const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    struct sigaction before;
    sigaction(numbers[i], &action, &before);
    /* As under nohup. */
    if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN) sigaction(SIGHUP, &before, nullptr);
  }
}

/* Output that was lost makes the program fail. A reader that left needs no telling. */
static void check_standard_output() {
  output_abandon_all();
  const bool flushed = fflush(stdout) == 0;
  if (flushed && !ferror(stdout)) return;
  if (!pipe_closed)
    fprintf(stderr, "weir: cannot write to standard output%s%s\n", flushed ? "" : ": ",
            flushed ? "" : strerror(errno));
  _exit(EXIT_FAILED);
}

/* libuv reads the size of its pool once, from the environment. */
static void size_pool() {
  cpu_set_t allowed;
  int threads = settings.session.threads;
  if (!threads && !sched_getaffinity(0, sizeof allowed, &allowed)) threads = CPU_COUNT(&allowed);
  char text[16];
  snprintf(text, sizeof text, "%d", threads);
  if (threads) setenv("UV_THREADPOOL_SIZE", text, true);
}

/* Memory that goes back to the system while a large graph loads is only faulted in again. */
static void keep_heap() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

int main(int argc, char **argv) {
  keep_heap();
  setvbuf(stderr, nullptr, _IOLBF, 0);
  atexit(check_standard_output);
  at_quick_exit(check_standard_output);
  handle_signals();
  if (argc < 2) {
    put_overview(stderr);
    return EXIT_USAGE;
  }
  if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
    puts("weir " WEIR_VERSION);
    return EXIT_OK;
  }
  const bool wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
  weir_status status = verb_find(wants_help ? "help" : argv[1], &settings.verb);
  if (!status) status = verb_parse(settings.verb, argc - 1, argv + 1);
  settings.json |= settings.plain;
  if (status) { /* On standard error too: whoever mistyped a command may not read its output. */
    fputs("weir: ", stderr);
    put_text(stderr, status->message);
    fputc('\n', stderr);
    if (settings.json) return report(status, EXIT_USAGE);
    weir_status_free(status);
    return EXIT_USAGE;
  }
  size_pool();
  return settings.verb->main(argv + 1);
}
