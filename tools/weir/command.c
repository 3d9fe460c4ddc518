/* command.c: keeps the lists of verbs and options, and reads a command line by them, with argp. */
#include "command.h"

#include <argp.h>
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "terminal.h"

verb *verbs;
option_group *option_groups;
struct settings settings;

void register_verb(verb *definition) {
  verb **at = &verbs;
  while (*at && strcmp((*at)->name, definition->name) < 0) at = &(*at)->next;
  definition->next = *at;
  *at = definition;
}

static bool comes_before(const option_group *a, const option_group *b) {
  return a->kind != b->kind ? a->kind < b->kind : strcmp(a->name, b->name) < 0;
}

void register_option_group(option_group *definition) {
  option_group **at = &option_groups;
  while (*at && comes_before(*at, definition)) at = &(*at)->next;
  definition->next = *at;
  *at = definition;
}

weir_status verb_find(const char *name, const verb **command) {
  for (*command = verbs; *command; *command = (*command)->next)
    if (!strcmp((*command)->name, name)) return WEIR_OK;
  if (strpbrk(name, "./"))
    return weir_fail(WEIR_INVALID_ARGUMENT, "a verb comes first, as in: weir run %s", name);
  weir_status status = weir_fail(WEIR_INVALID_ARGUMENT, "unknown verb '%s'; the verbs are", name);
  for (const verb *known = verbs; known; known = known->next)
    status = weir_status_suffix(status, " %s%s", known->name, known->next ? "," : "");
  return status;
}

static int append_options(const command_option *from, const command_option **to, int count) {
  for (; from && from->name; from++) {
    assert(count < MAX_OPTIONS);
    to[count++] = from;
  }
  return count;
}

int verb_options(const verb *command, const command_option *options[MAX_OPTIONS]) {
  int count = append_options(command->options, options, 0);
  for (const option_group *group = option_groups; group; group = group->next)
    if (group->kind & command->takes) count = append_options(group->options, options, count);
  return count;
}

weir_status parse_integer(const char *text, int64_t minimum, int64_t maximum, int64_t *value) {
  char *end;
  errno = 0;
  *value = strtoll(text, &end, 10);
  if (end > text && !*end && !errno && *value >= minimum && *value <= maximum) return WEIR_OK;
  return weir_fail(WEIR_INVALID_ARGUMENT,
                   "expected a whole number from %" PRId64 " to %" PRId64 ", but got '%s'", minimum,
                   maximum, text);
}

static weir_status parse_choice(const char *text, const char *choices, int *choice) {
  *choice = 0;
  for (const char *word = choices; *word; ++*choice) {
    const size_t length = strcspn(word, "|");
    if (length == strlen(text) && !strncmp(word, text, length)) return WEIR_OK;
    word += length + (word[length] == '|');
  }
  return weir_fail(WEIR_INVALID_ARGUMENT, "expected one of %s, but got '%s'", choices, text);
}

static weir_status append_text(text_list *list, const char *text) {
  const char **items = reallocarray(list->items, list->count + 1, sizeof *items);
  if (!items) return out_of_memory();
  items[list->count++] = text;
  list->items = items;
  return WEIR_OK;
}

static weir_status set_option(const command_option *option, const char *text) {
  if (option->flag) *option->flag = true;
  if (option->text && !*text)
    return weir_fail(WEIR_INVALID_ARGUMENT, "expected %s, but got nothing", option->argument);
  if (option->text) *option->text = text;
  if (option->list) return append_text(option->list, text);
  if (option->choice) return parse_choice(text, option->argument, option->choice);
  if (option->integer)
    return parse_integer(text, option->minimum, option->maximum ? option->maximum : INT64_MAX,
                         option->integer);
  return option->parse ? option->parse(text) : WEIR_OK;
}

typedef struct parser {
  const command_option *options[MAX_OPTIONS];
  struct argp_option table[MAX_OPTIONS + 2];
  int option_count;
  weir_status status; /* The first fault. Parsing goes on, so that --json is still seen. */
} parser;

static error_t take_option(int key, char *text, struct argp_state *state) {
  parser *self = state->input;
  if (key == 'h') argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
  for (int i = 0; i < self->option_count; i++) {
    if (self->table[i].key != key) continue;
    weir_status status = set_option(self->options[i], text);
    status = weir_status_prefix(status, "--%s: ", self->options[i]->name);
    self->status = weir_status_first(self->status, status);
    return 0;
  }
  return ARGP_ERR_UNKNOWN;
}

static weir_status check_arguments(const verb *command, char **given, int count) {
  const char *word = command->arguments;
  for (int i = 0; *word; i++) {
    const int length = (int)strcspn(word, " ");
    if (*word != '[' && i >= count)
      return weir_fail(WEIR_INVALID_ARGUMENT, "%.*s is missing; the usage is: weir %s %s", length,
                       word, command->name, command->arguments);
    word += length + (word[length] == ' ');
    if (!*word && i + 1 < count && !strstr(command->arguments, "..."))
      return weir_fail(WEIR_INVALID_ARGUMENT, "unexpected argument '%s'; the usage is: weir %s %s",
                       given[i + 1], command->name, command->arguments);
  }
  return WEIR_OK;
}

weir_status verb_parse(const verb *command, int argc, char **argv) {
  parser self = {};
  self.option_count = verb_options(command, self.options);
  for (int i = 0; i < self.option_count; i++) {
    const command_option *option = self.options[i];
    /* A group for each keeps them in this order, and a key that is no letter has no short form. */
    self.table[i] = (struct argp_option){
        option->name, option->letter ? option->letter : 256 + i, option->argument, 0, option->help,
        i + 1};
  }
  self.table[self.option_count] = (struct argp_option){.key = 'h', .flags = OPTION_HIDDEN};

  char name[32], *doc;
  snprintf(name, sizeof name, "weir %s", command->name);
  if (asprintf(&doc, "%s.\v%s", command->summary, command->details ? command->details : "") < 0)
    return out_of_memory();
  argv[0] = name;
  argp_err_exit_status = EXIT_USAGE;
  int first;
  const struct argp definition = {self.table, take_option, command->arguments, doc};
  const error_t failure = argp_parse(&definition, argc, argv, 0, &first, &self);
  free(doc);
  if (failure) return weir_status_first(self.status, out_of_memory());
  memmove(argv, argv + first, (argc - first + 1) * sizeof *argv);
  return weir_status_first(self.status, check_arguments(command, argv, argc - first));
}
