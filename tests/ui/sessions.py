"""What users do in the interface. Each function is one run of Blender, played by driver.py."""

import addon_utils
import bpy
from bl_ext.user_default import prefab_pool as pp

SUBPANELS = ("actions", "settings", "statistics")


def counts(key="Cube"):
    stats = pp.get_pool(key).stats
    return stats.live, stats.idle


def shown():
    return sorted(obj.name for obj in bpy.context.view_layer.objects if obj.visible_get())


def with_a_pool(user):
    yield from user.open_sidebar()
    yield from user.button("new_pool(")
    bpy.context.scene.cursor.location = (0, 3, 0)


def two_clicks_and_every_button(user):
    user.open_panels(*SUBPANELS)
    yield from user.open_sidebar()
    yield from user.picture("empty")
    yield from user.button("new_pool(")
    yield from user.button("spawn(")
    assert counts() == (1, 0)
    assert pp.get_pool("Cube").instances[0].root.location[:] == (2.5, 0, 0)
    yield from user.picture("spawned")
    for call, expected in (
        ("recycle(", (0, 1)),
        ("prewarm(", (0, 10)),
        ("spawn(", (1, 9)),
        ("trim(", (1, 0)),
        ("recycle_all(", (0, 1)),
    ):
        before = counts()
        yield from user.button(call)
        assert counts() == expected, call
        yield from user.undo()
        assert counts() == before, call
        yield from user.undo(redo=True)
        assert counts() == expected, call
    yield from user.button("select_prefab(")
    assert bpy.context.view_layer.objects.active.name == "Cube"
    yield from user.button("spawn(")
    yield from user.button("clear(")
    yield from user.picture("confirmation")
    assert counts() == (1, 0)
    yield from user.press("RET")
    assert (pp.all_pools(), shown()) == ([], ["Camera", "Cube", "Light"])
    yield from user.undo()
    assert counts() == (1, 0)


def first_minutes(user):
    yield from user.open_sidebar()
    yield from user.button("add_sample(")
    assert counts("Walker") == (12, 0)
    yield from user.picture("sample")
    yield from user.undo()
    assert (pp.all_pools(), shown()) == ([], ["Camera", "Cube", "Light"])
    yield from user.undo(redo=True)
    sidebar = user.region("UI")
    yield from user.click(sidebar.x + 130, sidebar.y + sidebar.height - 160)
    yield from user.type("3")
    yield from user.press("RET")
    yield 0.5
    assert pp.get_pool("Walker").settings.size == 3
    yield from user.undo()
    assert pp.get_pool("Walker").settings.size is None
    yield from user.search("Export Shot")
    yield from user.until(lambda: len(bpy.context.window_manager.windows) > 1)
    yield 1
    yield from user.picture("export")
    browser = bpy.context.window_manager.windows[1]
    (area,) = browser.screen.areas
    operator, params = area.spaces.active.active_operator, area.spaces.active.params
    assert (operator.format, params.filename) == ("GLB", "shot.glb")
    params.directory, bpy.context.scene.frame_end = bytes(user.folder), 3
    with bpy.context.temp_override(window=browser, area=area):
        bpy.ops.file.execute()
    yield from user.until((user.folder / "shot.glb").exists)
    yield from user.undo()
    assert counts("Walker") == (12, 0)


def menus_and_search(user):
    cube = bpy.data.objects["Cube"]
    yield from user.top_menu(bpy.types.PREFAB_POOL_MT_assets)
    yield from user.press("O")
    yield from user.picture("assets menu")
    yield from user.press("G")
    assert pp.find_offline_data(cube).kind == "NORMAL"
    yield from user.undo()
    for editor in ("OUTLINER", "PROPERTIES", "DOPESHEET_EDITOR"):
        assert pp.find_offline_data(bpy.data.objects["Cube"]) is None
        yield from user.hover(editor)
        yield from user.search("Offline Data Generate as UI")
        assert pp.find_offline_data(bpy.data.objects["Cube"]).kind == "UI", editor
        yield from user.undo()
    yield from user.press("F3")
    yield from user.type("pool")
    yield from user.picture("search")
    yield from user.press("ESC")
    yield from user.search("New Pool from Selection")
    yield from user.press("A", shift=True)
    yield from user.picture("add menu")
    yield from user.type("Spawn from Pool Cube")
    yield from user.press("RET")
    assert counts() == (1, 0)
    yield from user.press("F9")
    yield from user.picture("redo panel")
    yield from user.press("ESC")
    yield from user.press("RIGHTMOUSE")
    yield from user.picture("context menu")
    yield from user.press("UP_ARROW")
    yield from user.press("RET")
    assert counts() == (0, 1)


