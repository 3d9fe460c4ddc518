/* onednn.c: opens oneDNN at first use, and keeps it to the thread that calls it. */
#include "ops/onednn.h"

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static typeof(dnnl_sgemm) *sgemm; /* NOLINT(readability-redundant-parentheses): typeof needs them */
static int (*get_threads)();
static void (*set_threads)(int);
static char failure[256];

/* Looks where the loader does for the library's own calls, as the host may have another OpenMP. */
static bool find(void *library, const char *name, void *function) {
  void *address = dlsym(RTLD_DEFAULT, name);
  if (!address) address = dlsym(library, name);
  memcpy(function, &address, sizeof address);
  return address;
}

static void load() {
  char name[32];
  snprintf(name, sizeof name, "libdnnl.so.%d", DNNL_VERSION_MAJOR);
  void *library = dlopen(name, RTLD_LAZY);
  if (!library || !find(library, "dnnl_sgemm", &sgemm) ||
      !find(library, "omp_get_max_threads", &get_threads) ||
      !find(library, "omp_set_num_threads", &set_threads))
    snprintf(failure, sizeof failure, "%s", dlerror());
}

weir_status weir_onednn_open() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!*failure) return WEIR_OK;
  return weir_fail(WEIR_FAILED_PRECONDITION,
                   "large matrix products need oneDNN (Debian's libdnnl%d), which did not load: %s",
                   DNNL_VERSION_MAJOR, failure);
}

bool weir_onednn_multiply(const weir_product *product) {
  const weir_factor *left = &product->left, *right = &product->right;
  /* Where a size is 1 both distances may be, and either reading is right if it fits the sizes. */
  const bool by_rows = left->along == 1 && left->across >= product->depth;
  const bool by_columns = right->along == 1 && right->across >= product->depth;
  const int threads = get_threads(); /* This thread's own setting, which may be the host's. */
  set_threads(1);
  /* Some of its kernels point the stack into the heap, which a signal handler would write over. */
  sigset_t all, blocked;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &blocked);
  const dnnl_status_t status = sgemm(
      by_rows ? 'N' : 'T', by_columns ? 'T' : 'N', left->lines, right->lines, product->depth, 1,
      (const float *)left->data, by_rows ? left->across : left->along, (const float *)right->data,
      by_columns ? right->across : right->along, 0, (float *)product->out, product->pitch);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  set_threads(threads);
  return status == dnnl_success;
}
