/* blame.c: says, for each bad element of an output, which trails lead to it.
 *
 * Which bad inputs reach which elements of an output is found by experiment: the node's own kernel
 * runs again, with all bad elements but those of one trail replaced by 1. What is bad even when all
 * are replaced is born there. So Select, Slice, MatMul and the rest need no rules of their own. */
#include "why/blame.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROUTES = 4 };

bool has_dtype(const weir_tensor *tensor, unsigned set) {
  return tensor && WEIR_TYPE(weir_tensor_dtype(tensor)) & set;
}

bool is_bad(const weir_tensor *tensor) {
  return has_dtype(tensor, WEIR_FLOATS) && weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL) >= 0;
}

static stain *stain_create() {
  stain *spots = allocate(1, sizeof *spots);
  spots->references = 1;
  return spots;
}

stain *stain_retain(stain *spots) {
  if (spots) spots->references++;
  return spots;
}

void stain_release(stain *spots) {
  if (!spots || --spots->references) return;
  for (int i = 0; i < spots->count; i++) {
    hop_release(spots->trails[i]);
    lineages_release(spots->pasts[i]);
  }
  free(spots->labels);
  free(spots);
}

stain *stain_given(const weir_tensor *tensor, hop origin) {
  if (!is_bad(tensor)) return nullptr;
  stain *spots = stain_create();
  for (int64_t i = 0; i < weir_tensor_count(tensor); i++) {
    const unsigned kind = kind_at(tensor, i);
    if (kind) evidence_add(&origin, &(computation){.output = tensor}, i);
    origin.kinds |= kind;
  }
  spots->trails[spots->count++] = hop_after(nullptr, origin);
  return spots;
}

void add_suspects(inquiry *asked, int input, stain *spots) {
  for (int bit = 0; spots && bit < spots->count; bit++) {
    asked->vague |= spots->vague || asked->count == BORN;
    if (asked->count == BORN) break;
    const uint64_t born = spots->trails[bit]->origin->serial;
    int at = asked->count++;
    for (; at && asked->suspects[at - 1].trail->origin->serial > born; at--)
      asked->suspects[at] = asked->suspects[at - 1];
    asked->suspects[at] = (suspect){input, bit, stain_retain(spots), spots->trails[bit]};
  }
  stain_release(spots);
}

static bool covers(const suspect *one, int64_t element) {
  return stain_covers(one->spots, one->bit, element);
}

/* A copy in which every bad element is 1, but for those of `spared`. nullptr if memory is short. */
static weir_tensor *cleanse(weir_tensor *tensor, const suspect *spared) {
  static const union {
    uint16_t half;
    float single;
    double wide;
  } ones[] = {[WEIR_FLOAT16] = {0x3C00},
              [WEIR_BFLOAT16] = {0x3F80},
              [WEIR_FLOAT32] = {.single = 1},
              [WEIR_FLOAT64] = {.wide = 1}};
  if (!is_bad(tensor) || (spared && !spared->spots->labels)) return weir_tensor_retain(tensor);
  const weir_dtype dtype = weir_tensor_dtype(tensor);
  const size_t size = weir_dtype_size(dtype);
  const int64_t count = weir_tensor_count(tensor);
  weir_tensor *copy;
  weir_status_free(copy_numbers(tensor, &copy));
  if (!copy) return nullptr;
  char *data = weir_tensor_data(copy);
  for (int64_t i = 0; i < count; i++)
    if (kind_at(tensor, i) && !(spared && covers(spared, i)))
      memcpy(data + i * size, &ones[dtype], size);
  return copy;
}

weir_tensor **rerun(const weir_node *node, weir_tensor **inputs) {
  weir_tensor **outputs = allocate(node->output_count, sizeof *outputs);
  bool whole = true;
  for (int i = 0; i < node->input_count; i++) whole &= inputs[i] != nullptr;
  if (whole) weir_status_free(weir_node_compute(node, inputs, outputs));
  for (int i = 0; i < node->input_count; i++) weir_tensor_release(inputs[i]);
  free(inputs);
  return outputs;
}

/* The output with only suspect `k` spared, or with none for BORN. nullptr if that cannot be told.
 */
