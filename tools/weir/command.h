/* command.h: the command line. A verb, or a group of options, is one definition in a file of its
 * own; parsing, --help, the man page and bash completion all come from those definitions.
 *
 *   VERB(dot, .arguments = "GRAPH", .summary = "Draw a graph", .takes = TAKES_OUTPUT, .main = dot)
 */
#ifndef WEIR_TOOLS_COMMAND_H
#define WEIR_TOOLS_COMMAND_H

#include "weir.h"

enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE }; /* EXIT_USAGE is also for a file that does not load. */

typedef struct text_list {
  const char **items;
  int count;
} text_list;

/* Set one of the members from `flag` to `parse`. An array of these ends with {}. */
typedef struct command_option {
  const char *name;
  const char *argument; /* "N", "FILE", "DIR", "auto|pool"... nullptr for a flag. */
  const char *help;
  bool *flag;
  const char **text;
  text_list *list; /* For an option that may be repeated. */
  int *choice;     /* Which of the words in `argument`, from 0. */
  int64_t *integer;
  weir_status (*parse)(const char *text);
  int64_t minimum, maximum; /* Of an integer. A maximum of 0 means none. */
  char letter;              /* Its short form, if any. */
} command_option;

#define OPTIONS(...) ((const command_option[]){__VA_ARGS__, {}})

/* The kinds of option that verbs share. */
enum {
  TAKES_JSON = 1,      /* --json */
  TAKES_OUTPUT = 2,    /* -o */
  TAKES_REQUEST = 4,   /* --feed, --fetch */
  TAKES_RESULTS = 8,   /* --plain, --stats, --out */
  TAKES_SESSION = 16,  /* --threads, --schedule, --seed, --timeout */
  TAKES_MEMORY = 32,   /* --max-memory */
  TAKES_WATCHERS = 64, /* Those that watch or steer a run. */
  TAKES_RUN = TAKES_REQUEST | TAKES_SESSION | TAKES_MEMORY | TAKES_WATCHERS
};

struct job;

typedef struct option_group {
  unsigned kind; /* Every verb that takes this kind offers the group. */
  const command_option *options;
  /* Optional. Called for each job, once its graph has loaded, whether or not one of the options was
   * given. It may call job_watch. */
  weir_status (*attach)(struct job *job);
  const char *name;
  struct option_group *next;
} option_group;

typedef struct verb {
  /* Also says how many there are: "GRAPH NODE" is two, "[NAME]" at most one, "PATH..." some. */
  const char *arguments;
  const char *summary; /* One short line, without a full stop. */
  const char *details; /* Optional paragraphs, each on one line. */
  unsigned takes;
  const command_option *options; /* Its own, if any. */
  int (*main)(char **arguments); /* They end with nullptr. Returns the exit status. */
  const char *name;
  struct verb *next;
} verb;

void register_verb(verb *definition);
void register_option_group(option_group *definition);

#define REGISTER(type, title, ...)                                         \
  static type title##_##type##_definition = {__VA_ARGS__, .name = #title}; \
  [[gnu::constructor]] static void register_##title##_##type() {           \
    register_##type(&title##_##type##_definition);                         \
  }
#define VERB(name, ...) REGISTER(verb, name, __VA_ARGS__)
#define OPTION_GROUP(name, ...) REGISTER(option_group, name, __VA_ARGS__)

extern verb *verbs;                 /* By name. */
extern option_group *option_groups; /* By kind, then by name. */

/* What the shared options said. */
extern struct settings {
  const verb *verb;
  bool json, plain, stats;
  const char *output; /* -o, or nullptr. */
  const char *folder; /* --out, or nullptr. */
  text_list feeds, fetches;
  weir_options session;
} settings;

enum { MAX_OPTIONS = 64 };
/* Lists the verb's own options and then those that it shares, and returns how many. */
int verb_options(const verb *command, const command_option *options[MAX_OPTIONS]);
/* Fails, listing the verbs, if there is no such one. */
weir_status verb_find(const char *name, const verb **command);
/* Sets the options, and moves the arguments to the front of `argv`. Exits after --help, and after
 * an option that is unknown. */
weir_status verb_parse(const verb *command, int argc, char **argv);

void put_overview(FILE *stream); /* What `weir --help` shows. */

/* Reads a whole number in a range, as options do. */
weir_status parse_integer(const char *text, int64_t minimum, int64_t maximum, int64_t *value);

#endif
