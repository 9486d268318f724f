"""An animation for each life."""

import bpy
import pytest
from helpers import add, assert_same, geometry, linear, put_aside, reopen, shape

import prefab_pool as pp


@pytest.fixture
def slider():
    """Its child slides from x = 0 at frame 5 to x = 10 at frame 15."""
    root = add("Base")
    linear(add("Knob", parent=root), "location", (5, (0, 0, 0)), (15, (10, 0, 0)))
    put_aside(root)
    return root


def x_at(shot, *frames):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(round(shot.parts["Knob"].location.x, 3))
    return found


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [10, 10, 10, 10, 10]),
        ({"phase": 0}, [0, 0, 4, 10, 10]),
        ({"phase": 3}, [2, 3, 7, 10, 10]),
        ({"loop": True}, [9, 0, 4, 2, 0]),
        ({"loop": True, "phase": 23}, [2, 3, 7, 5, 3]),
    ],
)
def test_clip_starts_at_the_spawn_frame(slider, route, options, expected, tmp_path):
    pool = route.pool(slider)
    bpy.context.scene.frame_set(100)
    shot = route.again(pool, pool.spawn(phase=7, loop=not options.get("loop")), **options)
    assert x_at(shot, 99, 100, 104, 112, 20100) == expected
    reopen(tmp_path)
    assert x_at(pool.instances[0], 99, 100, 104, 112, 20100) == expected
    assert pool.stats.created == 1


@pytest.mark.parametrize("name", ["Idle", "Walk", "Run"])
def test_clips_of_an_imported_model_go_by_their_names(prefabs, name):
    for _ in range(2):
        bpy.ops.import_scene.gltf(filepath=str(prefabs / "walker.glb"))
    rig = bpy.data.objects["Walker.001"]
    pool = pp.get_pool("walker", rig)
    assert pool.clips == ["Idle", "Run", "Walk"]
    shot = pool.spawn(action=name, phase=4)
    data = rig.animation_data
    strip = data.nla_tracks[name].strips[0]
    data.action = strip.action
    if hasattr(data, "action_slot"):
        data.action_slot = strip.action_slot
    bpy.context.scene.frame_set(3)
    played = shape(shot)
    bpy.context.scene.frame_set(6)
    assert_same(played, geometry([rig.children[0], rig]), 1e-3)


def test_clips_of_an_fbx_file(prefabs, tmp_path):
    bpy.ops.import_scene.gltf(filepath=str(prefabs / "walker.glb"))
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "walker.fbx"), use_selection=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    pool = pp.get_pool("walker", tmp_path / "walker.fbx")
    assert pool.clips == ["Idle", "Run", "Walk"]
    first, second = pool.spawn(action="Run", phase=5), pool.spawn(action="Walk", phase=5)
    assert abs(shape(first) - shape(second)).max() > 0.01


def test_action_that_moves_a_still_root_plays_relative_to_the_placement(ship):
    linear(mover := add("Mover", None), "location", (1, (0, 0, 0)), (11, (10, 0, 0)))
    shot = pp.spawn("ship", ship, location=(0, 5, 0), action=mover.animation_data.action, phase=4)
    bpy.context.view_layer.update()
    assert shot.parts["Hull"].matrix_world.translation[:] == (4, 5, 0)


def test_shape_keys_get_a_clock_for_each_life(prefabs):
    pool = pp.get_pool("cube", prefabs / "morph.glb")
    first, second, third = (pool.spawn(action="Square", phase=phase) for phase in (0, 30, 30))
    assert_same(shape(second), shape(third))
    assert abs(shape(first) - shape(second)).max() > 0.1


@pytest.mark.parametrize(
    "options", [{"action": "Fly"}, {"action": 3}, {"phase": 0.5}, {"phase": -1}, {"loop": "yes"}]
)
def test_bad_clip_is_refused(slider, options):
    pool = pp.get_pool("slider", slider)
    with pytest.raises(pp.PoolError, match="|".join(["Fly", *options])):
        pool.spawn(**options)
    assert pool.stats.created == 0
