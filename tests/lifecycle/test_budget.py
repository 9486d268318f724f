import shutil

import bpy
import numpy as np
import pytest
from helpers import (
    WRITERS,
    add,
    assert_same,
    census,
    counts,
    differing,
    geometry,
    make_ship,
    material,
    render,
    reopen,
    run_python,
    set_up_render,
    shape,
    write_model,
)
from model_files import PLAIN_SAMPLES, SIMULATED_SAMPLES
from PIL import Image

import prefab_pool as pp


def write(path, color=(255, 0, 0), texture=None, names=None):
    """A textured ship. All have the same names, as the models of a library often do."""
    texture = texture or path.with_suffix(".png")
    Image.new("RGB", (4, 4), color).save(texture)
    hull = make_ship()
    hull.data.uv_layers.new()
    parts = hull, *hull.children_recursive
    if names:
        parts[2].parent = hull
        for obj, name in zip(parts * 2, ("1", "2", "3", *names), strict=True):
            obj.name = name
    tree = hull.data.materials[0].node_tree
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(texture))
    tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return write_model(path)


@pytest.fixture
def paths(tmp_path):
    return [write(tmp_path / f"{key}.glb", (80 * n, 0, 0)) for n, key in enumerate("abc")]


def use(path, **options):
    pp.spawn(path.stem, path, location=(3, 4, 5), **options).recycle()


def loaded():
    return "".join(pool.key for pool in pp.all_pools() if pool.prefab)


def data():
    """Without the records and the cache."""
    found = census()
    found["collections"] -= "Prefab Pool Cache" in bpy.data.collections
    del found["texts"]
    return +found


@pytest.mark.parametrize("settings", [{}, {"size": 2, "physics": True}, {"copy_data": True}])
@pytest.mark.parametrize("suffix", WRITERS)
def test_unloading_frees_all_and_the_next_spawn_is_the_same(suffix, settings, route, tmp_path):
    path = write(tmp_path / f"ship.{suffix}")
    add("Mine")
    if settings.get("physics"):
        bpy.ops.rigidbody.world_add()
        bpy.context.scene.rigidbody_world.collection = bpy.data.collections.new("Bodies")
    before, seen = data(), []
    pool = route.pool(path, **settings)
    pool.on_spawn(seen.append)
    pp.set_budget(files=0)
    shapes = []
    for _round in range(3):
        with route.block(), pool.lease((3, 4, 5), (1, 0, 0), 2) as shot:
            shapes.append((sorted(shot.parts), shape(shot)))
            assert bpy.data.images
        assert (data(), pool.prefab, counts(pool), pp.audit()) == (before, None, (0, 0), [])
    for names, points in shapes[1:]:
        assert names == shapes[0][0]
        assert_same(points, shapes[0][1])
    assert (len(seen), pool.settings) == (3, pp.Settings(warm=route.warm, **settings))
    pp.clear_all()
    pp.set_budget()
    assert census() == before


@pytest.mark.parametrize("name", PLAIN_SAMPLES + SIMULATED_SAMPLES)
def test_model_files_are_unloaded_after_playing_and_reopening(prefabs, name, tmp_path):
    pp.spawn("real", prefabs / name, location=(1, 2, 3), color=(1, 0, 0))
    pp.spawn("real", phase=2, loop=True)
    for frame in (2, 3):
        bpy.context.scene.frame_set(frame)
    reopen(tmp_path)
    pp.get_pool("real").recycle_all()
    pp.set_budget(files=0)
    assert census().keys().isdisjoint({"objects", "meshes", "materials", "images", "actions"})


def test_linked_file_goes_with_its_library(tmp_path):
    path, before = write(tmp_path / "a.blend"), data()
    pp.set_budget(files=0)
    for _round in range(2):
        shot = pp.spawn("a", path, link=True)
        assert shot.root.data.library
        shot.recycle()
        assert data() == before


def test_least_recently_used_goes_first_also_after_reopening(paths, tmp_path):
    a, b, c = paths
    pp.set_budget(files=2)
    for path in (a, b, a):
        use(path)
    reopen(tmp_path)
    use(c)
    assert loaded() == "ac"
    reopen(tmp_path)
    pp.spawn("b").recycle()
    assert (loaded(), len(bpy.data.images)) == ("bc", 2)
    pp.set_budget()
    use(a)
    assert loaded() == "abc"