def redo_panel(user):
    yield from with_a_pool(user)
    yield from user.button("spawn(")
    yield from user.open_redo_panel()
    yield from user.picture("redo panel")
    for count in (12, 5):
        yield from user.adjust(7, count)
        yield from user.until(lambda count=count: counts() == (count, 0), seconds=5)
    yield from user.adjust(0, 500)
    assert pp.get_pool("Cube").stats.pending == 5
    yield from user.button("spawn(")
    assert (counts(), pp.get_pool("Cube").stats.pending) == ((6, 0), 5)
    for _ in range(2):
        yield from user.undo()
    assert counts() == (0, 0)


def hide_the_prefab_and_keep_an_instance(user):
    yield from with_a_pool(user)
    bpy.data.objects["Cube"].hide_render = True
    yield from user.button("spawn(")
    yield from user.until(pp.ui.status.render_warnings)
    yield from user.picture("camera icon")
    bpy.data.objects["Cube"].hide_render = False
    yield from user.until(lambda: not pp.ui.status.render_warnings())
    for call, expected in (
        ("hide_prefab(", (False, (1, 0))),
        ("update_instances(", (False, (1, 0))),
        ("keep(", (False, (0, 0))),
        ("select_prefab(", (True, (0, 0))),
    ):
        before = "Cube" in shown(), counts()
        yield from user.button(call)
        assert ("Cube" in shown(), counts()) == expected, call
        yield from user.undo()
        assert ("Cube" in shown(), counts()) == before, call
        yield from user.undo(redo=True)
        assert ("Cube" in shown(), counts()) == expected, call
    yield from user.press("DEL")
    assert "Cube" not in shown()
    yield from user.search("Select Prefab")
    assert (shown(), pp.audit()) == (["Camera", "Cube", "Cube.001", "Light"], [])


def timer_then_undo_and_redo(user):
    yield from with_a_pool(user)
    yield from user.button("spawn(")
    bpy.context.window_manager.prefab_pool.delay = 1.5
    yield from user.picture("delay")
    yield from user.button("recycle(")
    yield from user.until(lambda: counts() == (0, 1))
    assert shown() == ["Camera", "Cube", "Light"]
    assert len(bpy.context.scene.objects) == 3
    yield from user.undo()
    assert (counts(), len(shown())) == ((1, 0), 4)
    yield from user.undo()
    assert counts() == (0, 0)
    for _ in range(2):
        yield from user.undo(redo=True)
    yield from user.until(lambda: counts() == (0, 1))
    assert pp.audit() == []


def delay_ends_in_edit_mode(user):
    yield from with_a_pool(user)
    for _ in range(2):
        yield from user.button("spawn(")
    yield from user.hover()
    yield from user.press("TAB")
    for instance in pp.get_pool("Cube").instances:
        instance.recycle(delay=0.1)
    yield from user.until(lambda: counts() == (1, 1))
    yield from user.press("E")
    yield from user.press("RET")
    yield from user.picture("edit mode")
    yield from user.undo()
    yield from user.press("TAB")
    yield from user.until(lambda: counts()[1] >= 1 and not pp.get_pool("Cube").stats.pending)
    for redo in (False, False, False, True, True, True):
        yield from user.undo(redo)
    assert sum(counts()) == 2


def hook_spawns_from_a_timer(user):
    yield from with_a_pool(user)
    sparks = pp.get_pool("spark", bpy.data.objects["Light"])
    pp.get_pool("Cube").on_recycle(lambda shot: sparks.spawn(shot.root.location))
    yield from user.button("spawn(")
    pp.get_pool("Cube").instances[0].recycle(delay=0.1)
    yield from user.until(lambda: counts("spark") == (1, 0))
    yield from user.undo()
    assert (counts(), counts("spark")) == ((1, 0), (0, 0))
    yield from user.undo(redo=True)
    assert (counts(), counts("spark")) == ((0, 1), (1, 0))


def frames_end_during_playback(user):
    yield from with_a_pool(user)
    yield from user.button("spawn(")
    pp.get_pool("Cube").instances[0].recycle(frames=5)
    yield from user.hover()
    yield from user.press("SPACE")
    yield from user.until(lambda: counts() == (0, 1))
    yield from user.press("SPACE")
    yield from user.undo()
    yield from user.undo(redo=True)
    assert (sum(counts()), pp.audit()) == (1, [])


