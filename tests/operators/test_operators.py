import bpy
import pytest
from helpers import add, census, counts, key, new_collection, select, visible

import prefab_pool as pp
from prefab_pool import operators
from prefab_pool.pool.editor import overview


def test_main_job_through_the_operators(addon, prefabs):
    bpy.ops.import_scene.gltf(filepath=str(prefabs / "robot.glb"))
    assert addon.generate_offline_data() == addon.new_pool() == {"FINISHED"}
    (pool,) = pp.all_pools()
    bpy.context.scene.cursor.location = (1, 2, 3)
    addon.spawn()
    (shot,) = pool.instances
    assert (len(shot.objects), shot.root.location[:]) == (8, (1, 2, 3))
    part = shot.objects[3]
    scale, part.scale = part.scale.copy(), (5, 5, 5)
    addon.recycle()
    assert counts(pool) == (0, 1)
    addon.spawn()
    assert part.scale == scale
    assert part in visible()


def test_upkeep_operators(addon, ship):
    before = census()
    select(ship)
    addon.new_pool(key="ship")
    addon.new_pool()
    (pool,) = pp.all_pools()
    addon.prewarm(count=5)
    addon.spawn(count=2)
    addon.trim(keep=1)
    assert counts(pool) == (2, 1)
    addon.select_instances()
    assert len(bpy.context.selected_objects) == 6
    addon.recycle(delay=2)
    assert pool.stats.pending == 2
    addon.select_prefab()
    assert bpy.context.selected_objects == [ship]
    addon.recycle_all()
    assert addon.park() == addon.check() == addon.clear() == {"FINISHED"}
    assert census() == before


def test_spawn_placements(addon, ship):
    pool = pp.get_pool("ship", ship)

    def places(**options):
        addon.spawn(**options)
        found = [shot.root.location.copy() for shot in pool.instances]
        pool.recycle_all()
        return found

    scatter = places(count=9, placement="SCATTER", radius=2, seed=3)
    assert scatter == places(count=9, placement="SCATTER", radius=2, seed=3)
    assert len({v[:] for v in scatter}) == 9
    assert all(v.length <= 2 for v in scatter)
    select(add("A", location=(1, 0, 0)), add("B", location=(2, 0, 0)))
    assert [v.x for v in places(placement="SELECTED")] == [1, 2]


def test_pools_from_a_collection_and_a_file(addon, prefabs):
    group = new_collection("Group")
    add("A", collection=group)
    layer = bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children["Group"]
    addon.new_pool_from_collection()
    addon.spawn()
    assert len(group.objects) == 1
    addon.new_pool_from_file(filepath=str(prefabs / "walker.glb"))
    addon.spawn()
    assert [(pool.key, pool.stats.live) for pool in pp.all_pools()] == [("Group", 1), ("walker", 1)]
    addon.clear_all()
    assert not pp.all_pools()


def test_generate_restore_and_remove_work_on_the_whole_selection(addon, ship):
    other, fin = add("Other"), bpy.data.objects["Fin"]
    select(ship, fin, other)
    addon.generate_offline_data(kind="EFFECT")
    assert pp.find_offline_data(fin).prefab == ship
    assert pp.find_offline_data(other).kind == "EFFECT"
    fin.location.x = other.location.x = 5
    addon.restore()
    assert fin.location.x == other.location.x == 0
    addon.remove_offline_data()
    assert pp.find_offline_data(fin) is pp.find_offline_data(other) is None


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("spawn", {"key": "nope"}, "no pool"),
        ("spawn", {"count": 10**6}, "limit"),
        ("spawn", {"lifetime": -1}, "zero or more"),
        ("spawn", {"output": "CROWD", "action": "zz"}, 'cannot play "zz"'),
        ("new_pool_from_file", {"filepath": "missing.glb"}, "no file"),
        ("recycle", {}, "Select an object first"),
        ("bake", {}, "Select an object first"),
    ],
)
def test_bad_input_is_a_report(addon, ship, name, options, message):
    pp.get_pool("ship", ship)
    before = census()
    with pytest.raises(RuntimeError, match=message) as caught:
        getattr(addon, name)(**options)
    assert "Traceback" not in str(caught.value)
    assert census() == before


def test_panel_settings_write_to_the_active_pool(addon, ship):
    pool = pp.get_pool("ship", ship, prewarm=4)
    settings = bpy.context.scene.prefab_pool_settings
    settings.max_size, settings.overflow, settings.warm = 2, "ERROR", True
    assert (pool.settings.max_size, pool.settings.overflow, pool.settings.warm) == (
        2,
        "ERROR",
        True,
    )
    assert (settings.max_size, settings.overflow, counts(pool)) == (2, "ERROR", (0, 2))
    settings.max_size = 0
    assert pool.settings.max_size is None


