import math

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    census,
    counts,
    differing,
    fcurves,
    key,
    make_rig,
    material,
    pixels,
    put_aside,
    reopen,
    run_python,
    set_up_render,
    shape,
    visible,
)
from mathutils import Matrix

import prefab_pool as pp


@pytest.fixture
def pool(ship, route):
    put_aside(ship)
    return route.pool(ship)


def roots_at(frame):
    bpy.context.scene.frame_set(frame)
    shown = [obj for obj in visible() if obj.parent is None]
    return sorted(tuple(round(value, 4) for value in obj.location) for obj in shown)


def test_life_is_visible_on_exactly_its_frames_in_any_order(pool):
    take = pp.Take("volley")
    take.spawn(pool, frame=10, frames=24, location=(1, 0, 0), velocity=(24, 0, 0))
    assert take.bake() == 1
    found = {frame: roots_at(frame) for frame in (33, 9, 34, 10, 1)}
    assert found == {1: [], 9: [], 10: [(1, 0, 0)], 33: [(24, 0, 0)], 34: []}


def test_gravity_and_functions_of_age(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 30, location=(0, 0, 0), velocity=(1, 0, 0), gravity=(0, 0, -10))
    take.spawn(pool, 1, 30, location=lambda age: (5, math.sqrt(age), 0))
    take.spawn(
        pool,
        1,
        30,
        matrix=lambda age: Matrix.Translation((9, age, 0)) @ Matrix.Rotation(age * 7, 4, "Z"),
    )
    take.bake()
    assert roots_at(25) == [(1, 0, -5), (5, 1, 0), (9, 1, 0)]
    assert max(obj.rotation_euler.z for obj in visible()) == pytest.approx(7, abs=1e-4)


def test_fewest_instances_with_one_idle_frame_between_lives(pool):
    take = pp.Take("volley")
    for frame in (21, 1, 6, 11, 12, 17):
        take.spawn(pool, frame, 4)
    assert take.bake() == 2
    assert (pool.stats.baked, counts(pool)) == (2, (0, 0))


def test_baked_instances_are_not_handed_out_or_recycled(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5)
    take.bake()
    baked = visible()
    assert baked.isdisjoint(pool.spawn().objects)
    with pytest.raises(pp.PoolError, match="bake"):
        pp.recycle(next(iter(baked)))


def test_unbake_returns_clean_instances_and_rebake_replaces(pool, tmp_path):
    shot = pool.spawn()
    fresh = shape(shot)
    shot.recycle()
    take = pp.Take("volley")
    take.spawn(pool, 5, 5, velocity=(1, 0, 0))
    before = census()
    take.bake()
    baked = census()
    reopen(tmp_path)
    take, pool = pp.Take("volley"), pp.get_pool("pool")
    assert (take.lives, take.baked, pp.all_takes()) == (1, True, [take])
    take.bake()
    assert census() == baked
    take.unbake()
    assert census() == before
    assert roots_at(6) == []
    assert_same(shape(pool.spawn()), fresh)
    assert pool.stats.created == 1


