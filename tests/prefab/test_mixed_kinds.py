"""Prefabs that are both UI and Effect, and snapshots from before an aspect was added."""

import bpy
import pytest
from helpers import ROOT, add

import prefab_pool as pp
from prefab_pool.pool import offline
from prefab_pool.pool.prefab import encoding


def make_sign():
    board = add("Board")
    board.modifiers.new("Sparks", "PARTICLE_SYSTEM")
    add("Label", bpy.data.curves.new("Label", "FONT"), parent=board)
    add("Lamp", bpy.data.lights.new("Lamp", "POINT"), parent=board)
    return board


def open_format_1():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "data" / "format-1.blend"))


@pytest.mark.parametrize("kind", [None, "UI", "EFFECT"])
def test_text_light_and_particles_are_all_owned(route, kind):
    def look(parts):
        sparks = parts["Board"].particle_systems[0].settings
        return parts["Label"].data.body, parts["Lamp"].data.energy, sparks.count

    board = make_sign()
    assert pp.generate_offline_data(board, kind).kind == (kind or "EFFECT")
    pool = route.pool(board)
    shot = pool.spawn()
    shot.parts["Label"].data.body, shot.parts["Lamp"].data.energy = "Shut", 0
    shot.root.particle_systems[0].settings.count = 1
    assert look(bpy.data.objects) == ("Text", 10, 1000)
    assert look(route.again(pool, shot).parts) == ("Text", 10, 1000)
    assert pool.stats.created == 1


def test_effect_bakes_lives_with_text():
    take = pp.Take("signs")
    take.spawn(pp.get_pool("sign", make_sign()), 1, 5, text="Open")
    take.bake()
    assert sorted(curve.body for curve in bpy.data.curves) == ["Open", "Text"]


def test_playing_particles_is_no_change_to_the_prefab():
    board = make_sign()
    pp.generate_offline_data(board)
    for frame in range(1, 4):
        bpy.context.scene.frame_set(frame)
    assert not offline.has_changed(board, encoding.read_offline(board))


def test_older_offline_data_is_not_out_of_date_by_its_format():
    open_format_1()
    hull = bpy.data.objects["Hull"]
    # Blender 5 moves the properties of add-ons when it opens an older file, which is a change.
    assert offline.has_changed(hull, encoding.read_offline(hull)) == (bpy.app.version >= (5, 0))


def test_older_ui_snapshot_owns_a_light_that_the_prefab_gains():
    open_format_1()
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT"), parent=bpy.data.objects["Label"])
    pool = pp.get_pool("label")
    shot = pool.spawn()
    shot.parts["Lamp"].data.energy = 0
    shot.recycle()
    assert (lamp.data.energy, pool.spawn().parts["Lamp"].data.energy) == (10, 10)


def test_older_snapshot_restores_without_its_prefab():
    open_format_1()
    bpy.data.objects.remove(bpy.data.objects["Hull"])
    pool = pp.get_pool("ship")
    assert pool.spawn().parts["Fin"].location.x == 0
    assert pool.stats.created == 3
