import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from games_jax import SettingError, XPilot
from games_jax.xpilot.maps import Options, parse_map
from games_jax.xpilot.terrain import terrain_of
from jaxevo import load_config
from jaxevo.config.stored import config_text
from tests.games_jax.xpilot.support import CAVERN, map_of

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


def with_lines(*lines):
    return parse_map(CLEAN + "\n".join(lines).encode())


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("shotSpeed: 22.", "shot_speed", 22),
        ("shotSpeed: 23.0f", "shot_speed", 23),
        ("shotSpeed: 2.4e1 pixels", "shot_speed", 24),
        ("shotSpeed: 025", "shot_speed", 25),
        ("shotSpeed: 0x1A", "shot_speed", 26),
        ("friction: +.5;", "friction", 0.5),
        ("shotLife: 70.9", "shot_life", 70),
        ("shotLife: 70L", "shot_life", 70),
        ("shotLife: 070", "shot_life", 56),
        ("shotLife: 0x20", "shot_life", 32),
        ("mapWidth: 7.5", "map_width", 7),
        ("gravityPoint: 3.7, -2", "gravity_point", (3, -2)),
        ("gravityPoint: 3 2", "gravity_point", (3, 2)),
        ("playerWallBounceBrakeFactor: 1.5", "player_wall_bounce_brake_factor", 1),
        ("maxUnshieldedWallBounceSpeed: 99999", "max_unshielded_wall_bounce_speed", 10_000),
        ("maxUnshieldedPlayerWallBounceAngle: 999", "max_unshielded_player_wall_bounce_angle", 180),
    ],
)
def test_numbers_are_read_as_xpilot_reads_them(line, field, value):
    assert getattr(with_lines(line).options, field) == value


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("fireRepeat", "fireRepeatRate"),
        ("SHOTS", "maxPlayerShots"),
        ("playerWallBrake", "playerWallBounceBrakeFactor"),
        ("maxUnshieldedBounceSpeed", "maxUnshieldedWallBounceSpeed"),
        ("maxUnshieldedBounceAngle", "maxUnshieldedPlayerWallBounceAngle"),
        ("ship mass", "shipMass"),
    ],
)
def test_an_alias_sets_the_same_option(alias, name):
    assert with_lines(f"{name}: 0", f"{alias}: 1") == with_lines(f"{name}: 1") != with_lines()


@pytest.mark.parametrize(
    ("lines", "shots"),
    [
        (["shots: 3", "shots: 4"], 4),
        ([r"shots: \override: 3", "maxPlayerShots: 4"], 3),
        (["shots: 3", r"shots:\override:4", r"shots: \override: 5"], 4),
        (["shots:"], 256),
        (["shots: 3", "shots:  # none", r"shots: \override:"], 3),
        ([r"shots: \multiline: END", "3", "END"], 3),
        ([r"define: few \multiline: END", "shots: 3", "END"], 256),
        (["shots: 9", r"define: few \multiline: END", "shots: 3", "END", "expand: few"], 3),
        (["define: few shots: 3", "expand: few", "shots: 4"], 4),
    ],
)
def test_the_last_value_holds_unless_it_is_empty_or_overridden_or_never_expanded(lines, shots):
    assert with_lines(*lines) == with_lines(f"maxPlayerShots: {shots}")


def test_the_grid_may_be_an_override_too():
    assert parse_map(CLEAN.replace(b"Data: ", b"Data: \\override: ")) == parse_map(CLEAN)


def test_a_map_with_no_size_is_100_by_100_with_its_rows_at_the_top_left():
    arena = parse_map(CLEAN.replace(b"mapWidth: 6", b"").replace(b"Height: 4", b"Height:"))
    assert (arena.options.map_width, arena.options.map_height) == (100, 100)
    assert [row.rstrip() for row in arena.rows] == ["#  _$", " 1  r", "  _", *[""] * 97]
    assert arena.unsimulated == parse_map(CLEAN).unsimulated


@pytest.mark.parametrize(
    ("rows", "option"), [(["x" * 101], "mapWidth"), (["x"] * 101, "mapHeight")]
)
def test_blocks_that_the_default_size_cuts_off_are_reported(rows, option):
    arena = map_of(*rows, **{option: ""})
    assert arena.unsimulated == [f"the blocks beyond 100, since {option} is not given"]


def test_a_latin_1_letter_in_the_grid_is_one_block_of_space():
    assert parse_map(CLEAN.replace(b" 1  r", b"\xf81\xa0 r")) == parse_map(CLEAN)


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
        (gzip.compress(CLEAN, mtime=0), "compressed"),
        (b'<?xml version="1.0"?>\n<XPilotMap version="1.1">\n</XPilotMap>', r"XML.*\.xp2"),
        (b"\xef\xbb\xbf\n<XPilotMap>\n</XPilotMap>", r"XML.*\.xp2"),
        (CLEAN + b"shots 3", "shots: write an option as"),
        (CLEAN + b"extraBorder = yes", "extraBorder: write an option as"),
        (CLEAN + b"shotSpeed: fast", "shotSpeed: expected a number, not 'fast'"),
        (CLEAN + b"gravity: -0,14", "gravity: write a number with a decimal point"),
        (CLEAN + b"gravityPoint: 3", "gravityPoint: expected x,y"),
        (CLEAN + b"gravityPoint: 3," + b"9" * 400, "gravityPoint: .* is too large"),
        (CLEAN + b"define: a expand: a\nexpand: a", "expands itself"),
    ],
    ids=range(20),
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
    (tmp_path / "a.toml").write_text(config_text(config, tmp_path))
    assert "cavern.xp" not in config_text(config, tmp_path)
    assert load_config(tmp_path / "a.toml") == config


def test_a_table_that_was_stored_under_the_first_rules_still_builds_its_map():
    table = json.loads(
        """{
        "name": "old", "rows": ["1 i ", "x  2"], "ignored_options": ["firerepeat"],
        "options": {
            "mapWidth": 4, "mapHeight": 2, "shipMass": 20.0, "shotMass": 0.1, "shotSpeed": 21.0,
            "shotLife": 70, "fireRepeatRate": 2, "maxPlayerShots": 256, "friction": 0.0,
            "gravity": -0.14, "gravityAngle": 90.0, "gravityPointSource": false,
            "gravityPoint": [0, 0], "shotsGravity": true, "maxUnshieldedWallBounceSpeed": 20.0,
            "maxUnshieldedPlayerWallBounceAngle": 360.0, "playerWallBounceBrakeFactor": 0.89,
            "edgeWrap": false, "edgeBounce": true
        }}"""
    )
    game = XPilot(map=table)
    assert game.arena.rows == ("1 i ", "x  2")
    expected = Options(4, 2, shot_life=70, max_unshielded_player_wall_bounce_angle=360)
    assert game.arena.options == expected
    assert game.review() == "old: not simulated: the options firerepeat."
