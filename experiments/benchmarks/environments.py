"""Time jaxevo beside evosax on other libraries' environments. It needs `make test-interop`'s."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
import tyro

import jaxevo
from experiments.benchmarks.contenders import HERE, Bench, Training
from experiments.reproduce.tables import number, table


class Task(NamedTuple):
    """An environment whose episodes last at most so many `steps`, and OpenES's settings for it."""

    library: str
    env: str
    steps: int
    hidden: tuple[int, ...]
    population: int
    sigma: float = 0.05
    learning_rate: float = 0.02

    def ours(self, bench: Bench, seconds: float, **changes: Any) -> Training:
        """Train with the same network, population and step sizes as the peer."""
        game = {"name": self.library, "env": self.env}
        sizes = {"absolute": True, "sigma": self.sigma, "learning_rate": self.learning_rate}
        constant = {"name": "open_es", "sigma_decay": 1, "learning_rate_decay": 1}
        config = {
            "population": self.population,
            "max_episode_steps": self.steps,
            "game": game,
            "policy": {"hidden": self.hidden} | changes.get("policy", {}),
            "algorithm": sizes | constant | changes.get("algorithm", {}),
            "validation": {"episodes": 4},
        }
        (file := bench.scratch / "task.toml").write_text(tomli_w.dumps(config), "utf-8")
        return bench.jaxevo(f"{file} --time-limit {seconds}")

    def theirs(self, bench: Bench, seconds: float, tests: int = 0) -> dict[str, Any]:
        """Return what evosax_environment.py prints."""
        task = json.dumps(self._asdict())
        process = bench.run(sys.executable, HERE / "evosax_environment.py", task, seconds, tests)
        return next(json.loads(line) for line in process.lines if line.startswith("{"))


HOPPER = Task("brax", "hopper", 1000, (32, 32), 128)
HALFCHEETAH = Task("brax", "halfcheetah", 1000, (64,), 128)
FREEWAY = Task("gymnax", "Freeway-MinAtar", 1000, (64,), 256)
_PENDULUM = Task("gymnax", "Pendulum-v1", 200, (32, 32), 256)
_WIDE = _PENDULUM._replace(hidden=(256, 256))
_ROWS = {
    "Pendulum, 32-32": (_PENDULUM, "open_es"),
    "Acrobot, 16": (Task("gymnax", "Acrobot-v1", 500, (16,), 512), "open_es"),
    "Freeway, 64": (FREEWAY, "open_es"),
    "Asterix, 64": (FREEWAY._replace(env="Asterix-MinAtar"), "open_es"),
    "Pendulum, 256-256, `low_rank_es`": (_WIDE, "low_rank_es"),
    "The same, for 20 steps": (_WIDE._replace(steps=20), "low_rank_es"),
    "Hopper, 32-32": (HOPPER, "open_es"),
    "HalfCheetah, 64": (HALFCHEETAH, "open_es"),
}


def _presets(seeds: int) -> str:
    """Train each preset on all cores, and score its champion on whole and on short episodes."""
    rows = {}
    for preset, episodes in (("breakout", 1000), ("hopper", 100)):
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                run = jaxevo.train(preset, out=folder, seed=seed, progress=False)
                halfway = [
                    one for one in run.history() if _seconds_at(run, one) <= run.seconds / 2
                ][-1]
            players = halfway, run.champion, run.champion.with_settings({"max_episode_steps": 500})
            scores = (number(player.evaluate(episodes).score_mean) for player in players)
            rows[f"`{preset}`, seed {seed}"] = [number(run.seconds), number(run.steps), *scores]
    returns = "Return by half the time", "Return", "Return in 500 steps"
    return table(("Run", "Seconds", "Steps", *returns), rows)


def _seconds_at(run: jaxevo.Run, champion: jaxevo.Champion) -> float:
    return run.metrics()["seconds"][champion.generation - 1]


def main(*, seconds: float = 6, only: str = "", preset_seeds: int = 0) -> None:
    """Print a Markdown table of steps a second on one core. Needs Linux.

    Args:
        seconds: How long each side trains.
        only: Just the rows whose name holds this text.
        preset_seeds: Train so many seeds of the presets instead, and print their returns.
    """
    if preset_seeds:
        print(_presets(preset_seeds))
        return
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), 1)
        for name, (task, algorithm) in _ROWS.items():
            if only in name:
                policy = {"normalise": "running" if task.library == "brax" else False}
                ours = task.ours(
                    bench, seconds, policy=policy, algorithm={"name": algorithm}
                ).rate()
                theirs = task.theirs(bench, seconds)["padded_steps_per_second"]
                rows[name] = [number(ours), number(theirs), f"{ours / theirs:.2f}"]
    print(table(("One core", "jaxevo, live steps/s", "evosax, padded", "Ratio"), rows))


if __name__ == "__main__":
    tyro.cli(main)
