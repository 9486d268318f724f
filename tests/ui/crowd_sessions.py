"""The grandstand, which is a test, and the volley, for its picture. Scripts model the sets."""

import sys
from pathlib import Path

import bmesh
import bpy
import numpy as np
from bl_ext.user_default import prefab_pool as pp
from bl_ext.user_default.prefab_pool.pool.editor import sample

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent.parent / "examples")]

import stage  # noqa: E402
from form import Form  # noqa: E402

# Rows of the redo panel for members on a surface.
CLIPS, COLOR, SIZE, TURN, SPACING, COUNT, MIX = 1, 3, 4, 5, 9, 13, 16


def _pick(obj):
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj
    # As a click does. The redo panel goes back to the last step.
    bpy.ops.ed.undo_push()


def _open(user, *panels):
    user.open_panels(*panels)
    view = user.area().spaces.active.region_3d
    view.view_perspective, view.view_camera_zoom = "CAMERA", 6
    yield from user.open_sidebar()


def _save(user):
    bpy.ops.wm.save_as_mainfile(filepath=str(user.folder / "shot.blend"), copy=True)


def _add_person(key, hat=None, **size):
    rig = sample.build()
    if hat:
        stage.shape("Hat", hat, stage.paint("Felt", (0.9, 0.8, 0.3)), rig, (0, 0, 1.72), **size)
    pp.get_pool(key, stage.shelve(rig))


def _make_stand():
    """Six steps that rise along Y. The treads of all but the lowest are selected."""
    profile = [
        (step + back, (step + up) * 0.6) for step in range(6) for back, up in ((0, 0), (0, 1))
    ]
    corners = [(x, y, z) for y, z in [*profile, (6, 3.6)] for x in (-9, 9)]
    mesh = bpy.data.meshes.new("Stand")
    mesh.from_pydata(corners, [], [(n, n + 1, n + 3, n + 2) for n in range(0, 24, 2)])
    mesh.materials.append(stage.paint("Concrete", (0.45, 0.45, 0.43)))
    _pick(stand := stage.add("Stand", mesh, location=(2, 5, 0)))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    bpy.ops.mesh.select_all(action="DESELECT")
    for face in list(bmesh.from_edit_mesh(mesh).faces)[3::2]:
        face.select_set(True)
    bpy.ops.object.mode_set(mode="OBJECT")
    return stand


def grandstand(user):
    stage.new_scene((-6, -14, 5), (1.5, 8, 2.4), resolution=(800, 360), samples=16)
    yield 0.5
    with user.at():
        _add_person("Fan")
        _add_person("Fan in a Cone", "cone", radius1=0.2, depth=0.4)
        _add_person("Fan in a Hat", "cylinder", radius=0.3, depth=0.1)
        stand = _make_stand()
    yield from _open(user, "crowds")
    _pick(stand)
    yield from Form(user).click("spawn(output='CROWD', count=100, placement='SURFACE'")
    yield from user.open_redo_panel()
    for key in ("Fan in a Cone", "Fan in a Hat"):
        yield from user.adjust(MIX, key)
    for row, value in ((TURN, 20), (SIZE, 0.1), (COLOR, 0.9), (CLIPS, "Idle, Walk")):
        yield from user.adjust(row, value)
    yield from user.adjust(SPACING, 0.6)
    yield from user.adjust(COUNT, 130)
    panel = user.region("HUD")
    yield from user.click(panel.x + panel.width * 0.45, panel.y + 18)
    yield from user.picture("mixed")
    counts = [pool.stats.members for pool in pp.all_pools()]
    assert (sum(counts), min(counts) > 20) == (130, True), counts
    places = np.vstack([pool.crowds[0].matrices()[:, :3, 3] for pool in pp.all_pools()])
    assert set(np.rint(places[:, 2] * 10)) == {12, 18, 24, 30, 36}
    distances = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(130)
    assert distances.min() > 0.599
    assert pp.get_pool("Fan").stats.models > 10
    _save(user)
    yield from _add_more(user)
    yield from user.undo()
    assert [pool.stats.members for pool in pp.all_pools()] == [0, 0, 0]


def _add_more(user):
    """The same button gives more of the same mix. This is undone again."""
    _pick(bpy.data.objects["Stand"])
    before = [pool.stats.members for pool in pp.all_pools()]
    yield from Form(user).click("spawn(output='CROWD', count=100, placement='SURFACE'")
    added = np.array([pool.stats.members for pool in pp.all_pools()]) - before
    assert (added.sum(), added.min() > 15) == (100, True), added
    again = bpy.context.active_operator
    assert (again.action, again.loop, round(again.color_random, 3)) == ("Idle, Walk", True, 0.9)
    for _step in ("spawn", "selection"):
        yield from user.undo()


def volley(user):
    floor = stage.new_scene((30, 19, 7), (0, -13, 2), resolution=(800, 360), samples=16)
    bpy.context.scene.camera.data.lens = 35
    yield 0.5
    with user.at():
        floor.modifiers.new("Collision", "COLLISION")
        _add_person("Archer")
        wood = stage.paint("Wood", (0.9, 0.7, 0.3))
        arrow = stage.shape("Arrow", "cone", wood, radius1=0.05, depth=1.4)
        pp.get_pool("Arrow", stage.shelve(arrow))
        cart = stage.shape("Cart", "cube", stage.paint("Red", (0.5, 0.05, 0.03)), size=3)
    for frame, x in ((1, -12), (100, 8)):
        cart.location = x, -32, 1.5
        cart.keyframe_insert("location", frame=frame)
    yield from _open(user, "crowds")
    _pick(cart)
    yield from Form(user).click("spawn(output='CROWD', count=100, placement='SCATTER'")
    yield from user.open_redo_panel()
    yield from user.adjust(COUNT - 2, 200)
    crowd = pp.get_pool("Archer").crowds[0]
    assert len(crowd) == 200

    user.open_panels("emitter_source", "emitter_motion", "emitter_collision")
    yield from user.hover()
    yield from user.press("A", shift=True)
    yield from user.type("Pool Emitter Arrow")
    yield from user.press("RET")
    arrows, form = bpy.context.object.prefab_pool_emitter, Form(user)
    yield from form.fill(arrows, mode="BURST", count=200, delay=12, life=120, emit_from="POINTS")
    # A note that it has no source yet moves the fields down.
    yield 0.5
    yield from form.fill(arrows, source=crowd.object.name)
    yield 0.5
    arrows.offset = 0, 0, 1.4
    form = Form(user)
    yield from user.picture("source")
    yield from form.fill(arrows, target="Cart", speed=24, spread=1, align=True, collision="STICK")
    yield from user.picture("aimed")
    yield from form.click("bake(")
    bpy.context.scene.frame_set(110)
    yield from user.picture("stuck")
    # The redo panel has undone a step, which ends references.
    (take,), cart = pp.all_takes(), bpy.data.objects["Cart"]
    places = np.array([take.objects(life)[0].location - cart.location for life in range(200)])
    assert (abs(places).max(axis=1) < 1.51).mean() >= 0.98
    _save(user)
