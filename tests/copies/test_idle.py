"""Idle means absent, on every route and whoever looks."""

import bpy
import pytest
from helpers import (
    add,
    add_rigid_body,
    counts,
    differing,
    new_collection,
    pixels,
    put_aside,
    render,
    run_python,
    set_up_render,
    visible,
)

import prefab_pool as pp

EXPORTERS = {
    "x.gltf": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE"),
    "x.fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "x.usda": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "x.obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    "x.abc": lambda path: bpy.ops.wm.alembic_export(filepath=path, end=1),
}


@pytest.mark.parametrize("name", EXPORTERS)
def test_idle_instance_is_not_exported(ship, route, name, tmp_path):
    pp.generate_offline_data(ship)
    pool = route.pool(ship)
    live, idle = pool.spawn(), pool.spawn(parent=add("Mount"))
    live.root.name = "LiveOne"
    for obj in idle.objects:
        obj.name = "IdleOne"
    with route.block():
        idle.recycle()
        if route.warm and name != "x.obj":
            pp.park()
        EXPORTERS[name](str(tmp_path / name))
    content = (tmp_path / name).read_bytes()
    assert b"LiveOne" in content
    assert b"IdleOne" not in content
    assert b"checksum" not in content


def test_idle_instance_is_not_in_new_view_layers_or_scenes(ship, route):
    shot = route.pool(ship).spawn()
    objects = shot.objects
    shot.recycle()
    layer = bpy.context.scene.view_layers.new("New")
    bpy.ops.scene.new(type="LINK_COPY")
    layer.update()
    assert {item.object.original for item in layer.depsgraph.object_instances}.isdisjoint(objects)
    assert visible().isdisjoint(objects)


def test_recycled_camera_is_no_longer_the_scenes(route):
    pool = route.pool(add("Camera", bpy.data.cameras.new("Camera")))
    shot = pool.spawn()
    bpy.context.scene.camera = shot.root
    route.again(pool, shot)
    assert bpy.context.scene.camera is None


def test_instance_recycled_with_a_parent_comes_out_without(ship, route):
    pool, mount = route.pool(ship), add("Mount")
    assert route.again(pool, pool.spawn(parent=mount)).root.parent is None


def test_idle_rigid_body_does_not_collide(route):
    floor = add_rigid_body(add("Floor"), "PASSIVE")
    pool = route.pool(floor, prewarm=2)
    put_aside(floor)
    ball = add_rigid_body(add("Ball", location=(0, 0, 2)))

    def height():
        for frame in range(1, 30):
            bpy.context.scene.frame_set(frame)
        return ball.matrix_world.translation.z

    shot = pool.spawn()
    assert height() == pytest.approx(1, abs=0.1)
    with route.block():
        shot.recycle()
        assert height() < 0
    pool.spawn()
    assert height() == pytest.approx(1, abs=0.1)


@pytest.fixture
def stage(ship):
    put_aside(ship)
    set_up_render(distance=6, persistent=True)
    return ship


def test_batch_never_moves_what_it_reuses(ship):
    pool = pp.get_pool("ship", ship)
    shots = pool.spawn_many([(0, 0, 0)] * 3)
    graph = bpy.context.evaluated_depsgraph_get()
    with pp.batch():
        for shot in shots:
            shot.recycle()
            pool.spawn(location=(1, 0, 0))
    assert not graph.id_type_updated("SCENE"), "the graph would be rebuilt"


def test_warm_pool_rebuilds_nothing_when_the_population_changes(ship):
    pool = pp.get_pool("ship", ship, warm=True, prewarm=3)
    graph = bpy.context.evaluated_depsgraph_get()
    for step, shown in ((pool.spawn, 6), (pool.spawn, 9), (pool.recycle_all, 3)):
        step()
        assert not graph.id_type_updated("SCENE"), "the graph would be rebuilt"
        assert len(visible()) == shown


def test_exception_inside_nested_batches(ship):
    pool = pp.get_pool("ship", ship)
    pool.spawn_many([(0, 0, 0)] * 2)

    def work():
        with pp.batch(), pp.batch():
            pool.recycle_all()
            pool.spawn()
            raise KeyError

    with pytest.raises(KeyError):
        work()
    assert counts(pool) == (1, 1)
    assert len(bpy.context.scene.objects) == 6


