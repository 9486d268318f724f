"""A small character that code builds, so that there is something to walk without a model file.

It looks along -Y. Its legs are solved from the path of each foot, so its speeds are exact.
"""

import colorsys
import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import bmesh
import bpy
import numpy as np
from bpy.types import Action, Armature, Collection, Material, Mesh, Object
from mathutils import Matrix, Vector

from ..blender import compat, context, datablocks
from ..geometry.rows import Floats
from ..lifecycle import batch
from ..lifecycle.instance import Instance
from ..pools import Pool
from ..timeline import recording

NAME = "Walker"
SPEEDS = {"Idle": 0.0, "Walk": 1.0, "Run": 3.0}
"""In units a second, at the frame rate of the scene that it is built in."""

_MARK = f"{datablocks.PREFIX}_sample"
_RING = 12
_ANKLE, _LIMB = 0.08, 0.34
_KNEE, _HIP = _ANKLE + _LIMB, _ANKLE + 2 * _LIMB
_SIDES = {"L": 1, "R": -1}
_COLORS = {"Shirt": (0.9, 0.25, 0.08, 1), "Skin": (0.85, 0.58, 0.4, 1)}
_COLORS |= {"Trousers": (0.05, 0.11, 0.25, 1), "Dark": (0.03, 0.02, 0.02, 1)}

Point = tuple[float, float, float]
# A bone, one of its properties, and the index in that.
Channel = tuple[str, str, int]


class _Gait(NamedTuple):
    seconds: float
    stance: float
    """The share of the cycle for which a foot is planted."""
    lift: float
    crouch: float
    bob: float
    """How much higher the hips are over the planted foot."""
    lean: float
    swing: float
    elbow: float
    look: float


_GAITS = {
    "Idle": _Gait(3, 1, 0, 0.008, 0.004, 0, 0.03, 0.15, 0.45),
    "Walk": _Gait(1, 0.55, 0.11, 0.04, 0.025, 0.04, 0.45, 0.35, 0),
    "Run": _Gait(2 / 3, 0.3, 0.3, 0.085, -0.03, 0.2, 0.8, 1.4, 0),
}


def sample_prefab() -> Object:
    """Return a small character with the clips Idle, Walk and Run, to make a pool of.

    It is 1.7 units tall, and its shirt shows the colour of a spawn. The first call builds it in a
    collection that is in no scene.
    """
    homes = (item for item in bpy.data.collections if datablocks.has(item, _MARK))
    held = (obj for item in homes for obj in item.objects if datablocks.is_local(obj))
    if found := next((obj for obj in held if obj.type == "ARMATURE"), None):
        return found
    batch.require_object_mode("make a pool")
    home = bpy.data.collections.new(f"{NAME} Sample")
    home.use_fake_user = home[_MARK] = True
    return build(home)


def spawn_ring(pool: Pool, center: Vector, collection: Collection) -> list[Instance]:
    """Spawn a ring of the character, each with a colour, a clip and a clock of its own."""
    spawned, clips = [], cycle(("Walk", "Run", "Walk", "Idle"))
    with batch.opened():
        for number, clip in zip(range(_RING), clips, strict=False):
            turn = Matrix.Rotation(-math.tau * number / _RING, 4, "Z")
            matrix = Matrix.Translation(center) @ turn @ Matrix.Translation((3.5, 0, 0))
            color = colorsys.hsv_to_rgb(number / _RING, 0.9, 0.9)
            options = {"action": clip, "phase": 7 * number, "loop": True, "color": color}
            spawned.append(pool.spawn(matrix=matrix, collection=collection, **options))  # type: ignore[arg-type]
    return spawned


def build(collection: Collection | None = None) -> Object:
    """Add the character to a collection, by default the scene's, and return its armature."""
    rig = bpy.data.objects.new(NAME, bpy.data.armatures.new(NAME))
    _add_bones(rig)
    body = bpy.data.objects.new(f"{NAME} Body", bpy.data.meshes.new(NAME))
    body.parent = rig
    body.modifiers.new("Armature", "ARMATURE").object = rig  # type: ignore[attr-defined]
    _add_shapes(body)
    _add_clips(rig, recording.fps_of(context.scene()))
    for obj in (rig, body):
        obj.color = _COLORS["Shirt"]
        (collection or context.scene().collection).objects.link(obj)
    return rig


