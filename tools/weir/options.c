/* options.c: the options that many verbs share. They fill in `settings`. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"

enum { MAX_THREADS = 1024 }; /* libuv's own limit. */

static weir_status parse_threads(const char *text) {
  int64_t threads;
  WEIR_TRY(parse_integer(text, 1, MAX_THREADS, &threads));
  settings.session.threads = (int)threads;
  return WEIR_OK;
}

static weir_status parse_seed(const char *text) {
  char *end;
  errno = 0;
  settings.session.seed = strtoull(text, &end, 10);
  if (isdigit((unsigned char)*text) && !*end && !errno) return WEIR_OK;
  return weir_fail(WEIR_INVALID_ARGUMENT, "expected a whole number from 0 to 2^64-1, but got '%s'",
                   text);
}

static weir_status parse_timeout(const char *text) {
  char *end;
  const double seconds = settings.session.timeout = strtod(text, &end);
  if (end > text && !*end && seconds >= 0 && seconds <= 1e9) return WEIR_OK;
  return weir_fail(WEIR_INVALID_ARGUMENT,
                   "expected seconds from 0 (no limit) to 1e9, such as 2.5, but got '%s'", text);
}

static weir_status parse_memory(const char *text) {
  static const char units[] = "KMGT";
  char *end;
  double bytes = strtod(text, &end);
  end += *end == ' ';
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : nullptr;
  if (unit) {
    bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
    end += end[1] == 'i' ? 2 : 1;
  }
  if ((*end && strcasecmp(end, "B") != 0) || !(bytes >= 1 && bytes < (double)SIZE_MAX))
    return weir_fail(WEIR_INVALID_ARGUMENT,
                     "expected a size in bytes, or one such as 512M or 1.5G, but got '%s'", text);
  weir_set_memory_limit((size_t)bytes);
  return WEIR_OK;
}

OPTION_GROUP(json, TAKES_JSON,
             OPTIONS({"json", nullptr, "Write JSON, for programs", .flag = &settings.json}))

OPTION_GROUP(output, TAKES_OUTPUT,
             OPTIONS({"output", "FILE", "Write to FILE, not to standard output",
                      .text = &settings.output, .letter = 'o'}))

OPTION_GROUP(request, TAKES_REQUEST,
             OPTIONS({"feed", "NAME=VALUE",
                      "Give an output a value: JSON such as [1,2], @FILE.npy, or dead (repeatable)",
                      .list = &settings.feeds},
                     {"fetch", "NAME", "Ask for this output, not the file's own (repeatable)",
                      .list = &settings.fetches}))

OPTION_GROUP(results, TAKES_RESULTS,
             OPTIONS({"plain", nullptr, "Write JSON with values as nested arrays, and dead as null",
                      .flag = &settings.plain},
                     {"stats", nullptr, "Say how often each node ran", .flag = &settings.stats},
                     {"out", "DIR", "Save tensors in DIR, as .npy files",
                      .text = &settings.folder}))

OPTION_GROUP(
    session, TAKES_SESSION,
    OPTIONS({"threads", "N", "Compute on N threads (default: one for each processor)",
             .parse = parse_threads},
            {"schedule", "auto|pool|random",
             "Run cheap nodes in place and the rest on the pool (the default), every pure kernel "
             "on the pool, or ready nodes in a random order",
             .choice = (int *)&settings.session.schedule},
            {"seed", "N", "Seed the random schedule (default: 0)", .parse = parse_seed},
            {"timeout", "SECONDS", "Fail a run that takes longer", .parse = parse_timeout}))

OPTION_GROUP(memory, TAKES_MEMORY,
             OPTIONS({"max-memory", "SIZE",
                      "Fail rather than use more, such as 512M (default: 3/4 of the machine's)",
                      .parse = parse_memory}))
