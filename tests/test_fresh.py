"""A reused instance equals a fresh one, on every route."""

import math
from itertools import pairwise

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    census,
    cube_mesh,
    drive,
    geometry,
    key,
    make_rig,
    material,
    new_collection,
    select,
    shape,
)

import prefab_pool as pp


def assign(path, value):
    """A disturbance that sets a property of the part "Fin", and a reader of that property."""
    owner, _, name = path.rpartition(".")

    def holder(shot):
        return shot.parts["Fin"].path_resolve(owner) if owner else shot.parts["Fin"]

    def read(shot):
        found = getattr(holder(shot), name)
        return str(np.array(found)) if hasattr(found, "__len__") else found

    return lambda shot: setattr(holder(shot), name, value), read


def fin(shot):
    return shot.parts["Fin"]


def override_material(shot):
    shot.root.material_slots[0].link = "OBJECT"
    shot.root.material_slots[0].material = material("Scratch")


def swap_parents(shot):
    shot.parts["Tip"].parent = None
    shot.root.parent = shot.parts["Tip"]


def properties(shot):
    return repr(
        {k: getattr(v, "to_dict", lambda v=v: v)() for k, v in shot.root.items() if "pool" not in k}
    )


def action_of(shot):
    return fin(shot).animation_data and fin(shot).animation_data.action


IN_PLACE = {
    "location": assign("location", (3, 3, 3)),
    "delta": assign("delta_scale", (2, 2, 2)),
    "rotation mode": assign("rotation_mode", "QUATERNION"),
    "unused rotation": assign("rotation_axis_angle", (1, 1, 0, 0)),
    "inverse": assign("matrix_parent_inverse", np.diag((2.0, 2, 2, 1))),
    "unparented": assign("parent", None),
    "colour": assign("color", (1, 0, 0, 1)),
    "pass index": assign("pass_index", 4),
    "ray visibility": assign("visible_camera", False),
    "holdout": assign("is_holdout", True),
    "display": assign("display_type", "WIRE"),
    "modifier": assign('modifiers["Bevel"].width', 0.3),
    "modifier off": assign('modifiers["Bevel"].show_render', False),
    "constraint": assign('constraints["Limit Scale"].influence', 0.3),
    "data": (lambda s: setattr(fin(s), "data", cube_mesh()), lambda s: fin(s).data),
    "material": (override_material, lambda s: s.root.active_material),
    "parents swapped": (
        swap_parents,
        lambda s: [o.parent and s.objects.index(o.parent) for o in s.objects],
    ),
    "property changed": (lambda s: s.root.__setitem__("health", 1), properties),
    "property retyped": (lambda s: s.root.__setitem__("health", 100.0), properties),
    "property added": (lambda s: s.root.__setitem__("bag", {"a": [1, 2]}), properties),
    "property deleted": (lambda s: s.root.pop("health"), properties),
    "keyed": (lambda s: key(fin(s), "location", (1, (5, 5, 5))), lambda s: action_of(s) or None),
    "driven": (
        lambda s: drive(fin(s), "scale", s.root, "location.x", 0),
        lambda s: bool(fin(s).animation_data and fin(s).animation_data.drivers.find("scale")),
    ),
    "eye": (lambda s: fin(s).hide_set(True), lambda s: fin(s).hide_get()),
    "selected": (
        lambda s: select(fin(s)),
        lambda s: (fin(s).select_get(), bpy.context.view_layer.objects.active),
    ),
    "second collection": (
        lambda s: new_collection("More").objects.link(fin(s)),
        lambda s: fin(s).users_collection,
    ),
    "add-on property": assign("cycles.use_motion_blur", False),
}

