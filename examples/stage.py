"""What the examples share: simple shapes, and a lit floor with a camera."""

import sys
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Material, Object
from mathutils import Vector

Triple = tuple[float, float, float]


def inputs_of(owner: Any, node_type: str) -> Any:
    """Find a node by its type, as its name is in the user's language."""
    return next(node.inputs for node in owner.node_tree.nodes if node.type == node_type)


def paint(name: str, color: Triple, glow: float = 0.0) -> Material:
    material = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    material.diffuse_color = (*color, 1)
    inputs = inputs_of(material, "BSDF_PRINCIPLED")
    inputs["Base Color"].default_value = inputs["Emission Color"].default_value = (*color, 1)
    inputs["Emission Strength"].default_value = glow
    return material


def add(
    name: str, data: ID | None = None, parent: Object | None = None, location: Triple = (0, 0, 0)
) -> Object:
    obj = bpy.data.objects.new(name, data)
    obj.parent, obj.location = parent, location
    bpy.context.scene.collection.objects.link(obj)
    return obj


def shape(
    name: str,
    primitive: str,
    material: Material,
    parent: Object | None = None,
    location: Triple = (0, 0, 0),
    **size: Any,
) -> Object:
    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(location=location, **size)
    obj = bpy.context.view_layer.objects.active
    obj.name, obj.parent = name, parent
    obj.data.materials.append(material)
    obj.select_set(False)
    return obj


def shelve(root: Object) -> Object:
    """Move a prefab to a collection that is in no scene, so that only its instances show."""
    shelf = bpy.data.collections.get("Prefabs") or bpy.data.collections.new("Prefabs")
    shelf.use_fake_user = True
    for obj in (root, *root.children_recursive):
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
        shelf.objects.link(obj)
    return root


def new_scene(eye: Triple, target: Triple, resolution: tuple[int, int], samples: int) -> Object:
    """Start an empty file with a floor, a sun and a camera. Return the floor."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.camera = add("Camera", bpy.data.cameras.new("Camera"), location=eye)
    scene.camera.rotation_euler = (Vector(target) - Vector(eye)).to_track_quat("-Z", "Y").to_euler()
    sun = add("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 2.5, (0.7, 0.2, 0.6)
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    inputs_of(scene.world, "BACKGROUND")["Color"].default_value = (0.3, 0.36, 0.45, 1)
    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = resolution
    scene.render.use_persistent_data = True
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples, scene.cycles.use_denoising = samples, False
    return shape("Floor", "plane", paint("Floor", (0.2, 0.21, 0.23)), size=200)


def render(path: Path) -> None:
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def animate(owner: Any, path: str, values_by_frame: dict[int, Any]) -> None:
    for frame, value in values_by_frame.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def make_blast(frames: int) -> Object:
    """Make a ball of fire that swells and fades in that many frames, with its light."""
    ball = shape("Blast", "ico_sphere", paint("Fire", (1, 0.3, 0.03), 2), radius=0.7)
    ball.visible_shadow = False
    lamp = add("Glow", bpy.data.lights.new("Glow", "POINT"), ball, (0, 0, 1))
    lamp.data.color = (1, 0.5, 0.15)
    animate(lamp.data, "energy", {frames: 0, 1: 250})
    animate(ball, "scale", {frames: (0.1,) * 3, 4: (1.3,) * 3, 1: (0.5,) * 3})
    return ball


def arguments() -> list[str]:
    """Return the script's arguments, which Blender leaves after "--"."""
    if not bpy.app.binary_path:
        return sys.argv[1:]
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
