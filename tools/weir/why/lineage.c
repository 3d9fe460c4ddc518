/* lineage.c: which element of an input a bad element came from, so that an answer quotes only
 * elements that reached the node in question. */
#include <stdlib.h>
#include <string.h>

#include "why/blame.h"

void evidence_add(hop *at, const computation *made, int64_t element) {
  if (!at->shown) {
    const int count = made->inputs ? made->node->input_count : 0;
    evidence *shown = at->shown = allocate(1, sizeof *shown + count * sizeof *shown->inputs);
    shown->made = (computation){made->node, count ? shown->inputs : nullptr,
                                weir_tensor_retain((weir_tensor *)made->output)};
    for (int i = 0; i < count; i++)
      shown->inputs[i].tensor = weir_tensor_retain(made->inputs[i].tensor);
  }
  int64_t *first = &at->shown->firsts[kind_index(kind_at(made->output, element))];
  if (!*first) *first = element + 1;
  at->shown->count++;
}

void evidence_free(evidence *shown) {
  if (!shown) return;
  for (int i = 0; shown->made.inputs && i < shown->made.node->input_count; i++)
    weir_tensor_release(shown->inputs[i].tensor);
  weir_tensor_release((weir_tensor *)shown->made.output);
  free(shown);
}

lineage lineage_of(const stain *spots, int trail, int64_t element) {
  return spots->pasts[trail] ? spots->pasts[trail]->of[element] : (lineage){element};
}

bool stain_covers(const stain *spots, int trail, int64_t element) {
  return !spots->labels || spots->labels[element] >> trail & 1;
}

void lineages_release(lineages *pasts) {
  if (pasts && !--pasts->references) free(pasts);
}

/* A kernel that only moves elements also moves numbers that stand in their place. These have 32
 * bits, so a dtype of 16 takes two passes. Returns whether it worked. */
static bool trace_moves(inquiry *asked, int k, int64_t *sources) {
  const computation *made = &asked->made;
  const weir_tensor *input = made->inputs[asked->suspects[k].input].tensor;
  const size_t size = weir_dtype_size(weir_tensor_dtype(input)), part = size < 4 ? size : 4;
  const int64_t count = weir_tensor_count(input), moved = weir_tensor_count(made->output);
  if (count > UINT32_MAX) return false;
  for (size_t pass = 0; pass < 4 / part; pass++) {
    if (!asked->traces[k][pass]) {
      weir_tensor *numbered, **inputs = allocate(made->node->input_count, sizeof *inputs);
      weir_status_free(copy_numbers(input, &numbered));
      for (uint32_t i = 0; numbered && i < count; i++)
        memcpy((char *)weir_tensor_data(numbered) + i * size, (char *)&i + pass * part, part);
      for (int i = 0; i < made->node->input_count; i++)
        inputs[i] =
            i == asked->suspects[k].input ? numbered : weir_tensor_retain(made->inputs[i].tensor);
      asked->traces[k][pass] = rerun(made->node, inputs);
    }
    const weir_tensor *result = asked->traces[k][pass][asked->output];
    if (!result || weir_tensor_count(result) != moved) return false;
    for (int64_t i = 0; i < moved; i++) {
      uint32_t number = (uint32_t)sources[i];
      memcpy((char *)&number + pass * part, (char *)weir_tensor_data(result) + i * size, part);
      sources[i] = number;
    }
  }
  for (int64_t i = 0; i < moved; i++)
    if (sources[i] >= count) sources[i] = UNKNOWN_SOURCE;
  return true;
}

int64_t *find_sources(inquiry *asked, int k) {
  const computation *made = &asked->made;
  const suspect *one = &asked->suspects[k];
  const int64_t count = weir_tensor_count(made->output);
  int64_t *sources = allocate(count, sizeof *sources);
  bool found = false;
  if (asked->how == BY_EXPERIMENT && origin_is_exact(made->node)) {
    weir_status status = origin_sources(made, one->input, one->spots->labels, one->bit, sources);
    found = !status;
    weir_status_free(status);
  } else if (asked->how == BY_EXPERIMENT && !origin_is_possible(made->node)) {
    found = trace_moves(asked, k, sources);
  }
  for (int64_t i = 0; !found && i < count; i++)
    sources[i] = asked->how == BY_POSITION ? i : UNKNOWN_SOURCE;
  return sources;
}
