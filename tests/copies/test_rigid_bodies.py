"""Rigid bodies in several scenes, and in the middle of a simulation."""

import os

import bpy
import pytest
from helpers import add, add_rigid_body, put_aside, run_python, select

import prefab_pool as pp


def play(last=6):
    for frame in range(1, last):
        bpy.context.scene.frame_set(frame)


def test_bodies_that_played_in_one_scene_do_not_crash_another():
    run_python("""
        from helpers import *
        def play():
            for frame in (1, 2, 3):
                bpy.context.scene.frame_set(frame)
        places = [(5, 0, 0), (10, 0, 0), (15, 0, 0)]
        for work in ("reuse", "trim", "clear", "clear live"):
            bpy.ops.wm.read_homefile(use_empty=True)
            first, second = bpy.context.scene, bpy.data.scenes.new("Second")
            pool = pp.get_pool("crate", add_rigid_body(add("Crate")))
            play()
            bpy.context.window.scene = second
            pool.spawn_many(places); play()
            if work != "clear live":
                pool.recycle_all()
            bpy.context.window.scene = first
            {"reuse": lambda: pool.spawn_many(places), "trim": pool.trim}.get(work, pp.clear_all)()
            for scene in (first, second, first):
                bpy.context.window.scene = scene; play()
            assert len(bpy.data.objects) == (4 if work == "reuse" else 1)
        bpy.ops.wm.read_homefile(use_empty=True)
    """)


def test_spawn_and_recycle_leave_the_simulation_of_another_scene_alone():
    put_aside(crate := add_rigid_body(add("Crate")))
    pool, first = pp.get_pool("crate", crate), bpy.context.scene
    add_rigid_body(add("Mine"))
    play()
    bpy.context.window.scene = bpy.data.scenes.new("Second")
    pool.spawn().recycle()
    pool.spawn()
    assert not first.rigidbody_world.point_cache.is_outdated


def test_body_joins_the_world_of_the_scene_that_it_is_spawned_into():
    crate, second = add_rigid_body(add("Crate")), bpy.data.scenes.new("Second")
    root = pp.spawn("crate", crate, collection=second.collection).root
    assert list(second.rigidbody_world.collection.objects) == [root]
    assert list(bpy.context.scene.rigidbody_world.collection.objects) == [crate]


@pytest.mark.parametrize("ending", ["recycle", "clear"])
def test_others_keep_their_places_when_a_body_leaves(ending):
    put_aside(crate := add_rigid_body(add("Crate")))
    first, second = (pp.spawn(key, crate, location=(x, 0, 0)) for key, x in (("a", 5), ("b", 15)))
    play(20)
    before = second.root.matrix_world.translation.copy()
    first.recycle() if ending == "recycle" else pp.clear("a")
    bpy.context.view_layer.update()
    assert second.root.matrix_world.translation == before
    assert "Scratch" not in {*bpy.data.objects.keys(), *bpy.data.meshes.keys()}


def test_undo_of_a_restore_in_another_scene():
    run_python("""
        from helpers import *
        def play():
            for frame in (1, 2, 3):
                bpy.context.scene.frame_set(frame)
        bpy.ops.wm.read_homefile(use_empty=True)
        first, second = bpy.context.scene, bpy.data.scenes.new("Second")
        pool = pp.get_pool("crate", add_rigid_body(add("Crate")))
        bpy.context.window.scene = second
        for shot in pool.spawn_many([(x * 3, 0, 0) for x in range(20)]):
            shot.root.rigid_body.mass = 5
        play()
        bpy.context.window.scene = first
        bpy.ops.ed.undo_push(); bpy.ops.ed.undo_push()
        for shot in pool.instances:
            pp.restore(shot)
        bpy.ops.ed.undo_push(); bpy.ops.ed.undo()
        bpy.context.window.scene = bpy.data.scenes["Second"]
        play()
        assert pool.instances[0].root.rigid_body.mass == 5
        bpy.ops.wm.read_homefile(use_empty=True)
    """)


def test_undo_of_calls_that_touch_a_prefab_that_played():
    run_python("""
        from helpers import *
        def prewarm(crate):
            pp.get_pool("new", crate, prewarm=2)
        def regenerate(crate):
            pp.generate_offline_data(crate, "EFFECT")
        for call in (prewarm, regenerate, pp.remove_offline_data, pp.restore):
            bpy.ops.wm.read_homefile(use_empty=True)
            pp.generate_offline_data(crate := add_rigid_body(add("Crate")))
            crate.scale.x = 2
            shot = pp.spawn("crate", crate, location=(5, 0, 0))
            for frame in (1, 2, 3):
                bpy.context.scene.frame_set(frame)
            shot.recycle()
            bpy.context.view_layer.update()
            bpy.context.window.scene = bpy.data.scenes.new("Second")
            bpy.ops.ed.undo_push(); bpy.ops.ed.undo_push()
            world = bpy.data.scenes["Scene"].rigidbody_world.as_pointer()
            call(crate)
            bpy.ops.ed.undo_push(); bpy.ops.ed.undo()
            # A world that is kept holds the freed body, which crashes only now and then.
            assert bpy.data.scenes["Scene"].rigidbody_world.as_pointer() != world, call
        bpy.ops.wm.read_homefile(use_empty=True)
    """)


