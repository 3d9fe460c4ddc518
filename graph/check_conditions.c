/* check_conditions.c: whether a formula can hold, and for which values of the predicates.
 *
 * To the outline each predicate is a symbol of its own, so "p and not p" can hold if the second is
 * a LogicalNot. Here each symbol gets a meaning, a formula over finer atoms, that tells of logical
 * ops, comparisons and known values. Whatever can happen in a run can also hold of the atoms. */
#include <math.h>

#include "graph/check.h"

enum { DEEPEST_LOGIC = 6, MOST_NAMED = 8 };

/* What a formula is about. It has no padding, being a key. */
typedef struct {
  enum { IS_TRUE, IS_LESS, IS_GREATER, IS_EQUAL, EQUALS_A_NUMBER } relation;
  int port;
  double other_port, number; /* What it is compared with: a port, or -1 and a number. */
} subject;

static weir_formula new_atom(weir_meanings *self) {
  return weir_formula_symbol(&self->formulas, self->atom_count++);
}

static weir_formula negation(weir_meanings *self, weir_formula formula) {
  return weir_formula_but_not(&self->formulas, WEIR_ALWAYS, formula);
}

/* The place in `facts` of a subject's formula, which is -1 until it is set. */
static weir_status place_of(weir_check *check, subject about, int *place) {
  weir_meanings *self = &check->meanings;
  if ((*place = weir_table_get(&self->places, &about, sizeof about)) >= 0) return WEIR_OK;
  subject *key;
  *place = self->facts.count;
  WEIR_PUSH(&self->facts, -1);
  WEIR_TRY(weir_arena_copy(&check->scratch, &about, sizeof about, &key));
  return weir_table_add(&self->places, key, sizeof *key, place);
}

static weir_status atom_for(weir_check *check, subject about, weir_formula *formula) {
  weir_meanings *self = &check->meanings;
  int place;
  WEIR_TRY(place_of(check, about, &place));
  if (self->facts.items[place] < 0) self->facts.items[place] = new_atom(self);
  *formula = self->facts.items[place];
  return WEIR_OK;
}

/* A tensor equals at most one of the numbers that it is compared with. */
static weir_status equality(weir_check *check, subject about, weir_formula *formula) {
  weir_meanings *self = &check->meanings;
  int place, any;
  about.relation = IS_EQUAL;
  if (about.other_port >= 0) return atom_for(check, about, formula);
  WEIR_TRY(place_of(check, about, &place));
  WEIR_TRY(place_of(check, (subject){EQUALS_A_NUMBER, about.port}, &any));
  weir_formula *facts = self->facts.items;
  if (facts[place] < 0) {
    const weir_formula atom = new_atom(self), earlier = WEIR_MAX(facts[any], WEIR_NEVER);
    facts[place] = weir_formula_but_not(&self->formulas, atom, earlier);
    facts[any] = weir_formula_or(&self->formulas, atom, earlier);
  }
  *formula = facts[place];
  return WEIR_OK;
}

/* Whether an edge carries a known scalar that a double holds exactly. */
static bool number_at(const weir_check *check, const weir_edge *edge, double *number) {
  const weir_tensor *known = weir_shapes_at(check->shapes, edge);
  if (!known || !known->data || known->shape.rank ||
      !weir_dtype_in(known->dtype, WEIR_NUMBERS | WEIR_TYPE(WEIR_BOOL)))
    return false;
  *number = weir_tensor_number(known, 0) + 0.0; /* No negative zero. */
  return fabs(*number) < 0x1p53;
}

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

/* The outcomes of a comparison for which it is true (NotEqual: false), or 0 for another op. */
static unsigned outcomes_of(const weir_node *node) {
  static const struct {
    const char *op;
    unsigned outcomes;
  } comparisons[] = {{"Less", LESS},       {"LessEqual", LESS | EQUAL},
                     {"Greater", GREATER}, {"GreaterEqual", GREATER | EQUAL},
                     {"Equal", EQUAL},     {"NotEqual", EQUAL}};
  for (int i = 0; i < WEIR_LENGTH(comparisons); i++)
    if (weir_is_op(node, comparisons[i].op)) return comparisons[i].outcomes;
  return 0;
}

