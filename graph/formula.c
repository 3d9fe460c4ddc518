#include "graph/formula.h"

enum { DEEPEST = 2048 }; /* Bounds the recursion, and so the stack. */

/* A remembered answer, which a later one may replace. */
typedef struct weir_formula_memo {
  int question[3];
  weir_formula answer;
} memo;

static size_t home_of(const weir_formulas *formulas, int a, int b, int c) {
  const uint64_t mixer = 0x9E3779B97F4A7C15U;
  return (((a * mixer + b) * mixer + c) * mixer >> 32) & (formulas->capacity - 1);
}

static weir_formula *interned_place(const weir_formulas *formulas, weir_decision wanted) {
  size_t at = home_of(formulas, wanted.symbol, wanted.sides[0], wanted.sides[1]);
  for (; formulas->interned[at]; at = (at + 1) & (formulas->capacity - 1)) {
    const weir_decision *found = &formulas->decisions.items[formulas->interned[at]];
    if (found->symbol == wanted.symbol && found->sides[0] == wanted.sides[0] &&
        found->sides[1] == wanted.sides[1])
      break;
  }
  return &formulas->interned[at];
}

static weir_status make_room(weir_formulas *formulas) {
  WEIR_TRY(WEIR_ROOM(&formulas->decisions));
  if ((size_t)formulas->decisions.count < formulas->capacity / 2) return WEIR_OK;
  weir_free(formulas->interned);
  weir_free(formulas->memos);
  formulas->memos = nullptr;
  formulas->capacity = WEIR_MAX(formulas->capacity * 2, 64);
  WEIR_TRY(WEIR_NEW(&formulas->interned, formulas->capacity));
  WEIR_TRY(WEIR_NEW(&formulas->memos, formulas->capacity));
  for (weir_formula i = WEIR_ALWAYS + 1; i < formulas->decisions.count; i++)
    *interned_place(formulas, formulas->decisions.items[i]) = i;
  return WEIR_OK;
}

static weir_formula decide(weir_formulas *formulas, weir_decision decision) {
  if (formulas->spent) return WEIR_NEVER;
  if (decision.sides[0] == decision.sides[1]) return decision.sides[0];
  if ((formulas->error = make_room(formulas))) {
    formulas->spent = true;
    return WEIR_NEVER;
  }
  weir_formula *place = interned_place(formulas, decision);
  if (!*place) {
    *place = formulas->decisions.count++;
    formulas->decisions.items[*place] = decision;
  }
  return *place;
}

/* Whether the work is needless: its answer is known, or cannot be afforded. */
static bool recall(weir_formulas *formulas, memo *asked, int depth) {
  asked->answer = WEIR_NEVER;
  if (formulas->spent) return true;
  const int *question = asked->question;
  const memo *known = &formulas->memos[home_of(formulas, question[0], question[1], question[2])];
  if (known->question[0] == question[0] && known->question[1] == question[1] &&
      known->question[2] == question[2]) {
    asked->answer = known->answer;
    return true;
  }
  return formulas->spent = depth > DEEPEST || --formulas->budget < 0;
}

static weir_formula remember(weir_formulas *formulas, memo *asked, weir_formula answer) {
  const int *question = asked->question;
  asked->answer = answer;
  if (!formulas->spent)
    formulas->memos[home_of(formulas, question[0], question[1], question[2])] = *asked;
  return answer;
}

static weir_formula given(const weir_formulas *formulas, weir_formula formula, int symbol,
                          int value) {
  const weir_decision *decision = &formulas->decisions.items[formula];
  return decision->symbol == symbol ? decision->sides[value] : formula;
}

/* condition ? then : otherwise */
static weir_formula choose(weir_formulas *formulas, weir_formula condition, weir_formula then,
                           weir_formula otherwise, int depth) {
  if (then == condition) then = WEIR_ALWAYS;
  if (otherwise == condition) otherwise = WEIR_NEVER;
  if (condition == WEIR_ALWAYS || then == otherwise) return condition ? then : otherwise;
  if (condition == WEIR_NEVER) return otherwise;
  if (then == WEIR_ALWAYS && otherwise == WEIR_NEVER) return condition;
  memo asked = {{condition, then, otherwise}};
  if (recall(formulas, &asked, depth)) return asked.answer;
  const weir_decision *all = formulas->decisions.items;
  const int top =
      WEIR_MAX(all[condition].symbol, WEIR_MAX(all[then].symbol, all[otherwise].symbol));
  weir_decision decision = {top};
  for (int value = 0; value < 2; value++)
    decision.sides[value] =
        choose(formulas, given(formulas, condition, top, value), given(formulas, then, top, value),
               given(formulas, otherwise, top, value), depth + 1);
  return remember(formulas, &asked, decide(formulas, decision));
}

static weir_formula exists(weir_formulas *formulas, weir_formula formula,
                           const weir_symbol_set *set, int depth) {
  weir_decision decision = formulas->decisions.items[formula];
  if (decision.symbol < set->first) return formula;
  memo asked = {{formula, -1, set->key}};
  if (recall(formulas, &asked, depth)) return asked.answer;
  for (int value = 0; value < 2; value++)
    decision.sides[value] = exists(formulas, decision.sides[value], set, depth + 1);
  return remember(formulas, &asked,
                  set->has(set, decision.symbol)
                      ? choose(formulas, decision.sides[0], WEIR_ALWAYS, decision.sides[1], depth)
                      : decide(formulas, decision));
}

weir_status weir_formulas_init(weir_formulas *formulas, int64_t budget) {
  *formulas = (weir_formulas){.budget = budget};
  WEIR_PUSH(&formulas->decisions, (weir_decision){-1, {WEIR_NEVER, WEIR_NEVER}});
  WEIR_PUSH(&formulas->decisions, (weir_decision){-1, {WEIR_ALWAYS, WEIR_ALWAYS}});
  return make_room(formulas);
}

void weir_formulas_free(weir_formulas *formulas) {
  weir_free(formulas->decisions.items);
  weir_free(formulas->interned);
  weir_free(formulas->memos);
  weir_status_free(formulas->error);
  *formulas = (weir_formulas){};
}

weir_formula weir_formula_symbol(weir_formulas *formulas, int symbol) {
  return decide(formulas, (weir_decision){symbol, {WEIR_NEVER, WEIR_ALWAYS}});
}

weir_formula weir_formula_and(weir_formulas *formulas, weir_formula a, weir_formula b) {
  return choose(formulas, a, b, WEIR_NEVER, 0);
}

weir_formula weir_formula_or(weir_formulas *formulas, weir_formula a, weir_formula b) {
  return choose(formulas, a, WEIR_ALWAYS, b, 0);
}

weir_formula weir_formula_but_not(weir_formulas *formulas, weir_formula a, weir_formula b) {
  return choose(formulas, b, WEIR_NEVER, a, 0);
}

weir_formula weir_formula_exists(weir_formulas *formulas, weir_formula formula,
                                 const weir_symbol_set *set) {
  return exists(formulas, formula, set, 0);
}