def test_pools_of_one_file_count_once_and_go_together(paths):
    a, b, _c = paths
    pp.set_budget(files=1)
    fin = pp.get_pool("f", a, name="Fin")
    use(a)
    assert loaded() == "af"
    use(b)
    assert loaded() == "b"
    assert set(fin.spawn().parts) == {"Fin", "Tip"}
    use(a)
    assert (loaded(), len(bpy.data.images)) == ("af", 1)


def test_episodes_in_one_batch_keep_to_the_budget(paths):
    pp.set_budget(files=1)
    with pp.batch():
        for path in paths:
            with pp.episode():
                pp.spawn(path.stem, path)
            assert (loaded(), len(bpy.data.meshes)) == (path.stem, 3)


def test_idle_limit_holds_across_pools(ship):
    old, new = pp.get_pool("old", ship, prewarm=4), pp.get_pool("new", add("Rock"), prewarm=3)
    destroyed = []
    old.on_destroy(destroyed.append)
    pp.set_budget(idle=5)
    assert (counts(old), counts(new), len(destroyed)) == ((0, 2), (0, 3), 2)
    old.spawn_many(np.zeros((6, 3)))
    assert (counts(old), counts(new)) == ((6, 0), (0, 3))
    old.recycle_all()
    assert (counts(old), counts(new)) == ((0, 5), (0, 0))
    assert len(bpy.data.objects) == 4 + 5 * 3


def hull(pool):
    return next(obj for obj in (pool.prefab, *pool.prefab.children) if obj.data)


def paint(pool):
    return hull(pool).data.materials[0]


def in_another_scene(pool):
    pool.spawn(collection=bpy.data.scenes.new("Other").collection)


def bake(pool, **options):
    take = pp.Take("shot")
    take.spawn(pool, 1, 5, location=(1, 2, 3))
    take.bake(**options)
    return take


def own_material(pool):
    mine = material("Mine")
    mine.node_tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images[0]
    add("Mine").data.materials.append(mine)


USES = {
    "live": lambda pool: pool.spawn(),
    "other scene": in_another_scene,
    "kept": lambda pool: pool.spawn().keep(),
    "crowd": lambda pool: pool.crowd().spawn([(1, 2, 3)]),
    "bake": bake,
    "crowd bake": lambda pool: bake(pool, crowd=True),
    "mesh": lambda pool: add("Mine", hull(pool).data),
    "image": own_material,
    "placed": lambda pool: bpy.context.scene.collection.objects.link(pool.prefab),
    "child": lambda pool: add("Mine", parent=pool.prefab),
    "fake user": lambda pool: setattr(paint(pool), "use_fake_user", True),
    "generated": lambda pool: pp.generate_offline_data(pool.prefab),
    "moved": lambda pool: setattr(hull(pool), "location", (0, 0, 1)),
    "modifier": lambda pool: hull(pool).modifiers.new("Bevel", "BEVEL"),
    "property": lambda pool: hull(pool).__setitem__("category_id", 3),
    "vertex": lambda pool: setattr(hull(pool).data.vertices[0], "co", (9, 9, 9)),
    "node": lambda pool: setattr(
        paint(pool).node_tree.nodes["Principled BSDF"].inputs["Roughness"], "default_value", 0.1
    ),
    "painted": lambda pool: bpy.data.images[0].pixels.foreach_set([0.5] * 64),
    "part removed": lambda pool: bpy.data.objects.remove(bpy.data.objects["Tip"]),
}


@pytest.mark.parametrize("how", USES)
def test_file_that_is_used_or_edited_stays(paths, how):
    a, b, c = paths
    USES[how](pp.get_pool("a", a))
    before, points = data(), geometry(bpy.context.scene.objects)
    pp.set_budget(files=0)
    use(b)
    use(c)
    assert (loaded(), data()) == ("a", before)
    np.testing.assert_array_equal(geometry(bpy.context.scene.objects), points)


def test_file_goes_once_the_user_has_let_go_of_it(paths):
    pp.set_budget(files=0)
    kept = pp.spawn("a", paths[0]).keep()
    bpy.data.batch_remove([*kept, *pp.spawn("b", paths[1]).objects])
    use(paths[2])
    assert (loaded(), len(bpy.data.meshes)) == ("", 0)