/* One outcome comes of comparing two things, or none if there is a NaN. */
static weir_status comparison(weir_check *check, const weir_node *node, unsigned outcomes,
                              weir_formula *formula) {
  weir_formulas *formulas = &check->meanings.formulas;
  const weir_edge a = weir_origin_of(&check->outline, &node->inputs[0]);
  const weir_edge b = weir_origin_of(&check->outline, &node->inputs[1]);
  subject about = {.port = a.port, .other_port = -1};
  bool swapped = false;
  if (!number_at(check, &b, &about.number)) {
    const bool numbered = number_at(check, &a, &about.number);
    swapped = numbered || b.port < a.port;
    about.port = swapped ? b.port : a.port;
    if (!numbered) about = (subject){.port = about.port, .other_port = swapped ? a.port : b.port};
  }
  weir_formula rest = WEIR_ALWAYS;
  *formula = WEIR_NEVER;
  const unsigned order[] = {EQUAL, swapped ? GREATER : LESS, swapped ? LESS : GREATER};
  for (int i = 0; i < WEIR_LENGTH(order) && outcomes; i++) {
    about.relation = i == 1 ? IS_LESS : IS_GREATER;
    weir_formula holds = WEIR_ALWAYS;
    if (i == 0)
      WEIR_TRY(equality(check, about, &holds));
    else if (i == 1 || weir_dtype_in(weir_edge_dtype(&a), WEIR_FLOATS))
      WEIR_TRY(atom_for(check, about, &holds));
    if (outcomes & order[i])
      *formula = weir_formula_or(formulas, *formula, weir_formula_and(formulas, rest, holds));
    outcomes &= ~order[i];
    rest = weir_formula_but_not(formulas, rest, holds);
  }
  if (weir_is_op(node, "NotEqual")) *formula = negation(&check->meanings, *formula);
  return WEIR_OK;
}

/* The node that gives an edge its value, from inputs that are the same for all who read them. */
static const weir_node *steady_producer(const weir_check *check, const weir_edge *edge) {
  const weir_node *node = weir_producer(&check->outline, edge);
  if (!node || node->input_count > 2) return nullptr;
  for (int i = 0; i < node->input_count; i++)
    if (weir_check_is_reference(check, &node->inputs[i])) return nullptr;
  return node;
}

/* The meaning of "this bool is true". */
static weir_status truth(weir_check *check, const weir_edge *edge, int depth,
                         weir_formula *formula) {
  weir_meanings *self = &check->meanings;
  const weir_edge source = weir_origin_of(&check->outline, edge);
  const weir_node *node = depth < DEEPEST_LOGIC ? steady_producer(check, &source) : nullptr;
  double number;
  if (number_at(check, &source, &number)) {
    *formula = number != 0;
    return WEIR_OK;
  }
  if (node && outcomes_of(node)) return comparison(check, node, outcomes_of(node), formula);
  const bool both = node && weir_is_op(node, "LogicalAnd"),
             either = node && weir_is_op(node, "LogicalOr");
  if (!both && !either && !(node && weir_is_op(node, "LogicalNot")))
    return atom_for(check, (subject){IS_TRUE, source.port}, formula);
  weir_formula sides[2] = {};
  for (int i = 0; i < node->input_count; i++)
    WEIR_TRY(truth(check, &node->inputs[i], depth + 1, &sides[i]));
  *formula = both     ? weir_formula_and(&self->formulas, sides[0], sides[1])
             : either ? weir_formula_or(&self->formulas, sides[0], sides[1])
                      : negation(self, sides[0]);
  return WEIR_OK;
}