REPLACED = {
    "part removed": lambda s: bpy.data.objects.remove(s.parts["Tip"]),
    "part deleted": lambda s: (select(s.parts["Tip"]), bpy.ops.object.delete()),
    "modifier added": lambda s: fin(s).modifiers.new("Array", "ARRAY"),
    "modifier removed": lambda s: fin(s).modifiers.clear(),
    "constraint added": lambda s: s.root.constraints.new("LIMIT_LOCATION"),
    "rigid body added": lambda s: add_rigid_body(s.root),
}


@pytest.fixture
def fitted(ship):
    bpy.data.objects["Fin"].modifiers.new("Bevel", "BEVEL")
    bpy.data.objects["Fin"].constraints.new("LIMIT_SCALE")
    return ship


@pytest.mark.parametrize("name", IN_PLACE)
def test_disturbance_is_undone_in_place(fitted, route, name):
    disturb, read = IN_PLACE[name]
    pool = route.pool(fitted)
    shot = pool.spawn()
    fresh, form = read(shot), shape(shot)
    disturb(shot)
    assert read(shot) != fresh
    bpy.context.view_layer.update()
    shot = route.again(pool, shot)
    assert read(shot) == fresh
    assert_same(shape(shot), form)
    assert pool.stats.created == 1
    assert not bpy.data.actions


@pytest.mark.parametrize("name", REPLACED)
def test_what_cannot_be_restored_is_replaced(fitted, route, name):
    pool = route.pool(fitted)
    shot = pool.spawn()
    form = shape(shot)
    REPLACED[name](shot)
    shot = route.again(pool, shot)
    assert_same(shape(shot), form)
    assert shot.root.rigid_body is None
    assert not shot.root.constraints
    assert len(bpy.data.objects) == 6
    assert pp.audit() == []


@pytest.mark.parametrize("generate", [False, True])
def test_instances_follow_a_prefab_that_gains_or_loses_something(ship, route, generate):
    pool = route.pool(ship)
    shot = pool.spawn()
    for change in (
        lambda: add("Wing", parent=ship, location=(2, 0, 0)),
        lambda: ship.modifiers.new("Array", "ARRAY"),
        lambda: (select(bpy.data.objects["Tip"]), bpy.ops.object.delete()),
        lambda: bpy.data.objects.remove(bpy.data.objects["Fin"]),
    ):
        change()
        if generate:
            pp.generate_offline_data(ship)
        shot = route.again(pool, shot)
        assert_same(shape(shot), geometry([bpy.data.objects[name] for name in sorted(shot.parts)]))
    assert set(shot.parts) == {"Hull", "Wing"}


def test_hide_flags_come_from_the_snapshot(ship, route):
    bpy.data.objects["Tip"].hide_render = True
    bpy.data.objects["Tip"].hide_set(True)
    pool = route.pool(ship)
    shot = pool.spawn()
    shot.parts["Tip"].hide_render, fin(shot).hide_viewport = False, True
    shot = route.again(pool, shot)
    bpy.context.view_layer.update()
    assert [obj.hide_render for obj in shot.objects] == [False, False, True]
    assert [obj.visible_get() for obj in shot.objects] == [True, True, False]


def test_pose_is_restored_and_private(route):
    rig = make_rig()
    rig.pose.bones["Bone1"]["stretch"] = 1.0
    pool = route.pool(rig)
    shot, sibling = pool.spawn(), pool.spawn()
    form = shape(shot)
    bone = shot.root.pose.bones["Bone1"]
    key(bone, "location", (1, (1, 2, 3)))
    bone["stretch"] = 2.0
    assert not np.allclose(shape(shot), form)
    assert_same(shape(sibling), form)
    shot = route.again(pool, shot)
    assert_same(shape(shot), form)
    assert shot.root.pose.bones["Bone1"]["stretch"] == 1.0
    assert pool.stats.created == 2


