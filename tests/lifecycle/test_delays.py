import time

import bpy
import pytest
from helpers import add, assert_same, counts, key, reopen, select, shape, visible

import prefab_pool as pp


def test_tick_ends_a_delay_and_moves_the_instance(ship):
    shot = pp.spawn("ship", ship, lifetime=1)
    root = shot.root
    for _ in range(10):
        assert shot.alive
        pp.tick(0.1)
    assert not shot.alive
    assert root.name not in bpy.context.scene.objects


def test_tick_without_an_argument_uses_real_time(ship):
    short, long = pp.spawn("ship", ship, lifetime=0.01), pp.spawn("ship", lifetime=600)
    time.sleep(0.02)
    pp.tick()
    assert (short.alive, long.alive) == (False, True)


def test_real_time_counts_from_the_start_of_each_delay(ship, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    old = pp.spawn("ship", ship, lifetime=5)
    now[0] = 10
    new = pp.spawn("ship", lifetime=5)
    pp.tick()
    assert (old.alive, new.alive) == (False, True)


def test_old_delay_does_not_recycle_the_next_life(ship, route):
    pool = route.pool(ship)
    shot = route.again(pool, pool.spawn(lifetime=1, frames=2))
    pp.tick(5)
    bpy.context.scene.frame_set(50)
    assert shot.alive


@pytest.mark.parametrize("delays", [(1, 5), (5, 1)])
def test_earlier_delay_wins(ship, delays):
    shot = pp.spawn("ship", ship, lifetime=delays[0])
    pp.recycle(shot, delay=delays[1])
    pp.tick(1)
    assert not shot.alive


def test_frame_delay_recycles_as_a_call_does(ship, route):
    key(bpy.data.objects["Fin"], "hide_viewport", (1, False))
    pool = route.pool(ship, extra_children="DELETE")
    shot = pool.spawn(frames=3)
    form, objects = shape(shot), [*shot.objects, add("Sticker", parent=shot.root)]
    bpy.context.scene.frame_set(3)
    assert shot.alive
    bpy.context.scene.frame_set(4)
    assert counts(pool) == (0, 1)
    assert visible().isdisjoint(objects)
    assert route.warm or set(objects).isdisjoint(bpy.context.scene.objects)
    pp.park()
    assert set(objects).isdisjoint(bpy.context.scene.objects)
    assert_same(shape(pool.spawn()), form)
    assert pool.stats.created == 1


def test_instance_that_a_frame_ended_is_reused(ship, route):
    pool = route.pool(ship, extra_children="DELETE")
    shot = pool.spawn(frames=1)
    objects = shot.objects
    add("Sticker", parent=shot.root)
    bpy.context.scene.frame_set(2)
    assert pool.spawn().objects == objects
    assert set(objects) <= visible()
    assert "Sticker" not in bpy.data.objects


def test_delay_waits_while_its_instance_is_in_edit_mode(ship):
    edited, other = pp.spawn("ship", ship, lifetime=1), pp.spawn("ship", lifetime=1)
    select(edited.root)
    bpy.ops.object.mode_set(mode="EDIT")
    pp.tick(2)
    assert (edited.alive, other.alive) == (True, False)
    bpy.ops.object.mode_set(mode="OBJECT")
    pp.tick(0)
    assert not edited.alive
    assert len(bpy.context.scene.objects) == 3


def test_delays_go_on_after_reopening_with_the_time_that_was_left(ship, tmp_path):
    pp.spawn("ship", ship, lifetime=3)
    pp.spawn("ship", frames=10)
    pp.tick(2)
    reopen(tmp_path)
    pool = pp.get_pool("ship")
    pp.tick(0.9)
    assert pool.stats.pending == 2
    pp.tick(0.1)
    assert counts(pool) == (1, 1)
    bpy.context.scene.frame_set(11)
    assert counts(pool) == (0, 2)
