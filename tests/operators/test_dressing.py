"""The buttons that dress a set."""

import math

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    census,
    key,
    new_collection,
    reopen,
    select,
    shape,
    visible,
)
from mathutils import Euler, Matrix, Vector

import prefab_pool as pp
from prefab_pool.pool.editor import actions, overview


def matrices(pool):
    bpy.context.view_layer.update()
    found = [shot.root.matrix_world for shot in pool.instances]
    return np.array(found) if found else pool.crowds[0].matrices()


def homes():
    return {obj.name: {c.name for c in obj.users_collection} for obj in bpy.context.scene.objects}


def in_scene(*objects):
    return [obj.name in bpy.context.scene.objects for obj in objects]


def curve(*points, closed=False):
    data = bpy.data.curves.new("Road", "CURVE")
    data.dimensions = "3D"
    spline = data.splines.new("POLY")
    spline.points.add(len(points) - 1)
    for point, place in zip(spline.points, points, strict=True):
        point.co = (*place, 1)
    spline.use_cyclic_u = closed
    return add("Road", data, location=(100, 0, 0))


@pytest.fixture
def post(addon):
    """It lies on its side and is scaled, as an imported model is."""
    post = add("Post", location=(7, 7, 7))
    post.rotation_euler.x, post.scale = math.pi / 2, (1, 2, 3)
    return pp.get_pool("post", post)


def own(obj):
    return obj.matrix_basis.to_3x3().to_4x4()


@pytest.mark.parametrize("output", ["OBJECTS", "CROWD"])
@pytest.mark.parametrize("scale", [(2, 3, 4), (-2, 3, 4)])
@pytest.mark.parametrize("delta", [0, math.pi / 2])
def test_markers_turn_and_scale_on_top_of_the_prefab(addon, post, output, scale, delta):
    post.prefab.delta_rotation_euler.z = delta
    addon.update_instances()
    marker = add("Marker", None, parent=add("Holder", None, location=(0, 9, 0)))
    marker.rotation_euler, marker.scale = (0.3, 0.2, 1), scale
    select(marker)
    addon.spawn(placement="SELECTED", align=True, use_scale=True, output=output)
    expected = np.array(marker.matrix_world @ own(post.prefab))
    assert matrices(post)[0] == pytest.approx(expected, abs=1e-4)


def test_placed_instances_follow_a_turned_prefab(addon, post):
    marker = add("Marker", None, location=(1, 2, 3))
    marker.rotation_euler.z, marker.scale = 1, (2, 2, 2)
    select(marker)
    addon.spawn(placement="SELECTED", align=True, use_scale=True)
    post.prefab.rotation_euler, post.prefab.scale = (0, 0.5, 0), (5, 5, 5)
    addon.update_instances()
    expected = np.array(marker.matrix_world @ own(post.prefab))
    assert matrices(post)[0] == pytest.approx(expected, abs=1e-4)


def test_along_a_curve_at_even_distances(addon, post):
    select(curve((0, 0, 0), (0, 1, 0), (0, 12, 0)))
    addon.spawn(placement="CURVE", count=4, offset=2, align=True, turn=math.pi / 2)
    turned = Matrix.Rotation(math.pi, 4, "Z") @ own(post.prefab)
    expected = [Matrix.Translation((102, y, 0)) @ turned for y in (0, 4, 8, 12)]
    assert matrices(post) == pytest.approx(np.array(expected), abs=1e-4)


def test_closed_curve_gets_no_two_in_one_place(addon, post):
    corners = [(0, 0, 0), (4, 0, 0), (4, 4, 0), (0, 4, 0)]
    select(curve(*corners, closed=True))
    addon.spawn(placement="CURVE", count=4)
    assert matrices(post)[:, :3, 3] == pytest.approx(np.add(corners, (100, 0, 0)), abs=1e-4)


