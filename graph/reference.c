/* reference.c: reads the names of outputs, for a node's inputs and for feeds and fetches alike. */
#include "graph/reference.h"

#include <stdlib.h>

#include "ops/op.h"

weir_reference weir_reference_split(const char *text) {
  const char *name = text + (*text == '^'), *end = strchrnul(name, ':');
  return (weir_reference){name, end - name, *end ? end + 1 : nullptr, name != text};
}

int weir_reference_index(const char *text) {
  const size_t digits = strspn(text, "0123456789");
  return digits && digits <= 9 && !text[digits] ? (int)strtol(text, nullptr, 10) : -1;
}

/* A Switch's outputs also answer to what follows their "output_". */
static const char *short_name(const weir_node *node, const weir_argument *argument) {
  const bool branch = node->op->role == WEIR_ROLE_SWITCH && !argument->count;
  return branch ? argument->name + strlen("output_") : argument->name;
}

static bool is_called(const char *name, const weir_reference *wanted) {
  return !strncmp(name, wanted->name, wanted->length) && !name[wanted->length];
}

/* Finds "name" or "name:index", where the index counts within that argument. */
static int named_output(const weir_node *node, const char *text) {
  const weir_reference wanted = weir_reference_split(text);
  const int index = wanted.output ? weir_reference_index(wanted.output) : 0;
  for (int first = 0; index >= 0 && !wanted.control && first + index < node->output_count;
       first++) {
    const weir_argument *argument = weir_output_argument(node, first);
    if (is_called(argument->name, &wanted) || is_called(short_name(node, argument), &wanted))
      return weir_output_argument(node, first + index) == argument ? first + index : -1;
  }
  return -1;
}

static weir_status no_such_output(const weir_reference *reference, const weir_node *node) {
  if (!node->output_count)
    return WEIR_INVALID("'%s' (%s) has no outputs; write \"^%s\" to run it", node->name,
                        node->op->name, node->name);
  weir_suggestion suggestion = {.wanted = reference->output};
  weir_status status = WEIR_INVALID("'%s' has no output '%s'; it has %d, numbered from 0 and named",
                                    node->name, reference->output, node->output_count);
  for (const weir_argument *argument = node->op->outputs; argument->name; argument++) {
    status = weir_status_suffix(status, "%s %s", argument == node->op->outputs ? "" : ",",
                                short_name(node, argument));
    weir_suggest(&suggestion, short_name(node, argument));
  }
  return weir_status_suggest(status, &suggestion);
}

weir_status weir_reference_output(const weir_reference *reference, const weir_node *node,
                                  int *output) {
  *output = reference->control ? WEIR_NODE_ITSELF : 0;
  if (reference->output) {
    *output = weir_reference_index(reference->output);
    if (*output < 0) *output = named_output(node, reference->output);
    if (*output < 0) return no_such_output(reference, node);
  }
  return *output < node->output_count ? WEIR_OK : no_such_output(reference, node);
}

weir_status weir_reference_unknown(const weir_reference *reference, weir_code code,
                                   const weir_node *nodes, int count, size_t stride) {
  char name[256];
  snprintf(name, sizeof name, "%.*s", (int)reference->length, reference->name);
  weir_suggestion suggestion = {.wanted = name};
  for (int i = 0; i < count; i++) {
    const char *candidate = ((const weir_node *)((const char *)nodes + i * stride))->name;
    const char *slash = strrchr(candidate, '/');
    weir_suggest(&suggestion, candidate);
    /* A function's node has the name of its call before its own. */
    if (slash && !strcmp(slash + 1, name) && (!suggestion.best || suggestion.distance))
      suggestion = (weir_suggestion){name, candidate};
  }
  return weir_status_suggest(
      weir_fail(code, "there is no node named '%.*s'", (int)reference->length, reference->name),
      &suggestion);
}