def test_render_update_and_save_inside_a_batch(stage, tmp_path):
    pool = pp.get_pool("ship", stage)
    with pp.batch():
        pool.spawn().recycle()
        assert not render(tmp_path)[..., 3].any()
        pool.spawn().recycle()
        bpy.context.view_layer.update()
        assert len(bpy.context.scene.objects) == 1
        pool.spawn().recycle()
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "inside.blend"))
        pool.spawn()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "inside.blend"))
    assert (len(bpy.context.scene.objects), counts(pp.get_pool("ship"))) == (1, (0, 1))


@pytest.mark.parametrize("evaluate", [False, True])
@pytest.mark.parametrize("existing", [False, True])
def test_child_attached_inside_a_batch_is_gone_at_reuse(ship, evaluate, existing):
    pool = pp.get_pool("ship", ship, extra_children="DELETE")
    first, second = pool.spawn(), pool.spawn()
    child = add("Sticker") if existing else None
    bpy.context.view_layer.update()
    with pp.batch():
        first.recycle()
        pool.spawn()
        (child or add("Sticker")).parent = second.root
        if evaluate:
            bpy.context.view_layer.update()
        second.recycle()
        assert len(pool.spawn().root.children) == 1
    assert "Sticker" not in bpy.data.objects


def test_part_moved_to_another_collection_comes_back(ship, route):
    pool = route.pool(ship)
    shot = pool.spawn()
    fin = shot.parts["Fin"]
    new_collection("Elsewhere").objects.link(fin)
    bpy.context.scene.collection.objects.unlink(fin)
    route.again(pool, shot)
    assert fin.users_collection == (bpy.context.scene.collection,)


def test_warm_instance_returns_after_an_unrelated_rebuild(stage, tmp_path):
    pool = pp.get_pool("ship", stage, warm=True)
    shot = pool.spawn()
    fresh = render(tmp_path)
    shot.recycle()
    assert not render(tmp_path)[..., 3].any()
    add("Unrelated", None)
    assert not render(tmp_path)[..., 3].any()
    pool.spawn()
    assert differing(render(tmp_path), fresh) == 0


def test_warm_file_renders_without_the_addon_or_scripts(stage, tmp_path):
    pool = pp.get_pool("ship", stage, warm=True)
    pool.spawn()
    expected = render(tmp_path)
    pool.spawn(location=(-2, 0, 0)).recycle()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "warm.blend"))
    (tmp_path / "render.png").unlink()
    code = """
        import bpy
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
        bpy.ops.render.render(write_still=True)
    """
    run_python(code, tmp_path / "warm.blend")
    assert differing(pixels(tmp_path / "render.png"), expected) == 0


def test_pool_can_stop_being_warm(ship):
    pool = pp.get_pool("ship", ship, warm=True, prewarm=2)
    pool.spawn()
    bpy.context.view_layer.update()
    pp.get_pool("ship", warm=False)
    assert len(bpy.context.scene.objects) == 6
    shot = pool.spawn()
    assert set(shot.objects) <= visible()
    assert not (shot.root.animation_data and shot.root.animation_data.drivers)


def test_ray_misses_an_instance_recycled_inside_a_batch(ship):
    put_aside(ship)
    shot = pp.spawn("ship", ship)

    def hits():
        graph = bpy.context.evaluated_depsgraph_get()
        return bpy.context.scene.ray_cast(graph, (0, 0, 9), (0, 0, -1))[0]

    with pp.batch():
        assert hits()
        shot.recycle()
        assert not hits()


def test_recycled_camera_is_no_longer_a_markers(route):
    shot = route.pool(add("Camera", bpy.data.cameras.new("Camera"))).spawn()
    marker = bpy.context.scene.timeline_markers.new("Cut")
    marker.camera = shot.root
    route.again(pp.get_pool("pool"), shot)
    assert marker.camera is None


@pytest.mark.parametrize("nested", [False, True])
def test_rigid_body_starts_at_its_spawn_and_not_where_the_last_life_was(route, nested):
    holder = add("Holder", None) if nested else None
    ball = add_rigid_body(add("Ball", parent=holder))
    put_aside(*filter(None, (holder, ball)))
    pool, scene = route.pool(holder or ball), bpy.context.scene

    def play(body):
        for frame in (1, 2, 3):
            scene.frame_set(frame)
        return body.matrix_world.translation.x

    shot = pool.spawn((-10, 0, 0))
    for x in range(10, 100, 10):
        shot = route.again(pool, shot, location=(x, 0, 0))
        found = play(shot.parts["Ball"])
        # Blender's threads can start a body without its parent, at 0, where no life was.
        if nested and found == 0:
            scene.rigidbody_world.time_scale = 1
            found = play(shot.parts["Ball"])
        assert found == pytest.approx(x, abs=0.01)
