"""Runs the commands in the manual's ```console blocks, and follows its links.

A line that starts with "$ " is a command, and the lines after it are what it shows, in which "..."
matches anything. The commands of one page run in order, in one folder.
"""

import os
import re
import shutil
import subprocess
import sys

from support import PATIENCE, ROOT, WEIR, WeirTest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/**/*.md")]


def commands(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
        yield from re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def trimmed(text):
    return re.sub(r" +$", "", text, flags=re.M).strip("\n")


class Docs(WeirTest):
    def check_commands(self, page):
        folder = self.folder / page.relative_to(ROOT)
        for name in ("examples", "tests/cases"):
            shutil.copytree(ROOT / name, folder / name)
        path = f"{WEIR.parent}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        for command, shown in commands(page):
            said = trimmed(subprocess.run(
                ["bash", "-c", command], cwd=folder, env={**os.environ, "PATH": path},
                input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
                timeout=PATIENCE).stdout)
            pattern = ".*".join(map(re.escape, trimmed(shown).split("...")))
            with self.subTest(page=page.name, command=command):
                if not re.fullmatch(pattern, said, re.S):
                    self.assertEqual(trimmed(shown), said)

    def test_commands_show_what_the_pages_say(self):
        pages = [page for page in PAGES if any(commands(page))]
        self.assertIn(ROOT / "README.md", pages)
        for page in pages:
            self.check_commands(page)

    def test_links_lead_to_files(self):
        for page in PAGES:
            prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
            for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")