/* Finds the meaning of a formula whose symbols have theirs. */
static weir_status rewrite(weir_check *check, weir_formula formula) {
  weir_meanings *self = &check->meanings;
  weir_formulas *formulas = &self->formulas;
  while (self->of_formulas.count <= WEIR_MAX(formula, WEIR_ALWAYS))
    WEIR_PUSH(&self->of_formulas,
              self->of_formulas.count > WEIR_ALWAYS ? -1 : self->of_formulas.count);
  weir_formula *known = self->of_formulas.items; /* A formula's parts have lower numbers. */
  if (known[formula] < 0) WEIR_PUSH(&self->path, formula);
  while (self->path.count) {
    const weir_decision *next =
        &check->formulas->decisions.items[self->path.items[self->path.count - 1]];
    const weir_formula if_false = known[next->sides[0]], if_true = known[next->sides[1]];
    const weir_formula test = self->of_symbols.items[next->symbol];
    if (if_false < 0 || if_true < 0)
      WEIR_PUSH(&self->path, next->sides[if_true < 0]);
    else
      known[self->path.items[--self->path.count]] =
          weir_formula_or(formulas, weir_formula_and(formulas, test, if_true),
                          weir_formula_but_not(formulas, if_false, test));
  }
  return WEIR_OK;
}

static weir_status meaning_of(weir_check *check, const weir_symbol *symbol, weir_formula *formula) {
  weir_meanings *self = &check->meanings;
  const weir_outline *outline = &check->outline;
  const weir_edge *source = &symbol->source;
  double number;
  if (symbol->kind == WEIR_SYMBOL_PREDICATE) {
    if (weir_edge_dtype(source) == WEIR_BOOL) return truth(check, source, 0, formula);
    if (!number_at(check, source, &number))
      return equality(check, (subject){IS_EQUAL, source->port, -1, symbol->value}, formula);
    *formula = number == symbol->value;
    return WEIR_OK;
  }
  *formula = new_atom(self);
  if (symbol->kind != WEIR_SYMBOL_UNKNOWN || !weir_has_role(source->node, WEIR_ROLE_EXIT))
    return WEIR_OK;
  /* Outside a loop, its atoms can stand for its last iteration. So two ways out exclude each other
   * if they do so inside. */
  const int exit = source->node->index;
  const weir_formula inside = outline->liveness.nodes[exit];
  const weir_formula continues = outline->frames.items[outline->frame_of[exit]].continues;
  if (weir_formula_and(check->formulas, inside, continues) || check->formulas->spent)
    return WEIR_OK;
  WEIR_TRY(rewrite(check, inside));
  *formula = self->of_formulas.items[inside];
  return WEIR_OK;
}

/* Symbols get their meanings oldest first, so the atoms keep the order that suits the formulas. */
static weir_status translate(weir_check *check, weir_formula formula) {
  weir_int_list *meanings = &check->meanings.of_symbols;
  while (meanings->count <= check->formulas->decisions.items[formula].symbol) {
    weir_formula meaning;
    WEIR_TRY(meaning_of(check, &check->outline.liveness.symbols.items[meanings->count], &meaning));
    WEIR_PUSH(meanings, meaning);
  }
  return rewrite(check, formula);
}

static weir_status take_error(weir_formulas *formulas) {
  weir_status error = formulas->error;
  formulas->error = WEIR_OK;
  return error;
}

weir_status weir_check_can(weir_check *check, weir_formula formula, weir_verdict *verdict) {
  weir_meanings *self = &check->meanings;
  *verdict = formula == WEIR_NEVER ? WEIR_CANNOT : WEIR_CAN;
  if (formula > WEIR_ALWAYS) {
    WEIR_TRY(translate(check, formula));
    if (self->of_formulas.items[formula] == WEIR_NEVER) *verdict = WEIR_CANNOT;
    if (self->formulas.spent) *verdict = WEIR_UNDECIDED;
  }
  WEIR_TRY(take_error(check->formulas));
  WEIR_TRY(take_error(&self->formulas));
  if (check->formulas->spent) *verdict = WEIR_UNDECIDED;
  if (*verdict == WEIR_UNDECIDED)
    check->findings.unfinished = "some conditions under which nodes are live are too intricate";
  return WEIR_OK;
}

/* ---- In words ---- */

typedef struct {
  const weir_symbol *symbol;
  bool value;
} literal;