def queue_with_progress_and_escape(user):
    yield from with_a_pool(user)
    yield from user.hover()
    request = pp.spawn_async("Cube", location=(3, 0, 0))
    yield from user.until(lambda: request.done and not user.window.modal_operators)
    assert request.instance.alive
    request = pp.get_pool("Cube").prewarm_async(100_000)
    yield from user.until(lambda: request.progress > 0)
    yield from user.picture("queue")
    yield from user.press("ESC")
    assert request.cancelled
    made = counts()
    assert made[0] == 1
    assert 0 < made[1] < 100_000
    yield from user.until(lambda: not pp.pool.lifecycle.undo._history.edits)
    for redo, expected in ((False, (0, 0)), (True, made)):
        yield from user.undo(redo)
        assert counts() == expected


def local_view(user):
    yield from with_a_pool(user)
    yield from user.hover()
    yield from user.search("Prewarm Pool")
    yield from user.press("NUMPAD_SLASH")
    yield from user.button("spawn(")
    space = user.area().spaces.active
    assert space.local_view
    assert pp.get_pool("Cube").instances[0].root.visible_get(viewport=space)


def prefab_status(user):
    yield from user.open_sidebar()
    yield from user.search("Offline Data Generate as Normal")
    yield from user.picture("up to date")
    yield from user.search("Set Kind Effect")
    assert pp.find_offline_data(bpy.data.objects["Cube"]).kind == "EFFECT"
    yield from user.hover()
    yield from user.press("G")
    yield from user.move(user.x + 80, user.y)
    yield from user.press("RET")
    status = pp.ui.status
    yield from user.until(lambda: status.of(bpy.data.objects["Cube"]).changed)
    yield from user.picture("changed")
    yield from user.button("generate_offline_data(")
    yield from user.until(lambda: not status.of(bpy.data.objects["Cube"]).changed)
    bpy.data.objects["Cube"]["prefab_pool_offline"]["checksum"] = 0
    yield from user.search("Check Pools")
    yield from user.picture("damaged")
    yield from user.button("check(repair=True")
    assert pp.audit() == []


def emitter(user):
    user.open_panels("takes")
    yield from with_a_pool(user)
    yield from user.button("add_emitter(")
    gun = bpy.context.object
    yield from user.button("bake(")
    assert pp.get_pool("Cube").stats.baked == 7
    gun.prefab_pool_emitter.speed = 3
    yield from user.picture("emitter")
    yield from user.button("free_bake(", columns=[234])
    assert (pp.get_pool("Cube").stats.baked, counts()) == (0, (0, 7))
    yield from user.undo()
    assert pp.get_pool("Cube").stats.baked == 7


