"""A member renders as an instance with the same arguments does."""

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    geometry,
    key,
    material,
    put_aside,
    render,
    set_up_render,
)
from model_files import PLAIN_SAMPLES, SIMULATED_SAMPLES

import prefab_pool as pp

PLACES = np.array([(-3, 0, 0), (0, 1, 0), (3, 0, 0)], float)
TURNS = np.array([(0, 0, 1), (0.4, 0, 2), (0, 0, 0)])
COLORS = [(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1)]


def both_ways(pool, folder, frames=(1,), scale=1, **options):
    """Pictures of three instances, and of three members."""

    def pictures():
        found = []
        for frame in frames:
            bpy.context.scene.frame_set(frame)
            found.append(render(folder).astype(int))
        bpy.context.scene.frame_set(1)
        return np.array(found)

    for number in range(3):
        own = {name: value[number] for name, value in options.items()}
        pool.spawn(PLACES[number], TURNS[number], scale, **own)
    instances = pictures()
    pool.recycle_all()
    pool.crowd().spawn(PLACES, TURNS, scale, **options)
    assert (instances[..., 3] > 0).sum() > 10 * len(frames)
    return instances, pictures()


def assert_alike(first, second):
    """Rounding in the matrices may move the odd sample across an edge."""
    assert (abs(first - second).max(axis=-1) > 2).sum() <= 0.004 * first[..., 0].size


@pytest.mark.parametrize("name", PLAIN_SAMPLES)
def test_sample_file(prefabs, name, tmp_path):
    # With persistent data, Cycles now and then misdraws meshes that Geometry Nodes made anew and
    # instanced. It does so without any pool, in a few renders of a hundred.
    set_up_render(persistent=name != "nested_instances.blend")
    pool = pp.get_pool("sample", prefabs / name)
    with pool.lease((0, 0, 0), scale=1) as shot:
        scale = 3 / np.ptp(geometry(shot.objects), axis=0).max()
    assert_alike(*both_ways(pool, tmp_path, (1, 9), scale, phase=[0, 5, 12], loop=[1, 1, 0]))


@pytest.mark.parametrize("name", SIMULATED_SAMPLES)
def test_simulated_sample_file_is_refused(prefabs, name):
    with pytest.raises(pp.PoolError, match="cannot share"):
        pp.get_pool("sample", prefabs / name).crowd()


def test_rigs_with_motion_blur(prefabs, tmp_path):
    set_up_render(persistent=True, size=64)
    bpy.context.scene.render.use_motion_blur = True
    options = {"action": ["Run", "Walk", "Run"], "phase": [3, 0, 20], "loop": [True, False, False]}
    pool = pp.get_pool("walker", prefabs / "walker.glb")
    assert_alike(*both_ways(pool, tmp_path, (1, 9, 18, 26), 2, **options))


def test_light_and_material_of_an_effect_start_again(tmp_path):
    set_up_render()
    add("Floor", location=(0, 0, -1.5)).scale = (20, 20, 1)
    ball, glow = add("Flash"), material("Glow")
    ball.data.materials.append(glow)
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT"), ball, (0, -1, 1))
    key(lamp.data, "energy", (1, 300), (9, 0))
    color = glow.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    key(color, "default_value", (1, (1, 0, 0, 1)), (9, (0, 0, 1, 1)))
    put_aside(ball)
    bpy.context.scene.cycles.samples = 64
    instances, members = both_ways(pp.get_pool("flash", ball), tmp_path, (1, 5), phase=[0, 3, 20])
    # The lights come in another order, which changes the noise.
    assert abs(instances - members).mean() < 1 < abs(members[0] - members[1]).mean()


def show_color(paint, node):
    tree = paint.node_tree
    reader = tree.nodes.new(node)
    if node == "ShaderNodeAttribute":
        reader.attribute_type, reader.attribute_name = "INSTANCER", "color"
    tree.links.new(reader.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return tree


@pytest.mark.parametrize("node", ["ShaderNodeObjectInfo", "ShaderNodeAttribute"])
def test_colour(ship, node, tmp_path):
    set_up_render()
    tree = show_color(ship.active_material, node)
    put_aside(ship)
    pool = pp.get_pool("ship", ship)
    instances, members = both_ways(pool, tmp_path, color=COLORS)
    assert_alike(instances, members)
    assert (members[..., 0] - members[..., 1]).max() > 50
    assert (pool.stats.models, len(tree.nodes)) == (1, 3)
    pp.clear_all()
    assert len(bpy.data.materials) == 1


@pytest.mark.parametrize("node", ["ShaderNodeObjectInfo", "ShaderNodeAttribute"])
def test_parts_keep_their_own_colours(ship, node, tmp_path):
    set_up_render()
    show_color(ship.active_material, node)
    for part, color in zip((ship, *ship.children_recursive), COLORS, strict=True):
        part.color, part.data = color, ship.data
    put_aside(ship)
    assert_alike(*both_ways(pp.get_pool("ship", ship), tmp_path))
