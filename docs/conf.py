"""Sphinx's settings for the manual. `make docs` builds it."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import jaxevo

project = "jaxevo"
release = jaxevo.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
html_theme = "furo"
html_title = f"jaxevo {release}"
html_show_copyright = False

# Headings get the anchors that GitHub gives them, so one link serves the site and the repository.
myst_heading_anchors = 4
highlight_language = "text"
# The generated tables in reproductions/ start at a second-level heading.
suppress_warnings = ["myst.header"]

# The docstrings put code between single backticks, as Markdown does.
default_role = "code"
napoleon_numpy_docstring = False
napoleon_use_ivar = True
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True

_DOCS = Path(__file__).resolve().parent
_LINK_UPWARD = re.compile(r"(?<!!)\[([^\]]+)\]\((\.\./[^)#]*)[^)]*\)")


def _unlink_what_the_site_lacks(app: Sphinx, page: str, source: list[str]) -> None:
    """Keep only the text of a link to a folder or a Markdown file outside `docs`.

    Other files, such as the examples, stay linked, because Sphinx copies them into the site.
    """

    def replace(link: re.Match[str]) -> str:
        target = ((_DOCS / page).parent / link[2]).resolve()
        is_copied = target.is_file() and target.suffix != ".md"
        return link[0] if is_copied or target.is_relative_to(_DOCS) else link[1]

    source[0] = _LINK_UPWARD.sub(replace, source[0])


def _prepare_docstring(
    app: Sphinx, kind: str, name: str, member: Any, options: Any, lines: list[str]
) -> None:
    """Mark up what reStructuredText would otherwise misread."""
    if kind == "property" and lines:
        # Napoleon takes whatever precedes a property's first colon for its type, so give it none.
        lines[0] = f": {lines[0]}"
    if "Example:" in lines:
        start = lines.index("Example:")
        lines[start : start + 1] = [".. rubric:: Example", "", ".. code-block:: python", ""]


def _skip_tuple_fields(
    app: Sphinx, kind: str, name: str, member: Any, skip: bool, options: Any
) -> bool | None:
    """Leave out a named tuple's fields, which its own docstring describes."""
    return True if str(member.__doc__).startswith("Alias for field number") else None


def setup(app: Sphinx) -> None:
    """Register the hooks above."""
    app.connect("source-read", _unlink_what_the_site_lacks)
    app.connect("autodoc-process-docstring", _prepare_docstring, priority=400)  # before Napoleon
    app.connect("autodoc-skip-member", _skip_tuple_fields)
