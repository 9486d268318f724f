"""The manifest agrees with rendered pixels, and taking it changes nothing."""

import json

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    census,
    counts,
    geometry,
    key,
    new_collection,
    put_aside,
    render,
    reopen,
    run_python,
    select,
    set_up_render,
)
from mathutils import Matrix, Vector

import prefab_pool as pp

PLACE = {"location": (21, 0, 30.5), "rotation": (0.2, 0.3, 0.4), "scale": 1.5}
PIXEL = 0.1


def look_along_y():
    """An orthographic camera that sees x from 14 to 30, and z from 22 to 38."""
    set_up_render(size=160)
    scene = bpy.context.scene
    scene.camera.location, scene.camera.rotation_euler = (22, -30, 30), (np.pi / 2, 0, 0)
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 16
    scene.cycles.filter_width = 0.01


def assert_bounds_the_pixels(label, folder):
    rows, columns = np.nonzero(render(folder)[::-1, :, 3])
    if label["bounding_box"] is None:
        assert len(rows) == 0
        return
    seen = np.array([[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]])
    box = np.array(label["bounding_box"])[:, ::2]
    np.testing.assert_allclose(box, seen * PIXEL + (14, 22), atol=1.6 * PIXEL)


@pytest.mark.parametrize(
    ("owner", "flag", "shows"),
    [
        ("collection", "hide_viewport", True),
        ("collection", "hide_render", False),
        ("layer", "hide_viewport", True),
        ("layer", "exclude", False),
        ("inner layer", "holdout", False),
        ("inner layer", "indirect_only", False),
    ],
)
def test_collection_above_the_spawn_counts_as_in_a_render(
    ship, route, owner, flag, shows, tmp_path
):
    look_along_y()
    outer, inner = new_collection("Outer"), bpy.data.collections.new("Inner")
    outer.children.link(inner)
    pool = route.pool(ship)
    layer = bpy.context.view_layer.layer_collection.children["Outer"]
    owners = {"collection": outer, "layer": layer, "inner layer": layer.children["Inner"]}
    setattr(owners[owner], flag, True)
    with pp.episode() as episode:
        route.again(pool, pool.spawn(collection=inner), **PLACE, collection=inner)
        (label,) = episode.manifest()
        assert (label["bounding_box"] is not None) == shows
        assert_bounds_the_pixels(label, tmp_path)
    tip = np.array(label["matrix_world"]) @ (1, 0, 1, 1)
    assert np.array(label["matrix_world"])[:3, 3] == pytest.approx(PLACE["location"])
    assert np.array(label["parts"]["Tip"]["matrix_world"])[:, 3] == pytest.approx(tip, abs=1e-4)


def simplify(part, viewport, rendered):
    part.modifiers.new("Smooth", "SUBSURF").render_levels = 3
    part.scale = (3, 3, 3)
    settings = bpy.context.scene.render
    settings.use_simplify = True
    settings.simplify_subdivision, settings.simplify_subdivision_render = viewport, rendered


def array(part, viewport, rendered):
    modifier = part.modifiers.new("Row", "ARRAY")
    modifier.count, modifier.show_viewport, modifier.show_render = 3, viewport, rendered


def instancing(part, hide):
    kit, inner = bpy.data.collections.new("Kit"), bpy.data.collections.new("Inner")
    kit.children.link(inner)
    add("Near", location=(0, 0, 1), collection=kit)
    hide(inner, add("Far", location=(2, 0, 0), collection=inner))
    holder = add("Holder", None, parent=part)
    holder.instance_type, holder.instance_collection = "COLLECTION", kit


