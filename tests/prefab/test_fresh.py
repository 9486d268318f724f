"""A reused instance equals a fresh one, on every route."""

import math

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    cube_mesh,
    drive,
    geometry,
    key,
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
    "light linking": (
        lambda s: setattr(fin(s).light_linking, "blocker_collection", new_collection("Blockers")),
        lambda s: fin(s).light_linking.blocker_collection,
    ),
    "line art": (
        lambda s: setattr(fin(s).lineart, "usage", "EXCLUDE"),
        lambda s: fin(s).lineart.usage,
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


def test_every_switch_and_number_of_an_object_is_restored(route):
    cube = add("Cube")
    for _ in range(2):
        cube.shape_key_add()
    pool = route.pool(cube)
    shot = pool.spawn()
    bookkeeping = {prop.identifier for prop in bpy.types.ID.bl_rna.properties}
    names = [
        prop.identifier
        for prop in bpy.types.Object.bl_rna.properties
        if prop.type in ("BOOLEAN", "INT", "FLOAT")
        and not (prop.is_readonly or prop.is_array or prop.identifier in bookkeeping)
        # The first are stored on the mesh, which is shared, and the second are for empties.
        and not any(word in prop.identifier for word in ("use_mesh_mirror", "empty"))
    ]
    fresh = {name: getattr(shot.root, name) for name in names}
    for name, value in fresh.items():
        setattr(shot.root, name, not value)
    shot.root.display.show_shadows = False
    root = route.again(pool, shot).root
    bpy.context.view_layer.update()
    assert {name: getattr(root, name) for name in names} == fresh
    assert root.display.show_shadows
    assert pool.stats.created == 1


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


@pytest.mark.parametrize("edit", ["modifier", "mesh"])
def test_prewarmed_instance_follows_a_later_change_of_the_prefab(ship, route, edit):
    pool = route.pool(ship, copy_data=True, prewarm=1)
    if edit == "modifier":
        ship.modifiers.new("Array", "ARRAY")
    else:
        ship.data.vertices[0].co.x = 9
        ship.data.update()
    assert_same(geometry([pool.spawn().root]), geometry([ship]))


def test_property_added_to_the_prefab_since_its_snapshot_is_kept(ship, route):
    pp.generate_offline_data(ship)
    pool = route.pool(ship)
    shot = pool.spawn()
    ship["health"], ship["team"] = 5, "red"
    root = route.again(pool, shot).root
    pp.restore(ship)
    assert [(obj["health"], obj["team"]) for obj in (root, ship)] == [(100, "red")] * 2


def test_own_data_that_the_user_gave_a_fake_user_is_kept(ship, route):
    pool = route.pool(ship, copy_data=True)
    shot = pool.spawn()
    shot.root.data.name, shot.root.data.use_fake_user = "Keeper", True
    assert route.again(pool, shot).root.data.name != "Keeper"
    pp.clear_all()
    assert "Keeper" in bpy.data.meshes


def test_data_of_the_prefab_removed_inside_a_batch(ship):
    pool = pp.get_pool("ship", ship, copy_data=True)
    with pp.batch():
        pool.spawn()
        old, ship.data = ship.data, cube_mesh(size=2)
        bpy.data.meshes.remove(old)
        assert pool.spawn().root.data.vertices[0].co.x == -2
    assert len(bpy.data.objects) == 9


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


@pytest.mark.slow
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
    assert len(pool.spawn().parts["Cube"].modifiers) == len(cube.modifiers) > 40
    assert pool.stats.created == 1


def test_new_part_is_noticed_after_other_links_changed(ship):
    pool = pp.get_pool("ship", add_rigid_body(ship))
    shot = pool.spawn()
    bpy.context.view_layer.update()
    shot.recycle()
    add("Lid", parent=ship)
    assert "Lid" in pool.spawn().parts
