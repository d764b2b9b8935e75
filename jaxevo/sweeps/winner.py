"""Scoring the best setting again, on test episodes that had no part in choosing it."""

import dataclasses
from typing import Any

import jax

from jaxevo.sweeps.ranking import Estimate
from jaxevo.sweeps.standings import Standings
from jaxevo.training.champion import Champion, load
from jaxevo.training.config import Config, Validation
from jaxevo.training.plan import make_problem
from jaxevo.training.streams import Stream, seed_words, stream_key

_MOST_SEEDS_TESTED = 20


def crown(standings: Standings, first: dict[str, Any]) -> dict[str, Any]:
    """Save the best champion of the ranking's first row, and return winner.json."""
    setting, episodes = first["setting"], standings.design.spec.test_episodes
    values, config = standings.design.settings[setting]
    trials = {trial.number: trial for trial in standings.trials_of(setting)}
    outcomes: Any = standings.passed(first["rung"] - 1, setting)
    best = max(outcomes, key=lambda outcome: config.score_sign * outcome.champion_score).trial
    tested = [outcome.trial for outcome in outcomes[:_MOST_SEEDS_TESTED]]
    champions = {n: load(trials[n].folder, config.subject.name) for n in {best, *tested}}
    champions[best].save(standings.folder.champion)
    winner = {"setting": setting, "values": values, "trial": best, "seed": trials[best].seed}
    if not episodes:
        return winner
    test = _tester(config, episodes)
    scores = {number: test(champion, trials[number].seed) for number, champion in champions.items()}
    estimate = Estimate.of([scores[number] for number in tested])._asdict()
    figures = {"episodes": episodes, "seeds": len(tested), **estimate, "champion": scores[best]}
    return winner | {"test": figures}


def _tester(config: Config, episodes: int) -> Any:
    if config.game:
        episodes = 1 if getattr(config.game, "is_deterministic", False) else episodes
        return lambda champion, seed: champion.evaluate(episodes, seed=seed).score_mean
    config = dataclasses.replace(config, validation=Validation(episodes))
    validate = jax.jit(make_problem(config, tuple(jax.local_devices())).validate)

    def test(champion: Champion, seed: int) -> float:
        verdict = validate(stream_key(seed_words(seed), Stream.TEST), champion.genome)
        return config.score_sign * float(verdict.score)

    return test
