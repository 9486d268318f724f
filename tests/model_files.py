"""Model files of the kinds that people download, which the suite builds and writes for itself."""

import bpy
from helpers import add, add_rigid_body, drive, key, make_rig, material, select, write_model
from mathutils import Euler, Matrix

from prefab_pool.pool.blender import nodes
from prefab_pool.pool.editor import sample


def _box(name, parent, location, size):
    obj = add(name, parent=parent, location=location)
    obj.data.transform(Matrix.Diagonal((*size, 1)))
    return obj


def _camera_and_light():
    bpy.context.scene.camera = add("Camera", bpy.data.cameras.new("Camera"), location=(7, -7, 5))
    add("Lamp", bpy.data.lights.new("Lamp", "POINT"), location=(4, 1, 6))


def _textured(name):
    made, image = material(name), bpy.data.images.new(name, 8, 8)
    image.generated_type = "COLOR_GRID"
    image.pack()
    tree = made.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    tree.links.new(texture.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return made


def robot():
    """Eight parts, of which the upper two are empties."""
    figure = add("figure", None, add("holder", None), location=(0.2, -0.1, 0))
    _box("body", figure, (0, 0, 0.7), (0.5, 0.3, 0.6))
    _box("head", figure, (0, 0, 1.2), (0.4, 0.4, 0.4))
    for side, sign in (("Left", 1), ("Right", -1)):
        _box(f"arm{side}", figure, (0.35 * sign, 0, 0.7), (0.2, 0.2, 0.5)).rotation_euler.x = sign
        _box(f"leg{side}", figure, (0.15 * sign, 0, 0.2), (0.2, 0.2, 0.4))


def bike():
    """Three levels of parts that share an embedded texture."""
    root, paint = add("bike", None), _textured("Paint")
    frame = _box("frame", root, (0, 0, 0.6), (0.4, 1.2, 0.4))
    parts = [frame, _box("fork", frame, (0, -0.6, 0.2), (0.6, 0.1, 0.7))]
    parts += [_box(f"wheel {y}", root, (0, y, 0.3), (0.2, 0.6, 0.6)) for y in (-0.7, 0.7)]
    for part in parts:
        part.data.uv_layers.new()
        part.data.materials.append(paint)


def walker():
    """A skin with a texture and three clips."""
    mesh = sample.build().children[0].data
    mesh.uv_layers.new()
    mesh.materials[0] = _textured("Shirt")


def morph():
    """Two shape keys that one clip animates."""
    cube = add("Morph")
    cube.shape_key_add()
    for axis, peak in ((0, 30), (2, 60)):
        shape = cube.shape_key_add(from_mix=False)
        for point in shape.data[4:]:
            point.co[axis] += 1
        key(shape, "value", (0, 0), (peak, 1), (90, 0))
    cube.data.shape_keys.animation_data.action.name = "Square"


def cameras():
    """Three roots, of which two are cameras."""
    add("Card").rotation_euler.x = 0.8
    for kind in ("PERSP", "ORTHO"):
        add(kind, bpy.data.cameras.new(kind), location=(0.5, -3, 0.5)).data.type = kind


def rigs():
    """Two rigs, one bound to the other, each with a shape key that its bone drives."""
    leader, follower = make_rig("Leader"), make_rig("Follower")
    key(leader.pose.bones[1], "location", (1, (0, 0, 0)), (20, (1, 0.5, 0)))
    follower.location.x = 3
    bond = follower.pose.bones[1].constraints.new("COPY_TRANSFORMS")
    bond.target, bond.subtarget = leader, "Bone1"
    bond.owner_space = bond.target_space = "LOCAL"
    for rig in (leader, follower):
        (skin,) = rig.children
        skin.shape_key_add()
        (shape := skin.shape_key_add()).data[7].co.z += 1
        drive(shape, "value", rig, 'pose.bones["Bone1"].location[0]')


def parent_inverses():
    """Children with a parent inverse, each with keys on another channel."""
    _camera_and_light()
    channels = {
        "location": ("XYZ", (0, 0, 0), (1, 2, 0)),
        "scale": ("XYZ", (1, 1, 1), (2, 1, 0.5)),
        "rotation_euler": ("XYZ", (0, 0, 0), (1, 0, 2)),
        "rotation_quaternion": ("QUATERNION", (1, 0, 0, 0), (0.6, 0, 0.8, 0)),
        "rotation_axis_angle": ("AXIS_ANGLE", (0, 0, 1, 0), (2, 0, 1, 0)),
    }
    for number, (path, (mode, first, last)) in enumerate(channels.items()):
        parent = add(f"Parent {path}", location=(2 * number - 4, 1, 0))
        parent.rotation_euler = 0.3, 0, number
        child = add(f"Child {path}", parent=parent)
        child.matrix_parent_inverse = Matrix.LocRotScale((0, 1, 1), Euler((0, 0.5, 0)), None)
        child.rotation_mode = mode
        key(child, path, (1, first), (20, last))


def nested_instances():
    """Geometry Nodes that instance an object which does the same."""
    sockets, instanced = {"Geometry": "Geometry"}, add("Cube", location=(0, 0, 3))
    for name, spread in (("Cluster", 2), ("Field", 6)):
        group = nodes.Builder(tree := nodes.new_group(name, sockets, sockets))
        model = group.node("GeometryNodeObjectInfo", instanced, True)["Geometry"]
        inputs = {"Points": group.input, "Instance": model}
        group.finish({"Geometry": group.node("GeometryNodeInstanceOnPoints", inputs)})
        instanced = _box(name, None, (spread, 0, 0), (spread,) * 3)
        instanced.modifiers.new(name, "NODES").node_group = tree


def physics():
    """Rigid bodies, of which one is a joint too, and cloth."""
    _camera_and_light()
    add_rigid_body(_box("Ground", None, (0, 0, -1), (8, 8, 1)), "PASSIVE")
    ball, hook = (add_rigid_body(add(n, location=(x, 0, 2))) for n, x in (("Ball", 2), ("Hook", 0)))
    select(hook)
    bpy.ops.rigidbody.constraint_add(type="POINT")
    hook.rigid_body_constraint.object1, hook.rigid_body_constraint.object2 = hook, ball
    _box("Cloth", None, (-2, 0, 3), (2, 2, 0.2)).modifiers.new("Cloth", "CLOTH")


def hair():
    """Hair that instances another object."""
    _camera_and_light()
    lawn = _box("Lawn", None, (0, 0, 0), (6, 6, 0.2))
    settings = lawn.modifiers.new("Grass", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type = "HAIR", 20, "OBJECT"
    settings.instance_object = _box("Blade", None, (5, 0, 0), (1, 4, 1))


PLAIN = {
    "robot.glb": robot,
    "bike.glb": bike,
    "walker.glb": walker,
    "morph.glb": morph,
    "cameras.gltf": cameras,
    "rigs.blend": rigs,
    "parent_inverses.blend": parent_inverses,
    "nested_instances.blend": nested_instances,
}
SIMULATED = {"physics.blend": physics, "hair.blend": hair}
PLAIN_SAMPLES, SIMULATED_SAMPLES = list(PLAIN), list(SIMULATED)


def write_all(folder):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    for name, build in (PLAIN | SIMULATED).items():
        build()
        write_model(folder / name)
    return folder
