"""Spawn Many on a disc and on faces: room, density, and a mix of pools, clips and colours."""

import bmesh
import bpy
import numpy as np
import pytest
from helpers import add, census, cube_mesh, put_aside, select
from shots import least_distance, strip

import prefab_pool as pp
from prefab_pool.pool.editor import sample, tint

OUTPUTS = pytest.mark.parametrize("output", ["OBJECTS", "CROWD"])


def box(key, width=1):
    put_aside(prefab := add(key, cube_mesh(key, width / 2)))
    return pp.get_pool(key, prefab)


def places(*pools):
    bpy.context.view_layer.update()
    found = [np.reshape([s.root.matrix_world for s in p.instances], (-1, 4, 4)) for p in pools]
    found += [crowd.matrices() for pool in pools for crowd in pool.crowds]
    return np.concatenate(found)[:, :3, 3]


def mix(**shares):
    return [{"name": "", "pool": key, "share": share} for key, share in shares.items()]


@pytest.mark.parametrize("width", [0.02, 150])
def test_default_radius_and_spacing_suit_the_prefab(addon, width):
    pool, centre = box("box", width), np.array((3, 4, 5)) * width
    bpy.context.scene.cursor.location = centre
    for _spawn in range(4):
        addon.spawn(placement="SCATTER", count=100, output="CROWD")
    found = places(pool)
    assert least_distance(found) > 0.999 * width
    assert 15 * width < np.linalg.norm(found - centre, axis=1).max() < 30 * width


@OUTPUTS
@pytest.mark.parametrize("spacing", [0, 0.7])
def test_a_second_spawn_keeps_clear_of_the_first(addon, output, spacing):
    red, blue, ground = box("red"), box("blue"), strip()
    for key in ("red", "red", "blue"):
        select(ground)
        addon.spawn(key=key, placement="SURFACE", count=40, spacing=spacing, output=output)
    assert len(found := places(red, blue)) == 120
    assert least_distance(found) > max(spacing - 1e-4, 1e-3)


def test_a_moved_crowd_takes_room_where_it_is(addon):
    red, blue, ground = box("red"), box("blue"), strip()
    red.crowd().spawn([(x, y, 0) for x in range(20) for y in range(11)])
    red.crowd().object.location = ground.location
    select(ground)
    addon.spawn(key="blue", placement="SURFACE", count=50, spacing=1, output="CROWD")
    assert places(blue)[:, 0].min() > ground.location.x + 19.8


def test_trees_can_stand_in_grass(addon):
    grass, trees = box("grass", 0.1), box("tree", 3)
    grass.crowd().spawn(np.random.default_rng(0).uniform(-10, 10, (2000, 3)) * (1, 1, 0))
    addon.spawn(key="tree", placement="SCATTER", radius=9, count=8, avoid=False)
    assert least_distance(places(trees)) > 2.999


def test_what_stands_in_another_scene_takes_no_room(addon):
    pool, other = box("box"), bpy.data.scenes.new("Other")
    pool.spawn((0, 0, 0), collection=other.collection)
    addon.spawn(placement="SCATTER", radius=0.1, spacing=5)
    assert len(pool.instances) == 2


def test_only_a_spacing_that_was_asked_for_refuses(addon):
    pool = box("box", 8)
    select(ground := strip())
    before = census()
    with pytest.raises(RuntimeError, match=r"room for only \d+ that are 8 apart") as caught:
        addon.spawn(placement="SURFACE", count=1_000_000, spacing=8, output="CROWD")
    assert census() == before
    fitting = int(str(caught.value).split("only ")[1].split()[0])
    addon.spawn(placement="SURFACE", count=fitting, spacing=8, output="CROWD")
    select(ground)
    addon.spawn(placement="SURFACE", count=300, output="CROWD")
    assert len(found := places(pool)) == fitting + 300
    assert least_distance(found) > 0.5