@pytest.mark.parametrize(
    "ending",
    ["pp.set_budget(idle=2)", "pool.trim()", "pp.clear(pool.key)", "bpy.data.batch_remove(old)"],
)
def test_deleting_a_body_that_played_in_an_earlier_run(ending):
    run_python(f"""
        from helpers import *
        bpy.ops.wm.read_homefile(use_empty=True)
        put_aside(crate := add("Crate"))
        add_rigid_body(add("Floor", location=(0, 0, -1)), "PASSIVE")
        earlier = []
        for seed in range(40):
            with pp.episode(seed) as episode:
                pool = pp.get_pool(str(seed), crate, physics=True)
                earlier.append((pool, pool.spawn((0, 0, 0.2)).objects))
                episode.settle(20)
                assert abs(episode.manifest()[0]["matrix_world"][2][3]) < 0.05
            if seed > 1:
                pool, old = earlier.pop(0)
                {ending}
        bpy.ops.wm.read_homefile(use_empty=True)
    """)


def test_recycled_body_stops_colliding_in_the_middle_of_a_run():
    put_aside(shelf := add_rigid_body(add("Shelf"), "PASSIVE"))
    crate, shot = (
        add_rigid_body(add("Crate", location=(5, 0, 3))),
        pp.spawn("shelf", shelf, location=(5, 0, 0)),
    )
    play(4)
    shot.recycle()
    for frame in range(4, 40):
        bpy.context.scene.frame_set(frame)
    assert crate.matrix_world.translation.z < -3


def test_hidden_prefab_that_played_keeps_its_settings_and_joints(addon):
    crate, hook = add_rigid_body(add("Crate")), add_rigid_body(add("Hook"), "PASSIVE")
    body = crate.rigid_body
    body.mass, body.collision_shape, body.collision_collections[3] = 7, "BOX", True
    select(joint := add("Joint", None))
    bpy.ops.rigidbody.constraint_add()
    joint.rigid_body_constraint.object1, joint.rigid_body_constraint.object2 = hook, crate
    pp.get_pool("crate", crate)
    play()
    addon.hide_prefab(key="crate")
    addon.select_prefab(key="crate")
    body = crate.rigid_body
    assert (body.mass, body.collision_shape, body.collision_collections[3]) == (7, "BOX", True)
    assert joint.rigid_body_constraint.object2 == crate


CHAIN = """
import os
from helpers import *
def joint(first, second, parent=None):
    select(obj := add("Joint", None, parent=parent))
    bpy.ops.rigidbody.constraint_add(type="HINGE")
    tie = obj.rigid_body_constraint
    tie.object1, tie.object2, tie.breaking_threshold = first, second, 77
    return obj

bpy.ops.wm.read_homefile(use_empty=True)
chain = add("Chain", None, location=(50, 0, 0))
joint(*(add_rigid_body(add("Link", parent=chain, location=(x, 0, 0))) for x in (0, 2)), chain)
mine = joint(add_rigid_body(add("Hook", location=(0, 0, 9)), "PASSIVE"), None)
"""


def run_with_chain(code):
    """Freed memory is overwritten. Blender 4 then crashes by itself on closing such a file."""
    run_python(f"{CHAIN}{code}os._exit(0)", env=os.environ | {"MALLOC_PERTURB_": "165"})


@pytest.mark.parametrize(
    "ending", ["pass", "pool.trim()", "pp.clear('chain')", "pp.set_budget(idle=0)"]
)
def test_joints_that_played_are_reused_and_deleted(ending):
    code = f"""
seen = []
for count in (3, 1, 4, 2, 3):
    pool = pp.get_pool("chain", chain)
    with pp.episode() as episode:
        shots = pool.spawn_many([(0, 3 * n, 7) for n in range(count)])
        mine.rigid_body_constraint.object2 = shots[-1].parts["Link"]
        episode.settle(10)
        seen.append(episode.manifest())
        assert shots[0].parts["Joint"].rigid_body_constraint.breaking_threshold == 77
    {ending}
tie, world = mine.rigid_body_constraint, bpy.context.scene.rigidbody_world
assert (tie.type, tie.breaking_threshold, tie.object1.name) == ("HINGE", 77, "Hook")
assert (seen[0] == seen[-1], mine.name in world.constraints.objects) == (True, True)
"""
    run_with_chain(code)


@pytest.mark.parametrize("ending", ["shot.recycle()", "pp.clear('chain')"])
def test_jointed_instance_ends_in_the_middle_of_a_run(ending):
    code = f"""
for _run in range(3):
    bpy.context.scene.frame_set(1)
    shot = pp.spawn("chain", chain, location=(0, 0, 7))
    mine.rigid_body_constraint.object2 = shot.parts["Link"]
    for frame in range(1, 20):
        bpy.context.scene.frame_set(frame)
        if frame == 8:
            {ending}
    assert bpy.data.objects["Link"].matrix_world.translation.z < -2
"""
    run_with_chain(code)
