/* product.c: cuts a matrix product into blocks, for oneDNN if it is large and of float32, and for
 * one portable loop if not. The cuts follow from the shapes alone, never from the threads. */
#ifdef __clang__
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif

#include "ops/product.h"

#include "core/vector.h"
#include "ops/onednn.h"

enum {
  SMALL = 1 << 16, /* Terms. Fewer are not worth cutting up. */
  LARGE = 1 << 20, /* Fewer take microseconds, and oneDNN takes milliseconds to start. */
  BLOCK_ROWS = 128,
  BLOCK_COLUMNS = 256,
  ROWS = 4, /* Whose sums are kept in registers together. */
  MOST_VECTORS = 8,
  PANEL_BYTES = 256,
  PANEL_DEPTH = 128,
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `index` is a name. */
#define UNROLLED(index, count) _Pragma("GCC unroll 8") for (int index = 0; index < (count); index++)
#define EACH_COLUMN _Pragma("omp simd") for (int j = 0; j < WIDTH; j++)

/* Goes over the right factor in panels that stay in the cache, and over a panel in tiles whose sums
 * stay in registers: `rows` by `vectors` of them. With `one` row of the left there would be too few
 * sums to keep the processor busy, so the `rows` then share its terms. Where one side is thin and
 * both lie along the sums, each element is a dot product.
 * NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define PRODUCT_AT(level, target, BYTES, name, T)                                               \
  typedef T name##level##_vector __attribute__((vector_size(BYTES), aligned(1), may_alias));    \
  target WEIR_INLINE void name##level##_tile(                                                   \
      T *out, const weir_product *block, const T *a, const T *b, int64_t pitch, int64_t depth,  \
      int64_t width, bool adds, bool one, int rows, int vectors) {                              \
    typedef name##level##_vector vector;                                                        \
    const int64_t along = block->left.along, across = block->left.across;                       \
    vector sums[ROWS][MOST_VECTORS] = {};                                                       \
    int64_t k = 0;                                                                              \
    for (; one && k + rows <= depth; k += rows)                                                 \
      UNROLLED (i, rows)                                                                        \
        UNROLLED (j, vectors)                                                                   \
          sums[i][j] += a[(k + i) * along] * ((const vector *)(b + (k + i) * pitch))[j];        \
    UNROLLED (i, rows - 1)                                                                      \
      if (one)                                                                                  \
        UNROLLED (j, vectors) sums[0][j] += sums[i + 1][j];                                     \
    if (one) rows = 1;                                                                          \
    for (; k < depth; k++)                                                                      \
      UNROLLED (i, rows)                                                                        \
        UNROLLED (j, vectors)                                                                   \
          sums[i][j] += a[i * across + k * along] * ((const vector *)(b + k * pitch))[j];       \
    UNROLLED (i, rows)                                                                          \
      UNROLLED (j, vectors) {                                                                   \
        enum { WIDTH = BYTES / sizeof(T) };                                                     \
        const int64_t left = width - j * WIDTH, at = i * block->pitch + j * WIDTH;              \
        vector sum = sums[i][j];                                                                \
        if (adds && left >= WIDTH) sum += *(vector *)&out[at];                                  \
        if (left >= WIDTH)                                                                      \
          *(vector *)&out[at] = sum;                                                            \
        else                                                                                    \
          for (int n = 0; n < left; n++) out[at + n] = (adds ? out[at + n] : 0) + sum[n];       \
      }                                                                                         \
  }                                                                                             \
  target static void name##level(const weir_product *block) {                                   \
    enum {                                                                                      \
      WIDTH = PANEL_BYTES / sizeof(T),                                                          \
      LANES = BYTES / sizeof(T),                                                                \
      OF_MANY = BYTES == 64 ? 4 : 2,                                                            \
      OF_ONE = WEIR_MIN(MOST_VECTORS, PANEL_BYTES / BYTES)                                      \
    };                                                                                          \
    const weir_factor left = block->left, right = block->right;                                 \
    if (left.along == 1 && right.along == 1 && WEIR_MIN(left.lines, right.lines) < ROWS) {      \
      for (int64_t i = 0; i < left.lines; i++)                                                  \
        for (int64_t j = 0; j < right.lines; j++)                                               \
          ((T *)block->out)[i * block->pitch + j] = name##_dot(block, i, j);                    \
      return;                                                                                   \
    }                                                                                           \
    alignas(64) T panel[PANEL_DEPTH * WIDTH];                                                   \
    for (int64_t first = 0; first < block->depth; first += PANEL_DEPTH)                         \
      for (int64_t column = 0; column < right.lines; column += WIDTH) {                         \
        const int64_t depth = WEIR_MIN(PANEL_DEPTH, block->depth - first);                      \
        const int64_t width = WEIR_MIN(WIDTH, right.lines - column);                            \
        const T *b = (const T *)right.data + first * right.along + column * right.across;       \
        const bool whole = width == WIDTH && right.across == 1;                                 \
        int64_t pitch = right.along;                                                            \
        if (!whole || left.lines > 2 * ROWS) {                                                  \
          for (int64_t k = 0; k < depth; k++) {                                                 \
            EACH_COLUMN panel[k * WIDTH + j] = whole ? b[k * pitch + j] : 0;                    \
            for (int64_t j = 0; !whole && j < width; j++)                                       \
              panel[k * WIDTH + j] = b[k * pitch + j * right.across];                           \
          }                                                                                     \
          b = panel, pitch = WIDTH;                                                             \
        }                                                                                       \
        for (int64_t row = 0; row < left.lines;) {                                              \
          const T *a = (const T *)left.data + row * left.across + first * left.along;           \
          T *out = (T *)block->out + row * block->pitch + column;                               \
          const bool one = row + ROWS > left.lines;                                             \
          for (int64_t j = 0; !one && j < width; j += OF_MANY * LANES)                          \
            name##level##_tile(out + j, block, a, b + j, pitch, depth, width - j, first, false, \
                               ROWS, OF_MANY);                                                  \
          for (int64_t j = 0; one && j < width; j += OF_ONE * LANES)                            \
            name##level##_tile(out + j, block, a, b + j, pitch, depth, width - j, first, true,  \
                               MOST_VECTORS / OF_ONE, OF_ONE);                                  \
          row += one ? 1 : ROWS;                                                                \
        }                                                                                       \
      }                                                                                         \
  }

#define NAME_AT(level, target, BYTES, name) name##level,
#define PRODUCT(name, T)                                                                        \
  WEIR_INLINE T name##_dot(const weir_product *block, int64_t row, int64_t column) {            \
    const T *a = (const T *)block->left.data + row * block->left.across;                        \
    const T *b = (const T *)block->right.data + column * block->right.across;                   \
    enum { WIDTH = PANEL_BYTES / 2 / sizeof(T) };                                               \
    T sums[WIDTH], sum = 0;                                                                     \
    int64_t k = 0;                                                                              \
    EACH_COLUMN sums[j] = 0;                                                                    \
    for (; k + WIDTH <= block->depth; k += WIDTH) EACH_COLUMN sums[j] += a[k + j] * b[k + j];   \
    if (k) _Pragma("omp simd reduction(+:sum)") for (int j = 0; j < WIDTH; j++) sum += sums[j]; \
    for (; k < block->depth; k++) sum += a[k] * b[k];                                           \
    return sum;                                                                                 \
  }                                                                                             \
  WEIR_EACH_LEVEL(PRODUCT_AT, name, T)                                                          \
  static void (*const name[])(const weir_product *) = {WEIR_EACH_LEVEL(NAME_AT, name)};
/* NOLINTEND(bugprone-macro-parentheses) */

PRODUCT(of_int32, uint32_t) /* Unsigned, so that overflow wraps. */
PRODUCT(of_int64, uint64_t)
PRODUCT(of_float32, float)
PRODUCT(of_float64, double)

static void multiply(const weir_product *block) {
  static void (*const *const by_dtype[])(const weir_product *) = {[WEIR_INT32] = of_int32,
                                                                  [WEIR_INT64] = of_int64,
                                                                  [WEIR_FLOAT32] = of_float32,
                                                                  [WEIR_FLOAT64] = of_float64};
  by_dtype[block->dtype][weir_vector_level()](block);
}

typedef struct {
  const weir_product *whole;
  int64_t blocks_in_row;
  bool by_library;
  atomic_bool failed;
} job;

static weir_factor some_lines(weir_factor factor, int64_t first, int64_t most, size_t size) {
  factor.data += first * factor.across * size;
  factor.lines = WEIR_MIN(most, factor.lines - first);
  return factor;
}

static void multiply_blocks(void *context, int64_t begin, int64_t end) {
  job *work = context;
  const size_t size = weir_dtypes[work->whole->dtype].size;
  for (int64_t at = begin; at < end; at++) {
    const int64_t row = at / work->blocks_in_row * BLOCK_ROWS;
    const int64_t column = at % work->blocks_in_row * BLOCK_COLUMNS;
    weir_product block = *work->whole;
    block.left = some_lines(block.left, row, BLOCK_ROWS, size);
    block.right = some_lines(block.right, column, BLOCK_COLUMNS, size);
    block.out += (row * block.pitch + column) * size;
    if (!work->by_library)
      multiply(&block);
    else if (!weir_onednn_multiply(&block))
      work->failed = true;
  }
}

double weir_product_ns(const weir_product *product) {
  const double rows = (double)product->left.lines, columns = (double)product->right.lines;
  const double depth = (double)product->depth, words = (double)weir_dtypes[product->dtype].size / 4;
  const double term_ns = weir_dtype_in(product->dtype, WEIR_FLOATS) ? 0.01 : 0.015;
  return words * (rows * columns * depth * term_ns + (rows + columns) * depth * 0.015 +
                  rows * columns * 0.05);
}

weir_status weir_product_run(const weir_call *call, const weir_product *product) {
  const int64_t rows = product->left.lines, columns = product->right.lines;
  const double terms = (double)(rows * columns) * (double)product->depth;
  if (terms == 0) {
    memset(product->out, 0, rows * columns * weir_dtypes[product->dtype].size);
    return WEIR_OK;
  }
  if (terms < SMALL) {
    multiply(product);
    return WEIR_OK;
  }
  job work = {product, (columns - 1) / BLOCK_COLUMNS + 1,
              product->dtype == WEIR_FLOAT32 && terms >= LARGE};
  if (work.by_library) WEIR_TRY(weir_onednn_open());
  const int64_t blocks = ((rows - 1) / BLOCK_ROWS + 1) * work.blocks_in_row;
  WEIR_TRY(weir_call_split(call, blocks, weir_product_ns(product) / (double)blocks, multiply_blocks,
                           &work));
  return work.failed ? weir_fail(WEIR_RESOURCE_EXHAUSTED, "oneDNN ran out of memory") : WEIR_OK;
}
