"""Installs and packages the build that holds $WEIR, and uses the result from another folder."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEIR", ROOT / "build/weir")).resolve().parent


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.call("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.libraries = next(cls.prefix.rglob("libweir.a")).parent
        cls.examples = cls.prefix / "share/doc/weir/examples"
        shutil.copytree(ROOT / "tests/install", cls.folder / "user")

    @classmethod
    def call(cls, *command, **environment):
        done = subprocess.run(list(map(str, command)), cwd=cls.folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env={**os.environ, **environment})
        assert done.returncode == 0, f"{command}:\n{done.stdout}"
        return done.stdout

    def check_user_project(self, name, *options):
        self.call("cmake", "-S", "user", "-B", name, "-G", "Ninja", *options)
        self.call("cmake", "--build", name)
        for program, shared in (("with-weir", True), ("with-static", False)):
            self.assertEqual(self.call(f"{name}/{program}"), "5\n")
            needed = self.call("readelf", "-d", f"{name}/{program}")
            self.assertEqual("libweir.so" in needed, shared)

    def test_the_program_runs_a_graph(self):
        said = self.call(self.prefix / "bin/weir", "run", self.examples / "safe_log.json")
        self.assertIn("zeros: dead", said)

    def test_the_program_writes_a_page(self):
        self.call(self.prefix / "bin/weir", "view", self.examples / "safe_log.json", "-o", "p.html")
        self.assertIn("CheckNumerics", (self.folder / "p.html").read_text())

    def test_the_man_page_completion_and_schema_are_there(self):
        share = self.prefix / "share"
        self.assertEqual(self.call("groff", "-man", "-ww", "-z", share / "man/man1/weir.1"), "")
        self.assertIn("_weir", self.call("bash", "-c", '. "$0" && complete -p weir',
                                         share / "bash-completion/completions/weir"))
        self.assertIn("Switch", (share / "weir/graph.schema.json").read_text())

    def test_the_shared_library_has_a_version_and_exports_just_the_header(self):
        library = self.libraries / "libweir.so"
        self.assertRegex(self.call("readelf", "-d", library), r"soname: \[libweir\.so\.\d")
        exported = set(self.call("nm", "-Dj", "--defined-only", library).split())
        header = self.call("cc", "-E", self.prefix / "include/weir.h")
        header = re.sub(r"typedef [^;{]*;", "", header)
        self.assertEqual(exported, set(re.findall(r"\b(weir_\w+)\(", header)))

    def test_the_static_library_has_only_weir_names(self):
        names = self.call("nm", "-gj", "--defined-only", self.libraries / "libweir.a").split()
        self.assertIn("weir_plan_run", names)
        self.assertEqual([name for name in names if not name.startswith("weir_")], [])

    def test_find_package(self):
        self.check_user_project("found", f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_pkg_config(self):
        for how in ([], ["--static"]):
            flags = self.call("pkg-config", "--cflags", "--libs", *how, "weir",
                              PKG_CONFIG_PATH=f"{self.libraries}/pkgconfig")
            flags = flags.replace("-lweir", "-l:libweir.a") if how else flags
            self.call("cc", self.examples / "run_graph.c", "-o", "run_graph", *flags.split())
            self.assertEqual(self.call("./run_graph", LD_LIBRARY_PATH=str(self.libraries)),
                             "2 3\ndead\n")

    def test_fetch_content_needs_no_check(self):
        repository = self.folder / "weir.git"
        git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
        self.call("git", "init", "--bare", "--initial-branch=main", repository)
        self.call(*git, "add", "--all")
        self.call(*git, "-c", "user.name=test", "-c", "user.email=test@test", "commit", "-m.")
        self.check_user_project("fetched", f"-DREPOSITORY=file://{repository}",
                                "-DCMAKE_BUILD_TYPE=Debug")
        self.assertNotIn("CHECK_FOUND", (self.folder / "fetched/CMakeCache.txt").read_text())

    def test_the_deb_names_its_dependencies_and_its_program_runs(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "deb")
        package, = self.folder.glob("deb/*.deb")
        depends = self.call("dpkg-deb", "--field", package, "Depends")
        for name in ("libc6", "libuv1", "libcjson1", "graphviz", "libedit2", "libdnnl"):
            self.assertIn(name, depends)
        self.call("dpkg-deb", "--extract", package, "unpacked")
        self.assertIn("Switch", self.call("unpacked/usr/bin/weir", "ops"))
