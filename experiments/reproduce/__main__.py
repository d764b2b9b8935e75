"""Reproduce the original projects' results: `python -m experiments.reproduce --help`."""

import tempfile
import time
from pathlib import Path
from typing import Literal

import tyro

from experiments.reproduce import flappy, flappy_gl, jumpers, neat, snake, standard, xpilot
from experiments.reproduce.study import Study
from jaxevo import JaxevoError

PROJECTS = {
    "flappy": flappy,
    "flappy-gl": flappy_gl,
    "snake": snake,
    "jumpers": jumpers,
    "xpilot": xpilot,
    "neat": neat,
}
_WITH_A_PEER = {"standard": standard}


def main(
    project: Literal[
        "all", "flappy", "flappy-gl", "snake", "jumpers", "xpilot", "neat", "standard"
    ] = "all",
    /,
    out: Path = Path("runs/reproduce"),
    quick: bool = False,
) -> None:
    """Run many seeds, and write a page of tables and a figure for each project.

    Args:
        project: Whose experiments to run. The last needs evosax, gymnax and Brax; all omits it.
        out: The folder for the pages and figures.
        quick: Only show that it all works, with two seeds and very short runs.
    """
    out.mkdir(parents=True, exist_ok=True)
    for name in PROJECTS if project == "all" else [project]:
        start, figure = time.perf_counter(), out / f"{name}.png"
        with tempfile.TemporaryDirectory() as scratch:
            sections = (PROJECTS | _WITH_A_PEER)[name].reproduce(
                Study(Path(scratch), quick), figure
            )
        footer = f"This took {time.perf_counter() - start:.0f} s."
        page = "\n\n".join([*sections, f"![The same results as charts]({figure.name})", footer])
        figure.with_suffix(".md").write_text(page + "\n", "utf-8")
        print(page, end="\n\n", flush=True)


if __name__ == "__main__":
    try:
        tyro.cli(main, config=(tyro.conf.FlagCreatePairsOff,))
    except (JaxevoError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
