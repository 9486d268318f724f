"""The exporter settings of docs/takes.md."""

import bpy
import pytest
from helpers import add, put_aside

import prefab_pool as pp


def import_fbx(path):
    bpy.ops.import_scene.fbx(filepath=path, anim_offset=0)
    for obj in bpy.data.objects:
        obj.hide_viewport = False


FORMATS = {
    "glb": (
        lambda path: bpy.ops.export_scene.gltf(
            filepath=path, export_animation_mode="SCENE", export_anim_scene_split_object=False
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
        import_fbx,
    ),
    "usdc": (
        lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
        lambda path: bpy.ops.wm.usd_import(filepath=path),
    ),
    "abc": (
        lambda path: bpy.ops.wm.alembic_export(filepath=path, start=1, end=16),
        lambda path: bpy.ops.wm.alembic_import(filepath=path, as_background_job=False),
    ),
}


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
    export(str(tmp_path / f"shot.{extension}"))
    bpy.ops.wm.read_homefile(use_empty=True)
    load(str(tmp_path / f"shot.{extension}"))
    assert [seen(frame) for frame in range(1, 17)] == expected
