"""What a part instances is placed once, and gets the life's values."""

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    census,
    material,
    new_collection,
    render,
    reopen,
    set_up_render,
    write_model,
)
from looks import PLACEMENT, assert_placed, look

import prefab_pool as pp


def by_empties(body, wheel):
    for x in (-2, 2):
        hub = add("Hub", None, parent=body, location=(x, 0, 0))
        hub.instance_type, hub.instance_collection = "COLLECTION", wheel


def by_nested_empties(body, wheel):
    axle = bpy.data.collections.new("Axle")
    inner = add("Inner", None, location=(0, 2, 0), collection=axle)
    inner.instance_type, inner.instance_collection = "COLLECTION", wheel
    by_empties(body, axle)


def by_nodes(body, wheel):
    tree = bpy.data.node_groups.new("Wheels", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    info, output = tree.nodes.new("GeometryNodeCollectionInfo"), tree.nodes.new("NodeGroupOutput")
    info.inputs[0].default_value = wheel
    tree.links.new(info.outputs[0], output.inputs[0])
    add("Hub", parent=body, location=(2, 0, 0)).modifiers.new("Nodes", "NODES").node_group = tree


def by_hair(body, wheel):
    body.modifiers.new("Hair", "PARTICLE_SYSTEM")
    hair = body.particle_systems[0].settings
    hair.type, hair.count, hair.render_type = "HAIR", 3, "COLLECTION"
    hair.instance_collection = wheel


WAYS = [by_empties, by_nested_empties, by_nodes, by_hair]


def make_car(way=by_empties):
    wheel = new_collection("Wheel")
    bpy.context.view_layer.layer_collection.children["Wheel"].exclude = True
    wheel.instance_offset = (0, 0, 1)
    tyre = add("Tyre", location=(0, 1, 0), collection=wheel)
    add("Cap", parent=tyre, location=(0, 0, 3), collection=wheel)
    way(body := add("Body"), wheel)
    return body


def instanced(read):
    """What `read` gives for the meshes that are drawn as instances."""
    graph = bpy.context.evaluated_depsgraph_get()
    items = (item for item in graph.object_instances if item.is_instance)
    return sorted({read(item) for item in items if item.object.type == "MESH"})


def indices():
    return instanced(lambda item: item.object.pass_index)


@pytest.mark.parametrize("source", ["object", "collection", "file"])
@pytest.mark.parametrize("way", WAYS)
def test_prototype_is_placed_once(route, way, source, tmp_path):
    prefab = make_car(way)
    original = look()
    if source == "file":
        prefab = write_model(tmp_path / "car.blend")
    elif source == "collection":
        prefab = new_collection("Car")
        prefab.children.link(bpy.data.collections["Wheel"])
        bpy.context.view_layer.layer_collection.children["Car"].children[0].exclude = True
        for obj in bpy.context.scene.collection.objects:
            prefab.objects.link(obj)
    pool = route.pool(prefab)
    # Hair takes its direction from the world.
    shot = route.again(pool, pool.spawn(pass_index=3), **PLACEMENT)
    spawned = look(shot.objects)
    if way is by_hair:
        assert [len(points) for points in spawned] == [len(points) for points in original]
        assert np.abs(spawned[1] - PLACEMENT["location"]).max() < 3 * np.abs(original[1]).max()
    else:
        assert_placed(spawned, original)
    assert pool.stats.created == 1


@pytest.mark.parametrize("way", WAYS)
def test_values_of_a_life_reach_its_prototypes_and_no_other(route, way, tmp_path):
    make_car(way)
    path, red = write_model(tmp_path / "car.blend"), material("Red")
    red.use_fake_user = True
    before = census()
    pool = route.pool(path)
    first = pool.spawn(pass_index=7, material=red)
    assert instanced(lambda item: item.object.active_material.name) == ["Red"]
    pool.spawn(pass_index=9)
    assert indices() == [7, 9]
    route.again(pool, first)
    assert indices() == [0, 9]
    assert instanced(lambda item: bool(item.object.active_material)) == [False]
    reopen(tmp_path)
    assert (indices(), pp.audit()) == ([0, 9], [])
    pp.clear_all()
    assert set(census() - before) <= {"collections"}


def test_lives_with_an_index_leave_nothing_behind(route):
    pool = route.pool(make_car())
    shot, levels = pool.spawn(pass_index=1), []
    for index in (2, 3, 4):
        shot = route.again(pool, shot, pass_index=index)
        levels.append(census())
    assert (levels[0], pool.stats.created) == (levels[2], 1)
    assert bpy.data.objects["Tyre"].pass_index == 0


@pytest.mark.parametrize("way", ["take", "crowd take", "update", "keep"])
def test_index_reaches_prototypes_by_every_way(way, tmp_path):
    make_car()
    original = look()
    pool = pp.get_pool("car", write_model(tmp_path / "car.blend"))
    if "take" in way:
        pp.Take("Shot").spawn(pool, 1, 5, pass_index=7, **PLACEMENT)
        pp.Take("Shot").bake(crowd=way == "crowd take")
    elif way == "keep":
        pool.spawn(pass_index=7, **PLACEMENT).keep()
        pp.clear_all()
    else:
        pool.spawn(pass_index=7, **PLACEMENT)
        pool.prefab["mass"] = 3
        pp.generate_offline_data(pool.prefab)
        assert pool.update_instances() == 1
    reopen(tmp_path)
    assert indices() == [7]
    assert_placed(look(), original)


@pytest.mark.parametrize("way", ["instance", "crowd", "take"])
def test_color_reaches_prototypes_in_a_render(way, tmp_path):
    body, paint = make_car(), material("Paint")
    body.hide_render = True
    nodes = paint.node_tree.nodes
    info, glow = nodes.new("ShaderNodeObjectInfo"), nodes.new("ShaderNodeEmission")
    paint.node_tree.links.new(info.outputs["Color"], glow.inputs[0])
    paint.node_tree.links.new(glow.outputs[0], nodes["Material Output"].inputs[0])
    for name in ("Tyre", "Cap"):
        bpy.data.objects[name].data.materials.append(paint)
    pool = pp.get_pool("car", write_model(tmp_path / "car.blend"))
    if way == "instance":
        pool.spawn((1, 0, 0), color=(0, 1, 0))
    elif way == "crowd":
        pool.crowd().spawn([(1, 0, 0)], color=(0, 1, 0))
    else:
        pp.Take("Shot").spawn(pool, 1, 5, color=(0, 1, 0))
        pp.Take("Shot").bake()
    set_up_render()
    bpy.context.scene.view_settings.view_transform = "Standard"
    picture = render(tmp_path)
    assert {*map(tuple, picture[picture[..., 3] == 255] // 16)} == {(0, 15, 0, 15)}


@pytest.mark.parametrize("way", WAYS)
def test_budget_unloads_a_file_whose_lives_had_an_index(way, tmp_path):
    make_car(way)
    path = write_model(tmp_path / "car.blend")
    pp.set_budget(files=0)
    with pp.episode():
        pp.spawn("car", path, pass_index=2)
    assert set(census()).isdisjoint(("objects", "meshes", "node_groups", "particles"))
