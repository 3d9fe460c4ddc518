/* formula.h: boolean formulas, as reduced ordered binary decision diagrams.
 *
 * 1. Equal formulas have equal numbers, so one that can never hold is WEIR_NEVER itself.
 * 2. The newest symbol is tested first. A branch within a branch is then one more decision on top
 *    of its parent's, and costs the same at any depth.
 * 3. Some formulas are exponentially large. Past its budget a table is `spent`, and from then on
 *    its answers mean nothing. */
#ifndef WEIR_GRAPH_FORMULA_H
#define WEIR_GRAPH_FORMULA_H

#include "core/memory.h"

typedef int weir_formula;
enum { WEIR_NEVER, WEIR_ALWAYS };

typedef struct weir_decision {
  int symbol;
  weir_formula sides[2]; /* What is left when the symbol is false, and when it is true. */
} weir_decision;

typedef struct weir_formulas {
  WEIR_LIST(weir_decision) decisions; /* By formula. */
  weir_formula *interned;
  struct weir_formula_memo *memos;
  size_t capacity; /* Of both of those. */
  int64_t budget;
  bool spent;
  weir_status error; /* Why, if it was for want of memory. */
} weir_formulas;

weir_status weir_formulas_init(weir_formulas *formulas, int64_t budget);
void weir_formulas_free(weir_formulas *formulas);

weir_formula weir_formula_symbol(weir_formulas *formulas, int symbol);
weir_formula weir_formula_and(weir_formulas *formulas, weir_formula a, weir_formula b);
weir_formula weir_formula_or(weir_formulas *formulas, weir_formula a, weir_formula b);
weir_formula weir_formula_but_not(weir_formulas *formulas, weir_formula a, weir_formula b);

/* A set of symbols, none of them older than `first`. `key` tells it from other sets. */
typedef struct weir_symbol_set {
  int key, first;
  bool (*has)(const struct weir_symbol_set *set, int symbol);
  const void *context;
} weir_symbol_set;

/* Holds when `formula` does for some values of the symbols in the set. */
weir_formula weir_formula_exists(weir_formulas *formulas, weir_formula formula,
                                 const weir_symbol_set *set);

#endif