static const weir_tensor *experiment(inquiry *asked, int k) {
  const weir_node *node = asked->made.node;
  if (!asked->trials[k]) {
    weir_tensor **inputs = allocate(node->input_count, sizeof *inputs);
    for (int i = 0; i < node->input_count; i++)
      inputs[i] =
          cleanse(asked->made.inputs[i].tensor,
                  k < BORN && asked->suspects[k].input == i ? &asked->suspects[k] : nullptr);
    asked->trials[k] = rerun(node, inputs);
  }
  const weir_tensor *result = asked->trials[k][asked->output];
  if (result && weir_tensor_count(result) == weir_tensor_count(asked->made.output)) return result;
  asked->vague = true;
  return nullptr;
}

/* Sets, for each bad element of the output, a bit for each suspect that reaches it, or BORN. */
static void blame(inquiry *asked, uint16_t *blamed) {
  const weir_tensor *output = asked->made.output;
  const int64_t count = weir_tensor_count(output);
  const bool tries = asked->how == BY_EXPERIMENT && asked->count;
  const weir_tensor *clean =
      tries && origin_is_possible(asked->made.node) ? experiment(asked, BORN) : nullptr;
  uint16_t *nans = allocate(count, sizeof *nans); /* The suspects that make it NaN on their own. */
  for (int k = 0; k < asked->count && asked->how != BY_ANY_ROUTE; k++) {
    const suspect *one = &asked->suspects[k];
    const weir_tensor *alone = tries && asked->count > 1 ? experiment(asked, k) : nullptr;
    for (int64_t i = 0; i < count && (alone || !tries); i++) {
      const unsigned kind = kind_at(tries            ? alone
                                    : asked->updates ? asked->made.inputs[one->input].tensor
                                                     : output,
                                    i);
      blamed[i] |= (kind && (tries ? kind != kind_at(clean, i) : covers(one, i))) << k;
      nans[i] |= blamed[i] & (kind == WEIR_CHECK_NAN) << k;
    }
  }
  for (int64_t i = 0; i < count; i++) {
    const unsigned kind = kind_at(output, i);
    if (!kind)
      blamed[i] = 0;
    else if (kind == kind_at(clean, i) || asked->count < 1 ||
             (asked->how == BY_POSITION && !blamed[i]))
      blamed[i] = 1 << BORN;
    else if (kind == WEIR_CHECK_NAN && nans[i]) /* An infinity adds nothing to a NaN. */
      blamed[i] = nans[i];
    else if (!blamed[i]) /* It takes several together, as in the maximum of two infinities. */
      blamed[i] = (1 << asked->count) - 1;
  }
  free(nans);
}

/* The trails of `spots` that began at the node where `origin` did; with `exactly`, in that firing.
 */
static unsigned kin_of(const stain *spots, const hop *origin, bool exactly) {
  unsigned kin = 0;
  for (int i = 0; i < spots->count; i++) {
    const hop *other = spots->trails[i]->origin;
    kin |= (other->node == origin->node && other->kind == origin->kind &&
            other->detail == origin->detail && (!exactly || other->serial == origin->serial))
           << i;
  }
  return kin;
}

/* The past of element `i` of the output, which came from element `source` of a suspect. */
static lineage inherit(const inquiry *asked, const suspect *one, int64_t source, int64_t i) {
  const bool computes = asked->updates || asked->how == BY_EXPERIMENT;
  lineage past = source < 0 ? (lineage){-1} : lineage_of(one->spots, one->bit, source);
  if (!computes || kind_at(asked->made.output, i) != WEIR_CHECK_NAN) return past;
  const unsigned before =
      source < 0 ? one->trail->kinds : kind_at(asked->made.inputs[one->input].tensor, source);
  return before & WEIR_CHECK_NAN ? past : (lineage){past.born, asked->here.serial, i};
}

/* Gives a trail of `spots` lineages of its own, to be written. */
static lineage *own_pasts(stain *spots, int trail, int64_t count) {
  lineages *old = spots->pasts[trail];
  if (old && old->references == 1 && old->count == count) return old->of;
  lineages *own = allocate(1, sizeof *own + count * sizeof *own->of);
  *own = (lineages){1, count};
  for (int64_t i = 0; i < count; i++)
    own->of[i] = old && i < old->count ? old->of[i] : (lineage){i};
  lineages_release(old);
  return (spots->pasts[trail] = own)->of;
}

