"""The user's own work is never lost, and what a life made goes with it."""

import bpy
import numpy as np
import pytest
from helpers import (
    add,
    add_rigid_body,
    census,
    counts,
    cube_mesh,
    key,
    make_rig,
    material,
    new_collection,
    put_aside,
    reopen,
    run_python,
    select,
    visible,
)

import prefab_pool as pp


def delete(*objects):
    select(*objects)
    bpy.ops.object.delete()


def test_child_handed_to_a_live_instance_is_kept(ship, route):
    pool = route.pool(ship)
    first, second = pool.spawn(), pool.spawn()
    gun = add("Gun", parent=first.root)
    first.recycle()
    gun.parent = second.root
    pool.spawn()
    assert (gun in visible(), gun.parent) == (True, second.root)


def in_another_scene(child):
    bpy.data.scenes.new("Other").collection.objects.link(child)


def instanced(child):
    new_collection("Kit").objects.link(child)
    holder = add("Holder", None, collection=bpy.data.scenes.new("Other").collection)
    holder.instance_type, holder.instance_collection = "COLLECTION", bpy.data.collections["Kit"]


def pointed_at(child):
    add("Camera", None).constraints.new("TRACK_TO").target = child


@pytest.mark.parametrize("use", [in_another_scene, instanced, pointed_at])
def test_child_that_serves_elsewhere_is_detached(ship, route, use):
    pool = route.pool(ship)
    shot = pool.spawn()
    use(child := add("Sculpt", parent=shot.root))
    collections = child.users_collection
    route.again(pool, shot)
    assert (child.parent, child.users_collection) == (None, collections)


def falling(prefab):
    add_rigid_body(prefab)


def keyed(prefab):
    key(prefab, "location", (1, (0, 0, 0)), (20, (0, 0, -9)))


def constrained(prefab):
    keyed(leader := add("Leader", None))
    prefab.constraints.new("COPY_LOCATION").target = leader


ENDINGS = {
    "recycle": lambda shot: shot.recycle(),
    "clear": lambda shot: pp.clear_all(),
    "seconds": lambda shot: (shot.recycle(delay=1), pp.tick(1)),
    "oldest": lambda shot: pp.spawn("pool"),
    "frames": lambda shot: (shot.recycle(frames=1), bpy.context.scene.frame_set(10)),
}


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("move", [falling, keyed, constrained])
def test_detached_child_stays_where_it_was_seen(move, ending, elsewhere):
    move(prefab := add("Crate"))
    put_aside(prefab)
    pool = pp.get_pool(
        "pool", prefab, extra_children="DETACH", max_size=1, overflow="RECYCLE_OLDEST"
    )
    home, shot = bpy.context.scene, pool.spawn((5, 0, 0))
    child = add("Sculpt", parent=shot.parts["Crate"], location=(0, 1, 1))
    for frame in range(1, 10):
        home.frame_set(frame)
    seen = child.matrix_world.copy()
    if elsewhere and ending != "frames":
        bpy.context.window.scene = bpy.data.scenes.new("Other")
    ENDINGS[ending](shot)
    home.frame_set(15)
    assert (child.parent, abs(seen.translation.z - 1) > 0.4) == (None, True)
    np.testing.assert_allclose(child.matrix_world, seen, atol=1e-4)


def test_child_stays_where_an_episode_settled():
    put_aside(crate := add_rigid_body(add("Crate")))
    with pp.episode() as episode:
        child = add("Tag", parent=pp.get_pool("c", crate, extra_children="DETACH").spawn().root)
        episode.settle(20)
        seen = child.matrix_world.translation.copy()
    assert (child.location - seen).length < 1e-4 < -seen.z


@pytest.mark.parametrize("then", ["repair", "recycle_all", "reopen", "clear", "delay"])
def test_parts_that_the_user_kept_are_the_users(ship, route, then, tmp_path):
    pool = route.pool(ship, max_size=1, overflow="ERROR")
    shot = pool.spawn((5, 0, 0), frames=2)
    shot.parts["Fin"].name = "Kept"
    add("Camera", None)["hero"] = shot.root
    delete(shot.root)
    assert (shot.alive, pp.find_instance(bpy.data.objects["Kept"])) == (False, None)
    {
        "repair": lambda: pp.audit(repair=True),
        "recycle_all": pool.recycle_all,
        "reopen": lambda: reopen(tmp_path),
        "clear": pp.clear_all,
        "delay": lambda: bpy.context.scene.frame_set(5),
    }[then]()
    pp.spawn("pool", bpy.data.objects["Hull"], location=(-9, 0, 0)).recycle()
    kept = bpy.data.objects["Kept"]
    assert len(visible()) == 6
    assert (kept.parent, kept.matrix_world.translation[:], len(kept.children)) == (
        None,
        (5, 0, 1),
        1,
    )
    assert (list(kept.keys()), pp.audit()) == ([], [])


@pytest.mark.parametrize("change", ["nothing", "new part", "modifier"])
def test_restore_keeps_what_the_user_tied_to_the_instance(ship, route, change):
    pool, group = route.pool(ship), new_collection("Heroes")
    shot, younger = pool.spawn((3, 0, 0), collection=group, lifetime=2), pool.spawn()
    shot.root.name = "Hero"
    banner = add("Banner", parent=shot.parts["Fin"])
    track = add("Camera", None).constraints.new("TRACK_TO")
    track.target = shot.parts["Tip"]
    select(shot.root)
    pp.tick(1)
    if change == "new part":
        add("Sign", parent=ship)
    elif change == "modifier":
        shot.root.modifiers.new("Array", "ARRAY")
    pp.restore(shot)
    assert (shot.root.name, shot.root.location.x, shot.root.select_get()) == ("Hero", 3, True)
    assert (banner.parent, track.target) == (shot.parts["Fin"], shot.parts["Tip"])
    assert set(group.objects) == set(shot.objects)
    assert len(shot.objects) == (4 if change == "new part" else 3)
    assert (pool.instances, pp.audit()) == ([shot, younger], [])
    pp.tick(1)
    assert not shot.alive


