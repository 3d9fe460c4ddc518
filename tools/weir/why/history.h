/* history.h: what `weir why` remembers of a run, shared by its files.
 *
 *   history.c  follows frames and dead tokens, and forgets what no token can refer to any more
 *   stains.c   follows NaNs and infinities along edges and through variables
 *   blame.c    follows them through one kernel, element by element
 *   lineage.c  remembers which element each of them was at its birth
 *   stalls.c   walks back from a node whose inputs never came
 *   tell.c     puts a trail into sentences
 *   question.c picks the firing to tell of
 *   why.c      the verb, and its answers
 *
 * 1. A cause travels forwards with its token, as a trail of hops. So the graph runs once, and what
 *    is told is what happened in that run, even if it has a race.
 * 2. A trail keeps the first trip round a loop and the latest, and counts the steps between. So
 *    memory does not grow with the number of iterations.
 * 3. Which elements to quote is known only at the end. So a trail holds the tensors of a birth, and
 *    of a node that turns an infinity into NaN, and no others. */
#ifndef WEIR_TOOLS_WHY_HISTORY_H
#define WEIR_TOOLS_WHY_HISTORY_H

#include "job.h"
#include "origin.h"

/* An iteration that outlasts its events. Its `parent` is an instance, or nullptr for the root. */
typedef weir_iteration place;

/* A frame, entered once. */
typedef struct instance {
  place outer; /* Where it was entered. */
  const char *frame;
  int64_t references, begun, ended;
  int64_t firings, first_firings; /* In all its iterations, and in the first. */
  bool troubled;                  /* Something stalled in it. */
  struct instance *open, *next;   /* Those within, until they are seen to have finished. */
  int64_t patience; /* How many more may be entered within it before `open` is looked through. */
} instance;

typedef enum hop_kind {
  HOP_SWITCHED, /* These begin a trail. */
  HOP_FED,
  HOP_WRITTEN, /* A constant. */
  HOP_HELD,    /* By a variable, before the run. */
  HOP_MADE,
  HOP_DIED, /* These continue one. */
  HOP_CARRIED,
  HOP_WAITS,
  HOP_UNENTERED /* An Exit that waits for its loop to end, which waits for an Enter. */
} hop_kind;

/* What a node made bad elements from. */
typedef struct evidence {
  computation made;      /* Without inputs if they were not computed. */
  int64_t firsts[KINDS]; /* By kind: one past the first that is new here, or 0. */
  int64_t count;
  weir_token inputs[];
} evidence;

/* The past of one bad element on one trail. */
typedef struct lineage {
  int64_t born;    /* Which element it was at the origin, or -1 if there is no telling. */
  uint64_t turner; /* The firing that turned it from an infinity into NaN, or 0. */
  int64_t turned;  /* Which element it was there. */
} lineage;

/* Shared for as long as the elements stay in their places. */
typedef struct lineages {
  int64_t references, count;
  lineage of[];
} lineages;

/* A node on a trail, and through `previous` the trail up to it. It never changes once shared. */
typedef struct hop {
  hop_kind kind;
  const weir_node *node;
  place where;
  uint64_t serial;
  int64_t detail;  /* A Switch's predicate, a feed's output, or the input that is waited for. */
  unsigned kinds;  /* The checkers that its bad elements satisfy. */
  evidence *shown; /* If some of them are new here. */
  struct hop *previous, *origin;
  struct hop *junction; /* The latest on the trail, itself included, at which a cycle may close. */
  int64_t junctions;    /* How many there are since the trail was last outside any loop. */
  int64_t steps;        /* From the origin, with those that were left out. */
  int64_t references;
} hop;

enum { MAX_TRAILS = 16 };

/* Where the bad elements of one value came from: a trail for each birth, the earliest first. */
typedef struct stain {
  hop *trails[MAX_TRAILS];
  lineages *pasts[MAX_TRAILS]; /* nullptr if each element is where and as it was born. */
  int count;
  bool vague; /* Some elements could not be followed one by one. */
  uint16_t
      *labels; /* By element, a bit for each trail. nullptr if all bad elements have them all. */
  int64_t references;
} stain;