EDITS = {
    "key": lambda root: key(root, "scale", (2, (3, 3, 3))),
    "interpolation": lambda root: setattr(
        fcurves(root)[-1].keyframe_points[0], "interpolation", "BOUNCE"
    ),
    "modifier": lambda root: fcurves(root)[-1].modifiers.new("NOISE"),
    "name": lambda root: setattr(root.animation_data.action, "name", "Mine"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_baked_action_that_the_user_edited_is_kept(pool, edit):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5, velocity=(1, 0, 0))
    take.bake()
    EDITS[edit](next(obj for obj in visible() if obj.parent is None))
    take.unbake()
    (action,) = bpy.data.actions
    assert action.use_fake_user


def test_child_of_a_baked_instance_outlives_the_next_bake(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5, location=(4, 0, 0))
    take.bake()
    trail = add("Trail", parent=next(obj for obj in visible() if obj.parent is None))
    take.bake()
    assert (trail in visible(), trail.parent) == (True, take.objects(0)[0])
    bpy.context.scene.frame_set(9)
    take.unbake()
    assert trail in visible()
    assert (trail.parent, trail.location.x, trail.scale.x) == (None, 4, 1)


def test_failing_on_create_leaves_the_last_bake_whole(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5)
    take.bake()
    take.spawn(pool, 2, 5)
    pool.on_create(lambda shot: 1 / 0)
    with pytest.raises(pp.PoolError, match="on_create"):
        take.bake()
    assert len(roots_at(3)) == 1


def test_baked_instance_loses_the_name_of_an_episode(pool):
    with pp.episode(1):
        pool.spawn()
    pp.Take("volley").spawn(pool, 1, 5)
    pp.Take("volley").bake()
    assert {obj.name for obj in visible()} == {"Hull.001", "Fin.001", "Tip.001"}


def test_labels_with_different_text_get_different_instances():
    label = add("Label", bpy.data.curves.new("Label", "FONT"))
    put_aside(label)
    pool, take = pp.get_pool("label", label), pp.Take("hits")
    for frame, text in ((1, "10"), (11, "25"), (21, "10")):
        take.spawn(pool, frame, 5, text=text)
    assert take.bake() == 2
    for frame, text in ((22, "10"), (12, "25")):
        bpy.context.scene.frame_set(frame)
        assert {obj.data.body for obj in visible()} == {text}


def test_keyed_visibility_of_the_prefab_starts_again(ship):
    key(bpy.data.objects["Tip"], "hide_viewport", (1, False), (3, True))
    put_aside(ship)
    take = pp.Take("volley")
    take.spawn(pp.get_pool("ship", ship), 20, 5)
    take.bake()
    seen = []
    for frame in range(19, 26):
        bpy.context.scene.frame_set(frame)
        seen.append(len(visible()))
    assert seen == [0, 3, 3, 2, 2, 2, 0]


def test_refusals_leave_the_last_bake_whole(pool):
    take = pp.Take("volley")
    take.spawn(pool, 1, 5)
    take.bake()
    for arguments, message in (((pool, 1, 0), "life"), (("nope", 1, 5), "no pool")):
        with pytest.raises(pp.PoolError, match=message):
            take.spawn(*arguments)
    with pytest.raises(pp.PoolError, match="empty"):
        pp.Take("unused").bake()
    pp.get_pool("pool", max_size=1)
    take.spawn(pool, 2, 5)
    before = census()
    with pytest.raises(pp.PoolError, match="max_size is 1"):
        take.bake()
    assert census() == before
    assert len(roots_at(3)) == 1


def test_prefab_that_cannot_be_baked_is_named():
    take = pp.Take("volley")
    take.spawn(pp.get_pool("rock", add_rigid_body(add("Rock"))), 1, 5)
    before = census()
    with pytest.raises(pp.PoolError, match=r'"Rock".*simulated'):
        take.bake()
    assert census() == before


def make_shell(shift=0):
    """A prefab with every kind of animation, which starts on frame 1 + `shift`."""
    rig = make_rig()
    skin = rig.children[0]
    first, last = 1 + shift, 7 + shift
    key(rig.pose.bones["Bone1"], "location", (last, (-1, 0, 0)), (first, (0, 0, 0)))
    key(skin, "scale", (last, (1, 1, 2)), (first, (1, 1, 1)))
    skin.shape_key_add()
    morph = skin.shape_key_add()
    morph.data[7].co.z = 2
    key(morph, "value", (last, 1), (first, 0))
    paint = material("Paint")
    skin.data.materials.append(paint)
    color = paint.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    key(color, "default_value", (last, (0, 1, 0, 1)), (first, (1, 0, 0, 1)))
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT"), parent=rig, location=(0, -2, 0))
    key(lamp.data, "energy", (last, 0), (first, 300))
    return rig


def make_burst(shift=0):
    burst = add("Burst")
    burst.modifiers.new("Sparks", "PARTICLE_SYSTEM")
    settings = burst.particle_systems[0].settings
    settings.count, settings.lifetime, settings.normal_factor = 30, 20, 8
    settings.frame_end, settings.frame_start = 3 + shift, 1 + shift
    settings.render_type, settings.particle_size = "OBJECT", 0.4
    settings.instance_object = bpy.data.objects.get("Spark") or add("Spark", location=(0, 0, -99))
    return burst


LIVES = [(3, (-3, 0, 0)), (7, (2, 0, 0)), (13, (0, 1, 0)), (17, (-2, 0, 1))]
LENGTH, VELOCITY = 8, np.array((6.0, 0, 3))
FRAMES = [20, 3, 14, 11, 24, 9, 17]


def stage():
    set_up_render(size=40)
    bpy.context.scene.render.use_motion_blur = True
    bpy.context.scene.cycles.use_light_tree = False


def render_without_the_addon(folder, name):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"))
    code = f"""
        import bpy
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1] + ".blend", use_scripts=False)
        for frame in {FRAMES}:
            bpy.context.scene.frame_set(frame)
            bpy.context.scene.render.filepath = f"{{sys.argv[1]}}{{frame}}.png"
            bpy.ops.render.render(write_still=True)
        assert "prefab_pool" not in sys.modules
    """
    run_python(code, folder / name)
    return [pixels(folder / f"{name}{frame}.png") for frame in FRAMES]


@pytest.mark.parametrize("make", [make_shell, make_burst])
def test_bake_renders_like_one_object_per_life(make, tmp_path):
    stage()
    prefab = make()
    pp.generate_offline_data(prefab, "NORMAL" if make is make_shell else "EFFECT")
    put_aside(prefab)
    pool, take = pp.get_pool("shell", prefab), pp.Take("volley")
    for frame, location in LIVES:
        take.spawn(pool, frame, LENGTH, location=location, velocity=VELOCITY)
    assert take.bake() == 2
    baked = render_without_the_addon(tmp_path, "baked")
    take.clear()
    assert (counts(pool), pp.audit()) == ((0, 2), [])

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stage()
    for frame, location in LIVES:
        root = make(shift=frame - 1)
        edit = bpy.context.preferences.edit
        edit.keyframe_new_interpolation_type = "LINEAR"
        ends = (-0.5, LENGTH - 0.5)
        key(root, "location", *((frame + age, location + VELOCITY * age / 24) for age in ends))
        edit.keyframe_new_interpolation_type = "BEZIER"
        for curve in fcurves(root):
            for point in curve.keyframe_points if curve.data_path == "location" else ():
                point.interpolation = "LINEAR"
        for obj in (root, *root.children):
            for flag in ("hide_render", "hide_viewport"):
                key(obj, flag, (0, True), (frame + ends[0], False), (frame + ends[1], True))
    if make is make_burst:
        bpy.ops.ptcache.bake_all()
    reference = render_without_the_addon(tmp_path, "reference")
    assert all(image[..., 3].any() for image in reference)
    assert list(map(differing, baked, reference)) == [0] * len(FRAMES)
