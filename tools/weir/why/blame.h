/* blame.h: from the stains of a node's inputs to that of one output. */
#ifndef WEIR_TOOLS_WHY_BLAME_H
#define WEIR_TOOLS_WHY_BLAME_H

#include "origin.h"
#include "why/history.h"

enum { BORN = MAX_TRAILS - 1 }; /* The bit for elements that go bad at the node itself. */

/* The bad elements of one input that came by one trail. */
typedef struct {
  int input, bit;
  stain *spots;
  hop *trail;
} suspect;

typedef enum {
  BY_EXPERIMENT,
  BY_POSITION, /* Each element comes from the same position in the inputs. */
  BY_ANY_ROUTE /* There is no telling, as for a list. */
} method;

typedef struct {
  computation made;
  hop here; /* What each trail gains. */
  int output;
  method how;
  suspect suspects[BORN]; /* The earliest born first. */
  int count;
  weir_tensor **trials[MAX_TRAILS]; /* By suspect: the outputs of its experiment, once made. */
  weir_tensor **traces[BORN][2];    /* Likewise, with its elements numbered, for each pass. */
  bool vague;
  bool updates; /* It adds to a variable, whose old value is input 0. */
} inquiry;

void add_suspects(inquiry *asked, int input, stain *spots); /* Takes the stain over. */
stain *conclude(inquiry *asked);                            /* Gives the stain of `made.output`. */
void inquiry_close(inquiry *asked);
stain *stain_given(const weir_tensor *tensor, hop origin); /* For a value that was not computed. */
stain *stain_retain(stain *spots);

/* Runs the node's kernel again, and releases `inputs`. Each output is nullptr if that fails. */
weir_tensor **rerun(const weir_node *node, weir_tensor **inputs);

/* lineage.c: by bad element of the output, which one of suspect `k` it came from. The caller frees
 * them. */
enum { NO_SOURCE = -1, UNKNOWN_SOURCE = -2 };
int64_t *find_sources(inquiry *asked, int k);

/* Both take nullptr. */
bool has_dtype(const weir_tensor *tensor, unsigned set);
bool is_bad(const weir_tensor *tensor);

#endif