def test_status_notices_edits_but_not_animation(ship):
    fin = bpy.data.objects["Fin"]
    assert overview.examine(fin).prefab is None
    key(fin, "location", (9, (1, 1, 1)), (1, (0, 0, 0)))
    fin.constraints.new("TRACK_TO").target = add("Outside")
    pp.generate_offline_data(ship)
    bpy.context.scene.frame_set(5)
    assert overview.examine(fin) == overview.PrefabStatus("Hull", "NORMAL", 3, True, False)
    for edit in (lambda: setattr(fin, "scale", (2, 2, 2)), lambda: add("Wing", parent=ship)):
        edit()
        assert overview.examine(fin).changed
        pp.generate_offline_data(ship)
        assert not overview.examine(fin).changed


@pytest.fixture
def gun(addon, ship):
    pp.get_pool("shell", ship)
    pp.get_pool("flash", add("Flash", None))
    gun = add("Gun", None)
    key(gun, "location", (25, (24, 0, 0)), (1, (0, 0, 0)))
    select(gun)
    settings = gun.prefab_pool_emitter
    settings.pool, settings.frame_end, settings.rate = "shell", 25, 1
    event = settings.events.add()
    event.on, event.pool = "END", "flash"
    settings.life, settings.spread, settings.gravity, settings.speed = 12, 0, 0, 4
    return gun


def test_emitter_follows_its_object_and_spawns_where_lives_end(addon, gun):
    before = visible()
    addon.bake()
    assert bpy.context.scene.frame_current == 1
    for frame, place in ((25, (24, 0, 0)), (13, (0, 0, 2)), (37, (24, 0, 2))):
        bpy.context.scene.frame_set(frame)
        (root,) = (obj for obj in visible() - before if obj.parent is None)
        assert root.location[:] == pytest.approx(place, abs=1e-5)
    addon.free_bake()
    assert visible() == before
    assert pp.all_takes() == []


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("frame_end", 0, "nothing"),
        ("life", 0, "life"),
        ("pool", "x", "no pool"),
        ("rate", 24, "max_size"),
    ],
)
def test_refused_emitter_bake_leaves_the_last_whole(addon, gun, name, value, message):
    pp.get_pool("shell", max_size=3)
    addon.bake()
    before = census(), pp.all_takes()[0].lives
    setattr(gun.prefab_pool_emitter, name, value)
    with pytest.raises(RuntimeError, match=message):
        addon.bake()
    assert (census(), pp.all_takes()[0].lives) == before
    assert pp.all_takes()[0].baked


def test_every_operator_and_property_has_a_tooltip(addon):
    for cls in operators.classes:
        is_operator = issubclass(cls, bpy.types.Operator)
        described = (
            getattr(addon, cls.bl_idname.split(".")[1]).get_rna_type()
            if is_operator
            else cls.bl_rna
        )
        if is_operator:
            assert described.description
            assert "UNDO" in cls.bl_options or "INTERNAL" in cls.bl_options
        for prop in described.properties:
            if prop.is_runtime:
                assert prop.description, prop
                assert all(item.description for item in getattr(prop, "enum_items", ()))


def our_handlers():
    lists = {name: getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)}
    return {
        name
        for name, functions in lists.items()
        if isinstance(functions, list) and any("prefab_pool" in f.__module__ for f in functions)
    }


def test_without_pools_nothing_runs_during_work_or_playback(addon, ship):
    quiet = our_handlers()
    assert all(name.startswith(("load", "undo", "redo")) for name in quiet)
    pp.get_pool("ship", ship)
    pp.clear_all()
    assert our_handlers() == quiet


def test_disabling_leaves_nothing_behind_and_keeps_delays(ship):
    pp.register()
    shot = pp.spawn("ship", ship, lifetime=2)
    pp.tick(1.5)
    pp.unregister()
    assert our_handlers() == set()
    assert not hasattr(bpy.types, "PREFAB_POOL_PT_pools")
    assert not hasattr(ship, "prefab_pool_emitter")
    pp.register()
    assert shot.alive
    pp.tick(0.5)
    assert not shot.alive
    pp.unregister()


@pytest.mark.parametrize("output", ["CROWD", "PROMOTE"])
def test_lifetime_is_refused_for_a_crowd(addon, ship, output):
    pool = pp.get_pool("ship", ship)
    addon.spawn(output="CROWD", count=2, lifetime=0)
    with pytest.raises(RuntimeError, match="Lifetime does not apply"):
        addon.spawn(output=output, lifetime=1)
    assert (pool.stats.members, pool.stats.live) == (2, 0)


def test_spawn_makes_members_and_turns_the_nearest_into_objects(addon, prefabs):
    pool = pp.get_pool("walker", prefabs / "walker.glb")
    addon.spawn(output="CROWD", count=300, placement="SCATTER", action="Walk", loop=True)
    (crowd,) = pool.crowds
    assert (len(crowd), pool.stats.models) == (300, 24)
    bpy.context.scene.cursor.location = place = crowd.matrices()[7, :3, 3]
    addon.spawn(output="PROMOTE", count=2)
    assert (len(crowd), len(bpy.context.selected_objects)) == (298, 2)
    assert pool.instances[0].root.location[:] == pytest.approx(place, abs=1e-5)
    addon.remove_crowd()
    assert (pool.crowds, pool.stats.models, pp.audit()) == ([], 0, [])
