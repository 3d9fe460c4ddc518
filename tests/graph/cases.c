#include <unistd.h>

#include "tests/graph/graphs.h"

#define GRAPH                                                                                   \
  "{`nodes`: [{`name`: `x`, `op`: `Placeholder`}, {`name`: `y`, `op`: `Neg`, `inputs`: [`x`]}," \
  " {`name`: `n`, `op`: `Placeholder`, `attrs`: {`dtype`: `int64`}}],"                          \
  " `feed`: {`x`: 1, `n`: 2}, `fetch`: [`n`],\n`cases`: ["

static weir_cases *load_cases(const char *list) {
  char path[] = "/tmp/weir-cases-XXXXXX";
  const int file = mkstemp(path);
  dprintf(file, "%s", quoted(GRAPH));
  dprintf(file, "%s]}", quoted(list));
  close(file);
  weir_cases *cases;
  weir_status status = weir_cases_load(path, &cases);
  unlink(path);
  expect_ok(status);
  return cases;
}

TEST(a_step_takes_defaults_from_its_case_and_its_file) {
  weir_cases *cases = load_cases(
      "{},\n{`name`: `two`, `doc`: `why`, `feed`: {`x:0`: 5}, `rtol`: 0.5, `steps`: [{},"
      " {`feed`: {`n`: `dead`}, `rtol`: 0, `fetch`: [`x`, `y`], `expect`: {`y`: -5}}]}");
  const weir_case *two = &cases->items[1];
  ck_assert(cases->count == 2 && two->step_count == 2 && two->line == 3);
  ck_assert_str_eq(cases->items[0].name, "case 1");
  ck_assert_str_eq(two->doc, "why");
  const weir_request *first = two->steps[0].request, *second = two->steps[1].request;
  ck_assert(first->feed_count == 2 && first->fetch_count == 1 && two->steps[0].rtol == 0.5);
  expect_tensor(first->feeds[0], "float32 5");
  ck_assert(!second->feeds[0] && second->fetch_count == 2 && two->steps[1].rtol == 0);
  ck_assert_str_eq(second->fetches[0], "y");
  expect_tensor(two->steps[1].claims[0].tokens[0].tensor, "float32 -5");
  weir_cases_destroy(cases);
}

static const char *const bad_cases[][2] = {
    {"7", "expected an object"},
    {"{`expcet`: {}}", "did you mean 'expect'?"},
    {"{`name`: 7}", "\"name\": expected a string"},
    {"{`expect`: [1]}", "an object of names and values"},
    {"{`expect`: {`y`: 1, `y`: 2}}", "'y' is given twice"},
    {"{`expect`: {`zz`: 1}}", "'zz'"},
    {"{`feed`: {`zz`: 1}, `error`: {}}", "'zz'"},
    {"{`fetch`: [`zz`], `error`: {}}", "'zz'"},
    {"{`fired`: {`zz`: 0}}", "'zz'"},
    {"{`fired`: {`y:0`: 0}}", "write just 'y'"},
    {"{`fetch`: `y`}", "a list of names"},
    {"{`rtol`: -1}", "0 or more"},
    {"{`error`: {`message`: `a`}}", "unknown key 'message'"},
    {"{`error`: {}, `load_error`: {}}", "cannot both hold"},
    {"{`steps`: []}", "one run or more"},
    {"{`steps`: [{}], `expect`: {}}", "belongs in a step"},
    {"{`steps`: [{}, {`steps`: [{}]}]}", "step 2: a step cannot have"},
};

TEST_EACH(a_malformed_case_spoils_no_other, WEIR_LENGTH(bad_cases)) {
  char list[128];
  snprintf(list, sizeof list, "%s, {`fetch`: [`y`]}", bad_cases[_i][0]);
  weir_cases *cases = load_cases(list);
  const weir_case *bad = &cases->items[0];
  ck_assert(bad->fault && !bad->step_count);
  ck_assert_msg(strstr(bad->fault->message, bad_cases[_i][1]), "%s", bad->fault->message);
  ck_assert_str_eq(cases->items[1].steps[0].request->fetches[0], "y");
  weir_cases_destroy(cases);
}

static const struct {
  const char *before, *key, *name, *json, *after;
} edits[] = {
    {"{}", "expect", "y", "1", "{`expect`: {`y`: 1}}"},
    {"{`name`:`a` }", "error", nullptr, "{}", "{`name`:`a`, `error`: {} }"},
    {"{\r\n\t`name`: `a`\r\n}", "doc", nullptr, "1", "{\r\n\t`name`: `a`,\r\n\t`doc`: 1\r\n}"},
    {"{`expect` : {`x`:1.0,`\\u0079`:[2 ] }}", "expect", "y", "3",
     "{`expect` : {`x`:1.0,`\\u0079`:3 }}"},
    {"{`expect`: {`x`: 1}}", "expect", "\"", "2", "{`expect`: {`x`: 1, `\\``: 2}}"},
    {"{ `error`: {} , `name`: `a`}", "error", nullptr, nullptr, "{ `name`: `a`}"},
    {"{`name`: `a`,\n `error`: {}, `doc`: ``}", "error", nullptr, nullptr,
     "{`name`: `a`, `doc`: ``}"},
    {"{ `error`: {} }", "error", nullptr, nullptr, "{ }"},
    {"{`name`: `error`}", "error", nullptr, nullptr, "{`name`: `error`}"},
};

TEST_EACH(an_edit_changes_nothing_else, WEIR_LENGTH(edits)) {
  char written[512] = "", wanted[512];
  weir_cases *cases = load_cases(edits[_i].before);
  expect_ok(
      weir_cases_set(cases, cases->items[0].steps, edits[_i].key, edits[_i].name, edits[_i].json));
  FILE *stream = fmemopen(written, sizeof written, "w");
  weir_cases_write(cases, stream);
  fclose(stream);
  snprintf(wanted, sizeof wanted, "%s%s]}", GRAPH, edits[_i].after);
  ck_assert_str_eq(written, quoted(wanted));
  weir_cases_destroy(cases);
}

TEST(an_answer_gives_outputs_by_fetch_and_counts_by_claim) {
  weir_cases *cases = load_cases("{`expect`: {`n`: 1, `y`: 2}, `fired`: {`x`: 0, `y`: 1}}");
  const weir_case_step *step = cases->items[0].steps;
  weir_answer *answer;
  expect_ok(weir_answer_parse(
      step,
      quoted("{`id`: 1, `fired`: {`y`: 4}, `outputs`: {`y`: `dead`,"
             " `n`: {`dtype`: `int64`, `shape`: [], `values`: [9007199254740993]}}}"),
      &answer));
  expect_tensor(answer->outputs[0].tensor, "int64 `9007199254740993`");
  ck_assert(answer->outputs[1].state == WEIR_DEAD && !answer->fired[2] && answer->fired[3] == 4);
  weir_answer_destroy(answer);
  expect_status(weir_answer_parse(step, quoted("{`outputs`: {`n`: 1}}"), &answer),
                WEIR_INVALID_ARGUMENT, "output 'n'");
  expect_status(weir_answer_parse(step, quoted("{`error`: {`code`: `Aborted`}}"), &answer),
                WEIR_INVALID_ARGUMENT, "no \"fired\" counts");
  weir_cases_destroy(cases);
}
