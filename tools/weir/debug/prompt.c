/* prompt.c: reads commands. On a terminal, libedit gives editing, history and completion. It is
 * opened here and not linked, since it and its three libraries would slow the start of every verb.
 */
#include <dlfcn.h>
#include <editline/readline.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "debug.h"

#define PROMPT "(weir) "
#define EDITOR_SYMBOLS(X)         \
  X(readline)                     \
  X(add_history)                  \
  X(rl_completion_entry_function) \
  X(rl_line_buffer) X(rl_point) X(rl_basic_word_break_characters) X(rl_readline_name)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name. */
#define DECLARE(name) typeof(name) *name;
static struct {
  EDITOR_SYMBOLS(DECLARE)
} editor; /* All nullptr for a pipe. */

static const weir_graph *completed_graph;
static char *line;

/* Whether the first word of the line, which may be cut short, means this command. */
static bool is_typing(const char *command) {
  const char *typed = *editor.rl_line_buffer + strspn(*editor.rl_line_buffer, " "), *name;
  for (int i = 0; (name = debug_command_name(i)); i++)
    if (!strncmp(name, typed, strcspn(typed, " "))) break;
  return name && !strcmp(name, command);
}

/* What may be typed as the word that begins at `column`. nullptr past the last. */
static const char *word_at(size_t column, int index) {
  static const char *const checkers[] = {"negative", "positive",     "zero",         "nan",
                                         "inf",      "positive-inf", "negative-inf", "finite",
                                         "normal",   "abnormal",     nullptr};
  const char *text = *editor.rl_line_buffer, *last = nullptr;
  int before = 0, count;
  for (size_t i = 0; i < column; i++) {
    if (text[i] == ' ' || (i && text[i - 1] != ' ')) continue;
    last = text + i;
    before++;
  }
  if (!before) return debug_command_name(index);
  if (is_typing("find") ? before == 1 : is_typing("break") && !strncmp(last, "if ", 3))
    return checkers[index];
  const weir_node *nodes = weir_graph_nodes(completed_graph, &count);
  if (before != 1 + is_typing("find")) count = 0;
  if (index < count) return nodes[index].name;
  if (is_typing("break") && index - count < 2) return index == count ? "iteration" : "if";
  return is_typing("skip") && index == count ? "all" : nullptr;
}

/* libedit shows a completion as it is, so only a name that needs no escape is offered. */
static bool is_plain(const char *word) {
  char *shown = nullptr;
  size_t size;
  FILE *stream = open_memstream(&shown, &size);
  if (stream) put_text(stream, word);
  const bool plain = stream && !fclose(stream) && shown && !strcmp(shown, word);
  free(shown);
  return plain && !strpbrk(word, " \"");
}

/* Gives one more word that starts with `start`, each time that it is called. */
static char *complete(const char *start, int calls) {
  static int index;
  if (!calls) index = 0;
  const size_t length = strlen(start);
  for (const char *word; (word = word_at(*editor.rl_point - length, index));) {
    index++;
    if (!strncmp(word, start, length) && is_plain(word)) return strdup(word);
  }
  return nullptr;
}

weir_status prompt_open(const weir_graph *graph) {
  if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) return WEIR_OK;
  void *library = dlopen("libedit.so.2", RTLD_NOW);
#define FIND(name) &&(*(void **)&editor.name = dlsym(library, #name))
  if (!(library EDITOR_SYMBOLS(FIND)))
    return weir_fail(WEIR_FAILED_PRECONDITION, "the prompt needs the package libedit2: %s",
                     dlerror());
  setlocale(LC_CTYPE, ""); /* Or else it drops all but ASCII. */
  completed_graph = graph;
  *editor.rl_readline_name = "weir";
  *editor.rl_basic_word_break_characters = " \t";
  *editor.rl_completion_entry_function = complete;
  return WEIR_OK;
}

/* Ctrl-C drops what was typed. */
static char *read_from_terminal() {
  interruptible++;
  for (interrupted = false; !(line = editor.readline(PROMPT)); interrupted = false) {
    putchar('\n');
    if (!interrupted) break;
  }
  interruptible--;
  interrupted = false;
  if (line && *line) editor.add_history(line);
  return line;
}

/* Shows each command, so that the output reads as it would on a terminal. */
static char *read_from_pipe() {
  const sig_atomic_t before = interruptible;
  interruptible = 0;
  const bool ended = getline(&line, &(size_t){0}, stdin) < 0;
  interruptible = before;
  if (ended) return nullptr;
  char *text = line + (strncmp(line, "\xEF\xBB\xBF", 3) ? 0 : 3);
  text[strcspn(text, "\r\n")] = 0;
  fputs(PROMPT, stdout);
  put_text(stdout, text);
  putchar('\n');
  return text;
}

char *prompt_read() {
  prompt_close();
  if (fflush(stdout) != 0 || ferror(stdout)) return nullptr;
  return editor.readline ? read_from_terminal() : read_from_pipe();
}

void prompt_close() {
  free(line);
  line = nullptr;
}
