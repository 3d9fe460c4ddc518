/* write_proto.c: writes attributes and tensors in protobuf's JSON form. */
#include <inttypes.h>
#include <math.h>

#include "core/format.h"
#include "core/number.h"
#include "graph/graphdef.h"
#include "graph/write.h"

void weir_write_base64(const void *bytes, size_t size, FILE *stream) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  flockfile(stream);
  putc_unlocked('"', stream);
  for (size_t at = 0; at < size; at += 3) {
    const size_t taken = WEIR_MIN(size - at, 3);
    unsigned char three[3] = {};
    memcpy(three, (const char *)bytes + at, taken);
    const unsigned bits = three[0] << 16 | three[1] << 8 | three[2];
    for (size_t i = 0; i < 4; i++)
      putc_unlocked(i <= taken ? digits[bits >> (18 - 6 * i) & 63] : '=', stream);
  }
  putc_unlocked('"', stream);
  funlockfile(stream);
}

static void put_dtype(weir_dtype dtype, FILE *stream) {
  fputs("\"DT_", stream);
  for (const char *letter = weir_dtypes[dtype].tensorflow_name; *letter; letter++)
    fputc(*letter >= 'a' ? *letter - ('a' - 'A') : *letter, stream);
  fputc('"', stream);
}

static void put_shape(const weir_shape *shape, FILE *stream) {
  fputs(shape->rank < 0 ? "{\"unknownRank\": true" : shape->rank ? "{\"dim\": [" : "{", stream);
  for (int i = 0; i < shape->rank; i++)
    fprintf(stream, "%s{\"size\": \"%" PRId64 "\"}", i ? ", " : "", shape->dims[i]);
  fputs(shape->rank > 0 ? "]}" : "}", stream);
}

static void put_real(weir_dtype dtype, double value, FILE *stream) {
  char text[WEIR_NUMBER_SIZE];
  /* The short spelling of the largest float is a little larger, which protobuf refuses. */
  weir_float_text(fabs(value) > 3e38 ? WEIR_FLOAT64 : dtype, value, text);
  fputs(isnan(value)    ? "\"NaN\""
        : !isinf(value) ? text
        : value < 0     ? "\"-Infinity\""
                        : "\"Infinity\"",
        stream);
}

static void put_element(const weir_tensor *tensor, int64_t index, FILE *stream) {
  size_t length;
  if (tensor->dtype == WEIR_STRING) {
    const char *bytes = weir_tensor_string(tensor, index, &length);
    weir_write_base64(bytes, length, stream);
  } else if (tensor->dtype == WEIR_FLOAT16 || tensor->dtype == WEIR_BFLOAT16) {
    fprintf(stream, "%d", ((const uint16_t *)tensor->data)[index]);
  } else if (weir_dtype_in(tensor->dtype, WEIR_FLOATS)) {
    put_real(tensor->dtype, weir_tensor_number(tensor, index), stream);
  } else {
    weir_format_element(tensor, index, stream);
  }
}

static void put_tensor(const weir_tensor *tensor, FILE *stream) {
  const bool uniform = weir_tensor_is_uniform(tensor);
  fputs("{\"dtype\": ", stream);
  put_dtype(tensor->dtype, stream);
  fputs(", \"tensorShape\": ", stream);
  put_shape(&tensor->shape, stream);
  if (uniform || tensor->dtype == WEIR_STRING) {
    fprintf(stream, ", \"%s\": [", weir_proto_tensor_fields[tensor->dtype]);
    for (int64_t i = 0; i < (uniform ? 1 : tensor->count); i++) {
      fputs(i ? ", " : "", stream);
      put_element(tensor, i, stream);
    }
    fputc(']', stream);
  } else if (tensor->count) {
    fputs(", \"tensorContent\": ", stream);
    weir_write_base64(tensor->data, weir_tensor_bytes(tensor), stream);
  }
  fputc('}', stream);
}

static void put_item(weir_attr_kind kind, weir_attr attr, FILE *stream) {
  switch (kind) {
    case WEIR_ATTR_BOOL: fputs(attr.flag ? "true" : "false", stream); break;
    case WEIR_ATTR_INT: fprintf(stream, "\"%" PRId64 "\"", attr.integer); break;
    case WEIR_ATTR_FLOAT: put_real(WEIR_FLOAT32, (float)attr.real, stream); break;
    case WEIR_ATTR_TYPE: put_dtype(attr.dtype, stream); break;
    case WEIR_ATTR_SHAPE: put_shape(attr.shape, stream); break;
    case WEIR_ATTR_TENSOR: put_tensor(attr.tensor, stream); break;
    default: weir_write_base64(attr.text, attr.text ? strlen(attr.text) : 0, stream);
  }
}

void weir_write_proto_attr(const weir_attr_definition *definition, weir_attr attr, FILE *stream) {
  fprintf(stream, definition->list ? "{\"list\": {\"%s\": [" : "{\"%s\": ",
          weir_proto_attr_fields[definition->kind]);
  for (int i = 0; i < (definition->list ? attr.count : 1); i++) {
    fputs(i ? ", " : "", stream);
    put_item(definition->kind, definition->list ? attr.items[i] : attr, stream);
  }
  fputs(definition->list ? "]}}" : "}", stream);
}
