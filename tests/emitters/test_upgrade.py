"""Emitters that were saved with the At End setting."""

import bpy
import pytest
from helpers import ROOT, reopen, visible
from shots import bake, close, places

import prefab_pool as pp
from prefab_pool.operators.emitter_properties import emitter_of
from prefab_pool.pool.emitters import baking

PATH = str(ROOT / "tests" / "data" / "end-pool.blend")


def events(obj):
    return [(event.on, event.pool, event.life) for event in obj.prefab_pool_emitter.events]


def shown():
    take = pp.Take("Gun")
    names = [take.objects(life)[0].name for life in range(take.lives)]
    return names, [places(f, key).tolist() for f in range(4, 13) for key in ("flash", "spark")]


@pytest.mark.parametrize("is_enabled_first", [True, False])
def test_at_end_becomes_an_event_that_bakes_as_before(addon, is_enabled_first, tmp_path):
    if not is_enabled_first:
        pp.unregister()
    bpy.ops.wm.open_mainfile(filepath=PATH)
    pp.register()
    reopen(tmp_path)
    obj = bpy.data.objects["Gun"]
    assert events(obj) == [("END", "flash", 5), ("END", "spark", 8)]
    assert events(bpy.data.objects["Plain"]) == []
    assert "Settings" not in str(baking.outdated(pp.Take("Gun"), obj, emitter_of(obj)))
    names, before = shown()
    bake(obj)
    assert shown()[0] == names
    for found, wanted in zip(shown()[1], before, strict=True):
        close(found, wanted)


def test_at_end_takes_neither_the_heading_nor_the_size_of_its_shot(addon):
    bpy.ops.wm.open_mainfile(filepath=PATH)
    obj = bpy.data.objects["Gun"]
    obj.prefab_pool_emitter.size, obj.prefab_pool_emitter.align = 3, True
    bake(obj)
    bpy.context.scene.frame_set(8)
    flashes = [o for o in visible() if o.name.startswith("flash.")]
    assert {o.matrix_world.to_3x3().is_identity for o in flashes} == {True}


@pytest.mark.parametrize("link", [True, False])
def test_emitter_from_another_file_is_upgraded(addon, link):
    with bpy.data.libraries.load(PATH, link=link) as (_stored, wanted):
        wanted.objects = ["Gun"]
    for _ in range(2):
        assert [event.pool for event in emitter_of(wanted.objects[0]).events] == ["flash", "spark"]


def test_script_that_sets_the_old_name_is_stopped(addon):
    with pytest.raises(AttributeError, match="end_pool"):
        bpy.data.objects.new("Gun", None).prefab_pool_emitter.end_pool = "flash"
