/* status.c: errors. Each is one block from malloc, outside the memory limit, so that reaching the
 * limit can be reported. */
#include "core/status.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const weir_error weir_out_of_memory = {WEIR_RESOURCE_EXHAUSTED, nullptr, "out of memory"};

const char *weir_code_name(weir_code code) {
  switch (code) {
    case WEIR_INVALID_ARGUMENT: return "InvalidArgument";
    case WEIR_NOT_FOUND: return "NotFound";
    case WEIR_FAILED_PRECONDITION: return "FailedPrecondition";
    case WEIR_OUT_OF_RANGE: return "OutOfRange";
    case WEIR_UNIMPLEMENTED: return "Unimplemented";
    case WEIR_RESOURCE_EXHAUSTED: return "ResourceExhausted";
    case WEIR_DEADLINE_EXCEEDED: return "DeadlineExceeded";
    case WEIR_CANCELLED: return "Cancelled";
    default: return "Internal";
  }
}

void weir_status_free(weir_status status) {
  if (status != &weir_out_of_memory) free((void *)status);
}

/* An error whose message is `head` and then `tail`. */
static weir_status assemble(weir_code code, const char *node, const char *head, const char *tail) {
  weir_error *error =
      malloc(sizeof *error + strlen(head) + strlen(tail) + 1 + (node ? strlen(node) + 1 : 0));
  if (!error) return &weir_out_of_memory;
  char *message = (char *)(error + 1);
  char *after = stpcpy(stpcpy(message, head), tail) + 1;
  if (node) stpcpy(after, node);
  *error = (weir_error){code, node ? after : nullptr, message};
  return error;
}

[[gnu::format(printf, 3, 0)]] static weir_status extend(const weir_error *base, bool ahead,
                                                        const char *format, va_list arguments) {
  char *text;
  if (vasprintf(&text, format, arguments) < 0) return &weir_out_of_memory;
  weir_status result = ahead ? assemble(base->code, base->node, text, base->message)
                             : assemble(base->code, base->node, base->message, text);
  free(text);
  return result;
}

weir_status weir_fail(weir_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  weir_status result = extend(&(weir_error){code, nullptr, ""}, true, format, arguments);
  va_end(arguments);
  return result;
}

weir_status weir_status_at(weir_status status, const char *node) {
  if (!status || status->node || !node) return status;
  weir_status result = assemble(status->code, node, status->message, "");
  weir_status_free(status);
  return result;
}

weir_status weir_status_prefix(weir_status status, const char *format, ...) {
  if (!status) return WEIR_OK;
  va_list arguments;
  va_start(arguments, format);
  weir_status result = extend(status, true, format, arguments);
  va_end(arguments);
  weir_status_free(status);
  return result;
}

weir_status weir_status_suffix(weir_status status, const char *format, ...) {
  if (!status) return WEIR_OK;
  va_list arguments;
  va_start(arguments, format);
  weir_status result = extend(status, false, format, arguments);
  va_end(arguments);
  weir_status_free(status);
  return result;
}

weir_status weir_status_first(weir_status first, weir_status second) {
  if (!first) return second;
  weir_status_free(second);
  return first;
}
