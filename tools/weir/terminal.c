/* terminal.c: escaped text, colour, errors and the progress line. */
#include "terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "command.h"

volatile sig_atomic_t interruptible, interrupted;

/* The columns that the character at `text` takes, or -1 if it must be escaped. */
static int measure(const char *text, size_t *length) {
  *length = 1;
  if ((unsigned char)*text < 0x80) return *text >= ' ' && *text != 0x7f ? 1 : -1;
  static locale_t utf8; /* Loaded late: it costs a tenth of a short run. */
  if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  wchar_t code = 0;
  const int bytes = (int)mbrtowc(&code, text, strnlen(text, 4), &(mbstate_t){0});
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const int columns = bytes < 1 || reorders ? -1 : wcwidth(code);
  uselocale(before);
  if (columns >= 0) *length = bytes;
  return columns;
}

/* Writes up to the byte `end`, or until `room` columns might not hold the next character. */
static int put_escaped(FILE *stream, const char *text, char end, int room) {
  int used = 0;
  for (size_t length; *text && *text != end && used <= room - 4; text += length) {
    const int columns = measure(text, &length);
    if (columns >= 0) fwrite_unlocked(text, 1, length, stream);
    used += columns >= 0    ? columns
            : *text == '\n' ? fprintf(stream, "\\n")
            : *text == '\t' ? fprintf(stream, "\\t")
                            : fprintf(stream, "\\x%02x", (unsigned char)*text);
  }
  return used;
}

int put_text(FILE *stream, const char *text) { return put_escaped(stream, text, 0, INT32_MAX); }

void put_lines(FILE *stream, const char *text, const char *indent) {
  for (;; text++) {
    put_escaped(stream, text, '\n', INT32_MAX);
    if (!(text = strchr(text, '\n'))) return;
    fprintf(stream, "\n%s", indent);
  }
}

void put_json_string(FILE *stream, const char *text) {
  weir_format_string(text, strlen(text), stream);
}

void put_type(FILE *stream, const weir_tensor *tensor) {
  const weir_shape *shape = weir_tensor_shape(tensor);
  fputs(weir_dtype_name(weir_tensor_dtype(tensor)), stream);
  for (int i = 0; i < shape->rank; i++)
    fprintf(stream, "%c%" PRId64, i ? ',' : '[', shape->dims[i]);
  if (shape->rank) fputc(']', stream);
}

void put_iteration(FILE *stream, const weir_iteration *where) {
  if (!where || !where->parent) return;
  put_iteration(stream, where->parent); /* The library limits how deep frames nest. */
  fputs(where->parent->parent ? ", frame '" : "frame '", stream);
  put_text(stream, where->frame);
  fprintf(stream, "' iteration %" PRId64, where->index);
}

/* Whether the stream is standard output or error, on a terminal that takes escapes. */
static bool is_terminal(FILE *stream) {
  static int known[2]; /* 0 until asked, then 1 for no and 2 for yes. */
  if (stream != stdout && stream != stderr) return false;
  int *answer = &known[stream == stderr];
  if (!*answer) {
    const char *kind = getenv("TERM");
    *answer = 1 + (isatty(fileno(stream)) && !(kind && !strcmp(kind, "dumb")));
  }
  return *answer == 2;
}

const char *paint(FILE *stream, colour which) {
  static const char *const escapes[] = {"\033[0m",  "\033[1m",  "\033[2m",  "\033[31m", "\033[32m",
                                        "\033[33m", "\033[34m", "\033[35m", "\033[36m"};
  if (!is_terminal(stream)) return "";
  const char *refusal = getenv("NO_COLOR");
  return refusal && *refusal ? "" : escapes[which];
}

weir_status out_of_memory() { return weir_fail(WEIR_RESOURCE_EXHAUSTED, "out of memory"); }

void *needed(void *pointer) {
  if (!pointer) quick_exit(report(out_of_memory(), EXIT_FAILED));
  return pointer;
}

/* nullptr when memory runs out. */
[[gnu::format(printf, 1, 0)]] static char *format_text(const char *format, va_list arguments) {
  char *text;
  return vasprintf(&text, format, arguments) < 0 ? nullptr : text;
}

weir_status system_failure(const char *format, ...) {
  const int cause = errno;
  va_list arguments;
  va_start(arguments, format);
  char *text = format_text(format, arguments);
  va_end(arguments);
  const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == ENOMEM;
  const weir_code code = cause == ENOENT ? WEIR_NOT_FOUND
                         : full          ? WEIR_RESOURCE_EXHAUSTED
                                         : WEIR_FAILED_PRECONDITION;
  weir_status status = text ? weir_fail(code, "%s: %s", text, strerror(cause)) : out_of_memory();
  free(text);
  return status;
}

void put_error(FILE *stream, weir_status status) {
  fprintf(stream, "%s%s%s", paint(stream, RED), weir_code_name(status->code), paint(stream, PLAIN));
  if (status->node) {
    fputs(" at node '", stream);
    put_text(stream, status->node);
    fputc('\'', stream);
  }
  fputs(": ", stream);
  put_lines(stream, status->message, "  ");
  fputc('\n', stream);
}

void put_json_error(FILE *stream, weir_status status) {
  fprintf(stream, "\"error\": {\"code\": \"%s\", ", weir_code_name(status->code));
  if (status->node) {
    fputs("\"node\": ", stream);
    put_json_string(stream, status->node);
    fputs(", ", stream);
  }
  fputs("\"message\": ", stream);
  put_json_string(stream, status->message);
  fputc('}', stream);
}

int report(weir_status status, int exit_status) {
  if (!status) return EXIT_OK;
  progress_clear();
  if (settings.json) {
    putchar('{');
    put_json_error(stdout, status);
    puts("}");
  } else if (fflush(stdout) == 0 && !ferror(stdout)) { /* Or else that is the fault to tell. */
    fputs("weir: ", stderr);
    put_error(stderr, status);
  }
  weir_status_free(status);
  return exit_status;
}

uint64_t clock_ns() {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct {
  uint64_t began_ns, drawn_ns;
} progress;

void progress_show(const char *format, ...) {
  if (!is_terminal(stderr)) return;
  const uint64_t now = clock_ns();
  if (!progress.began_ns) progress.began_ns = now;
  if (now - progress.began_ns < 1000000000 || now - progress.drawn_ns < 100000000) return;
  progress.drawn_ns = now;
  va_list arguments;
  va_start(arguments, format);
  char *text = format_text(format, arguments);
  va_end(arguments);
  struct winsize window = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const int used = fprintf(stderr, "\r%.1f s  ", (double)(now - progress.began_ns) / 1e9);
  if (text) put_escaped(stderr, text, 0, (window.ws_col ? window.ws_col : 80) - used);
  fputs("\033[K", stderr);
  fflush(stderr);
  free(text);
}

void progress_clear() {
  if (progress.drawn_ns) {
    fputs("\r\033[K", stderr);
    fflush(stderr);
  }
  progress.began_ns = progress.drawn_ns = 0;
}

weir_status check_stop() {
  if (interrupted) return weir_fail(WEIR_CANCELLED, "interrupted");
  if (ferror_unlocked(stdout)) return weir_fail(WEIR_CANCELLED, "standard output takes no more");
  return WEIR_OK;
}
