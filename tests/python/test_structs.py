# SPDX-License-Identifier: MIT
"""The package's copies of structures, constants and names agree with the public headers."""

import ctypes
import re
import subprocess
import unittest

from libnpu import _library, _structs
from tool import ROOT

HEADERS = sorted((ROOT / "lib/include/npu").glob("*.h"))


def claims():
    for name, value in vars(_structs).items():
        if name.startswith("NPU_"):
            yield f"{name} == {value}"
        if name.startswith("npu_"):
            yield f"sizeof(struct {name}) == {ctypes.sizeof(value)}"
            for member, _ in value._fields_:
                field = getattr(value, member)
                yield f"offsetof(struct {name}, {member}) == {field.offset}"
                yield f"sizeof(((struct {name} *)0)->{member}) == {field.size}"


class Structs(unittest.TestCase):
    def test_the_compiler_agrees(self):
        self.assertTrue(any(claim.startswith("offsetof") for claim in claims()))
        lines = [f"#include <npu/{header.name}>" for header in HEADERS]
        lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims()]
        command = ["cc", "-fsyntax-only", "-xc", "-I", ROOT / "lib/include", "-"]
        subprocess.run(command, input="\n".join(lines), text=True, check=True)

    def test_each_function_is_exported(self):
        source = "".join(path.read_text() for path in (ROOT / "python/libnpu").glob("*.py"))
        names = set(re.findall(r"\blib\.(npu_\w+)", source))
        self.assertIn("npu_request_run", names)
        self.assertEqual([name for name in names if not hasattr(_library.lib, name)], [])


if __name__ == "__main__":
    unittest.main()