def _bones() -> Iterator[tuple[str, str | None, Point, Point]]:
    """Yield the name, parent, head and tail of each bone."""
    yield "Hips", None, (0, 0, _HIP), (0, 0, 0.85)
    yield "Chest", "Hips", (0, 0, 0.85), (0, 0, 1.25)
    yield "Head", "Chest", (0, 0, 1.25), (0, 0, 1.6)
    for side, sign in _SIDES.items():
        leg, arm = 0.1 * sign, 0.25 * sign
        yield f"Thigh.{side}", "Hips", (leg, 0, _HIP), (leg, 0, _KNEE)
        yield f"Shin.{side}", f"Thigh.{side}", (leg, 0, _KNEE), (leg, 0, _ANKLE)
        yield f"Foot.{side}", f"Shin.{side}", (leg, 0, _ANKLE), (leg, -0.12, 0.04)
        yield f"Arm.{side}", "Chest", (arm, 0, 1.18), (arm, 0, 0.96)
        yield f"Forearm.{side}", f"Arm.{side}", (arm, 0, 0.96), (arm, 0, 0.74)


def _shapes() -> Iterator[tuple[str, str, Point, Point, float]]:
    """Yield the bone, material, center, size and rounding of each box."""
    yield "Hips", "Trousers", (0, 0, 0.78), (0.35, 0.22, 0.18), 0.05
    yield "Chest", "Shirt", (0, 0, 1.04), (0.39, 0.26, 0.44), 0.07
    yield "Head", "Skin", (0, -0.01, 1.44), (0.36, 0.33, 0.34), 0.09
    yield "Head", "Dark", (0, 0.02, 1.55), (0.39, 0.35, 0.22), 0.08
    for side, sign in _SIDES.items():
        leg, arm = 0.1 * sign, 0.25 * sign
        yield "Head", "Dark", (0.07 * sign, -0.17, 1.41), (0.035, 0.02, 0.06), 0
        yield f"Thigh.{side}", "Trousers", (leg, 0, 0.58), (0.15, 0.17, 0.42), 0.04
        yield f"Shin.{side}", "Trousers", (leg, 0, 0.27), (0.13, 0.14, 0.4), 0.04
        yield f"Foot.{side}", "Dark", (leg, -0.04, 0.05), (0.14, 0.25, 0.1), 0.035
        yield f"Arm.{side}", "Shirt", (arm, 0, 1.08), (0.12, 0.14, 0.3), 0.04
        yield f"Forearm.{side}", "Skin", (arm, 0, 0.85), (0.095, 0.105, 0.3), 0.035


def _add_bones(rig: Object) -> None:
    armature = rig.data
    assert isinstance(armature, Armature)
    armature.display_type = "STICK"
    # Bones can only be made in Edit Mode, which must not take the user's selection along.
    with context.scratch_scene() as scene:
        scene.collection.objects.link(rig)
        context.view_layer().objects.active = rig
        with bpy.context.temp_override(active_object=rig, object=rig):
            bpy.ops.object.mode_set(mode="EDIT")
            for name, parent, head, tail in _bones():
                bone = armature.edit_bones.new(name)
                bone.head, bone.tail = head, tail
                bone.parent = armature.edit_bones[parent] if parent else None
                # Every joint then bends about its own X.
                bone.align_roll(Vector((1, 0, 0)).cross(bone.vector))
            bpy.ops.object.mode_set(mode="OBJECT")


def _add_shapes(body: Object) -> None:
    mesh = body.data
    assert isinstance(mesh, Mesh)
    for name in _COLORS:
        mesh.materials.append(_material(name))
    groups = {name: body.vertex_groups.new(name=name).index for name, *_ in _bones()}
    boxes = bmesh.new()
    weights = boxes.verts.layers.deform.verify()
    for bone, material, center, size, rounding in _shapes():
        earlier = set(boxes.faces)
        matrix = Matrix.LocRotScale(center, None, size)
        corners = bmesh.ops.create_cube(boxes, size=1, matrix=matrix)["verts"]
        edges = list(dict.fromkeys(edge for corner in corners for edge in corner.link_edges))
        bmesh.ops.bevel(boxes, geom=edges, offset=rounding, segments=1, affect="EDGES")
        for face in set(boxes.faces) - earlier:
            face.material_index = list(_COLORS).index(material)
            for vertex in face.verts:
                vertex[weights][groups[bone]] = 1
    boxes.to_mesh(mesh)
    boxes.free()