static void set_past(stain *spots, int trail, int64_t i, int64_t count, lineage past) {
  const lineage old = lineage_of(spots, trail, i);
  if (old.born != past.born || old.turner != past.turner || old.turned != past.turned)
    own_pasts(spots, trail, count)[i] = past;
}

/* Gives the elements that are blamed on suspect `k` their trail. An element that one node spoiled
 * several times keeps only the first of them, so a loop adds no trails. Past a few routes from one
 * birth, the rest join the first, and are not told apart. */
static void convict(inquiry *asked, const uint16_t *blamed, int k, stain *spots) {
  const suspect *one = k == BORN ? nullptr : &asked->suspects[k];
  hop added = asked->here;
  computation made = asked->made;
  if (!asked->updates && (asked->how != BY_EXPERIMENT || !origin_is_possible(added.node)))
    made.inputs = nullptr;
  if (!one) added.kind = added.node->op->role == WEIR_ROLE_CONST ? HOP_WRITTEN : HOP_MADE;
  const hop *origin = one ? one->trail->origin : &added;
  const unsigned kin = kin_of(spots, origin, false), same = kin_of(spots, origin, true);
  const bool joins = __builtin_popcount(same) >= MOST_ROUTES;
  const int trail = joins ? __builtin_ctz(same) : spots->count;
  const int64_t count = weir_tensor_count(made.output);
  int64_t *sources = one ? find_sources(asked, k) : nullptr;
  lineages *before = one && !joins ? one->spots->pasts[one->bit] : nullptr;
  if (before && before->count == count) (spots->pasts[trail] = before)->references++;
  for (int64_t i = 0; i < count; i++) {
    if (!(blamed[i] >> k & 1) || spots->labels[i] & kin || (one && sources[i] == NO_SOURCE))
      continue;
    const lineage past = joins ? (lineage){-1}
                         : one ? inherit(asked, one, sources[i], i)
                               : (lineage){i};
    if (!joins && (!one || past.turner == added.serial)) evidence_add(&added, &made, i);
    set_past(spots, trail, i, count, past);
    added.kinds |= kind_at(made.output, i);
    spots->labels[i] |= 1U << trail;
  }
  free(sources);
  if (joins) return;
  if (added.kinds) {
    spots->trails[spots->count++] = hop_after(one ? one->trail : nullptr, added);
    return;
  }
  lineages_release(spots->pasts[trail]);
  spots->pasts[trail] = nullptr;
}

/* A list or a stack has one stain for all its items. */
static void pool_suspects(inquiry *asked, stain *spots) {
  for (int k = 0; k < asked->count; k++) {
    hop *previous = asked->suspects[k].trail, added = asked->here;
    added.kinds = previous->kinds;
    asked->vague |= spots->count && !kin_of(spots, previous->origin, true);
    if (!kin_of(spots, previous->origin, false))
      spots->trails[spots->count++] = hop_after(previous, added);
  }
}

stain *conclude(inquiry *asked) {
  stain *spots = stain_create();
  if (has_dtype(asked->made.output, WEIR_FLOATS)) {
    const int64_t count = weir_tensor_count(asked->made.output);
    uint16_t *blamed = allocate(count, sizeof *blamed), any = 0;
    spots->labels = allocate(count, sizeof *spots->labels);
    blame(asked, blamed);
    for (int64_t i = 0; i < count; i++) any |= blamed[i];
    for (int k = 0; k < MAX_TRAILS; k++)
      if (any >> k & 1) convict(asked, blamed, k, spots);
    free(blamed);
  } else {
    pool_suspects(asked, spots);
  }
  if (spots->count < 2) {
    free(spots->labels);
    spots->labels = nullptr;
  }
  spots->vague = asked->vague;
  if (spots->count) return spots;
  stain_release(spots);
  return nullptr;
}

static void release_outputs(const weir_node *node, weir_tensor **outputs) {
  for (int i = 0; outputs && i < node->output_count; i++) weir_tensor_release(outputs[i]);
  free(outputs);
}

void inquiry_close(inquiry *asked) {
  for (int k = 0; k < asked->count; k++) {
    stain_release(asked->suspects[k].spots);
    release_outputs(asked->made.node, asked->trials[k]);
    release_outputs(asked->made.node, asked->traces[k][0]);
    release_outputs(asked->made.node, asked->traces[k][1]);
  }
  if (asked->count) release_outputs(asked->made.node, asked->trials[BORN]);
}
