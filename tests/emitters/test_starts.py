"""Shots that start on points, faces or members, late, and from a mix of pools."""

import math

import bpy
import numpy as np
import pytest
from helpers import add, census, linear, select
from shots import (
    bake,
    change,
    close,
    event,
    gun,
    least_distance,
    matrices,
    places,
    pool,
    roots,
    strip,
    wall,
)

import prefab_pool as pp
from prefab_pool.operators.emitter_properties import emitter_of
from prefab_pool.pool.editor import sample
from prefab_pool.pool.emitters import baking, preview

pytestmark = pytest.mark.usefixtures("addon")


def in_order(take, frame=1):
    return np.array([root.matrix_world.translation for root in roots(take, frame)])


def lives(take):
    return take._record().lives()


def test_vertices_fire_in_turn():
    source = strip()
    take = bake(gun(emit_from="POINTS", source=source, count=12))
    wanted = [source.matrix_world @ vertex.co for vertex in source.data.vertices]
    close(in_order(take), wanted + wanted[:2])
    close(in_order(take, 3) - in_order(take), [(0, 0, 2)] * 12)


def test_spacing_skips_vertices():
    source = strip((0, 0, 0))
    take = bake(gun(emit_from="POINTS", source=source, count=3, spacing=15))
    close(in_order(take), [(0, 0, 0), (20, 0, 0), (40, 0, 0)])


def test_the_source_is_the_emitter_itself_by_default():
    pool("shot")
    source = strip()
    change(source.prefab_pool_emitter, pool="shot", mode="BURST", emit_from="FACES", count=50)
    found = in_order(bake(source)) - source.location
    assert (found.min(axis=0) > -1e-3).all()
    close(found.max(axis=0), (40, 10, 0), 3)


def test_live_members_fire_from_where_they_stand_and_as_they_are_turned():
    archers = pool("archer")
    archers.prefab.rotation_euler.x = 1
    pp.generate_offline_data(archers.prefab)
    select(add("Marker", None, location=(5, 0, 0)))
    bpy.ops.prefab_pool.spawn(key="archer", placement="SELECTED", output="CROWD", turn=math.pi / 2)
    crowd = archers.crowds[0]
    crowd.recycle(crowd.spawn([(9, 9, 9)]))
    crowd.object.location.z = 10
    obj = gun(emit_from="POINTS", source=crowd.object, count=2, axis="X", offset=(1, 0, 2))
    close(in_order(bake(obj), 2), [(6, 1, 12)] * 2)
    close(in_order(bake(obj, use_normal=True), 2), [(5, 2, 12)] * 2)


def test_members_of_a_baked_crowd_fire_from_where_they_have_got_to():
    pool("archer")
    archers = gun((0, 5, 0), "Archers", pool="archer", axis="X", output="CROWD", life=30)
    bake(archers)
    (crowd,) = (obj for obj in bpy.context.scene.objects if "Crowd" in obj.modifiers)
    obj = gun(emit_from="POINTS", source=crowd, frame_start=11, inherit=1)
    take = bake(obj)
    close([in_order(take, 11), in_order(take, 12)], [[(10, 5, 0)], [(11, 5, 1)]])
    archers.location.y = 7
    bpy.ops.prefab_pool.bake_all()
    close(in_order(take, 11), [(10, 7, 0)])
    close(in_order(bake(obj, frame_start=30), 31), [(30, 7, 1)])
    with pytest.raises(RuntimeError, match="no vertices or members on frame 31"):
        bake(obj, frame_start=31)


def test_a_duplicate_of_a_crowd_fires_too():
    crowd = pool("archer").crowd()
    crowd.recycle(crowd.spawn([(1, 0, 0), (2, 0, 0)])[0])
    select(crowd.object)
    bpy.ops.object.duplicate()
    (copy := bpy.context.object).location.y = 5
    close(in_order(bake(gun(emit_from="POINTS", source=copy))), [(2, 5, 0)])


@pytest.mark.parametrize("hide", ["hide_viewport", "hide_render"])
def test_a_hidden_source_and_target_count(hide):
    source, target = strip(), add("Target", location=(0, 0, 0))
    linear(target, "location", (1, (300, -200, 17)), (2, (300, -200, 17)))
    for obj in (source, target):
        setattr(obj, hide, True)
    source.modifiers.new("Lift", "DISPLACE").strength = 2
    take = bake(gun(emit_from="POINTS", source=source, target=target))
    close([in_order(take), in_order(take, 10)], [[(300, -200, 8)], [(300, -200, 17)]])


def test_late_shots_leave_from_where_the_faces_are_by_then():
    source = strip((0, 0, 0))
    linear(source, "location", (1, (0, 0, 0)), (21, (0, 0, 20)))
    found = lives(bake(gun(emit_from="FACES", source=source, count=200, delay=5, output="CROWD")))
    assert set(found.frame) == {1, 2, 3, 4, 5, 6}
    close(found.location[:, 2], found.frame - 1)
    found = lives(bake(bpy.context.object, inherit=0.5, speed=0))
    close(found.velocity, [(0, 0, 12)] * 200, 0.01)


@pytest.mark.parametrize("mirror", [1, -1])
def test_shots_leave_along_the_normal(mirror):
    source = strip()
    source.rotation_euler.x, source.scale.x = math.pi / 2, mirror
    for emit_from in ("FACES", "POINTS"):
        take = bake(gun(name=emit_from, emit_from=emit_from, source=source, use_normal=True))
        close(in_order(take, 2) - in_order(take), [(0, -1, 0)])


def test_shots_do_not_hit_the_face_that_they_leave():
    floor, walls = wall((300, 0, 7))
    obj = gun(emit_from="FACES", source=floor, count=20, collision="DIE", colliders=walls)
    assert lives(bake(obj)).frames.tolist() == [24] * 20