def test_what_a_life_left_behind_goes_too(paths):
    before = data()
    pp.set_budget(files=0)
    shot = pp.get_pool("a", paths[0], extra_children="DELETE").spawn()
    slot = shot.parts["Hull"].material_slots[0]
    tinted = slot.material.copy()
    slot.link, slot.material = "OBJECT", tinted
    add("Flag", shot.parts["Tip"].data, parent=shot.root)
    shot.recycle()
    assert data() == before


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_image_that_two_files_share_goes_with_the_last(tmp_path, order):
    files = [write(tmp_path / f"{key}.obj", texture=tmp_path / "both.png") for key in "ab"]
    before = data()
    shots = {path.stem: pp.spawn(path.stem, path) for path in files}
    pp.set_budget(files=0)
    shots[order[0]].recycle()
    nodes = shots[order[1]].parts["Hull"].data.materials[0].node_tree.nodes
    assert (loaded(), nodes["Image Texture"].image.size[:]) == (order[1], (4, 4))
    shots[order[1]].recycle()
    assert data() == before


@pytest.mark.parametrize("how", ["live", "crowd", "bake", "crowd bake"])
def test_every_use_loads_the_file_again(paths, how):
    found = []
    for files in (None, 0):
        bpy.ops.wm.read_homefile(use_empty=True)
        pool = pp.get_pool("a", paths[0], size=4)
        pp.set_budget(files=files)
        assert (pool.prefab is None) == (files == 0)
        USES[how](pool)
        found.append(geometry(bpy.context.scene.objects))
    assert_same(*found)


def test_questions_and_prewarming_load_it_too(prefabs):
    pool = pp.get_pool("walker", prefabs / "walker.glb")
    answers = pool.clips, pool.bounds
    pp.set_budget(files=0)
    assert (pool.clips, pool.bounds) == answers
    assert (pool.update_instances(), pool.prefab) == (0, None)
    pp.set_budget(files=1)
    assert (pool.prewarm(2), counts(pool)) == (2, (0, 2))


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("suffix", [".glb", ".obj", ".blend", ".fbx"])
def test_scene_is_the_same_whatever_was_unloaded(tmp_path, suffix, persistent):
    names = [("Hull", "Hull.001", "Tip"), ("Hull.001", "Hull.005", "Hull"), ("A", "Tip", "Tip 2")]
    files = [
        write(tmp_path / f"{number}{suffix}", (255, 120 * number, 0), names=own)
        for number, own in enumerate(names)
    ]

    def scene_of(seed):
        with pp.episode(seed) as episode:
            for number, path in enumerate(episode.random.sample(files, 2)):
                turn = (0, 0, episode.random.random())
                pp.spawn(path.name, path, location=(number * 3 - 2, 0, 0), rotation=turn)
            named = [[obj.name for obj in shot.objects] for shot in episode.instances]
            return named, episode.manifest(), render(tmp_path)

    found = []
    for files_kept, seeds in ((None, (0, 1, 5)), (0, (5, 0, 1)), (2, (1, 5, 1, 0))):
        bpy.ops.wm.read_homefile(use_empty=True)
        set_up_render(persistent=persistent)
        pp.set_budget(files=files_kept)
        found.append({seed: scene_of(seed) for seed in seeds})
    for other in found[1:]:
        for seed, (named, labels, pixels) in found[0].items():
            assert (other[seed][:2], differing(other[seed][2], pixels)) == ((named, labels), 0)
    assert differing(found[0][0][2], found[0][1][2])


def test_load_leaves_the_names_of_others_alone(paths):
    add("Tip")
    pp.spawn("a", paths[0])
    pp.get_pool("a").prewarm(2)
    names = {obj: obj.name for obj in bpy.data.objects}
    paths[2].write_bytes(b"glTF")
    with pytest.raises(pp.PoolError, match="cannot be read"):
        pp.get_pool("c", paths[2])
    assert set(pp.spawn("b", paths[1]).parts) == {"Hull", "Fin", "Tip"}
    assert {obj: obj.name for obj in names} == names
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (len(names) + 6, 7)


def test_file_that_is_not_on_the_disk_stays(paths):
    use(paths[0])
    paths[0].unlink()
    pp.set_budget(files=0)
    assert pp.spawn("a").alive


