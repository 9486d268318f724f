import math

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    census,
    counts,
    material,
    new_collection,
    put_aside,
    reopen,
    select,
    visible,
)
from mathutils import Euler, Matrix, Quaternion

import prefab_pool as pp
from prefab_pool.pool.copies import copying
from prefab_pool.pool.storage import index


def test_spawn_copies_the_hierarchy_and_places_it(ship):
    shot = pp.spawn("ship", ship, location=(1, 2, 3))
    assert list(shot.parts) == ["Hull", "Fin", "Tip"]
    assert shot.objects[0] is shot.root is not ship
    assert shot.parts["Tip"].parent is shot.parts["Fin"]
    assert shot.root.data is ship.data
    assert set(shot.objects) <= visible()
    assert shot.parts["Tip"].matrix_world.translation[:] == (2, 2, 4)


def test_recycled_instance_is_hidden_and_then_reused(ship, route):
    pool = route.pool(ship)
    shot = pool.spawn()
    objects = shot.objects
    pp.recycle(shot.parts["Tip"])
    assert not shot.alive
    assert visible().isdisjoint(objects)
    assert pool.spawn().objects == objects
    stats = pool.stats
    assert (stats.live, stats.idle, stats.created, stats.reused, stats.peak) == (1, 0, 1, 1, 1)


def test_cache_is_in_no_scene_and_has_a_fake_user(ship):
    shot = pp.spawn("ship", ship)
    root = shot.root
    shot.recycle()
    (cache,) = root.users_collection
    assert cache.use_fake_user
    assert cache not in bpy.context.scene.collection.children_recursive


def test_collection_prefab_spawns_its_offset_at_the_location():
    group = new_collection("Group")
    group.instance_offset = (1, 0, 0)
    add("A", collection=group, location=(1, 0, 0))
    add("B", collection=group, location=(3, 0, 0))
    shot = pp.spawn("group", group, location=(0, 5, 0))
    bpy.context.view_layer.update()
    assert shot.parts["B"].matrix_world.translation[:] == (2, 5, 0)
    assert len(group.objects) == 2


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
@pytest.mark.parametrize(
    "rotation", [(0.1, 0.2, 0.3), Euler((0.1, 0.2, 0.3)), Euler((0.1, 0.2, 0.3)).to_quaternion()]
)
def test_every_form_of_rotation_suits_every_rotation_mode(ship, mode, rotation):
    ship.rotation_mode = mode
    root = pp.spawn("ship", ship, rotation=rotation).root
    np.testing.assert_allclose(root.matrix_basis.to_euler(), (0.1, 0.2, 0.3), atol=1e-5)


def test_matrix_parent_and_collection(ship):
    parent, group = add("Mount", location=(0, 0, 10)), new_collection("Shots")
    matrix = Matrix.LocRotScale((1, 2, 3), Euler((0, 0, 1)), (2, 2, 2))
    shot = pp.spawn("ship", ship, matrix=matrix, parent=parent, collection=group)
    bpy.context.view_layer.update()
    np.testing.assert_allclose(shot.root.matrix_world, parent.matrix_world @ matrix, atol=1e-5)
    assert set(group.objects) == set(shot.objects)


def test_what_is_left_out_comes_from_the_snapshot(ship, route):
    ship.location, ship.scale = (1, 1, 1), (2, 2, 2)
    pool = route.pool(ship)
    ship.location = (9, 9, 9)
    shot = route.again(pool, pool.spawn((5, 5, 5), (1, 1, 1), 3))
    assert (shot.root.location[:], shot.root.scale[:]) == ((1, 1, 1), (2, 2, 2))
    assert shot.root.rotation_euler[:] == (0, 0, 0)


def test_spawn_many_takes_arrays(ship):
    pool = pp.get_pool("ship", ship)
    locations = np.arange(12.0).reshape(4, 3)
    shots = pool.spawn_many(locations, np.zeros((4, 3), "f"), [1, 2, 3, 4])
    assert [list(shot.root.location) for shot in shots] == locations.tolist()
    assert shots[3].root.scale[:] == (4, 4, 4)
    assert pool.spawn_many(np.empty((0, 3))) == []


def test_looks_last_for_one_life(ship, route):
    pool, red = route.pool(ship), material("Red")
    before = census()["meshes"]
    shot = pool.spawn(color=(1, 0, 0), material=red, pass_index=7)
    for obj in shot.objects:
        assert (obj.color[:], obj.pass_index, obj.active_material) == ((1, 0, 0, 1), 7, red)
    assert ship.active_material.name == "Paint"
    assert not bpy.data.objects["Fin"].material_slots
    shot = route.again(pool, shot)
    assert (shot.root.color[:], shot.root.pass_index) == ((1, 1, 1, 1), 0)
    assert [obj.active_material for obj in shot.objects] == [ship.active_material, None, None]
    assert census()["meshes"] == before


