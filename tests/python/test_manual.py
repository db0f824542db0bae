# SPDX-License-Identifier: MIT
"""The sessions on the manual's Python page give what they show."""

import contextlib
import doctest
import tempfile
import unittest
from pathlib import Path

from tool import ROOT


class Manual(unittest.TestCase):
    def test_the_page(self):
        page = str(ROOT / "Documentation/python.rst")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("demo").symlink_to(ROOT / "demo")
            result = doctest.testfile(page, module_relative=False, optionflags=doctest.ELLIPSIS)
        self.assertEqual(result.failed, 0)
        self.assertGreater(result.attempted, 10)


if __name__ == "__main__":
    unittest.main()