def _material(name: str) -> Material:
    material = bpy.data.materials.new(f"{NAME} {name}")
    material.diffuse_color = _COLORS[name]
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    assert tree is not None
    inputs = next(node for node in tree.nodes if "Base Color" in node.inputs).inputs
    inputs["Base Color"].default_value = _COLORS[name]  # type: ignore[attr-defined]
    if name == "Shirt":
        # So that the color of a spawn shows.
        info = tree.nodes.new("ShaderNodeObjectInfo")
        info.location = -250, 250
        tree.links.new(info.outputs["Color"], inputs["Base Color"])
    return material


def _add_clips(rig: Object, fps: float) -> None:
    """Put each clip on a muted track, as importers do, and let the rig play the first."""
    assert rig.pose is not None
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
    data = rig.animation_data_create()
    for name, gait in _GAITS.items():
        action = data.action = bpy.data.actions.new(name)
        frames = max(round(gait.seconds * fps), 4)
        _key(rig, action, gait, frames, SPEEDS[name] * frames / fps)
        track = data.nla_tracks.new()
        track.name, track.mute = name, True
        track.strips.new(name, 0, action)
    first = data.nla_tracks[0].strips[0]
    compat.assign_action(data, first.action, compat.slot_handle(first))


def _key(rig: Object, action: Action, gait: _Gait, frames: int, stride: float) -> None:
    shares = np.linspace(0, 1, 49)
    for (bone, name, index), values in _channels(gait, shares, stride):
        curve = compat.new_fcurve(action, rig, f'pose.bones["{bone}"].{name}', index)
        points = curve.keyframe_points
        points.add(len(shares))
        keys = np.column_stack(np.broadcast_arrays(shares * frames, values))
        points.foreach_set("co", keys.ravel().tolist())
        points.foreach_set("interpolation", [1] * len(shares))
        curve.update()


def _channels(gait: _Gait, shares: Floats, stride: float) -> Iterator[tuple[Channel, Floats]]:
    """Yield the value of each channel at those shares of the cycle."""
    turn = 2 * math.pi * shares
    rise = gait.bob * np.cos(2 * turn - 2 * math.pi * gait.stance) - gait.crouch
    yield ("Hips", "location", 1), rise
    yield ("Chest", "rotation_euler", 0), np.array(gait.lean)
    yield ("Chest", "rotation_euler", 1), 0.2 * gait.swing * np.cos(turn)
    yield ("Head", "rotation_euler", 1), gait.look * np.sin(turn) - 0.2 * gait.swing * np.cos(turn)
    for side, sign in _SIDES.items():
        behind, height, pitch = _foot(gait, (shares + (sign < 0) / 2) % 1, stride)
        below = 2 * _LIMB + rise - height
        bend = np.arccos(np.minimum(np.hypot(behind, below) / (2 * _LIMB), 1))
        thigh = np.arctan2(behind, below) - bend
        angles = {"Thigh": thigh, "Shin": 2 * bend, "Foot": pitch - thigh - 2 * bend}
        angles |= {"Arm": sign * gait.swing * np.cos(turn), "Forearm": np.array(-gait.elbow)}
        for name, values in angles.items():
            yield (f"{name}.{side}", "rotation_euler", 0), values


def _foot(gait: _Gait, shares: Floats, stride: float) -> tuple[Floats, Floats, Floats]:
    """Return how far a foot is behind the hip and above the floor, and how it points down."""
    swung = np.maximum(shares - gait.stance, 0) / max(1 - gait.stance, 1e-6)
    # Over the ground a foot rests, and then eases on by one stride.
    behind = stride * (shares - gait.stance / 2 - swung**2 * (3 - 2 * swung))
    arc = np.sin(math.pi * swung)
    return behind * (1 - 0.35 * arc), gait.lift * arc, 4 * gait.lift * arc * (1 - swung)
