/* peek.c: shows an observer what a variable holds. */
#include "ops/variable.h"
#include "weir_debugger.h"

weir_tensor *weir_tensor_variable(const weir_tensor *tensor) {
  weir_variable *variable;
  if (!tensor || tensor->dtype != WEIR_RESOURCE) return NULL;
  weir_status status = weir_object_of(tensor, NULL, &variable);
  const bool is_variable = !status && strstr(variable->object.kind->name, "variable");
  weir_status_free(status);
  return is_variable ? variable->value : NULL;
}
