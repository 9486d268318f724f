"""No reference inside an instance leads back to the prefab."""

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    census,
    differing,
    drive,
    geometry,
    make_rig,
    material,
    new_collection,
    put_aside,
    render,
    reopen,
    select,
    set_up_render,
    shape,
)
from model_files import PLAIN_SAMPLES, SIMULATED_SAMPLES

import prefab_pool as pp


def node_group(name):
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    info, output = tree.nodes.new("GeometryNodeObjectInfo"), tree.nodes.new("NodeGroupOutput")
    info.transform_space = "RELATIVE"
    tree.links.new(info.outputs["Geometry"], output.inputs[0])
    return tree, info


def tangle():
    """A prefab with one of each kind of reference to its own parts, and one to the outside."""
    rig = make_rig()
    target = add("Target", parent=rig, location=(1, 2, 0))
    outside = add("Outside", location=(0, 0, 5))

    def part(name, data="cube"):
        return add(name, data, parent=rig, location=(0, 1, 0))

    on_bone = part("OnBone")
    on_bone.parent_type, on_bone.parent_bone = "BONE", "Bone1"
    on_bone.matrix_parent_inverse[0][3] = 2
    on_vertex = add("OnVertex", parent=target)
    on_vertex.parent_type, on_vertex.parent_vertices = "VERTEX", (3, 0, 0)
    hook = part("Hooked").modifiers.new("Hook", "HOOK")
    hook.object = target
    hook.vertex_indices_set([0, 1])
    hook.matrix_inverse[1][3] = 0.5
    part("Tracking").constraints.new("TRACK_TO").target = target
    part("Outward").constraints.new("TRACK_TO").target = outside
    rig.pose.bones["Bone1"].constraints.new("DAMPED_TRACK").target = target
    rig.pose.bones["Bone0"]["aim"] = target
    rig.data.bones["Bone0"]["aim"] = target
    rig["links"] = {"aim": target, "list": [{"deep": target}]}
    drive(part("Driven"), "scale", target, "location.y", 0)
    morph = part("Morph")
    morph.shape_key_add()
    morph.shape_key_add().data[0].co.z = 3
    drive(morph.data.shape_keys.key_blocks[1], "value", target, "location.x")
    part("Lens", bpy.data.cameras.new("Lens")).data.dof.focus_object = target
    drive(part("Lamp", bpy.data.lights.new("Lamp", "POINT")).data, "energy", target, "location.x")
    mapped = material("Mapped")
    mapped.node_tree.nodes.new("ShaderNodeTexCoord").object = target
    part("Shaded").data.materials.append(mapped)

    tree, info = node_group("Inner")
    info.inputs[0].default_value = target
    part("NodesInside").modifiers.new("Nodes", "NODES").node_group = tree
    tree, info = node_group("Input")
    socket = tree.interface.new_socket("Object", socket_type="NodeSocketObject")
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], info.inputs[0])
    modifier = part("NodesInput").modifiers.new("Nodes", "NODES")
    modifier.node_group = tree
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, socket.identifier).value = target
    else:
        modifier[socket.identifier] = target

    hairy = part("Hairy")
    hairy.modifiers.new("Hair", "PARTICLE_SYSTEM")
    hair = hairy.particle_systems[0].settings
    hair.type, hair.count, hair.render_type, hair.instance_object = "HAIR", 3, "OBJECT", target
    hairy.particle_systems[0].parent = target
    cutters = new_collection("Cutters")
    cutters.objects.link(target)
    boolean = part("Cut").modifiers.new("Cut", "BOOLEAN")
    boolean.operand_type, boolean.collection = "COLLECTION", cutters
    joint = part("Joint", None)
    bodies = [add_rigid_body(part(name)) for name in ("BodyA", "BodyB")]
    select(joint)
    bpy.ops.rigidbody.constraint_add()
    joint.rigid_body_constraint.object1, joint.rigid_body_constraint.object2 = bodies
    return rig


def leaks(shot, parts):
    """The prefab's parts that can be reached from the instance, by Blender's own account."""
    uses = {}
    for block, users in bpy.data.user_map().items():
        for user in users:
            # Hair carries the placement to what it instances, so that is the prefab's own.
            if not (isinstance(user, bpy.types.ParticleSettings) and user.type == "HAIR"):
                uses.setdefault(user, set()).add(block)
    reached, queue = set(), list(shot.objects)
    while queue:
        block = queue.pop()
        if block not in reached and not isinstance(block, bpy.types.Scene):
            reached.add(block)
            queue += uses.get(block, ())
    return reached & set(parts)


def disturb(shot):
    for obj in shot.objects:
        obj.location.x += 1
        obj.delta_rotation_euler.z = obj.scale.y = 0.5
        obj.color = (0, 1, 0, 1)
        for item in obj.modifiers:
            item.show_viewport = item.show_render = False
        for item in obj.constraints:
            item.mute = True
        for bone in obj.pose.bones if obj.pose else ():
            bone.location.y += 1
        obj.keyframe_insert("location")
    bpy.context.view_layer.update()


def prove(pool, parts, route):
    """New equals the prefab, reused equals new, and moving the prefab moves neither."""
    original = geometry(sorted(parts, key=lambda obj: obj.name))
    shot = pool.spawn()
    assert not leaks(shot, parts)
    assert_same(shape(shot), original, 2e-3)
    fresh = shape(shot)
    disturb(shot)
    shot = route.again(pool, shot)
    assert not leaks(shot, parts)
    assert_same(shape(shot), fresh, 0)
    for part in parts:
        part.delta_location.z += 3
        part.location.x += 1
    assert_same(shape(shot), fresh, 0)
    return shot


