/* registry.c: finds ops by name, among the built-in families and those that the host added. */
#include <pthread.h>

#include "core/suggest.h"
#include "ops/op.h"

#define FAMILIES(X)                  \
  X("control", weir_control_ops)     \
  X("loops", weir_loop_ops)          \
  X("sources", weir_source_ops)      \
  X("guards", weir_guard_ops)        \
  X("guards", weir_classify_ops)     \
  X("binary", weir_binary_ops)       \
  X("unary", weir_unary_ops)         \
  X("unary", weir_cast_ops)          \
  X("logic", weir_logic_ops)         \
  X("reduce", weir_reduce_ops)       \
  X("reduce", weir_softmax_ops)      \
  X("matrix", weir_matrix_ops)       \
  X("shape", weir_shape_ops)         \
  X("array", weir_array_ops)         \
  X("array", weir_slice_ops)         \
  X("array", weir_fill_ops)          \
  X("gradient", weir_gradient_ops)   \
  X("refs", weir_ref_ops)            \
  X("resources", weir_resource_ops)  \
  X("stacks", weir_stack_ops)        \
  X("arrays", weir_tensor_array_ops) \
  X("lists", weir_list_ops)          \
  X("optionals", weir_optional_ops)  \
  X("functions", weir_function_ops)

#define DECLARE(family, ops) extern const weir_op ops[];
#define ENTRY(family, ops) {family, ops},
FAMILIES(DECLARE)
static const struct {
  const char *name;
  const weir_op *ops;
} families[] = {FAMILIES(ENTRY)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static WEIR_LIST(const weir_op *) added; /* Under the lock. It only grows. */

/* Shows `visit` each op until it returns true, and returns that op. With the lock held. */
static const weir_op *search(bool (*visit)(const weir_op *, void *), void *context,
                             const char **family) {
  for (int i = 0; i < WEIR_LENGTH(families); i++) {
    *family = families[i].name;
    for (const weir_op *op = families[i].ops; op->name; op++)
      if (visit(op, context)) return op;
  }
  *family = "added";
  for (int i = 0; i < added.count; i++)
    if (visit(added.items[i], context)) return added.items[i];
  return nullptr;
}

static const weir_op *locked_search(bool (*visit)(const weir_op *, void *), void *context,
                                    const char **family) {
  const char *unused;
  pthread_mutex_lock(&lock);
  const weir_op *op = search(visit, context, family ? family : &unused);
  pthread_mutex_unlock(&lock);
  return op;
}

static bool counts_down(const weir_op *, void *index) { return (*(int *)index)-- == 0; }

static bool is_named(const weir_op *op, void *name) {
  return !strcmp(op->name, name) || (op->alias && !strcmp(op->alias, name));
}

static bool is_near(const weir_op *op, void *suggestion) {
  weir_suggest(suggestion, op->name);
  return false;
}

const weir_op *weir_op_at(int index, const char **family) {
  return locked_search(counts_down, &index, family);
}

weir_status weir_op_find(const char *name, const weir_op **op) {
  if ((*op = locked_search(is_named, (void *)name, nullptr))) return WEIR_OK;
  weir_suggestion suggestion = {.wanted = name};
  locked_search(is_near, &suggestion, nullptr);
  return weir_status_suggest(weir_fail(WEIR_NOT_FOUND, "unknown op '%s'", name), &suggestion);
}

bool weir_op_was_added(const weir_op *op) {
  bool found = false;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < added.count; i++) found |= added.items[i] == op;
  pthread_mutex_unlock(&lock);
  return found;
}

static bool has_attr(const weir_op *op, const char *name, weir_attr_kind kind) {
  for (const weir_attr_definition *attr = op->attrs; attr->name; attr++)
    if (!strcmp(attr->name, name)) return attr->kind == kind;
  return false;
}

static weir_status check_arguments(const weir_op *op, const weir_argument *arguments) {
  if (arguments[WEIR_MAX_ARGUMENTS - 1].name)
    return WEIR_INVALID("it may have at most %d inputs and as many outputs",
                        WEIR_MAX_ARGUMENTS - 1);
  for (const weir_argument *argument = arguments; argument->name; argument++) {
    const char *type = argument->type ? argument->type : "";
    if (!has_attr(op, type, WEIR_ATTR_TYPE) && !weir_dtype_named(type))
      return WEIR_INVALID("the type '%s' of '%s' is neither a dtype nor a type attribute", type,
                          argument->name);
    if (argument->count && !has_attr(op, argument->count, WEIR_ATTR_INT))
      return WEIR_INVALID("the count of '%s' is not an integer attribute", argument->name);
  }
  return WEIR_OK;
}

static weir_status add(const weir_op *op) {
  const char *family;
  if (!op->kernel || op->role != WEIR_ROLE_COMPUTE)
    return WEIR_INVALID("it needs a kernel, and the role WEIR_ROLE_COMPUTE");
  if (op->attrs[WEIR_MAX_ATTRS - 1].name)
    return WEIR_INVALID("it may have at most %d attributes", WEIR_MAX_ATTRS - 1);
  WEIR_TRY(check_arguments(op, op->inputs));
  WEIR_TRY(check_arguments(op, op->outputs));
  if (search(is_named, (void *)op->name, &family)) return WEIR_INVALID("the name is taken");
  WEIR_PUSH(&added, op);
  return WEIR_OK;
}

weir_status weir_op_register(const weir_op *op) {
  if (!op->name) return WEIR_INVALID("an op needs a name");
  pthread_mutex_lock(&lock);
  weir_status status = add(op);
  pthread_mutex_unlock(&lock);
  return weir_status_prefix(status, "cannot register op '%s': ", op->name);
}
