"""Fixtures made of real Blender data, and ways to look at a scene that do not use the add-on."""

import subprocess
import sys
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

import prefab_pool as pp

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Route:
    name: str
    warm: bool
    block: object

    def pool(self, prefab, key="pool", **settings):
        return pp.get_pool(key, prefab, warm=self.warm, **settings)

    def again(self, pool, shot, **options):
        """Recycle, and spawn again."""
        with self.block():
            pp.recycle(shot)
            return pool.spawn(**options)


def cube_mesh(name="Cube", size=0.5):
    mesh = bpy.data.meshes.new(name)
    corners = [(x, y, z) for x in (-size, size) for y in (-size, size) for z in (-size, size)]
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    mesh.from_pydata(corners, [], faces)
    return mesh


def add(name, data="cube", parent=None, location=(0, 0, 0), collection=None):
    obj = bpy.data.objects.new(name, cube_mesh(name) if data == "cube" else data)
    obj.parent, obj.location = parent, location
    (collection or bpy.context.scene.collection).objects.link(obj)
    return obj


def new_collection(name):
    collection = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(collection)
    return collection


def material(name, color=(1, 0, 0, 1)):
    made = bpy.data.materials.new(name)
    if made.node_tree is None:
        made.use_nodes = True
    made.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = color
    return made


def make_ship():
    hull = add("Hull", location=(0, 0, 0))
    fin = add("Fin", parent=hull, location=(0, 0, 1))
    add("Tip", parent=fin, location=(1, 0, 0))
    hull.data.materials.append(material("Paint", (0.2, 0.4, 0.9, 1)))
    hull["health"] = 100
    return hull


def make_rig(name="Rig"):
    rig = add(name, bpy.data.armatures.new(name))
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for number in range(2):
        bone = rig.data.edit_bones.new(f"Bone{number}")
        bone.head, bone.tail = (0, 0, number), (0, 0, number + 1)
    rig.data.edit_bones[1].parent = rig.data.edit_bones[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    skin = add("Skin", parent=rig)
    skin.vertex_groups.new(name="Bone1").add(range(4), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    return rig


def add_rigid_body(obj, kind="ACTIVE"):
    select(obj)
    bpy.ops.rigidbody.object_add(type=kind)
    return obj


def key(owner, path, *frames_and_values):
    for frame, value in frames_and_values:
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def fcurves(owner):
    action = owner.animation_data.action
    layers = getattr(action, "layers", None)
    return layers[0].strips[0].channelbags[0].fcurves if layers else action.fcurves


def linear(owner, path, *frames_and_values):
    key(owner, path, *frames_and_values)
    for curve in fcurves(owner):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def drive(owner, path, target, data_path, index=-1):
    driver = owner.driver_add(path, index).driver
    driver.type = "SUM"
    variable = driver.variables.new().targets[0]
    variable.id, variable.data_path = target, data_path


def select(*objects):
    layer = bpy.context.view_layer
    layer.update()
    for obj in layer.objects:
        obj.select_set(obj in objects)
    layer.objects.active = objects[0] if objects else None


def put_aside(*objects):
    """Take a prefab out of the scene, and keep it in the file."""
    shelf = bpy.data.collections.new("Shelf")
    shelf.use_fake_user = True
    for obj in {part for root in objects for part in (root, *root.children_recursive)}:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
        shelf.objects.link(obj)


def visible():
    graph = bpy.context.evaluated_depsgraph_get()
    return {item.object.original for item in graph.object_instances if not item.is_instance}


def geometry(objects):
    """The evaluated vertices of the objects, and of what they instance, in the world."""
    graph = bpy.context.evaluated_depsgraph_get()
    found = [np.zeros((0, 3))]
    order = {obj: position for position, obj in enumerate(objects)}
    pieces = []
    for item in graph.object_instances:
        source = (item.parent if item.is_instance else item.object).original
        if source in order:
            mesh = item.object.data if item.object.type == "MESH" else None
            points = np.zeros((len(mesh.vertices) if mesh else 1, 3), np.float32)
            if mesh:
                mesh.vertices.foreach_get("co", points.ravel())
            matrix = np.array(item.matrix_world)
            pieces.append((order[source], points @ matrix[:3, :3].T + matrix[:3, 3]))
    return np.concatenate(found + [points for _, points in sorted(pieces, key=lambda p: p[0])])


def shape(shot):
    return geometry([shot.parts[name] for name in sorted(shot.parts)])


def assert_same(first, second, tolerance=1e-5):
    assert len(first) > 0
    assert first.shape == second.shape
    np.testing.assert_allclose(first, second, atol=tolerance)


def census():
    """How many data-blocks of each type the file has."""
    kinds = [prop.identifier for prop in bpy.data.bl_rna.properties if prop.type == "COLLECTION"]
    return +Counter({kind: len(getattr(bpy.data, kind)) for kind in kinds if kind != "all_ids"})


def counts(pool):
    stats = pool.stats
    return stats.live, stats.idle


def set_up_render(distance=12, persistent=False, size=48):
    scene = bpy.context.scene
    scene.camera = add("Eye", bpy.data.cameras.new("Eye"), location=(0, -distance, distance / 2))
    scene.camera.rotation_euler = (1.1, 0, 0)
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.6, 0.6, 0.6)
    scene.render.engine = "CYCLES"
    scene.render.resolution_x = scene.render.resolution_y = size
    scene.render.resolution_percentage = 100
    scene.render.use_persistent_data = persistent
    scene.render.film_transparent = True
    scene.render.image_settings.file_format = "PNG"
    scene.cycles.samples = 2
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False


def render(folder):
    """Read without `bpy.data.images`, which would rebuild the graph and mask stale state."""
    bpy.context.scene.render.filepath = str(folder / "render.png")
    bpy.ops.render.render(write_still=True)
    return pixels(folder / "render.png")


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def differing(first, second):
    return int((first != second).any(axis=2).sum())


WRITERS = {
    "blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path, copy=True),
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "gltf": lambda path: bpy.ops.export_scene.gltf(
        filepath=path, export_format="GLTF_SEPARATE", export_cameras=True
    ),
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    "usdc": lambda path: bpy.ops.wm.usd_export(filepath=path),
}


def write_model(path):
    """Write the scene in the format that the path names, and start an empty file."""
    WRITERS[path.suffix[1:]](str(path))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return path


def reopen(folder):
    path = str(folder / "saved.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=path)


def run(*command, check=True, timeout=600, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options
    )
    if check:
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def run_python(code, *arguments, **options):
    """Run code in a process of its own, where a crash fails only this test."""
    preamble = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})\n"
    return run(sys.executable, "-c", preamble + textwrap.dedent(code), *arguments, **options)