@pytest.mark.parametrize("kind", ["NORMAL", "EFFECT"])
def test_every_kind_of_reference_is_remapped(route, kind):
    rig = tangle()
    before = census()
    pp.generate_offline_data(rig, kind)
    pool = route.pool(rig)
    shot = prove(pool, [rig, *rig.children_recursive], route)
    assert pool.stats.created == 1
    assert shot.parts["Outward"].constraints[0].target.name == "Outside"
    assert shot.parts["Skin"].data == bpy.data.objects["Skin"].data
    pp.clear_all()
    assert census() == before


def test_references_survive_reopening(route, tmp_path):
    disturb(route.pool(tangle()).spawn())
    reopen(tmp_path)
    pool, rig = pp.get_pool("pool"), bpy.data.objects["Rig"]
    pool.recycle_all()
    prove(pool, [rig, *rig.children_recursive], route)
    assert pool.stats.created == 1


SAMPLES = PLAIN_SAMPLES + SIMULATED_SAMPLES


def open_sample(path):
    """All that a sample file holds, as one collection."""
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path))
    whole = new_collection("Whole")
    for obj in bpy.context.scene.objects[:]:
        if obj.users_collection[0].name != "glTF_not_exported":
            whole.objects.link(obj)
    return whole


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_file_as_a_collection(prefabs, route, name):
    whole = open_sample(prefabs / name)
    pp.generate_offline_data(whole, "NORMAL")
    if name != "physics.blend":
        bpy.context.scene.frame_set(7)
    pool = route.pool(whole)
    prove(pool, whole.objects[:], route)
    assert pool.stats.created == (2 if name == "physics.blend" else 1)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_hierarchy_of_a_sample_file(prefabs, route, name):
    for root in [obj for obj in open_sample(prefabs / name).objects if not obj.parent]:
        pp.generate_offline_data(root, "NORMAL")
        prove(route.pool(root, key=root.name), [root, *root.children_recursive], route)


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("name", SAMPLES)
def test_reused_renders_like_new(prefabs, route, name, persistent, tmp_path):
    whole = open_sample(prefabs / name)
    pool = route.pool(whole)
    extent = np.abs(geometry([obj for obj in whole.objects if obj.type == "MESH"])).max()
    put_aside(*whole.objects)
    for obj in bpy.data.collections["Shelf"].objects:
        whole.objects.link(obj)
    bpy.context.scene.collection.children.unlink(whole)
    set_up_render(persistent=persistent, size=32)
    shot = pool.spawn(scale=4 / extent)
    fresh = render(tmp_path)
    assert fresh[..., 3].any()
    disturb(shot)
    assert differing(render(tmp_path), fresh)
    route.again(pool, shot, scale=4 / extent)
    assert differing(render(tmp_path), fresh) == 0


def test_custom_property_is_fresh_with_persistent_data(ship, route, tmp_path):
    tree = ship.active_material.node_tree
    attribute = tree.nodes.new("ShaderNodeAttribute")
    attribute.attribute_type, attribute.attribute_name = "OBJECT", "glow"
    tree.links.new(attribute.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    ship["glow"] = 1.0
    pool = route.pool(ship)
    put_aside(ship)
    set_up_render(distance=5, persistent=True)
    shot = pool.spawn()
    fresh = render(tmp_path)
    shot.root["glow"] = 0.0
    shot.root.update_tag()
    assert differing(render(tmp_path), fresh)
    route.again(pool, shot)
    assert differing(render(tmp_path), fresh) == 0


def test_prefab_with_a_parent_outside_stands_alone(ship, route):
    ship.location, ship.rotation_euler = (1, 2, 3), (0.3, 0, 0)
    fin = bpy.data.objects["Fin"]
    shot = prove(route.pool(fin), [fin, *fin.children], route)
    assert shot.root.parent is None


def test_collection_instance_is_a_prefab(route):
    group = bpy.data.collections.new("Group")
    add("Inside", collection=group, location=(1, 0, 0))
    instancer = add("Instancer", None)
    instancer.instance_type, instancer.instance_collection = "COLLECTION", group
    assert prove(route.pool(instancer), [instancer], route).root.instance_collection == group


@pytest.mark.parametrize("override", [False, True])
def test_linked_and_overridden_prefabs(route, override, tmp_path):
    group = new_collection("Character")
    rig = make_rig()
    for obj in (rig, *rig.children):
        group.objects.link(obj)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "props.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "props.blend"), link=True) as (_, linked):
        linked.collections = ["Character"]
    group = linked.collections[0]
    children = bpy.context.scene.collection.children
    children.link(group)
    if override:
        group = group.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer)
        for stale in [child for child in children if child != group]:
            children.unlink(stale)
    rig = group.objects["Rig"]
    with pytest.raises(pp.PoolError, match=r"linked from props\.blend"):
        pp.generate_offline_data(rig)
    shot = prove(route.pool(rig), group.objects[:], route)
    assert not any(obj.library or obj.override_library for obj in shot.objects)
    form = shape(shot)
    reopen(tmp_path)
    pool = pp.get_pool("pool")
    assert_same(shape(route.again(pool, pool.instances[0])), form)
    assert pool.stats.created == 1
