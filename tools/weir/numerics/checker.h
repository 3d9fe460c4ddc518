/* checker.h: the state of --check-numerics, shared by its files.
 *
 *   numerics.c  the options, and the rules that they give each node
 *   examine.c   looks at a feed or a firing for an origin
 *   known.c     remembers which values come from an origin that has been reported
 *   shadow.c    remembers which of their elements do
 *   findings.c  reports an origin
 *
 * 1. A value is examined where it enters the run: as a feed, as the output of a node that can make
 *    one, or in a variable. Whatever passes it on is not scanned again.
 * 2. So a bad value that a node takes in is exempt, or else its origin has been reported, which
 *    makes it *known*. Only --keep-going gets that far, and only then is anything tracked.
 * 3. A NaN made from an infinity is an origin unless that infinity is known.
 * 4. A bit for each firing says that its outputs may hold known values, and shadow.h says where. */
#ifndef WEIR_TOOLS_NUMERICS_CHECKER_H
#define WEIR_TOOLS_NUMERICS_CHECKER_H

#include "job.h"
#include "origin.h"
#include "shadow.h"

typedef struct node_rules {
  bool computes;
  bool overflows;     /* Its constant or an immediate was written as a number that is too large. */
  bool reads_known;   /* Through a reference, which has no shadow. */
  bool sets, updates; /* The variable at input 0. */
  int64_t run, found; /* How often it was an origin, in the latest run in which it was. */
} node_rules;

typedef struct checker {
  struct job *job;
  node_rules *rules;
  bool *allowed; /* By node. */
  bool keep_going;
  void *holders, *constants; /* Trees for tsearch. */
  bool gathered;             /* Whether the constants are. */
  weir_run *run;
  weir_tensor *before; /* The value of the variable that is being updated. */
  int64_t total;
  /* The rest is of one run. */
  int64_t found, listed;
  uint8_t *known; /* A bit by a firing's serial: whether its outputs hold a known value. */
  uint64_t known_size;
  shadows shades;
  FILE *origins; /* As JSON. */
  char *origins_text;
  size_t origins_size;
} checker;

typedef struct finding {
  computation made; /* Without inputs if the value was not computed in this run. */
  int64_t element;
  const weir_iteration *where;
  const char *subject;  /* For a value that was not computed: "the feed has ". */
  const char *variable; /* The node that it came through, if a variable held it. */
} finding;

static inline bool has_floats(const weir_tensor *tensor) {
  return tensor && WEIR_TYPE(weir_tensor_dtype(tensor)) & WEIR_FLOATS;
}

static inline bool is_opaque(const weir_tensor *tensor) {
  return tensor && weir_tensor_dtype(tensor) > WEIR_STRING;
}

/* ---- examine.c ---- */

weir_status examine_feeds(checker *check);
weir_status examine_inputs(checker *check, const weir_event *event);
weir_status examine_outputs(checker *check, const weir_event *event);

/* ---- known.c ---- */

/* Records that all in it is finite or exempt, or else that some of it is known. */
weir_status note_holder(checker *check, const weir_tensor *tensor, bool known);
weir_status note_known(checker *check, uint64_t serial, bool holds);
bool gave_known(const checker *check, uint64_t serial);
bool is_known(const checker *check, const weir_token *token);
bool takes_known(const checker *check, const weir_event *event);
/* Passes what is known on to a firing's outputs, and to the resource that it writes. */
weir_status follow_known(checker *check, const weir_event *event, bool took_known, bool is_origin);
/* The graph's constants are gathered at the first call, which most runs never make. */
weir_status is_constant(checker *check, const weir_tensor *tensor, bool *is);
/* Whether a holder needs no examining in this run. */
bool is_settled(const checker *check, const weir_tensor *tensor);
void forget_tensors(checker *check); /* The holders and the constants. */

/* ---- findings.c ---- */

/* Returns the error that ends the run, unless it is to keep going. */
weir_status announce(checker *check, const finding *found);
void report_origins(struct job *job, void *context);

#endif
