import json

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    census,
    counts,
    differing,
    geometry,
    new_collection,
    put_aside,
    render,
    reopen,
    set_up_render,
    visible,
)

import prefab_pool as pp


@pytest.fixture
def yard(ship):
    """Falling ships whose colour follows their name, lamps, and a floor."""
    tree = ship.active_material.node_tree
    info = tree.nodes.new("ShaderNodeObjectInfo")
    tree.links.new(info.outputs["Random"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    floor = add_rigid_body(add("Floor", location=(0, 0, -1)), "PASSIVE")
    floor.scale = (20, 20, 1)
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    lamp.data.energy = 300
    put_aside(add_rigid_body(ship), lamp)
    return ship, lamp


def play(seed, folder):
    with pp.episode(seed) as episode:
        pick = episode.random.uniform
        for height in range(episode.random.randint(2, 7)):
            pp.spawn(
                "ship",
                location=(pick(-1, 1), pick(-1, 1), 1 + height * 2),
                rotation=(pick(0, 3), 0, 0),
            )
            pp.spawn("lamp", location=(pick(-3, 3), pick(-3, 3), 4))
        episode.settle(frames=30)
        return json.dumps(episode.manifest()), render(folder)


@pytest.mark.parametrize("persistent", [False, True])
def test_same_seed_gives_the_same_whatever_ran_before(yard, route, persistent, tmp_path):
    set_up_render(persistent=persistent)
    ships = route.pool(yard[0], key="ship")
    route.pool(yard[1], key="lamp")
    labels, image = play(7, tmp_path)
    ships.spawn_many([(0, 0, 9)] * 9)
    ships.recycle_all()
    with route.block():
        assert play(1, tmp_path)[0] != labels
        play(2, tmp_path)
        again = play(7, tmp_path)
    assert again[0] == labels
    assert differing(again[1], image) == 0
    assert bpy.context.scene.frame_current == 1


@pytest.mark.parametrize(("kind", "tree"), [("SUN", True), ("POINT", True), ("POINT", False)])
@pytest.mark.parametrize("persistent", [False, True])
def test_noise_does_not_depend_on_earlier_lights(route, persistent, kind, tree, tmp_path):
    set_up_render(persistent=persistent)
    bpy.context.scene.cycles.use_light_tree = tree
    add("Floor", location=(0, 0, -1)).scale = (20, 20, 1)
    for name in "ab":
        lamp = add(name, bpy.data.lights.new(name, kind))
        lamp.data.energy = 0.2 if kind == "SUN" else 30
        put_aside(lamp)
        route.pool(lamp, key=name)

    def light_up(seed):
        with pp.episode(seed) as episode:
            for _ in range(episode.random.randint(4, 9)):
                place = [episode.random.uniform(0, 1.2) for _ in "xyz"]
                pp.spawn(episode.random.choice("ab"), location=place, rotation=place)
            return render(tmp_path)

    first, *_others, last = map(light_up, (5, 3, 2, 1, 0, 5))
    assert differing(first, last) == 0
    assert bpy.context.scene.render.use_persistent_data == persistent


def test_manifest_is_true_to_the_settled_frame(yard):
    with pp.episode(1) as episode:
        shot = pp.spawn("ship", yard[0], location=(0, 0, 3), rotation=(0.4, 0, 0))
        pp.spawn("lamp", yard[1])
        episode.settle(60)
        ship, lamp = episode.manifest()
        points = geometry(shot.objects)
    assert (ship["key"], ship["id"], ship["name"]) == ("ship", 1, "Hull (ship 1)")
    assert ship["matrix_world"][2][3] == pytest.approx(0, abs=0.1)
    np.testing.assert_allclose(ship["bounding_box"], [points.min(0), points.max(0)], atol=1e-5)
    assert (lamp["id"], lamp["bounding_box"]) == (2, None)


def test_episode_recycles_only_its_own_also_after_an_exception(ship):
    pool = pp.get_pool("ship", ship)
    outsider = pool.spawn()

    def fail():
        with pp.episode(1):
            pool.spawn()
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert outsider.alive
    assert counts(pool) == (1, 1)
    assert len(visible()) == 6


def test_episodes_in_one_batch_rebuild_nothing_and_stay_level(ship):
    pool = pp.get_pool("ship", ship)
    with pp.batch():
        for seed in range(5):
            with pp.episode(seed):
                pool.spawn_many([(seed, 0, 0)] * 3)
                if seed == 0:
                    level = census()
                else:
                    assert not bpy.context.view_layer.depsgraph.id_type_updated("SCENE")
                assert len(visible()) == 12
        assert census() == level


def test_long_names_stay_apart_and_go_back_outside_an_episode():
    root = add("x" * 63)
    add("x" * 62 + "y", parent=root)
    with pp.episode(1):
        names = [obj.name for _ in range(2) for obj in pp.spawn("long", root).objects]
    assert all("~" in name and "." not in name for name in names)
    assert "~" not in pp.spawn("long").root.name


def test_episodes_do_not_nest():
    with pp.episode(1), pytest.raises(pp.PoolError, match="already"), pp.episode(2):
        pass


@pytest.mark.parametrize("difference", ["modifier", "levels", "hidden", "eye"])
def test_manifest_bounds_what_renders_rather_than_what_the_viewport_shows(yard, route, difference):
    tip = bpy.data.objects["Tip"]
    modifier = tip.modifiers.new("Extra", "SUBSURF" if difference == "levels" else "ARRAY")
    pool = route.pool(yard[0])

    def label(disturb):
        with pp.episode(1) as episode:
            shot = pool.spawn(location=(0, 0, 3))
            part = shot.parts["Tip"]
            if difference == "levels":
                part.modifiers[modifier.name].levels = 0 if disturb else modifier.render_levels
            elif difference == "modifier":
                part.modifiers[modifier.name].show_viewport = not disturb
            elif difference == "eye":
                part.hide_set(disturb)
            elif route.warm:
                part["prefab_pool_hide"] = (int(disturb), 0)
                part.update_tag()
            else:
                part.hide_viewport = disturb
            episode.settle(20)
            shown = geometry(shot.objects)
            (found,) = episode.manifest()
            np.testing.assert_array_equal(geometry(shot.objects), shown)
            return found

    assert label(disturb=True) == label(disturb=False)


def test_opening_a_file_inside_an_episode_ends_it_cleanly(yard, tmp_path):
    with pp.episode(1) as episode:
        pp.spawn("ship", yard[0])
        episode.settle(2)
        bpy.ops.wm.read_homefile(use_empty=True)
    with pp.episode(2) as episode:
        assert episode.manifest() == []


def test_nothing_is_pending_after_an_episode(ship):
    pool = pp.get_pool("ship", ship, max_size=2)
    with pp.episode():
        pool.spawn_many([(0, 0, 0)] * 5)
    assert (len(bpy.context.scene.objects), len(bpy.data.objects)) == (3, 9)


def test_name_that_a_saved_episode_left_is_taken_back(ship, tmp_path):
    with pp.episode():
        pp.spawn("ship", ship)
        reopen(tmp_path)
    with pp.episode():
        assert pp.spawn("ship").root.name == "Hull (ship 1)"


def test_metaballs_of_a_spawn_fuse_in_an_episode():
    blob = new_collection("Blob")
    for x in (0, 1.5):
        (ball := bpy.data.metaballs.new("Ball")).elements.new()
        add("Ball", ball, location=(x, 0, 0), collection=blob)
    with pp.episode() as episode:
        pp.spawn("blob", blob, location=(0, 20, 0))
        parts = episode.manifest()[0]["parts"]
    assert parts["Ball.001"]["bounding_box"] is None
    assert parts["Ball"]["bounding_box"][1][0] > 2
