/* number.c: writes numbers, in a fraction of the time that printf takes.
 *
 * A float is rounded to more and more digits, until they read back as the same float. The locale's
 * decimal point is never written or read. */
#include "core/number.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/tensor.h"

/* digits * 10^exponent */
typedef struct {
  int64_t digits;
  int exponent;
} decimal;

enum { LAST_EXACT_POWER = 22 };
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

int weir_integer_text(int64_t value, char *buffer) {
  char text[WEIR_NUMBER_SIZE], *const end = text + sizeof text - 1, *start = end;
  uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
  *end = '\0';
  do *--start = (char)('0' + rest % 10);
  while (rest /= 10);
  if (value < 0) *--start = '-';
  memcpy(buffer, start, end - start + 1);
  return (int)(end - start);
}

static long double scale(long double value, int exponent) {
  for (; exponent > LAST_EXACT_POWER; exponent -= LAST_EXACT_POWER) value *= 1e22L;
  for (; exponent < -LAST_EXACT_POWER; exponent += LAST_EXACT_POWER) value /= 1e22L;
  return exponent < 0 ? value / powers[-exponent] : value * powers[exponent];
}

/* The power of ten of a positive value's first digit. */
static int magnitude_of(double value) {
  const int estimate = (ilogb(value) * 78913 + (400 << 18)) / (1 << 18) - 400; /* log10(2) */
  return estimate + (scale(value, -estimate) >= 10);
}

/* The nearest decimal of `length` digits. Only one that is too close to call needs printf. */
static decimal round_to(double value, int magnitude, int length) {
  const long double scaled = scale(value, length - 1 - magnitude);
  decimal number = {llrintl(scaled), magnitude + 1 - length};
  if (0.5L - fabsl(scaled - number.digits) > scaled * (8 * LDBL_EPSILON)) return number;
  char text[2 * WEIR_NUMBER_SIZE], *at = text;
  snprintf(text, sizeof text, "%.*e", length - 1, value);
  for (number.digits = 0; *at != 'e'; at++)
    if (*at >= '0' && *at <= '9') number.digits = number.digits * 10 + (*at - '0');
  return (decimal){number.digits, (int)strtol(at + 1, nullptr, 10) + 1 - length};
}

/* What strtod gives. One operation on two exact doubles rounds just as it does. */
static double read_back(decimal number) {
  if (number.digits < INT64_C(1) << 53 && number.exponent >= -LAST_EXACT_POWER &&
      number.exponent <= LAST_EXACT_POWER)
    return number.exponent < 0 ? (double)number.digits / powers[-number.exponent]
                               : (double)number.digits * powers[number.exponent];
  char text[2 * WEIR_NUMBER_SIZE], *end = text + weir_integer_text(number.digits, text);
  *end = 'e'; /* With no decimal point, the locale has no say. */
  weir_integer_text(number.exponent, end + 1);
  return strtod(text, nullptr);
}

static bool stands_for(decimal number, weir_dtype dtype, double value) {
  const double read = read_back(number);
  if (dtype == WEIR_FLOAT64) return read == value;
  if (dtype == WEIR_FLOAT32) return (float)read == value;
  uint16_t narrow;
  weir_store_float(dtype, &narrow, 0, read);
  return weir_load_number(dtype, &narrow, 0) == value;
}

static decimal shortest(weir_dtype dtype, double value) {
  /* A normal float keeps this many digits of any decimal, so a shorter one shows up as zeros. */
  int length = dtype == WEIR_FLOAT32 && value >= FLT_MIN   ? FLT_DIG
               : dtype == WEIR_FLOAT64 && value >= DBL_MIN ? DBL_DIG
                                                           : 1;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  for (const int magnitude = magnitude_of(value);; length++) {
    decimal number = round_to(value, magnitude, length);
    if (length == DBL_DECIMAL_DIG || stands_for(number, dtype, value)) return number;
    /* A power of two has twice the room above it, where a farther decimal may still do. */
    number.digits++;
    if (!(bits << 12) && stands_for(number, dtype, value)) return number;
  }
}

