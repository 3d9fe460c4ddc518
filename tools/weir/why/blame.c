/* blame.c: says, for each bad element of an output, which trails lead to it.
 *
 * Which bad inputs reach which elements of an output is found by experiment: the node's own kernel
 * runs again, with all bad elements but those of one trail replaced by 1. What is bad even when all
 * are replaced is born there. So Select, Slice, MatMul and the rest need no rules of their own. */
#include "why/blame.h"

#include <stdlib.h>
#include <string.h>

bool has_dtype(const weir_tensor *tensor, unsigned set) {
  return tensor && WEIR_TYPE(weir_tensor_dtype(tensor)) & set;
}

bool is_bad(const weir_tensor *tensor) {
  return has_dtype(tensor, WEIR_FLOATS) && weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL) >= 0;
}

static stain *stain_create(void) {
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
  while (spots->count) hop_release(spots->trails[--spots->count]);
  free(spots->labels);
  free(spots);
}

/* "log(0) at [2] is -inf", or without inputs "nan at [2]". NULL if memory is short. */
static char *describe(const computation *made, int64_t element) {
  char *words = NULL;
  FILE *stream = open_memstream(&words, &(size_t){0});
  if (!stream) return NULL;
  if (made->inputs) {
    put_origin(stream, made, element);
    fputs(" is ", stream);
    put_element(stream, made->output, element);
  } else {
    put_element_at(stream, made->output, element);
  }
  fclose(stream);
  return words;
}

stain *stain_given(const weir_tensor *tensor, hop origin) {
  if (!is_bad(tensor)) return NULL;
  stain *spots = stain_create();
  for (int64_t i = 0; i < weir_tensor_count(tensor); i++) origin.kinds |= kind_at(tensor, i);
  origin.words = describe(&(computation){.output = tensor},
                          weir_tensor_find_first(tensor, WEIR_CHECK_ABNORMAL));
  spots->trails[spots->count++] = hop_after(NULL, origin);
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
  return !one->spots->labels || one->spots->labels[element] >> one->bit & 1;
}

/* A copy in which every bad element is 1, but for those of `spared`. NULL if memory is short. */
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
  weir_status_free(weir_tensor_create(dtype, weir_tensor_shape(tensor), &copy));
  if (!copy) return NULL;
  char *data = memcpy(weir_tensor_data(copy), weir_tensor_data(tensor), count * size);
  for (int64_t i = 0; i < count; i++)
    if (kind_at(tensor, i) && !(spared && covers(spared, i)))
      memcpy(data + i * size, &ones[dtype], size);
  return copy;
}

/* What the outputs would be with no bad inputs but `spared`. Each is NULL if the kernel fails. */
static weir_tensor **rerun(const computation *made, const suspect *spared) {
  const weir_node *node = made->node;
  weir_tensor **inputs = allocate(node->input_count, sizeof *inputs);
  weir_tensor **outputs = allocate(node->output_count, sizeof *outputs);
  bool whole = true;
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = cleanse(made->inputs[i].tensor, spared && spared->input == i ? spared : NULL);
    whole &= inputs[i] != NULL;
  }
  if (whole) weir_status_free(weir_node_compute(node, inputs, outputs));
  for (int i = 0; i < node->input_count; i++) weir_tensor_release(inputs[i]);
  free(inputs);
  return outputs;
}

/* The output with only suspect `k` spared, or with none for BORN. NULL if that cannot be told. */
static const weir_tensor *experiment(inquiry *asked, int k) {
  if (!asked->trials[k])
    asked->trials[k] = rerun(&asked->made, k == BORN ? NULL : &asked->suspects[k]);
  const weir_tensor *result = asked->trials[k][asked->output];
  if (result && weir_tensor_count(result) == weir_tensor_count(asked->made.output)) return result;
  asked->vague = true;
  return NULL;
}

/* Sets, for each bad element of the output, a bit for each suspect that reaches it, or BORN. */
static void blame(inquiry *asked, uint16_t *blamed) {
  const weir_tensor *output = asked->made.output;
  const int64_t count = weir_tensor_count(output);
  const bool tries = asked->how == BY_EXPERIMENT && asked->count;
  const weir_tensor *clean =
      tries && origin_is_possible(asked->made.node) ? experiment(asked, BORN) : NULL;
  for (int k = 0; k < asked->count && asked->how != BY_ANY_ROUTE; k++) {
    const suspect *one = &asked->suspects[k];
    const weir_tensor *alone = tries && asked->count > 1 ? experiment(asked, k) : NULL;
    for (int64_t i = 0; i < count && (alone || !tries); i++) {
      const unsigned kind = kind_at(tries            ? alone
                                    : asked->updates ? asked->made.inputs[one->input].tensor
                                                     : output,
                                    i);
      blamed[i] |= (kind && (tries ? kind != kind_at(clean, i) : covers(one, i))) << k;
    }
  }
  for (int64_t i = 0; i < count; i++) {
    const unsigned kind = kind_at(output, i);
    if (!kind)
      blamed[i] = 0;
    else if (kind == kind_at(clean, i) || !asked->count ||
             (asked->how == BY_POSITION && !blamed[i]))
      blamed[i] = 1 << BORN;
    else if (!blamed[i]) /* It takes several together, as in the maximum of two infinities. */
      blamed[i] = (1 << asked->count) - 1;
  }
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

/* Gives the elements that are blamed on suspect `k` their trail. An element that one node spoiled
 * several times keeps only the first of them, so a loop adds no trails. */
static void convict(const inquiry *asked, const uint16_t *blamed, int k, stain *spots) {
  hop *previous = k == BORN ? NULL : asked->suspects[k].trail, added = asked->here;
  const bool computes =
      asked->updates || (asked->how == BY_EXPERIMENT && origin_is_possible(added.node));
  if (!previous) added.kind = added.node->op->role == WEIR_ROLE_CONST ? HOP_WRITTEN : HOP_MADE;
  const hop *origin = previous ? previous->origin : &added;
  const unsigned kin = kin_of(spots, origin, false), same = kin_of(spots, origin, true);
  const int64_t count = weir_tensor_count(asked->made.output);
  int64_t shown = -1;
  for (int64_t i = 0; i < count; i++) {
    if (!(blamed[i] >> k & 1) || spots->labels[i] & kin) continue;
    const unsigned kind = kind_at(asked->made.output, i);
    if (!added.kinds || (previous && kind & ~added.kinds & WEIR_CHECK_NAN)) shown = i;
    added.kinds |= kind;
    spots->labels[i] |= same ? same : 1U << spots->count;
  }
  if (same || shown < 0) return;
  computation made = asked->made;
  if (!computes) made.inputs = NULL;
  if (!previous || (computes && added.kinds & ~previous->kinds & WEIR_CHECK_NAN))
    added.words = describe(&made, shown);
  spots->trails[spots->count++] = hop_after(previous, added);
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
    spots->labels = NULL;
  }
  spots->vague = asked->vague;
  if (spots->count) return spots;
  stain_release(spots);
  return NULL;
}

void inquiry_close(inquiry *asked) {
  while (asked->count) stain_release(asked->suspects[--asked->count].spots);
  for (int k = 0; k < MAX_TRAILS; k++) {
    for (int i = 0; asked->trials[k] && i < asked->made.node->output_count; i++)
      weir_tensor_release(asked->trials[k][i]);
    free(asked->trials[k]);
  }
}
