"""The example programs, which are built beside weir."""

import subprocess
import sys
import unittest

from support import PATIENCE, ROOT, WEIR


def output(*command):
    return subprocess.check_output(command, text=True, timeout=PATIENCE)


class Examples(unittest.TestCase):
    def test_run_graph(self):
        self.assertEqual(output(WEIR.with_name("example-run_graph")), "2 3\ndead\n")

    def test_add_op(self):
        self.assertEqual(output(WEIR.with_name("example-add_op")), "[-0.5  0.   3. ]\n")

    def test_host_loop(self):
        self.assertEqual(output(WEIR.with_name("example-host_loop")),
                         "tick 1\ntick 2\ntick 3\nCancelled\n")

    def test_stream(self):
        self.assertEqual(output(sys.executable, ROOT / "examples/stream.py", WEIR),
                         "1.5: total 1.5\n2: total 3.5\nnan: refused by checked\n4: total 7.5\n")

    def test_the_header_is_cpp_too(self):
        self.assertEqual(output("c++", "-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                                "-fsyntax-only", f"-I{ROOT}/include",
                                ROOT / "tests/install/user.cpp"), "")

    def test_the_header_suits_old_and_new_c_and_cpp(self):
        for language, standard in ("c", "c11"), ("c++", "c++11"), ("c++", "c++23"):
            self.assertEqual(output("cc", "-x", language, f"-std={standard}", "-Wall", "-Wextra",
                                    "-Wpedantic", "-Werror", "-fsyntax-only",
                                    ROOT / "include/weir.h"), "")
