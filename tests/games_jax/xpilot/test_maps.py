from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from games_jax import SettingError, XPilot
from games_jax.xpilot.maps import parse_map
from games_jax.xpilot.terrain import terrain_of
from jaxevo import load_config
from jaxevo.training.config_file import config_text

CAVERN = Path(__file__).parents[3] / "experiments" / "examples" / "maps" / "cavern.xp"
CLEAN = b"""mapName: Bl\xe5b\xe6r
mapWidth: 6
mapHeight: 4
edgeWrap: yes
gravity: -0.5
allowNukes: yes
mapData: \\multiline: EndOfMapdata
#  _$~
 1  r~
  _~~~
~~~~~~
EndOfMapdata
""".replace(b"~", b" ")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + CLEAN.rstrip(),
        CLEAN.replace(b"edgeWrap: yes", b"# a comment\n\nEDGEwrap\t:\tOn  # another"),
        CLEAN.replace(b"-0.5", b"-.5").replace(b"mapData", b"mapdata"),
        CLEAN.replace(b"  _   \n      \n", b"  _\n").replace(b"r \n", b"r  xxx\n"),
    ],
    ids=["CRLF", "byte-order mark", "case and comments", "numbers", "short and long rows"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    assert parse_map(data) == parse_map(CLEAN)


def test_numbers_are_read_as_c_reads_them():
    options = parse_map(CLEAN + b"\nshotSpeed: 22.\nshotLife: 070\nfriction: +.5\n").options
    assert (options.shot_speed, options.shot_life, options.friction) == (22, 70, 0.5)


def test_a_map_says_what_it_holds_and_what_is_not_simulated():
    game = XPilot(map=parse_map(CLEAN))
    assert game.review() == "Blåbær: not simulated: fuel stations; cannons; the options allownukes."
    own, others = game.terrain.bases
    assert (own.position.tolist(), own.heading.tolist()) == ([52.5 + 87.5j], [32])
    assert others.heading.tolist() == [32, 0]
    np.testing.assert_allclose(game.terrain.gravity, -0.5j, atol=1e-7)
    assert XPilot(map=CAVERN).review() is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it has no map"),
        (CLEAN[:-14], "it is cut off: mapData has no closing line"),
        (CLEAN.replace(b"Width: 6", b"Width: 501"), "mapWidth: expected int <= 500"),
        (CLEAN.replace(b"yes", b"maybe"), "edgeWrap: expected yes or no, not 'maybe'"),
        (CLEAN + b"#" * 2**22, "over the limit of 4 MiB"),
        (CLEAN.replace(b"_", b" "), "1 bases for the pilot and 0 for opponents"),
        (CLEAN.replace(b"gravity:", b"gravity ="), "gravity: write an option as `name: value`"),
        (CLEAN.replace(b" 1  r", b"\t1 r"), r"row 2, column 1: .* not '\\t'"),
        (CLEAN.replace(b" 1", b"\xc2\xa01"), "row 2, column 1"),
        (CLEAN.decode("latin-1").encode("utf-16"), "UTF-16"),
    ],
    ids=range(10),
)
def test_a_fault_is_named(data, message, tmp_path):
    (tmp_path / "a.xp").write_bytes(data)
    with pytest.raises(SettingError, match=f"map: .*{message}"):
        XPilot(map=tmp_path / "a.xp")


@settings(max_examples=300)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 9),
    st.binary(max_size=6) | st.sampled_from([b":", b"\n", b"-", b"9" * 30, b"nan"]),
)
def test_a_damaged_file_gives_a_whole_map_or_a_value_error(at, cut, inserted):
    try:
        arena = parse_map(CLEAN[:at] + inserted + CLEAN[at + cut :])
    except ValueError:
        return
    terrain = terrain_of(arena)
    assert terrain.letters.shape == (arena.options.map_height, arena.options.map_width)
    assert np.isfinite(terrain.gravity).all()


def test_a_config_holds_its_map(tmp_path):
    config = load_config("xpilot", {"game.map": CAVERN})
    (tmp_path / "a.toml").write_text(config_text(config))
    assert "cavern.xp" not in config_text(config)
    assert load_config(tmp_path / "a.toml") == config
