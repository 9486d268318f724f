import bpy
import pytest
from helpers import (
    WRITERS,
    add,
    census,
    make_ship,
    new_collection,
    reopen,
    select,
    shape,
    visible,
    write_model,
)

import prefab_pool as pp


def surroundings():
    context, scene = bpy.context, bpy.context.scene
    frames = scene.frame_start, scene.frame_end, scene.frame_current, scene.render.fps
    return context.selected_objects, context.object, scene, scene.objects[:], frames


@pytest.mark.parametrize("suffix", WRITERS)
def test_file_loads_once_stays_out_of_the_scene_and_is_freed(ship, suffix, tmp_path):
    path = write_model(tmp_path / f"ship.{suffix}")
    path = path.rename(tmp_path / f"飞 船.{suffix.upper()}")
    select(add("Fin"))
    bpy.context.scene.render.fps = 30
    before, around = census(), surroundings()
    first = pp.get_pool("first", path)
    assert surroundings() == around
    meshes = len(bpy.data.meshes)
    second = pp.get_pool("second", str(path))
    assert (len(bpy.data.meshes), pp.get_pool("first", path)) == (meshes, first)
    shot = first.spawn(location=(0, 5, 0))
    assert {"Hull", "Fin", "Tip"} <= set(shot.parts)
    assert shape(shot).max(axis=0) == pytest.approx((1.5, 5.5, 1.5), abs=1e-4)
    assert surroundings()[:2] == around[:2]
    pp.clear("first")
    assert second.spawn().alive
    pp.clear("second")
    assert census() == before


@pytest.mark.parametrize(
    "name",
    ["robot.glb", "walker.glb", "cameras.gltf", "morph.glb", "physics.blend"],
)
def test_sample_files_as_paths(prefabs, name, tmp_path):
    before = census()
    pool = pp.get_pool("sample", prefabs / name)
    assert not visible()
    parts = set(pool.spawn().parts)
    assert parts
    assert "Icosphere" not in parts
    bpy.data.orphans_purge(do_recursive=True)
    reopen(tmp_path)
    assert set(pp.spawn("sample", prefabs / name).parts) == parts
    pp.clear_all()
    assert set(census() - before) <= {"collections"}


@pytest.mark.parametrize("link", [False, True])
def test_name_picks_inside_a_blend_and_offline_data_is_used(ship, link, tmp_path):
    add("Crate", collection=new_collection("Props"))
    pp.generate_offline_data(ship, "UI")
    bpy.data.objects["Fin"].location.z = 9
    pp.spawn("ship", ship)
    path = write_model(tmp_path / "props.blend")
    before = census()
    with pytest.raises(pp.PoolError, match="Use one of: Crate, Fin, Hull, Props, Tip"):
        pp.get_pool("x", path, name="Nope", link=link)
    assert census() == before
    shot = pp.spawn("hull", path, name="Hull", link=link)
    assert (shot.parts["Fin"].location.z, pp.find_offline_data(shot).kind) == (1, "UI")
    assert bool(shot.root.data.library) == link
    assert list(pp.spawn("props", path, name="Props", link=link).parts) == ["Crate"]
    with pytest.raises(pp.PoolError, match="in use"):
        pp.get_pool("hull", path, name="Crate", link=link)
    pp.clear_all()
    assert census() == before


def test_relative_and_home_paths(ship, tmp_path, monkeypatch):
    write_model(tmp_path / "ship.glb")
    reopen(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert pp.get_pool("a", "//ship.glb").prefab == pp.get_pool("b", "~/ship.glb").prefab


@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "noise"])
@pytest.mark.parametrize("suffix", WRITERS)
def test_bad_file_is_refused_and_leaves_nothing(ship, suffix, damage, tmp_path):
    path = write_model(tmp_path / f"ship.{suffix}")
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        cut = content[: content.rindex(b"\nf ") + 5 if suffix == "obj" else len(content) // 2]
        path.write_bytes({"empty": b"", "truncated": cut, "noise": b"not a model\n" * 9}[damage])
    before, around = census(), surroundings()
    with pytest.raises(pp.PoolError, match=path.name) as caught:
        pp.get_pool("ship", path)
    assert "Traceback" not in str(caught.value)
    assert (census(), surroundings()) == (before, around)


def test_unknown_type_lists_the_known_ones(tmp_path):
    (tmp_path / "ship.max").write_text("x")
    with pytest.raises(pp.PoolError, match=r"\.blend \.glb"):
        pp.get_pool("ship", tmp_path / "ship.max")


def test_loaded_data_that_the_user_uses_is_kept(tmp_path):
    make_ship()
    mine = add("Mine", pp.spawn("ship", write_model(tmp_path / "ship.glb")).root.data)
    pp.clear_all()
    assert mine.data.materials[0].name == "Paint"
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (1, 1)


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("name", [None, "Hull"])
def test_blend_gives_the_parts_that_its_author_sees(ship, name, link, tmp_path):
    bpy.context.scene.collection.objects.unlink(ship)
    new_collection("Props").objects.link(ship)
    add("Crate")
    pp.generate_offline_data(ship)
    # The offline data keeps it in the file.
    select(bpy.data.objects["Tip"])
    bpy.ops.object.delete()
    path = write_model(tmp_path / "ship.blend")
    before = census()
    parts = set(pp.spawn("ship", path, name=name, link=link).parts)
    assert parts == ({"Hull", "Fin"} if name else {"Hull", "Fin", "Crate"})
    assert len(bpy.data.scenes) == 1
    pp.clear_all()
    assert census() == before


@pytest.mark.parametrize("mine", [None, "fake user", "asset"])
def test_only_the_users_own_mark_keeps_loaded_data(ship, mine, tmp_path):
    ship.active_material.asset_mark()
    paint = pp.spawn("ship", write_model(tmp_path / "ship.blend")).root.active_material
    if mine == "asset":
        paint.asset_mark()
    paint.use_fake_user |= mine == "fake user"
    pp.clear_all()
    assert ("Paint" in bpy.data.materials) == bool(mine)


@pytest.mark.parametrize("key", ["ship", "other"])
@pytest.mark.parametrize("suffix", ["blend", "glb", "obj"])
def test_file_loads_again_after_a_script_removed_every_object(ship, suffix, key, tmp_path):
    path = write_model(tmp_path / f"ship.{suffix}")
    before = census()
    pp.spawn("ship", path)
    bpy.data.batch_remove(bpy.data.objects)
    assert set(pp.spawn(key, path).parts) == {"Hull", "Fin", "Tip"}
    pp.clear_all()
    assert census() == before


def test_relative_path_is_the_same_file_after_the_project_moves(ship, tmp_path):
    (tmp_path / "old").mkdir()
    write_model(tmp_path / "old" / "ship.glb")
    reopen(tmp_path / "old")
    pp.spawn("ship", "//ship.glb")
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(
        filepath=str((tmp_path / "old").rename(tmp_path / "new") / "saved.blend")
    )
    assert pp.spawn("ship", "//ship.glb").alive
    assert len(bpy.data.meshes) == 3


def test_path_too_long_for_the_system_is_refused():
    with pytest.raises(pp.PoolError, match="no file"):
        pp.get_pool("ship", "x" * 300 + ".glb")
