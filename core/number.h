/* number.h: numbers as text, in any locale. */
#ifndef WEIR_CORE_NUMBER_H
#define WEIR_CORE_NUMBER_H

#include "weir.h"

enum { WEIR_NUMBER_SIZE = 32 }; /* Room for any of these texts. */

/* Each writes a text with its NUL into `buffer`, and returns its length. */

int weir_integer_text(int64_t value, char *buffer);
/* The fewest digits that give `value` again when read as a double and rounded to `dtype`: "0.1",
 * "2", "1e+20". The others are "-0.0", "nan", "inf" and "-inf". */
int weir_float_text(weir_dtype dtype, double value, char *buffer);
/* An element of a tensor of numbers or bools. */
int weir_element_text(const weir_tensor *tensor, int64_t index, char *buffer);

/* A float as TensorFlow's messages have it: by "%.6g" if that reads back the same, else by "%.9g",
 * and with 15 and 17 digits for a float64. */
int weir_tensorflow_text(weir_dtype dtype, double value, char *buffer);

/* The coordinates of a row-major index, as "[2, 1]". Lasts to the end of the block. */
#define WEIR_POSITION_TEXT(shape, index) \
  weir_position_text(shape, index, (char[WEIR_MAX_RANK * 21 + 3]){})
const char *weir_position_text(const weir_shape *shape, int64_t index, char *buffer);
void weir_position_of(const weir_shape *shape, int64_t index, int64_t *coordinates);

#endif
