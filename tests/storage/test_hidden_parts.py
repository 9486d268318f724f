"""What Blender hides stays hidden in a spawn, and still serves its modifiers."""

import bpy
import numpy as np
import pytest
from helpers import ROOT, add, key, new_collection, reopen, write_model
from looks import PLACEMENT, assert_placed, in_render, in_viewport, look

import prefab_pool as pp


def layer_of(collection):
    queue = [bpy.context.view_layer.layer_collection]
    for item in queue:
        queue += item.children
    return next(item for item in queue if item.collection == collection)


def disable(cutters, _cutter):
    cutters.hide_viewport = cutters.hide_render = True


HIDING = {
    "disabled": disable,
    "disabled in viewports": lambda cutters, _: setattr(cutters, "hide_viewport", True),
    "disabled in renders": lambda cutters, _: setattr(cutters, "hide_render", True),
    "excluded": lambda cutters, _: setattr(layer_of(cutters), "exclude", True),
    "eye of the collection": lambda cutters, _: setattr(layer_of(cutters), "hide_viewport", True),
    "eye of the object": lambda _, cutter: cutter.hide_set(True),
}


def make_door(hiding="disabled"):
    door, cutters = new_collection("Door"), bpy.data.collections.new("Cutters")
    door.children.link(cutters)
    panel = add("Panel", collection=door)
    cutter = add("Cutter", parent=panel, location=(0.3, 0.4, 0.2), collection=cutters)
    panel.modifiers.new("Hole", "BOOLEAN").object = cutter
    bpy.context.view_layer.update()
    HIDING[hiding](cutters, cutter)
    return door


def names(view, shot):
    return {name for name, obj in shot.parts.items() if obj in dict(view)}