@pytest.mark.parametrize("modifier", [None, "SUBSURF", "TRIANGULATE"])
def test_only_the_selected_faces_are_used(addon, modifier):
    pool, ground = box("box", 0.1), strip()
    if modifier == "SUBSURF":
        ground.modifiers.new("Fine", modifier).subdivision_type = "SIMPLE"
    elif modifier:
        ground.modifiers.new("Fine", modifier)
    select(ground)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    list(bmesh.from_edit_mesh(ground.data).faces)[2].select_set(True)
    bpy.ops.object.mode_set(mode="OBJECT")
    for use_selection, ends in ((True, (20, 30)), (False, (0, 40))):
        select(ground)
        addon.spawn(placement="SURFACE", count=500, output="CROWD", use_selection=use_selection)
        x = places(pool)[:, 0] - ground.location.x
        assert (x.min(), x.max()) == pytest.approx(ends, abs=0.5)
        pool.crowds[0].clear()


def test_density_is_blended_over_each_face(addon):
    pool, ground = box("box"), strip()
    ground.vertex_groups.new(name="Other").add(range(10), 1, "REPLACE")
    ground.vertex_groups.new(name="Seats").add([8, 9], 0.5, "REPLACE")
    select(ground)
    addon.spawn(placement="SURFACE", count=20_000, density="Seats", spacing=0, output="CROWD")
    shares = (places(pool)[:, 0] - ground.location.x - 30) / 10
    assert shares.min() > 0
    assert np.histogram(shares, 2, (0, 1))[0] / 20_000 == pytest.approx([0.25, 0.75], abs=0.01)


@OUTPUTS
def test_pools_are_mixed_by_their_shares_with_the_clips_that_they_have(addon, output):
    crate, walker = box("crate"), pp.get_pool("walker", sample.build())
    count = 24 if output == "OBJECTS" else 1000
    options = {"count": count, "action": "idle, Walk", "color_random": 1, "output": output}
    addon.spawn(key="walker", mix=mix(crate=3), placement="SCATTER", **options)
    assert len(places(crate)) / count == pytest.approx(0.75, abs=1.2 / count**0.5)
    assert len(places(crate, walker)) == count
    if output == "CROWD":
        for member in walker.crowds[0].ids[:8]:
            walker.crowds[0].promote(member)
    roots = [shot.root for shot in walker.instances]
    tracks = [track for root in roots for track in root.animation_data.nla_tracks if not track.mute]
    assert {strip.action.name for track in tracks for strip in track.strips} == {"Idle", "Walk"}
    assert len({root.color[:] for root in roots}) == len(roots)


def test_the_color_is_shown_only_on_request(addon, capfd):
    box("box")
    addon.spawn(color_random=1)
    assert "ignore the color" in "".join(capfd.readouterr())
    assert not tint.is_shown("box")
    addon.spawn(color_random=1, show_color=True)
    assert tint.is_shown("box")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"density": "Nope"}, 'no vertex group "Nope"'),
        ({"density": "Bare"}, "no weight"),
        ({"mix": mix(nope=1)}, "no pool"),
        ({"mix": mix(blue=float("nan"))}, "share"),
        ({"mix": mix(blue=1), "action": "Jump", "output": "CROWD"}, 'cannot play "Jump"'),
        ({"spacing": float("nan")}, "spacing"),
    ],
)
def test_a_refused_scatter_changes_nothing(addon, options, message):
    box("red"), box("blue"), select(ground := strip())
    ground.vertex_groups.new(name="Bare")
    before = census()
    with pytest.raises(RuntimeError, match=message):
        addon.spawn(key="red", placement="SURFACE", count=20, **options)
    assert census() == before


def test_none_stays_live_if_the_second_pool_is_full(addon):
    red, _blue = box("red"), box("blue")
    pp.get_pool("blue", max_size=1, overflow="ERROR")
    with pytest.raises(RuntimeError, match="blue"):
        addon.spawn(key="red", mix=mix(blue=1), placement="SCATTER", count=20)
    assert not red.instances
