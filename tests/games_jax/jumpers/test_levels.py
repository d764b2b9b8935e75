import json

import msgspec
import pytest

from games_jax import Jumpers, SettingError
from games_jax.jumpers import read_scene, tower
from jaxevo import load_config
from jaxevo.config.stored import config_text

TOWER = msgspec.json.decode(msgspec.json.encode(tower(2)))


def changed(index, **fields):
    bodies = [body | (fields if at == index else {}) for at, body in enumerate(TOWER["bodies"])]
    return TOWER | {"bodies": bodies}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(encoding, tmp_path):
    path = tmp_path / "my lével.json"
    text = json.dumps({"scene": TOWER | {"steps": 4.2e2}, "reference": {}}, indent=2)
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert Jumpers(path).scene == tower(2)


def test_a_config_holds_its_scene_and_needs_the_file_no_more(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(changed(0, role="ice", strength=3)))
    (tmp_path / "a.toml").write_text('preset = "jumpers"\ngame.scene = "a.json"')
    config = load_config(tmp_path / "a.toml")
    (tmp_path / "a.json").unlink()
    (tmp_path / "b.toml").write_text(config_text(config, tmp_path))
    assert load_config(tmp_path / "b.toml") == config
    assert config.game.scene.bodies[0].material == (1.5, 0.1, 0, 3)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (changed(3, size=[0, 2]), r"bodies\[3\].size\[0\]: expected float >= 0.02"),
        (changed(1, density=float("nan")), r"bodies\[1\].density"),
        (changed(2, frction=1), r"bodies\[2\]: .*unknown field frction"),
        (changed(2, radius=1), r"bodies\[2\]: a box needs size"),
        (changed(6, role="jelly"), r"bodies\[6\].role: .* one of wood, ice"),
        ({"scene": TOWER, "steps": 9}, "steps is beside `scene`"),
        ('{"steps": 1, "steps": 2}', "steps is given twice"),
        (
            changed(4, position=[18.9, 3]),
            r"bodies\[4\].position: it overlaps bodies\[2\] by 0.40 m",
        ),
        (
            changed(6, position=[21.6, 4.9]),
            r"bodies\[6\].position: it overlaps bodies\[5\] by 0.36",
        ),
        (changed(0, position=[10, 0.5], angle=1), r"bodies\[0\].position: it overlaps the floor"),
        (changed(0, position=[3, 1]), r"bird.position: it overlaps bodies\[0\]"),
        (changed(0, position=[500, 1]), r"bodies\[0\].position: .* outside the walls"),
        (TOWER | {"bodies": TOWER["bodies"] * 40}, "bodies: expected array of length <= 250"),
        (TOWER | {"launch": {"force_range": [9, 1]}}, "launch: force_range must list its lower"),
        (TOWER | {"bird": {"radius": 0.02}}, "launch.force_range: at .* m/s"),
        ([], "expected object"),
        ("{", "is not valid JSON"),
        ("[" * 100_000, "is not valid JSON"),
    ],
    ids=range(18),
)
def test_a_fault_names_the_file_the_body_and_the_field(scene, message, tmp_path):
    (tmp_path / "a.json").write_text(scene if isinstance(scene, str) else json.dumps(scene))
    with pytest.raises(SettingError, match=f"scene: .*a.json.*{message}"):
        Jumpers(tmp_path / "a.json")


def test_towers_come_in_any_height_and_material():
    scene = read_scene("tower83-stone")
    assert (len(scene.bodies), scene.bodies[0].role) == (250, "stone")
    assert read_scene(msgspec.to_builtins(scene)) == scene
    for name, message in (("tower84", "1 to 83 storeys"), ("towr3", "No such file")):
        with pytest.raises(ValueError, match=message):
            read_scene(name)
