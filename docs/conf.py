"""Build the manual with ``sphinx-build -W docs docs/_build``. It needs no network."""

import sys
from pathlib import Path

import slicewise

sys.path.insert(0, str(Path(__file__).parent))

project = "slicewise"
author = "The slicewise developers"
release = slicewise.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "reference_pages"]
exclude_patterns = ["_build"]
default_role = "literal"
smartquotes = False  # It would turn the dashes of --option into one, and curl quotes in code.

myst_enable_extensions = ["colon_fence", "deflist", "dollarmath"]
myst_heading_anchors = 3

autodoc_typehints = "none"
autodoc_member_order = "groupwise"
numpydoc_show_class_members = False

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["tables.css"]
html_title = f"slicewise {release}"
html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {"light_css_variables": {"color-brand-primary": "#2563a8"}}
