import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from games_jax import Flappy, FlappyGL, SettingError
from games_jax.game import lined_up
from jaxevo.evaluation import Layout, evaluate, gpu_layout, record_episode
from jaxevo.policies import MLP
from tests.games_jax.flappy_models import referee_flappy, referee_flappy_gl
from tests.support import keys

REFEREES = {Flappy: referee_flappy, FlappyGL: referee_flappy_gl}
LINEAR = MLP(2, 1)


def pilot(kind, margin):
    """Flap when lower than `margin` pixels above the gap's centre, or its lower edge."""
    return np.float32([0, 4, margin] if kind is Flappy else [0, -1, margin])


def fly(game, margin, seed=0):
    states, actions = record_episode(game, LINEAR, pilot(type(game), margin), jax.random.key(seed))
    return states, game.record(states, actions)


@pytest.mark.parametrize(
    ("kind", "settings", "margins"),
    [
        (Flappy, {}, (-45, -35, -20, -5, 300, -400)),
        (Flappy, {"gravity": 900, "flap_strength": 350, "gap": 150}, (-50, -30, 10)),
        (Flappy, {"speed": 173, "pipe_spacing": 411}, (-45, -30, 10)),
        (FlappyGL, {}, (0, 20, 40, 70, 400, -400)),
        (FlappyGL, {"speed": 2.5, "gap": 160, "pipe_spacing": 421}, (5, 30, 60)),
    ],
)
def test_an_exact_referee_agrees_with_each_record(kind, settings, margins):
    game, scores = kind(max_score=40, observation="original", **settings), []
    for margin in margins:
        for seed in range(4):
            states, record = fly(game, margin, seed)
            scores.append(states.score[-1])
            assert REFEREES[kind](record, 40, **settings) == (scores[-1], len(record["actions"]))
            assert states.won[-1] == (scores[-1] == 40)
    assert min(scores) < 2 < 8 < max(scores)


@pytest.mark.parametrize(
    ("game", "margin", "ticks"),
    [
        (Flappy(gap=400, max_score=100, observation="original"), -30, 9199),
        (FlappyGL(gap=370, highest_opening=80, max_score=100, observation="original"), 90, 7517),
    ],
)
def test_a_hundred_pipes_take_as_long_as_in_the_original(game, margin, ticks):
    for layout in (Layout(), Layout(lanes=16), gpu_layout(LINEAR)):
        played = evaluate(game, LINEAR, pilot(type(game), margin)[None], keys(1), layout)
        assert (played.score, played.won, played.steps) == (100, True, ticks)


@pytest.mark.parametrize(
    ("kind", "settings", "margin"),
    [(Flappy, {"gap": 300}, -30), (FlappyGL, {"gap": 370}, 90)],
)
def test_pipe_ten_thousand_is_as_exact_as_the_first(kind, settings, margin):
    low = {"highest_opening": 85} if kind is FlappyGL else {}
    states, record = fly(kind(max_score=10_000, observation="original", **settings, **low), margin)
    ticks, score = np.arange(len(states.score) - 1), states.score[:-1]
    assert states.score[-1] == 10_000
    if kind is FlappyGL:
        np.testing.assert_array_equal(states.pipe_x[:-1], 550 + 300 * score - 4 * (ticks + 1))
        return
    thirds = 3 * (790 + 300 * score) + 10 * (np.maximum(score - 3, 0) - ticks)
    np.testing.assert_array_equal(states.fine_target_x[:-1], 20 * thirds)
    last_flap = np.maximum.accumulate(np.where(record["actions"], ticks, -1))
    since = ticks - np.insert(last_flap[:-1], 0, -1)
    velocity = 1300 * since - 24_000 * (since <= ticks)
    np.testing.assert_array_equal(states.fine_y[1:], states.fine_y[0] + np.cumsum(velocity))


@pytest.mark.parametrize(
    ("game", "lowest", "highest"),
    [(Flappy(), 175, 445), (FlappyGL(), 80, 324), (FlappyGL(highest_opening=264), 80, 264)],
)
def test_gaps_are_uniform_and_independent(game, lowest, highest):
    def course(key):
        return game.height_of(game.reset(key).course.draws, jnp.arange(300))

    heights = np.asarray(jax.jit(jax.vmap(course))(keys(300)), int)
    assert (heights.min(), heights.max()) == (lowest, highest)
    assert stats.chisquare(np.bincount(heights.ravel() - lowest)).pvalue > 1e-3
    for rows in (heights, heights.T):
        assert stats.pearsonr(rows[1:].ravel(), rows[:-1].ravel()).pvalue > 1e-3


def test_a_population_shares_a_course_but_starts_at_ten_heights():
    def starts(game):
        axes = jax.tree.map(lambda leaf: 0 if np.ndim(leaf) else None, game)
        return jax.jit(jax.vmap(Flappy.reset, (axes, None)))(game, jax.random.key(0))

    states = starts(lined_up(Flappy(), 12))
    assert np.round(states.y).tolist() == [*range(300, 500, 20), 300, 320]
    assert len(set(states.course.height.tolist())) == 1
    assert lined_up(Flappy(bird_index=3), 12).bird_index == 3
    assert set(jax.jit(jax.vmap(Flappy().reset))(keys(200)).bird_index.tolist()) == set(range(10))


def test_flappy_gl_falls_and_jumps_by_its_settings():
    game = FlappyGL(gravity=0.2, flap_strength=1.46, cooldown=3, observation="original")
    state, heights = game.reset(jax.random.key(0)), [200]
    for action in (1, 1, 1, 1, 0, 0, 0, 0, 0):
        state = game.step(state, action)
        heights.append(int(state.y))
    assert np.diff(heights).tolist() == [-1, -1, -1, 0, 6, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("game", "safer", "bolder"),
    [
        (Flappy(gap=300, max_score=5, observation="original"), -30, -70),
        (FlappyGL(gap=250, highest_opening=100, max_score=5, observation="original"), 70, 45),
    ],
)
def test_clearance_ranks_two_winners_by_their_closest_call(game, safer, bolder):
    genomes = np.stack([pilot(type(game), margin) for margin in (safer, bolder)])
    played = evaluate(game, LINEAR, genomes, keys(1))
    assert played.won.all()
    assert 0 < played.fitness[0] - played.fitness[1] < 1


@pytest.mark.parametrize("kind", [Flappy, FlappyGL])
def test_a_flight_too_long_to_count_is_refused(kind):
    with pytest.raises(SettingError, match="max_score: that flight"):
        kind(max_score=10_000_000, speed=1)
