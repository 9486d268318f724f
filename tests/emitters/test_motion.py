"""How shots fly, and how they vary."""

import math

import bpy
import numpy as np
import pytest
from helpers import add, linear, material, put_aside, render, reopen, select, set_up_render
from mathutils import Matrix, Vector
from shots import bake, close, event, gun, matrices, places, roots

import prefab_pool as pp
from prefab_pool.pool.editor import overview

pytestmark = pytest.mark.usefixtures("addon")
either_output = pytest.mark.parametrize("output", ["OBJECTS", "CROWD"])


def line(*points, closed=False):
    curve = bpy.data.curves.new("Path", "CURVE")
    curve.dimensions, curve.bevel_depth = "3D", 0.3
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", [x for point in points for x in (*point, 1)])
    spline.use_cyclic_u = closed
    return add("Path", curve, location=(0, 0, 2))


@either_output
def test_drag_and_gravity_give_the_exact_flight(output):
    bake(gun((0, 3, 0), axis="X", drag=2, gravity=1, life=30, output=output))
    lost = 1 - math.exp(-2)
    close(places(25), [(12 * lost, 3, -9.81 / 2 * (1 - lost / 2))])


@either_output
@pytest.mark.parametrize("axis", ["X", "NEG_Y", "Z"])
def test_nose_follows_the_flight(output, axis):
    obj = gun(axis=axis, align=True, gravity=1, speed=8, life=48, output=output)
    obj.rotation_euler = (-0.5, -0.6, 0.2)
    bake(obj)
    column, sign = "XYZ".index(axis[-1]), -1 if "NEG" in axis else 1
    start = obj.matrix_world.col[column].xyz * sign * 8
    for frame in (1, 20, 45):
        velocity = start + Vector((0, 0, -9.81)) * (frame - 1) / 24
        close(matrices(frame)[0, :3, column] * sign, velocity.normalized())


@either_output
def test_spin_turns_about_the_axis(output):
    bake(gun(spin=3 * math.tau, output=output))
    for frame in (2, 7, 20):
        close(matrices(frame)[0, :3, :3], Matrix.Rotation((frame - 1) * math.tau / 8, 3, "Z"))


@either_output
def test_shot_follows_a_path_and_ends_with_it(output):
    path = line((0, 0, 0), (10, 0, 0), (10, 5, 0))
    bake(gun((9, 9, 9), path=path, align=True, axis="NEG_Y", gravity=1, output=output))
    close(places(5), [(4, 0, 2)])
    close(matrices(5)[0, :3, 1:3].T, [(-1, 0, 0), (0, 0, 1)])
    close(places(16), [(10, 5, 2)])
    close(matrices(15)[0, :3, 1:3].T, [(0, -1, 0), (0, 0, 1)])
    assert len(places(17)) == 0


def test_shots_spread_to_the_sides_of_a_path_and_go_round_a_closed_one():
    path = line((0, 0, 0), (20, 0, 0), (20, 20, 0), (0, 20, 0), closed=True)
    bake(gun(path=path, path_width=4, count=50, life=100))
    x, y, z = places(11).T
    close([x, z], [[10] * 50, [2] * 50])
    assert -2 <= y.min() < -1.5 < 1.5 < y.max() <= 2
    close(places(91), places(11))


@pytest.mark.parametrize("speed", [6, -6])
@pytest.mark.parametrize("drift", [0, 0.2])
def test_shot_goes_through_a_loop_without_flipping(speed, drift):
    angles = np.linspace(0, math.tau, 60)
    path = line(*np.column_stack([3 * np.sin(angles), drift * angles, -3 * np.cos(angles)]))
    bake(gun(path=path, path_width=1, align=True, axis="Y", speed=speed, life=70))
    found = np.array([matrices(frame)[0] for frame in range(1, 70)])
    inwards = ((0, 0, 2) - found[:, :3, 3]) * (1, 0, 1)
    assert (np.einsum("ij,ij->i", found[:, :3, 2], inwards) > 2.7).all()
    assert np.linalg.norm(np.diff(found[:, :3, 3], axis=0), axis=1).max() < 0.3


@pytest.mark.parametrize("mirror", [1, -1])
def test_shot_banks_as_the_tilted_curve_does(mirror):
    path = line((0, 0, 0), (10, 0, 0))
    path.scale.y, path.data.extrude, path.data.bevel_depth = mirror, 1, 0
    for point in path.data.splines[0].points:
        point.tilt = 0.5
    bake(gun(path=path, align=True, axis="Y"))
    edge = [path.matrix_world @ vertex.co for vertex in path.to_mesh().vertices[:2]]
    close(abs(matrices(3)[0, :3, 2] @ (edge[1] - edge[0]).normalized()), 1)
    close(matrices(3)[0, 2, 2], math.cos(0.5))


def test_path_that_became_a_mesh_is_refused():
    obj = gun(path=(path := line((0, 0, 0), (10, 0, 0))))
    select(path)
    bpy.ops.object.convert(target="MESH")
    with pytest.raises(RuntimeError, match="is not a curve"):
        bake(obj)


