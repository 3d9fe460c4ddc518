/* suggest.h: "did you mean", for a misspelt name. Show it each candidate, then ask. */
#ifndef WEIR_CORE_SUGGEST_H
#define WEIR_CORE_SUGGEST_H

#include "weir.h"

typedef struct weir_suggestion {
  const char *wanted; /* Set only this to begin. */
  const char *best;   /* nullptr while nothing is near enough. */
  int distance;
} weir_suggestion;

void weir_suggest(weir_suggestion *suggestion, const char *candidate);
/* Adds "; did you mean 'x'?" to the error, if there is an x. */
weir_status weir_status_suggest(weir_status status, const weir_suggestion *suggestion);

#endif
