/* inject.h: makes a chosen allocation fail. The linker's --wrap puts this between weir and its
 * allocators, so the library and the program that are shipped know nothing of it. */
#ifndef WEIR_TESTS_FAULTS_INJECT_H
#define WEIR_TESTS_FAULTS_INJECT_H

enum { MOST_FAULTS = 1 << 16, EVERY_ALLOCATION = 0, WHOLE_STACK = 64 };

typedef struct fault {
  int allocation; /* Counting from 0. */
  bool for_good;  /* Every later one fails too. */
} fault;

typedef struct fault_list {
  int count;
  fault items[MOST_FAULTS];
} fault_list;

/* Until faults_stop, lists both faults of each allocation whose `depth` nearest callers are unlike
 * those of any that this process has listed before. */
void faults_survey(fault_list *list, int depth);
void faults_inject(fault chosen);
void faults_stop();

/* In the body of a wrapper: the result of `call`, all of whose allocations count as one. */
#define RETURN_AS_ONE(call)              \
  const bool outermost = faults_group(); \
  weir_status status = call;             \
  if (outermost) faults_ungroup();       \
  return status
bool faults_group();
void faults_ungroup();

/* Declares the real function, and starts the one that takes its place. */
#define WRAP(type, name, ...)      \
  type __real_##name(__VA_ARGS__); \
  type __wrap_##name(__VA_ARGS__)

#endif
