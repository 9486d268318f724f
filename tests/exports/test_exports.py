"""Exporting, checked by importing the file again."""

from collections import Counter

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    census,
    drive,
    key,
    linear,
    make_rig,
    new_collection,
    put_aside,
)

import prefab_pool as pp
from prefab_pool.pool.blender import checksums, nodes
from prefab_pool.pool.editor import sample
from prefab_pool.pool.exports import fitting, formats

FBX_IMPORTER = bpy.ops.wm.fbx_import if bpy.app.version >= (5, 0) else bpy.ops.import_scene.fbx
IMPORTERS = {
    "glb": lambda path: bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True),
    "fbx": lambda path: FBX_IMPORTER(filepath=path, anim_offset=0),
    "usdc": lambda path: bpy.ops.wm.usd_import(filepath=path),
    "abc": lambda path: bpy.ops.wm.alembic_import(filepath=path, as_background_job=False),
}
every_format = pytest.mark.parametrize("suffix", IMPORTERS)


@pytest.fixture(autouse=True)
def scene():
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 3, 12
    return scene


@pytest.fixture
def rockets():
    root = add("Rocket")
    add("Fin", parent=root, location=(0.5, 0, 0))
    put_aside(root)
    return pp.get_pool("rocket", root)


@pytest.fixture
def walkers():
    put_aside(rig := sample.build())
    return pp.get_pool("walker", rig)


def corners(frame):
    """Return the places of the vertices of all the faces that have a size."""
    bpy.context.scene.frame_set(frame)
    found = [np.zeros((0, 3))]
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        if item.object.type == "MESH" and item.object.data.polygons:
            points = np.array([item.matrix_world @ v.co for v in item.object.data.vertices])
            found += [points] * int(np.ptp(points, axis=0).max() > 1e-3)
    return np.concatenate(found)


def film():
    scene = bpy.context.scene
    return {frame: corners(frame) for frame in range(scene.frame_start, scene.frame_end + 1)}


def state(folder):
    blocks = [*bpy.data.objects, *bpy.data.actions, *bpy.data.lights, *bpy.data.node_groups]
    scene = bpy.context.scene
    values = [(o.matrix_basis.copy(), o.hide_viewport, o.hide_render) for o in bpy.data.objects]
    return census(), checksums.of(blocks, folder), values, scene.frame_current, scene.frame_subframe


def export_and_import(path):
    before = state(path.parent)
    pp.export(path)
    assert state(path.parent) == before
    bpy.ops.wm.read_homefile(use_empty=True)
    IMPORTERS[path.suffix[1:]](str(path))


def assert_comes_back(path, expected=None):
    expected = expected or film()
    assert any(map(len, expected.values()))
    export_and_import(path)
    for frame, wanted in expected.items():
        found = corners(frame)
        assert bool(len(found)) == bool(len(wanted)), frame
        if len(wanted):
            # Importers split and sort vertices as they like.
            gaps = np.linalg.norm(found[:, None] - wanted, axis=2)
            assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 2e-3, frame


def assert_refused(path, match):
    before = state(path.parent)
    with pytest.raises(pp.PoolError, match=match):
        pp.export(path)
    assert state(path.parent) == before
    assert not list(path.parent.iterdir())


def hide(obj, *frames_and_flags):
    for flag in ("hide_viewport", "hide_render"):
        key(obj, flag, *frames_and_flags)


def volley(pool, **bake):
    take = pp.Take("volley")
    places = [(0, 0, 0), (10, 0, 0), (20, 0, 0), (30, 0, 0), (40, 0, 0)]
    take.spawn_many(pool, [1, 6, 7, 11, 40], [4, 2, 2, 9, 9], location=places, velocity=(24, 0, 0))
    take.bake(**bake)


