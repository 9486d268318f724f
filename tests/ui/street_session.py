"""The street of the walk-through. The models are made by script, and the rest is buttons."""

import math
import sys
from pathlib import Path

import bpy
from bl_ext.user_default import prefab_pool as pp

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent.parent / "examples")]

import stage  # noqa: E402
from form import Form  # noqa: E402

# Rows of the redo panel for a curve.
TURN, OFFSET, COUNT = 4, 6, 8


def _pick(obj):
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj
    # As a click does. The redo panel goes back to the last step.
    bpy.ops.ed.undo_push()


def _make_road():
    bpy.ops.curve.primitive_bezier_curve_add(radius=18, rotation=(0, 0, math.pi / 2))
    road = bpy.context.object
    road.name, road.location, road.data.extrude = "Road", (0, 16, 0.01), 2.6
    for point in road.data.splines[0].bezier_points:
        point.tilt = math.pi / 2
        point.handle_left_type = point.handle_right_type = "FREE"
        point.handle_left.y *= 0.35
        point.handle_right.y *= 0.35
    road.data.materials.append(stage.paint("Asphalt", (0.04, 0.04, 0.045)))
    return road


def _make_post():
    """Its arm points along Y, which is to the left of a curve."""
    iron, glass = stage.paint("Iron", (0.5, 0.52, 0.5)), stage.paint("Glass", (1, 0.8, 0.5), 6)
    post = stage.shape("Post", "cylinder", iron, radius=0.09, depth=4)
    for vertex in post.data.vertices:
        vertex.co.z += 2
    stage.shape("Arm", "cube", iron, post, (0, 0.5, 4), size=1, scale=(0.1, 1.2, 0.1))
    stage.shape("Globe", "uv_sphere", glass, post, (0, 1, 3.75), radius=0.2)
    light = stage.add("Light", bpy.data.lights.new("Light", "SPOT"), post, (0, 1, 3.3))
    light.data.energy, light.data.color = 350, (1, 0.75, 0.45)
    light.data.spot_size, light.data.spot_blend = 1.5, 0.6
    return post


def _save(user, name):
    bpy.ops.wm.save_as_mainfile(filepath=str(user.folder / f"{name}.blend"), copy=True)


def street_shot(user):
    stage.new_scene((1, -17, 5), (-1.5, 8, 1.4), resolution=(496, 360), samples=24)
    yield 0.5
    with user.at():
        _make_road()
        post = _make_post()
    bpy.data.lights["Sun"].energy = 0.8
    bpy.context.scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value = 0.35
    user.open_panels("place")
    user.area().spaces.active.region_3d.view_perspective = "CAMERA"
    yield from user.open_sidebar()
    _pick(post)
    yield from Form(user).click("new_pool(")
    yield from Form(user).click("hide_prefab(")

    for offset, turn in ((3, 0), (-3, 180)):
        _pick(bpy.data.objects["Road"])
        yield from Form(user).click("spawn(count=10, placement='CURVE'")
        if not turn:
            yield from user.open_redo_panel()
        for row, value in ((COUNT, 6), (OFFSET, offset), (TURN, turn)):
            yield from user.adjust(row, value)
    yield from user.picture("placed")
    posts = pp.get_pool("Post").instances
    assert len(posts) == 12
    for right, left in zip(posts[:6], posts[6:], strict=True):
        globes = [shot.parts["Globe"].matrix_world.translation for shot in (right, left)]
        assert round((globes[0] - globes[1]).length, 3) == 4

    _pick(posts[0].root)
    form = Form(user)
    yield from form.fill(bpy.context.scene.prefab_pool_settings, color=[0.8, 0.02, 0.02, 1.0])
    yield from form.click("show_color(")
    yield from user.picture("recoloured")
    _save(user, "before")
    names = [shot.root.name for shot in posts]

    yield from Form(user).click("select_prefab(")
    post, cloth = bpy.data.objects["Post"], stage.paint("Cloth", (0.05, 0.3, 0.8))
    with user.at():
        stage.shape("Banner", "cube", cloth, post, (0, -0.45, 3), size=1, scale=(0.03, 0.7, 1.4))
    bpy.data.objects["Globe"].scale = (1.6, 1.6, 1.6)
    _pick(post)
    yield from user.picture("changed")
    yield from Form(user).click("update_instances(")
    yield from Form(user).click("hide_prefab(")
    yield from user.picture("updated")
    assert [shot.root.name for shot in posts] == names
    assert {round(shot.parts["Globe"].scale.x, 3) for shot in posts} == {1.6}
    assert [shot.parts["Banner"].color[1] < 1 for shot in posts] == [True] + [False] * 11
    assert ("Post" in bpy.context.scene.objects, pp.audit()) == (False, [])
    _save(user, "after")
