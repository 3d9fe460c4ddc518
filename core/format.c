/* format.c: tensors as text, for people and as JSON.
 *
 * 1. No control character and no invalid UTF-8 from a string reaches the stream.
 * 2. The text is never much longer than the elements, whatever the shape. It ends with no newline.
 * 3. Each public function locks the stream, and the others write without locking. */
#include "core/format.h"

#include <math.h>

#include "core/number.h"
#include "core/tensor.h"

enum {
  LINE_WIDTH = 75, /* These three are NumPy's. */
  MOST_IN_ROWS = 1000,
  EDGE_ITEMS = 3,
  MOST_IN_BRIEF = 8,
  LONGEST_BRIEF_STRING = 40,
  LONGEST_STRING_IN_ROWS = 1000,
  MOST_EMPTY_ARRAYS = 10000,
};

static void put(const char *text, FILE *stream) {
  for (; *text; text++) putc_unlocked(*text, stream);
}

static void repeat(char character, int count, FILE *stream) {
  for (int i = 0; i < count; i++) putc_unlocked(character, stream);
}

/* ---- Strings ---- */

/* The length of the character at `bytes`, or 0 if that is not valid UTF-8. */
static size_t decode(const unsigned char *bytes, size_t available, uint32_t *character) {
  *character = bytes[0];
  if (bytes[0] < 0x80) return 1;
  const size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
  if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || length > available) return 0;
  uint32_t code = bytes[0] & 0x7FU >> length;
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (bytes[i] & 0x3F);
  }
  static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  *character = code;
  return code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

