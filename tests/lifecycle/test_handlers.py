"""What each of Blender's handlers does, and in which order."""

import bpy
import pytest
from helpers import counts, reopen, run_python, select, visible

import prefab_pool as pp


def test_frame_change_commits_the_batch_and_ends_delays_before_the_users_handler(ship):
    seen = []

    def users_handler(scene, *_args):
        seen.append((counts(pool), len(scene.objects), delayed.alive))

    bpy.app.handlers.frame_change_pre.append(users_handler)
    pool = pp.get_pool("ship", ship)
    delayed, other = pool.spawn(frames=2), pool.spawn()
    with pp.batch():
        other.recycle()
        bpy.context.scene.frame_set(3)
        bpy.app.handlers.frame_change_pre.remove(users_handler)
    assert seen == [((0, 2), 3, False)]


def test_saving_commits_the_batch_stores_delays_and_drops_deleted_parts(ship, tmp_path):
    pool = pp.get_pool("ship", ship)
    delayed, other = pool.spawn(lifetime=3), pool.spawn()
    select(delayed.parts["Tip"])
    bpy.ops.object.delete()
    pp.tick(2)
    with pp.batch():
        other.recycle()
        reopen(tmp_path)
    assert (len(bpy.data.objects), len(visible())) == (8, 5)
    pp.tick(1)
    assert counts(pool)[0] == 0


def clear_handler_lists():
    for name in dir(bpy.app.handlers):
        functions = getattr(bpy.app.handlers, name)
        if isinstance(functions, list):
            functions[:] = [f for f in functions if "prefab_pool" not in f.__module__]


@pytest.mark.parametrize("when", ["before the spawn", "after it"])
def test_frame_delay_ends_although_a_script_cleared_the_handlers(ship, when):
    pool = pp.get_pool("ship", ship)
    clear_handler_lists()
    shot = pool.spawn(frames=2)
    if when == "after it":
        clear_handler_lists()
    bpy.context.scene.frame_set(9)
    assert not shot.alive


def test_undo_that_no_handler_saw_is_noticed():
    run_python("""
        from helpers import *
        from lifecycle.test_handlers import clear_handler_lists
        pool = pp.get_pool("ship", make_ship())
        bpy.ops.ed.undo_push(); bpy.ops.ed.undo_push()
        shot = pool.spawn(); bpy.ops.ed.undo_push()
        clear_handler_lists()
        bpy.ops.ed.undo()
        assert not shot.alive and counts(pool) == (0, 0)
        assert pool.spawn().alive and pp.audit() == []
    """)


def test_switch_of_scene_inside_a_batch_commits_it(ship):
    pool, home = pp.get_pool("ship", ship), bpy.context.scene
    shot = pool.spawn()
    root = shot.root
    with pp.batch():
        shot.recycle()
        bpy.context.window.scene = bpy.data.scenes.new("Other")
        assert root.name not in home.objects
    assert len(home.objects) == 3


def test_unregister_removes_hooks(ship):
    pool, log = pp.get_pool("ship", ship), []
    pool.on_spawn(log.append)
    pp.unregister()
    assert pool.spawn().alive
    assert log == []


def test_delay_that_ends_in_a_switch_of_scene(ship):
    home = bpy.context.scene
    shot = pp.spawn("ship", ship, frames=2)
    bpy.context.window.scene = bpy.data.scenes.new("Other")
    home.collection.objects.link(bpy.data.objects.new("New", None))
    home.frame_current = 9
    bpy.context.window.scene = home
    assert (shot.alive, len(visible())) == (False, 4)
