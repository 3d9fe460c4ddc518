#include "core/suggest.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { LONGEST = 96 };

static int folded(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

/* Edits from one to the other, where letter case is free and swapping neighbours is one. */
static int distance(const char *a, int a_length, const char *b, int b_length) {
  int rows[3][LONGEST + 1] = {};
  for (int j = 0; j <= b_length; j++) rows[0][j] = j;
  for (int i = 1; i <= a_length; i++) {
    int *row = rows[i % 3];
    const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    row[0] = i;
    for (int j = 1; j <= b_length; j++) {
      const int replaced = above[j - 1] + (folded(a[i - 1]) != folded(b[j - 1]));
      row[j] = WEIR_MIN(replaced, WEIR_MIN(above[j], row[j - 1]) + 1);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = WEIR_MIN(row[j], two_above[j - 2] + 1);
    }
  }
  return rows[a_length % 3][b_length];
}

void weir_suggest(weir_suggestion *suggestion, const char *candidate) {
  const int length = (int)strnlen(suggestion->wanted, LONGEST);
  const int other = (int)strnlen(candidate, LONGEST);
  const int allowed = suggestion->best ? suggestion->distance - 1 : WEIR_MIN((length + 2) / 3, 3);
  /* Words left off the end, as in "then" for "then_branch", count as one slip. */
  const bool is_cut =
      other > length && candidate[length] == '_' && !memcmp(candidate, suggestion->wanted, length);
  if (length == LONGEST || other == LONGEST || (!is_cut && abs(length - other) > allowed)) return;
  const int edits = is_cut ? 1 : distance(suggestion->wanted, length, candidate, other);
  if (edits > allowed || edits >= WEIR_MAX(length, other)) return;
  suggestion->best = candidate;
  suggestion->distance = edits;
}

weir_status weir_status_suggest(weir_status status, const weir_suggestion *suggestion) {
  if (!suggestion->best) return status;
  return weir_status_suffix(status, "; did you mean '%s'?", suggestion->best);
}