@pytest.mark.parametrize("mirror", [1, -1])
def test_on_a_surface_by_area_and_along_its_normal(addon, mirror):
    pool, mesh = pp.get_pool("bush", add("Bush")), bpy.data.meshes.new("Ground")
    corners = [(x, y, 0) for x in (0, 1, 10) for y in (0, 1)]
    mesh.from_pydata(corners, [], [(0, 2, 3, 1), (2, 4, 5, 3)])
    ground = add("Ground", mesh, location=(5, 5, 5))
    ground.rotation_euler.x, ground.scale.y = 0.5, 3 * mirror
    select(ground)
    varied = {"turn_random": math.pi, "size_random": 0.5}
    addon.spawn(placement="SURFACE", count=2000, align=True, output="CROWD", **varied)
    found = matrices(pool)
    x, y, z = (np.array(ground.matrix_world.inverted()) @ found)[:, :3, 3].T
    assert abs(z).max() < 1e-4
    assert -1e-4 < min(x.min(), y.min()) < max(x.max() / 10, y.max()) < 1.0001
    assert (x < 1).mean() == pytest.approx(0.1, abs=0.03)
    sizes = np.linalg.norm(found[:, :3, 2], axis=1)
    assert (sizes.min(), sizes.max()) == pytest.approx((0.5, 1.5), abs=0.01)
    normal = Euler((0.5, 0, 0)).to_matrix() @ Vector((0, 0, 1))
    assert found[:, :3, 2] @ normal[:] == pytest.approx(sizes, abs=1e-4)
    assert (found[:, 0, 0] < 0).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"placement": "CURVE"}, "Select the curve"),
        ({"placement": "SURFACE"}, "Select the surface"),
        ({"turn": math.nan}, "turn"),
    ],
)
def test_refused_placement_changes_nothing(addon, post, options, message):
    select(add("Empty", None), curve((1, 1, 1), (1, 1, 1)))
    before = census()
    with pytest.raises(RuntimeError, match=message):
        addon.spawn(**options)
    assert census() == before


@pytest.mark.parametrize("as_collection", [False, True])
def test_spawn_steps_aside_only_from_what_stands_at_the_cursor(addon, as_collection):
    group = new_collection("Group")
    box = add("Box", collection=group)
    bpy.context.view_layer.update()
    pool, step = pp.get_pool("box", group if as_collection else box), 1.25 * box.dimensions.x
    addon.spawn(beside=True)
    addon.spawn(beside=True, count=2)
    addon.hide_prefab()
    addon.spawn(beside=True)
    bpy.context.scene.cursor.location.y = 9
    addon.spawn(beside=True)
    assert matrices(pool)[:, 0, 3] / step == pytest.approx([1, 2, 3, 0, 0])


def test_nothing_that_changes_a_plain_spawn_is_remembered(addon):
    found = addon.spawn.get_rna_type().properties
    remembered = {p.identifier for p in found if p.is_runtime and not p.is_skip_save}
    assert remembered == {"crowd", "seed"}