@every_format
def test_lives_show_on_their_own_frames(rockets, suffix, tmp_path):
    volley(rockets)
    expected = film()
    assert [len(points) // 16 for points in expected.values()] == [1, 1, 0, 1, 2, 1, 0, 0, 1, 1]
    assert_comes_back(tmp_path / f"shot.{suffix}", expected)


def test_keys_end_with_the_last_life(rockets):
    volley(rockets)
    assert max(action.curve_frame_range[1] for action in bpy.data.actions) == 48.75


@every_format
def test_rigs_keep_their_poses(walkers, suffix, tmp_path):
    take = pp.Take("herd")
    take.spawn(walkers, 3, 4, location=(5, 0, 0), action="Run", loop=True)
    take.spawn(walkers, 6, 5, rotation=(0, 0, 1), scale=2, action="Walk", loop=True)
    take.bake()
    assert_comes_back(tmp_path / f"shot.{suffix}", {f: corners(f) for f in (3, 6, 9, 12)})


@every_format
def test_idle_instances_and_other_lives_are_left_out(rockets, suffix, tmp_path):
    pp.get_pool("rocket", warm=True)
    shots = [rockets.spawn((5 * n, 0, 0)) for n in range(3)]
    take = pp.Take("late")
    take.spawn(rockets, 50, 5)
    take.bake()
    for shot in shots[1:]:
        shot.recycle()
    bpy.context.scene.frame_set(52)
    export_and_import(tmp_path / f"shot.{suffix}")
    assert sum(obj.type == "MESH" for obj in bpy.data.objects) == 2


@every_format
def test_timed_life_ends_in_the_export_and_not_in_the_file(rockets, suffix, tmp_path):
    bpy.context.scene.frame_set(3)
    shot = rockets.spawn((4, 0, 0))
    shot.recycle(frames=4)
    expected = {3: corners(3), 6: corners(6), 7: np.zeros((0, 3))}
    pp.export(tmp_path / f"first.{suffix}")
    assert shot.alive
    assert_comes_back(tmp_path / f"shot.{suffix}", expected)


@every_format
def test_the_users_objects_go_by_what_renders(scene, suffix, tmp_path):
    hide(add("Blinking", location=(0, 3, 0)), (1, False), (5, True), (9, False))
    parent = add("Unseen parent", location=(0, 0, 4))
    parent.hide_viewport = parent.hide_render = True
    linear(parent, "location", (1, (0, 0, 4)), (12, (5, 0, 4)))
    add("Child", parent=parent, location=(0, 6, 0))
    add("Subdivided", location=(9, 9, 0)).modifiers.new("Array", "ARRAY")
    add("Excluded", collection=new_collection("Drafts"))
    bpy.context.view_layer.layer_collection.children["Drafts"].exclude = True
    add("Only rendered", location=(-5, 0, 0), collection=(heavy := new_collection("Heavy")))
    expected = film()
    heavy.hide_viewport = bpy.data.objects["Only rendered"].hide_viewport = True
    assert_comes_back(tmp_path / f"shot.{suffix}", expected)


@every_format
def test_time_stretching(rockets, scene, suffix, tmp_path):
    scene.render.frame_map_new = 200
    volley(rockets)
    assert_comes_back(tmp_path / f"shot.{suffix}")


@pytest.mark.parametrize("suffix", ["glb", "usdc", "abc"])
def test_still_crowd_comes_back(rockets, suffix, tmp_path):
    crowd = rockets.crowd()
    crowd.spawn([(0, 0, 0), (5, 0, 0), (0, 7, 0), (9, 9, 9)], scales=2)
    linear(crowd.object, "location", (1, (0, 0, 0)), (12, (0, 0, 3)))
    take = pp.Take("scatter")
    take.spawn(rockets, 3, 10, location=(-8, 0, 0))
    take.bake(crowd=True)
    assert_comes_back(tmp_path / f"shot.{suffix}")


@pytest.mark.parametrize("suffix", ["usdc", "abc"])
def test_moving_crowds_come_back(rockets, walkers, suffix, tmp_path):
    volley(rockets, crowd=True)
    walkers.crowd().spawn([(0, 5, 0)], action="Run", loop=True)
    assert_comes_back(tmp_path / f"shot.{suffix}")


@pytest.mark.parametrize("suffix", ["usdc", "abc"])
def test_crowd_may_be_empty_on_some_frames(rockets, suffix, tmp_path):
    take = pp.Take("volley")
    take.spawn_many(rockets, [5, 9], 2, location=[(0, 0, 0), (5, 0, 0)])
    take.bake(crowd=True)
    assert_comes_back(tmp_path / f"shot.{suffix}")


def test_members_that_come_late_keep_their_materials(walkers, tmp_path):
    take = pp.Take("herd")
    take.spawn_many(walkers, [5, 7], 4, location=[(0, 0, 0), (5, 0, 0)], action="Walk")
    take.bake(crowd=True)
    body = bpy.data.objects["Walker Body"].data
    faces = Counter(body.materials[face.material_index].name for face in body.polygons)
    export_and_import(tmp_path / "shot.usdc")
    bpy.context.scene.frame_set(8)
    graph = bpy.context.evaluated_depsgraph_get()
    found = {
        obj.active_material.name.replace("_", " "): len(obj.data.polygons) / 2
        for obj in graph.objects
        if obj.type == "MESH"
    }
    assert found == faces


def test_crowds_that_a_format_cannot_hold_are_refused(rockets, walkers, tmp_path, monkeypatch):
    rockets.crowd().spawn([(0, 0, 0), (5, 0, 0)])
    assert_refused(tmp_path / "shot.fbx", "is a crowd, which FBX cannot hold. Bake it to objects")
    monkeypatch.setattr(fitting, "MAX_INSTANCES", 3)
    assert_refused(tmp_path / "shot.glb", "draws 4 objects, and at most 3")
    pp.clear("rocket")
    walkers.crowd().spawn([(0, 5, 0)], action="Run", loop=True)
    assert_refused(tmp_path / "shot.glb", "move or change, which glTF cannot hold")
    monkeypatch.setattr(fitting, "MAX_VERTICES", 10)
    assert_refused(tmp_path / "shot.abc", "vertices on a frame, and at most 10")


def test_one_short_life_in_a_crowd_is_noticed(rockets, scene, tmp_path):
    scene.frame_end = 100
    take = pp.Take("blink")
    take.spawn(rockets, 38, 1)
    take.bake(crowd=True)
    assert_refused(tmp_path / "shot.glb", "move or change")


@every_format
def test_shape_keys_come_back(suffix, tmp_path):
    add("Row", location=(0, 9, 0)).modifiers.new("Array", "ARRAY")
    blob = make_rig().children[0]
    blob.vertex_groups[0].add(range(8), 1, "REPLACE")
    key(blob.parent.pose.bones[1], "scale", (1, (1, 1, 1)), (12, (2, 2, 2)))
    blob.shape_key_add()
    tall = blob.shape_key_add()
    tall.data[7].co.z = 3
    key(tall, "value", (1, 0), (12, 1))
    assert_comes_back(tmp_path / f"shot.{suffix}")


@every_format
def test_text_and_bevelled_curves_come_back(suffix, tmp_path):
    put_aside(label := add("Label", bpy.data.curves.new("Label", "FONT")))
    take, labels = pp.Take("scores"), pp.get_pool("label", label)
    take.spawn(labels, 4, 2, text="1")
    take.spawn(labels, 7, 2, text="7", location=(3, 0, 0))
    take.bake()
    bpy.ops.curve.primitive_bezier_curve_add(location=(0, 5, 0))
    bpy.context.object.data.bevel_depth = 0.1
    assert_comes_back(tmp_path / f"shot.{suffix}")


def test_changing_modifier_needs_a_cache(tmp_path):
    add("Flag").modifiers.new("Wave", "WAVE")
    assert_refused(tmp_path / "shot.glb", 'shape of "Flag" changes')
    assert_comes_back(tmp_path / "shot.abc")


def test_light_of_a_life_needs_usd(tmp_path):
    put_aside(lamp := add("Flash", bpy.data.lights.new("Flash", "POINT")))
    take = pp.Take("flashes")
    take.spawn(pp.get_pool("flash", lamp), 5, 2)
    take.bake()
    assert_refused(tmp_path / "shot.glb", "comes and goes, which glTF cannot hold. Export to USD")
    pp.export(tmp_path / "shot.usda")
    text = (tmp_path / "shot.usda").read_text().partition("intensity.timeSamples = {")[2]
    samples = (pair.split(":") for pair in text.partition("}")[0].split(",")[:-1])
    assert [int(frame) for frame, power in samples if float(power)] == [5, 6]


def test_what_a_scale_of_zero_cannot_hide_is_refused(tmp_path):
    hide(parent := add_rigid_body(add("Parent")), (1, False), (5, True))
    child = add("Child", parent=parent)
    assert_refused(tmp_path / "shot.glb", '"Parent" is hidden on frames on which "Child" is seen')
    child.parent = None
    assert_refused(tmp_path / "shot.usdc", "Bake its motion to keyframes")


def test_particles_are_refused(tmp_path):
    settings = add("Spray").modifiers.new("Spray", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.render_type, settings.instance_object = 5, "OBJECT", add("Drop")
    with pytest.raises(pp.PoolError, match='"Spray" emits particles'):
        pp.export(tmp_path / "shot.usdc")


@every_format
def test_file_stays_as_it_was(rockets, scene, suffix, tmp_path):
    volley(rockets)
    own = add("Own", location=(0, 5, 0))
    linear(own, "location", (1, (0, 5, 0)), (12, (3, 5, 0)))
    hide(own, (1, False), (9, True))
    drive(own, "delta_scale", own, "scale[0]", index=1)
    expected = film()
    scene.frame_set(7)
    own.location.z = 4
    calls = []
    bpy.app.handlers.frame_change_pre.append(lambda *_: calls.append(1))
    before = state(tmp_path)
    pp.export(tmp_path / f"shot.{suffix}")
    assert (state(tmp_path), calls) == (before, [])
    for frame, points in film().items():
        np.testing.assert_allclose(np.sort(points, 0), np.sort(expected[frame], 0), atol=1e-5)


@every_format
def test_bodies_fall_and_are_left_where_they_were(scene, suffix, tmp_path):
    scene.frame_start = 1
    body = add_rigid_body(add("Falling", location=(0, -5, 0)))
    hide(add("Blinking"), (1, False), (9, True))
    add("Unseen").hide_render = bpy.data.objects["Unseen"].hide_viewport = True
    expected = film()
    place = body.matrix_world.translation.copy()
    pp.export(tmp_path / f"first.{suffix}")
    assert place.z < -0.5 and body.matrix_world.translation == place
    body.rigid_body.mass = 2
    scene.frame_set(1)
    assert_comes_back(tmp_path / f"shot.{suffix}", expected)


def test_export_that_is_interrupted_changes_nothing(rockets, tmp_path, monkeypatch):
    def interrupt(_kind, path, _collection):
        path.write_text("half")
        raise KeyboardInterrupt

    volley(rockets)
    hide(add("Blinking"), (1, False), (9, True))
    (path := tmp_path / "shot.glb").write_text("earlier")
    monkeypatch.setattr(formats, "write", interrupt)
    before = state(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        pp.export(path)
    assert (state(tmp_path), list(tmp_path.iterdir()), path.read_text()) == (
        before,
        [path],
        "earlier",
    )


def test_second_scene_is_exported_alone(rockets, tmp_path):
    add("Elsewhere", location=(50, 0, 0))
    first, other = bpy.context.scene, bpy.data.scenes.new("Other")
    other.frame_end = 4
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        rockets.spawn((2, 0, 0))
        expected = film()
        pp.export(tmp_path / "first.glb")
    assert bpy.context.scene == first
    bpy.context.window.scene = other
    assert_comes_back(tmp_path / "shot.glb", expected)
    assert (tmp_path / "first.glb").read_bytes() == (tmp_path / "shot.glb").read_bytes()


def test_bad_paths_are_refused(ship, tmp_path):
    assert_refused(tmp_path / "shot.obj", "unknown type. Give one of: .glb")
    with pytest.raises(pp.PoolError, match="cannot be written"):
        pp.export(tmp_path / "missing" / "shot.glb")
    with pytest.raises(pp.PoolError, match="is not a path"):
        pp.export(None)


@pytest.mark.parametrize(
    ("name", "beside"), [("é 1.gltf", ["é 1.bin"]), ("A.GLB", []), ("a.usdz", []), ("A.USD", [])]
)
def test_only_the_export_is_left_in_the_folder(ship, name, beside, tmp_path):
    (tmp_path / name).write_text("an earlier export")
    pp.export(tmp_path / name)
    assert {path.name for path in tmp_path.iterdir()} == {name, *beside}
    assert (tmp_path / name).stat().st_size > 500


def test_nodes_give_what_they_give_a_render(tmp_path):
    sockets = {"Geometry": "Geometry"}
    group = nodes.Builder(tree := nodes.new_group("Preview", sockets, sockets))
    is_preview = group.node("GeometryNodeIsViewport")
    group.finish({"Geometry": group.node("GeometryNodeDeleteGeometry", group.input, is_preview)})
    cube = add("Cube")
    expected = film()
    cube.modifiers.new("Preview", "NODES").node_group = tree
    assert_comes_back(tmp_path / "shot.glb", expected)


def test_button_exports_and_reports_a_refusal(addon, rockets, tmp_path):
    rockets.crowd().spawn([(0, 0, 0)])
    assert addon.export(filepath=str(tmp_path / "shot"), format="ABC") == {"FINISHED"}
    assert addon.export(filepath=str(tmp_path / "named.glb")) == {"FINISHED"}
    with pytest.raises(RuntimeError, match="is a crowd"):
        addon.export(filepath=str(tmp_path / "shot.fbx"))
    assert {path.name for path in tmp_path.iterdir()} == {"shot.abc", "named.glb"}
