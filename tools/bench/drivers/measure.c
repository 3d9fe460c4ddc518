/* measure PROGRAM [ARGUMENT]...: runs it, then prints its wall time and peak memory as a last line.
 * A child's peak starts from its parent's, so the parent has to be as small as this. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
  struct timespec start, end;
  struct rusage usage;
  int status;
  if (argc < 2) return 2;
  clock_gettime(CLOCK_MONOTONIC, &start);
  pid_t child = fork();
  if (child == 0) {
    execv(argv[1], argv + 1);
    perror(argv[1]);
    _exit(127);
  }
  if (child < 0 || wait4(child, &status, 0, &usage) < 0) {
    perror("measure");
    return 2;
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("\n{\"wall_ns\": %.0f, \"rss_bytes\": %ld}\n",
         (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec), usage.ru_maxrss * 1024);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
