"""What the UI and Effect kinds restore, and the aspects that users add."""

from itertools import pairwise

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    assert_same,
    census,
    key,
    material,
    shape,
)

import prefab_pool as pp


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


@pytest.mark.parametrize("animated", [False, True])
def test_user_aspect_may_keep_and_change_its_list(ship, route, animated):
    tags = {}

    class Tags(pp.Aspect):
        name = "tags"

        def capture(self, obj):
            return tags.setdefault(obj, [])

        def restore(self, obj, value):
            tags[obj] = value

    if animated:
        key(ship, "location", (1, (0, 0, 0)), (9, (1, 0, 0)))
    pp.register_aspect(Tags())
    try:
        pool = route.pool(ship)
        shot = pool.spawn()
        for _life in range(2):
            tags[shot.root].append("burnt")
            shot = route.again(pool, shot)
            assert tags[shot.root] == []
    finally:
        pp.unregister_aspect(Tags.name)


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
