"""Train presets against the clock, and score each champion on unseen games."""

import tempfile

import tyro

import jaxevo

SECONDS = {
    "snake": 30,
    "snake-20": 120,
    "snake-rays": 60,
    "flappy": 10,
    "flappy-gl": 30,
    "flappy-gl-qlearning": 60,
}


def main(*, presets: tuple[str, ...] = tuple(SECONDS), seeds: int = 10) -> None:
    """Print a Markdown table with a row for each run.

    Args:
        presets: Which presets to train.
        seeds: How many seeds of each, from 0.
    """
    print("| Preset | Seconds | Seed | Restarts | Mean score | Won |\n|---|---|---|---|---|---|")
    for preset in presets:
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as out:
                limit = SECONDS[preset]
                run = jaxevo.train(preset, out=out, seed=seed, time_limit=limit, progress=False)
                restarts = run.metrics()["restarts"][-1]
            result = run.champion.evaluate(1000)
            figures = f"{restarts} | {result.score_mean:.1f} | {result.win_rate:.1%}"
            print(f"| {preset} | {limit} | {seed} | {figures} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
