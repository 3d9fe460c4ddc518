/* tiles.c: the one engine behind every elementwise kernel, fused or not.
 *
 * 1. A value's tile is either a stretch of a tensor or a buffer on the stack. Steps share buffers,
 *    so that a long program stays in the first-level cache.
 * 2. A loop sees only adjacent elements: all broadcasting is done by filling buffers.
 * 3. An element's result depends on its operands alone, not on its tile or its thread. */
#include "ops/tiles.h"

enum {
  SCRATCH_BYTES = 64 << 10,
  LONGEST_TILE = 1024,
  TILE_UNIT = 64, /* Tiles and threads begin on a cache line, whatever the dtype. */
  WIDEST = 8,
  SLACK = 2 * WEIR_OVERRUN, /* After a buffer: for a short period, and for a repeat's overrun. */
};
static_assert((WEIR_MOST_FUSED_INPUTS + WEIR_MOST_FUSED + 4) * (TILE_UNIT * WIDEST + SLACK) <=
                  SCRATCH_BYTES,
              "the largest program must have room for the shortest tile");

/* ---- Broadcasting ---- */

WEIR_INLINE void repeat(char *out, const char *element, size_t size, size_t bytes) {
  uint64_t word;
  uint32_t half;
  uint16_t quarter;
  switch (size) {
    case 1: word = (uint8_t)*element * 0x0101010101010101U; break;
    case 2: memcpy(&quarter, element, 2), word = quarter * 0x0001000100010001U; break;
    case 4: memcpy(&half, element, 4), word = (uint64_t)half << 32 | half; break;
    default: memcpy(&word, element, 8);
  }
  for (size_t done = 0; done < bytes; done += WEIR_OVERRUN)
    for (size_t i = 0; i < WEIR_OVERRUN; i += 8) memcpy(out + done + i, &word, 8);
}

WEIR_VECTORIZED(void, repeat_at_level, (char *out, const char *element, size_t size, size_t bytes),
                (out, element, size, bytes)) {
  repeat(out, element, size, bytes);
}

void weir_repeat(char *out, const char *element, size_t size, size_t bytes) {
  repeat_at_level[weir_vector_level()](out, element, size, bytes);
}

/* How to walk an input in the order of the result, innermost axis first. Like axes are merged, so
 * those that repeat (with a stride of 0) and those that advance take turns. */
typedef struct {
  int rank;
  int64_t dims[WEIR_MAX_RANK], strides[WEIR_MAX_RANK];
} walk;

static void plan_walk(const weir_shape *whole, const weir_tile_value *input, walk *path) {
  int64_t stride = input->size;
  path->rank = 0;
  for (int i = 1; i <= whole->rank; i++) {
    const int64_t size = whole->dims[whole->rank - i];
    const bool advances = i <= input->shape->rank && input->shape->dims[input->shape->rank - i] > 1;
    if (size == 1) continue;
    if (path->rank && advances == (path->strides[path->rank - 1] != 0)) {
      path->dims[path->rank - 1] *= size;
    } else {
      path->dims[path->rank] = size;
      path->strides[path->rank++] = advances ? stride : 0;
    }
    if (advances) stride *= size;
  }
}

/* Fills `out` with `count` elements of a broadcast input, from the result's element `first`. */
WEIR_VECTORIZED(void, gather,
                (char *out, const weir_tile_value *input, const walk *path, int64_t first,
                 int64_t count),
                (out, input, path, first, count)) {
  const size_t size = input->size, row_bytes = path->dims[0] * size;
  const bool copies = path->strides[0];
  const char *row = input->data;
  int64_t index[WEIR_MAX_RANK];
  size_t skipped = first % path->dims[0] * size;
  for (int axis = 1; axis < path->rank; axis++) {
    first /= path->dims[axis - 1];
    index[axis] = first % path->dims[axis];
    row += index[axis] * path->strides[axis];
  }
  for (size_t left = count * size; left; skipped = 0) {
    const size_t bytes = WEIR_MIN(left, row_bytes - skipped);
    if (copies)
      memcpy(out, row + skipped, bytes);
    else
      repeat(out, row, size, bytes);
    out += bytes;
    left -= bytes;
    for (int axis = 1; axis < path->rank; axis++) {
      row += path->strides[axis];
      if (++index[axis] < path->dims[axis]) break;
      row -= index[axis] * path->strides[axis];
      index[axis] = 0;
    }
  }
}

