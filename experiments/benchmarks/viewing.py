"""Time the viewer: frames, the first picture and default recordings. Needs no display."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pygame

import jaxevo
from experiments.benchmarks.contenders import Bench
from viewer.canvas import DESIGN_SIZE
from viewer.shows.champion import ChampionShow
from viewer.shows.population import PopulationShow
from viewer.window import FRAMES_PER_SECOND, Window

_FRAMES = 300


def main() -> None:
    """Print a Markdown table."""
    print("| Show | Frame: median, 99th percentile | First picture | Default GIF | Peak memory |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), len(os.sched_getaffinity(0)))
        snake = bench.jaxevo("snake-20 --set stop.win_rate=0.9").folder
        birds = bench.jaxevo("flappy --set population=400 --generations 15").folder
        for label, folder, population, share in (
            ("Snake, 20x20, nearly full", snake, False, 0.97),
            ("24 snakes, 20x20, half full", snake, True, 0.5),
            ("One bird", birds, False, 0),
            ("400 birds", birds, True, 0),
        ):
            show = PopulationShow(folder) if population else ChampionShow([jaxevo.load(folder)])
            median, slow = 1000 * np.percentile(_frame_times(show, share), [50, 99])
            picture, _, _ = _record(bench, folder, population, ".png")
            seconds, size, memory = _record(bench, folder, population, ".gif")
            gif = f"{seconds:.1f} s, {size / 1e6:.1f} MB | {memory:.2f} GiB"
            print(f"| {label} | {median:.1f} ms, {slow:.1f} ms | {picture:.1f} s | {gif} |")


def _frame_times(show: ChampionShow | PopulationShow, share: float) -> np.ndarray:
    window, screen = Window(lambda: show), pygame.Surface(DESIGN_SIZE)
    if share:
        show.playback.replay.explore()
        show.playback.seek(share * show.playback.replay.length)
    window.frame(screen)
    moments = [time.perf_counter()]
    for _ in range(_FRAMES):
        window.frame(screen, seconds=1 / FRAMES_PER_SECOND)
        moments.append(time.perf_counter())
    return np.diff(moments)


def _record(bench: Bench, folder: Path, population: bool, suffix: str) -> tuple[float, int, float]:
    out, start = bench.scratch / f"recording{suffix}", time.perf_counter()
    options = ["--population"] * population + ["--step", "0"] * (suffix == ".png")
    process = bench.run(sys.executable, "-m", "jaxevo", "watch", folder, "--out", out, *options)
    return time.perf_counter() - start, out.stat().st_size, process.peak_gib


if __name__ == "__main__":
    main()
