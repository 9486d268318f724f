"""Finding a file, its frame rate, and what a load must leave alone."""

import itertools
import os

import bpy
import pytest
from helpers import (
    WRITERS,
    add,
    assert_same,
    census,
    key,
    linear,
    material,
    reopen,
    shape,
    write_model,
)

import prefab_pool as pp

ANIMATED = {
    **{suffix: WRITERS[suffix] for suffix in ("blend", "glb", "fbx")},
    "abc": lambda path: bpy.ops.wm.alembic_export(filepath=path),
    "usda": lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
    "usdc": lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
}


@pytest.mark.parametrize(("theirs", "mine"), [(60, 24), (12, 30)])
@pytest.mark.parametrize("suffix", ANIMATED)
def test_clip_keeps_its_length_in_seconds(suffix, theirs, mine, tmp_path):
    if suffix == "usdc" and bpy.app.version < (4, 3):
        pytest.importorskip("pxr", reason="the bpy 4.2 module cannot read a binary USD's rate")
    scene = bpy.context.scene
    scene.render.fps, scene.frame_start, scene.frame_end = theirs, 0, 2 * theirs
    linear(add("Lift"), "location", (0, (0, 0, 0)), (2 * theirs, (0, 0, 2)))
    ANIMATED[suffix](path := str(tmp_path / f"lift.{suffix}"))
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = mine
    lift = next(obj for obj in pp.spawn("lift", path).objects if obj.type == "MESH")
    heights = []
    for frame in (mine // 2, mine // 2 + mine):
        scene.frame_set(frame)
        heights.append(lift.matrix_world.translation.z)
    assert heights[1] - heights[0] == pytest.approx(1, abs=0.01)
    assert (scene.render.fps, scene.frame_end) == (mine, 250)


@pytest.mark.parametrize("suffix", ANIMATED)
def test_file_comes_back_the_same_after_the_rate_and_the_unit_changed(suffix, tmp_path):
    bpy.context.scene.frame_end = 25
    linear(add("Lift"), "location", (1, (0, 0, 0)), (25, (0, 0, 2)))
    ANIMATED[suffix](path := str(tmp_path / f"lift.{suffix}"))
    bpy.ops.wm.read_homefile(use_empty=True)
    pool, scene, seen = pp.get_pool("lift", path), bpy.context.scene, []
    scene.render.fps, scene.unit_settings.scale_length = 60, 0.1
    for _load in range(2):
        with pool.lease((3, 0, 0)) as shot:
            scene.frame_set(20)
            seen.append(shape(shot))
        pp.set_budget(files=0)
        assert pool.prefab is None
    assert_same(*seen, tolerance=0)
    assert (bpy.data.scenes[:], bpy.context.window.scene) == ([scene], scene)


def test_strips_and_particles_keep_their_seconds(tmp_path):
    bpy.context.scene.render.fps = 48
    linear(lift := add("Lift"), "location", (1, (0, 0, 0)), (49, (0, 0, 1)))
    data = lift.animation_data
    data.nla_tracks.new().strips.new("Up", 97, data.action).repeat = 2
    data.action = None
    lift.modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system.settings.lifetime = 96
    lift = pp.spawn("lift", write_model(tmp_path / "lift.blend")).parts["Lift"]
    (strip,) = lift.animation_data.nla_tracks[0].strips
    assert (strip.frame_end - strip.frame_start, strip.repeat) == (48, 2)
    assert lift.particle_systems[0].settings.lifetime == 48


def paint_with_image(obj, path):
    image = bpy.data.images.new("Skin", 4, 2)
    image.filepath_raw, image.file_format = str(path), "PNG"
    image.save()
    obj.data.uv_layers.new()
    obj.data.materials.append(paint := material("Skin"))
    texture, tree = paint.node_tree.nodes.new("ShaderNodeTexImage"), paint.node_tree
    texture.image = bpy.data.images.load(str(path))
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])


def image_size(shot):
    (mesh,) = (obj.data for obj in shot.objects if obj.type == "MESH")
    nodes = mesh.materials[0].node_tree.nodes
    return next(node.image.size[:] for node in nodes if node.type == "TEX_IMAGE")


@pytest.mark.parametrize(
    ("suffix", "link"), [("blend", True), ("blend", False), ("obj", False), ("fbx", False)]
)
def test_relative_path_survives_moving_the_project(suffix, link, tmp_path):
    (old := tmp_path / "old").mkdir()
    reopen(old)
    paint_with_image(add("Crate"), old / "skin.png")
    bpy.ops.file.make_paths_relative()
    write_model(old / f"crate.{suffix}")
    reopen(old)
    pp.spawn("crate", f"//crate.{suffix}", link=link)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(old.rename(tmp_path / "new") / "saved.blend"))
    pool = pp.get_pool("crate")
    assert [image_size(shot) for shot in (*pool.instances, pool.spawn())] == [(4, 2)] * 2
    assert pp.audit() == []


@pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege on Windows")
@pytest.mark.parametrize("layout", ["shortcut", "renamed shortcut", "store"])
@pytest.mark.parametrize("suffix", ["gltf", "obj"])
def test_symbolic_link_finds_the_files_that_belong_to_it(suffix, layout, tmp_path):
    (real := tmp_path / "real").mkdir()
    (links := tmp_path / "links").mkdir()
    paint_with_image(add("Crate"), real / "skin.png")
    model = real / f"crate.{suffix}"
    if suffix == "gltf":
        bpy.ops.export_scene.gltf(filepath=str(model), export_format="GLTF_SEPARATE")
    else:
        bpy.ops.wm.obj_export(filepath=str(model), path_mode="STRIP")
    bpy.ops.wm.read_homefile(use_empty=True)
    path = links / (f"box.{suffix}" if layout == "renamed shortcut" else model.name)
    if layout == "store":
        for number, file in enumerate(sorted(real.iterdir())):
            (links / file.name).symlink_to(file.rename(real / f"{number:08x}"))
    else:
        path.symlink_to(model)
    assert image_size(pp.spawn("crate", path)) == (4, 2)


@pytest.fixture
def calls():
    """The names of the scenes for which the user's handlers were called."""
    heard, handlers = [], bpy.app.handlers
    lists = handlers.frame_change_pre, handlers.frame_change_post, handlers.depsgraph_update_post

    def listen(scene, _graph):
        heard.append(scene.name)

    for installed in lists:
        installed.append(bpy.app.handlers.persistent(listen))
    yield heard
    assert all(listen in installed for installed in lists)
    for installed in lists:
        installed.remove(listen)


@pytest.mark.parametrize("suffix", ANIMATED)
def test_load_neither_evaluates_the_users_scene_nor_calls_handlers(ship, calls, suffix, tmp_path):
    bpy.context.scene.frame_end = 5
    key(ship, "location", (1, (0, 0, 0)), (5, (0, 0, 1)))
    ANIMATED[suffix](path := str(tmp_path / f"ship.{suffix}"))
    bpy.ops.wm.read_homefile(use_empty=True)
    key(mine := add("Mine"), "location", (1, (0, 0, 0)), (5, (1, 0, 0)))
    bpy.context.scene.frame_set(1)
    mine.location.x = 7
    calls.clear()
    pp.get_pool("ship", path, size=1)
    assert (calls, mine.location.x, mine.matrix_world.translation.x) == ([], 7, 0)
    scene = bpy.context.scene
    assert (bpy.data.scenes[:], scene.objects[:], scene.collection.children[:]) == (
        [scene],
        [mine],
        [],
    )


def test_first_load_from_a_frame_handler_calls_it_once(ship, tmp_path):
    path, frames = write_model(tmp_path / "ship.glb"), []

    def replay(scene, _graph):
        frames.append(scene.frame_current)
        pp.spawn("ship", path, frames=1)

    bpy.app.handlers.frame_change_pre.append(replay)
    try:
        for frame in (2, 3):
            bpy.context.scene.frame_set(frame)
    finally:
        bpy.app.handlers.frame_change_pre.remove(replay)
    assert (frames, pp.get_pool("ship").stats.created) == ([2, 3], 1)


@pytest.mark.parametrize("link", [False, True])
def test_only_a_linked_script_runs_when_a_trusted_file_is_reopened(ship, link, tmp_path):
    flag = tmp_path / "ran"
    script = bpy.data.texts.new("script.py")
    script.write(f"open({str(flag)!r}, 'w').close()")
    script.use_module, ship["script"] = True, script
    pp.spawn("ship", write_model(tmp_path / "ship.blend"), link=link)
    assert not flag.exists()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mine.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "mine.blend"), use_scripts=True)
    assert flag.exists() == link


@pytest.mark.parametrize("damage", ["truncated", "noise"])
@pytest.mark.parametrize(
    ("suffix", "ascii_format"), [("abc", False), *itertools.product(("ply", "stl"), (False, True))]
)
def test_bad_scan_or_cache_is_refused_and_leaves_nothing(suffix, ascii_format, damage, tmp_path):
    bpy.ops.mesh.primitive_monkey_add()
    path = tmp_path / f"scan.{suffix}"
    if suffix == "abc":
        bpy.ops.wm.alembic_export(filepath=str(path), end=1)
    else:
        getattr(bpy.ops.wm, f"{suffix}_export")(filepath=str(path), ascii_format=ascii_format)
    content, before = path.read_bytes(), census()
    assert len(pp.get_pool("whole", path).prefab.data.vertices) > 500
    pp.clear_all()
    path.write_bytes(content[: len(content) // 2] if damage == "truncated" else b"no model\n" * 20)
    with pytest.raises(pp.PoolError, match=path.name):
        pp.get_pool("scan", path)
    assert census() == before