/* Uses an exponent for numbers below 0.0001 and for those of more than `most_whole` digits. */
static char *lay_out(decimal number, int most_whole, char *end) {
  for (; number.digits % 10 == 0; number.digits /= 10) number.exponent++;
  char digits[WEIR_NUMBER_SIZE];
  const int length = weir_integer_text(number.digits, digits), whole = length + number.exponent;
  const bool scientific = whole < -3 || whole > most_whole;
  const int point = scientific ? 1 : whole;
  if (point <= 0) end = mempcpy(end, "0.000", 2 - point);
  for (int i = 0; i < length || i < point; i++) {
    if (i && i == point) *end++ = '.';
    *end++ = i < length ? digits[i] : '0';
  }
  *end = '\0';
  if (!scientific) return end;
  end = stpcpy(stpcpy(end, whole > 0 ? "e+" : "e-"), abs(whole - 1) < 10 ? "0" : "");
  return end + weir_integer_text(abs(whole - 1), end);
}

static int unusual_text(double value, const char *negative_zero, char *buffer) {
  const char *text = isnan(value)     ? "nan"
                     : isinf(value)   ? (value < 0 ? "-inf" : "inf")
                     : signbit(value) ? negative_zero
                                      : "0";
  return (int)(stpcpy(buffer, text) - buffer);
}

int weir_float_text(weir_dtype dtype, double value, char *buffer) {
  if (!isfinite(value) || value == 0) return unusual_text(value, "-0.0", buffer);
  /* 65504 is no longer than the 65500 that would do for a float16, and it is the truth. */
  if (fabs(value) < 1e9 && value == (int32_t)value)
    return weir_integer_text((int32_t)value, buffer);
  *buffer = '-';
  return (int)(lay_out(shortest(dtype, fabs(value)), DBL_DIG, buffer + (value < 0)) - buffer);
}

int weir_tensorflow_text(weir_dtype dtype, double value, char *buffer) {
  if (!isfinite(value) || value == 0) return unusual_text(value, "-0", buffer);
  const bool wide = dtype == WEIR_FLOAT64;
  const int magnitude = magnitude_of(fabs(value));
  int length = wide ? DBL_DIG : FLT_DIG;
  if (!stands_for(round_to(fabs(value), magnitude, length), wide ? dtype : WEIR_FLOAT32,
                  fabs(value)))
    length = wide ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
  const decimal number = round_to(fabs(value), magnitude, length);
  *buffer = '-';
  return (int)(lay_out(number, length, buffer + (value < 0)) - buffer);
}

int weir_element_text(const weir_tensor *tensor, int64_t index, char *buffer) {
  if (weir_dtype_in(tensor->dtype, WEIR_FLOATS))
    return weir_float_text(tensor->dtype, weir_tensor_number(tensor, index), buffer);
  const int64_t value = weir_load_integer(tensor->dtype, tensor->data, index);
  if (tensor->dtype != WEIR_BOOL) return weir_integer_text(value, buffer);
  return (int)(stpcpy(buffer, value ? "true" : "false") - buffer);
}

void weir_position_of(const weir_shape *shape, int64_t index, int64_t *coordinates) {
  for (int i = shape->rank - 1; i > 0; i--) {
    coordinates[i] = index % shape->dims[i];
    index /= shape->dims[i];
  }
  if (shape->rank) coordinates[0] = index;
}

const char *weir_position_text(const weir_shape *shape, int64_t index, char *buffer) {
  int64_t coordinates[WEIR_MAX_RANK] = {};
  weir_position_of(shape, index, coordinates);
  char *end = stpcpy(buffer, "[");
  for (int i = 0; i < shape->rank; i++) {
    if (i) end = stpcpy(end, ", ");
    end += weir_integer_text(coordinates[i], end);
  }
  stpcpy(end, "]");
  return buffer;
}
