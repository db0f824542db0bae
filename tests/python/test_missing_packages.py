# SPDX-License-Identifier: MIT
"""A build by pip names the Debian packages that it lacks."""

import shutil
import unittest

from tool import ROOT, ToolTest


@unittest.skipUnless(shutil.which("dpkg-query"), "this system has no dpkg")
class MissingPackages(ToolTest):
    def test_they_are_named_before_anything_is_built(self):
        lister = f'#!/bin/sh\n{shutil.which("dpkg-query")} "$@" | grep -v "libzip-dev\\|libfdt"\n'
        self.write("dpkg-query", lister.encode()).chmod(0o755)
        self.environment["PATH"] = f"{self.folder}:{self.environment['PATH']}"
        self.environment.pop("PKG_CONFIG_PATH", None)
        for engines in "256", "[]":
            setup = ["meson", "setup", f"for-{engines}", ROOT, "-Dwheel=true"]
            printed = self.call(*setup, f"-Dsim_engines={engines}", status=1).stdout
            named = printed.split("sudo apt-get install ")[1].splitlines()[0]
            self.assertCountEqual(named.split(), ["libzip-dev", "libfdt-dev"])


if __name__ == "__main__":
    unittest.main()