@pytest.mark.parametrize("inherits", [True, False])
def test_sparks_take_their_shots_color_or_one_of_their_own(inherits):
    obj = gun(count=3, color_random=1)
    event(obj, "spark", on="END", count=4, color_random=1, inherit_color=inherits)
    take, colors = bake(obj), []
    for life in range(take.lives):
        bpy.context.scene.frame_set(26 if life % 5 else 1)
        colors.append(tuple(np.round(take.objects(life)[0].color, 4)))
    assert [len(set(colors[n : n + 5])) for n in (0, 5, 10)] == [1 if inherits else 5] * 3
    assert len(set(colors[::5])) == 3


def test_each_varied_value_leaves_the_others_alone():
    obj = gun(count=30, spread=0.5, speed_random=0.5)
    before = [root.location.copy() for root in roots(bake(obj), 3)]
    take = bake(obj, size=2, size_random=0.5, life_random=0.5, color_random=1, count=40)
    found = roots(take, 3)
    close([root.location for root in found[:30]], before)
    speeds, sizes = [root.location.length / 2 for root in found], [r.scale.x for r in found]
    assert 0.5 <= min(speeds) < 0.6 < 0.9 < max(speeds) <= 1
    assert 1 <= min(sizes) < 1.2 < 1.8 < max(sizes) <= 2
    assert len({root.color[:] for root in found}) == 40
    assert len(places(12)) == 40 > len(places(19)) > len(places(25)) == 0


def test_tumbling_shots_spin_about_axes_and_at_rates_of_their_own():
    take = bake(gun(count=20, spin=24, spin_random=0.5, tumble=True))
    turns = [root.matrix_world.to_quaternion() for root in roots(take, 2)]
    assert all(0.5 - 1e-4 <= turn.angle <= 1 + 1e-4 for turn in turns)
    assert np.std([turn.angle for turn in turns]) > 0.1
    assert np.std([turn.axis for turn in turns], axis=0).min() > 0.3


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"text": "NUMBER", "number_min": 9, "number_max": 11}, {"9", "10", "11"}),
        ({"text": "LINES", "lines": " Pow; Bam, bam ;;"}, {"Pow", "Bam, bam"}),
    ],
)
def test_text_is_drawn_from_a_range_or_a_list(settings, wanted):
    label = add("Label", bpy.data.curves.new("Label", "FONT"))
    pp.get_pool("label", label)
    take = bake(gun(pool="label", count=30, **settings))
    assert {root.data.body for root in roots(take, 1)} == wanted
    assert label.data.body == "Text"


def test_clip_and_phase_are_drawn_for_each_shot(tmp_path):
    body = add("Body", None)
    put_aside(body, part := add("shot", parent=body))
    for name, axis in (("Walk", 0), ("Jump", 1)):
        linear(part, "location", (1, (0, 0, 0)), (11, np.eye(3)[axis] * 10))
        action = part.animation_data.action
        action.name, track = name, part.animation_data.nla_tracks.new()
        track.name, track.mute = name, True
        track.strips.new(name, 1, action)
        part.animation_data.action = None
    pp.get_pool("shot", body)
    reopen(tmp_path)
    assert overview.clips("shot") == ["Jump", "Walk"]
    bake(gun(count=200, speed=0, action="walk, Jump", loop=True, phase_random=1, output="CROWD"))
    wanted = {(n, 0, 0) for n in range(10)} | {(0, n, 0) for n in range(10)}
    assert set(map(tuple, places(4).round(3).tolist())) == wanted
    close(places(14), places(4))


@either_output
@pytest.mark.parametrize("has_material", [True, False])
def test_one_click_makes_a_material_show_the_color(addon, tmp_path, output, has_material):
    obj = gun(speed=0, size=8, color_random=1, output=output)
    if has_material:
        bpy.data.meshes["shot"].materials.append(material("Grey", (0.5, 0.5, 0.5, 1)))
    set_up_render()
    color = np.array(roots(bake(obj, output="OBJECTS"), 1)[0].color[:3])
    bake(obj, output=output)
    assert np.ptp(render(tmp_path)[24, 24, :3]) < 3
    addon.show_color(key="shot")
    pixel = render(tmp_path)[24, 24, :3]
    assert np.ptp(pixel) > 50
    assert np.argsort(pixel).tolist() == np.argsort(color).tolist()


def test_shown_color_leaves_a_white_object_as_it_was(addon, ship, tmp_path):
    pp.get_pool("ship", ship)
    for part in ship.children_recursive:
        part.data = ship.data
    set_up_render(distance=4)
    before = render(tmp_path).astype(int)
    for _ in range(2):
        addon.show_color(key="ship")
    assert abs(render(tmp_path) - before).max() <= 1
    assert [node.type for node in ship.data.materials[0].node_tree.nodes].count("GROUP") == 1