def test_prewarm_and_trim(ship, route):
    pool = route.pool(ship, prewarm=3)
    assert counts(pool) == (0, 3)
    assert len(visible()) == 3
    pool.spawn()
    assert route.pool(ship, prewarm=3).stats.created == 3
    assert pool.prewarm(5) == 3
    assert pool.trim(keep=1) == 4
    assert counts(pool) == (1, 1)
    assert len(bpy.data.objects) == 9


def test_grow_destroys_the_surplus_when_it_is_recycled(ship, route):
    pool = route.pool(ship, max_size=2, prewarm=9)
    pool.spawn_many([(0, 0, 0)] * 4)
    assert counts(pool) == (4, 0)
    assert pool.recycle_all() == 4
    assert counts(pool) == (0, 2)
    assert len(bpy.data.objects) == 9


def test_recycle_oldest(ship):
    pool = pp.get_pool("ship", ship, max_size=2, overflow="RECYCLE_OLDEST")
    shots = [pool.spawn() for _ in range(3)]
    assert [shot.alive for shot in shots] == [False, True, True]
    assert pool.stats.created == 2


def test_recycle_oldest_spares_the_parent_of_the_new_one(ship):
    pool = pp.get_pool("ship", ship, max_size=2, overflow="RECYCLE_OLDEST")
    first, second = pool.spawn(), pool.spawn()
    assert pool.spawn(parent=first.root).root.parent is first.root
    assert not second.alive


def test_overflow_error_spawns_none_of_many(ship):
    pool = pp.get_pool("ship", ship, max_size=2, overflow="ERROR")
    pool.spawn()
    with pytest.raises(pp.PoolError, match="full"):
        pool.spawn_many([(0, 0, 0)] * 2)
    assert counts(pool) == (1, 0)


def test_lease_recycles_after_an_exception(ship):
    pool = pp.get_pool("ship", ship)
    with pytest.raises(KeyError), pool.lease(location=(1, 0, 0)) as shot:
        shot.parts["No such part"]
    assert counts(pool) == (0, 1)


def test_stale_handle_never_touches_the_next_life(ship, route):
    pool = route.pool(ship)
    old = pool.spawn()
    new = route.again(pool, old)
    for use in (lambda: old.root, lambda: old.objects, lambda: old.parts, old.recycle):
        with pytest.raises(pp.StaleInstanceError):
            use()
    assert new.alive
    assert pp.find_instance(new.parts["Fin"]) == new != old
    assert pp.find_instance(ship) is None


def test_clear_leaves_the_file_as_it_was(ship, route):
    before = census()
    pool = route.pool(ship, prewarm=2, copy_data=True)
    shot = pool.spawn()
    pp.spawn("other", ship)
    pp.clear("pool")
    assert not shot.alive
    assert [pool.key for pool in pp.all_pools()] == ["other"]
    with pytest.raises(pp.PoolError, match="cleared"):
        pool.spawn()
    pp.clear_all()
    assert census() == before
    assert list(ship.keys()) == ["health"]


def test_persistent_pool_is_spared(ship):
    pp.get_pool("kept", ship, persistent=True)
    pp.get_pool("gone", ship)
    pp.clear_all(spare_persistent=True)
    assert [pool.key for pool in pp.all_pools()] == ["kept"]


def test_save_reopen_and_go_on(ship, route, tmp_path):
    pool = route.pool(ship, prewarm=3, max_size=5, overflow="ERROR", extra_children="DETACH")
    old = pool.spawn(location=(4, 0, 0))
    before = pool.settings, pool.stats
    reopen(tmp_path)
    pool = pp.get_pool("pool")
    assert (pool.settings, pool.stats) == before
    assert not old.alive
    assert pool.instances[0].root.location.x == 4
    pool.spawn()
    assert pool.stats.created == 3
    assert pp.audit() == []


