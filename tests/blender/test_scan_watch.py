"""A scan is reused on the strength of Blender's signals, so every pointer must give one."""

from contextlib import suppress

import bpy
import pytest
from helpers import add, add_rigid_body, make_rig, new_collection, select

from prefab_pool.pool.blender.scan_watch import WatchedScan

# A scan is not asked about these.
IN_SCENES = """BakeSettings GPencilSculptGuide KeyingSetPath LayerObjects ParticleEdit Scene
    SceneSequence SceneStrip Sculpt TimelineMarker ToolSettings""".split()
IN_THE_INTERFACE = "SpaceProperties SpaceView3D XrSessionSettings".split()
# A script cannot point these at an object, or only as the custom property that is tested below.
OUT_OF_REACH = "ConstraintTarget MaskParent NodesModifierDataBlock PropertyGroupItem".split()
# This can only point at another fluid, and an instance with one is deleted instead of reused.
NEVER_REUSED = "FluidDomainSettings"


def pointers_of(description):
    return [
        prop.identifier
        for prop in description.properties
        if prop.type == "POINTER"
        and not prop.is_readonly
        and prop.fixed_type.identifier in ("Object", "ID")
    ]


def declarer(description, name):
    while description.base and name in description.base.properties:
        description = description.base
    return description.identifier


def try_each(make, owner, name="type"):
    for item in owner.bl_rna.properties[name].enum_items:
        with suppress(RuntimeError, TypeError):
            make(item.identifier)


def one_of_each():
    """Make every struct that can point at an object. Return the data-blocks that hold them."""
    data, rig = bpy.data, make_rig()
    owners = [rig, add("Mesh")]
    for pencils in (getattr(data, name, None) for name in ("grease_pencils", "grease_pencils_v3")):
        # Some versions have data of a kind that no object can show.
        with suppress(AttributeError, RuntimeError):
            owners.append(add("Pencil", pencils.new("Pencil")))
    owners += [add("Volume", data.volumes.new("Volume")), add("Eye", data.cameras.new("Eye"))]
    owners += [add("Hair", data.hair_curves.new("Hair")), add("Text", data.curves.new("", "FONT"))]
    for obj in owners:
        try_each(lambda kind, o=obj: o.modifiers.new("", kind), bpy.types.Modifier)
        try_each(lambda kind, o=obj: o.shader_effects.new("", kind), bpy.types.ShaderFx)
        for modifier in obj.modifiers:
            modifier.show_viewport = False
        if obj.type in ("GPENCIL", "GREASEPENCIL"):
            obj.data.layers.new("Layer")
        if obj.type == "GPENCIL":
            stack = obj.grease_pencil_modifiers
            try_each(lambda kind, s=stack: s.new("", kind), bpy.types.GpencilModifier)
    style = data.linestyles.new("Style")
    for stack in (style.color_modifiers, style.alpha_modifiers, style.thickness_modifiers):
        stack.new("", "DISTANCE_FROM_OBJECT")
    try_each(rig.constraints.new, bpy.types.Constraint)
    for constraint in rig.constraints:
        constraint.enabled = False
        if constraint.type == "ARMATURE":
            constraint.targets.new()
    rig.driver_add("pass_index").driver.variables.new()
    select(mesh := add_rigid_body(add("Body")))
    bpy.ops.rigidbody.constraint_add()
    bpy.ops.object.forcefield_toggle()
    bpy.ops.object.particle_system_add()
    settings = mesh.particle_systems[0].settings
    settings.physics_type, _slot = "BOIDS", settings.texture_slots.add()
    with bpy.context.temp_override(particle_system=mesh.particle_systems[0]):
        bpy.ops.particle.new_target()
    for kind in ("GOAL", "AVOID", "FOLLOW_LEADER"):
        with bpy.context.temp_override(particle_settings=settings):
            bpy.ops.boid.rule_add(type=kind)
    trees = [data.node_groups.new("", f"{k}NodeTree") for k in ("Geometry", "Shader", "Compositor")]
    trees[0].interface.new_socket("Object", socket_type="NodeSocketObject")
    trees[0].nodes.new("GeometryNodeObjectInfo")
    for name in (name for name in dir(bpy.types) if "Node" in name):
        kind = getattr(bpy.types, name)
        if isinstance(kind, type) and issubclass(kind, bpy.types.Node) and pointers_of(kind.bl_rna):
            for tree in trees:
                with suppress(RuntimeError):
                    tree.nodes.new(name)
    mesh.modifiers.new("", "NODES").node_group = trees[0]
    return [*owners, mesh, settings, style, *trees, *(obj.data for obj in owners)]