def test_file_that_went_missing_is_named_and_can_be_replaced(paths):
    a, b, _c = paths
    pp.set_budget(files=0)
    use(a)
    with pytest.raises(pp.PoolError, match=r'in use for the prefab "a\.glb"'):
        pp.get_pool("a", b)
    moved, before = a.rename(a.with_name("moved.glb")), census()
    with pytest.raises(pp.PoolError, match=r"a\.glb.* not there"):
        pp.spawn("a")
    assert census() == before
    assert ["not there" in finding.message for finding in pp.audit(repair=True)] == [True]
    assert pp.spawn("a", moved).alive
    assert pp.audit() == []


def test_unloaded_file_is_found_in_a_moved_project(tmp_path):
    (tmp_path / "old").mkdir()
    write(tmp_path / "old" / "a.glb")
    reopen(tmp_path / "old")
    pp.get_pool("a", "//a.glb")
    pp.set_budget(files=0)
    bpy.ops.wm.save_mainfile()
    shutil.move(tmp_path / "old", tmp_path / "new")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "new" / "saved.blend"))
    for _round in range(2):
        pp.spawn("a").recycle()
    assert (loaded(), pp.audit()) == ("", [])


def test_hook_that_fails_or_spawns_while_a_file_goes(paths):
    a, b = (pp.get_pool(path.stem, path, prewarm=1) for path in paths[:2])
    a.on_destroy(lambda _shot: 1 / 0)
    b.on_destroy(lambda _shot: b.instances or b.spawn())
    with pytest.raises(pp.PoolError, match="ZeroDivision"):
        pp.set_budget(files=0)
    assert (loaded(), len(shape(b.instances[0])) > 0, pp.audit()) == ("b", True, [])


@pytest.mark.parametrize("wrong", [{"files": -1}, {"idle": 1.5}, {"files": "3"}, {"idle": True}])
def test_bad_budget_changes_nothing(paths, wrong):
    pp.set_budget(files=0)
    with pytest.raises(pp.PoolError, match="whole number"):
        pp.set_budget(**wrong)
    use(paths[0])
    assert loaded() == ""


def test_damaged_budget_is_reported_and_removed(paths, tmp_path):
    pp.set_budget(files=0)
    bpy.data.texts[0]["prefab_pool_budget"]["files"] = "many"
    reopen(tmp_path)
    use(paths[0])
    assert ["budget" in finding.message for finding in pp.audit(repair=True)] == [True]
    assert (loaded(), pp.audit()) == ("a", [])


@pytest.mark.parametrize("kinds", [["objects"], ["meshes"], ["objects", "collections"]])
@pytest.mark.parametrize("suffix", [".glb", ".obj", ".blend"])
def test_prefab_that_a_script_deleted_is_loaded_again(tmp_path, suffix, kinds, route):
    pool, found = route.pool(write(tmp_path / f"a{suffix}"), size=2), []
    for _round in range(3):
        pool.prewarm(2)
        with route.block():
            points = shape(pool.spawn((1, 2, 3)))
        found.append((points, len(bpy.data.meshes), len(bpy.data.images), len(bpy.data.texts)))
        for kind in kinds:
            bpy.data.batch_remove(getattr(bpy.data, kind))
    for points, *sizes in found[1:]:
        assert_same(points, found[0][0])
        assert sizes == list(found[0][1:])


def test_undo_across_unloading_and_loading(paths):
    code = """
        import bpy, prefab_pool as pp
        from helpers import shape

        def loaded():
            return "".join(pool.key for pool in pp.all_pools() if pool.prefab)

        bpy.ops.wm.read_homefile(use_empty=True)
        pp.set_budget(files=1)
        bpy.ops.ed.undo_push()
        for key, path in zip("aba", sys.argv[1:] * 2):
            pp.spawn(key, path).recycle()
            bpy.ops.ed.undo_push()
        for step, expected in (("undo", "b"), ("undo", "a"), ("redo", "b")):
            getattr(bpy.ops.ed, step)()
            assert (loaded(), pp.audit()) == (expected, [])
        with pp.get_pool("a").lease() as shot:
            assert len(shape(shot))
        assert (loaded(), len(bpy.data.images)) == ("a", 1)
    """
    run_python(code, *paths[:2])
