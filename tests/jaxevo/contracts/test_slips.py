"""A slip in a user's part gets a message that names it, from `check` and from `train` alike."""

from pathlib import Path

import pytest

from jaxevo.cli import main
from tests.support import EXAMPLES

pytestmark = pytest.mark.usefixtures("in_a_folder_of_its_own")
CATCH = ("catch.py", "Catch", "game")
ENTROPY = ("cross_entropy.py", "CrossEntropy", "algorithm")
CAUCHY = ("operators.py", "CauchyMutation", "algorithm.mutation")
ADAPTIVE = ("operators.py", "OneFifthMutation", "algorithm.mutation")
CROSSING = ("operators.py", "ArithmeticCrossover", "algorithm.crossover")
SELECTING = ("operators.py", "ExponentialSelection", "algorithm.selection")
NEAREST = ("prototypes.py", "Prototypes", "policy")
RECORD = "    def record("
CONVERGES = "    def has_converged(self, state):\n        return bool(state['sigma'][0] < 0)\n"
ANNEALING = ("annealing.py", "Annealing", "algorithm")
SLIPS = [
    (CATCH, "observation_size: ClassVar[int]", "observation_size: int", "fixes a shape"),
    (CATCH, RECORD, "    def lower_is_better(self): return False\n" + RECORD, "put @property"),
    (CATCH, RECORD, "    longest_episode = float('inf')\n" + RECORD, "longest_episode must"),
    (CATCH, RECORD, "    def traits_of(self, state): return ()\n" + RECORD, "must return a dict"),
    (CATCH, "balls: int = 20", "balls: int = 20\n    dials = ((0, 1),) * 3", "games_jax.Dial("),
    (
        ENTROPY,
        "noise: float",
        "name: str = static(default='a')\n    noise: float",
        "no setting can be called that",
    ),
    (ENTROPY, 'state["shape"])\n', 'state["shape"]), state\n', "only the genomes"),
    (ENTROPY, "+ self.noise", "+ __import__('random').random()", "ask or tell gives another"),
    (ENTROPY, "    def candidate", CONVERGES + "    def candidate", "in place of `if`"),
    (ADAPTIVE, "jnp.asarray(self.sigma)", "1", "after adapt"),
    (ADAPTIVE, "jnp.where(jnp.mean(", "max(jnp.mean(", "uses a traced value"),
    (NEAREST, "    @property\n", "", "genes must be a value: put @property"),
    (ANNEALING, "state, Report.of(both, scores)", "state, scores", "next state and a Report"),
    (ANNEALING, "return 2\n", "return 3\n", "as genomes_per_generation says"),
    (CATCH, "size: ClassVar[int] = 2", "size: ClassVar[int] = 3", "must return float32[3]"),
    (CATCH, "state.ball_y])", "jnp.log(-state.ball_y)])", "observation is not finite"),
    (
        CATCH,
        "score = state.score + caught",
        "score = state.score + 1.0 * caught",
        "state.score is int32",
    ),
    (CATCH, "no, half = jnp.bool(False)", "no, half = 0", "`done` must be one boolean"),
    (CATCH, "return state.score - abs", "return jnp.ones(2) - abs", "must return a scalar"),
    (CATCH, "def fitness_of", "def fitness", "lacks fitness_of"),
    (CATCH, "@component\n", "", "decorated with @component"),
    (CATCH, "balls: int = 20", "balls: int = 20\n    mode: str = 'easy'", "mode is no number"),
    (CATCH, "speed: float = 0.04", "speed: float", "game.speed is missing"),
    (
        ENTROPY,
        "int = static(default=8)",
        "int = 8",
        "declare settings that fix shapes with static()",
    ),
    (ENTROPY, "def candidate", "def best", "lacks candidate"),
    (
        ENTROPY,
        ", start: Array | None = None",
        "",
        "init must take (self, key, space, population, start)",
    ),
    (
        ENTROPY,
        "(population, space.genes)",
        "(5, space.genes)",
        "ask must return [population, genes]",
    ),
    (ENTROPY, "best.mean(axis=0)", "best.mean()", "state['mean'] is float32[114] after init"),
    (ENTROPY, "return state | {", "return {", "of one structure"),
    (CAUCHY, "genomes + self", "genomes[:1, :1] * self.scale #", "of its arguments' shape"),
    (CAUCHY, "genomes + self", "genomes / 0 + self", "not finite"),
    (
        CAUCHY,
        "jax.random.cauchy(key, genomes.shape)",
        "1e6 * __import__('random').random()",
        "from the key",
    ),
    (ADAPTIVE, "genomes.shape), sigma", "genomes.shape)", "the genomes and their parameters"),
    (CROSSING, ", space: Any = None", "", "must take (self, key, mothers, fathers, space)"),
    (SELECTING, "shape=(count,))", "shape=(count,)) + 9999", "indices from 0"),
    (
        NEAREST,
        "nearest // self.per_action, memory",
        "nearest // self.per_action",
        "the next memory",
    ),
    (NEAREST, "nearest // self.per_action,", "nearest + 2,", "an action must be from 0 to 1"),
    (NEAREST, "def decode", "def unpack", "lacks decode"),
]


@pytest.mark.parametrize(("part", "right", "wrong", "message"), SLIPS, ids=[s[3] for s in SLIPS])
def test_each_slip_is_named(part, right, wrong, message, capsys):
    file, name, key = part
    source = (EXAMPLES / file).read_text()
    assert right in source
    Path(file).write_text(source.replace(right, wrong))
    train = ["train", "cartpole", "--set", f"{key}.name={file}:{name}"]
    for command in (["check", f"{file}:{name}"], train):
        assert main(command) == 2
        assert message in capsys.readouterr().err
    assert not Path("runs").exists()


def test_python_numbers_in_a_state_are_no_slip():
    source = (EXAMPLES / "catch.py").read_text()
    Path("catch.py").write_text(source.replace("jnp.bool(False), jnp.float32(0.5)", "False, 0.5"))
    game = ["--set", "game.name=catch.py:Catch"]
    assert main(["train", "cartpole", "--generations", "1", "--out", "run", *game]) == 0
    assert main(["watch", "run", "--out", "a.png", *game]) == 0
