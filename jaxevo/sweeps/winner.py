"""Scoring the best setting again, on test episodes that had no part in choosing it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax

from games_jax.game import is_deterministic
from jaxevo.champions import Champion
from jaxevo.champions.champion import open_champion
from jaxevo.config import Config, Validation
from jaxevo.config.tables import to_table
from jaxevo.evaluation import claim_devices, computing_in
from jaxevo.evaluation.devices import computing_on, current_platform, devices_of
from jaxevo.evaluation.streams import Stream, seed_words, stream_key
from jaxevo.sweeps.ranking import Estimate
from jaxevo.sweeps.standings import Standings
from jaxevo.trainers import Trainer
from jaxevo.training.interrupts import Interrupts
from jaxevo.training.preparing import examine, prepare

_MOST_SEEDS_TESTED = 20


def crown(standings: Standings, first: dict[str, Any], interrupts: Interrupts) -> dict[str, Any]:
    """Save the best champion of the ranking's first row, and return winner.json."""
    setting, episodes = first["setting"], standings.design.spec.test_episodes
    values, config = standings.design.settings[setting]
    trials = {trial.number: trial for trial in standings.trials_of(setting)}
    outcomes = standings.passed(first["rung"] - 1, setting)
    best = max(outcomes, key=lambda outcome: standings.sign * standings.measure_of(outcome)).trial
    tested = [outcome.trial for outcome in outcomes[:_MOST_SEEDS_TESTED]]
    code = to_table(config)
    champions = {n: open_champion(trials[n].folder, {}, code) for n in {best, *tested}}
    champions[best].save(standings.folder.champion)
    winner = {"setting": setting, "values": values, "trial": best, "seed": trials[best].seed}
    if not episodes:
        return winner
    platform = "cpu" if config.platform == "cpu" and devices_of("cpu") else current_platform()
    with computing_on(platform):
        test = _tester(config, episodes, standings.design.ranks_by_fitness)

    def test_all() -> dict[int, float]:
        with computing_on(platform):  # a new thread would not see the caller's
            return {number: test(one, trials[number].seed) for number, one in champions.items()}

    (scores,) = interrupts.wait_for(test_all)
    estimate = Estimate.of([scores[number] for number in tested])._asdict()
    figures = {"episodes": episodes, "seeds": len(tested), **estimate, "champion": scores[best]}
    return winner | {"test": figures}


def _tester(config: Config, episodes: int, by_fitness: bool) -> Callable[[Champion, int], float]:
    if config.game is not None and config.league is None and not by_fitness:
        episodes = 1 if is_deterministic(config.game) else episodes
        return lambda champion, seed: champion.evaluate(episodes, seed=seed).score_mean
    config = dataclasses.replace(config, validation=Validation(episodes), layout="auto")
    examined = examine(config)

    def test(champion: Champion, seed: int) -> float:
        policy = champion.encoding.policy or config.policy  # with what its run has measured
        own = dataclasses.replace(
            config, policy=policy, precision=champion.encoding.precision or 32, start_from=None
        )
        run = prepare(own, examined, claim_devices(1))
        with computing_in(run.config.precision):
            key = stream_key(seed_words(seed), Stream.TEST)
            scores = jax.device_get(_validate(run.plan.trainer, key, champion.genome))
        if run.python and run.python.failure:
            raise run.python.failure
        return float(scores.fitness if by_fitness else config.score_sign * scores.score)

    return test


@jax.jit
def _validate(trainer: Trainer, key: jax.Array, genome: jax.Array) -> Any:
    return trainer.validate(key, genome)
