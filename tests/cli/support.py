"""What the command-line tests share. $WEIR names the program; the default is build/weir.

    python3 -m unittest discover -s tests/cli [-p test_run.py]
"""

import json
import os
import pty
import select
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WEIR = Path(os.environ.get("WEIR", ROOT / "build/weir")).resolve()
PATIENCE = 120  # Seconds after which a test is taken to hang.


def node(name, op, *inputs, **attrs):
    return {"name": name, "op": op, "inputs": list(inputs), "attrs": attrs}


def counting_loop(limit):
    """The nodes of a loop in frame "loop" whose Exit, "done", gives `limit`."""
    return [
        node("enter", "Enter", {"dtype": "int64", "values": 0}, frame_name="loop"),
        node("i", "Merge", "enter", "next"),
        node("more", "Less", "i", limit),
        node("gate", "Switch", "i", "more"),
        node("step", "Add", "gate:true", 1),
        node("next", "NextIteration", "step"),
        node("done", "Exit", "gate:false"),
    ]


class Terminal:
    """A running program, with a pseudo-terminal for its standard streams."""

    def __init__(self, process, descriptor):
        self.process, self.descriptor, self.unread = process, descriptor, b""

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def read_until(self, wanted=None):
        """Returns what is shown up to and with `wanted`, or else up to the program's end."""
        while wanted is None or wanted.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], PATIENCE)[0], self.unread
            try:
                self.unread += os.read(self.descriptor, 65536)
            except OSError:  # The other end was closed.
                assert wanted is None, f"no {wanted!r} in {self.unread!r}"
                return self.unread.decode()
        before, found, self.unread = self.unread.partition(wanted.encode())
        return (before + found).decode()


class WeirTest(unittest.TestCase):
    """Each test has an empty folder, in which the program runs."""

    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        """Writes bytes, text, or anything else as JSON, and returns the name."""
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def graph(self, *nodes, **keys):
        return self.write("graph.json", {"nodes": nodes, **keys})

    def weir(self, *arguments, status=0, **options):
        """Runs the program, checks its exit status unless that is None, and returns the process."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run([WEIR, *map(str, arguments)], cwd=self.folder, encoding="utf-8",
                              timeout=PATIENCE, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{done.stdout}{done.stderr}")
        return done

    def weir_json(self, *arguments, **options):
        """Runs it with --json, and returns its one line."""
        line, = self.weir(*arguments, "--json", **options).stdout.splitlines()
        return json.loads(line)

    def start(self, *arguments, **options):
        """Starts the program, by default with pipes. It is killed when the test ends."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.enterContext(subprocess.Popen(
            [WEIR, *map(str, arguments)], cwd=self.folder, encoding="utf-8", **pipes | options))
        self.addCleanup(process.kill)
        return process

    def start_on_terminal(self, *arguments, **environment):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
        process = self.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
        os.close(theirs)
        return Terminal(process, ours)
