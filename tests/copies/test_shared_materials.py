import bpy
import pytest
from helpers import add, material, reopen

import prefab_pool as pp

EDITS = {
    "replace": lambda materials: materials.__setitem__(0, material("Rust")),
    "empty": lambda materials: materials.__setitem__(0, None),
    "append": lambda materials: materials.append(material("Rust")),
    "clear": lambda materials: materials.clear(),
}


@pytest.mark.parametrize("edit", EDITS)
def test_change_through_an_instance_is_reported_until_it_is_accepted(ship, route, edit, tmp_path):
    pool = route.pool(ship)
    shot = pool.spawn(location=(3, 0, 0))
    EDITS[edit](shot.root.data.materials)
    (finding,) = pp.audit()
    assert (finding.key, 'The materials of "Hull"' in finding.message) == ("pool", True)
    route.again(pool, shot).recycle()
    reopen(tmp_path)
    assert pp.audit() == [finding]
    mesh = bpy.data.meshes["Hull"]
    materials = mesh.materials[:]
    assert [found.repaired for found in pp.audit(repair=True)] == [True]
    assert (pp.audit(), mesh.materials[:]) == ([], materials)


def test_watch_goes_on_after_a_repair(ship):
    shot = pp.spawn("ship", ship)
    for name in ("Rust", "Moss"):
        shot.parts["Tip"].data.materials.append(material(name))
        assert len(pp.audit(repair=True)) == 1


def test_change_that_was_taken_back_is_not_reported(ship):
    with pp.get_pool("ship", ship).lease() as shot:
        shot.root.data.materials.append(material("Rust"))
    ship.data.materials.pop()
    assert pp.audit() == []


def test_prefab_may_change_while_no_instance_is_live(ship, route):
    pool = route.pool(ship)
    pool.spawn().recycle()
    ship.data.materials[0] = material("Rust")
    assert bpy.data.materials["Paint"].users == 0
    pool.spawn()
    bpy.data.materials["Rust"].name = "Moss"
    assert pp.audit() == []


def test_the_two_ways_to_change_one_instance_are_not_reported(ship):
    pp.spawn("shared", ship, material=material("Rust"))
    pp.get_pool("own", ship, copy_data=True).spawn().root.data.materials.clear()
    assert pp.audit() == []


def test_curve_is_watched_too_and_a_light_is_not():
    sign = add("Sign", bpy.data.curves.new("Sign", "CURVE"))
    add("Lamp", bpy.data.lights.new("Lamp", "POINT"), parent=sign)
    pp.spawn("sign", sign).root.data.materials.append(material("Rust"))
    assert ['"Sign"' in finding.message for finding in pp.audit()] == [True]
