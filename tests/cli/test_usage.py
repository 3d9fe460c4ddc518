"""Help, wrong usage and completion, for every verb."""

import re
import subprocess

from support import ROOT, WeirTest

SAFE_LOG = ROOT / "examples/safe_log.json"


class Usage(WeirTest):
    def test_version(self):
        version = self.weir("--version").stdout.removeprefix("weir ").strip()
        self.assertIn(f"## {version}\n", (ROOT / "CHANGELOG.md").read_text())

    def test_every_verb_has_help_and_every_option_is_in_the_man_page(self):
        verbs = re.findall(r"^  (\w+) ", self.weir("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"run", "bench", "ops", "convert"}, set(verbs))
        manual = self.weir("help", "--man").stdout.replace("\\-", "-")
        for verb in verbs:
            text = self.weir(verb, "--help").stdout
            self.assertIn(f"Usage: weir {verb} ", text)
            self.assertEqual(self.weir("help", verb).stdout, text)
            self.assertEqual(self.weir(verb, "-h").stdout, text)
            options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE)
            self.assertEqual(len(options), len(set(options)), f"{verb} has an option twice")
            for option in set(options) - {"--usage"}:
                self.assertIn(option, manual)

    def test_wrong_usage_is_status_2_and_names_the_cause(self):
        run = ["run", SAFE_LOG]
        for arguments, said in (
                ([], "Usage:"), (["rum"], "unknown verb 'rum'"), (["run"], "GRAPH is missing"),
                ([SAFE_LOG], "weir run "), ([*run, "more"], "unexpected argument 'more'"),
                ([*run, "--bogus"], "--bogus"), ([*run, "--fetch"], "requires an argument"),
                ([*run, "--schedule=fast"], "auto|pool|random"), ([*run, "--seed=-1"], "--seed"),
                *(([*run, "--threads", n], "1 to 1024") for n in ("0", "-1", "2x", "", "1025")),
                *(([*run, "--timeout", n], "seconds") for n in ("-1", "nan", "5m", "")),
                *(([*run, "--max-memory", n], "512M") for n in ("0", "-1G", "1X", "1e30", "")),
                ([*run, "--out="], "--out"), (["bench", SAFE_LOG, "--runs=0"], "--runs"),
                (["convert", SAFE_LOG, "--to=onnx"], "weir|graphdef")):
            with self.subTest(arguments):
                done = self.weir(*arguments, status=2)
                self.assertIn(said, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_wrong_usage_is_json_too_when_that_was_asked_for(self):
        self.assertIn("error", self.weir_json("run", SAFE_LOG, "--threads=0", status=2))

    def test_bash_completes_verbs_options_and_choices(self):
        script = self.weir("help", "--completion").stdout + """
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _weir weir "${@: -1}" "${@: -2:1}"
            echo "${COMPREPLY[*]}"
        """
        for line, offered in (("weir be", "bench"), ("weir run g --fe", "--feed --fetch"),
                              ("weir run --schedule ", "auto pool random"), ("weir run ex", "")):
            said = subprocess.check_output(["bash", "-c", script, "-", *line.split(" ")], text=True)
            self.assertEqual(said.strip(), offered)
