"""A spawn is the model, carried to its placement, whatever moves or turns the model's root."""

import bpy
import numpy as np
import pytest
from helpers import ROOT, add, linear, new_collection, reopen, write_model
from looks import PLACEMENT, assert_placed, look
from model_files import PLAIN_SAMPLES

import prefab_pool as pp


def moving_target(collection):
    target = add("Target", None, collection=collection)
    linear(target, "location", (1, (1, 2, 0)), (11, (4, 0, 3)))
    linear(target, "rotation_euler", (1, (0, 0, 0)), (11, (0, 1, 1)))
    return target


def path(collection):
    curve = bpy.data.curves.new("Track", "CURVE")
    curve.dimensions, curve.use_path = "3D", True
    line = curve.splines.new("POLY")
    line.points.add(2)
    line.points.foreach_set("co", (0, 0, 0, 1, 3, 0, 0, 1, 3, 3, 1, 1))
    linear(curve, "eval_time", (1, 0), (11, 100))
    return add("Track", curve, collection=collection)


def constrained(kind, collection):
    drone = add("Drone", collection=bpy.data.collections["Kit"])
    drone.data.vertices[0].co.x = -2
    constraint = drone.constraints.new(kind)
    if kind == "LIMIT_LOCATION":
        constraint.use_min_z, constraint.min_z = True, 5
    else:
        constraint.target = (path if kind == "FOLLOW_PATH" else moving_target)(collection)
    return drone


@pytest.mark.parametrize("source", ["object", "collection", "file"])
@pytest.mark.parametrize(
    "kind", ["COPY_LOCATION", "COPY_TRANSFORMS", "FOLLOW_PATH", "LIMIT_LOCATION"]
)
def test_constrained_root_moves_relative_to_the_spawn(route, kind, source, tmp_path):
    prefab = new_collection("Kit")
    drone = constrained(kind, prefab)
    bpy.context.scene.frame_set(6)
    original = look()
    if source != "collection":
        prefab = drone if source == "object" else write_model(tmp_path / "drone.blend")
    pool = route.pool(prefab)
    shot = route.again(pool, pool.spawn(), **PLACEMENT)
    bpy.context.scene.frame_set(6)
    assert_placed(look(shot.objects), original)
    assert pool.stats.created == 1


@pytest.mark.parametrize("influence", [0, 1])
@pytest.mark.parametrize("evaluated", [False, True])
def test_child_of_another_part_is_placed_once(influence, evaluated):
    kit, scene = new_collection("Kit"), bpy.context.scene
    drone = constrained("CHILD_OF", kit)
    drone.constraints[0].influence = influence
    target = bpy.data.objects["Target"]
    target.location, target.rotation_euler = (1, 2, 0), (0, 0, 0)
    if evaluated:
        scene.frame_set(1)
    shot = pp.spawn("kit", kit, **PLACEMENT)
    for frame in (1, 6):
        scene.frame_set(frame)
        assert_placed(look(shot.objects), look([drone]))


def test_child_of_an_outside_object_follows_it_from_where_it_is_spawned():
    cart, crate = add("Cart", location=(3, 0, 0)), add("Crate")
    crate.constraints.new("CHILD_OF").target = cart
    bpy.context.view_layer.update()
    root = pp.spawn("crate", crate, location=(0, 9, 0)).root
    cart.location.z = 2
    bpy.context.view_layer.update()
    assert root.matrix_world.translation[:] == (0, 9, 2)


def test_root_that_aims_at_an_outside_object_goes_on_aiming():
    turret = add("Turret")
    turret.constraints.new("DAMPED_TRACK").target = add("Enemy", location=(5, 0, 9))
    root = pp.spawn("turret", turret, location=(5, 0, 0)).root
    bpy.context.view_layer.update()
    assert root.type == "MESH"
    assert root.matrix_world.col[1][:3] == pytest.approx((0, 0, 1), abs=1e-5)


EXPORTS = {
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    "ply": lambda path: bpy.ops.wm.ply_export(filepath=path),
    "stl": lambda path: bpy.ops.wm.stl_export(filepath=path),
    "abc": lambda path: bpy.ops.wm.alembic_export(filepath=path),
    "usda": lambda path: bpy.ops.wm.usd_export(
        filepath=path, export_animation=True, convert_orientation=True
    ),
}
IMPORTS = {
    "fbx": bpy.ops.import_scene.fbx,
    "glb": bpy.ops.import_scene.gltf,
    "gltf": bpy.ops.import_scene.gltf,
    "obj": bpy.ops.wm.obj_import,
    "ply": bpy.ops.wm.ply_import,
    "stl": bpy.ops.wm.stl_import,
    "abc": bpy.ops.wm.alembic_import,
    "usda": bpy.ops.wm.usd_import,
    "blend": bpy.ops.wm.open_mainfile,
}


def assert_spawns_as_blender_shows_it(path, frame):
    bpy.ops.wm.read_homefile(use_empty=True)
    IMPORTS[path.suffix[1:]](filepath=str(path))
    # An effect starts at its spawn.
    start = int(min((action.frame_range[0] for action in bpy.data.actions), default=1))
    bpy.context.scene.frame_set(frame)
    original, rate = look(), bpy.context.scene.render.fps
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = rate
    bpy.context.scene.frame_set(start)
    pool = pp.get_pool("model", path)
    with pool.lease() as plain:
        origin = plain.root.location.copy()
        assert np.array(plain.root.matrix_basis.to_3x3()) == pytest.approx(np.eye(3), abs=1e-5)
    pool.spawn(**PLACEMENT)
    bpy.context.scene.frame_set(frame)
    assert_placed(look(), original, origin)
    assert pool.stats.created == 1


@pytest.mark.parametrize("trait", ["still", "moving", "two roots"])
@pytest.mark.parametrize("suffix", EXPORTS)
def test_units_and_axes_of_a_file_belong_to_the_model(ship, suffix, trait, tmp_path):
    ship.location, ship.scale, ship.rotation_euler.x = (1, 2, 3), (0.2, 0.2, 0.2), 1.5
    bpy.context.scene.frame_end = 11
    if trait == "moving":
        linear(ship, "location", (1, (1, 2, 3)), (11, (0, 0, 5)))
    elif trait == "two roots":
        add("Buoy", location=(4, 0, 0))
    EXPORTS[suffix](str(path := tmp_path / f"ship.{suffix}"))
    assert_spawns_as_blender_shows_it(path, 6)


@pytest.mark.parametrize("name", PLAIN_SAMPLES)
def test_sample_spawns_as_blender_shows_it(prefabs, name):
    assert_spawns_as_blender_shows_it(prefabs / name, 7)


def test_scale_replaces_that_of_a_prefab_in_the_open_file(ship):
    ship.scale = (3, 3, 3)
    assert pp.spawn("ship", ship).root.scale[:] == (3, 3, 3)
    assert np.ptp(look([pp.spawn("ship", scale=2).root])[0]) == 2


@pytest.mark.parametrize("key", ["bin", "lift"])
def test_pools_of_the_last_release_keep_their_placement(key, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "file-pools.blend"))
    (old,) = pp.get_pool(key).instances
    place, saved = old.root.location.copy(), look(old.objects)[0]
    assert np.ptp(saved[:, 0]) == pytest.approx(2)
    pp.get_pool(key).update_instances()
    reopen(tmp_path)
    pool = pp.get_pool(key)
    for shot in (*pool.instances, *pool.spawn_many([place] * 3, scales=[(2, 2, 2)] * 3)):
        np.testing.assert_allclose(look(shot.objects)[0], saved, atol=1e-5)
