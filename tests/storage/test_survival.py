"""Whatever the user does to the file, the next call works and nothing of theirs is lost."""

import sys

import bpy
import pytest
from helpers import (
    ROOT,
    add,
    assert_same,
    counts,
    reopen,
    run,
    run_python,
    select,
    shape,
    visible,
)

import prefab_pool as pp


def cache():
    return bpy.data.collections["Prefab Pool Cache"]


def idle_part(pool):
    return next(
        o for o in bpy.data.objects if o.name.startswith("Tip.") and not pp.find_instance(o)
    )


def rename_everything(pool, _folder):
    for blocks in (bpy.data.collections, bpy.data.texts, bpy.data.meshes, bpy.data.scenes):
        for block in blocks[:]:
            block.name = "Renamed"
    for obj in pool.instances[0].objects:
        obj.name = "Renamed"


def delete(*objects):
    select(*objects)
    bpy.ops.object.delete()


def revert(_pool, folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "saved.blend"))
    pp.clear_all()
    bpy.ops.wm.revert_mainfile()


def append_from_a_copy(_pool, folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "copy.blend"), copy=True)
    with bpy.data.libraries.load(str(folder / "copy.blend")) as (source, target):
        target.objects, target.texts = source.objects, source.texts


def duplicate_prefab(pool, _folder):
    select(pool.prefab, *pool.prefab.children_recursive)
    bpy.ops.object.duplicate()


EDITS = {
    "rename": rename_everything,
    "revert": revert,
    "remove a live part": lambda pool, _: bpy.data.objects.remove(pool.instances[0].parts["Fin"]),
    "remove a live root": lambda pool, _: bpy.data.objects.remove(pool.instances[0].root),
    "delete a live instance": lambda pool, _: delete(*pool.instances[0].objects),
    "remove an idle part": lambda pool, _: bpy.data.objects.remove(idle_part(pool)),
    "delete the prefab": lambda pool, _: delete(pool.prefab, *pool.prefab.children_recursive),
    "delete the cache": lambda pool, _: (pp.park(), bpy.data.collections.remove(cache())),
    "link the cache": lambda pool, _: (
        pp.park(),
        bpy.context.scene.collection.children.link(cache()),
    ),
    "purge": lambda pool, _: bpy.data.orphans_purge(do_recursive=True),
    "copy the scene": lambda pool, _: bpy.ops.scene.new(type="FULL_COPY"),
    "append": append_from_a_copy,
    "duplicate the prefab": duplicate_prefab,
}


@pytest.mark.parametrize("then", ["go on", "reopen", "repair"])
@pytest.mark.parametrize("name", EDITS)
def test_next_call_works(ship, route, name, then, tmp_path):
    add("Mine")
    pp.generate_offline_data(ship)
    pool = route.pool(ship, prewarm=2)
    fresh = shape(pool.spawn(lifetime=9))
    EDITS[name](pool, tmp_path)
    if then == "reopen":
        reopen(tmp_path)
    if then == "repair":
        assert all(finding.repaired for finding in pp.audit(repair=True))
        assert pp.audit() == []
    with route.block():
        pool.recycle_all()
        shots = pool.spawn_many([(0, 0, 0)] * 3)
    for shot in shots:
        assert_same(shape(shot), fresh)
    ours = {obj for shot in shots for obj in shot.objects}
    theirs = [obj.name for scene in bpy.data.scenes for obj in scene.objects if obj not in ours]
    pp.tick(10)
    pp.clear_all()
    assert "Mine" in theirs
    assert set(theirs) <= set(bpy.data.objects.keys())


def test_deleted_instance_is_not_counted_or_saved(ship, tmp_path):
    pool = pp.get_pool("ship", ship, max_size=1, overflow="ERROR")
    shot = pool.spawn()
    delete(*shot.objects)
    assert not shot.alive
    reopen(tmp_path)
    assert (counts(pool), len(bpy.data.objects)) == ((0, 0), 3)
    assert pool.spawn().alive


def test_save_with_one_part_removed_and_another_deleted(tmp_path):
    code = """
        from pathlib import Path
        from helpers import *
        bpy.ops.wm.read_homefile(use_empty=True)
        parts = pp.spawn("ship", make_ship()).objects
        bpy.data.objects.remove(parts[2])
        select(parts[1]); bpy.ops.object.delete()
        reopen(Path(sys.argv[1]))
        assert len(bpy.data.objects) == 4
        pp.get_pool("ship").recycle_all()
        assert len(pp.spawn("ship").objects) == 3 and pp.audit() == []
    """
    run_python(code, tmp_path)


def test_idle_instances_outlive_a_removed_prefab(ship, tmp_path):
    pool = pp.get_pool("ship", ship, prewarm=1)
    shot = pool.spawn()
    fresh = shape(shot)
    shot.parts["Fin"].location.x = 5
    shot.recycle()
    bpy.data.batch_remove([ship, *ship.children_recursive])
    reopen(tmp_path)
    assert_same(shape(pool.spawn()), fresh)
    with pytest.raises(pp.PoolError, match="has been deleted"):
        pool.spawn()
    assert "prefab" in pp.audit()[0].message
    assert len(pp.spawn("ship", add("Other")).objects) == 1


def test_deleted_record_frees_the_key_and_loses_no_object(ship):
    shot = pp.spawn("ship", ship, lifetime=1)
    root = shot.root
    bpy.data.texts.remove(bpy.data.texts[0])
    pp.tick(2)
    assert not shot.alive
    assert pp.spawn("ship", ship).root != root
    assert root in visible()


def test_another_file_has_none_of_the_pools_delays_or_requests(ship):
    pool = pp.get_pool("ship", ship)
    shot, request = pool.spawn(lifetime=1), pp.spawn_async("ship")
    bpy.ops.wm.read_homefile(use_empty=True)
    fresh = pp.spawn("ship", add("Other"))
    pp.tick(2)
    assert (shot.alive, request.cancelled, fresh.alive) == (False, True, True)
    with pytest.raises(pp.PoolError, match="another file"):
        pool.spawn()


def test_audit_names_a_problem_without_changing_anything(ship):
    pool = pp.get_pool("ship", ship, prewarm=1)
    bpy.data.objects.remove(idle_part(pool))
    (finding,) = pp.audit()
    assert (finding.key, finding.repaired) == ("ship", False)
    assert "lost a part" in str(finding)
    assert pp.audit() == [finding]


def test_undo_and_redo():
    run_python("""
        from helpers import *
        bpy.ops.wm.read_homefile(use_empty=True)
        push = lambda: bpy.ops.ed.undo_push()
        pool = pp.get_pool("ship", make_ship())
        push(); push()
        first = pool.spawn(lifetime=5); push()
        pp.tick(5); push()
        bpy.ops.ed.undo()
        assert first.alive and first.root.name and pool.stats.pending == 1
        bpy.ops.ed.undo()
        assert not first.alive and counts(pool) == (0, 0)
        bpy.ops.ed.redo()
        assert first.alive and counts(pool) == (1, 0)
        bpy.ops.ed.undo()
        second = pool.spawn()
        pp.tick(9)
        assert second.alive and not first.alive and pp.audit() == []
    """)


def test_state_machine():
    # In a process of its own, because it uses undo and could crash.
    run(sys.executable, ROOT / "tests" / "machine.py")
