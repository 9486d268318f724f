"""Prefabs that between them have most of what an object can have. Each is small, so it is quick."""

import bpy
from helpers import add, add_rigid_body, drive, key, make_rig, material, select


def plain():
    cube = add("Cube")
    cube.data.materials.append(material("Paint"))
    cube.data.materials.append(material("Rust"))
    add("Child", None, parent=cube)
    return cube


def modifiers():
    cube = add("Cube")
    for kind in "ARRAY BEVEL BOOLEAN DISPLACE HOOK MIRROR SOLIDIFY SUBSURF UV_PROJECT".split():
        cube.modifiers.new(kind, kind).show_viewport = False
    return cube


def constraints():
    cube = add("Cube")
    for kind in "ARMATURE CHILD_OF COPY_LOCATION LIMIT_ROTATION TRACK_TO TRANSFORM".split():
        cube.constraints.new(kind)
    cube.constraints[0].targets.new()
    return cube


def particles():
    cube = add("Cube")
    settings = cube.modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.trail_count = 2, 1
    return cube


def hair():
    cube = particles()
    system = cube.particle_systems[0]
    system.settings.type, system.use_hair_dynamics = "HAIR", True
    return cube


def physics():
    cube = add_rigid_body(add("Cube"))
    bpy.ops.rigidbody.constraint_add()
    bpy.ops.object.forcefield_toggle()
    cube.modifiers.new("Collision", "COLLISION")
    return cube


def collider():
    cube = add("Cube")
    cube.modifiers.new("Collision", "COLLISION")
    return cube


def rig():
    armature = make_rig()
    armature.pose.ik_solver = "ITASC"
    armature.pose.bones[0].constraints.new("LIMIT_SCALE")
    armature.pose.bones[0].custom_shape = add("Widget")
    armature.data.collections.new("Limbs").assign(armature.data.bones[0])
    return armature


def light():
    return add("Lamp", bpy.data.lights.new("Lamp", "SPOT"))


def text():
    return add("Label", bpy.data.curves.new("Label", "FONT"))


def camera():
    data = bpy.data.cameras.new("Camera")
    data.background_images.new()
    return add("Camera", data)


def curve():
    data = bpy.data.curves.new("Path", "CURVE")
    data.splines.new("BEZIER").bezier_points.add(1)
    return add("Path", data)


def nla():
    cube = add("Cube")
    key(cube, "color", (1, (1, 1, 1, 1)), (9, (0, 0, 0, 1)))
    data = cube.animation_data
    data.nla_tracks.new().strips.new("Fade", 1, data.action)
    data.action = None
    key(cube, "pass_index", (1, 0), (9, 8))
    return cube


def driven():
    cube = add("Cube")
    drive(cube, "pass_index", cube, "location.x")
    return cube


def mesh():
    cube = plain()
    data = cube.data
    data.use_auto_texspace = False
    for name in ("First", "Second"):
        data.uv_layers.new(name=f"{name} Map")
        data.color_attributes.new(f"{name} Colour", "FLOAT_COLOR", "POINT")
        cube.vertex_groups.new(name=name).add([0], 0.5, "REPLACE")
        cube.shape_key_add(name=name)
    select(cube)
    bpy.ops.mesh.customdata_skin_add()
    return cube


SHARING = [
    plain,
    modifiers,
    constraints,
    particles,
    hair,
    physics,
    collider,
    light,
    text,
    nla,
    driven,
]
OWNING = [rig, camera, curve, mesh]
