import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    census,
    counts,
    differing,
    geometry,
    key,
    new_collection,
    put_aside,
    render,
    reopen,
    run_python,
    select,
    set_up_render,
)
from mathutils import Matrix
from model_files import PLAIN_SAMPLES

import prefab_pool as pp

BODY = "Convex Body"
PLACE = {"location": (4, -2, 3), "rotation": (0.3, 0.2, 1), "scale": 2}


def drawn(shot):
    return geometry([o for n, o in sorted(shot.parts.items()) if o.type == "MESH" and n != BODY])


def box(pool, **placement):
    with pp.episode() as episode:
        pool.spawn(**{"location": (0, 0, 0)} | placement)
        return np.array(episode.manifest()[0]["bounding_box"])


def add_floor():
    floor = add("Floor", location=(0, 0, -0.5))
    floor.data.transform(Matrix.Diagonal((40, 40, 1, 1)))
    add_rigid_body(floor, "PASSIVE").rigid_body.collision_shape = "BOX"


def test_bounds_are_those_of_a_spawn_at_the_origin_and_leave_no_trace(ship):
    ship.location, ship.rotation_euler.z, ship.scale = (9, 9, 9), np.pi / 2, (1, 1, 2)
    pool, calls = pp.get_pool("ship", ship), []
    pool.on_create(calls.append)
    pool.on_destroy(calls.append)
    select(ship)
    before, stats = census(), pool.stats
    for name in ("frame_change_pre", "frame_change_post", "depsgraph_update_post"):
        getattr(bpy.app.handlers, name).append(lambda scene, _graph: calls.append(scene.name))
    assert_same(np.array(pool.bounds), np.array([(-0.5, -0.5, -1), (0.5, 1.5, 3)]))
    assert set(calls) <= {"Scene"}
    assert (census(), pool.stats, bpy.context.selected_objects) == (before, stats, [ship])


def test_bounds_have_what_renders(ship):
    bpy.data.objects["Tip"].hide_render = True
    bpy.data.objects["Fin"].modifiers.new("Array", "ARRAY").show_viewport = False
    assert pp.get_pool("ship", ship).bounds[1][:] == pytest.approx((1.5, 0.5, 1.5))
    assert pp.get_pool("marker", add("Marker", None)).bounds is None


@pytest.mark.parametrize("physics", [False, True])
@pytest.mark.parametrize("form", ["object", "collection", "keyed", "mirrored"])
def test_size_scales_the_model_about_its_origin(ship, route, form, physics):
    ship.location, ship.rotation_euler, ship.scale = (5, 1, 0), (0.4, 0, 0.7), (1, 2, 3)
    prefab = ship
    if form == "collection":
        prefab = new_collection("Fleet")
        prefab.instance_offset = 4, 0, 0
        for obj in (ship, *ship.children_recursive, add("Buoy")):
            prefab.objects.link(obj)
    if form == "keyed":
        key(ship, "location", (1, (5, 1, 0)), (9, (7, 1, 0)))
        bpy.context.scene.frame_set(1)
    if form == "mirrored":
        ship.scale.x = -1
    with pp.get_pool("plain", prefab).lease((0, 0, 0)) as plain:
        points = drawn(plain)
    points *= 0.2 / np.ptp(points, axis=0).max()
    pool = route.pool(prefab, size=0.2, physics=physics)
    assert_same(np.array(pool.bounds), np.array([points.min(0), points.max(0)]))
    shot = pool.spawn(**PLACE)
    for obj in shot.objects:
        obj.location.x += 1
    shot = route.again(pool, shot, location=(1, 2, 3), scale=2)
    assert_same(drawn(shot), 2 * points + (1, 2, 3))
    assert (pool.stats.created, pp.audit()) == (1, [])


@pytest.mark.parametrize("name", [name for name in PLAIN_SAMPLES if name != "cameras.gltf"])
def test_model_file_gets_its_size_and_lands_on_the_floor(prefabs, name):
    add_floor()
    pool = pp.get_pool("prop", prefabs / name, size=0.2, physics=True)
    assert np.ptp(pool.bounds, axis=0).max() == pytest.approx(0.2, rel=1e-4)
    assert_same(box(pool), np.array(pool.bounds))
    with pp.episode() as episode:
        shot = pool.spawn(**PLACE)
        assert episode.settle(600, until_rest=True) < 600
        assert geometry([shot.parts[BODY]])[:, 2].min() == pytest.approx(0, abs=0.003)


