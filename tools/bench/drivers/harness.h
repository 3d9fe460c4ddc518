/* What every driver shares: its command line, its inputs and the timing loop.
 *
 *     DRIVER MODEL [OPTION=INTEGER]...      started in a workload's folder
 *
 * A driver loads the model, runs it once and prints the outputs. It then answers
 * commands on standard input, one JSON line each, until that ends:
 *
 *     time SECONDS     run repeatedly and report the median and the minimum
 *     show             run once and print the outputs
 *     poison VALUE     run with VALUE last in the first input and report whether that passed
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_TENSORS = 8, MAX_RANK = 4 };

typedef enum { FLOAT32, INT64, BOOL } Dtype;

typedef struct {
  char name[64];
  Dtype dtype;
  int rank;
  int64_t dims[MAX_RANK];
  size_t bytes;
  void *data;
} Tensor;

typedef struct {
  const char *model;
  int input_count, output_count;
  Tensor inputs[MAX_TENSORS], outputs[MAX_TENSORS];
} Job;

/* Runs the model once and points each output's data at the result. False when a guard fired. */
typedef bool RunFunction(Job *job);

Job *job_open(int argc, char **argv);
int option(const char *name, int fallback);
void *read_file(const char *path, size_t *bytes);
void *read_npy(const char *path, size_t bytes);
[[noreturn]] void serve(Job *job, RunFunction *run);
[[noreturn]] void die(const char *what, const char *detail);

#ifdef __cplusplus
}
#endif
#endif
