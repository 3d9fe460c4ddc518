/* test.h: declares a test, which runs in a process of its own. Each file is one Check suite, named
 * by its path: CK_RUN_SUITE=core/tensor picks one, and CK_RUN_CASE picks a test by name. */
#ifndef WEIR_TESTS_TEST_H
#define WEIR_TESTS_TEST_H

#include <check.h>

#include "weir.h"

void register_test(const char *file, const TTest *test, int repeats);

/* Runs `repeats` times, with Check's `_i` counting from 0. */
#define TEST_EACH(name, repeats)                                                                 \
  static void name##_body(int _i);                                                               \
  START_TEST(name) { name##_body(_i); }                                                          \
  END_TEST                                                                                       \
  [[gnu::constructor]] static void register_##name() { register_test(__FILE__, name, repeats); } \
  static void name##_body([[maybe_unused]] int _i)
#define TEST(name) TEST_EACH(name, 1)

/* Both free the status. `text` must be part of the message. */
#define expect_ok(status) check_status(status, 0, nullptr, __FILE__, __LINE__)
#define expect_status(status, code, text) check_status(status, code, text, __FILE__, __LINE__)
void check_status(weir_status status, weir_code code, const char *text, const char *file, int line);

#endif