def only_in_viewport(part):
    tree = bpy.data.node_groups.new("Proxy", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput GeometryNodeIsViewport GeometryNodeSwitch NodeGroupOutput".split()
    source, asks, switch, result = map(tree.nodes.new, kinds)
    tree.links.new(asks.outputs[0], switch.inputs["Switch"])
    tree.links.new(source.outputs[0], switch.inputs["True"])
    tree.links.new(switch.outputs[0], result.inputs[0])
    part.modifiers.new("Proxy", "NODES").node_group = tree


def keyed_and_disabled(part):
    key(part, "location", (1, (3, 0, 0)), (9, (1, 0, 0)))
    part.hide_viewport = True


def loose_vertex(part):
    part.data.vertices.add(1)
    part.data.vertices[-1].co = (3, 0, 0)


DIFFERENCES = {
    "Simplify in the viewport": lambda part: simplify(part, 0, 6),
    "Simplify in renders": lambda part: simplify(part, 6, 0),
    "modifier for renders": lambda part: array(part, False, True),
    "modifier for the viewport": lambda part: array(part, True, False),
    "instanced, collection not rendered": lambda part: instancing(
        part, lambda collection, _obj: setattr(collection, "hide_render", True)
    ),
    "instanced, collection not in viewports": lambda part: instancing(
        part, lambda collection, _obj: setattr(collection, "hide_viewport", True)
    ),
    "instanced, object not in viewports": lambda part: instancing(
        part, lambda _collection, obj: setattr(obj, "hide_viewport", True)
    ),
    "instanced, object unseen": lambda part: instancing(
        part, lambda _collection, obj: setattr(obj, "visible_camera", False)
    ),
    "Is Viewport": only_in_viewport,
    "keyed and disabled": keyed_and_disabled,
    "loose vertex": loose_vertex,
    "not rendered": lambda part: setattr(part, "hide_render", True),
    "unseen": lambda part: setattr(part, "visible_camera", False),
    "holdout": lambda part: setattr(part, "is_holdout", True),
}


@pytest.mark.parametrize("as_member", [False, True])
@pytest.mark.parametrize("difference", DIFFERENCES)
def test_box_is_that_of_the_rendered_pixels(ship, difference, as_member, tmp_path):
    look_along_y()
    DIFFERENCES[difference](bpy.data.objects["Tip"])
    pool = pp.get_pool("ship", ship)
    with pp.episode() as episode:
        if as_member:
            pool.crowd().spawn(*([value] for value in PLACE.values()))
        else:
            pool.spawn(**PLACE)
        assert_bounds_the_pixels(episode.manifest()[0], tmp_path)


def test_parts_have_their_poses_boxes_and_pass_indices(ship, tmp_path):
    bpy.data.objects["Tip"].hide_render = True
    pp.get_pool("ship", ship)
    reopen(tmp_path)
    bpy.context.window.scene = bpy.data.scenes.new("Second")
    with pp.episode() as episode:
        shot = pp.spawn("ship", **PLACE, pass_index=7)
        shot.parts["Fin"].pass_index = 8
        (label,) = json.loads(json.dumps(episode.manifest()))
        for name, obj in shot.parts.items():
            part, points = label["parts"][name], geometry([obj])
            assert part["name"] == obj.name
            np.testing.assert_allclose(part["matrix_world"], obj.matrix_world, atol=1e-5)
            if name != "Tip":
                box = points.min(0), points.max(0)
                np.testing.assert_allclose(part["bounding_box"], box, atol=1e-5)
    assert label["parts"]["Tip"]["bounding_box"] is None
    assert [part["pass_index"] for part in (label, *label["parts"].values())] == [7, 7, 8, 7]


def test_member_has_the_parts_of_an_instance_in_its_place(ship):
    for obj in (ship, *ship.children_recursive):
        obj.pass_index = 4
    pool = pp.get_pool("ship", ship)
    with pp.episode() as episode:
        pool.spawn(**PLACE)
        pool.crowd().spawn(*([value] for value in PLACE.values()))
        instance, member = episode.manifest()
    assert (member["pass_index"], member["parts"].keys()) == (4, instance["parts"].keys())
    for name, part in instance["parts"].items():
        assert member["parts"][name]["name"] == name
        for field in ("matrix_world", "bounding_box", "pass_index"):
            np.testing.assert_allclose(member["parts"][name][field], part[field], atol=1e-4)


@pytest.fixture
def kit():
    """A collection whose body stands off its origin, above a floor."""
    add_rigid_body(add("Floor", location=(20, 0, 20)), "PASSIVE").scale = (40, 40, 1)
    kit = new_collection("Kit")
    body = add_rigid_body(add("Body", location=(1, 0, 2), collection=kit))
    body.rotation_euler = (0.5, 0, 0.2)
    add("Handle", parent=body, location=(0, 0.2, 0), collection=kit).scale = (0.3,) * 3
    return kit


def test_pose_takes_the_prefab_to_where_its_body_settled(kit):
    add_rigid_body(add("Crumb", location=(-3, 0, 0), collection=kit)).rigid_body.mass = 0.1
    model = geometry([kit.objects["Body"], kit.objects["Handle"]])
    with pp.episode() as episode:
        shot = pp.spawn("kit", kit, **PLACE)
        episode.settle(90)
        (label,) = episode.manifest()
        settled = geometry([shot.parts["Body"], shot.parts["Handle"]])
    pose = np.array(label["matrix_world"])
    assert settled[:, 2].min() == pytest.approx(20.5, abs=0.1)
    np.testing.assert_allclose(model @ pose[:3, :3].T + pose[:3, 3], settled, atol=1e-4)


def test_pose_stays_with_a_passive_body(kit):
    add_rigid_body(add("Post", location=(-3, 0, 0), collection=kit), "PASSIVE")
    with pp.episode() as episode:
        pp.spawn("kit", kit, location=(20, 0, 30))
        episode.settle(30)
        (label,) = episode.manifest()
    np.testing.assert_allclose(label["matrix_world"], Matrix.Translation((20, 0, 30)), atol=1e-5)
    assert label["parts"]["Body"]["matrix_world"][2][3] < 26


def test_simulations_go_on_as_if_no_manifest_was_taken(kit):
    scene = bpy.context.scene
    simplify(kit.objects["Body"], 0, 2)
    flag = add("Flag", location=(5, 0, 0), collection=kit)
    array(flag, False, False)
    flag.modifiers.new("Cloth", "CLOTH")
    array(flag, False, True)
    pool = pp.get_pool("kit", kit)

    def play(take):
        with pp.episode() as episode:
            shot = pool.spawn(**PLACE)
            episode.settle(10)
            found = []
            for frame in (*range(12, 45), 5):
                take(episode)
                found.append(geometry(shot.objects))
                scene.frame_set(frame)
            assert not scene.rigidbody_world.point_cache.is_outdated
            return found

    np.testing.assert_array_equal(play(pp.Episode.manifest), play(lambda _episode: None))


def test_manifest_changes_nothing_and_tells_no_handler(ship, tmp_path):
    look_along_y()
    scene, calls, handlers = bpy.context.scene, [], bpy.app.handlers
    simplify(ship, 0, 2)
    lists = handlers.frame_change_pre, handlers.frame_change_post, handlers.depsgraph_update_post
    with pp.episode() as episode:
        pp.spawn("ship", ship, **PLACE)
        scene.frame_set(3, subframe=0.5)
        render(tmp_path)
        select(ship)
        bpy.ops.object.mode_set(mode="EDIT")
        for installed in lists:
            installed.append(lambda *_: calls.append(1))
        before = census(), list(map(list, lists))
        episode.manifest()
        bpy.context.view_layer.update()
        after = census(), list(map(list, lists))
        for installed in lists:
            installed.pop()
        assert (after, calls, scene.frame_float, ship.mode) == (before, [], 3.5, "EDIT")
        bpy.data.images["Render Result"].save_render(str(tmp_path / "kept.png"))
        bpy.ops.object.mode_set(mode="OBJECT")


def test_instance_recycled_in_the_episode_has_no_label(ship):
    put_aside(ship)
    with pp.episode() as episode:
        pp.get_pool("ship", ship).spawn_many([(0, 0, 0), (9, 0, 0)])[0].recycle()
        assert [(label["id"], label["bounding_box"][0][0]) for label in episode.manifest()] == [
            (2, 8.5)
        ]


def test_data_is_as_it_was_at_the_spawn_and_ends_with_the_life(ship):
    pool, given = pp.get_pool("ship", ship), {"class": np.int64(3), "aim": Vector((1, 2))}
    with pp.episode() as episode:
        pool.spawn(data="gone").recycle()
        pool.spawn()
        pp.spawn("ship", data=given)
        given["class"] = np.array([True])
        pool.spawn_many([(0, 0, 0)] * 2, data=given)
        pool.spawn(data=0)
        episode.manifest()[2]["data"].clear()
        found = [label["data"] for label in json.loads(json.dumps(episode.manifest()))]
    later = {"class": [True], "aim": [1, 2]}
    assert found == [None, {"class": 3, "aim": [1, 2]}, later, later, 0]


def test_data_goes_along_into_a_crowd_and_back(ship):
    pool = pp.get_pool("ship", ship)
    with pp.episode() as episode:
        pool.crowd().spawn([(0, 0, 0)])
        member = pool.crowd().demote(pool.spawn(data="hero"))
        assert [label["data"] for label in episode.manifest()] == [None, "hero"]
        pool.crowd().promote(member)
        assert [label["data"] for label in episode.manifest()] == [None, "hero"]


def test_data_that_json_cannot_hold_is_refused(ship):
    pool, circle = pp.get_pool("ship", ship), []
    circle.append(circle)
    for bad in (ship, {1}, [np.nan], np.float32("inf"), {(1, 2): 3}, b"x", 1j, circle):
        with pytest.raises(pp.PoolError, match=r"data is .* Give text"):
            pool.spawn(data=bad)
    assert counts(pool) == (0, 0)


@pytest.mark.slow
def test_manifest_prints_nothing_and_loses_nothing_printed(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    result = run_python("""
        import prefab_pool as pp
        with pp.episode() as episode:
            print("before")
            print(episode.manifest())
    """)
    assert (result.stdout, "obj" in result.stderr) == ("before\n[]\n", False)
