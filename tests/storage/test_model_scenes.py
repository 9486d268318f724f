"""A model file spawns as it opens, and stays the same file."""

from contextlib import nullcontext

import bpy
import pytest
from helpers import (
    ROOT,
    add,
    census,
    put_aside,
    reopen,
    write_model,
)

import prefab_pool as pp


def drawn():
    graph = bpy.context.evaluated_depsgraph_get()
    items = (
        i for i in graph.object_instances if i.object.type == "MESH" and i.object.data.polygons
    )
    return sorted(round(item.matrix_world.translation.x, 3) for item in items)


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("warm", [False, True])
def test_file_with_instances_spawns_as_it_opens(link, warm, tmp_path):
    put_aside(crate := add("Crate"))
    pool, take = pp.get_pool("crate", crate, warm=warm, prewarm=5), pp.Take("shot")
    mine = pool.spawn((1, 0, 0)).root.copy()
    mine.location.x = 2
    bpy.context.scene.collection.objects.link(mine)
    pool.crowd().spawn([(3, 0, 0), (4, 0, 0)])
    take.spawn(pool, 1, 5, location=(5, 0, 0))
    take.bake()
    pool.spawn((6, 0, 0)).recycle()
    assert drawn() == [1, 2, 3, 4, 5]
    path = write_model(tmp_path / "street.blend")
    before = census()
    for _life in range(2):
        with pp.get_pool("street", path, link=link).lease((10, 0, 0)):
            assert (drawn(), pp.audit()) == ([11, 12, 13, 14, 15], [])
    assert [pool.key for pool in pp.all_pools()] == ["street"]
    pp.clear_all()
    assert census() == before


def refused_before_4_5():
    is_old = bpy.app.version < (4, 5)
    return pytest.raises(pp.PoolError, match="cannot be read") if is_old else nullcontext()


def test_file_of_blender_5_gives_the_scene_that_it_opens_with():
    with refused_before_4_5():
        assert list(pp.spawn("two", ROOT / "tests" / "data" / "two-scenes.blend").parts) == ["Open"]


def test_fbx_in_text_form(tmp_path):
    (path := tmp_path / "sail.fbx").write_text(
        "; FBX 7.4.0 project file\nFBXHeaderExtension: { FBXVersion: 7400 }\nObjects: {\n"
        'Geometry: 7, "Geometry::Sail", "Mesh" {\nVertices: *12 { a: 0,0,0,1,0,0,1,1,0,0,1,0 }\n'
        'PolygonVertexIndex: *4 { a: 0,1,2,-4 }\n}\nModel: 8, "Model::Sail", "Mesh" { }\n}\n'
        'Connections: {\nC: "OO",8,0\nC: "OO",7,8\n}\n'
    )
    with refused_before_4_5():
        assert len(pp.spawn("sail", path).parts["Sail"].data.vertices) == 4


@pytest.fixture
def folders(tmp_path):
    """Each has another model of the same name."""
    for name in "ab":
        (tmp_path / name).mkdir()
        add(name.upper())
        write_model(tmp_path / name / "model.glb")
    return tmp_path / "a", tmp_path / "b"


@pytest.mark.parametrize("is_unloaded", [False, True])
def test_save_as_keeps_a_pool_with_its_file(folders, is_unloaded):
    reopen(folders[0])
    pp.get_pool("mine", "//model.glb")
    pp.set_budget(files=0 if is_unloaded else None)
    reopen(folders[1])
    assert list(pp.spawn("neighbor", "//model.glb").parts) == ["B"]
    pp.set_budget(files=0)
    assert pp.get_pool("mine").prefab is None
    assert list(pp.spawn("mine").parts) == ["A"]


def test_first_save_keeps_a_pool_with_its_file(folders, monkeypatch):
    monkeypatch.chdir(folders[0])
    pp.get_pool("mine", "//model.glb")
    pp.set_budget(files=0)
    reopen(folders[1])
    assert list(pp.spawn("mine").parts) == ["A"]


def test_script_may_repeat_its_relative_path_after_save_as(folders, tmp_path):
    reopen(folders[0])
    pp.spawn("mine", "//model.glb")
    reopen(tmp_path)
    assert list(pp.spawn("mine", "//model.glb").parts) == ["A"]
