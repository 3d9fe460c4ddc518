/* program.c: turns the weir program into weir-faults, which runs the same command again and again,
 * each time with another allocation failing. Each run must say that memory ran out, or
 * else do just what it does when nothing fails. tests/cli/test_faults.py has the commands. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/inject.h"
#include "weir.h"

enum { LONGEST_OUTPUT = 1 << 20, PATIENCE_SECONDS = 60 };

/* library.c goes through these, and here it only matters what the program does when they fail. */

WRAP(weir_status, weir_graph_load, const char *path, weir_graph **out_graph) {
  RETURN_AS_ONE(__real_weir_graph_load(path, out_graph));
}

WRAP(weir_status, weir_cases_load, const char *path, weir_cases **out_cases) {
  RETURN_AS_ONE(__real_weir_cases_load(path, out_cases));
}

WRAP(weir_status, weir_session_prepare, weir_session *session, const weir_request *request,
     weir_plan **out_plan) {
  RETURN_AS_ONE(__real_weir_session_prepare(session, request, out_plan));
}

WRAP(weir_status, weir_request_overlay, const weir_graph *graph, const weir_request *base,
     const weir_request *top, weir_request **out_request) {
  RETURN_AS_ONE(__real_weir_request_overlay(graph, base, top, out_request));
}

WRAP(weir_status, weir_graph_check, const weir_graph *graph, const weir_request *given,
     weir_findings **out_findings) {
  RETURN_AS_ONE(__real_weir_graph_check(graph, given, out_findings));
}

typedef struct {
  int status; /* As wait gives it. */
  char text[LONGEST_OUTPUT];
} outcome;

/* Returns true in the child, which goes on to be the program. */
static bool split(outcome *result) {
  const int output = memfd_create("output", 0);
  lseek(STDIN_FILENO, 0, SEEK_SET);
  const pid_t child = fork();
  if (!child) {
    atexit(faults_stop); /* Counting coverage allocates too. */
    alarm(PATIENCE_SECONDS);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    return true;
  }
  if (waitpid(child, &result->status, 0) != child) abort();
  const ssize_t length = pread(output, result->text, LONGEST_OUTPUT - 1, 0);
  if (length < 0) abort();
  result->text[length] = 0;
  close(output);
  return false;
}

/* Times differ from run to run. */
static bool same_but_for_numbers(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, "-0123456789. ");
    b += strspn(b, "-0123456789. ");
    if (*a != *b || !*a) return *a == *b;
  }
}

static bool is_clean(const outcome *got, const outcome *usual) {
  if (got->status == usual->status && same_but_for_numbers(got->text, usual->text)) return true;
  const int code = WIFEXITED(got->status) ? WEXITSTATUS(got->status) : -1;
  if ((got->status != usual->status && code != 1 && code != 2) || strstr(got->text, "Sanitizer"))
    return false;
  /* With no memory to compute a node again, why leaves out the sum that gave a NaN. */
  return strstr(got->text, "out of memory") || strstr(got->text, "allocate memory") ||
         strstr(got->text, "makes it: NaN.");
}

/* Prints the usual exit status and the number of faults, after any that went badly. */
WRAP(int, main, int argc, char **argv) {
  static outcome usual, got;
  fault_list *faults =
      mmap(nullptr, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (split(&usual)) {
    faults_survey(faults, WHOLE_STACK);
    return __real_main(argc, argv);
  }
  int unclean = 0;
  for (const fault *one = faults->items; one < faults->items + faults->count; one++) {
    if (split(&got)) {
      faults_inject(*one);
      return __real_main(argc, argv);
    }
    if (is_clean(&got, &usual)) continue;
    unclean++;
    fprintf(stderr, "failing allocation %d%s gives wait status %#x and\n%.2000s\n", one->allocation,
            one->for_good ? " for good" : "", got.status, got.text);
  }
  printf("%d %d\n", WIFEXITED(usual.status) ? WEXITSTATUS(usual.status) : -1, faults->count);
  return unclean > 0;
}