def new_pools_from_elsewhere(user):
    path = user.folder / "crate.obj"
    path.write_text("o Crate\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    yield from user.open_sidebar()
    yield from user.search("New Pool from Collection")
    yield from user.picture("collection dialog")
    yield from user.press("RET")
    with user.at():
        bpy.ops.prefab_pool.new_pool_from_file("INVOKE_DEFAULT", True, filepath=str(path))
    yield from user.undo()
    yield from user.undo(redo=True)
    bpy.data.objects["Cube"].asset_mark()
    user.area("OUTLINER").ui_type = "TIMELINE"
    user.area("PROPERTIES").ui_type = "ASSETS"
    yield 0.5
    user.area("FILE_BROWSER").spaces.active.params.asset_library_reference = "LOCAL"
    user.area("FILE_BROWSER").spaces.active.show_region_toolbar = False
    yield 1.5
    yield from user.hover("FILE_BROWSER")
    yield from user.press("A")
    yield from user.hover()
    yield from user.search("New Pool from Assets")
    assert [pool.key for pool in pp.all_pools()] == ["Collection", "Cube", "crate"]
    pp.get_pool("Cube", max_size=300, prewarm=300).spawn_many([(0, 4, 0)] * 100)
    pp.get_pool("crate", prewarm=1200)
    yield from user.picture("three pools")


def disable_with_a_delay_pending(user):
    def ours():
        lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
        handlers = [f for found in lists if isinstance(found, list) for f in found]
        names = [*dir(bpy.types), *dir(bpy.context.scene), *(f.__module__ for f in handlers)]
        return [name for name in names if "prefab_pool" in name.lower()]

    yield from with_a_pool(user)
    yield from user.button("spawn(")
    pp.get_pool("Cube").instances[0].recycle(delay=0.3)
    addon_utils.disable(pp.__name__)
    yield 1
    assert (ours(), len(shown())) == ([], 4)
    addon_utils.enable(pp.__name__)
    yield from user.until(lambda: len(shown()) == 3)
    assert counts() == (0, 1)


def delay_resumes_after_reopening(user):
    yield from with_a_pool(user)
    yield from user.button("spawn(")
    pp.get_pool("Cube").instances[0].recycle(delay=1)
    path = str(user.folder / "saved.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=path)
    yield
    yield from user.until(lambda: len(shown()) == 3)
    assert counts() == (0, 1)


def crowd_from_the_panel(user):
    user.open_panels("crowds")
    yield from with_a_pool(user)
    yield from user.button("spawn(output='CROWD'")
    (crowd,) = pp.get_pool("Cube").crowds
    yield from user.button("spawn(output='PROMOTE'", columns=[213])
    assert (len(crowd), counts()) == (99, (1, 0))
    yield from user.picture("crowd")
    yield from user.button("remove_crowd(", columns=[234])
    assert len(crowd) == 0
    for expected in (99, 100, 0):
        yield from user.undo()
        assert len(crowd) == expected


def _driven_crowd(user, start, stop):
    """A script's own function spawns, moves and recycles members, and then the user undoes."""
    cube = bpy.data.objects["Cube"]
    for frame in (1, 5):
        cube.scale.x = frame
        cube.keyframe_insert("scale", frame=frame)
    yield from with_a_pool(user)
    yield from user.button("spawn(")
    calls = []

    def step(*_args):
        crowd = pp.get_pool("Cube").crowd()
        ids = crowd.spawn([(0, 0, 0)] * 50, phase=0, loop=True, color=(1, 0, 0), frames=9)
        crowd.move(ids, (len(calls), 0, 0))
        crowd.recycle(ids[:10])
        calls.append(len(crowd))
        return 0.02

    for _round in range(2):
        calls.clear()
        yield from start(step)
        yield from user.until(lambda: len(calls) > 12)
        yield from stop(step)
        for redo in (False, True, False, True):
            yield from user.undo(redo)
            assert pp.audit() == []
    for _ in range(12):
        if pp.get_pool("Cube").crowds:
            yield from user.undo()
    assert (pp.get_pool("Cube").stats.models, counts()[0], pp.audit()) == (0, 1, [])


def crowd_from_a_timer_then_undo(user):
    timers = bpy.app.timers
    yield from _driven_crowd(user, lambda f: [timers.register(f)], lambda f: [timers.unregister(f)])


def crowd_from_a_frame_handler_then_undo(user):
    def start(step):
        bpy.app.handlers.frame_change_pre.append(step)
        yield from user.hover()
        yield from user.press("SPACE")

    def stop(step):
        yield from user.press("SPACE")
        bpy.app.handlers.frame_change_pre.remove(step)

    yield from _driven_crowd(user, start, stop)


def delay_detaches_and_lets_go_then_undo(user):
    yield from with_a_pool(user)
    yield from user.button("spawn(")
    shot, light = pp.get_pool("Cube").instances[0], bpy.data.objects["Light"]
    light.parent = bpy.data.objects["Camera"].data.dof.focus_object = shot.root
    bpy.ops.ed.undo_push()
    bpy.context.window_manager.prefab_pool.delay = 0.5
    yield from user.button("recycle(")
    yield from user.until(lambda: counts() == (0, 1))
    assert (light.parent, bpy.data.cameras["Camera"].dof.focus_object) == (None, None)
    yield from user.undo()
    root = pp.get_pool("Cube").instances[0].root
    assert bpy.data.objects["Light"].parent == bpy.data.cameras["Camera"].dof.focus_object == root


def chinese(user):
    bpy.context.preferences.view.language = "zh_HANS"
    user.open_panels(*SUBPANELS)
    yield from user.open_sidebar()
    yield from user.picture("chinese empty")
    yield from user.button("new_pool(")
    yield from user.button("spawn(")
    yield from user.picture("chinese")
    assert pp.operators.messages.label("Normal") == "普通"
    translate = bpy.app.translations.pgettext_iface
    assert translate("Offline Data") == "离线数据"
    assert translate("Generate Offline Data", "Operator") == "生成离线数据"
    assert "对象池" in pp.operators.messages.report(
        pp.PoolError(
            'There is no pool "{}" (the file has: {}). Make it first, by giving a prefab.', "x", "y"
        ).message
    )
