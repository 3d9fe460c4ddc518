/* narrate.h: a run in words. All of it is on one line, and safe on a terminal. */
#ifndef WEIR_TOOLS_NARRATE_H
#define WEIR_TOOLS_NARRATE_H

#include <stdarg.h>

#include "weir.h"

/* "[1, 2]", shortened if large; or "live" for a token with no tensor, "dead" or "absent". */
void put_value(FILE *stream, const weir_token *token);
/* "2 NaN, 1 -Inf", and nothing for a tensor that has neither. Returns whether it wrote. */
bool put_abnormal(FILE *stream, const weir_tensor *tensor);
/* An input as a graph file spells it: "n", "n:1", "gate:true", "^n", or an immediate's value. */
void put_source(FILE *stream, const weir_edge *edge);
/* The same for one of a node's inputs, which tells "^gate:true" from "gate:true". */
void put_input(FILE *stream, const weir_node *node, int input);
/* Which output of a Switch this is: "false" or "true". nullptr for any other op. */
const char *switch_side(const weir_node *node, int output);
const char *frame_entered(const weir_node *node); /* By an Enter. */
/* What a variable holds at present, or else the tensor itself, which may be nullptr. */
weir_tensor *value_behind(weir_tensor *tensor);

typedef struct voice {
  FILE *stream;
  char quote;              /* Stands on both sides of a name. */
  bool bold;               /* Whether names are, on a terminal. */
  const weir_event *event; /* Needed only for $i. */
} voice;

/* Writes words in which $N is a node, $O a node with its op, $E an edge, $W an iteration, $V a
 * token's value and $t any text, all given as pointers; $n is an int64_t, and $i the input of the
 * event's node that an int numbers. */
void say(const voice *told, const char *words, ...);
void say_list(const voice *told, const char *words, va_list items);

/* ---- story.c ---- */

/* One sentence that says what happened and why, for a FIRED, DEAD, FAILED or STALLED event. Each
 * node's name stands between two of `quote`. */
void put_story(FILE *stream, const weir_event *event, char quote);

#endif