/* Whether the input goes round again and again as the result advances, like a scalar or a bias. */
static bool is_periodic(const weir_shape *whole, const weir_shape *shape) {
  int axis = 0;
  while (axis < shape->rank && shape->dims[axis] == 1) axis++;
  for (; axis < shape->rank; axis++)
    if (shape->dims[axis] != whole->dims[whole->rank - shape->rank + axis]) return false;
  return true;
}

static void fill(const weir_tiles *tiles, const weir_tile_value *input, int64_t first,
                 int64_t count, char *buffer) {
  if (input->period == 1) {
    weir_repeat(buffer, input->data, input->size, count * input->size);
  } else {
    walk path;
    plan_walk(tiles->shape, input, &path);
    gather[weir_vector_level()](buffer, input, &path, first, count);
  }
}

/* ---- Building ---- */

void weir_tiles_begin(weir_tiles *tiles, const weir_shape *shape) {
  tiles->shape = shape;
  tiles->count = weir_shape_count(shape);
  tiles->ns = 0;
  tiles->value_count = 0;
  atomic_init(&tiles->failed, WEIR_MOST_VALUES);
}

static weir_tile_value *add_value(weir_tiles *tiles, weir_dtype dtype) {
  weir_tile_value *value = &tiles->values[tiles->value_count];
  *value = (weir_tile_value){.dtype = dtype, .size = (int)weir_dtypes[dtype].size, .buffer = -1};
  value->last_use = tiles->value_count++;
  return value;
}

int weir_tiles_input(weir_tiles *tiles, const weir_tensor *tensor, const weir_shape *shape) {
  weir_tile_value *value = add_value(tiles, tensor->dtype);
  value->data = tensor->data;
  if (tensor->count != tiles->count) {
    value->shape = shape;
    value->period = is_periodic(tiles->shape, shape) ? tensor->count : 0;
    if (!value->period) tiles->ns += WEIR_LIGHT;
  }
  return value->last_use;
}

static int add_loop(weir_tiles *tiles, const weir_elementwise *op, const int *operands, int arity,
                    weir_dtype result) {
  const weir_dtype dtype = tiles->values[operands[arity - 1]].dtype;
  weir_tile_value *value = add_value(tiles, result);
  value->formula = &op->formulas[dtype];
  for (int i = 0; i < 3; i++) {
    value->operands[i] = operands[WEIR_MIN(i, arity - 1)];
    tiles->values[value->operands[i]].last_use = value->last_use;
  }
  tiles->ns += weir_step_ns(op, dtype);
  return value->last_use;
}

static int convert(weir_tiles *tiles, int value, weir_dtype dtype) {
  if (tiles->values[value].dtype == dtype) return value;
  return add_loop(tiles, &weir_casts[dtype], &value, 1, dtype);
}

int weir_tiles_step(weir_tiles *tiles, const weir_elementwise *op, const int *operands, int arity,
                    weir_dtype result) {
  if (op->formulas[tiles->values[operands[arity - 1]].dtype].loops)
    return add_loop(tiles, op, operands, arity, result);
  int wide[3];
  for (int i = 0; i < arity; i++)
    wide[i] = convert(tiles, operands[i], weir_widened(tiles->values[operands[i]].dtype));
  if (op == &weir_casts[result]) op = &weir_casts[weir_widened(result)];
  return convert(tiles, add_loop(tiles, op, wide, arity, weir_widened(result)), result);
}

static void assign_buffers(weir_tiles *tiles) {
  int spare[WEIR_MOST_VALUES], spare_count = 0;
  tiles->buffer_count = 0;
  for (int i = 0; i < tiles->value_count; i++) {
    weir_tile_value *value = &tiles->values[i];
    if (value->shape || !value->data)
      value->buffer = spare_count ? spare[--spare_count] : tiles->buffer_count++;
    for (int j = 0; value->formula && j < 3; j++) {
      weir_tile_value *operand = &tiles->values[value->operands[j]];
      if (operand->data || operand->last_use != i) continue;
      spare[spare_count++] = operand->buffer;
      operand->last_use = -1; /* It may be this step's next operand too. */
    }
  }
}

