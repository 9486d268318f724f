"""Scripts that spawn and recycle while the user works. Played by driver.py."""

import sys
from pathlib import Path

import bpy
from bl_ext.user_default import prefab_pool as pp


def counts(key="Cube"):
    stats = pp.get_pool(key).stats
    return stats.live, stats.idle


def has_its_step():
    return not bpy.app.timers.is_registered(pp.pool.lifecycle.undo._push_when_due)


def move_the_light(user):
    """Push a step of the user's own."""
    bpy.data.objects["Light"].location.x += 1
    with user.at():
        bpy.ops.ed.undo_push(message="Move")
    return bpy.data.objects["Light"].location.x


def from_a_timer(user, step):
    bpy.app.timers.register(lambda: 0.01 if step() else None)
    yield


def from_a_frame_handler(user, step):
    def handler(*_args):
        if not step():
            bpy.app.handlers.frame_change_pre.remove(handler)
            bpy.app.timers.register(stop)

    def stop():
        with user.at():
            bpy.ops.screen.animation_cancel(restore_frame=False)

    bpy.app.handlers.frame_change_pre.append(handler)
    yield from user.press("SPACE")


def from_a_modal_operator(user, step):
    class TEST_OT_loop(bpy.types.Operator):
        bl_idname, bl_label = "test.loop", "Loop"

        def invoke(self, context, _event):
            self.timer = context.window_manager.event_timer_add(0.01, window=context.window)
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}

        def modal(self, context, event):
            if event.type != "TIMER" or step():
                return {"PASS_THROUGH"}
            context.window_manager.event_timer_remove(self.timer)
            return {"FINISHED"}

    bpy.utils.register_class(TEST_OT_loop)
    with user.at():
        bpy.ops.test.loop("INVOKE_DEFAULT")
    yield


def from_the_queue(user, step):
    for _ in range(60):
        pp.spawn_async("Cube", callback=lambda done: (done.instance.recycle(), step()))
    yield


def wait_less_after_undo():
    pp.pool.lifecycle.undo._SECONDS_AFTER_UNDO = 0


def a_loop_is_one_undo_step(user):
    wait_less_after_undo()
    yield from user.hover()
    ways = from_a_timer, from_a_frame_handler, from_a_modal_operator, from_the_queue
    for number, way in enumerate(ways):
        pool, steps = pp.get_pool("Cube", bpy.data.objects["Cube"], warm=bool(number % 2)), []
        pool.recycle_all()
        yield from user.until(has_its_step)
        x, before = move_the_light(user), counts()

        def step(pool=pool, steps=steps):
            if len(steps) < 36:
                steps.append(pool.spawn((len(steps), 4, 0)))
                if len(steps) > 5:
                    steps[-6].recycle()
            return len(steps) < 36

        yield from way(user, step)
        yield from user.until(lambda steps=steps: len(steps) == 36)
        yield from user.until(has_its_step)
        after = counts()
        assert after[0] == 5
        for redo, expected in (
            (False, (x, before)),
            (False, (x - 1, before)),
            (True, (x, before)),
            (True, (x, after)),
        ):
            yield from user.undo(redo)
            found = bpy.data.objects["Light"].location.x, counts()
            assert (found, pp.audit()) == (expected, []), (way.__name__, found, expected)


def the_shooter_survives_undo(user):
    sys.path.append(str(Path(__file__).parents[2] / "examples"))
    import shooter

    # Without a graphics card, drawing the whole level takes most of the time.
    shooter.CRATES, shooter.RANGE = 20, 4
    wait_less_after_undo()
    shooter.play_on(None)
    yield
    yield from user.until(lambda: counts("blast")[0] > 2)
    yield from user.picture("shooter")
    for _ in range(2):
        frame = bpy.context.scene.frame_current
        spawned = pp.get_pool("bullet").stats.spawned
        yield from user.undo()
        assert pp.get_pool("bullet").stats.spawned < spawned
        assert bpy.context.scene.frame_current < frame
        yield from user.until(lambda: counts("blast")[0] > 2)
    assert pp.audit() == []


def frames_count_on_when_playback_starts_over(user):
    scene, seen = bpy.context.scene, []
    scene.frame_end = 6
    scene.frame_set(5)
    shot = pp.spawn("Cube", bpy.data.objects["Cube"], frames=4)
    bpy.app.handlers.frame_change_post.append(
        lambda *_args: seen.append((scene.frame_current, shot.alive))
    )
    yield from user.hover()
    yield from user.press("SPACE")
    yield from user.until(lambda: (3, False) in seen)
    assert [frame for frame, alive in seen if alive][-3:] == [6, 1, 2]
    yield from user.press("SPACE")


def new_copies_do_not_set_the_frame_again(user):
    light, calls = bpy.data.objects["Light"], []
    light.keyframe_insert("scale")
    cube = bpy.data.objects["Cube"]
    rider = bpy.data.objects.new("Rider", None)
    bpy.context.collection.objects.link(rider)
    rider.parent = cube
    target = rider.driver_add("location", 0).driver.variables.new().targets[0]
    target.id, target.data_path = cube, "location.x"
    yield 0.1
    light.scale.x = 77
    bpy.app.handlers.frame_change_pre.append(lambda *_args: calls.append(True))
    pool = pp.get_pool("warm", cube, warm=True)
    shown, idle = pool.spawn(), pool.spawn()
    roots = shown.root, idle.root
    idle.recycle()
    yield 0.1
    yield
    assert (light.scale.x, calls) == (77, [])
    assert [root.visible_get() for root in roots] == [True, False]


def undo_gets_past_a_loop_that_pauses(user):
    pool, x = pp.get_pool("warm"), move_the_light(user)
    move_the_light(user)
    move_the_light(user)
    for _ in range(2):
        with user.at():
            bpy.ops.ed.undo()
        pool.spawn()
        yield 0.1
        pool.spawn()
        yield 0.7
    assert bpy.data.objects["Light"].location.x == x


def a_drag_reaches_no_later_life(user):
    cube = bpy.data.objects["Cube"]
    for key, settings in (("idle", {"warm": True}), ("surplus", {"max_size": 1})):
        pool = pp.get_pool(key, cube, **settings)
        pool.spawn((9, 9, 9))
        shot = pool.spawn((0, 3, 0))
        name = shot.root.name
        with user.at():
            bpy.ops.object.select_all(action="DESELECT")
        shot.root.select_set(True)
        yield from user.press("G")
        yield from user.move(user.x + 30, user.y + 20)
        shot.recycle()
        later = pool.spawn((5, 5, 5))
        yield from user.move(user.x - 60, user.y - 20)
        assert name not in bpy.context.scene.objects
        yield from user.press("ESC")
        assert later.root.location[:] == (5, 5, 5)
        later.recycle()
        assert (name in bpy.data.objects, pp.audit()) == (False, [])


def a_loop_leaves_the_user_in_charge(user):
    yield from frames_count_on_when_playback_starts_over(user)
    bpy.app.handlers.frame_change_post.clear()
    yield from new_copies_do_not_set_the_frame_again(user)
    yield from undo_gets_past_a_loop_that_pauses(user)
    yield from a_drag_reaches_no_later_life(user)
    # After a file was opened, the context of a timer has no window.
    bpy.ops.wm.read_homefile()
    assert pp.get_pool("sized", bpy.data.objects["Cube"], size=3).bounds[1][0] == 1.5
    yield