/* What is known of one firing, or of a node's stall in `where` and the iterations up to `last`. */
typedef struct mark {
  weir_event_kind kind;
  place where;
  uint64_t serial;
  int64_t last;
  int awaited;
  hop *death; /* Of its dead outputs. */
  struct mark *next;
  int stain_count;
  stain *stains[]; /* By output; for STARTING, by input. */
} mark;

typedef struct history {
  const struct job *job;
  instance root;
  place latest; /* Of the iteration with this serial, since most events share their last one's. */
  uint64_t latest_serial;
  mark **marks, **stalls; /* By node, the latest first. */
  int64_t *patience;      /* By node: how many more marks it may leave before they are swept. */
  void *firings;          /* All of `marks`, by serial: a tree for tsearch. */
  void *instances;        /* Likewise by place and frame. A finished one stays only if troubled. */
  const weir_node **enters; /* Sorted by frame, once a stall needs them. */
  int enter_count;
  void *objects;       /* The stains of variables, stacks and arrays: a tree too. */
  weir_tensor *before; /* The value of the variable that is being updated. */
} history;

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int edge_count(const weir_node *node) {
  return node->input_count + node->control_count;
}

/* ---- history.c ---- */

void *allocate(size_t count, size_t size); /* Zeroed. Without memory there is no answer: exits. */
void plant(void **tree, void *item, int (*compare)(const void *, const void *)); /* So does this. */
void history_open(history *past, const struct job *job);
void history_close(history *past);
/* Takes every event of a run, and gives its place, which is borrowed. */
place history_see(history *past, const weir_event *event);

instance *instance_of(history *past, place where);
instance *instance_find(const history *past, place outer, const char *frame); /* Or nullptr. */
place place_in(const instance *entered, int64_t index);
bool same_place(place a, place b);
place place_retain(place where);
void place_release(place where);

/* Adds a hop to a trail, which may be nullptr. The caller releases it. */
hop *hop_after(hop *previous, hop added);
void hop_release(hop *trail);
/* The trail of an input that is dead. The caller releases it. */
hop *death_of(const history *past, const weir_event *event, place where, int input);

mark *mark_add(history *past, const weir_event *event, place where, int stain_count);
mark *mark_find(const history *past, const weir_node *node, weir_event_kind kind, uint64_t serial);

/* ---- stains.c: the caller releases each stain. nullptr means a clean value. ---- */

void stains_see(history *past, const weir_event *event, place where); /* STARTING or FIRED. */
stain *stain_of_input(history *past, const weir_event *event, place where, int input);
stain *stain_of_output(const history *past, const weir_event *event, int output);
stain *stain_of_feed(const weir_edge *edge, weir_tensor *tensor);
void stain_release(stain *spots);
void stains_close(history *past);

/* ---- lineage.c ---- */

/* Counts an element as new at a hop, whose evidence is made at the first. */
void evidence_add(hop *at, const computation *made, int64_t element);
void evidence_free(evidence *shown);
lineage lineage_of(const stain *spots, int trail, int64_t element);
bool stain_covers(const stain *spots, int trail, int64_t element); /* Of a bad element. */
void lineages_release(lineages *pasts);

/* ---- stalls.c ---- */

void stalls_see(history *past, const weir_event *event, place where);
/* After the run: why a node never fired in an iteration, and why a frame was never entered. */
void tell_stall(history *past, const weir_node *node, place where);
void tell_unentered(history *past, const char *frame);

/* ---- tell.c ---- */

void tell(const char *words, ...);             /* As `say` does, on standard output. */
void tell_trail(const hop *trail, place from); /* `from` is the place that was last spoken of. */
void tell_stain(const stain *spots, const weir_tensor *tensor);

#endif
