#include "harness.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MAX_SAMPLES = 1 << 20, SHORTEST_SAMPLE_NS = 1000, HUGE_PAGE = 2 << 20 };

static char **options;
static double opened_ns;

static double now_ns() {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

void die(const char *what, const char *detail) {
  fprintf(stderr, "%s: %s\n", what, detail);
  _exit(1);
}

int option(const char *name, int fallback) {
  size_t length = strlen(name);
  for (char **o = options; *o; o++)
    if (!strncmp(*o, name, length) && (*o)[length] == '=') return atoi(*o + length + 1);
  return fallback;
}

static FILE *open_file(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) die(path, "cannot open");
  return file;
}

/* The last `bytes` bytes of a file, aligned as the peers like them. Closes the file. */
static void *read_tail(FILE *file, const char *path, size_t bytes) {
  void *data;
  bool huge = bytes >= HUGE_PAGE;
  if (posix_memalign(&data, huge ? HUGE_PAGE : 64, bytes)) die(path, "out of memory");
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  if (fseek(file, -(long)bytes, SEEK_END) || fread(data, 1, bytes, file) != bytes)
    die(path, "cannot read");
  fclose(file);
  return data;
}

void *read_npy(const char *path, size_t bytes) { return read_tail(open_file(path), path, bytes); }

void *read_file(const char *path, size_t *bytes) {
  FILE *file = open_file(path);
  fseek(file, 0, SEEK_END);
  *bytes = (size_t)ftell(file);
  return read_tail(file, path, *bytes);
}

/* job.txt: the two counts, then NAME DTYPE BYTES RANK DIM... for each input and each output. */
static void read_tensor(FILE *file, Tensor *t) {
  char dtype[16];
  if (fscanf(file, "%63s %15s %zu %d", t->name, dtype, &t->bytes, &t->rank) != 4 ||
      t->rank > MAX_RANK)
    die("job.txt", "bad tensor");
  t->dtype = !strcmp(dtype, "float32") ? FLOAT32 : !strcmp(dtype, "int64") ? INT64 : BOOL;
  for (int d = 0; d < t->rank; d++)
    if (fscanf(file, "%ld", &t->dims[d]) != 1) die("job.txt", "bad shape");
}

Job *job_open(int argc, char **argv) {
  static Job job;
  if (argc < 2) die(argv[0], "usage: MODEL [OPTION=INTEGER]...");
  job.model = argv[1];
  options = argv + 2;

  /* Freed tensors stay in the heap, so that no peer pays for page faults on every run. */
  if (option("keep_heap", 1)) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
  }

  FILE *file = open_file("job.txt");
  if (fscanf(file, "%d %d", &job.input_count, &job.output_count) != 2 ||
      job.input_count > MAX_TENSORS || job.output_count >= MAX_TENSORS)
    die("job.txt", "bad counts");
  for (Tensor *t = job.inputs; t < job.inputs + job.input_count; t++) {
    char path[80];
    read_tensor(file, t);
    snprintf(path, sizeof path, "%.63s.npy", t->name);
    t->data = read_npy(path, t->bytes);
  }
  for (int i = 0; i < job.output_count; i++) read_tensor(file, &job.outputs[i]);
  fclose(file);
  opened_ns = now_ns();
  return &job;
}

static double run_batch(Job *job, RunFunction *run, int runs) {
  double start = now_ns();
  for (int i = 0; i < runs; i++)
    if (!run(job)) die(job->model, "the run failed");
  return now_ns() - start;
}

static void show(Job *job, RunFunction *run) {
  run_batch(job, run, 1);
  printf("{\"elapsed_ns\": %.0f, \"outputs\": {", now_ns() - opened_ns);
  for (int i = 0; i < job->output_count; i++) {
    const unsigned char *data = job->outputs[i].data;
    printf("%s\"%s\": \"", i ? ", " : "", job->outputs[i].name);
    for (size_t b = 0; b < job->outputs[i].bytes; b++) {
      putchar_unlocked("0123456789abcdef"[data[b] >> 4]);
      putchar_unlocked("0123456789abcdef"[data[b] & 15]);
    }
    putchar('"');
  }
  puts("}}");
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/* One sample is one run, or a batch of them when a run is too short for the clock. */
static void time_runs(Job *job, RunFunction *run, double seconds) {
  static double samples[MAX_SAMPLES];
  int batch = 1, count = 0;
  double spent = 0;
  while (count < MAX_SAMPLES && (count == 0 || spent < seconds * 1e9)) {
    double elapsed = run_batch(job, run, batch);
    spent += elapsed;
    if (elapsed < SHORTEST_SAMPLE_NS)
      batch *= 2, count = 0;
    else
      samples[count++] = elapsed / batch;
  }
  qsort(samples, count, sizeof *samples, ascending);
  printf("{\"median_ns\": %.2f, \"min_ns\": %.2f}\n", samples[count / 2], samples[0]);
}

static void poison(Job *job, RunFunction *run, float value) {
  float *last = (float *)((char *)job->inputs[0].data + job->inputs[0].bytes) - 1, kept = *last;
  *last = value;
  printf("{\"passed\": %s}\n", run(job) ? "true" : "false");
  *last = kept;
}

void serve(Job *job, RunFunction *run) {
  char line[128];
  double number;
  show(job, run);
  while (fflush(stdout), fgets(line, sizeof line, stdin)) {
    if (sscanf(line, "time %lf", &number) == 1)
      time_runs(job, run, number);
    else if (sscanf(line, "poison %lf", &number) == 1)
      poison(job, run, (float)number);
    else if (!strcmp(line, "show\n"))
      show(job, run);
    else
      die("unknown command", line);
  }
  _exit(0); /* No teardown: the whole-process workloads end at the answer. */
}