/* ---- Running ---- */

static int64_t unit_count(const weir_tiles *tiles) {
  return (tiles->count + TILE_UNIT - 1) / TILE_UNIT;
}

static void note_failure(weir_tiles *tiles, int value) {
  int earliest = atomic_load(&tiles->failed);
  while (value < earliest && !atomic_compare_exchange_weak(&tiles->failed, &earliest, value)) {
  }
}

static void run_units(void *context, int64_t first_unit, int64_t end_unit) {
  weir_tiles *tiles = context;
  alignas(64) char scratch[SCRATCH_BYTES];
  char *places[WEIR_MOST_VALUES];
  const int level = weir_vector_level();
  const int64_t begin = first_unit * TILE_UNIT, end = WEIR_MIN(end_unit * TILE_UNIT, tiles->count);
  int64_t length = tiles->buffer_count ? LONGEST_TILE : end - begin;
  while (tiles->buffer_count * (length * WIDEST + SLACK) > SCRATCH_BYTES) length /= 2;
  const int64_t pitch = length * WIDEST + SLACK;

  for (int64_t first = begin; first < end; first += length) {
    const int64_t count = WEIR_MIN(length, end - first);
    for (int i = 0; i < tiles->value_count; i++) {
      const weir_tile_value *value = &tiles->values[i];
      places[i] =
          value->buffer < 0 ? value->data + first * value->size : scratch + value->buffer * pitch;
      if (value->formula) {
        const int *operands = value->operands;
        if (value->formula->loops[level](places[i], places[operands[0]], places[operands[1]],
                                         places[operands[2]], count)) {
          note_failure(tiles, i);
          break;
        }
      } else if (value->period && (length + value->period) * value->size <= pitch - WEIR_OVERRUN) {
        /* One filling, a period longer than a tile, holds every tile. */
        if (first == begin)
          fill(tiles, value, begin, WEIR_MIN(length + value->period, end - begin), places[i]);
        if (value->period > 1) places[i] += (first - begin) % value->period * value->size;
      } else if (value->period && first % value->period + count <= value->period) {
        places[i] = value->data + first % value->period * value->size;
      } else if (value->shape) {
        fill(tiles, value, first, count, places[i]);
      }
    }
  }
}

void weir_convert(weir_dtype to, void *out, weir_dtype from, const void *in, int64_t count) {
  if (weir_casts[to].formulas[from].loops) {
    weir_apply(&weir_casts[to], from, out, in, count);
    return;
  }
  const weir_tensor array = {
      .dtype = from, .count = count, .data = (void *)in, .shape = {1, {count}}};
  weir_tiles tiles;
  weir_tiles_begin(&tiles, &array.shape);
  const int input = weir_tiles_input(&tiles, &array, &array.shape);
  tiles.values[weir_tiles_step(&tiles, &weir_casts[to], &input, 1, to)].data = out;
  assign_buffers(&tiles);
  run_units(&tiles, 0, unit_count(&tiles));
}

static void convert_range(void *context, int64_t begin, int64_t end) {
  const weir_tensor *const *pair = context, *to = pair[0], *from = pair[1];
  weir_convert(to->dtype, (char *)to->data + begin * weir_dtypes[to->dtype].size, from->dtype,
               (const char *)from->data + begin * weir_dtypes[from->dtype].size, end - begin);
}

weir_status weir_call_convert(const weir_call *call, const weir_tensor *to,
                              const weir_tensor *from) {
  return weir_call_split(call, from->count, WEIR_LIGHT, convert_range,
                         (const weir_tensor *[]){to, from});
}

weir_status weir_call_widen(const weir_call *call, const weir_tensor *narrow, weir_tensor **wide) {
  WEIR_TRY(weir_tensor_allocate(call->services->recycler, weir_widened(narrow->dtype),
                                &narrow->shape, wide));
  return weir_call_convert(call, *wide, narrow);
}

weir_status weir_tiles_run(weir_tiles *tiles, const weir_call *call) {
  assign_buffers(tiles);
  return weir_call_split(call, unit_count(tiles), tiles->ns * TILE_UNIT, run_units, tiles);
}