BAD_CALLS = {
    "unknown key": lambda pool, ship: pp.spawn("nope"),
    "clear unknown key": lambda pool, ship: pp.clear("nope"),
    "empty key": lambda pool, ship: pp.get_pool(" ", ship),
    "key of a number": lambda pool, ship: pp.get_pool(3, ship),
    "key in use": lambda pool, ship: pp.get_pool("ship", bpy.data.objects["Fin"], max_size=9),
    "mesh as prefab": lambda pool, ship: pp.get_pool("new", ship.data),
    "instance as prefab": lambda pool, ship: pp.get_pool("new", pool.instances[0].root),
    "scene as prefab": lambda pool, ship: pp.get_pool("new", bpy.context.scene.collection),
    "empty collection": lambda pool, ship: pp.get_pool("new", bpy.data.collections["Empty"]),
    "name without file": lambda pool, ship: pp.get_pool("new", ship, name="Fin"),
    "stranger": lambda pool, ship: pp.recycle(ship),
    "None": lambda pool, ship: pp.recycle(None),
    "NaN": lambda pool, ship: pp.spawn("new", ship, location=(math.nan, 0, 0)),
    "too large": lambda pool, ship: pool.spawn(scale=(1e39, 1, 1)),
    "short": lambda pool, ship: pool.spawn(location=(1, 2)),
    "text": lambda pool, ship: pool.spawn(location="123"),
    "zero quaternion": lambda pool, ship: pool.spawn(rotation=Quaternion((0, 0, 0, 0))),
    "3 by 3": lambda pool, ship: pool.spawn(matrix=Matrix.Identity(3)),
    "matrix and location": lambda pool, ship: pool.spawn((0, 0, 0), matrix=Matrix()),
    "parent": lambda pool, ship: pool.spawn(parent="Hull"),
    "unknown option": lambda pool, ship: pp.spawn("ship", colour=(1, 0, 0)),
    "negative lifetime": lambda pool, ship: pool.spawn(lifetime=-1),
    "negative delay": lambda pool, ship: pp.recycle(pool.instances[0], delay=-1),
    "half a frame": lambda pool, ship: pp.recycle(pool.instances[0], frames=0.5),
    "negative tick": lambda pool, ship: pp.tick(-1),
    "overflow": lambda pool, ship: pp.get_pool("ship", overflow="EXPLODE"),
    "size": lambda pool, ship: pp.get_pool("new", ship, max_size=0),
    "limit": lambda pool, ship: pool.prewarm(10**9),
    "limit of many": lambda pool, ship: pool.spawn_many(np.zeros((100_001, 3))),
    "one bad row": lambda pool, ship: pool.spawn_many([(0, 0, 0), (0, math.inf, 0)]),
    "uneven": lambda pool, ship: pool.spawn_many([(0, 0, 0)], scales=[1, 2]),
    "kind": lambda pool, ship: pp.generate_offline_data(ship, kind="ui"),
    "hook": lambda pool, ship: pool.on_spawn(3),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_bad_input_is_refused_and_changes_nothing(ship, name):
    new_collection("Empty")
    pool = pp.get_pool("ship", ship, prewarm=2)
    pool.spawn()
    before = census(), pool.stats, pool.settings, pp.all_pools(), list(ship.keys())
    with pytest.raises(pp.PoolError):
        BAD_CALLS[name](pool, ship)
    assert (census(), pool.stats, pool.settings, pp.all_pools(), list(ship.keys())) == before


def test_recycling_twice_is_refused(ship):
    root = pp.spawn("ship", ship).root
    pp.recycle(root)
    with pytest.raises(pp.PoolError, match="already"):
        pp.recycle(root)


def test_edit_mode_is_refused(ship):
    pool = pp.get_pool("ship", ship)
    shot = pool.spawn()
    select(ship)
    bpy.ops.object.mode_set(mode="EDIT")
    for call in (pool.spawn, shot.recycle, pp.clear_all, lambda: pp.generate_offline_data(ship)):
        with pytest.raises(pp.PoolError, match="Object Mode"):
            call()
    assert counts(pool) == (1, 0)


@pytest.mark.parametrize("in_scene", [True, False])
def test_copy_of_a_selected_prefab_is_not_selected(ship, route, in_scene):
    select(ship)
    if not in_scene:
        put_aside(ship)
    pool = route.pool(ship, prewarm=1)
    assert not any(obj.select_get() for _ in range(2) for obj in pool.spawn().objects)
    assert ship.select_get() == in_scene


def test_deleted_instance_makes_room_before_a_live_one_is_recycled(ship):
    pool = pp.get_pool("ship", ship, max_size=2, overflow="RECYCLE_OLDEST")
    first, second = pool.spawn(), pool.spawn()
    bpy.data.batch_remove(second.objects)
    pool.spawn()
    assert first.alive


def test_collection_instance_is_not_spawned_into_what_it_instances():
    shelf, inner, holder = new_collection("Shelf"), new_collection("Inner"), add("Holder", None)
    shelf.children.link(inner)
    holder.instance_type, holder.instance_collection = "COLLECTION", shelf
    with pytest.raises(pp.PoolError, match="part of the prefab"):
        pp.spawn("holder", holder, collection=inner)
    assert list(bpy.data.objects) == [holder]


@pytest.mark.parametrize("name", ["location", "rotation", "color", "matrix"])
def test_array_of_no_dimensions_is_refused(ship, name):
    with pytest.raises(pp.PoolError, match=name):
        pp.spawn("ship", ship, **{name: np.array(1.0)})


def test_interrupted_prewarm_leaves_no_loose_copies(ship):
    pool = pp.get_pool("ship", ship)
    pool.prewarm(1)
    state = index.current().require("ship")
    copies = copying.create(state, state.plan, 5)
    next(copies)
    copies.close()
    assert len(bpy.data.objects) == 9
