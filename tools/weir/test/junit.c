/* junit.c: the verdicts as JUnit's XML, with a suite for each file. */
#include <stdlib.h>
#include <string.h>

#include "test.h"

/* An element's figures come ahead of its content, which therefore waits in a draft. */
typedef struct group {
  draft content;
  int tests, failures, skipped;
  double seconds;
} group;

static group whole, suite;
static char *suite_path;

/* Writes up to `length` bytes of text that put_text has made free of control characters. */
static void put_xml(FILE *stream, const char *text, size_t length) {
  for (const char *at = text; at < text + length; at++) {
    if (!strncmp(at, "\xEF\xBF\xBE", 3) || !strncmp(at, "\xEF\xBF\xBF", 3)) { /* Not in XML. */
      fputs("\uFFFD", stream);
      at += 2;
    } else if (strchr("<>&\"", *at)) {
      fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;", stream);
    } else {
      fputc(*at, stream);
    }
  }
}

static void put_attribute(FILE *stream, const char *name, const char *value) {
  draft safe;
  put_text(draft_open(&safe), value);
  draft_close(&safe);
  fprintf(stream, " %s=\"", name);
  put_xml(stream, safe.text, safe.length);
  fputc('"', stream);
  free(safe.text);
}

static FILE *content_of(group *self) {
  return self->content.stream ? self->content.stream : draft_open(&self->content);
}

static void put_group(FILE *stream, const char *tag, const char *name, group *self) {
  content_of(self);
  fprintf(stream, "<%s", tag);
  put_attribute(stream, "name", name);
  fprintf(
      stream, " tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n%s</%s>\n",
      self->tests, self->failures, self->skipped, self->seconds, draft_close(&self->content), tag);
  free(self->content.text);
  *self = (group){};
}

static void end_suite() {
  if (!suite_path) return;
  whole.tests += suite.tests;
  whole.failures += suite.failures;
  whole.skipped += suite.skipped;
  whole.seconds += suite.seconds;
  put_group(content_of(&whole), "testsuite", suite_path, &suite);
  free(suite_path);
  suite_path = nullptr;
}

void junit_add(const char *path, const weir_case *one, double seconds, verdict found,
               const char *why) {
  if (suite_path && strcmp(suite_path, path) != 0) end_suite();
  if (!suite_path) suite_path = needed(strdup(path));
  suite.tests++;
  suite.failures += found == FAILED;
  suite.skipped += found == SKIPPED;
  suite.seconds += seconds;
  FILE *stream = content_of(&suite);
  fputs("  <testcase", stream);
  put_attribute(stream, "name", one->name);
  put_attribute(stream, "classname", path);
  put_attribute(stream, "file", path);
  fprintf(stream, " line=\"%d\" time=\"%.6f\"%s", one->line, seconds,
          found == PASSED ? "/>\n" : ">");
  if (found == SKIPPED)
    fputs("<skipped message=\"a runner gives no history\"/></testcase>\n", stream);
  if (found != FAILED) return;
  fputs("<failure message=\"", stream);
  put_xml(stream, why, strcspn(why, "\n"));
  fputs("\">", stream);
  put_xml(stream, why, strlen(why));
  fputs("</failure></testcase>\n", stream);
}

weir_status junit_write(const char *path) {
  output_file file;
  end_suite();
  WEIR_TRY(output_open(&file, path));
  fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", file.stream);
  put_group(file.stream, "testsuites", "weir", &whole);
  return output_close(&file, WEIR_OK);
}
