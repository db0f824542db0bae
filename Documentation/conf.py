# SPDX-License-Identifier: MIT
"""Sphinx settings for the manual."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("sphinx")))
sys.dont_write_bytecode = True

project = "libnpu"
author = "The libnpu contributors"
copyright = author
highlight_language = "none"
html_theme = "alabaster"

extensions = ["header_reference", "sphinx.ext.autodoc", "sphinx.ext.graphviz"]
graphviz_output_format = "svg"

autodoc_default_options = {"members": True, "undoc-members": True, "member-order": "bysource"}
autodoc_typehints = "none"

breathe_domain_by_extension = {"h": "c"}
breathe_show_include = False
