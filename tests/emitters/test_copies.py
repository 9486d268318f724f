"""Emitters that were copied, linked or spawned, and many of them at once."""

import bpy
import pytest
from helpers import ROOT, add, linear, new_collection, put_aside, reopen
from shots import PLAIN, bake, change, close, event, gun, places, pool, wall

import prefab_pool as pp

pytestmark = pytest.mark.usefixtures("addon")


@pytest.mark.parametrize("output", ["OBJECTS", "CROWD"])
def test_bake_in_a_full_copy_takes_the_place_of_the_copied_shots(addon, output, tmp_path, capfd):
    first = bpy.context.scene
    bake(gun((7, 0, 0), output=output))
    add("Mine", collection=bpy.data.collections["Gun"])
    bpy.ops.scene.new(type="FULL_COPY")
    bpy.data.objects["Gun.001"].location.x = 9
    for _ in range(2):
        addon.bake_all()
        close(places(3), [(9, 0, 2)])
    assert 'kept in the collection "Gun.001"' in capfd.readouterr().out
    assert "Mine.001" in bpy.context.scene.objects
    bpy.context.window.scene = first
    close(places(3), [(7, 0, 2)])
    reopen(tmp_path)
    assert len(bpy.data.collections["Gun.001"].objects) == 2


def test_full_copy_of_an_old_bake_is_known(addon):
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "end-pool.blend"))
    bpy.data.objects.remove(bpy.data.objects["Plain"])
    bpy.ops.scene.new(type="FULL_COPY")
    addon.bake_all()
    assert len(places(2)) == 3


def test_duplicated_emitter_has_shots_of_its_own(addon):
    bake(obj := gun())
    bpy.context.collection.objects.link(change(obj.copy(), location=(5, 0, 0)))
    addon.bake_all()
    close(places(2), [(0, 0, 1), (5, 0, 1)])


@pytest.mark.parametrize("way", ["append", "link", "override"])
def test_emitter_that_brings_its_shots_from_another_file(addon, way, tmp_path):
    scene, both = bpy.context.scene, new_collection("Battery")
    bake(obj := gun())
    both.objects.link(obj)
    both.children.link(bpy.data.collections["Gun"])
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "battery.blend")))
    bpy.ops.wm.read_homefile(use_empty=True)
    pool("shot")
    with bpy.data.libraries.load(path, link=way != "append") as (_stored, wanted):
        wanted.collections = ["Battery"]
    scene, (both,) = bpy.context.scene, wanted.collections
    scene.collection.children.link(both)
    if way == "override":
        both.override_hierarchy_create(scene, bpy.context.view_layer)
        if both in scene.collection.children.values():
            scene.collection.children.unlink(both)
    addon.bake_all()
    close(places(2), [(0, 0, 1)])


def test_bake_all_finds_the_emitters_of_live_instances_only(addon):
    gun(name="Bow").parent = archer = add("Archer", None)
    put_aside(archer)
    archers = pp.get_pool("archer", archer, warm=True)
    spawned = [archers.spawn((x, 0, 0)) for x in (3, 6, 9)]
    spawned[1].recycle()
    addon.bake_all()
    close(places(2), [(3, 0, 1), (9, 0, 1)])


def test_emitter_on_a_shot_fires_while_that_is_seen(addon):
    trail = gun(name="Trail", mode="RATE", rate=24, frame_end=20, speed=0, life=30)
    put_aside(trail)
    pp.get_pool("rocket", trail)
    gun((4, 0, 0), pool="rocket", frame_start=5, life=3)
    for _ in range(2):
        addon.bake_all()
        close(places(20), [(4, 0, 0), (4, 0, 1), (4, 0, 2)])


def test_bake_all_follows_shots_that_fire_shots_but_no_circle(addon):
    for key, fires in (("rocket", "bomb"), ("bomb", "shot"), ("shot", "rocket")):
        change(pool(key).prefab.prefab_pool_emitter, **PLAIN | {"pool": fires, "frame_start": 2})
        pp.generate_offline_data(bpy.data.objects[key])
    launcher = gun(pool="rocket")
    for launcher.location.x in (5, 9):
        addon.bake_all()
        assert len(pp.all_takes()) == 3
        close(places(2), [(launcher.location.x, 0, 1)])


def test_prefab_that_fires_itself_does_not_multiply(addon):
    obj = gun(pool="echo")
    pp.get_pool("echo", obj)
    for _ in range(2):
        addon.bake_all()
        assert len(pp.all_takes()) == 1


def test_bake_all_plays_each_frame_once_and_bakes_as_bake_does(addon):
    target, walls = wall((0, 0, 3))
    linear(target, "location", (1, (0, 0, 3)), (9, (0, 0, 6)))
    guns = [
        gun((x, 0, 0), f"Gun{x}", collision="BOUNCE", colliders=walls, life=8) for x in range(4)
    ]
    visits = []
    bpy.app.handlers.frame_change_post.append(lambda scene, *_: visits.append(scene.frame_current))
    addon.bake_all()
    assert len(visits) <= 13
    together = places(8)
    for obj in guns:
        bake(obj)
    close(places(8), together)


def test_later_emitter_hits_the_shots_of_an_earlier_one(addon):
    shield = add("Shield")
    shield.modifiers.new("Collision", "COLLISION")
    put_aside(shield)
    pp.get_pool("shield", shield)
    gun((0, 0, 5), "Thrower", pool="shield", speed=0)
    gun(collision="STICK")
    addon.bake_all()
    close(places(12), [(0, 0, 4.5)])


@pytest.mark.parametrize(
    ("settings", "each", "word"),
    [
        ({"count": 100_000}, {"on": "END", "count": 10}, "20,100,000 lives"),
        ({"count": 1000}, {"on": "START", "life": 1500, "bounce": True}, "placements"),
        ({"count": 1000, "collision": "DIE"}, {"on": "HIT", "count": 1000}, "20,001,000 lives"),
    ],
)
def test_limits_count_all_events_together(settings, each, word):
    obj = gun(colliders=wall((0, 0, 3))[1], **settings)
    for number in range(20):
        event(obj, f"spark{number}", **each)
    with pytest.raises(RuntimeError, match=word):
        bake(obj)
