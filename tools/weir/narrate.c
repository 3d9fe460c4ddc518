/* narrate.c: words for values, nodes and edges, and a formatter that puts them in sentences. */
#include "narrate.h"

#include <inttypes.h>

#include "terminal.h"

weir_tensor *value_behind(weir_tensor *tensor) {
  weir_tensor *value = weir_tensor_variable(tensor);
  return value ? value : tensor;
}

void put_value(FILE *stream, const weir_token *token) {
  static const char *const states[] = {"absent", "live", "dead"};
  if (token->tensor)
    weir_tensor_format(token->tensor, WEIR_STYLE_BRIEF, stream);
  else
    fputs(states[token->state], stream);
}

bool put_abnormal(FILE *stream, const weir_tensor *tensor) {
  if (!(WEIR_TYPE(weir_tensor_dtype(tensor)) & WEIR_FLOATS)) return false;
  if (weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL) < 0) return false;
  weir_summary summary = {};
  weir_status_free(weir_tensor_summarize(tensor, &summary)); /* It fails only for other dtypes. */
  const int64_t counts[] = {summary.nans, summary.negative_infinities, summary.positive_infinities};
  static const char *const kinds[] = {"NaN", "-Inf", "+Inf"};
  for (int i = 0, said = 0; i < 3; i++)
    if (counts[i]) fprintf(stream, "%s%" PRId64 " %s", said++ ? ", " : "", counts[i], kinds[i]);
  return true;
}

const char *switch_side(const weir_node *node, int output) {
  if (node->op->role != WEIR_ROLE_SWITCH || node->op->outputs[0].count) return nullptr;
  return output ? "true" : "false";
}

void put_source(FILE *stream, const weir_edge *edge) {
  if (edge->output == WEIR_IMMEDIATE) {
    weir_tensor_format(edge->immediate, WEIR_STYLE_BRIEF, stream);
    return;
  }
  if (edge->output == WEIR_NODE_ITSELF) fputc('^', stream);
  put_text(stream, edge->node->name);
  if (edge->output == WEIR_NODE_ITSELF) return;
  const char *side = switch_side(edge->node, edge->output);
  if (side)
    fprintf(stream, ":%s", side);
  else if (edge->output || edge->node->op->role == WEIR_ROLE_SWITCH)
    fprintf(stream, ":%d", edge->output);
}

void put_input(FILE *stream, const weir_node *node, int input) {
  if (input >= node->input_count && node->inputs[input].output >= 0) fputc('^', stream);
  put_source(stream, &node->inputs[input]);
}

const char *frame_entered(const weir_node *node) {
  return weir_node_attr(node, "frame_name")->text;
}

/* Comes before a name or an immediate with BOLD, and after it with PLAIN. */
static void set_off(const voice *told, colour which, bool quoted) {
  if (quoted && which == BOLD) fputc(told->quote, told->stream);
  if (told->bold) fputs(paint(told->stream, which), told->stream);
  if (quoted && which == PLAIN) fputc(told->quote, told->stream);
}

static void say_node(const voice *told, const weir_node *node, bool with_op) {
  set_off(told, BOLD, true);
  put_text(told->stream, node->name);
  set_off(told, PLAIN, true);
  if (with_op) fprintf(told->stream, " (%s)", node->op->name);
}

static void say_edge(const voice *told, const weir_edge *edge) {
  set_off(told, BOLD, edge->output != WEIR_IMMEDIATE);
  put_source(told->stream, edge);
  set_off(told, PLAIN, edge->output != WEIR_IMMEDIATE);
}

static void say_input(const voice *told, int input) {
  const weir_node *node = told->event->node;
  set_off(told, BOLD, node->inputs[input].output != WEIR_IMMEDIATE);
  put_input(told->stream, node, input);
  set_off(told, PLAIN, node->inputs[input].output != WEIR_IMMEDIATE);
}

void say_list(const voice *told, const char *words, va_list items) {
  for (; *words; words++) {
    switch (*words == '$' ? *++words : 0) {
      case 'N':
      case 'O': say_node(told, va_arg(items, const weir_node *), *words == 'O'); break;
      case 'E': say_edge(told, va_arg(items, const weir_edge *)); break;
      case 'W': put_iteration(told->stream, va_arg(items, const weir_iteration *)); break;
      case 'V': put_value(told->stream, va_arg(items, const weir_token *)); break;
      case 'i': say_input(told, va_arg(items, int)); break;
      case 't': put_text(told->stream, va_arg(items, const char *)); break;
      case 'n': fprintf(told->stream, "%" PRId64, va_arg(items, int64_t)); break;
      default: fputc_unlocked(*words, told->stream);
    }
  }
}

void say(const voice *told, const char *words, ...) {
  va_list items;
  va_start(items, words);
  say_list(told, words, items);
  va_end(items);
}
