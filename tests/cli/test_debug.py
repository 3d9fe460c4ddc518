"""weir debug, through a pipe and on a terminal."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
from support import PATIENCE, ROOT, Terminal, WeirTest, counting_loop, node

SOFTMAX = ROOT / "examples/softmax_overflow.json"


class Piped(WeirTest):
    def debug(self, graph, *commands, options=(), status=0):
        """Returns what is shown at the start, and then for each command."""
        done = self.weir("debug", graph, *options, input="\n".join(commands), status=status,
                         stderr=subprocess.STDOUT)
        start, *answers = done.stdout.split("(weir) ")
        return [start] + [answer.partition("\n")[2] for answer in answers]

    def test_each_stop_has_the_name_and_the_visit(self):
        shown = self.debug(self.graph(*counting_loop(2)), "step", "s 2", "b step", "c", "c", "c")
        self.assertEqual([answer.splitlines()[0] for answer in shown], [
            "next: enter (Enter)", "enter (Enter), visit 1",
            "more (Less), visit 1, in frame 'loop' iteration 0", "breakpoint 1 at step",
            "breakpoint 1: step (Add), visit 1, in frame 'loop' iteration 0",
            "breakpoint 1: step (Add), visit 2, in frame 'loop' iteration 1", "the run finished"])

    def test_a_stall_leaves_what_waited_and_no_dead_result(self):
        *_, value, waiting = self.debug(ROOT / "examples/lessons/11-stall.json", "c", "p done",
                                        "waiting", status=1)
        self.assertIn("an Exit holds back", value)
        self.assertIn("more (Less), in frame 'count' iteration 1, waits for limit", waiting)

    def test_a_checker_sees_what_is_written_to_a_variable(self):
        graph = self.graph(node("v", "VarHandleOp", dtype="float32"),
                           node("set", "AssignVariableOp", "v", 3e38),
                           node("add", "AssignAddVariableOp", "v", 3e38),
                           init=["set"], fetch=["^add"])
        *_, stop, value = self.debug(graph, "break if inf", "c", "p")
        self.assertIn("breakpoint 1: add", stop)
        self.assertEqual(value, "add: float32 = inf\n")

    def test_it_says_why_a_node_cannot_be_stopped_at(self):
        graph = self.graph(node("x", "Placeholder"), node("a", "Neg", "x"), node("b", "Neg", "x"),
                           feed={"x": 1}, fetch=["a"])
        self.assertEqual(self.debug(graph, "b x", "b b")[1:], [
            "'x' does not run, because it is fed\n",
            "'b' does not run, because nothing fetched needs it\n"])

    def test_a_step_shows_dead_nodes(self):
        graph = self.graph(node("gate", "Switch", 1.0, False), node("log", "Log", "gate:true"))
        *_, stop, value = self.debug(graph, "step 2", "print")
        self.assertIn("log (Log), dead", stop)
        self.assertEqual(value, "log: dead\n")

    def test_a_breakpoint_may_have_conditions(self):
        for command, place in (("break exp iteration 2", "exp (Exp), visit 3"),
                               ("break exp if inf", "exp (Exp), visit 7"),
                               ("break if nan", "weights (Div), visit 7"),
                               ("break w* if nan iteration 7", "weights (Div), visit 8"),
                               ("break i_gate:false", "i_gate (Switch), visit 9")):
            self.assertIn(f"breakpoint 1: {place},", self.debug(SOFTMAX, command, "continue")[-1])

    def test_skip_passes_over_one_breakpoint_or_all(self):
        shown = self.debug(SOFTMAX, "b exp", "b total", "b added", "c", "skip", "skip 3", "c", "c",
                           "skip all", "c")
        self.assertIn("total (Sum), visit 2", shown[8])
        self.assertIn("the run finished", shown[10])

    def test_where_ready_and_waiting(self):
        _, first, _, _, where, ready, waiting = self.debug(
            SOFTMAX, "ready", "b total iteration 1", "c", "where", "ready", "waiting")
        self.assertIn("mask (Const)\n", first)
        self.assertIn("\n  frame 'sharpen' iteration 1\n  the root frame", where)
        self.assertIn("x (Merge), in frame 'sharpen' iteration 2", ready)
        self.assertIn("weights (Div), in frame 'sharpen' iteration 1, waits for total\n", waiting)

    def test_print_find_and_dump(self):
        *_, part, older, found, saved = self.debug(
            SOFTMAX, "b exp if inf", "c", "p logits [1, 1]", "p total", "find inf", "dump",
            options=("--out", "out"))
        self.assertEqual(part, "logits, visit 7: float32 = 128.0\n")
        self.assertIn("total, visit 6:", older)
        self.assertEqual(found, "1 of 6 matches\n[1, 1] = inf\n")
        self.assertEqual(saved, "saved out/exp_7.npy\n")
        self.assertEqual(np.load(self.folder / "out/exp_7.npy")[1, 1], np.inf)

    def test_a_failure_stops_with_the_inputs_there(self):
        graph = self.graph(node("the log", "Log", [0.0]), node("out", "CheckNumerics", "the log"))
        _, stop, inputs, value = self.debug(graph, "c", "inputs", 'print "the log" 0', status=1)
        self.assertIn("failed: out (CheckNumerics), visit 1", stop)
        self.assertEqual(inputs, "the log: float32[1] = [-inf]\n")
        self.assertEqual(value, "the log: float32 = -inf\n")

    def test_check_numerics_stops_at_the_origin(self):
        _, stop, inputs = self.debug(SOFTMAX, "c", "inputs", options=["--check-numerics"], status=1)
        self.assertIn("failed: exp (Exp), visit 7", stop)
        self.assertIn("128", inputs)

    def test_a_variable_shows_its_value(self):
        graph = self.graph(node("v", "VarHandleOp", dtype="float32"),
                           node("set", "AssignVariableOp", "v", 5))
        self.assertEqual(self.debug(graph, "c", "p v")[-1], "v: float32 = 5.0\n")

    def test_a_mistake_is_named_and_the_prompt_goes_on(self):
        mistakes = {"jump": "not a command", "p expp": "did you mean 'exp'",
                    "p exp": "no value yet", "step 0": "from 1",
                    "b exp when 1": "expected 'iteration N'",
                    "b scores": "does not run", "skip": "no breakpoint", "find": "a checker",
                    "p scores 5": "outside", "where now": "too many words"}
        for answer, cause in zip(self.debug(SOFTMAX, *mistakes)[1:], mistakes.values(),
                                 strict=True):
            self.assertIn(cause, answer)

    def test_a_script_may_come_from_windows(self):
        self.assertIn("the run finished", self.debug(SOFTMAX, "\ufeff# all\r", "\r", "c\r")[-1])

    def test_the_graph_cannot_be_standard_input(self):
        self.assertIn("must be a file", self.weir("debug", "-", input="", status=2).stderr)


class OnTerminal(WeirTest):
    def prompt(self, graph):
        """Starts it on a terminal that controls it, so that a typed Ctrl-C is a signal."""
        ours, self.theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, self.theirs)
        process = self.start(
            "debug", graph, **dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs),
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "1", "LC_ALL": "C.UTF-8"},
            start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.terminal = Terminal(process, ours)
        self.await_reading()

    def await_reading(self, shown="(weir) "):
        """libedit writes before it reads, and in between Ctrl-C and Ctrl-D would be lost."""
        self.terminal.read_until(shown)
        state = Path(f"/proc/{self.terminal.process.pid}/stat")
        for _ in range(PATIENCE * 100):
            if ") S " in state.read_text() and not self.is_cooked():
                return
            time.sleep(0.01)
        self.fail("it never reads")

    def is_cooked(self):
        return termios.tcgetattr(self.theirs)[3] & termios.ICANON

    def enter(self, keys, answer):
        self.terminal.type(keys)
        self.terminal.read_until(answer)
        self.await_reading()

    def ends(self, status):
        self.assertEqual(self.terminal.process.wait(PATIENCE), status)
        self.assertTrue(self.is_cooked())

    def test_completion_history_and_editing(self):
        self.prompt(SOFTMAX)
        self.enter("br\twei\t\n", "breakpoint 1 at weights")
        self.enter("cont\t\n", "weights (Div), visit 1")
        self.enter("\x1b[A\n", "weights (Div), visit 2")
        self.enter("rint totalx\x7f\x01p\n", "total, visit 2: float32[2,1]")
        self.terminal.type("quit\n")
        self.ends(0)

    def test_completion_offers_what_the_command_takes(self):
        self.prompt(self.graph(node("near", "Log", 1.0)))
        self.enter("b ne\tif na\t\n", "breakpoint 1 at near if nan")
        self.enter("c\n", "the run finished")
        self.enter("p n\t\n", "near: float32")
        self.enter("find z\tn\t\n", "1 of 1 matches")

    def test_names_need_not_be_ascii(self):
        self.prompt(self.graph(node("größe", "Log", 1.0)))
        self.enter("break grö\t\n", "breakpoint 1 at größe")

    def test_ctrl_c_drops_a_line_or_stops_an_endless_loop(self):
        self.prompt(self.graph(*counting_loop(2**52)))
        self.terminal.type("nonsense")
        self.await_reading("nonsense")
        self.enter("\x03", "\n")
        for _ in range(2):
            self.terminal.type("continue\n")
            self.terminal.read_until(" s  frame 'loop'")
            self.enter("\x03", ", in frame 'loop' iteration")
        self.terminal.type("\x04")
        self.ends(0)

    def test_the_terminal_is_put_back_when_it_is_killed(self):
        self.prompt(SOFTMAX)
        self.terminal.type("st")
        self.await_reading("st")
        self.terminal.process.terminate()
        self.ends(-signal.SIGTERM)
