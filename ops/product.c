/* product.c: the matrix product, written once for every dtype and width of vector.
 *
 * The right factor is cut into panels a few vectors wide, which are copied side by side to stay in
 * the cache. A few rows of the left factor at a time then run down a panel, with all their sums in
 * registers. The order of each sum follows from the shapes alone, never from the threads. */
#ifdef __clang__
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif

#include "ops/product.h"

#include "core/vector.h"

enum {
  ROWS = 6,         /* With four vectors a row, 24 of 32 registers; with two, 12 of 16. */
  MOST_VECTORS = 4, /* In a panel. */
  PANEL_DEPTH = 256,
  FEW_ROWS = 2 * ROWS,    /* For so few, copying a panel does not pay. */
  BLOCK_ROWS = 44 * ROWS, /* That share one copy of a panel. */
};

/* Part of a product: some rows of the left factor, times a panel of the right. */
typedef struct {
  weir_factor left;
  const char *panel;
  char *out;
  int64_t depth, columns;
  int64_t panel_pitch, out_pitch; /* In elements. */
  bool adds;                      /* To what `out` holds already. */
} strip;

typedef struct {
  void (*multiply)(const strip *part);
  /* Does the elements of the result from `begin` to `end`, each as a sum of its own. */
  weir_range_function *dots;
  int lanes, vectors;
} routines;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED /* With checks in every copy, it would take long to compile. */
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define ROUTINES(name, T, target, bytes, vectors)                                                  \
  typedef T name##_vector __attribute__((vector_size(bytes), aligned(sizeof(T)), may_alias));      \
  enum { name##_lanes = bytes / sizeof(T) };                                                       \
                                                                                                   \
  /* Does `height` rows from `row` on, `width` vectors wide. One row has too few sums to keep the  \
   * processor busy, so it takes its terms two at a time. */                                       \
  target WEIR_INLINE void name##_tile(const strip *part, int64_t row, int height, int width) {     \
    const int64_t along = part->left.along, pitch = part->panel_pitch, depth = part->depth;        \
    const int64_t rows = WEIR_MIN(height, part->left.lines - row);                                 \
    const T *left[ROWS], *right = (const T *)part->panel;                                          \
    name##_vector sums[ROWS][MOST_VECTORS];                                                        \
    UNROLLED for (int i = 0; i < ROWS; i++) {                                                      \
      left[i] = (const T *)part->left.data + (row + WEIR_MIN(i, rows - 1)) * part->left.across;    \
      UNROLLED for (int j = 0; j < width; j++) sums[i][j] = (name##_vector){0};                    \
    }                                                                                              \
    int64_t k = 0;                                                                                 \
    for (; height == 1 && k + 2 <= depth; k += 2)                                                  \
      UNROLLED for (int i = 0; i < 2; i++) UNROLLED for (int j = 0; j < width; j++) sums[i][j] +=  \
          left[0][(k + i) * along] * ((const name##_vector *)(right + (k + i) * pitch))[j];        \
    for (; k < depth; k++)                                                                         \
      UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int j = 0; j < width; j++)           \
          sums[i][j] += left[i][k * along] * ((const name##_vector *)(right + k * pitch))[j];      \
    T *out = (T *)part->out + row * part->out_pitch;                                               \
    const int64_t out_pitch = part->out_pitch, columns = part->columns;                            \
    const bool adds = part->adds;                                                                  \
    UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int j = 0; j < width; j++) {           \
      name##_vector sum = sums[i][j];                                                              \
      if (height == 1) sum += sums[1][j];                                                          \
      if (i >= rows) continue;                                                                     \
      T *to = out + i * out_pitch + j * name##_lanes;                                              \
      if (width > 1 || columns == name##_lanes) {                                                  \
        if (adds) sum += *(name##_vector *)to;                                                     \
        *(name##_vector *)to = sum;                                                                \
      } else                                                                                       \
        _Pragma("GCC unroll 1") for (int n = 0; n < columns; n++) to[n] =                          \
            adds ? to[n] + sum[n] : sum[n];                                                        \
    }                                                                                              \
  }                                                                                                \
                                                                                                   \
  target static void name##_multiply(const strip *part) {                                          \
    const bool wide = part->columns > name##_lanes;                                                \
    int64_t row = 0;                                                                               \
    for (; part->left.lines - row >= ROWS / 2 + 1; row += ROWS)                                    \
      wide ? name##_tile(part, row, ROWS, vectors) : name##_tile(part, row, ROWS, 1);              \
    for (; row < part->left.lines; row++)                                                          \
      wide ? name##_tile(part, row, 1, vectors) : name##_tile(part, row, 1, 1);                    \
  }                                                                                                \
                                                                                                   \
  target static void name##_dots(void *context, int64_t begin, int64_t end) {                      \
    const weir_product *product = context;                                                         \
    const weir_factor left = product->left, right = product->right;                                \
    const int64_t step = 2 * name##_lanes;                                                         \
    const int64_t whole = left.along == 1 && right.along == 1 ? product->depth / step * step : 0;  \
    for (int64_t at = begin, row = begin / right.lines, column = begin % right.lines; at < end;) { \
      const T *a = (const T *)left.data + row * left.across;                                       \
      const T *b = (const T *)right.data + column * right.across;                                  \
      name##_vector sums[2] = {{0}};                                                               \
      for (int64_t k = 0; k < whole; k += step)                                                    \
        UNROLLED for (int j = 0; j < 2; j++) sums[j] +=                                            \
            ((const name##_vector *)(a + k))[j] * ((const name##_vector *)(b + k))[j];             \
      const union {                                                                                \
        name##_vector all;                                                                         \
        T parts[bytes / 16][16 / sizeof(T)];                                                       \
      } total = {sums[0] + sums[1]};                                                               \
      T sum = 0;                                                                                   \
      UNROLLED for (size_t n = 0; n < 16 / sizeof(T); n++) {                                       \
        T part = 0;                                                                                \
        UNROLLED for (int j = 0; j < bytes / 16; j++) part += total.parts[j][n];                   \
        sum += part;                                                                               \
      }                                                                                            \
      for (int64_t k = whole; k < product->depth; k++)                                             \
        sum += a[k * left.along] * b[k * right.along];                                             \
      ((T *)product->out)[at++] = sum;                                                             \
      if (++column == right.lines) column = 0, row++;                                              \
    }                                                                                              \
  }                                                                                                \
  static const routines name = {name##_multiply, name##_dots, name##_lanes, vectors};

#ifdef __x86_64__
#define AT_EACH_LEVEL(name, T)                       \
  ROUTINES(name##_baseline, T, , 16, 2)              \
  ROUTINES(name##_avx2, T, WEIR_FOR_AVX2, 32, 2)     \
  ROUTINES(name##_avx512, T, WEIR_FOR_AVX512, 64, 4) \
  static const routines *const name[] = {&name##_baseline, &name##_avx2, &name##_avx512};
#else
#define AT_EACH_LEVEL(name, T)          \
  ROUTINES(name##_baseline, T, , 16, 4) \
  static const routines *const name[] = {&name##_baseline};
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

AT_EACH_LEVEL(of_int32, uint32_t) /* Unsigned, so that overflow wraps. */
AT_EACH_LEVEL(of_int64, uint64_t)
AT_EACH_LEVEL(of_float32, float)
AT_EACH_LEVEL(of_float64, double)

static const routines *routines_for(weir_dtype dtype) {
  static const routines *const *const by_dtype[] = {[WEIR_INT32] = of_int32,
                                                    [WEIR_INT64] = of_int64,
                                                    [WEIR_FLOAT32] = of_float32,
                                                    [WEIR_FLOAT64] = of_float64};
  return by_dtype[dtype][weir_vector_level()];
}

/* Copies a strip's columns of the right factor into rows of `pitch` bytes, padded with zeros. */
WEIR_VECTORIZED(void, pack,
                (char *panel, size_t pitch, const strip *part, const weir_factor *right,
                 size_t size),
                (panel, pitch, part, right, size)) {
  const int64_t depth = part->depth, columns = part->columns;
  const size_t along = right->along * size, across = right->across * size;
  const char *from = part->panel;
  const bool full = columns * size == pitch;
  if (!full) memset(panel, 0, depth * pitch);
  if (across == size) {
    for (int64_t k = 0; k < depth; k++) memcpy(panel + k * pitch, from + k * along, columns * size);
    return;
  }
  /* Sixteen steps at a time, so that what is read and what is written both stay in the cache. */
  for (int64_t first = 0; first < depth; first += 16)
    for (int64_t j = 0; j < columns; j++)
      for (int64_t k = first; k < WEIR_MIN(first + 16, depth); k++)
        size == 4 ? memcpy(panel + k * pitch + j * 4, from + k * along + j * across, 4)
                  : memcpy(panel + k * pitch + j * 8, from + k * along + j * across, 8);
}

/* Does up to BLOCK_ROWS rows of the result from `row`, in one panel's columns. */
static void multiply_panel(const weir_product *product, const routines *typed, int64_t row,
                           int64_t column, int64_t columns) {
  _Alignas(64) char panel[PANEL_DEPTH * MOST_VECTORS * 64];
  const weir_factor *left = &product->left, *right = &product->right;
  const size_t size = weir_dtypes[product->dtype].size;
  const int64_t width = WEIR_MAX(columns, typed->lanes);
  strip part = {.left = *left, .columns = columns, .out_pitch = right->lines};
  part.left.lines = WEIR_MIN(BLOCK_ROWS, left->lines - row);
  part.out = product->out + (row * right->lines + column) * size;
  const bool in_place = right->across == 1 && columns == width && part.left.lines <= FEW_ROWS;
  for (int64_t k = 0; k < product->depth; k += PANEL_DEPTH, part.adds = true) {
    part.depth = WEIR_MIN(PANEL_DEPTH, product->depth - k);
    part.left.data = left->data + (row * left->across + k * left->along) * size;
    part.panel = right->data + (column * right->across + k * right->along) * size;
    part.panel_pitch = in_place ? right->along : width;
    if (!in_place) {
      pack[weir_vector_level()](panel, width * size, &part, right, size);
      part.panel = panel;
    }
    typed->multiply(&part);
  }
}

static int64_t panel_count(const weir_product *product, const routines *typed) {
  const int width = typed->lanes * typed->vectors; /* A power of two. */
  return (product->right.lines + width - 1) >> __builtin_ctz(width);
}

static void multiply_blocks(void *context, int64_t begin, int64_t end) {
  const weir_product *product = context;
  const routines *typed = routines_for(product->dtype);
  const int64_t panels = panel_count(product, typed), width = typed->lanes * typed->vectors;
  for (int64_t block = begin; block < end; block++) {
    const int64_t row = block / panels * BLOCK_ROWS, first = block % panels * width;
    const int64_t last = WEIR_MIN(first + width, product->right.lines);
    /* What is too narrow for a whole panel goes a vector at a time. */
    const int64_t step = last - first == width ? width : typed->lanes;
    for (int64_t column = first; column < last; column += step)
      multiply_panel(product, typed, row, column, WEIR_MIN(step, last - column));
  }
}

double weir_product_ns(const weir_product *product) {
  const double rows = (double)product->left.lines, columns = (double)product->right.lines;
  const double depth = (double)product->depth, words = (double)weir_dtypes[product->dtype].size / 4;
  const double term_ns = weir_dtype_in(product->dtype, WEIR_FLOATS) ? 0.008 : 0.012;
  return words * (rows * columns * depth * term_ns + (rows + columns) * depth * 0.015 +
                  rows * columns * 0.05);
}

weir_status weir_product_run(const weir_call *call, weir_product *product) {
  const routines *typed = routines_for(product->dtype);
  const weir_factor *left = &product->left, *right = &product->right;
  const int64_t count = left->lines * right->lines;
  if (!count) return WEIR_OK;
  /* One panel that lies ready, as a small layer's weights do, needs none of the planning below. */
  if (right->lines == typed->lanes * typed->vectors && right->across == 1 &&
      left->lines <= FEW_ROWS && product->depth <= PANEL_DEPTH) {
    typed->multiply(&(strip){*left, right->data, product->out, product->depth, right->lines,
                             right->along, right->lines});
    return WEIR_OK;
  }
  /* A column is laid out as a row is, so a matrix times a vector can be turned round. */
  if (right->lines == 1 && left->along != 1) {
    const weir_factor matrix = *left;
    product->left = *right;
    product->right = matrix;
  }
  const double ns = weir_product_ns(product);
  const bool thin = left->along == 1 && right->along == 1 && product->depth >= 2 * typed->lanes &&
                    WEIR_MIN(left->lines, right->lines) < ROWS / 2;
  if (thin || !product->depth || (count <= 16 && product->depth <= 8))
    return weir_call_split(call, count, ns / (double)count, typed->dots, product);
  const int64_t blocks = (left->lines + BLOCK_ROWS - 1) / BLOCK_ROWS * panel_count(product, typed);
  return weir_call_split(call, blocks, ns / (double)blocks, multiply_blocks, product);
}
