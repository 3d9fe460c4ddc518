/* A host's locale must not change what the library reads or writes. */
#include <glob.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/uses.h"
#include "tests/test.h"

/* The graph in both forms, and the results or the error of each case. */
static char *transcribe(const char *path) {
  char *text;
  size_t size;
  weir_cases *cases;
  FILE *log = open_memstream(&text, &size);
  expect_ok(weir_cases_load(path, &cases));
  if (cases->load_error) fputs(cases->load_error->message, log);
  for (int form = WEIR_FORM_NATIVE; cases->graph && form <= WEIR_FORM_GRAPHDEF; form++)
    weir_status_free(weir_graph_write(cases->graph, form, log));
  for (int i = 0; cases->graph && i < cases->count; i++) {
    weir_status status = run_observed(cases->graph, cases->items[i].steps->request, log);
    if (status) fputs(status->message, log);
    weir_status_free(status);
  }
  weir_cases_destroy(cases);
  fclose(log);
  return text;
}

/* Turkish has a decimal comma, and its capital I is not that of i. Pashto's point is two bytes. */
TEST_EACH(results_are_the_same_in_any_locale, 2) {
  char folder[] = "/tmp/weir-test-XXXXXX", command[128];
  ck_assert(mkdtemp(folder) && !setenv("LOCPATH", folder, true));
  snprintf(command, sizeof command, "localedef %s %s/made",
           _i ? "-i ps_AF -f UTF-8" : "-i tr_TR -f ISO-8859-9", folder);
  ck_assert(!system(command) && setlocale(LC_ALL, "made")); /* NOLINT(bugprone-command-processor) */
  ck_assert_str_ne(localeconv()->decimal_point, ".");
  const locale_t plain_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  glob_t found;
  ck_assert(
      !glob("tests/cases/{ops,guards,native,exported/*}/*.json", GLOB_BRACE, nullptr, &found));
  for (size_t i = 0; i < found.gl_pathc; i++) {
    char *local = transcribe(found.gl_pathv[i]);
    uselocale(plain_locale);
    char *plain = transcribe(found.gl_pathv[i]);
    uselocale(LC_GLOBAL_LOCALE);
    ck_assert_msg(!strcmp(local, plain), "%s differs", found.gl_pathv[i]);
    free(local);
    free(plain);
  }
  globfree(&found);
  freelocale(plain_locale);
  snprintf(command, sizeof command, "rm -r %s", folder);
  ck_assert(!system(command)); /* NOLINT(bugprone-command-processor) */
}
