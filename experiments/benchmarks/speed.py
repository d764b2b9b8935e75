"""Time jaxevo beside tuned C, a plain `vmap` and `scan`, and evosax with gymnax."""

import dataclasses
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tyro

from experiments.benchmarks.contenders import Bench, peer_python

SNAKE = "snake-rays --set policy.activation=sigmoid"
FLAPPY = "flappy --set policy.hidden=[6]"


def main(*, seconds: float = 10, peer: Path | None = None) -> None:
    """Print a Markdown table of rates and ratios. Needs Linux and a C compiler.

    Args:
        seconds: How long each Snake contender trains.
        peer: A Python that has evosax and gymnax. By default, one is set up in the checkout.
    """
    python = peer.absolute() if peer else peer_python(gpu=False)
    with tempfile.TemporaryDirectory() as scratch:
        print("| Work | jaxevo | Peer | Its figure | Ratio |\n|---|---|---|---|---|", flush=True)
        for row in _rows(Path(scratch), seconds, python):
            print(f"| {row} |", flush=True)


def _rates(work: str, ours: float, peer: str, theirs: float) -> str:
    return f"{work} | {ours / 1e6:.1f}M/s | {peer} | {theirs / 1e6:.2f}M/s | {ours / theirs:.2f}"


def _rows(scratch: Path, seconds: float, python: Path) -> Iterator[str]:
    one, two = Bench(scratch, 1), Bench(scratch, 2)
    has_two = len(os.sched_getaffinity(0)) > 1
    snake = one.jaxevo(f"{SNAKE} --set population=400 --time-limit {seconds}")
    tuned_c = one.tuned_c(seconds)
    yield _rates("Snake, 1 core", snake.rate(), "tuned C", tuned_c)
    yield _rates("Snake, 1 core", snake.rate(), "plain vmap + scan", one.plain_scan(snake))
    if has_two:
        same_work = f"{SNAKE} --set population=400 --generations {len(snake.metrics['steps'])}"
        yield _rates("Snake, 2 cores", two.jaxevo(same_work).rate(), "jaxevo, 1 core", snake.rate())
    flappy = one.jaxevo(f"{FLAPPY} --set population=4096 --time-limit {seconds}")
    yield _rates("Flappy, 1 core", flappy.rate(), "tuned C's Snake", tuned_c)
    attack = one.jaxevo("xpilot-attack --generations 3000")
    yield f"XPilot's attack task, 1 core | {attack.rate() / 1e6:.1f}M/s | | |"
    yield from _cartpole(one, "1 core", 4096, python)
    if has_two:
        yield from _cartpole(two, "2 cores", 4096, python)
    million = (two if has_two else one).jaxevo(f"{SNAKE} --set population=1e6 --generations 2")
    yield f"Snake, a million genomes, peak memory | {million.process.peak_gib:.1f} GiB | | |"


def _cartpole(bench: Bench, label: str, population: int, python: Path) -> list[str]:
    ours = bench.jaxevo(f"cartpole --set population={population} --generations 60")
    theirs, process = bench.evosax(python, population)
    peer = f"evosax + gymnax, JAX {theirs[0]['jax']}"
    padded = statistics.median(row["padded"] / row["seconds"] for row in theirs[1:])
    first = theirs[0]["live"] / theirs[0]["seconds"]
    cold, peers = ours.process.seconds_to_first_generation, process.seconds_to_first_generation
    cached = dataclasses.replace(bench, compile_cache=Path(tempfile.mkdtemp(dir=bench.scratch)))
    *_, again = (
        cached.jaxevo(f"cartpole --set population={population} --generations 1") for _ in range(2)
    )
    warm = again.process.seconds_to_first_generation
    return [
        _rates(f"CartPole trained, {label}", ours.rate(after=40), f"{peer}, padded", padded),
        _rates(f"CartPole generation 1, {label}", ours.rate(until=1), peer, first),
        f"Cold start, {label} | {cold:.1f} s | {peer} | {peers:.1f} s | {cold / peers:.2f}",
        f"Repeated start, {label} | {warm:.1f} s | the same | {peers:.1f} s | {warm / peers:.2f}",
    ]


if __name__ == "__main__":
    tyro.cli(main)
