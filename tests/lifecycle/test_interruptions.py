"""Ctrl+C at any point, and a hook that clears its pool, leave a pool that works."""

import contextlib
import itertools
import sys
from functools import partial

import bpy
import pytest
from helpers import add, assert_same, counts, geometry, make_ship, shape, visible

import prefab_pool as pp
from prefab_pool.pool.storage.pool_record import PoolRecord


def interrupted(work, position, module):
    """Run `work`, with Ctrl+C at the add-on's line of that number. Say whether it got there."""
    lines = itertools.count()

    def trace(frame, event, _arg):
        if module not in frame.f_globals.get("__name__", ""):
            return None
        if event == "line" and next(lines) == position:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def churn(pool):
    with pp.batch():
        pool.recycle_all()
        pool.spawn_many([(0, 0, 0)] * 3, lifetime=5)


def in_an_episode(pool):
    with pp.episode():
        pool.spawn()


WORK = {
    "spawn": lambda pool: [pool.spawn(), pool.spawn()],
    "recycle": lambda pool: pool.recycle_all(),
    "batch": churn,
    "episode": in_an_episode,
    "prewarm": lambda pool: pool.prewarm(3),
    "trim": lambda pool: pool.trim(),
    "clear": lambda pool: pp.clear("ship"),
    "new pool": lambda pool: pp.get_pool("other", pool.prefab),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WORK)
def test_ctrl_c_leaves_a_pool_that_works(name):
    # Every few lines at first, and more thinly in the long stretches that follow.
    tries = ((step * 11 + step**4 // 2000, bool(step % 2)) for step in itertools.count())
    assert interrupt_often(WORK[name], tries) > 10


@pytest.mark.slow
@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("name", ["prewarm", "spawn"])
def test_ctrl_c_while_a_new_instance_is_linked(name, warm):
    # A warm instance passes many more lines there, most of which only read.
    tries = zip(
        itertools.count(step=5 if warm and name == "prewarm" else 1), itertools.repeat(warm)
    )
    assert interrupt_often(WORK[name], tries, "prefab_pool.pool.copies.cache") > 10


def test_ctrl_c_while_a_record_is_made_leaves_no_pool(ship, monkeypatch):
    def interrupt(*given):
        new(*given)
        raise KeyboardInterrupt

    new = PoolRecord.new
    monkeypatch.setattr(PoolRecord, "new", interrupt)
    with pytest.raises(KeyboardInterrupt):
        pp.get_pool("ship", ship)
    assert (pp.all_pools(), len(bpy.data.texts)) == ([], 0)


def interrupt_often(work, tries, module="prefab_pool"):
    """Check a pool after Ctrl+C at each (line, warm) that the work reaches. Return how many."""
    for step, (line, warm) in enumerate(tries):
        pp.unregister()
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.texts, *bpy.data.collections])
        ship = make_ship()
        fresh = geometry([bpy.data.objects[name] for name in ("Fin", "Hull", "Tip")])
        pool = pp.get_pool("ship", ship, warm=warm, prewarm=2)
        mine = add("Mine", parent=pool.spawn().root)
        mine.use_fake_user = True
        if not interrupted(partial(work, pool), line, module):
            break
        pool = pp.get_pool("ship", ship)
        pool.recycle_all()
        assert visible() == {ship, *ship.children_recursive, mine}, step
        with pp.episode():
            for shot in pool.spawn_many([(0, 0, 0)] * 3):
                assert_same(shape(shot), fresh)
        assert (pool.stats.live, pp.audit()) == (0, []), step
        pp.clear_all()
        assert {obj.name for obj in bpy.data.objects if obj.users} == {"Hull", "Fin", "Tip", "Mine"}
    return step


@pytest.mark.parametrize("event", ["on_create", "on_spawn", "on_recycle", "on_destroy"])
def test_ctrl_c_in_a_hook_strands_no_instance(ship, route, event):
    pool = route.pool(ship)

    @getattr(pool, event)
    def interrupt(_shot):
        raise KeyboardInterrupt

    def cycle():
        with route.block():
            pool.spawn_many([(0, 0, 0)] * 2)
            pool.recycle_all()
            pool.trim()

    with pytest.raises(KeyboardInterrupt):
        cycle()
    pool.remove_hook(interrupt)
    cycle()
    assert (counts(pool), len(bpy.data.objects)) == ((0, 0), 3)


@pytest.mark.parametrize("event", ["on_create", "on_spawn", "on_recycle", "on_destroy"])
def test_hook_that_clears_its_pool_in_the_middle_of_many(ship, route, event):
    pool = route.pool(ship, max_size=2, overflow="RECYCLE_OLDEST")
    getattr(pool, event)(lambda _shot: pp.clear_all())
    with contextlib.suppress(pp.PoolError), route.block():
        pool.spawn_many([(0, 0, 0)] * 4)
        pool.recycle_all()
        pool.trim()
    assert (pp.all_pools(), len(bpy.data.objects)) == ([], 3)
    assert pp.spawn("pool", ship).alive
