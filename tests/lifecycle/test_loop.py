"""The plain loop: what it costs Blender, and undo after it."""

from contextlib import nullcontext

import bpy
import pytest
from helpers import add, assert_same, key, put_aside, reopen, run_python, shape, visible

import prefab_pool as pp
from prefab_pool.pool.blender import datablocks


@pytest.fixture
def scans(monkeypatch):
    """Has an item for each pass over the file."""
    made, users = [], datablocks.users
    monkeypatch.setattr(datablocks, "users", lambda *given: made.append(given) or users(*given))
    return made


@pytest.mark.parametrize(("warm", "block"), [(True, nullcontext), (False, pp.batch)])
def test_a_step_scans_the_file_at_most_twice(ship, scans, warm, block):
    pool = pp.get_pool("ship", ship, warm=warm, prewarm=20)
    shots = pool.spawn_many([(0, 0, 0)] * 20)
    bpy.context.view_layer.update()
    scans.clear()
    with block():
        for number, shot in enumerate(shots):
            shot.recycle()
            pool.spawn((number, 0, 0))
    assert len(scans) <= 2


def test_child_that_comes_in_the_middle_of_a_step_is_found(ship):
    pool, hat = pp.get_pool("ship", ship, warm=True, prewarm=4), add("Hat")
    *others, last = pool.spawn_many([(3, 0, 0)] * 4)
    bpy.context.view_layer.update()
    for shot in others:
        shot.recycle()
    hat.parent = last.parts["Tip"]
    last.recycle()
    assert (hat.parent, hat.location[:], hat in visible()) == (None, (4, 0, 1), True)


def test_warm_effect_starts_again_without_a_rebuild():
    flash, scene = add("Flash"), bpy.context.scene
    key(flash, "scale", (1, (1, 1, 1)), (3, (5, 5, 5)))
    key(add("Lamp", bpy.data.lights.new("Lamp", "POINT"), flash).data, "energy", (1, 90), (3, 0))
    put_aside(flash)
    pool = pp.get_pool("flash", flash, warm=True, prewarm=1)
    graph = bpy.context.evaluated_depsgraph_get()
    for frame in (10, 20, 15):
        scene.frame_set(frame)
        shot = pool.spawn()
        parts = [shot.parts[name].evaluated_get(graph) for name in ("Flash", "Lamp")]
        for age, expected in ((0, (1, 90)), (2, (5, 0))):
            scene.frame_set(frame + age)
            assert (parts[0].scale.x, parts[1].data.energy) == expected
        shot.recycle()
    assert pool.stats.created == 1


def test_warm_spawn_takes_an_instance_that_has_played_its_clip():
    pool = pp.get_pool("walker", pp.sample_prefab(), warm=True)
    shots = {clip: pool.spawn(action=clip) for clip in ("Walk", "Run", "Idle")}
    roots = {clip: shot.root for clip, shot in shots.items()}
    pool.recycle_all()
    assert {clip: pool.spawn(action=clip).root for clip in roots} == roots


def test_updated_instance_has_the_size_and_pose_of_a_fresh_one(ship):
    fin = bpy.data.objects["Fin"]
    key(fin, "scale", (1, (1, 1, 1)), (5, (1, 1, 3)))
    for physics in (False, True):
        pool = pp.get_pool(str(physics), ship, size=1, physics=physics)
        old = pool.spawn(phase=20)
        bpy.context.view_layer.update()
        bpy.data.objects["Tip"].location.x += 4
        pp.generate_offline_data(ship)
        pool.update_instances()
        fresh = pool.spawn(phase=20)
        assert_same(shape(old), shape(fresh))


UNDO = """
    import bpy, prefab_pool as pp
    def shown():
        return len(list(bpy.context.evaluated_depsgraph_get().object_instances))
    for warm in (False, True):
        for change in ("recycle", "spawn", "trim", "frames"):
            bpy.ops.wm.read_homefile(use_factory_startup=True)
            pool = pp.get_pool("cube", bpy.data.objects["Cube"], warm=warm, prewarm=2)
            shot = pool.spawn(frames=5)
            for bpy.data.objects["Light"].location.x in (1, 2):
                shown(), bpy.ops.ed.undo_push()
            if change == "frames":
                bpy.context.scene.frame_set(9)
            else:
                {"recycle": shot.recycle, "spawn": pool.spawn, "trim": pool.trim}[change]()
            for step, x in ((bpy.ops.ed.undo, 1), (bpy.ops.ed.redo, 2)):
                shown(), step()
                found = bpy.data.objects["Light"].location.x, shown(), pool.stats.idle
                assert (found, pp.audit()) == ((x, 4, 1), []), (warm, change, found)
    assert bpy.context.preferences.edit.use_global_undo
"""


@pytest.mark.slow
def test_undo_after_calls_that_pushed_no_step(monkeypatch):
    # So that reading freed memory fails every time.
    monkeypatch.setenv("MALLOC_PERTURB_", "165")
    run_python(UNDO)


def test_instance_that_an_earlier_release_hid_is_idle(ship, tmp_path):
    shot = pp.spawn("ship", ship)
    for obj in shot.objects:
        obj.hide_viewport = obj.hide_render = True
    shot._entry().row.status = [4, 0]
    reopen(tmp_path)
    pool = pp.get_pool("ship")
    assert set(pool.spawn().objects) <= visible()
    assert pool.stats.created == 1