def test_animated_root_plays_relative_to_the_placement(ship, route):
    key(ship, "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    pool = route.pool(ship)
    shot = route.again(pool, pool.spawn(), location=(0, 10, 0), rotation=(0, 0, math.pi / 2))
    for frame, y in ((1, 10), (11, 15)):
        bpy.context.scene.frame_set(frame)
        position = shot.parts["Hull"].matrix_world.translation
        np.testing.assert_allclose(position, (0, y, 0), atol=1e-5)


def test_reused_animation_is_evaluated_on_the_current_frame(ship, route):
    key(bpy.data.objects["Fin"], "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    pool = route.pool(ship)
    bpy.context.scene.frame_set(6)
    shot = pool.spawn()
    form = shape(shot)
    assert_same(shape(route.again(pool, shot)), form)
    assert_same(form, geometry([bpy.data.objects[name] for name in ("Fin", "Hull", "Tip")]))


def test_cyclic_animation_goes_on(ship):
    part = bpy.data.objects["Fin"]
    key(part, "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    action = part.animation_data.action
    curves = (
        action.fcurves
        if hasattr(action, "fcurves")
        else action.layers[0].strips[0].channelbags[0].fcurves
    )
    curves[0].modifiers.new("CYCLES")
    shot = pp.spawn("ship", ship)
    bpy.context.scene.frame_set(104)
    assert fin(shot).location.x == pytest.approx(part.location.x)
    assert 1 < part.location.x < 6


def test_keying_an_instance_leaves_the_shared_action_alone(ship, route):
    key(bpy.data.objects["Fin"], "location", (11, (6, 0, 0)), (1, (1, 0, 0)))
    pool = route.pool(ship)
    shot, sibling = pool.spawn(), pool.spawn()
    before = census()
    key(fin(shot), "location", (11, (0, 0, 9)))
    bpy.context.scene.frame_set(11)
    assert fin(shot).location.z == 9
    assert fin(sibling).location[:] == bpy.data.objects["Fin"].location[:] == (6, 0, 0)
    assert_same(shape(route.again(pool, shot)), shape(sibling))
    assert census()["actions"] == before["actions"]


def test_action_that_a_script_assigned_is_not_deleted(ship):
    shot = pp.spawn("ship", ship)
    shot.root.animation_data_create().action = bpy.data.actions.new("Walk")
    shot.recycle()
    assert pp.spawn("ship").root.animation_data is None
    assert "Walk" in bpy.data.actions


@pytest.mark.parametrize("edit", ["vertex", "shape key", "materials", "nothing"])
def test_own_data_is_private_at_every_depth_and_fresh(ship, route, edit):
    pool = route.pool(ship, copy_data=True)
    shot = pool.spawn()
    form, mesh = shape(shot), shot.parts["Tip"].data
    assert mesh != bpy.data.objects["Tip"].data
    if edit == "vertex":
        mesh.vertices[0].co.x = 9
    elif edit == "shape key":
        shot.parts["Tip"].shape_key_add()
    elif edit == "materials":
        mesh.materials.append(material("Scratch"))
    shot = route.again(pool, shot)
    assert_same(shape(shot), form)
    assert (shot.parts["Tip"].data.shape_keys, shot.parts["Tip"].data.materials[:]) == (None, [])
    assert pool.stats.created == (2 if edit in ("vertex", "shape key") else 1)
    assert len(bpy.data.meshes) == 6


def test_ui_kind_owns_and_restores_its_text(route):
    label = add("Label", bpy.data.curves.new("Label", "FONT"))
    label.data.body = "命中 12"
    label.data.body_format[0].use_underline = True
    picture = add("Icon", None, parent=label)
    picture.empty_display_type, picture.data = "IMAGE", bpy.data.images.new("Icon", 2, 2)
    assert pp.generate_offline_data(label).kind == "UI"
    label.data.body = "Edited since"
    pool = route.pool(label)
    shot = pool.spawn()
    text = shot.root.data
    text.body, text.size, text.align_x, text.space_character = "x", 3, "CENTER", 2
    text.materials.append(material("Red"))
    shot.parts["Icon"].data, shot.parts["Icon"].empty_image_offset = None, (1, 1)
    shot = route.again(pool, shot)
    assert shot.root.data == text
    assert (text.body, text.size, text.align_x, text.space_character) == ("命中 12", 1, "LEFT", 1)
    assert text.body_format[0].use_underline
    assert not text.materials
    assert shot.parts["Icon"].data == picture.data
    assert shot.parts["Icon"].empty_image_offset[:] == picture.empty_image_offset[:]
    assert label.data.body == "Edited since"


def test_effect_kind_restores_its_light_even_of_another_type(route):
    lamp = add("Flash", bpy.data.lights.new("Flash", "POINT"))
    pool = route.pool(lamp)
    shot = pool.spawn()
    shot.root.data.energy, shot.root.data.type = 5000, "SPOT"
    assert lamp.data.energy == 10
    light = route.again(pool, shot).root.data
    assert (light.type, light.energy) == ("POINT", 10)
    assert pool.stats.created == 1
    pp.clear_all()
    assert len(bpy.data.lights) == 1


def test_effect_starts_again_at_the_spawn_frame(route):
    scene = bpy.context.scene
    burst = add("Burst")
    lamp = add("Flash", bpy.data.lights.new("Flash", "POINT"), parent=burst)
    key(lamp.data, "energy", (11, 0), (1, 100))
    key(lamp, "location", (11, (0, 0, 4)), (1, (0, 0, 0)))
    burst.modifiers.new("Sparks", "PARTICLE_SYSTEM")
    settings = burst.particle_systems[0].settings
    settings.count, settings.frame_end, settings.lifetime = 20, 4, 20
    pool = route.pool(burst)

    def play(shot, start):
        seen = []
        for age in range(8):
            if age:
                scene.frame_set(start + age)
            graph = bpy.context.evaluated_depsgraph_get()
            flash = shot.parts["Flash"].evaluated_get(graph)
            particles = shot.root.evaluated_get(graph).particle_systems[0].particles
            alive = [p.location.z for p in particles if p.alive_state == "ALIVE"]
            seen.append((flash.data.energy, flash.location.z, len(alive), sum(alive)))
        return np.array(seen)

    shot = pool.spawn()
    first = play(shot, 1)
    assert first[-1][2] == 20
    scene.frame_set(50)
    shot = route.again(pool, shot)
    np.testing.assert_allclose(play(shot, 50), first, atol=1e-3)
    assert pool.stats.created == 1
    assert settings.frame_start == 1


def test_cloth_starts_again_at_the_spawn_frame(route):
    scene = bpy.context.scene
    sheet = add("Sheet")
    sheet.modifiers.new("Cloth", "CLOTH")
    pool = route.pool(sheet)

    def play(shot, start):
        for frame in range(start, start + 6):
            scene.frame_set(frame)
        return shape(shot)

    shot = pool.spawn()
    first = play(shot, 1)
    assert first[:, 2].max() < 0.5
    scene.frame_set(40)
    assert_same(play(route.again(pool, shot), 40), first, 1e-4)


def test_simulation_zone_starts_again(route):
    scene = bpy.context.scene
    blob = add("Blob")
    tree = bpy.data.node_groups.new("Drift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    inner = [f"GeometryNode{name}" for name in ("SimulationInput", "Transform", "SimulationOutput")]
    nodes = [tree.nodes.new(kind) for kind in ("NodeGroupInput", *inner, "NodeGroupOutput")]
    nodes[1].pair_with_output(nodes[3])
    nodes[2].inputs["Translation"].default_value = (1, 0, 0)
    for before, after in pairwise(nodes):
        tree.links.new(before.outputs["Geometry"], after.inputs["Geometry"])
    blob.modifiers.new("Drift", "NODES").node_group = tree
    pool = route.pool(blob)
    shot = pool.spawn()
    for frame in range(1, 6):
        scene.frame_set(frame)
    old = shape(shot)
    reused, fresh = route.again(pool, shot), pool.spawn()
    scene.frame_set(6)
    scene.frame_set(7)
    assert_same(shape(reused), shape(fresh))
    assert shape(reused)[:, 0].max() < old[:, 0].max()


def test_user_aspect_is_stored_and_restored(ship, route):
    class Groups(pp.Aspect):
        name = "vertex group locks"

        def capture(self, obj):
            return [group.lock_weight for group in obj.vertex_groups]

        def restore(self, obj, value):
            for group, locked in zip(obj.vertex_groups, value, strict=True):
                group.lock_weight = locked

    ship.vertex_groups.new()
    pp.register_aspect(Groups())
    try:
        pp.generate_offline_data(ship)
        pool = route.pool(ship)
        shot = pool.spawn()
        shot.root.vertex_groups[0].lock_weight = True
        assert not route.again(pool, shot).root.vertex_groups[0].lock_weight
    finally:
        pp.unregister_aspect(Groups.name)
    assert pool.spawn().alive


def test_failing_user_aspect_is_named_and_leaves_nothing(ship):
    class Broken(pp.Aspect):
        name = "broken"
        capture = restore = lambda *args: 1 / 0

    before = census()
    pp.register_aspect(Broken())
    try:
        with pytest.raises(pp.PoolError, match="broken"):
            pp.spawn("ship", ship)
    finally:
        pp.unregister_aspect("broken")
    assert census() == before


@pytest.mark.parametrize("deep", [True, False])
def test_a_thousand_parts(deep):
    root = last = add("Root", None)
    for number in range(999):
        last = add(f"Part{number}", None, parent=last if deep else root, location=(1, 0, 0))
    pp.generate_offline_data(root)
    shot = pp.spawn("big", root)
    shot.parts["Part500"].location.x = 7
    shot.recycle()
    shot = pp.spawn("big")
    bpy.context.view_layer.update()
    assert len(shot.objects) == 1000
    assert shot.parts["Part998"].matrix_world.translation.x == (999 if deep else 1)
    assert shot.parts["Part500"].location.x == 1


def test_odd_names_negative_scale_and_many_turns(route):
    root = add("飞船" * 10 + "abc")
    part = add("x" * 63, parent=root)
    part.scale, part.rotation_euler = (1, -2, 1), (0, 0, 4 * math.pi + 1)
    expected = part.scale[:], part.rotation_euler[:]
    pool = route.pool(root, key="键" * 40)
    shot = pool.spawn()
    shot.parts["x" * 63].matrix_basis = shot.parts["x" * 63].matrix_basis.copy()
    shot = route.again(pool, shot, rotation=(0, 0, 10))
    assert (shot.objects[1].scale[:], shot.objects[1].rotation_euler[:]) == expected
    assert shot.parts[root.name].rotation_euler.z == 10


def test_every_type_of_modifier_and_constraint_can_be_pooled():
    def kinds(struct):
        return [item.identifier for item in struct.bl_rna.properties["type"].enum_items]

    cube = add("Cube")
    for kind in kinds(bpy.types.Modifier):
        if kind not in ("FLUID", "DYNAMIC_PAINT", "CLOTH", "SOFT_BODY"):
            try:
                modifier = cube.modifiers.new(kind, kind)
            except (RuntimeError, TypeError):
                continue
            if modifier:
                modifier.show_viewport = False
    for kind in kinds(bpy.types.Constraint):
        if kind not in ("IK", "SPLINE_IK"):
            cube.constraints.new(kind)
    pp.generate_offline_data(cube, "NORMAL")
    pool = pp.get_pool("cube", cube)
    shot = pool.spawn()
    bpy.context.view_layer.update()
    shot.recycle()
    assert len(pool.spawn().root.modifiers) == len(cube.modifiers) > 40
    assert pool.stats.created == 1
