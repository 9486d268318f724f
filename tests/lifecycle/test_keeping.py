"""A kept instance is ordinary objects, which no pool knows."""

import bpy
import pytest
from helpers import add, add_rigid_body, assert_same, counts, geometry, new_collection, reopen

import prefab_pool as pp


def traces():
    blocks = [*bpy.data.objects, *bpy.data.collections]
    return [name for block in blocks for name in block.keys() if "prefab_pool" in name]  # noqa: SIM118


def test_kept_objects_outlast_their_delay_their_pool_and_reopening(route, ship, tmp_path):
    pool = route.pool(ship, copy_data=True)
    shot = route.again(pool, pool.spawn(), location=(4, 5, 6), lifetime=1, frames=2)
    bird = add("Bird", parent=shot.parts["Tip"])
    before = geometry([*shot.objects, bird])
    with route.block():
        kept = shot.keep()
    assert (shot.alive, counts(pool), pool.stats.pending) == (False, (0, 0), 0)
    assert not any(map(pp.find_instance, kept))
    assert not any(obj.animation_data for obj in kept)
    assert [obj.data.users for obj in kept] == [1, 1, 1]
    names = [obj.name for obj in (*kept, bird)]
    pp.tick(2)
    bpy.context.scene.frame_set(9)
    pp.clear_all()
    reopen(tmp_path)
    assert_same(geometry([bpy.data.objects[name] for name in names]), before)
    assert (traces(), pp.audit()) == ([], [])
    with pytest.raises(pp.StaleInstanceError):
        shot.keep()


def test_a_kept_model_goes_on_playing_without_its_file(prefabs):
    pool, scene = pp.get_pool("walker", prefabs / "walker.glb"), bpy.context.scene
    shot = pool.spawn((3, 0, 0), action="Run", loop=True, phase=4)
    scene.frame_set(50)
    before = geometry(shot.objects)
    scene.frame_set(1)
    kept = shot.keep()
    pp.clear("walker")
    scene.frame_set(50)
    assert_same(geometry(kept), before)


def test_a_kept_body_falls_and_its_cutters_stay_its_own():
    group = new_collection("Wall")
    slab = add_rigid_body(add("Slab", collection=group))
    cutters = new_collection("Cutters")
    cutters.objects.link(add("Door", parent=slab, collection=group))
    boolean = slab.modifiers.new("Holes", "BOOLEAN")
    boolean.operand_type, boolean.collection = "COLLECTION", cutters
    body, door = pp.spawn("wall", slab, location=(9, 0, 0)).keep()
    pp.clear_all()
    for frame in range(1, 9):
        bpy.context.scene.frame_set(frame)
    assert body.matrix_world.translation.z < -0.1
    assert (body.modifiers[0].collection.objects[:], traces()) == ([door], [])


def test_hooks_stay_paired_even_if_one_fails(ship):
    pool, calls = pp.get_pool("ship", ship), []
    for event in ("on_create", "on_spawn", "on_recycle", "on_destroy"):
        getattr(pool, event)(lambda shot, event=event: calls.append((event, shot.root.name)))
    pool.on_recycle(lambda _shot: 1 / 0)
    with pytest.raises(pp.PoolError, match="ZeroDivisionError"):
        pool.spawn().keep()
    pp.clear_all()
    assert [event for event, _name in calls] == [
        "on_create",
        "on_spawn",
        "on_recycle",
        "on_destroy",
    ]
    assert (len(bpy.context.scene.objects), traces()) == (6, [])


def test_a_kept_light_survives_a_change_of_its_type_in_the_same_batch():
    pool = pp.get_pool("bulb", add("Bulb", bpy.data.lights.new("Bulb", "POINT")))
    with pp.batch():
        (bulb,) = pool.spawn().keep()
        bulb.data.type = "SPOT"
    assert (bulb.data.type, len(bpy.data.lights)) == ("SPOT", 2)