def structs_in(struct, seen):
    if struct in seen:
        return
    seen.add(struct)
    yield struct
    for prop in struct.bl_rna.properties:
        if prop.type in ("POINTER", "COLLECTION") and prop.identifier != "rna_type":
            value = getattr(struct, prop.identifier)
            for inner in value if prop.type == "COLLECTION" else [value]:
                if inner is not None and not isinstance(inner, bpy.types.ID):
                    yield from structs_in(inner, seen)


def watching(targets):
    bpy.context.view_layer.update()
    scan = WatchedScan(bpy.data.texts.get("Canary") or bpy.data.texts.new("Canary"))
    scan.look_at_all()
    assert scan.is_current(targets)
    return scan


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_pointer_at_an_object_is_noticed():
    data = bpy.data
    targets = [add("Target"), add("Path", data.curves.new("Path", "CURVE")), make_rig("Bones")]
    targets += [add("Cage", data.lattices.new("Cage")), add("Lens", data.cameras.new("Lens"))]
    targets += [add("Sun", data.lights.new("Sun", "SUN")), add("Fog", data.volumes.new("Fog"))]
    blocks, tried, unnoticed, seen = one_of_each(), set(), set(), set()
    for struct in [struct for block in blocks for struct in structs_in(block, seen)]:
        for name in pointers_of(struct.bl_rna):
            label = f"{declarer(struct.bl_rna, name)}.{name}"
            if label in tried or label == "Object.data":
                continue
            scan = watching(targets)
            for target in targets:
                with suppress(TypeError, RuntimeError, AttributeError):
                    setattr(struct, name, target)
                if getattr(struct, name) == target:
                    tried.add(label)
                    unnoticed |= {label} if scan.is_current(targets) else set()
                    setattr(struct, name, None)
                    break
    types = [getattr(getattr(bpy.types, name), "bl_rna", None) for name in dir(bpy.types)]
    known = {f"{declarer(t, name)}.{name}" for t in types if t for name in pointers_of(t)}
    exempt = {*IN_SCENES, *IN_THE_INTERFACE, *OUT_OF_REACH, NEVER_REUSED}
    untried = {label for label in known - tried if label.split(".")[0] not in exempt}
    assert (unnoticed, untried) == (set(), {"Object.data"})


TIES = {
    "custom property": lambda target, other: other.__setitem__("mark", target),
    "copy of a child": lambda _target, _other: bpy.data.objects["Child"].copy(),
    "link": lambda target, _other: bpy.data.collections["Set"].objects.link(target),
    "removal": lambda _target, _other: bpy.data.objects.remove(bpy.data.objects["Child"]),
    "remap": lambda target, other: other.user_remap(target),
    "evaluation": lambda _target, _other: bpy.context.view_layer.update(),
}


@pytest.mark.parametrize("name", TIES)
def test_other_ties_are_noticed(name):
    target, other = add("Target"), add("Other")
    add("Child", parent=target), new_collection("Set")
    scan = watching([target])
    target.location.x, target.color, target.name = 3, (1, 0, 0, 1), "Moved"
    assert scan.is_current([target])
    TIES[name](target, other)
    assert not scan.is_current([target])