/* Control characters, and those that break a line or reorder the text after them. */
static bool steers_a_terminal(uint32_t character) {
  return character < 0x20 || (character >= 0x7F && character < 0xA0) ||
         (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

size_t weir_printable_length(const char *bytes, size_t available) {
  uint32_t character;
  const size_t length = decode((const unsigned char *)bytes, available, &character);
  return steers_a_terminal(character) ? 0 : length;
}

size_t weir_utf8_length(const char *bytes, size_t available) {
  return decode((const unsigned char *)bytes, available, &(uint32_t){0});
}

bool weir_is_utf8(const char *bytes, size_t length) {
  for (size_t at = 0, size; at < length; at += size)
    if (!(size = weir_utf8_length(bytes + at, length - at))) return false;
  return true;
}

/* Writes about `most` bytes of it, and returns roughly how many columns that took. */
static int put_string(const char *bytes, size_t length, size_t most, FILE *stream) {
  static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
  size_t at = 0;
  put("\"", stream);
  while (at < length && at < most) {
    uint32_t character;
    const size_t size = decode((const unsigned char *)bytes + at, length - at, &character);
    const char *escape = memchr(special, bytes[at], sizeof special - 1);
    if (escape)
      put((char[]){'\\', letters[escape - special], '\0'}, stream);
    else if (!size || steers_a_terminal(character))
      fprintf(stream, "\\u%04x", size ? character : 0xFFFD);
    else
      for (size_t i = 0; i < size; i++) putc_unlocked(bytes[at + i], stream);
    at += size ? size : 1;
  }
  put(at < length ? "\"..." : "\"", stream);
  return (int)WEIR_MIN(at, (size_t)LINE_WIDTH) + 2;
}

void weir_format_string(const char *bytes, size_t length, FILE *stream) {
  flockfile(stream);
  put_string(bytes, length, length, stream);
  funlockfile(stream);
}

/* ---- On one line ---- */

static bool json_has_number_for(const weir_tensor *tensor, int64_t index) {
  if (tensor->dtype != WEIR_INT64) return isfinite(weir_tensor_number(tensor, index));
  const int64_t value = ((const int64_t *)tensor->data)[index], most = INT64_C(1) << 53;
  return value > -most && value < most;
}

static void put_element(const weir_tensor *tensor, int64_t index, bool brief, FILE *stream) {
  if (tensor->dtype == WEIR_STRING) {
    size_t length;
    const char *bytes = weir_tensor_string(tensor, index, &length);
    put_string(bytes, length, brief ? LONGEST_BRIEF_STRING : length, stream);
    return;
  }
  char text[WEIR_NUMBER_SIZE];
  weir_element_text(tensor, index, text);
  const char *quote = brief || json_has_number_for(tensor, index) ? "" : "\"";
  put(quote, stream);
  put(text, stream);
  put(quote, stream);
}

void weir_format_element(const weir_tensor *tensor, int64_t index, FILE *stream) {
  flockfile(stream);
  put_element(tensor, index, false, stream);
  funlockfile(stream);
}

static void put_elements(const weir_tensor *tensor, int64_t count, bool brief, FILE *stream) {
  for (int64_t i = 0; i < count && !ferror_unlocked(stream); i++) {
    if (i) put(", ", stream);
    put_element(tensor, i, brief, stream);
  }
}

/* Writes the part at a row-major position among the first `axis` dimensions. */
static void put_nested(const weir_tensor *tensor, int axis, int64_t part, bool brief,
                       FILE *stream) {
  if (axis == tensor->shape.rank) {
    put_element(tensor, part, brief, stream);
    return;
  }
  const int64_t size = tensor->shape.dims[axis];
  put("[", stream);
  for (int64_t i = 0; i < size && !ferror_unlocked(stream); i++) {
    if (i) put(", ", stream);
    put_nested(tensor, axis + 1, part * size + i, brief, stream);
  }
  put("]", stream);
}

/* How many elements, or innermost empty arrays, the nested form has. */
static int64_t count_leaves(const weir_shape *shape) {
  int64_t leaves = 1;
  for (int i = 0; i < shape->rank && shape->dims[i]; i++) leaves *= shape->dims[i];
  return leaves;
}

static void put_plain(const weir_tensor *tensor, FILE *stream) {
  if (!tensor->count && count_leaves(&tensor->shape) > MOST_EMPTY_ARRAYS)
    put("[]", stream);
  else
    put_nested(tensor, 0, 0, false, stream);
}

static void put_brief(const weir_tensor *tensor, FILE *stream) {
  if (count_leaves(&tensor->shape) <= MOST_IN_BRIEF) {
    put_nested(tensor, 0, 0, true, stream);
    return;
  }
  put("[", stream);
  put_elements(tensor, WEIR_MIN(tensor->count, EDGE_ITEMS), true, stream);
  fprintf(stream, "%s] of shape %s", tensor->count ? ", ..." : "", WEIR_SHAPE_TEXT(&tensor->shape));
}

static void put_json(const weir_tensor *tensor, FILE *stream) {
  put("{\"dtype\": \"", stream);
  put(weir_dtype_name(tensor->dtype), stream);
  put("\", \"shape\": [", stream);
  const weir_tensor dims = {.dtype = WEIR_INT64, .data = (void *)tensor->shape.dims};
  put_elements(&dims, tensor->shape.rank, true, stream);
  put("], \"values\": [", stream);
  put_elements(tensor, tensor->count, false, stream);
  put("]}", stream);
}

/* ---- In rows, as NumPy does ---- */

typedef struct {
  const weir_tensor *tensor;
  FILE *stream;
  int64_t edge;      /* A dimension shows this many items at each end. */
  int before, after; /* The widest parts of a number, on each side of where its point stands. */
  int column;
} rows;

/* The index that is shown after `index`. */
static int64_t next_shown(const rows *layout, int64_t index, int64_t size) {
  return index + 1 == layout->edge ? WEIR_MAX(index + 1, size - layout->edge) : index + 1;
}

static int64_t count_shown(const weir_shape *shape, int64_t edge) {
  int64_t count = 1;
  for (int i = 0; i < shape->rank; i++) count *= WEIR_MIN(shape->dims[i], 2 * edge);
  return count;
}

/* A number, with a point if it is a float. Returns the length of what stands before the point. */
static int cell_text(const weir_tensor *tensor, int64_t index, char *text) {
  const int length = weir_element_text(tensor, index, text);
  if (!weir_dtype_in(tensor->dtype, WEIR_FLOATS)) return length;
  const int before = (int)strcspn(text, ".e");
  if (!isfinite(weir_tensor_number(tensor, index))) return length - 1;
  if (before == length || !strcmp(text, "-0.0"))
    stpcpy(text + before, tensor->shape.rank ? "." : ".0");
  return before;
}

static void measure(rows *layout, int axis, int64_t part) {
  if (axis == layout->tensor->shape.rank) {
    char text[WEIR_NUMBER_SIZE];
    const int before = cell_text(layout->tensor, part, text);
    layout->before = WEIR_MAX(layout->before, before);
    layout->after = WEIR_MAX(layout->after, (int)strlen(text) - before);
    return;
  }
  const int64_t size = layout->tensor->shape.dims[axis];
  for (int64_t i = 0; i < size; i = next_shown(layout, i, size))
    measure(layout, axis + 1, part * size + i);
}

static void put_cell(rows *layout, int64_t index) {
  if (layout->tensor->dtype == WEIR_STRING) {
    size_t length;
    const char *bytes = weir_tensor_string(layout->tensor, index, &length);
    layout->column += put_string(bytes, length, LONGEST_STRING_IN_ROWS, layout->stream);
    return;
  }
  char text[WEIR_NUMBER_SIZE];
  const int before = cell_text(layout->tensor, index, text);
  /* NumPy sets nan and inf flush right. */
  const int spare = layout->before + layout->after - (int)strlen(text);
  const int left = strchr(text, 'n') ? spare : layout->before - before;
  repeat(' ', left, layout->stream);
  put(text, layout->stream);
  repeat(' ', spare - left, layout->stream);
  layout->column += layout->before + layout->after;
}

/* What goes between two items of a dimension, the second of which is `width` wide. */
static void separate(rows *layout, int axis, int width) {
  const int rank = layout->tensor->shape.rank, inner = rank - 1 - axis;
  if (!inner && layout->column + 1 + width + rank <= LINE_WIDTH) {
    put(" ", layout->stream);
    layout->column++;
    return;
  }
  repeat('\n', WEIR_MAX(inner, 1), layout->stream);
  repeat(' ', layout->column = axis + 1, layout->stream);
}

static void put_part(rows *layout, int axis, int64_t part) {
  if (axis == layout->tensor->shape.rank) {
    put_cell(layout, part);
    return;
  }
  const int64_t size = layout->tensor->shape.dims[axis];
  put("[", layout->stream);
  layout->column++;
  for (int64_t i = 0, last = -1; i < size; last = i, i = next_shown(layout, i, size)) {
    if (i > last + 1) {
      separate(layout, axis, 3);
      put("...", layout->stream);
      layout->column += 3;
    }
    if (i) separate(layout, axis, layout->before + layout->after);
    put_part(layout, axis + 1, part * size + i);
  }
  put("]", layout->stream);
}

static void put_rows(const weir_tensor *tensor, FILE *stream) {
  if (!tensor->count) {
    put("[]", stream);
    return;
  }
  rows layout = {tensor, stream, tensor->count > MOST_IN_ROWS ? EDGE_ITEMS : MOST_IN_ROWS};
  while (layout.edge > 1 && count_shown(&tensor->shape, layout.edge) > 2 * (int64_t)MOST_IN_ROWS)
    layout.edge--;
  if (tensor->dtype != WEIR_STRING) measure(&layout, 0, 0);
  put_part(&layout, 0, 0);
}

void weir_tensor_format(const weir_tensor *tensor, weir_style style, FILE *stream) {
  flockfile(stream);
  if (weir_dtype_in(tensor->dtype, WEIR_OPAQUE)) {
    const bool json = style == WEIR_STYLE_JSON || style == WEIR_STYLE_PLAIN;
    fprintf(stream, json ? "\"<%s>\"" : "<%s>",
            tensor->is_reference ? "reference" : weir_dtype_name(tensor->dtype));
  } else {
    switch (style) {
      case WEIR_STYLE_ROWS: put_rows(tensor, stream); break;
      case WEIR_STYLE_BRIEF: put_brief(tensor, stream); break;
      case WEIR_STYLE_JSON: put_json(tensor, stream); break;
      case WEIR_STYLE_PLAIN: put_plain(tensor, stream); break;
    }
  }
  funlockfile(stream);
}
