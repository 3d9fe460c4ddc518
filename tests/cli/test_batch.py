"""weir run --batch."""

import json
import os
import signal

from support import PATIENCE, ROOT, WeirTest, counting_loop, node

TOTAL = ROOT / "examples/running_total.json"


def total(value):
    return {"outputs": {"total": value}}


class Batch(WeirTest):
    def answers(self, graph, text, *options, status=0):
        done = self.weir("run", graph, "--batch", self.write("in.jsonl", text), "--plain", *options,
                         status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def test_each_line_is_answered_before_the_next_is_awaited(self):
        weir = self.start("run", TOTAL, "--batch", "-", "--plain")
        for text, wanted in (('{"feed": {"x": 1}}\n{"feed":', 1), (' {"x": 2}}\n\n', 3)):
            print(text, end="", file=weir.stdin, flush=True)
            self.assertEqual(json.loads(weir.stdout.readline()), total(wanted))
        weir.stdin.close()
        self.assertEqual(weir.wait(PATIENCE), 0)

    def test_a_mark_blank_lines_crlf_and_no_last_newline_change_nothing(self):
        text = '\ufeff{"feed": {"x": 1}}\r\n\r\n \t\n{"feed": {"x": 2}}'
        self.assertEqual(self.answers(TOTAL, text), [total(1), total(3)])
        self.assertEqual(self.answers(TOTAL, "\ufeff\r\n"), [])

    def test_a_bad_line_gets_one_error_and_the_batch_goes_on(self):
        lines = ['{"id": "a", "feed": {"x": 1}}', "{oops", '{"id": 7, "feed": {"y": 1}}',
                 '{"id": [1], "feed": {"x": NaN}}', '{"fetch": ["nothing"]}', "{}\0junk",
                 '{"feed": {"x": 2}}']
        answers = self.answers(TOTAL, "\n".join(lines), status=1)
        self.assertEqual([answer.get("id") for answer in answers],
                         ["a", None, 7, [1], None, None, None])
        self.assertEqual(["error" in answer for answer in answers], [False, *[True] * 5, False])
        self.assertEqual(answers[-1], total(3))

    def test_utf_16_is_named(self):
        answers = self.answers(TOTAL, "{}".encode("utf-16"), status=1)
        self.assertIn("UTF-16", answers[0]["error"]["message"])

    def test_the_sample_feed_is_never_used(self):
        answer, = self.answers(TOTAL, "{}", status=1)
        self.assertIn("You must feed", answer["error"]["message"])

    def test_a_line_is_laid_over_the_command_line(self):
        text = '{"id": 1}\n{"feed": {"x:0": 2}, "fetch": ["total"]}'
        self.assertEqual(self.answers(TOTAL, text, "--feed", "x=5", "--fetch", "checked"),
                         [{"id": 1, "outputs": {"checked": 5}}, total(2)])

    def test_counts_and_time_limits_are_for_each_line(self):
        graph = self.graph(*counting_loop("limit"), node("n", "Placeholder"),
                           node("limit", "Enter", "n", frame_name="loop", is_constant=True))
        text = "".join(f'{{"feed": {{"n": {n}}}}}\n' for n in (2**52, 3, 2))
        late, *rest = self.answers(graph, text, "--stats", "--timeout", 1, status=1)
        self.assertEqual(late["error"]["code"], "DeadlineExceeded")
        self.assertEqual([answer["fired"]["step"] for answer in rest], [3, 2])

    def test_lines_may_be_many_or_longer_than_a_buffer(self):
        answers = self.answers(TOTAL, '{"feed": {"x": 1}}\n' * 5000 + " " * 200000 + "{}",
                               "--feed", "x=2")
        self.assertEqual(answers, [total(n) for n in (*range(1, 5001), 5002)])

    def test_saved_files_are_numbered_like_the_answers(self):
        self.answers(TOTAL, "{}\n?\n{}", "--feed", "x=1", "--out", "out", status=1)
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["total_1.npy", "total_3.npy"])

    def test_what_does_not_load_gives_one_error_line_in_all(self):
        self.assertEqual(len(self.answers(self.write("bad.json", "["), "{}\n{}", status=2)), 1)
        for graph, batch in ((TOTAL, "none"), (TOTAL, "."), ("-", "-")):
            self.assertIn("error", self.weir_json("run", graph, "--batch", batch, status=2))

    def test_it_ends_when_its_reader_leaves(self):
        weir = self.start("run", TOTAL, "--batch", "-")
        weir.stdout.close()
        print("{}", file=weir.stdin, flush=True)
        self.assertEqual(weir.wait(PATIENCE), 1)

    def test_ctrl_c_ends_it_while_it_waits(self):
        weir = self.start("run", TOTAL, "--batch", "-")
        print("{}", file=weir.stdin, flush=True)
        weir.stdout.readline()
        weir.send_signal(signal.SIGINT)
        weir.stdin.close()  # ThreadSanitizer holds a signal back until read() returns.
        self.assertEqual(weir.wait(PATIENCE), -signal.SIGINT)
