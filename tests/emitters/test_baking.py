"""The buttons of emitters, the preview, and the notice that a bake is outdated."""

import json
from dataclasses import replace

import bpy
import pytest
from helpers import add, census, key, linear, new_collection, reopen, select
from shots import bake, change, close, event, gun, places, pool, wall

import prefab_pool as pp
from prefab_pool.operators.emitter_properties import emitter_of
from prefab_pool.pool.emitters import baking
from prefab_pool.pool.emitters.baking import cautions
from prefab_pool.pool.emitters.preview import Previewer
from prefab_pool.pool.emitters.settings import Emitter

pytestmark = pytest.mark.usefixtures("addon")
RELEASED = "pool frame_start frame_end mode rate count life axis speed spread gravity seed".split()


def outdated():
    obj = bpy.data.objects["Gun"]
    return baking.outdated(pp.Take("Gun"), obj, emitter_of(obj))


def test_new_settings_have_the_defaults_that_old_bakes_stand_for():
    found = emitter_of(add("Gun", None))
    assert found == replace(Emitter(), **{name: getattr(found, name) for name in RELEASED})


def test_bake_is_outdated_by_another_time_stretching():
    bake(obj := gun())
    bpy.context.scene.render.frame_map_new = 300
    assert "Time Stretching" in outdated()
    bake(obj)
    assert outdated() is None


def test_bake_from_before_a_setting_existed_is_not_outdated():
    bake(obj := gun())
    fields = bpy.data.texts[".prefab_pool_take Gun"]["prefab_pool_take"]
    fields["settings"] = json.dumps({n: json.loads(fields["settings"])[n] for n in RELEASED})
    del fields["scenery"]
    assert outdated() is None
    obj.prefab_pool_emitter.drag = 9
    assert "Settings changed" in outdated()


def regenerate(name):
    bpy.data.objects[name].scale = (3, 3, 3)
    pp.generate_offline_data(bpy.data.objects[name])


@pytest.fixture
def shot():
    obj, (target, walls) = gun(collision="DIE"), wall((0, 0, 9))
    obj.parent = add("Cart", None)
    linear(obj.parent, "location", (1, (0, 0, 0)), (9, (4, 0, 0)))
    linear(target, "rotation_euler", (1, (0, 0, 0)), (9, (0, 0, 1)))
    event(obj, "boom")
    bake(obj, colliders=walls)
    return obj, target


@pytest.mark.parametrize(
    "edit",
    [
        lambda obj, _wall: setattr(obj.location, "y", 1),
        lambda obj, _wall: key(obj.parent, "location", (9, (5, 0, 0))),
        lambda obj, _wall: change(obj.prefab_pool_emitter.events[0], count=2),
        lambda _obj, target: setattr(target.location, "z", 8),
        lambda _obj, target: setattr(target.data.vertices[0].co, "z", 1),
        lambda _obj, target: target.modifiers.new("Thick", "SOLIDIFY"),
        lambda _obj, _wall: wall((0, 0, 3)),
        lambda _obj, target: bpy.data.objects.remove(target),
        lambda _obj, _wall: setattr(bpy.context.scene.render, "fps", 30),
        lambda _obj, _wall: regenerate("shot"),
        lambda _obj, _wall: regenerate("boom"),
    ],
)
def test_bake_is_outdated_by_what_it_depends_on(shot, edit):
    edit(*shot)
    assert outdated()


def test_bake_is_not_outdated_by_time_names_or_reopening(shot, tmp_path):
    shot[1].name = "Target"
    add("Bystander")
    for frame in (1, 5, 70):
        bpy.context.scene.frame_set(frame)
        assert outdated() is None
    reopen(tmp_path)
    assert outdated() is None


def test_preview_shows_the_flight_and_its_hit_and_changes_nothing():
    target, walls = wall((0, 0, 4.5))
    obj, previewer = gun((1, 2, 0), collision="DIE", colliders=walls), Previewer()
    before = census()
    for height in (4.5, 7.5):
        target.location.z = height
        bpy.context.view_layer.update()
        sketch = previewer.sketch(obj, emitter_of(obj))
        close(sketch.lines[[0, -1]], [(1, 2, 0), (1, 2, height)])
        close(sketch.hits, [(1, 2, height)] * len(sketch.hits))
    assert (census(), pp.all_takes()) == (before, [])


def test_added_emitter_bakes_as_it_comes(addon):
    pool("shot")
    bpy.context.scene.cursor.location = (3, 4, 5)
    addon.add_emitter()
    addon.bake()
    close(places(1), [(3, 4, 5)])
    assert bpy.context.selected_objects == [bpy.data.objects["shot Emitter"]]


def test_bake_all_goes_on_past_a_refused_emitter(addon):
    gun((1, 0, 0), "Left"), gun(name="Broken", count=0), gun((2, 0, 0), "Right")
    addon.bake_all()
    close(places(2), [(1, 0, 1), (2, 0, 1)])
    assert [take.name for take in pp.all_takes()] == ["Left", "Right"]


def test_events_are_added_and_removed(addon):
    select(obj := gun(collision="DIE"))
    addon.add_event(), addon.add_event()
    obj.prefab_pool_emitter.events[1].count = 5
    addon.remove_event(index=0)
    assert [(found.on, found.count) for found in obj.prefab_pool_emitter.events] == [("HIT", 5)]
    with pytest.raises(RuntimeError, match="lower index"):
        addon.remove_event(index=1)


def test_emitter_bakes_in_a_second_scene():
    first, second = bpy.context.scene, bpy.data.scenes.new("Second")
    second.render.fps = 48
    with bpy.context.temp_override(scene=second, view_layer=second.view_layers[0]):
        roof = add("Roof", location=(0, 0, 5), collection=new_collection("Set"))
        bake(gun(collision="STICK", colliders=roof.users_collection[0]))
        close([places(3), places(20)], [[(0, 0, 1)], [(0, 0, 4.5)]])
    assert (len(first.objects), first.frame_current) == (0, 1)


def test_bake_from_another_scene_keeps_the_clock_of_the_one_it_plays_in():
    first, obj = bpy.context.scene, gun(drag=0.001)
    bake(obj)
    before = places(11)
    bpy.context.window.scene = second = bpy.data.scenes.new("Second")
    second.render.fps = 60
    second.collection.objects.link(obj)
    bake(obj)
    assert outdated() is None
    assert bpy.context.scene == second
    bpy.context.window.scene = first
    close(places(11), before)


def test_settings_that_would_be_passed_over_get_a_caution():
    target, walls = wall((0, 0, 9))
    obj = gun(mode="KEYS", collision="DIE", colliders=walls)
    settings, finer = obj.prefab_pool_emitter, target.modifiers.new("Finer", "SUBSURF")
    event(obj, "boom", on="HIT")

    def found():
        return " ".join(cautions(obj, emitter_of(obj)))

    assert not found()
    finer.levels = 0
    assert '"Wall" without its modifier "Finer"' in found()
    settings.collision, settings.fire = "NONE", True
    settings.keyframe_insert("fire", frame=300)
    assert "frame 300, which is after its End" in found()
    assert "event on Hit, but hits nothing" in found()
