"""The exporter settings of docs/takes.md."""

import bpy
import numpy as np
import pytest
from helpers import add, fcurves, key, make_rig, put_aside

import prefab_pool as pp

FORMATS = {
    "glb": (
        lambda path: bpy.ops.export_scene.gltf(
            filepath=path,
            export_animation_mode="SCENE",
            export_anim_scene_split_object=False,
            export_current_frame=True,
        ),
        lambda path: bpy.ops.import_scene.gltf(filepath=path),
    ),
    "fbx": (
        lambda path: bpy.ops.export_scene.fbx(
            filepath=path,
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=False,
            bake_anim_simplify_factor=0,
        ),
        lambda path: bpy.ops.import_scene.fbx(filepath=path, anim_offset=0),
    ),
    "usdc": (
        lambda path: bpy.ops.wm.usd_export(
            filepath=path, export_animation=True, export_armatures=False
        ),
        lambda path: bpy.ops.wm.usd_import(filepath=path),
    ),
    "abc": (
        lambda path: bpy.ops.wm.alembic_export(filepath=path, start=1, end=16),
        lambda path: bpy.ops.wm.alembic_import(filepath=path, as_background_job=False),
    ),
}


def rest(frame=99):
    """Exporters take bind poses and fixed visibility from the current frame."""
    for obj in bpy.context.scene.objects:
        for curve in fcurves(obj):
            if curve.data_path in ("scale", "hide_viewport"):
                curve.keyframe_points.insert(frame, curve.data_path == "scale")
    bpy.context.scene.frame_set(frame)


def test_keys_end_with_the_last_life(ship):
    take = pp.Take("volley")
    take.spawn(pp.get_pool("ship", ship), 10, 10)
    take.bake()
    assert max(action.curve_frame_range[1] for action in bpy.data.actions) == 19.75


def seen(frame):
    bpy.context.scene.frame_set(frame)
    graph = bpy.context.evaluated_depsgraph_get()
    return sorted(
        round(item.matrix_world.translation.x, 2)
        for item in graph.object_instances
        if item.object.type == "MESH" and item.matrix_world.to_scale().length > 1e-3
    )


@pytest.mark.parametrize("extension", FORMATS)
def test_nothing_shows_between_lives(extension, tmp_path):
    root = add("Rocket")
    add("Fin", parent=root, location=(0.5, 0, 0))
    put_aside(root)
    pool, take = pp.get_pool("rocket", root), pp.Take("volley")
    take.spawn_many(
        pool, [3, 5, 11], 4, location=[(0, 0, 0), (10, 0, 0), (20, 0, 0)], velocity=(24, 0, 0)
    )
    take.bake()
    bpy.context.scene.frame_end = 16
    expected = [seen(frame) for frame in range(1, 17)]
    assert expected[4] == [2, 2.5, 10, 10.5]
    export, load = FORMATS[extension]
    rest()
    export(str(tmp_path / f"shot.{extension}"))
    bpy.ops.wm.read_homefile(use_empty=True)
    load(str(tmp_path / f"shot.{extension}"))
    assert [seen(frame) for frame in range(1, 17)] == expected


def skins(frame):
    """The middle of each skin that has a size."""
    bpy.context.scene.frame_set(frame)
    found = []
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        if item.object.type == "MESH":
            points = np.array([item.matrix_world @ v.co for v in item.object.data.vertices])
            if np.ptp(points, axis=0).max() > 1e-3:
                found.append(((points.min(axis=0) + points.max(axis=0)) / 2).tolist())
    return np.array(sorted(found))


@pytest.mark.parametrize("extension", ["glb", "usdc"])
def test_rigs_keep_their_poses(extension, tmp_path):
    rig = make_rig()
    bpy.data.objects["Skin"].vertex_groups[0].add(range(8), 1, "REPLACE")
    key(rig.pose.bones[1], "location", *((1 + n, (0, n / 2, 0)) for n in range(9)))
    put_aside(rig)
    take = pp.Take("herd")
    take.spawn_many(pp.get_pool("rig", rig), [3, 5], 6, location=[(0, 0, 0), (10, 0, 0)])
    take.bake()
    bpy.context.scene.frame_end = 12
    expected = {frame: skins(frame) for frame in (1, 4, 7, 10, 12)}
    assert expected[7].round(3).tolist() == [[0, 0, 2], [10, 0, 1]]
    export, load = FORMATS[extension]
    rest()
    export(str(tmp_path / f"shot.{extension}"))
    bpy.ops.wm.read_homefile(use_empty=True)
    load(str(tmp_path / f"shot.{extension}"))
    for frame, middles in expected.items():
        assert skins(frame) == pytest.approx(middles, abs=1e-3)
