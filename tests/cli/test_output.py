"""-o, which every verb that takes it handles alike."""

import os
import resource

import numpy as np

from support import WeirTest, node


class Output(WeirTest):
    def setUp(self):
        super().setUp()
        self.source = self.graph(node("big", "Const", value=list(range(1 << 18))))
        self.whole = self.weir("convert", self.source).stdout

    def test_a_link_and_a_mode_survive(self):
        target = self.folder / self.write("target", "old")
        target.chmod(0o640)
        (self.folder / "link").symlink_to("target")
        self.weir("convert", self.source, "-o", "link")
        self.assertTrue(target.read_text() == self.whole)
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)

    def test_a_new_file_follows_the_umask(self):
        self.weir("convert", self.source, "-o", "new", umask=0o027)
        self.assertEqual((self.folder / "new").stat().st_mode & 0o777, 0o640)

    def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(self):
        limit = (1 << 20, 1 << 20)
        done = self.weir("convert", self.source, "-o", self.write("kept", "old"), status=1,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
        self.assertIn("cannot write", done.stderr)
        self.assertEqual((self.folder / "kept").read_text(), "old")
        self.assertEqual(sorted(os.listdir(self.folder)), ["graph.json", "kept"])

    def test_each_verb_names_the_file_that_it_could_not_write(self):
        for verb in "convert", "dot", "view":
            done = self.weir(verb, self.graph(node("x", "Neg", 1)), "-o", "/dev/full", status=1)
            self.assertIn("cannot write '/dev/full': No space left", done.stderr)

    def test_a_missing_folder_is_named(self):
        self.assertIn("'no/file'", self.weir("convert", self.source, "-ono/file", status=2).stderr)

    def test_an_input_is_not_overwritten_under_any_name(self):
        np.save(self.folder / "w.npy", np.ones(2))
        graph = self.graph(node("w", "Const", value={"file": "w.npy"}))
        (self.folder / "alias").symlink_to(graph)
        for path in ("./graph.json", "alias", "w.npy"):
            with self.subTest(path):
                done = self.weir("convert", graph, "-o", path, status=2)
                self.assertIn("is an input", done.stderr)
