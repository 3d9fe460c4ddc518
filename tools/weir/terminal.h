/* terminal.h: what the program says to people, and Ctrl-C.
 *
 * Text that came from a user goes through put_text or put_lines, so it cannot steer a terminal. */
#ifndef WEIR_TOOLS_TERMINAL_H
#define WEIR_TOOLS_TERMINAL_H

#include <signal.h>

#include "weir.h"

#define PRINTF_LIKE(position) [[gnu::format(printf, position, (position) + 1)]]

/* ---- Text ---- */

/* Writes text with control characters and broken UTF-8 escaped. Returns the columns it took. */
int put_text(FILE *stream, const char *text);
/* The same, but a line break stays one, and is followed by `indent`. */
void put_lines(FILE *stream, const char *text, const char *indent);
void put_json_string(FILE *stream, const char *text);
void put_type(FILE *stream, const weir_tensor *tensor); /* "float32[2,3]" */
/* "frame 'outer' iteration 2, frame 'inner' iteration 0", and nothing for the root. */
void put_iteration(FILE *stream, const weir_iteration *where);

typedef enum colour { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN } colour;
/* The escape that starts a colour, or "" unless `stream` is a terminal and NO_COLOR is unset. */
const char *paint(FILE *stream, colour which);

/* ---- Errors ---- */

weir_status out_of_memory();
/* Ends the program where it stands, for lack of memory, if `pointer` is nullptr. */
[[gnu::returns_nonnull]] void *needed(void *pointer);
/* What was being done, followed by what errno says. */
PRINTF_LIKE(1) weir_status system_failure(const char *format, ...);

void put_error(FILE *stream, weir_status status);      /* A line for people. */
void put_json_error(FILE *stream, weir_status status); /* "error": {...} */
/* Shows an error, as --json asks, frees it and returns `exit_status`. For WEIR_OK, returns 0. */
int report(weir_status status, int exit_status);

/* ---- Long work ---- */

uint64_t clock_ns();
/* Shows one line on standard error, if that is a terminal, from a second after the first call.
 * Call it as often as you like, and clear it before you write anything else. */
PRINTF_LIKE(1) void progress_show(const char *format, ...);
void progress_clear();

/* While `interruptible` is above 0, a first Ctrl-C only sets `interrupted`. Otherwise it ends the
 * program. A verb that goes on afterwards clears `interrupted`. */
extern volatile sig_atomic_t interruptible, interrupted;
/* Cancelled after Ctrl-C, or once standard output can take no more. */
weir_status check_stop();

#endif