static weir_status add_words(const weir_check *check, weir_status words, literal said) {
  const weir_symbol *symbol = said.symbol;
  if (symbol->kind == WEIR_SYMBOL_FIRST_ITERATION)
    return weir_status_suffix(words, " frame '%s' is %s its first iteration",
                              check->outline.frames.items[symbol->frame].name,
                              said.value ? "in" : "past");
  words = weir_status_suffix(words, " '%s' is", WEIR_EDGE_TEXT(&symbol->source));
  if (symbol->kind == WEIR_SYMBOL_UNKNOWN)
    return weir_status_suffix(words, said.value ? " live" : " dead");
  if (weir_edge_dtype(&symbol->source) == WEIR_BOOL)
    return weir_status_suffix(words, said.value ? " true" : " false");
  return weir_status_suffix(words, " %s%d", said.value ? "" : "not ", symbol->value);
}

static bool is_about_the_same(const weir_symbol *a, const weir_symbol *b) {
  return a->kind == WEIR_SYMBOL_PREDICATE && b->kind == a->kind && a->source.port == b->source.port;
}

/* Follows one path that the meanings allow, newest symbol first, and returns its length: at most
 * one more than MOST_NAMED. Once an index has a value, what it is not goes without saying. */
static int find_path(weir_check *check, weir_formula formula, literal *path) {
  weir_meanings *self = &check->meanings;
  weir_formulas *formulas = &self->formulas;
  int length = 0;
  for (weir_formula so_far = WEIR_ALWAYS; formula > WEIR_ALWAYS && length <= MOST_NAMED;) {
    const weir_decision decision = check->formulas->decisions.items[formula];
    const weir_formula test = self->of_symbols.items[decision.symbol];
    const weir_formula if_true = weir_formula_and(formulas, so_far, test);
    const literal said = {
        &check->outline.liveness.symbols.items[decision.symbol],
        weir_formula_and(formulas, if_true, self->of_formulas.items[decision.sides[1]]) !=
            WEIR_NEVER};
    so_far = said.value ? if_true : weir_formula_but_not(formulas, so_far, test);
    formula = decision.sides[said.value];
    while (said.value && length && is_about_the_same(path[length - 1].symbol, said.symbol))
      length--;
    bool implied = false;
    for (int i = 0; i < length; i++)
      implied |= path[i].value && is_about_the_same(path[i].symbol, said.symbol);
    if (!implied) path[length++] = said;
  }
  return length;
}

weir_status weir_check_witness(weir_check *check, weir_formula formula, const char **text) {
  literal path[MOST_NAMED + 1];
  weir_verdict verdict;
  *text = nullptr;
  WEIR_TRY(weir_check_can(check, formula, &verdict));
  const int length = verdict == WEIR_CAN ? find_path(check, formula, path) : 0;
  WEIR_TRY(weir_check_can(check, formula, &verdict)); /* The path has a cost too. */
  if (verdict != WEIR_CAN) return WEIR_OK;
  weir_status words = WEIR_INVALID("%s", length ? " when" : "");
  bool several = false; /* They may be related in ways that the atoms do not tell. */
  for (int i = WEIR_MIN(length, MOST_NAMED) - 1; i >= 0; i--) {
    words = weir_status_suffix(add_words(check, words, path[i]), i > 1 ? "," : i ? " and" : "");
    several |= i && !is_about_the_same(path[i].symbol, path[0].symbol);
  }
  if (words->code != WEIR_INVALID_ARGUMENT) return words;
  weir_status status =
      weir_arena_format(&check->scratch, text, "%s%s", words->message,
                        length > MOST_NAMED ? " (among other conditions, if all can hold together)"
                        : several           ? " (if those can hold together)"
                                            : "");
  weir_status_free(words);
  return status;
}

void weir_meanings_free(weir_meanings *meanings) {
  weir_formulas_free(&meanings->formulas);
  weir_free(meanings->of_formulas.items);
  weir_free(meanings->of_symbols.items);
  weir_free(meanings->facts.items);
  weir_free(meanings->path.items);
  weir_table_free(&meanings->places);
}
