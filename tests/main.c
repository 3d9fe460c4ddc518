/* main.c: runs every test. It must not start libuv's pool, which does not survive a fork. */
#include <string.h>

#include "tests/test.h"

static SRunner *runner;

static Suite *suite_of(const char *file) {
  static char names[256][64];
  static int count;
  static const char *latest_file;
  static Suite *latest;
  if (latest_file && !strcmp(latest_file, file)) return latest;
  const char *path = file;
  for (const char *found = file; (found = strstr(found, "tests/"));)
    path = found += strlen("tests/");
  char *name = names[count++];
  snprintf(name, sizeof *names, "%.*s", (int)(strlen(path) - strlen(".c")), path);
  latest_file = file;
  latest = suite_create(name);
  if (!runner) runner = srunner_create(nullptr);
  srunner_add_suite(runner, latest);
  return latest;
}

void register_test(const char *file, const TTest *test, int repeats) {
  TCase *test_case = tcase_create(test->name);
  tcase_set_timeout(test_case, 120); /* Only to end a hang: no test is about speed. */
  tcase_add_loop_test(test_case, test, 0, repeats);
  suite_add_tcase(suite_of(file), test_case);
}

void check_status(weir_status status, weir_code code, const char *text, const char *file,
                  int line) {
  if (!status && code) ck_abort_msg("%s:%d: no error, want '%s'", file, line, text);
  if (status && (status->code != code || !strstr(status->message, text)))
    ck_abort_msg("%s:%d: got %s '%.2000s', want '%s'", file, line, weir_code_name(status->code),
                 status->message, code ? text : "success");
  weir_status_free(status);
}

int main() {
  srunner_run_all(runner, CK_ENV);
  const int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  return failed || !run;
}
