/* known.c: which firings and holders have known values, and which tensors are constants. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "checker.h"

/* A feed, a variable, a stack or a tensor array. */
typedef struct holder {
  const void *address;
  int64_t known_in; /* The latest run in which it held a known value. */
  bool examined;    /* All that it holds is finite or exempt. */
} holder;

static int compare_holders(const void *a, const void *b) {
  return memcmp(&((const holder *)a)->address, &((const holder *)b)->address, sizeof(void *));
}

static holder *find_holder(const checker *check, const weir_tensor *tensor) {
  holder **found = tfind(&(holder){tensor}, &check->holders, compare_holders);
  return found ? *found : nullptr;
}

weir_status note_holder(checker *check, const weir_tensor *tensor, bool known) {
  holder *noted = find_holder(check, tensor);
  if (!noted) {
    if (!(noted = malloc(sizeof *noted))) return out_of_memory();
    noted->address = tensor;
    if (!tsearch(noted, &check->holders, compare_holders)) {
      free(noted);
      return out_of_memory();
    }
  }
  *noted = (holder){tensor, known ? check->job->runs : 0, !known};
  return WEIR_OK;
}

bool is_settled(const checker *check, const weir_tensor *tensor) {
  const holder *noted = find_holder(check, tensor);
  return noted && (noted->examined || noted->known_in == check->job->runs);
}

weir_status note_known(checker *check, uint64_t serial, bool holds) {
  const uint64_t byte = serial / 8, size = 2 * byte + 1;
  if (byte >= check->known_size) {
    uint8_t *known = realloc(check->known, size);
    if (!known) return out_of_memory();
    memset(known + check->known_size, 0, size - check->known_size);
    check->known = known;
    check->known_size = size;
  }
  check->known[byte] = (check->known[byte] & ~(1U << serial % 8)) | holds << serial % 8;
  return WEIR_OK;
}

bool gave_known(const checker *check, uint64_t serial) {
  return serial / 8 < check->known_size && check->known[serial / 8] >> serial % 8 & 1;
}

bool is_known(const checker *check, const weir_token *token) {
  if (!check->found || !token->tensor) return false;
  const bool is_resource = weir_tensor_dtype(token->tensor) == WEIR_RESOURCE;
  if (token->source && !is_resource) return gave_known(check, token->source);
  const holder *noted = find_holder(check, token->tensor);
  return noted && noted->known_in == check->job->runs;
}

bool takes_known(const checker *check, const weir_event *event) {
  const node_rules *rules = &check->rules[event->node->index];
  for (int i = rules->sets; check->found && i < event->node->input_count; i++)
    if (is_known(check, &event->inputs[i])) return true;
  return false;
}

/* A node such as Select may leave out the known values that it took in. */
static bool may_pass_on(const weir_event *event) {
  for (int i = 0; i < event->node->output_count; i++) {
    const weir_tensor *output = event->outputs[i].tensor;
    if (output && (event->node->op->role != WEIR_ROLE_COMPUTE || is_opaque(output) ||
                   weir_tensor_find_first(output, WEIR_CHECK_ABNORMAL) >= 0))
      return true;
  }
  return false;
}

weir_status follow_known(checker *check, const weir_event *event, bool took_known, bool is_origin) {
  const weir_node *node = event->node;
  const weir_tensor *target = node->input_count > 1 ? event->inputs[0].tensor : nullptr;
  if (node->op->flags & WEIR_OP_STATEFUL && target && weir_tensor_dtype(target) == WEIR_RESOURCE) {
    const bool stored = is_origin || took_known;
    if (stored || check->rules[node->index].sets) WEIR_TRY(note_holder(check, target, stored));
  }
  if (!took_known && !is_origin) return WEIR_OK;
  return note_known(check, event->serial, is_origin || may_pass_on(event));
}

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static weir_status note_constant(checker *check, const weir_tensor *tensor) {
  return tsearch(tensor, &check->constants, compare_addresses) ? WEIR_OK : out_of_memory();
}

weir_status is_constant(checker *check, const weir_tensor *tensor, bool *is) {
  int count = 0;
  const weir_node *nodes = check->gathered ? nullptr : weir_graph_nodes(check->job->graph, &count);
  check->gathered = true;
  for (int k = 0; k < count; k++) {
    const weir_node *node = &nodes[k];
    if (node->op->role == WEIR_ROLE_CONST)
      WEIR_TRY(note_constant(check, weir_node_attr(node, "value")->tensor));
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i].output == WEIR_IMMEDIATE)
        WEIR_TRY(note_constant(check, node->inputs[i].immediate));
  }
  *is = tfind(tensor, &check->constants, compare_addresses);
  return WEIR_OK;
}

static void keep_constant(void *) {}

void forget_tensors(checker *check) {
  tdestroy(check->holders, free);
  tdestroy(check->constants, keep_constant);
}
