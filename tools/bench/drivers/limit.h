/* The kernels behind the plain C that emit_c.py writes. Option: threads. */
#ifndef LIMIT_H
#define LIMIT_H

#include <string.h>

#include "harness.h"

/* Declared this way, these vectorise through libmvec without -ffast-math, which would
 * let the compiler reorder the arithmetic and assume the guards away. */
#define VECTOR_MATH __attribute__((simd("notinbranch"), const))
VECTOR_MATH float expf(float);
VECTOR_MATH float logf(float);
VECTOR_MATH float tanhf(float);

#define INLINE [[gnu::always_inline]] static inline

enum { LANES = 16, TILE_ROWS = 8, TILE_VECTORS = 4, WORTH_THREADS = 1 << 15 };

typedef float Lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
typedef uint32_t Bits __attribute__((may_alias));

static int threads;

INLINE float larger(float a, float b) { return a > b ? a : b; }
INLINE float smaller(float a, float b) { return a < b ? a : b; }

/* Reads four stretches at a time, which keeps more loads from memory in flight. */
INLINE bool finite_part(const float *x, long n) {
  const Bits *bits = (const Bits *)x;
  long quarter = n / 4 / LANES * LANES;
  uint32_t top[4] = {};
  for (long i = 0; i < quarter; i++)
    for (int q = 0; q < 4; q++) {
      uint32_t magnitude = bits[q * quarter + i] << 1;
      top[q] = magnitude > top[q] ? magnitude : top[q];
    }
  bool finite = true;
  for (long i = 4 * quarter; i < n; i++) finite &= bits[i] << 1 < 0xff000000u;
  for (int q = 0; q < 4; q++) finite &= top[q] < 0xff000000u;
  return finite;
}

INLINE bool all_finite(const float *x, long n) {
  if (n < WORTH_THREADS || threads == 1) return finite_part(x, n);
  int finite = 1;
#pragma omp parallel for num_threads(threads) reduction(& : finite)
  for (int t = 0; t < threads; t++)
    finite &= finite_part(x + n * t / threads, n * (t + 1) / threads - n * t / threads);
  return finite;
}

INLINE bool all_true(const unsigned char *x, long n) {
  unsigned char all = 1;
  for (long i = 0; i < n; i++) all &= x[i];
  return all;
}

/* `rows` rows of a[][k] times `vectors` vectors' worth of columns of b[k][stride], into c[][n]. */
INLINE void matmul_tile(float *c, const float *a, const float *b, int k, int n, int stride,
                        int rows, int vectors) {
  Lanes sums[TILE_ROWS * TILE_VECTORS];
#pragma GCC unroll 32
  for (int t = 0; t < rows * vectors; t++) sums[t] = (Lanes){};
  for (int p = 0; p < k; p++) {
#pragma GCC unroll 32
    for (int t = 0; t < rows * vectors; t++)
      sums[t] += a[t / vectors * k + p] * *(const Lanes *)(b + p * stride + t % vectors * LANES);
  }
#pragma GCC unroll 32
  for (int t = 0; t < rows * vectors; t++)
    *(Lanes *)(c + t / vectors * n + t % vectors * LANES) = sums[t];
}

INLINE void matmul_row(float *c, const float *a, const float *b, int k, int n) {
  int j = 0;
  for (; j + TILE_VECTORS * LANES <= n; j += TILE_VECTORS * LANES)
    matmul_tile(c + j, a, b + j, k, n, n, 1, TILE_VECTORS);
  if (j < n) matmul_tile(c + j, a, b + j, k, n, n, 1, n / LANES % TILE_VECTORS);
}

/* A few columns of b, copied side by side so that they stay in the first-level cache. */
INLINE void matmul_panel(float *c, const float *a, const float *b, int m, int k, int n,
                         int vectors) {
  alignas(64) float panel[k][vectors * LANES];
  for (int p = 0; p < k; p++) memcpy(panel[p], b + p * n, sizeof panel[p]);
  for (int r = 0; r < m; r += TILE_ROWS)
    matmul_tile(c + r * n, a + r * k, panel[0], k, n, vectors * LANES, TILE_ROWS, vectors);
}

/* c[m][n] = a[m][k] b[k][n], where n is a multiple of LANES and m is 1 or a multiple of TILE_ROWS.
 * A macro, so that the sizes are still constants inside the parallel region. */
#define MATMUL(c, a, b, m, k, n)                                                              \
  if (m == 1) {                                                                               \
    matmul_row(c, a, b, k, n);                                                                \
  } else {                                                                                    \
    _Pragma("omp parallel for num_threads(threads)") for (int j = 0; j < n; j += 2 * LANES) { \
      if (n - j > LANES)                                                                      \
        matmul_panel(c + j, a, b + j, m, k, n, 2);                                            \
      else                                                                                    \
        matmul_panel(c + j, a, b + j, m, k, n, 1);                                            \
    }                                                                                         \
  }

#endif