@pytest.mark.parametrize("mode", ["BURST", "MARKERS"])
def test_a_lower_count_moves_no_other_shot(mode):
    source, _other = strip(), pool("other")
    source.vertex_groups.new(name="Seats").add(range(6, 10), 1, "REPLACE")
    for frame in (1, 5):
        bpy.context.scene.timeline_markers.new("Fire", frame=frame)
    obj = gun(emit_from="FACES", source=source, density="Seats", spacing=0.4, speed=0, mode=mode)
    obj.prefab_pool_emitter.mix.add().pool = "other"
    many = lives(bake(obj, count=200, delay=3, color_random=1, output="CROWD"))
    few = lives(bake(obj, count=70))
    assert least_distance(many.location) > 0.3999
    assert many.location[:, 0].min() > source.location.x + 20
    for name in ("location", "frame", "color"):
        close(getattr(few, name), getattr(many, name)[: len(few)], 0)
    assert [few.styles[n] for n in few.style] == [many.styles[n] for n in many.style[: len(few)]]


def test_full_faces_refuse_a_burst_and_are_reused_by_a_stream():
    obj = gun(emit_from="FACES", source=strip(), spacing=6, count=100, speed=0, output="CROWD")
    before = census()
    with pytest.raises(RuntimeError, match="room for only"):
        bake(obj)
    assert census() == before
    assert bake(obj, mode="RATE", rate=24, life=5).lives == 100
    assert least_distance(places(60)) > 5.999


def test_mixing_changes_only_the_pool_of_some_shots():
    obj = gun(count=400, spread=1, drag=1, life=3, output="CROWD")
    alone = lives(bake(obj))
    pp.get_pool("walker", sample.build())
    bpy.ops.prefab_pool.add_share()
    change(obj.prefab_pool_emitter.mix[0], pool="walker", share=3)
    mixed = lives(bake(obj, action="Run"))
    close(mixed.location, alone.location, 0)
    assert {style[:2] for style in mixed.styles} == {("shot", None), ("walker", "Run")}
    assert len(places(1)) == pytest.approx(100, abs=25)
    bpy.ops.prefab_pool.remove_share(index=0)
    assert len(lives(bake(obj, action="")).styles) == 1


@pytest.mark.parametrize("drag", [0, 1])
def test_an_end_event_keeps_the_heading_and_the_size_of_its_shot(drag):
    obj = gun(count=3, life=4, size=2, size_random=0.5, spread=1, drag=drag)
    heir = event(obj, "heir", on="END", size=0.5)
    bake(obj)
    wanted = np.sort(matrices(4)[:, :3, :3] / 2, axis=0)
    close(np.sort(matrices(5, "heir")[:, :3, :3], axis=0), wanted)
    heir.upright = True
    bake(obj)
    close(matrices(5, "heir")[:, 2, :2], np.zeros((3, 2)))


def test_an_end_event_takes_over_from_a_walker_with_a_clip():
    pp.get_pool("walker", sample.build())
    obj = gun(pool="walker", gaits=True, axis="X", speed=1, life=10)
    change(obj.prefab_pool_emitter.events.add(), on="END", pool="walker", action="Idle", loop=True)
    take = bake(obj)
    assert roots(take, 11)[1].matrix_world.to_euler().z == pytest.approx(math.pi / 2, abs=1e-3)
    assert [label["clip"] for label in take.manifest()] == ["Idle"]


def test_a_change_to_the_source_outdates_the_bake():
    crowd, source = pool("archer").crowd(), strip()
    ids, group = crowd.spawn([(0, 0, 0), (1, 0, 0)]), source.vertex_groups.new(name="Seats")
    group.add([0], 1, "REPLACE")
    for settings, edit in [
        ({"emit_from": "POINTS", "source": crowd.object}, lambda: crowd.recycle(ids[1])),
        ({"emit_from": "FACES", "source": source}, lambda: group.add([9], 1, "REPLACE")),
        ({"target": source}, lambda: source.location.zero()),
    ]:
        take = bake(obj := gun(density="Seats"), **settings)
        assert baking.outdated(take, obj, emitter_of(obj)) is None
        edit()
        assert "changed" in baking.outdated(take, obj, emitter_of(obj))


def test_the_preview_starts_on_the_source_and_changes_nothing(tmp_path):
    (crowd := pool("archer").crowd()).spawn([(4, 5, 6)])
    gun(emit_from="POINTS", source=crowd.object, target=add("Mark", location=(14, 5, 6)))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.revert_mainfile()
    obj, before = bpy.data.objects["Gun"], census()
    close(preview.Previewer().sketch(obj, emitter_of(obj)).lines[:2], [(4, 5, 6), (5, 5, 6)])
    assert census() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"emit_from": "POINTS"}, "no vertices"),
        ({"emit_from": "FACES"}, "no faces"),
        ({"emit_from": "FACES", "density": "Nope"}, "no vertex group"),
        ({"emit_from": "FACES", "offset": (0, math.nan, 0)}, "offset"),
    ],
)
def test_a_source_that_will_not_do_is_refused(settings, message):
    with pytest.raises(RuntimeError, match=message):
        bake(gun(**settings))


@pytest.mark.parametrize("name", ["source", "target"])
def test_a_deleted_source_or_target_is_refused(name):
    obj = gun(emit_from="FACES", source=strip(), target=strip())
    select(getattr(obj.prefab_pool_emitter, name))
    bpy.ops.object.delete()
    with pytest.raises(RuntimeError, match=f"The {name} .* has been deleted"):
        bake(obj)
