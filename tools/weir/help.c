/* help.c: `weir help`: the list of verbs, the man page and bash completion. */
#include <string.h>

#include "command.h"
#include "terminal.h"

#define PURPOSE "run dataflow graphs with TensorFlow's control flow, and explain what they do"
#define EXIT_STATUSES                                                                          \
  "0 for success, which a dead result is too.\n1 if a run or a case failed, or a check found " \
  "something.\n2 for wrong usage, or a file that does not load.\n"

static bool wants_man, wants_completion;

void put_overview(FILE *stream) {
  fputs("weir: " PURPOSE ".\n\nUsage: weir VERB [OPTION...] ARGUMENT...\n\n", stream);
  for (const verb *command = verbs; command; command = command->next)
    fprintf(stream, "  %-8s%-12s%s\n", command->name, command->arguments, command->summary);
  fputs(
      "\n'weir VERB --help' lists a verb's options, and 'weir --version' gives the version.\n"
      "\nExit status:\n" EXIT_STATUSES,
      stream);
}

static void put_roff(const char *text) {
  fputs("\\&", stdout); /* So that no line reads as a request. */
  for (; *text; text++) {
    if (*text == '\n')
      fputs(text[1] && text[1] != '\n' ? "\n.PP\n\\&" : "", stdout);
    else if (*text == '\\' || *text == '-')
      fputs(*text == '-' ? "\\-" : "\\e", stdout);
    else
      putchar(*text);
  }
  putchar('\n');
}

static void put_man_options(const command_option *option) {
  for (; option && option->name; option++) {
    fputs(".TP\n.B ", stdout);
    char head[128], letter[] = {'-', option->letter, ',', ' ', 0};
    snprintf(head, sizeof head, "%s--%s %s", option->letter ? letter : "", option->name,
             option->argument ? option->argument : "");
    put_roff(head);
    put_roff(option->help);
  }
}

static void put_man_page() {
  puts(".TH WEIR 1 \"\" \"weir " WEIR_VERSION "\"\n.SH NAME\nweir \\- " PURPOSE
       "\n.SH SYNOPSIS\n.B weir\n.IR VERB \" [\" OPTION \"...] \" ARGUMENT ...\n.br\n"
       ".B weir\n.RI [ VERB ]\n.B \\-\\-help\n.br\n.B weir \\-\\-version\n.SH VERBS");
  for (const verb *command = verbs; command; command = command->next) {
    printf(".SS weir %s %s\n%s.\n", command->name, command->arguments, command->summary);
    if (command->details) put_roff(command->details);
    put_man_options(command->options);
  }
  puts(".SH SHARED OPTIONS");
  unsigned kind = 0;
  for (const option_group *group = option_groups; group; kind = group->kind, group = group->next) {
    if (group->kind != kind) {
      const char *separator = ".SS For ";
      for (const verb *command = verbs; command; command = command->next) {
        if (!(command->takes & group->kind)) continue;
        printf("%s%s", separator, command->name);
        separator = ", ";
      }
      putchar('\n');
    }
    put_man_options(group->options);
  }
  puts(".SH EXIT STATUS");
  put_roff(EXIT_STATUSES);
  puts(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off, unless it is empty.");
}

/* Where no pattern gives words, bash completes a file's name. */
static void put_completion() {
  puts(
      "# bash completion for weir\n_weir() {\n  local words= previous=$3\n"
      "  [[ $3 != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
      "  case ${COMP_WORDS[1]}/$previous/$2 in");
  for (const verb *command = verbs; command; command = command->next) {
    const command_option *options[MAX_OPTIONS];
    const int count = verb_options(command, options);
    for (int i = 0; i < count; i++)
      if (options[i]->argument && strchr(options[i]->argument, '|') && options[i]->choice)
        printf("    %s/--%s/*) words='%s' ;;\n", command->name, options[i]->name,
               options[i]->argument);
    printf("    %s/*/-*) words='--help", command->name);
    for (int i = 0; i < count; i++) printf(" --%s", options[i]->name);
    puts("' ;;");
  }
  fputs("  esac\n  if ((COMP_CWORD == 1)) || [[ $3 == help ]]; then words='", stdout);
  for (const verb *command = verbs; command; command = command->next) printf("%s ", command->name);
  puts(
      "--help --version'; fi\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- \"$2\")\n"
      "}\ncomplete -o default -F _weir weir");
}

static int help(char **arguments) {
  if (arguments[0]) {
    const verb *command;
    weir_status status = verb_find(arguments[0], &command);
    if (!status) status = verb_parse(command, 2, (char *[]){arguments[0], "--help", nullptr});
    return report(status, EXIT_USAGE);
  }
  if (wants_man)
    put_man_page();
  else if (wants_completion)
    put_completion();
  else
    put_overview(stdout);
  return EXIT_OK;
}

VERB(help, .arguments = "[VERB]", .summary = "Show the verbs, or the options of one", .main = help,
     .options = OPTIONS({"man", nullptr, "Write the man page", .flag = &wants_man},
                        {"completion", nullptr, "Write the completion script for bash",
                         .flag = &wants_completion}))