def test_body_carries_the_parts_and_the_label_has_the_pose_of_the_model(ship):
    add_floor()
    pool = pp.get_pool("ship", ship, size=0.2, physics=True)
    with pool.lease((0, 0, 0)) as shot:
        model = drawn(shot)
    results = []
    for _round in range(2):
        with pp.episode() as episode:
            shot = pool.spawn(**PLACE, pass_index=4)
            assert [obj for obj in shot.objects if obj.rigid_body] == [shot.parts[BODY]]
            episode.settle(300, until_rest=True)
            results += episode.manifest()
            pose = np.array(results[-1]["matrix_world"])
            assert_same(drawn(shot), model @ pose[:3, :3].T + pose[:3, 3])
    assert results[0] == results[1]
    assert results[0]["bounding_box"][0][2] == pytest.approx(0, abs=0.002)
    assert results[0]["parts"][BODY]["bounding_box"] is None


def test_bottle_with_its_origin_at_its_base_stays_on_its_side():
    bottle = add("Bottle")
    bottle.data.transform(Matrix.Diagonal((1, 1, 4, 1)) @ Matrix.Translation((0, 0, 0.5)))
    put_aside(bottle)
    add_floor()
    with pp.episode() as episode:
        pp.get_pool("bottle", bottle, size=0.4, physics=True).spawn((0, 0, 0.1), (1.2, 0, 0))
        episode.settle(200, until_rest=True)
        assert episode.manifest()[0]["bounding_box"][1][2] == pytest.approx(0.1, abs=0.003)


def test_centre_of_mass_is_that_of_the_volume():
    bpy.ops.mesh.primitive_cone_add(depth=4)
    shot = pp.get_pool("cone", bpy.context.object, physics=True).spawn()
    assert shot.parts[BODY].location[:] == pytest.approx((0, 0, -1), abs=1e-4)


def test_flat_model_lands():
    bpy.ops.mesh.primitive_grid_add()
    pool = pp.get_pool("card", bpy.context.object, size=0.1, physics=True)
    add_floor()
    with pp.episode() as episode:
        pool.spawn((0, 0, 0.3), (0.5, 0, 0))
        episode.settle(200, until_rest=True)
        heights = np.array(episode.manifest()[0]["bounding_box"])[:, 2]
    assert heights == pytest.approx([0, 0], abs=0.003)


def test_body_does_not_render(ship, tmp_path):
    put_aside(ship)
    set_up_render()
    pictures = []
    for physics in (False, True):
        with pp.get_pool("ship", ship, physics=physics).lease(**PLACE | {"location": (0, 0, 0)}):
            pictures.append(render(tmp_path))
    assert pictures[0][..., 3].any()
    assert differing(*pictures) == 0


def test_settings_change_survive_the_file_and_go_with_the_pool(ship, tmp_path):
    add_floor()
    before = census()
    pool = pp.get_pool("ship", ship, prewarm=2)
    first = pp.get_pool("ship", size=1, physics=True).spawn()
    pp.get_pool("ship", size=4).spawn().recycle()
    assert np.ptp(geometry([first.parts[BODY]]), axis=0).max() == pytest.approx(1)
    reopen(tmp_path)
    assert (pool.settings.size, pool.settings.physics) == (4, True)
    assert_same(box(pool), np.array([(-1, -1, -1), (3, 1, 3)]))
    shot = pp.get_pool("ship", size=None, physics=False).spawn()
    assert (len(shot.objects), pool.bounds[1].x) == (3, 1.5)
    pp.get_pool("ship", physics=True).spawn()
    pp.clear("ship")
    assert census() == before


def test_size_follows_a_new_part_and_generate(ship):
    pool = pp.get_pool("ship", ship, size=1, physics=True, prewarm=1)
    tail = add("Tail", parent=ship, location=(-6, 0, 0))
    assert np.ptp(box(pool), axis=0)[0] == pytest.approx(1)
    tail.data.transform(Matrix.Translation((-8, 0, 0)))
    pp.generate_offline_data(ship)
    assert np.ptp(geometry([pool.spawn().parts[BODY]]), axis=0)[0] == pytest.approx(1)


def test_body_comes_back_after_a_script_deleted_it(ship):
    pool = pp.get_pool("ship", ship, physics=True)
    bpy.data.objects.remove(bpy.data.objects[BODY])
    assert pool.spawn().parts[BODY].rigid_body


