"""Measure a page's tables again. Each lies between `<!-- run MODULE -->` and `<!-- end -->`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import tyro

TABLE = re.compile(r"(<!-- run (?:(\w+): )?(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_MACHINE = """
import importlib.metadata, os, platform, psutil
print(f"{platform.system()} {platform.machine()}, {len(os.sched_getaffinity(0))} cores,",
      f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Python {platform.python_version()},",
      f"JAX {importlib.metadata.version('jax')}")
"""


def _output(python: Path | str, *arguments: str) -> str:
    environment = os.environ | {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    return subprocess.check_output([python, *arguments], text=True, env=environment).strip()


def main(
    page: Path,
    /,
    only: str = "",
    oldest: Path | None = None,
    cuda: Path | None = None,
    interop: Path | None = None,
) -> None:
    """Replace the tables one by one, each with a line on the machine that gave it.

    Args:
        page: A Markdown file.
        only: Just the tables whose marker holds this text.
        oldest: A Python with the oldest JAX, for the tables marked so. Without it they are left.
        cuda: Likewise, a Python with the `cuda` extra.
        interop: Likewise, one with evosax, gymnax and Brax.
    """
    for table in TABLE.finditer(page.read_text("utf-8")):
        opening, needs, command, closing = table.groups()
        python = {None: sys.executable, "oldest": oldest, "cuda": cuda, "interop": interop}[needs]
        if python and only in opening:
            print(command, file=sys.stderr, flush=True)
            figures = _output(python, "-m", *f"experiments.{command}".split())
            fresh = f"{opening}{figures}\n\n*{_output(python, '-c', _MACHINE)}*\n{closing}"
            page.write_text(page.read_text("utf-8").replace(table[0], fresh), "utf-8")


if __name__ == "__main__":
    tyro.cli(main)
