"""What a pipeline such as BlenderProc does to a scene, done here with Blender's own calls.

Each runs in a process of its own, because of the undo.
"""

import pytest
from helpers import run_python

SET_UP = """
import bpy, numpy as np, prefab_pool as pp
from helpers import add, add_rigid_body, census, geometry, make_ship

bpy.ops.wm.read_homefile(use_empty=True)
make_ship()
path = sys.argv[1] + "/ship." + sys.argv[2]
{"glb": bpy.ops.export_scene.gltf, "obj": bpy.ops.wm.obj_export}[sys.argv[2]](filepath=path)
bpy.ops.wm.read_homefile(use_empty=True)


def add_floor():
    floor = add_rigid_body(add("Floor", location=(0, 0, -5)), "PASSIVE")
    floor.scale, floor.rigid_body.collision_shape = (10, 10, 10), "BOX"


def drop(names):
    '''Simulate with applied scales, undo that, and keep only the poses.'''
    for obj in map(bpy.data.objects.get, names):
        bpy.context.view_layer.update()
        obj.parent, obj.matrix_basis = None, obj.matrix_world.copy()
    bpy.ops.ed.undo_push()
    scene = bpy.context.scene
    for obj in map(bpy.data.objects.get, names):
        with bpy.context.temp_override(selected_editable_objects=[obj]):
            assert bpy.ops.object.transform_apply(location=False, rotation=False) == {"FINISHED"}
    scene.rigidbody_world.enabled = True
    cache = scene.rigidbody_world.point_cache
    cache.frame_end = 120
    with bpy.context.temp_override(point_cache=cache):
        bpy.ops.ptcache.bake(bake=True)
        scene.frame_set(120)
        poses = {name: bpy.data.objects[name].matrix_world.copy() for name in names}
        bpy.ops.ptcache.free_bake()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    for name, pose in poses.items():
        obj = bpy.data.objects[name]
        obj.location, obj.rotation_euler = pose.translation, pose.to_euler()
    bpy.context.scene.rigidbody_world.enabled = False


def scene_of(seed):
    with pp.episode(seed) as episode:
        pool = pp.get_pool("ship", path, size=0.2, physics=True)
        props = [pool.spawn((x, 0, 1), (episode.random.random(), 1, 0), 2) for x in range(3)]
        assert not any("category_id" in obj for prop in props for obj in prop.objects)
        for prop in props:
            prop.root["category_id"] = 1
        drop([prop.parts["Convex Body"].name for prop in props])
        labels = episode.manifest()
        for label in labels:
            assert abs(label["bounding_box"][0][2]) < 0.005, label
            assert label["matrix_world"][2][3] < 0.4, label
    return labels
"""


@pytest.fixture(params=["glb", "obj"])
def check(request, tmp_path):
    return lambda code: run_python(SET_UP + code, tmp_path, request.param)


def test_physics_that_is_undone_inside_an_episode(check):
    check("""
add_floor()
first, level = scene_of(0), census()
assert scene_of(1) != first
assert scene_of(0) == first
assert (census(), pp.get_pool("ship").stats.created, pp.audit()) == (level, 3, [])
""")


def test_removing_all_but_the_texts_between_scenes(check):
    check("""
found = []
for _round in range(3):
    add_floor()
    found.append((scene_of(0), census()))
    for kind in census().keys() - {"texts", "scenes", "screens", "workspaces", "window_managers"}:
        for block in getattr(bpy.data, kind):
            getattr(bpy.data, kind).remove(block)
assert found[0] == found[1] == found[2], found
""")


def test_own_meshes_take_a_body_and_an_applied_scale(check):
    check("""
add_floor()
pool = pp.get_pool("ship", path, name="Tip", copy_data=True)
found = []
for _round in range(2):
    with pp.episode() as episode:
        mesh = add_rigid_body(pool.spawn((0, 0, 3), scale=0.5).parts["Tip"])
        drop([mesh.name])
        found += episode.manifest()
assert found[0] == found[1]
assert abs(found[0]["bounding_box"][0][2]) < 0.05, found
""")
