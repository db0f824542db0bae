# SPDX-License-Identifier: MIT
"""Every file that the tool writes, under a full disk and a kill; and its standard streams."""

import itertools
import json
import os
import resource
import signal
import subprocess
import unittest

from tool import BUILD, FLOAT_MODEL, INT8_MODEL, NPU, ROOT, ToolTest, plain_build_only

CALIBRATION = ["--calibrate", ROOT / "demo/pictures", "--std", "255"]
# The file's name, and the arguments that write it.
WRITERS = {
    "a.npu": ["compile", INT8_MODEL, "-o", "disk/a.npu"],
    "q.npu": ["quantize", FLOAT_MODEL, *CALIBRATION, "-o", "disk/q.npu"],
    "output_0.npy": ["run", INT8_MODEL, "-o", "disk"],
    "page.html": ["profile", INT8_MODEL, "--html", "disk/page.html"],
    "trace.json": ["profile", INT8_MODEL, "--trace", "disk/trace.json"],
}
CACHING = ["run", INT8_MODEL, "-d", "sim", "--cache", "disk", "--json"]
HAS_SIM = (BUILD / "sim/npu-sim.so").exists()


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


class Writing(ToolTest):
    def setUp(self):
        super().setUp()
        self.disk = self.folder / "disk"
        self.disk.mkdir()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.disk.iterdir()}

    def start_with(self, files):
        for path in self.disk.iterdir():
            path.unlink()
        for name, content in files.items():
            (self.disk / name).write_bytes(content)


class FullDisk(Writing):
    def under_size_limit(self, arguments, status):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (130, 130))

        return self.call(NPU, *arguments, status=status, preexec_fn=limit)

    def on_full_tmpfs(self, arguments, status):
        """What is in the folder moves to a disk with no room left, and back afterwards."""
        script = """
            cp -r disk before && mount -t tmpfs -o size=16k none disk || exit 9
            cp -r before/. disk
            cat /dev/zero >disk/filler 2>/dev/null
            "$@"
            status=$?
            rm -r disk/filler before && cp -r disk after && exit $status
        """
        done = self.call("unshare", "-rm", "sh", "-c", script, "-", NPU, *arguments, status=status)
        self.start_with({})
        (self.folder / "after").replace(self.disk)
        return done

    def check(self, call, cause):
        for name, arguments in WRITERS.items():
            for old in {}, {name: b"old"}:
                self.start_with(old)
                self.assertIn(f"{name}: cannot write: {cause}", call(arguments, 1).stderr)
                self.assertEqual(self.contents(), old)
        if HAS_SIM:
            self.start_with({})
            self.assertEqual(json.loads(call(CACHING, 0).stdout)["plan"], "compiled")
            self.assertEqual(self.contents(), {})

    @plain_build_only
    def test_a_limit_on_file_size(self):
        self.check(self.under_size_limit, "File too large")

    def test_a_full_tmpfs(self):
        if not succeeds("unshare", "-rm", "mount", "-t", "tmpfs", "none", self.disk):
            self.skipTest("this user may not make a mount namespace")
        self.check(self.on_full_tmpfs, "No space left on device")


@plain_build_only
class Kills(Writing):
    """strace kills the tool as it enters each system call that makes or names the file."""

    def setUp(self):
        super().setUp()
        if not succeeds("strace", "true"):
            self.skipTest("this user may not trace a process")

    def deaths(self, arguments, old, *options):
        """Yields what each kill leaves."""
        for call in "write", "fdatasync", "linkat", "/^rename":
            for nth in itertools.count(1):
                self.start_with(old)
                inject = f"--inject={call}:signal=KILL:when={nth}"
                command = ["strace", "-o", os.devnull, inject, *options, NPU, *arguments]
                done = subprocess.run(
                    command, cwd=self.folder, env=self.environment, capture_output=True
                )
                if done.returncode == 0:
                    break
                self.assertEqual(done.returncode, -signal.SIGKILL, done.stderr)
                yield self.contents()

    def check(self, name, old, *options):
        self.call(NPU, *WRITERS[name])
        whole = self.contents()[name]
        left = list(self.deaths(WRITERS[name], old, *options))
        self.assertGreaterEqual(sum(files.get(name) == old.get(name) for files in left), 3)
        for content in (files.get(name) for files in left):
            # A profile's times differ from run to run.
            if content != old.get(name) and name == "page.html":
                self.assertTrue(content.endswith(b"</html>\n"))
            elif content != old.get(name) and name == "trace.json":
                self.assertEqual(json.loads(content).keys(), json.loads(whole).keys())
            else:
                self.assertIn(content, (old.get(name), whole))
        return left

    def test_the_old_file_or_the_new_is_left(self):
        for name in WRITERS:
            self.check(name, {name: b"old"})

    def test_nothing_else_is_left_of_a_new_file(self):
        for files in self.check("a.npu", {}):
            self.assertLessEqual(set(files), {"a.npu"})

    def test_without_files_that_have_no_name(self):
        left = self.check("a.npu", {"a.npu": b"old"}, "--inject=/access:error=ENOENT")
        self.assertRegex(" ".join(left[0]), r"a\.npu\.\w+\.tmp")

    @unittest.skipUnless(HAS_SIM, "only an engine has a cache")
    def test_a_cache_entry_is_whole_or_absent(self):
        self.call(NPU, *CACHING)
        whole = self.contents()
        left = list(self.deaths(CACHING, {}))
        self.assertIn({}, left)
        self.assertTrue(all(files in ({}, whole) for files in left))


class Replacing(Writing):
    def test_links_and_modes_survive(self):
        target = self.write("target.npu", b"old")
        target.chmod(0o600)
        (self.folder / "link.npu").symlink_to(target)
        self.call(NPU, "compile", INT8_MODEL, "-o", "link.npu")
        self.assertEqual(target.read_bytes()[1:4], b"NPU")
        self.assertEqual(target.stat().st_mode & 0o777, 0o600)

    def test_the_longest_name(self):
        target = self.write("n" * os.pathconf(self.folder, "PC_NAME_MAX"), b"old")
        self.call(NPU, "compile", INT8_MODEL, "-o", target)
        self.assertEqual(target.read_bytes()[1:4], b"NPU")


class Streams(Writing):
    def redirected(self, redirection, arguments, status):
        return self.call("sh", "-c", f'"$@" {redirection}', "-", NPU, *arguments, status=status)

    def test_a_full_or_closed_stdout_fails_the_command(self):
        for redirection in ">/dev/full", ">&-":
            for arguments in (
                ["--help"],
                ["run", "--help"],
                ["run", INT8_MODEL],
                ["devices", "-d", "cpu", "--json"],
                ["explain", INT8_MODEL],
            ):
                done = self.redirected(redirection, arguments, 1)
                self.assertIn("cannot write the output", done.stderr)

    def test_closed_streams_spoil_no_file(self):
        self.call(NPU, *WRITERS["a.npu"])
        whole = self.contents()
        self.start_with({})
        self.redirected("<&- >&- 2>&-", WRITERS["a.npu"], 0)
        self.assertEqual(self.contents(), whole)


if __name__ == "__main__":
    unittest.main()