def test_keep_and_update(addon, ship):
    pool, fin = pp.get_pool("ship", ship), bpy.data.objects["Fin"]
    kept, red, plain = pool.spawn_many([(0, y, 0) for y in (3, 6, 9)])
    kept_fin = kept.parts["Fin"]
    select(kept_fin)
    addon.keep()
    select(red.root)
    bpy.context.scene.prefab_pool_settings.color = (1, 0, 0, 1)
    fin.location.x = 4
    add("Wing", parent=ship)
    addon.update_instances()
    assert [obj.location.x for obj in (kept_fin, red.parts["Fin"], plain.parts["Fin"])] == [0, 4, 4]
    assert {obj.color[:] for obj in red.objects} == {(1, 0, 0, 1)}
    assert (len(red.objects), plain.parts["Wing"].color[:]) == (4, (1, 1, 1, 1))
    assert (pool.instances, pp.audit()) == ([red, plain], [])


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("as_collection", [False, True])
def test_hidden_prefab_spawns_the_same_and_comes_back(addon, tmp_path, stored, as_collection):
    group, tag = new_collection("Group"), new_collection("Tag")
    root = add("Root", parent=add("Stand", location=(0, 0, 2)), collection=group)
    part, shut = (add(n, parent=root, location=(1, 0, 0), collection=group) for n in "AB")
    tag.objects.link(part)
    shut.hide_set(True)
    prefab = group if as_collection else root
    if stored:
        pp.generate_offline_data(prefab)
    pool = pp.get_pool("pool", prefab)
    before, seen = homes(), {obj.name for obj in visible()}
    with pool.lease() as shot:
        first = shape(shot)
    pool.trim()
    addon.hide_prefab()
    addon.update_instances()
    assert in_scene(root, part, shut) == [False] * 3
    with pool.lease() as shot:
        assert_same(first, shape(shot))
        assert [shot.parts[name].visible_get() for name in "AB"] == [True, False]
    with pytest.raises(RuntimeError, match="hidden already"):
        addon.hide_prefab()
    bpy.data.orphans_purge(do_recursive=True)
    reopen(tmp_path)
    addon.select_prefab()
    assert (homes(), {obj.name for obj in visible()}, pp.audit()) == (before, seen, [])
    assert "Root" in {obj.name for obj in bpy.context.selected_objects}
    assert not [c for c in bpy.data.collections if "Hidden" in c.name]


def test_hidden_prefab_keeps_the_collection_that_it_reads(addon):
    root, cutters = add("Root"), new_collection("Cutters")
    cutter = add("Cutter", parent=root, location=(0.3, 0.3, 0.3), collection=cutters)
    modifier = root.modifiers.new("Cut", "BOOLEAN")
    modifier.operand_type, modifier.collection = "COLLECTION", cutters
    pool = pp.get_pool("pool", root)
    with pool.lease() as shot:
        first = shape(shot)
    other, before = add("Other", collection=cutters), homes()
    with pytest.raises(RuntimeError, match='shares the collection "Cutters"'):
        addon.hide_prefab()
    assert homes() == before
    bpy.data.objects.remove(other)
    pool.trim()
    addon.hide_prefab()
    assert in_scene(root, cutter) == [False, False]
    assert_same(first, shape(pool.spawn()))


def test_hidden_prefab_does_not_collide(addon):
    box = add("Box")
    add_rigid_body(box, "PASSIVE")
    add_rigid_body(ball := add("Ball", location=(0, 0, 2)))
    pp.get_pool("box", box)

    def height():
        for frame in range(1, 40):
            bpy.context.scene.frame_set(frame)
        return ball.matrix_world.translation.z

    addon.hide_prefab()
    assert height() < -1
    addon.select_prefab()
    assert height() > 0


def test_prefab_comes_back_when_its_collection_or_its_pool_is_gone(addon):
    group = new_collection("Group")
    pp.get_pool("box", box := add("Box", collection=group))
    pp.get_pool("twin", box)
    addon.hide_prefab()
    bpy.data.collections.remove(group)
    addon.clear(key="twin")
    assert in_scene(box) == [False]
    addon.clear_all()
    assert in_scene(box) == [True]


@pytest.mark.parametrize("as_collection", [False, True])
@pytest.mark.parametrize("remove", ["delete", "eye"])
def test_select_prefab_brings_back_all_its_parts(addon, as_collection, remove):
    group = new_collection("Group")
    root = add("Root", collection=group)
    part = add("Part", parent=root, location=(0, 0, 1), collection=group)
    pool = pp.get_pool("pool", group if as_collection else root)
    select(root, part)
    if remove == "delete":
        bpy.ops.object.delete()
    else:
        for obj in (root, part):
            obj.hide_set(True)
    addon.select_prefab()
    assert (visible(), part.parent, root.select_get()) == ({root, part}, root, True)
    assert set(pool.spawn().parts) == {"Root", "Part"}


def test_select_prefab_leaves_a_deleted_part_deleted(addon, ship):
    pp.get_pool("ship", ship)
    select(fin := bpy.data.objects["Fin"])
    bpy.ops.object.delete()
    addon.select_prefab()
    assert in_scene(ship, fin) == [True, False]


