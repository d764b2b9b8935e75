from pathlib import Path

from jaxevo.sweeps.design import read_design
from jaxevo.sweeps.folder import SweepFolder
from jaxevo.sweeps.standings import Standings
from jaxevo.sweeps.trial import TrialResult


def test_a_finalist_does_not_win_on_the_one_seed_that_ended_its_last_rung():
    halving = {"generations": 8, "halving": {"rungs": 2}, "grid": {"algorithm.elites": [1, 2]}}
    design = read_design({"preset": "cartpole", "seeds": 4} | halving)
    journal = {(0, n): TrialResult(n, 9.0 if n < 4 else 5.0, 0, 4, 1, 1, "") for n in range(8)}
    journal |= {(1, n): TrialResult(n, 9.0, 0, 8, 1, 1, "diverged" * bool(n)) for n in range(4)}
    rows = Standings(design, SweepFolder(Path("sweep")), journal).setting_rows()
    assert [(row["rank"], row["setting"], row["failed"]) for row in rows] == [(1, 1, 0), (2, 0, 3)]