def own_action(shot):
    shot.root.animation_data_create().action = bpy.data.actions.new("Any name")


def own_mesh_with_keyed_shape(shot):
    shot.root.data = cube_mesh()
    shot.root.data.materials.append(material("Scratch"))
    shot.root.shape_key_add()
    key(shot.root.shape_key_add(), "value", (1, 1.0))


def child_with_data(shot):
    key(add("Tag", parent=shot.root), "location", (1, (1, 1, 1)))


def own_nodes(shot):
    tree = bpy.data.node_groups.new("Group", "GeometryNodeTree")
    shot.root.modifiers.new("Nodes", "NODES").node_group = tree


@pytest.mark.parametrize("ending", ["reuse", "trim"])
@pytest.mark.parametrize(
    "make", [own_action, own_mesh_with_keyed_shape, child_with_data, own_nodes]
)
def test_data_made_during_a_life_goes_with_it(ship, route, make, ending):
    pool = route.pool(ship, prewarm=1, extra_children="DELETE")
    pp.park()
    before = census()
    make(shot := pool.spawn())
    shot.recycle()
    if ending == "trim":
        pool.trim()
    pool.spawn()
    assert census() == before


def test_data_that_is_older_or_in_use_stays(ship, route):
    pool, older = route.pool(ship), cube_mesh("Older")
    shot = pool.spawn()
    add("Tag", older, parent=shot.root)
    add("Mine", add("Other tag", parent=shot.root).data)
    route.again(pool, shot)
    assert {"Older", "Other tag"} <= set(bpy.data.meshes.keys())


@pytest.mark.parametrize("ending", ["clear", "delete", "remove", "failing spawn"])
def test_on_recycle_ends_every_life_that_on_spawn_began(ship, ending):
    pool, living = pp.get_pool("ship", ship), set()
    pool.on_spawn(living.add)
    pool.on_recycle(living.remove)
    if ending == "failing spawn":
        pool.on_spawn(lambda _shot: 1 / 0)
        with pytest.raises(pp.PoolError, match="on_spawn"):
            pool.spawn()
    elif ending == "clear":
        pool.spawn()
        pp.clear_all()
    else:
        (delete if ending == "delete" else bpy.data.objects.remove)(pool.spawn().root)
        assert (pool.recycle_all(), counts(pool)) == (0, (0, 0))
    assert living == set()


def test_new_pool_detaches(addon, ship):
    select(ship)
    addon.new_pool()
    addon.spawn()
    sculpt = add("Sculpt", parent=bpy.context.object)
    addon.recycle()
    addon.spawn()
    assert sculpt in visible()
    assert pp.get_pool("script", ship).settings.extra_children == "DETACH"


@pytest.mark.parametrize("button", ["spawn", "trim", "clear"])
def test_button_names_the_extra_child_that_it_deletes(addon, ship, button, monkeypatch):
    shot = pp.get_pool("ship", ship, extra_children="DELETE").spawn()
    add("Sculpt", parent=shot.root)
    shot.recycle()
    reports, operator = [], getattr(bpy.types, f"PREFAB_POOL_OT_{button}")
    monkeypatch.setattr(operator, "tell", lambda _self, *report: reports.append(report))
    getattr(addon, button)()
    assert (reports[-1][0], '"Sculpt"' in reports[-1][1]) == ("WARNING", True)


@pytest.mark.parametrize("link", [False, True])
def test_loading_a_file_leaves_what_the_user_linked_from_it(ship, link, tmp_path):
    path = str(tmp_path / "kit.blend")
    bpy.context.scene.name = "Set"
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_source, target):
        target.scenes = ["Set"]
    bpy.context.scene.background_set = linked = target.scenes[0]
    before = census()
    pp.spawn("ship", path, link=link)
    pp.clear_all()
    assert (bpy.context.scene.background_set, len(linked.objects)) == (linked, 3)
    assert census() == before


def test_checksum_of_data_that_was_just_loaded_does_not_crash(ship, tmp_path, monkeypatch):
    make_rig()
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "kit.blend")))
    monkeypatch.setenv("MALLOC_PERTURB_", "165")
    code = """
        import bpy, sys, prefab_pool as pp
        with bpy.data.libraries.load(sys.argv[1], link=True) as (source, target):
            target.scenes = source.scenes
        print(len(pp.spawn("ship", sys.argv[1]).parts), "parts")
    """
    assert "5 parts" in run_python(code, path).stdout


@pytest.mark.parametrize("ending", ["spawn", "trim"])
@pytest.mark.parametrize("use", [pointed_at, lambda obj: setattr(bpy.context.scene, "camera", obj)])
def test_hidden_child_that_was_put_to_use_since_is_kept(ship, use, ending):
    pool = pp.get_pool("ship", ship)
    shot = pool.spawn()
    camera = add("Eye", bpy.data.cameras.new("Eye"), shot.root)
    shot.recycle()
    use(camera)
    getattr(pool, ending)()
    assert (camera in visible(), camera.parent) == (True, None)