SOURCES = {
    "collection": lambda door, _path: (door, {}),
    "object": lambda door, _path: (door.objects["Panel"], {}),
    "file": lambda _door, path: (write_model(path), {}),
    "linked file": lambda _door, path: (write_model(path), {"link": True}),
    "collection in a file": lambda _door, path: (write_model(path), {"name": "Door"}),
    "object in a file": lambda _door, path: (write_model(path), {"name": "Panel"}),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("hiding", HIDING)
def test_hidden_cutter_stays_hidden_and_cuts(route, hiding, source, tmp_path):
    door = make_door(hiding)
    original = look()
    prefab, options = SOURCES[source](door, tmp_path / "door.blend")
    pool = route.pool(prefab, **options)
    shot = pool.spawn(**PLACEMENT)
    assert_placed(look(shot.objects), original)
    shot.parts["Cutter"].hide_set(False)
    assert_placed(look(route.again(pool, shot, **PLACEMENT).objects), original)
    assert pool.stats.created == 1


@pytest.mark.parametrize("source", SOURCES)
def test_hidden_parts_survive_reopening_and_a_second_scene(source, tmp_path):
    door = make_door("excluded")
    original = look()
    prefab, options = SOURCES[source](door, tmp_path / "door.blend")
    pp.get_pool("door", prefab, **options)
    reopen(tmp_path)
    bpy.context.window.scene = bpy.data.scenes.new("Street")
    assert_placed(look(pp.spawn("door", **PLACEMENT).objects), original)


@pytest.mark.parametrize("source", ["collection", "object"])
@pytest.mark.parametrize("hiding", [way for way in HIDING if "object" not in way])
def test_hiding_the_whole_prefab_only_puts_it_away(hiding, source):
    door = make_door()
    original = look()
    HIDING[hiding](door, None)
    assert_placed(
        look(pp.spawn("door", SOURCES[source](door, None)[0], **PLACEMENT).objects), original
    )


@pytest.mark.parametrize("source", ["collection", "object"])
@pytest.mark.parametrize("hiding", HIDING)
def test_hiding_and_showing_the_prefab_changes_no_spawn(addon, hiding, source):
    door = make_door(hiding)
    original = look()
    pool = pp.get_pool("door", SOURCES[source](door, None)[0])
    for button in (addon.hide_prefab, addon.select_prefab):
        assert button(key="door") == {"FINISHED"}
        pp.generate_offline_data(pool.prefab)
        with pool.lease(**PLACEMENT) as shot:
            assert_placed(look(shot.objects), original)
    assert [len(points) for points in look()] == [len(points) for points in original]


def test_showing_a_collection_prefab_keeps_changes_that_are_not_keyed(addon):
    pp.get_pool("door", make_door())
    key(mine := add("Mine"), "location", (1, (0, 0, 0)))
    addon.hide_prefab(key="door")
    mine.location.z = 3
    addon.select_prefab(key="door")
    bpy.context.view_layer.update()
    assert mine.location.z == 3


def test_part_in_two_collections_is_seen_if_one_shows_it():
    door = make_door()
    door.objects.link(bpy.data.objects["Cutter"])
    shot = pp.spawn("door", door)
    assert names(in_render(), shot) == names(in_viewport(), shot) == {"Panel", "Cutter"}


def test_update_follows_a_collection_that_is_shown_again():
    door = make_door()
    shot = pp.spawn("door", door)
    door.children[0].hide_render = False
    pp.generate_offline_data(door)
    assert pp.get_pool("door").update_instances() == 1
    assert (names(in_render(), shot), names(in_viewport(), shot)) == (
        {"Panel", "Cutter"},
        {"Panel"},
    )


@pytest.mark.parametrize("way", ["crowd", "take", "crowd take"])
@pytest.mark.parametrize("hiding", ["disabled", "excluded"])
def test_crowds_and_takes_hide_it_too(hiding, way, tmp_path):
    make_door(hiding)
    original = look()
    pool = pp.get_pool("door", write_model(tmp_path / "door.blend"))
    if way == "crowd":
        pool.crowd().spawn(*([value] for value in PLACEMENT.values()))
    else:
        pp.Take("Shot").spawn(pool, 1, 5, **PLACEMENT)
        pp.Take("Shot").bake(crowd=way == "crowd take")
    assert_placed(look(), original)


def test_size_and_label_leave_hidden_parts_out():
    with pp.episode() as episode:
        pp.get_pool("door", make_door(), size=2).spawn((5, 0, 0))
        box = episode.manifest()[0]["bounding_box"]
    np.testing.assert_allclose(box, [(4, -1, -1), (6, 1, 1)], atol=1e-5)


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("other", ["A studio", "Z studio"])
def test_file_gives_the_scene_that_it_opens_with(other, link, tmp_path):
    body, studio = add("Body"), bpy.data.scenes.new(other)
    add("Backdrop", collection=studio.collection)
    bpy.data.objects.new("Draft", body.data).use_fake_user = True
    cutter = add("Cutter", location=(0.3, 0.4, 0.2), collection=studio.collection)
    body.modifiers.new("Hole", "BOOLEAN").object = cutter
    studio.view_layers[0].update()
    original, path = look(), write_model(tmp_path / "body.blend")
    shot = pp.spawn("body", path, link=link, **PLACEMENT)
    assert set(shot.parts) == {"Body", "Cutter"}
    assert_placed(look(), original)
    assert pp.spawn("backdrop", path, name="Backdrop", link=link).root.visible_get()


@pytest.mark.parametrize("other", ["A studio", "Z studio"])
def test_gltf_gives_its_default_scene(other, tmp_path):
    add("Body")
    add("Backdrop", location=(0, 9, 0), collection=bpy.data.scenes.new(other).collection)
    original = look()
    pp.spawn("body", write_model(tmp_path / "body.glb"), **PLACEMENT)
    # glTF has a vertex for each corner of a face.
    assert_placed([np.unique(points.round(3), axis=0) for points in look()], original)
    assert len(bpy.data.scenes) == 1


def test_file_without_a_scene_gives_all_its_objects(ship, tmp_path):
    original = look()
    bpy.data.libraries.write(path := str(tmp_path / "assets.blend"), set(bpy.data.objects))
    bpy.ops.wm.read_homefile(use_empty=True)
    pp.spawn("ship", path, **PLACEMENT)
    assert_placed(look(), original)


def test_pool_of_the_last_release_hides_its_cutter():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "file-pools.blend"))
    shot = pp.spawn("kit", location=(20, 0, 0))
    assert names(in_render(), shot) == {"Wall", "Bolts"}
    assert look([shot.parts["Bolts"]])[1].mean(axis=0) == pytest.approx((20, 0, 2))
    assert pp.audit() == []
