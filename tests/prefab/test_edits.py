"""Edits that are more than a write to one property end with the life too."""

import bpy
import pytest
from helpers import add, drive, make_rig, material, select
from rich_prefabs import mesh, plain

import prefab_pool as pp

PROPERTY_EDITS = {
    "limited": lambda owner: owner.id_properties_ui("ammo").update(max=7, description="Other"),
    "described": lambda owner: owner.id_properties_ui('a "b"').update(description="New"),
    "menu": lambda owner: owner.id_properties_ui("ammo").update(items=[("A", "A", "")]),
    "overridable": lambda owner: owner.property_overridable_library_set('["ammo"]', False),
    "retyped": lambda owner: owner.__setitem__("title", 3),
    "all deleted": lambda owner: [owner.pop(name) for name in PROPERTIES],
}
PROPERTIES = {
    "ammo": (6, {"min": 1, "max": 12, "description": "Shots left"}),
    'a "b"': (0.5, {}),
    "mode": (0, {"items": [("SLOW", "Slow", "Walks"), ("FAST", "Fast", "Runs")]}),
    "tint": ([1.0, 0.5, 0.0], {"subtype": "COLOR", "default": [0.0, 1.0, 0.0], "max": 1.0}),
    "title": ("Scout", {"default": "Nobody"}),
}


@pytest.mark.parametrize("on_bone", [False, True])
@pytest.mark.parametrize("edit", PROPERTY_EDITS)
def test_custom_properties_keep_their_settings(edit, on_bone):
    def owner(obj):
        return obj.pose.bones[1] if on_bone else obj

    def settings(obj):
        found = {name: owner(obj).id_properties_ui(name).as_dict() for name in PROPERTIES}
        return found, owner(obj).is_property_overridable_library('["ammo"]')

    rig = make_rig()
    for name, (value, fields) in PROPERTIES.items():
        owner(rig)[name] = value
        owner(rig).id_properties_ui(name).update(**fields)
    owner(rig).property_overridable_library_set('["ammo"]', True)
    pp.generate_offline_data(rig)
    pool = pp.get_pool("rig", rig)
    shot = pool.spawn()
    PROPERTY_EDITS[edit](owner(shot.root))
    shot.recycle()
    assert settings(pool.spawn().root) == settings(rig)
    assert pool.stats.created == 1


def test_hook_keeps_the_vertices_that_the_prefab_has_now(ship, route):
    hook = ship.modifiers.new("Hook", "HOOK")
    pp.generate_offline_data(ship)
    hook.vertex_indices_set([2, 3])
    pool = route.pool(ship)
    shot = pool.spawn()
    shot.root.modifiers[0].vertex_indices_set([5])
    assert route.again(pool, shot).root.modifiers[0].vertex_indices[:] == (2, 3)
    assert pool.stats.created == 1


def hide_material(slot, hidden):
    slot.link = "OBJECT"
    slot.material = hidden
    slot.link = "DATA"


@pytest.mark.parametrize("prefab_has_one", [False, True])
def test_material_behind_a_data_link_is_gone(route, prefab_has_one):
    cube = plain()
    hide_material(cube.material_slots[1], material("Spare") if prefab_has_one else None)
    pool = route.pool(cube)
    shot = pool.spawn()
    hide_material(shot.root.material_slots[1], material("Scorched"))
    slot = route.again(pool, shot).root.material_slots[1]
    assert (slot.link, slot.material.name) == ("DATA", "Rust")
    slot.link = "OBJECT"
    assert slot.material is None
    assert pool.stats.created == 1


def test_looking_behind_a_data_link_evaluates_neither_the_prefab_nor_geometry():
    cube = plain()
    pool = pp.get_pool("cube", cube)
    shot = pool.spawn()
    bpy.context.view_layer.update()
    updated = []

    def note(_scene, graph):
        updated.extend((update.id.name, update.is_updated_geometry) for update in graph.updates)

    bpy.app.handlers.depsgraph_update_post.append(note)
    try:
        with pp.batch():
            shot.recycle()
            root = pool.spawn(location=(1, 0, 0)).root
        bpy.context.view_layer.update()
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(note)
    assert [item for item in updated if item[0].startswith("Cube")] == [(root.name, False)]


def test_linked_prefab_with_materials_and_properties_is_reused(tmp_path):
    cube = plain()
    cube["ammo"] = 3
    cube.material_slots[0].link = "OBJECT"
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {cube})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.objects = ["Cube"]
    pool = pp.get_pool("cube", linked.objects[0])
    pool.spawn().recycle()
    for obj in (pool.spawn().root, linked.objects[0]):
        assert [slot.link for slot in obj.material_slots] == ["OBJECT", "DATA"]
    assert pool.stats.created == 1


def test_vertex_group_added_to_an_owned_mesh_is_gone(ship, route):
    pool = route.pool(ship, copy_data=True)
    shot = pool.spawn()
    shot.root.vertex_groups.new(name="Dent").add([1], 1, "REPLACE")
    root = route.again(pool, shot).root
    assert (len(root.vertex_groups), len(root.data.vertices[1].groups)) == (0, 0)


def test_owned_mesh_follows_the_prefabs_vertex_groups():
    cube = mesh()
    pool = pp.get_pool("cube", cube, copy_data=True)
    pool.spawn().recycle()
    cube.vertex_groups.new(name="Third")
    assert pool.spawn().root.vertex_groups.keys() == ["First", "Second", "Third"]


def test_custom_normals_of_an_owned_mesh_are_gone(ship):
    pool = pp.get_pool("ship", ship, copy_data=True)
    shot = pool.spawn()
    shot.root.data.normals_split_custom_set_from_vertices([(0, 0, 1)] * 8)
    shot.recycle()
    assert not pool.spawn().root.data.has_custom_normals


def test_force_field_leaves_no_strength_behind(ship, route):
    def add_field(obj):
        select(obj)
        bpy.ops.object.forcefield_toggle()
        return obj.field

    pool = route.pool(ship)
    shot = pool.spawn()
    add_field(shot.root).strength = 40
    assert add_field(route.again(pool, shot).root).strength == 1


def test_motion_path_is_gone(ship):
    pool = pp.get_pool("ship", ship)
    shot = pool.spawn()
    select(shot.root)
    bpy.ops.object.paths_calculate()
    assert shot.root.motion_path
    shot.recycle()
    assert pool.spawn().root.motion_path is None


def test_frame_delay_leaves_animation_settings_as_they_were(ship, route):
    drive(ship, "pass_index", add("Dial"), "location.x")
    pool = route.pool(ship)
    pool.spawn(frames=1)
    bpy.context.scene.frame_set(5)
    data = pool.spawn().root.animation_data
    assert (data.use_nla, data.action_influence, pool.stats.created) == (True, 1, 1)


def test_bendy_bones_may_be_each_others_handles():
    rig = make_rig()
    first, second = rig.data.bones
    first.bbone_custom_handle_end, second.bbone_custom_handle_start = second, first
    bpy.context.view_layer.update()
    pool = pp.get_pool("rig", rig)
    pool.spawn().recycle()
    assert pool.spawn().root.pose.bones[0].bbone_custom_handle_end.name == second.name
    assert pool.stats.created == 1
