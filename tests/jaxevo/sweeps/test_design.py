from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxevo import JaxevoError
from jaxevo.cli import main
from jaxevo.sweeps.design import read_design
from jaxevo.sweeps.ranking import Estimate, interquartile_mean
from jaxevo.sweeps.sources import code_of, files_of

CLEAN = """preset = "cartpole"
seeds = 2
generations = 1000
[set]
population = 64
[grid]
"algorithm.mutation.scale" = [0.1, 0.3]
policy.hidden = [[4], [8, 8]]
"""
pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")


def read(text):
    Path("é x.toml").write_bytes(text.encode())
    return read_design("é x.toml")


def test_a_grid_is_every_combination():
    found = [
        (s.config.algorithm.mutation.scale, s.config.policy.hidden) for s in read(CLEAN).settings
    ]
    assert found == [(0.1, (4,)), (0.1, (8, 8)), (0.3, (4,)), (0.3, (8, 8))]


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    assert read("\ufeff" + CLEAN.replace("\n", "\r\n").replace("1000", "1e3")) == read(CLEAN)


def test_draws_follow_their_distributions_and_the_keys_types():
    spreads = {
        "algorithm.mutation.rate": {"uniform": [0, 1]},
        "algorithm.mutation.scale": {"log_uniform": [0.001, 10]},
        "population": {"uniform": [10, 12]},
        "policy.activation": {"choice": ["relu", "tanh"]},
    }
    sweep = {"preset": "cartpole", "samples": 300, "random": spreads}
    draws = [setting.values for setting in read_design(sweep).settings]
    rates, scales, populations, names = zip(*(draw.values() for draw in draws), strict=True)
    assert stats.kstest(rates, "uniform").pvalue > 0.01
    assert stats.kstest(scales, stats.loguniform(0.001, 10).cdf).pvalue > 0.01
    assert stats.chisquare([populations.count(size) for size in (10, 11, 12)]).pvalue > 0.01
    assert (set(populations), set(names)) == ({10, 11, 12}, {"relu", "tanh"})
    assert [s.values for s in read_design(sweep | {"samples": 5}).settings] == draws[:5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mutation.scale", "mutation.scael", "Did you mean algorithm.mutation.scale"),
        ("seeds", "seedz", "Did you mean seeds"),
        ("[set]\n", "", "go in the [set] table"),
        ("[0.1, 0.3]", "[]", "grid.algorithm.mutation.scale: give a list of one or more"),
        ("[0.1, 0.3]", "0.1", "give a list"),
        ("[0.1, 0.3]", "[1, 1e0]", "listed twice"),
        ("population = 64", "stop.generations = 5", "the same limit"),
        ("[0.1, 0.3]", "[0.1, -1]", "with algorithm.mutation.scale = -1, policy.hidden = [4]"),
        (CLEAN[CLEAN.index("[grid]") :], "[grid]", "grid: it is empty"),
        (
            "seeds = 2",
            "seeds = 2_000_000_000",
            "8,000,000,000 trials are over the limit of 100,000",
        ),
        ("seeds = 2", "seeds = [1, 1]", "different seeds"),
        ("seeds = 2", "samples = 2", "[random]"),
        ("population", "seed", "give `seeds` at the top"),
        ("population = 64", "policy.hidden = [2]", "given twice"),
        ('preset = "cartpole"', "", "give either preset"),
        ('preset = "cartpole"', 'config = "gone.toml"', "gone.toml: No such file"),
        ("cartpole", "cartpol", "Did you mean cartpole"),
        ("[set]", "samples = 2\nrandom.episodes.normal = [0, 1]\n[set]", "log_uniform"),
        ("[set]", "samples = 2\nrandom.episodes.log_uniform = [0, 1]\n[set]", "above 0"),
        ("[set]", "samples = 2\nrandom.episodes.uniform = [3, 1]\n[set]", "low below high"),
    ],
)
def test_a_mistake_is_refused_before_any_work(old, new, message, capsys):
    Path("s.toml").write_text(CLEAN.replace(old, new))
    assert main(["sweep", "s.toml", "--out", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_users_code_is_its_file_and_what_that_imports_from_beside_it():
    Path("kit").mkdir()
    files = {
        "fit.py": "import os\nfrom kit import part\nf = lambda key, x: x[0]",
        "kit/__init__.py": "",
        "kit/part.py": "from . import inner",
        "kit/inner.py": "",
    }
    for name, text in (files | {"private.py": ""}).items():
        Path(name).write_text(text)
    Path("own.toml").write_text('[problem]\nfunction = "fit.py:f"\ngenes = 1')
    code = code_of(setting.config for setting in read_design({"config": "own.toml"}).settings)
    assert set(files_of(code)) == {Path(name).resolve() for name in files}


def test_a_key_is_refused_only_if_no_setting_uses_it():
    sweep = {"preset": "cartpole", "set": {"episodes": 2}}
    design = read_design(sweep | {"grid": {"algorithm.name": ["ga", "q_learning"]}})
    assert [setting.config.episodes for setting in design.settings] == [2, 1]
    with pytest.raises(JaxevoError, match="episodes: QLearning has no use"):
        read_design(sweep | {"grid": {"algorithm.name": ["q_learning"]}})


def test_two_modules_of_one_name_are_refused():
    for folder in map(Path, "ab"):
        folder.mkdir()
        (folder / "fit.py").write_text("def f(key, x):\n    import helper")
        (folder / "helper.py").write_text(f"NAME = '{folder}'")
    Path("own.toml").write_text('[problem]\nfunction = "a/fit.py:f"\ngenes = 1')
    grid = {"problem.function": ["a/fit.py:f", "b/fit.py:f"]}
    with pytest.raises(JaxevoError, match=r"a/helper\.py and .*b/helper\.py differ"):
        code_of(s.config for s in read_design({"config": "own.toml", "grid": grid}).settings)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_the_interquartile_mean_is_scipys(scores):
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25), abs=1e-6)


def test_the_interval_is_scipys():
    scores = np.random.default_rng(1).exponential(size=40)
    theirs = stats.bootstrap(
        [scores], lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=0
    )
    assert Estimate.of(scores)[1:] == pytest.approx(theirs.confidence_interval, abs=0.03)