@pytest.mark.parametrize("button", ["update_instances", "generate_offline_data", "spawn"])
def test_deleted_part_stays_away_when_the_root_is_deleted_too(addon, ship, button):
    pool, fin = pp.get_pool("ship", ship), bpy.data.objects["Fin"]
    others = set(pool.spawn().parts) - {"Fin"}
    for obj in (fin, ship):
        select(obj)
        bpy.ops.object.delete()
        if obj is fin:
            select(ship)
            getattr(addon, button)()
    assert set(pool.spawn().parts) == others
    addon.select_prefab()
    assert in_scene(ship, fin) == [True, False]
    bpy.context.scene.collection.objects.link(fin)
    assert set(pool.spawn().parts) == {*others, "Fin"}


def test_showing_the_color_is_no_finding(addon):
    post = add("Post")
    pp.get_pool("post", post).spawn()
    addon.show_color(key="post")
    assert (len(post.data.materials), pp.audit()) == (1, [])


def test_recycle_all_tells_of_other_scenes(addon, ship, capfd):
    pool = pp.get_pool("ship", ship)
    pool.spawn()
    pool.spawn(collection=bpy.data.scenes.new("Other").collection)
    addon.recycle_all(key="ship")
    assert "1 of the recycled instances were outside this scene" in "".join(capfd.readouterr())


def test_prefab_of_a_file_can_be_shown_edited_and_hidden(addon, prefabs):
    pool = pp.get_pool("walker", prefabs / "walker.glb")
    shot = pool.spawn()
    before = visible()
    addon.select_prefab()
    assert len(visible()) == 2 * len(before)
    bpy.data.objects["Walker Body"].pass_index = 4
    addon.hide_prefab()
    addon.update_instances()
    assert (visible(), shot.parts["Walker Body"].pass_index) == (before, 4)


def test_camera_icon_is_warned_of(addon, ship):
    bpy.data.objects["Fin"].hide_render = True
    pp.get_pool("ship", ship)
    assert overview.render_warning("ship") is None
    ship.hide_render = True
    assert "will not render after an update" in overview.render_warning("ship")
    actions.update_instances("ship")
    ship.hide_render = False
    addon.spawn()
    assert 'Spawns of "ship" do not render' in overview.render_warning("ship")
    addon.update_instances()
    assert overview.render_warning("ship") is None
    assert not pp.get_pool("ship").instances[0].root.hide_render


def test_keyed_camera_icon_is_no_mistake(addon, ship):
    key(ship, "hide_render", (5, False), (1, True))
    pp.get_pool("ship", ship)
    assert overview.render_warning("ship") is None


def test_restore_and_set_kind_on_a_prefab_whose_pool_holds_the_offline_data(addon, ship):
    pool, fin = pp.get_pool("ship", ship), bpy.data.objects["Fin"]
    fin.location.x = 5
    select(fin)
    addon.restore()
    assert fin.location.x == 0
    fin.location.x = 5
    addon.set_kind(kind="EFFECT")
    shot = pool.spawn()
    assert (pp.find_offline_data(shot).kind, shot.parts["Fin"].location.x) == ("EFFECT", 0)


def test_findings_of_a_check_do_not_outlive_their_file(addon, ship):
    pp.generate_offline_data(ship)
    ship["prefab_pool_offline"]["checksum"] = 0
    addon.check()
    assert len(overview.findings()) == 1
    bpy.ops.wm.read_homefile(use_empty=True)
    assert overview.findings() == []


def test_prefab_returns_to_its_own_scene_from_another(addon, ship):
    home, other = bpy.context.scene, bpy.data.scenes.new("Other")
    pp.get_pool("ship", ship)
    users = home.users
    addon.hide_prefab()
    assert home.users == users
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        addon.select_prefab()
        assert (len(home.objects), len(other.objects)) == (3, 3)
        addon.hide_prefab()
        addon.clear()
    assert (len(home.objects), len(other.objects)) == (3, 3)
