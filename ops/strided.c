/* strided.c: copies a walk, or makes a view where that will do.
 *
 * Two of the walk's dimensions form a plane, which is cut into tiles that fit the cache. The tiles
 * of all the planes are the items that threads share. Strides here are in bytes. */
#include "ops/strided.h"

enum {
  TILE_BYTES = 16384,
  TURNED_SIDE = 64,     /* Of a tile that is transposed, in elements. */
  SHORT_ROW = 8,        /* Elements, below which the other side makes the better inner loop. */
  QUICKER_COPIED = 256, /* Bytes, up to which a copy costs less than a view's atomic counts. */
  MOST_PINNED = 64,     /* A slice keeps at most this many times its own size alive. */
  BYTES_PER_NS = 32
};

typedef uint8_t lanes __attribute__((vector_size(16)));

/* The elements of the low or the high halves of two vectors, in turn. */
WEIR_INLINE lanes interleave(lanes a, lanes b, bool high, int64_t size) {
  typedef uint16_t lanes2 __attribute__((vector_size(16)));
  typedef uint32_t lanes4 __attribute__((vector_size(16)));
  typedef uint64_t lanes8 __attribute__((vector_size(16)));
#define ZIP2(i, n) (i), (i) + (n)
#define ZIP4(i, n) ZIP2(i, n), ZIP2((i) + 1, n)
#define ZIP8(i, n) ZIP4(i, n), ZIP4((i) + 2, n)
#define ZIP16(i, n) ZIP8(i, n), ZIP8((i) + 4, n)
#define ZIP(type, n)                                                           \
  (lanes)(high ? __builtin_shufflevector((type)a, (type)b, ZIP##n((n) / 2, n)) \
               : __builtin_shufflevector((type)a, (type)b, ZIP##n(0, n)))
  switch (size) {
    case 1: return ZIP(lanes, 16);
    case 2: return ZIP(lanes2, 8);
    case 4: return ZIP(lanes4, 4);
    default: return ZIP(lanes8, 2);
  }
}

/* Transposes a square whose side is one vector, in registers. */
WEIR_INLINE void turn_square(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t size) {
  const int side = (int)(sizeof(lanes) / size);
  lanes rows[16], next[16];
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) memcpy(&rows[i], from + i * from_stride, sizeof *rows);
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(side); round++) {
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
      next[i] = interleave(rows[i / 2], rows[(i + side) / 2], i % 2, size);
#pragma GCC unroll 16
    for (int i = 0; i < side; i++) rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) memcpy(to + i * to_stride, &rows[i], sizeof *rows);
}

WEIR_INLINE void copy_singly(char *to, const char *from, weir_stride rows, weir_stride columns,
                             int64_t size) {
  const bool swap = columns.size < SHORT_ROW && columns.size < rows.size;
  const weir_stride outer = swap ? columns : rows, inner = swap ? rows : columns;
  for (int64_t i = 0; i < outer.size; i++)
#pragma GCC unroll 4
    for (int64_t j = 0; j < inner.size; j++)
      memcpy(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from, size);
}

WEIR_INLINE void copy_elements(char *to, const char *from, weir_stride rows, weir_stride columns,
                               int64_t size) {
  const int64_t side = sizeof(lanes) / size;
  if (rows.from == size && columns.to == size && rows.size >= side && columns.size >= side) {
    /* The last square of a row or a column overlaps the one before it. */
    for (int64_t row = 0; row < rows.size; row += side)
      for (int64_t column = 0; column < columns.size; column += side) {
        const int64_t i = WEIR_MIN(row, rows.size - side),
                      j = WEIR_MIN(column, columns.size - side);
        turn_square(to + i * rows.to + j * size, rows.to, from + i * size + j * columns.from,
                    columns.from, size);
      }
  } else {
    copy_singly(to, from, rows, columns, size);
  }
}

/* Fills at least 8 bytes with a word that holds whole elements, all alike. */
WEIR_VECTORIZED(void, repeat_word, (char *to, uint64_t word, int64_t bytes), (to, word, bytes)) {
  for (int64_t i = 0; i < bytes / 8; i++) memcpy(to + 8 * i, &word, 8);
  memcpy(to + bytes - 8, &word, 8);
}

WEIR_INLINE void copy_sized(char *to, const char *from, weir_stride rows, weir_stride columns,
                            int64_t size) {
  const int64_t bytes = columns.size * size;
  if (columns.from || columns.to != size || bytes < 64) {
    copy_elements(to, from, rows, columns, size);
    return;
  }
  for (int64_t i = 0; i < rows.size; i++) {
    uint64_t word;
    for (int64_t at = 0; at < 8; at += size) memcpy((char *)&word + at, from + i * rows.from, size);
    repeat_word[weir_vector_level()](to + i * rows.to, word, bytes);
  }
}

static void copy_runs(char *to, const char *from, weir_stride rows, int64_t bytes) {
  if (rows.from || rows.to != bytes) {
    for (int64_t i = 0; i < rows.size; i++)
      weir_copy_bytes(to + i * rows.to, from + i * rows.from, bytes);
    return;
  }
  /* One run, over and over: what is written so far doubles each time. */
  memcpy(to, from, bytes);
  for (int64_t done = bytes, total = rows.size * bytes; done < total; done *= 2)
    memcpy(to + done, to, WEIR_MIN(done, total - done));
}

static void copy_tile(char *to, const char *from, const weir_stride *rows,
                      const weir_stride *columns, int64_t size) {
  if (columns->from == size && columns->to == size) {
    copy_runs(to, from, *rows, columns->size * size);
    return;
  }
  switch (size) {
    case 1: copy_sized(to, from, *rows, *columns, 1); break;
    case 2: copy_sized(to, from, *rows, *columns, 2); break;
    case 4: copy_sized(to, from, *rows, *columns, 4); break;
    default: copy_sized(to, from, *rows, *columns, 8);
  }
}

void weir_turn(void *to, const void *from, int64_t rows, int64_t columns, size_t size) {
  const int64_t bytes = (int64_t)size;
  copy_tile(to, from, &(weir_stride){columns, bytes, rows * bytes},
            &(weir_stride){rows, columns * bytes, bytes}, bytes);
}

typedef struct {
  const weir_stride *dims; /* The plane's columns, its rows, then the rest. */
  int rank;
  int64_t size;
  int64_t sides[2];                  /* Of a tile. */
  int64_t counts[2 * WEIR_MAX_RANK]; /* Of tiles, along each dimension. */
  const char *from;
  char *to;
} tiling;

static void copy_tiles(void *context, int64_t begin, int64_t end) {
  const tiling *job = context;
  int64_t position[2 * WEIR_MAX_RANK] = {};
  for (int64_t i = 0, rest = begin; rest; rest /= job->counts[i++])
    position[i] = rest % job->counts[i];
  for (int64_t tile = begin; tile < end; tile++) {
    int64_t from = 0, to = 0;
    weir_stride plane[2] = {job->dims[0], job->dims[1]};
    for (int i = 0; i < job->rank; i++) {
      const int64_t at = i < 2 ? position[i] * job->sides[i] : position[i];
      if (i < 2) plane[i].size = WEIR_MIN(job->sides[i], plane[i].size - at);
      from += at * job->dims[i].from;
      to += at * job->dims[i].to;
    }
    copy_tile(job->to + to, job->from + from, &plane[1], &plane[0], job->size);
    for (int i = 0; i < job->rank && ++position[i] == job->counts[i]; i++) position[i] = 0;
  }
}

/* Picks the rows of the plane. Where the columns are far apart in the source, that is the dimension
 * along which it is contiguous, and the answer is true. Failing that, tiles should not be tiny. */
static bool choose_rows(weir_stride *dims, int rank, int64_t size) {
  int rows = 1;
  for (int i = 2; i < rank && dims[0].size * dims[rows].size < TURNED_SIDE; i++)
    if (dims[i].size > dims[rows].size) rows = i;
  bool turned = false;
  for (int i = 1; i < rank && dims[0].from > size; i++)
    if (dims[i].from == size) {
      turned = true;
      if (dims[0].size * dims[i].size >= TURNED_SIDE) rows = i;
    }
  const weir_stride chosen = dims[rows];
  for (int i = rows; i > 1; i--) dims[i] = dims[i - 1];
  dims[1] = chosen;
  return turned;
}

static weir_status copy_tiled(const weir_call *call, tiling *job, bool turned) {
  const weir_stride *dims = job->dims;
  const int64_t area = TILE_BYTES / job->size;
  const int64_t widest = turned ? WEIR_MAX(TURNED_SIDE, area / WEIR_MAX(dims[1].size, 1)) : area;
  job->sides[0] = WEIR_MIN(dims[0].size, widest);
  job->sides[1] = WEIR_MIN(dims[1].size, area / job->sides[0]);
  int64_t tiles = 1;
  for (int i = 0; i < job->rank; i++)
    tiles *= job->counts[i] = i < 2 ? (dims[i].size - 1) / job->sides[i] + 1 : dims[i].size;
  const double elements = (double)(job->sides[0] * job->sides[1]);
  const bool in_runs = dims[0].to == job->size && (dims[0].from == job->size || !dims[0].from);
  const double tile_ns = in_runs ? elements * (double)job->size / BYTES_PER_NS : elements / 4;
  return weir_call_split(call, tiles, tile_ns + (double)job->sides[1], copy_tiles, job);
}

weir_status weir_walk_copy(const weir_call *call, weir_walk *walk, size_t size, const void *from,
                           void *to) {
  if (!walk->count) return WEIR_OK;
  weir_stride *dims = walk->dims;
  int rank = walk->rank;
  for (int i = 0; i < rank; i++) {
    dims[i].from *= (int64_t)size;
    dims[i].to *= (int64_t)size;
  }
  from = (const char *)from + walk->first * size;
  const bool small = walk->count * size <= TILE_BYTES;
  /* A run that fits a register moves as one element. */
  const size_t run =
      rank && dims->from == (int64_t)size && dims->to == (int64_t)size ? dims->size * size : 0;
  if (run == 2 || run == 4 || run == 8) {
    size = run;
    dims++;
    rank--;
  }
  while (rank < 2) dims[rank++] = (weir_stride){1, 0, 0};
  if (rank == 2 && small) {
    copy_tile(to, from, &dims[1], &dims[0], (int64_t)size);
    return WEIR_OK;
  }
  tiling job = {.dims = dims, .rank = rank, .size = (int64_t)size, .from = from, .to = to};
  return copy_tiled(call, &job, choose_rows(dims, rank, job.size));
}

weir_status weir_call_part(weir_call *call, int input, int64_t first, const weir_shape *shape,
                           int output) {
  weir_tensor *whole = call->inputs[input];
  const size_t size = weir_dtypes[whole->dtype].size;
  const int64_t count = weir_shape_count(shape);
  if (count <= QUICKER_COPIED && count * size <= QUICKER_COPIED) {
    WEIR_TRY(weir_call_allocate(call, output, shape));
    if (count)
      weir_copy_bytes(call->outputs[output]->data, (char *)whole->data + first * size,
                      count * size);
    return WEIR_OK;
  }
  /* Unlike a view, a tensor that keeps its storage can still be written in place further on. */
  if (count == whole->count && weir_call_may_overwrite(call, input))
    weir_shape_copy(&whole->shape, shape);
  if (!weir_shape_equal(&whole->shape, shape))
    return weir_tensor_view(call->services->recycler, whole, first, shape, &call->outputs[output]);
  weir_call_forward(call, input, output);
  return WEIR_OK;
}

static bool needs_no_walk(const weir_walk *walk, const weir_tensor *input) {
  if (!walk->rank) return true;
  return walk->rank == 1 && walk->dims[0].from == 1 &&
         walk->dims[0].size >= input->count / MOST_PINNED;
}

weir_status weir_rearrange(weir_call *call, weir_rearrangement *describe) {
  const weir_tensor *input = call->inputs[0];
  weir_shape shape;
  weir_walk walk;
  weir_walk_begin(&walk);
  WEIR_TRY(describe(call, &shape, &walk));
  if (needs_no_walk(&walk, input)) return weir_call_part(call, 0, (int64_t)walk.first, &shape, 0);
  WEIR_TRY(weir_call_allocate(call, 0, &shape));
  return weir_walk_copy(call, &walk, weir_dtypes[input->dtype].size, input->data,
                        call->outputs[0]->data);
}

int64_t weir_rearrangement_cost(const weir_call *call, weir_rearrangement *describe) {
  weir_shape shape;
  weir_walk walk;
  weir_walk_begin(&walk);
  weir_status status = describe(call, &shape, &walk);
  if (!status) return needs_no_walk(&walk, call->inputs[0]) ? 0 : (int64_t)(walk.count / 8);
  weir_status_free(status); /* The kernel will find it again, at once. */
  return 0;
}
