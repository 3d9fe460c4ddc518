"""weir run: feeds, fetches, results, limits and the files that it writes."""

import os
import resource
import signal

import numpy as np

from support import ROOT, WeirTest, counting_loop, node

SAFE_LOG = ROOT / "examples/safe_log.json"
ENDLESS = counting_loop(2**53)


def tensor(dtype, shape, values):
    return {"dtype": dtype, "shape": shape, "values": values}


class Results(WeirTest):
    def test_json_keys_are_spelled_as_they_were_asked_for(self):
        fetches = ["out:0", "join:value_index", "^gate", "log"]
        result = self.weir_json("run", SAFE_LOG, "--feed", 'x=[1, "nan"]',
                                *(f"--fetch={name}" for name in fetches))
        self.assertEqual(result, {"outputs": {
            "out:0": tensor("float32", [2], [0, 0]), "join:value_index": tensor("int32", [], [0]),
            "^gate": "live", "log": "dead"}})

    def test_plain_gives_nested_arrays_and_null(self):
        done = self.weir("run", SAFE_LOG, "--feed", "x=[1]", "--plain")
        self.assertRegex(done.stdout, r'^{"outputs": {"out": \[0(\.0)?\], "zeros": null}}\n$')

    def test_a_repeated_fetch_is_shown_once(self):
        for form in ([], ["--json"]):
            done = self.weir("run", SAFE_LOG, *["--fetch=zeros", "--fetch=ok"] * 2, *form)
            self.assertEqual((done.stdout.count("zeros"), done.stdout.count("ok")), (1, 1))

    def test_people_get_rows_with_dtype_and_shape(self):
        graph = self.graph(node("m", "Const", value=[[1, 2], [30, 4]], dtype="int32"),
                           node("s", "Const", value=True))
        self.assertEqual(self.weir("run", graph).stdout,
                         "m: int32[2,2] =\n[[ 1  2]\n [30  4]]\ns: bool = true\n")

    def test_a_failed_run_names_its_node_and_still_counts(self):
        result = self.weir_json("run", SAFE_LOG, "--feed", "x=[0]", "--stats", status=1)
        self.assertEqual(result["error"]["node"], "out")
        self.assertEqual((result["fired"]["log"], result["fired"]["zeros"]), (1, 0))
        done = self.weir("run", SAFE_LOG, "--feed", "x=[0]", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("weir: InvalidArgument at node 'out': after log", done.stderr)

    def test_stats_list_every_node(self):
        graph = self.graph(*counting_loop(3), node("unused", "NoOp"), fetch=["done"])
        self.assertEqual(self.weir_json("run", graph, "--stats")["fired"], {
            "enter": 1, "i": 4, "more": 4, "gate": 4, "step": 3, "next": 3, "done": 1, "unused": 0})

    def test_print_goes_to_standard_error(self):
        graph = self.graph(node("p", "Print", 1, 7, message="seen \x1b[2J"))
        done = self.weir("run", graph, "--json")
        self.assertEqual(len(done.stdout.splitlines()), 1)
        self.assertEqual(done.stderr, "seen \\033[2J[7]\n")

    def test_names_cannot_steer_a_terminal(self):
        graph = self.graph(node("é\x1b[2J\n\u009b\u202e名", "NoOp"))
        self.assertEqual(self.weir("run", graph).stdout,
                         "^é\\x1b[2J\\n\\xc2\\x9b\\xe2\\x80\\xae名: live\n")

    def test_colour_is_for_terminals_and_honours_no_color(self):
        self.assertIn("\x1b[1mout", self.start_on_terminal("run", SAFE_LOG).read_until())
        self.assertNotIn("\x1b", self.start_on_terminal("run", SAFE_LOG, NO_COLOR="1").read_until())


class Feeds(WeirTest):
    def outputs(self, *arguments, **options):
        return self.weir_json("run", *arguments, "--plain", **options)["outputs"]

    def test_a_feed_is_laid_over_the_sample_output_by_output(self):
        graph = self.graph(node("a", "Placeholder"), node("b=c", "Placeholder"),
                           node("sum", "Add", "a", "b=c"), feed={"a": 1, "b=c": 2})
        self.assertEqual(self.outputs(graph, "--feed", "a:0=10"), {"sum": 12})
        self.assertEqual(self.outputs(graph, "--feed", "b=c=10"), {"sum": 11})
        for dead in ("dead", '"dead"'):
            self.assertEqual(self.outputs(graph, "--feed", f"a={dead}"), {"sum": None})

    def test_numpys_default_dtype_is_narrowed(self):
        np.save(self.folder / "x.npy", np.ones(2))
        self.assertEqual(self.outputs(SAFE_LOG, "--feed", "x=@x.npy")["out"], [0, 0])

    def test_the_graph_may_come_from_standard_input(self):
        self.assertEqual(self.outputs("-", "--fetch=ok", input=SAFE_LOG.read_text()), {"ok": True})

    def test_a_bad_feed_or_fetch_is_wrong_usage(self):
        for option, said in (("--feed=x", "NAME=JSON"), ("--feed=x=[1,", "--feed x: "),
                             ("--feed=gat=1", "did you mean 'gate'"), ("--feed=^x=1", "output"),
                             ("--feed=x=a.npy", "write @a.npy"), ("--feed=x=@a.npy", "a.npy"),
                             ("--fetch=joim", "did you mean 'join'")):
            with self.subTest(option):
                self.assertIn(said, self.weir("run", SAFE_LOG, option, status=2).stderr)

    def test_an_output_cannot_be_fed_twice(self):
        done = self.weir("run", SAFE_LOG, "--feed=x=[1]", "--feed=x:0=[2]", status=2)
        self.assertIn("twice", done.stderr)

    def test_a_file_that_does_not_load_is_status_2(self):
        self.assertEqual(self.weir_json("run", "none.json", status=2)["error"]["code"], "NotFound")
        self.assertIn("bad.json:2:", self.weir("run", self.write("bad.json", "[\n?"),
                                               status=2).stderr)


class Stopping(WeirTest):
    def test_timeout_says_where_the_run_was(self):
        for schedule in ("auto", "pool", "random"):
            error = self.weir_json("run", self.graph(*ENDLESS), "--timeout", 0.05,
                                   "--schedule", schedule, status=1)["error"]
            self.assertEqual(error["code"], "DeadlineExceeded")
            self.assertIn("'loop'", error["message"])

    def test_a_long_run_shows_progress_and_ctrl_c_says_where_it_was(self):
        terminal = self.start_on_terminal("run", self.graph(*ENDLESS), NO_COLOR="1")
        terminal.read_until("frame 'loop' iteration")
        terminal.process.send_signal(signal.SIGINT)
        self.assertRegex(terminal.read_until(), r"\r\x1b\[Kweir: Cancelled.*'loop'")
        self.assertEqual(terminal.process.wait(), 1)

    def test_max_memory_gives_an_error(self):
        graph = self.graph(node("n", "Placeholder", dtype="int32"), node("big", "Fill", "n", 1.0),
                           feed={"n": [1 << 20]})
        for size in ("3M", "3 MiB", "0.003gb", "3000000"):
            error = self.weir_json("run", graph, "--max-memory", size, status=1)["error"]
            self.assertEqual(error["code"], "ResourceExhausted")
        self.assertIn("...", self.weir("run", graph, "--max-memory", "16M").stdout)

    def test_a_full_disk_fails(self):
        with open("/dev/full", "w") as full:
            done = self.weir("run", SAFE_LOG, stdout=full, status=1)
        self.assertIn("cannot write to standard output", done.stderr)

    def test_a_closed_pipe_fails_in_silence(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.weir("run", SAFE_LOG, stdout=writer, status=1).stderr, "")


class SavedFiles(WeirTest):
    def test_numpy_loads_what_is_live(self):
        self.weir("run", SAFE_LOG, "--out", "new/folder")
        self.assertEqual(os.listdir(self.folder / "new/folder"), ["out.npy"])
        np.testing.assert_allclose(np.load(self.folder / "new/folder/out.npy"), np.log([1, 2]))

    def test_no_name_leaves_the_folder_or_shares_a_file(self):
        names = ["../up", "/root", "a/b", "a_b", "a%2Fb", "A_B", ".", "..", "-x", "é", "e\u0301",
                 "long" * 100 + "1", "long" * 100 + "2"]
        graph = self.graph(*(node(name, "Const", value=i) for i, name in enumerate(names)))
        self.weir("run", graph, "--out", "out")
        self.assertEqual(sorted(os.listdir(self.folder)), ["graph.json", "out"])
        files = list((self.folder / "out").iterdir())
        self.assertEqual(sorted(np.load(path) for path in files), list(range(len(names))))
        self.assertEqual(len({path.name.lower() for path in files}), len(names))

    def test_a_dead_fetch_leaves_no_file_from_an_earlier_run(self):
        self.weir("run", SAFE_LOG, "--fetch", "log", "--out", "out")
        self.assertEqual(os.listdir(self.folder / "out"), ["log.npy"])
        self.weir("run", SAFE_LOG, "--fetch", "log", "--out", "out", "--feed", "x=[NaN]")
        self.assertEqual(os.listdir(self.folder / "out"), [])

    def test_a_long_file_is_narrowed_with_its_odd_elements_in_any_place(self):
        for dtype, odd in ("float32", np.inf), ("int32", -2 ** 31):
            graph = self.graph(node("x", "Placeholder", dtype=dtype))
            values = np.arange(40000).astype(type(odd))
            values[20000] = odd
            np.save(self.folder / "wide.npy", values)
            self.weir("run", graph, "--feed", "x=@wide.npy", "--out", ".")
            self.assertTrue(np.array_equal(np.load(self.folder / "x.npy"), values))
        np.save(self.folder / "wide.npy", values - 1)
        done = self.weir("run", graph, "--feed", "x=@wide.npy", status=2)
        self.assertIn("element [20000]: -2147483649 does not fit", done.stderr)

    def test_a_bare_word_is_fed_as_if_quoted(self):
        graph = self.graph(node("x", "Placeholder"), node("s", "Placeholder", dtype="string"))
        done = self.weir_json("run", graph, "--feed", "x=-inf", "--feed", "s=two words", "--plain")
        self.assertEqual(done["outputs"], {"x": "-inf", "s": "two words"})

    def test_an_unknown_feed_lists_the_placeholders(self):
        done = self.weir("run", SAFE_LOG, "--feed", "input=1", status=2)
        self.assertIn("the placeholders are x\n", done.stderr)

    def test_the_leftovers_of_freezing_are_not_fetched(self):
        graph = self.graph(node("unused_control_flow_input_1", "Placeholder"), node("y", "Neg", 1))
        self.assertEqual(self.weir_json("run", graph, "--plain")["outputs"], {"y": -1})

    def test_a_fed_file_is_not_overwritten(self):
        batch = self.write("batch", {"feed": {"x": {"file": "out_1.npy"}}})
        for name, *how in (("out.npy", "--feed", "x=@out.npy"),
                           ("out.npy", "--feed", 'x={"file": "out.npy"}'),
                           ("out_1.npy", "--batch", batch)):
            with self.subTest(how):
                np.save(self.folder / name, np.ones(2))
                done = self.weir("run", SAFE_LOG, *how, "--out", ".", status=1)
                self.assertIn("is an input", done.stdout + done.stderr)
                self.assertEqual(np.load(self.folder / name).tolist(), [1, 1])

    def test_a_file_that_does_not_fit_is_not_left_half_written(self):
        graph = self.graph(node("big", "Fill", [1 << 20], 1.0))
        done = self.weir("run", graph, "--out", "out", status=1, preexec_fn=lambda: (
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))))
        self.assertIn("big.npy", done.stderr)
        self.assertEqual(os.listdir(self.folder / "out"), [])
