import numpy as np
import pytest
from PIL import Image

import jaxevo
from experiments import compare_algorithms
from experiments.reproduce.__main__ import PROJECTS, main
from experiments.reproduce.tables import spread


@pytest.mark.parametrize("project", PROJECTS)
def test_quick_mode_writes_tables_and_a_figure(project, tmp_path):
    main(project, tmp_path, quick=True)
    rows = [line for line in (tmp_path / f"{project}.md").read_text().splitlines() if "|" in line]
    assert ("| The paper's mean |" if project == "neat" else "| Write-up |") in rows[0]
    assert all(row.split("|")[-2].strip() and "nan" not in row for row in rows)
    assert len(Image.open(tmp_path / f"{project}.png").getcolors(2**20)) > 50


def test_the_comparison_of_algorithms_prints_a_row_for_each(capsys):
    compare_algorithms.main(quick=True)
    assert [line.split("|")[1] for line in capsys.readouterr().out.splitlines()[2:]] == [
        " `ga` ",
        " `open_es` ",
    ]


@pytest.mark.parametrize("game", compare_algorithms.GAMES)
def test_every_algorithm_of_the_comparison_takes_its_settings(game):
    for name in compare_algorithms.ALGORITHMS:
        config = jaxevo.load_config(game, compare_algorithms.settings_of(name, game))
        assert config.algorithm.name == name


def test_seeds_that_never_reach_a_goal_count_in_the_median():
    assert spread([1, 2, 3, np.inf, np.inf]) == "3 (2 to never)"
    assert spread([1, 2, np.inf, np.inf, np.inf]) == "never (2 to never)"
