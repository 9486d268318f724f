"""What Blender's own exporters write of instances that are not live."""

import bpy
import numpy as np
import pytest
from helpers import add, key, make_rig, put_aside, write_model

import prefab_pool as pp

# The older importer of Blender 5.0 fails on lights.
FBX = bpy.ops.wm.fbx_import if bpy.app.version >= (5, 0) else bpy.ops.import_scene.fbx
READERS = {
    "glb": lambda path: bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True),
    "fbx": lambda path: FBX(filepath=path),
    "obj": lambda path: bpy.ops.wm.obj_import(filepath=path),
    "usdc": lambda path: bpy.ops.wm.usd_import(filepath=path),
}


def exported(path):
    """The area of all faces, and the power of all lights, after reading the export."""
    READERS[path.suffix[1:]](str(write_model(path)))
    area = power = 0
    # Few programs read the visibility that some formats hold.
    for obj in bpy.data.objects[:]:
        obj.hide_viewport = False
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        if item.object.type == "MESH":
            mesh = item.object.data
            points = np.array([item.matrix_world @ vertex.co for vertex in mesh.vertices])
            a, b, c = points[[face.vertices[:] for face in mesh.loop_triangles]].swapaxes(0, 1)
            area += np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
        elif item.object.type == "LIGHT":
            power += item.object.data.energy
    return round(area, 2), power


@pytest.mark.parametrize("suffix", READERS)
def test_idle_warm_instances_show_nothing(suffix, tmp_path):
    flash, rig = add("Flash"), make_rig()
    key(add("Spark", parent=flash), "scale", (1, (1, 1, 1)), (9, (2, 2, 2)))
    key(add("Lamp", bpy.data.lights.new("Lamp", "POINT"), flash).data, "energy", (1, 50), (9, 9))
    add("Mote", parent=flash).parent_type = "VERTEX"
    put_aside(flash, rig)
    add("Floor")
    bpy.context.scene.frame_end = 3
    for prefab in (flash, rig):
        pool = pp.get_pool(prefab.name, prefab, warm=True, prewarm=2)
        shot = pool.spawn((3, 0, 0))
        bpy.context.view_layer.update()
        shot.recycle()
    assert len(bpy.context.scene.objects) > 10
    assert exported(tmp_path / f"scene.{suffix}") == (6, 0)


@pytest.mark.parametrize("delay", [{"frames": 2}, {"lifetime": 1}])
def test_life_that_a_delay_has_ended_is_not_exported(ship, route, delay, tmp_path):
    put_aside(ship)
    add("Floor")
    route.pool(ship).spawn(**delay)
    bpy.context.scene.frame_set(5)
    pp.tick(2)
    assert exported(tmp_path / "scene.glb") == (6, 0)


def test_frames_that_the_gltf_exporter_visits_end_no_life(ship, tmp_path):
    # The surplus would be deleted at its end, while the exporter holds it.
    pool = pp.get_pool("ship", ship, max_size=1)
    shots = pool.spawn_many([(0, 0, 0)] * 2, frames=2)
    scene = bpy.context.scene
    scene.frame_end = 4
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "scene.glb"), export_animation_mode="SCENE")
    assert (scene.frame_current, pool.instances) == (1, shots)
    scene.frame_set(3)
    assert pool.instances == []