def test_two_pools_of_one_file_have_their_own_sizes(prefabs):
    pools = [pp.get_pool(str(s), prefabs / "robot.glb", size=s, physics=True) for s in (1, 3)]
    assert [np.ptp(box(pool), axis=0).max() for pool in pools] == pytest.approx([1, 3])


def test_crowd_and_take_have_the_size(ship):
    pool = pp.get_pool("ship", ship, size=0.2)
    expected = box(pool, **PLACE)
    with pp.episode() as episode:
        pool.crowd().spawn([PLACE["location"]], [PLACE["rotation"]], [2])
        assert_same(np.array(episode.manifest()[0]["bounding_box"]), expected)
    take = pp.Take("shot")
    life = take.spawn(pool, 1, 5, **PLACE)
    take.bake()
    bpy.context.scene.frame_set(2)
    points = geometry(take.objects(life)[1:])
    assert_same(np.array([points.min(0), points.max(0)]), expected)
    with pytest.raises(pp.PoolError, match="has physics"):
        pp.get_pool("heavy", ship, physics=True).crowd().spawn([(0, 0, 0)])


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf, "big", True, (1, 2, 3), 1e30])
def test_wrong_size_is_refused(ship, bad):
    with pytest.raises(pp.PoolError, match=r"size is .* Give a length"):
        pp.get_pool("ship", ship, size=bad)
    assert pp.all_pools() == []


@pytest.mark.parametrize("exists", [False, True])
def test_prefab_that_cannot_be_sized_is_refused_and_nothing_changes(exists):
    cases = {"Nothing of": add("Marker", None), "of its own": add_rigid_body(add("Rock"))}
    for message, prefab in cases.items():
        pools = [pp.get_pool(message, prefab, prewarm=1)] if exists else []
        before = census()
        with pytest.raises(pp.PoolError, match=message):
            pp.get_pool(message, prefab, size=1, physics=True)
        assert census() == before
        assert [(p.settings, counts(p)) for p in pools] == [(pp.Settings(), (0, 1))] * exists


def test_undo_takes_the_size_back():
    run_python("""
        import bpy, prefab_pool as pp
        pool = pp.get_pool("cube", bpy.data.objects["Cube"], size=1, physics=True)
        pool.spawn((0, 0, 5))
        for _ in range(2):
            bpy.ops.ed.undo_push()
        pp.get_pool("cube", size=3).spawn((4, 0, 5))
        bpy.context.scene.frame_set(2)
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        pool.spawn((8, 0, 5))
        bpy.context.scene.frame_set(2)
        assert (pool.bounds[1].x, pool.stats.live, pp.audit()) == (0.5, 2, [])
    """)


@pytest.mark.parametrize("frame", [1, 30])
def test_animated_model_stays_in_its_body_unless_it_is_told_to_play(ship, route, frame):
    key(ship, "location", (1, (0, 0, 0)), (20, (3, 0, 2)))
    ship.shape_key_add()
    (bulge := ship.shape_key_add()).data[0].co.z = -3
    key(bulge, "value", (1, 0), (20, 1))
    bpy.context.scene.frame_set(1)
    put_aside(ship)
    add_floor()
    bpy.context.scene.frame_set(frame)
    pool = route.pool(ship, size=0.2, physics=True)
    for _life in range(2):
        with pp.episode() as episode:
            pool.spawn((5, 0, 0.3))
            episode.settle(200, until_rest=True)
            low, _high = episode.manifest()[0]["bounding_box"]
        assert low[::2] == pytest.approx((5, 0), abs=0.1)
        assert low[2] == pytest.approx(0, abs=0.003)
    bpy.context.scene.frame_set(1)
    hull = pool.spawn(phase=19).parts["Hull"]
    bpy.context.view_layer.update()
    assert (hull.location[:], pool.stats.created) == ((3, 0, 2), 1)


def test_mirrored_spawn_with_physics_is_refused(ship):
    pool = pp.get_pool("ship", ship, physics=True)
    with pytest.raises(pp.PoolError, match="positive scale"):
        pool.spawn_many([(0, 0, 0)] * 2, scales=[(1, 1, 1), (-1, 1, 1)])
    assert counts(pool) == (0, 0)
    assert pool.spawn(scale=(-1, -1, 1)).alive
