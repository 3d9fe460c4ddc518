#include "ops/sequence.h"

#include "tests/ops/harness.h"

enum { VERSIONS = 8, LONGEST = 700 };

typedef struct {
  weir_sequence sequence;
  weir_tensor *items[LONGEST];
} version;

static void expect_same(const version *model) {
  int64_t next = 0;
  for (int64_t i = 0; i < LONGEST; i++) {
    if (weir_sequence_get(&model->sequence, i) != model->items[i]) ck_abort_msg("get %d", (int)i);
    if (!model->items[i]) continue;
    if (weir_sequence_next(&model->sequence, &next) != model->items[i] || next++ != i)
      ck_abort_msg("next %d", (int)i);
  }
  ck_assert_ptr_null(weir_sequence_next(&model->sequence, &next));
}

TEST(changing_one_copy_never_disturbs_another) {
  static version versions[VERSIONS];
  weir_tensor *items[] = {index_scalar(0), index_scalar(1), index_scalar(2)};
  for (int step = 0; step < 4000; step++) {
    version *changed = &versions[random_below(VERSIONS)], other = versions[random_below(VERSIONS)];
    const int64_t choice = random_below(8), index = random_below(1 + step % LONGEST);
    if (choice == 0) {
      other.sequence = weir_sequence_copy(&other.sequence);
      weir_sequence_free(&changed->sequence);
      *changed = other;
    } else if (choice == 1 && changed->sequence.length) {
      expect_ok(weir_sequence_shorten(&changed->sequence));
      changed->items[changed->sequence.length] = nullptr;
    } else {
      expect_ok(
          weir_sequence_set(&changed->sequence, index, changed->items[index] = items[step % 3]));
    }
    expect_same(&versions[random_below(VERSIONS)]);
  }
  for (int i = 0; i < VERSIONS; i++) weir_sequence_free(&versions[i].sequence);
  ck_assert_int_eq(items[0]->references, 1);
}

TEST(a_far_item_takes_no_memory_for_those_before_it) {
  weir_sequence sequence = {};
  weir_tensor *item = index_scalar(1);
  int64_t index = 0;
  weir_set_memory_limit(1 << 16);
  expect_ok(weir_sequence_set(&sequence, INT32_MAX - 1, item));
  ck_assert(weir_sequence_next(&sequence, &index) == item && index == INT32_MAX - 1);
  expect_status(weir_sequence_set(&sequence, INT32_MAX, item), WEIR_RESOURCE_EXHAUSTED, "limit");
  weir_sequence_free(&sequence);
}
