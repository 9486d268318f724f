"""A recycle cannot be told from a deletion."""

import bpy
import pytest
from helpers import add, add_rigid_body, counts, drive, geometry, new_collection, put_aside, select

import prefab_pool as pp


def constraint(target):
    made = add("Hat").constraints.new("COPY_LOCATION")
    made.target = target
    return lambda: made.target


def boolean(target):
    made = add("Wall").modifiers.new("Cut", "BOOLEAN")
    made.object = target
    return lambda: made.object


def driver(target):
    drive(
        lamp := add("Lamp", bpy.data.lights.new("Lamp", "POINT")).data, "energy", target, "scale.x"
    )
    return lambda: lamp.animation_data.drivers[0].driver.variables[0].targets[0].id


def focus(target):
    camera = add("Camera", bpy.data.cameras.new("Camera")).data
    camera.dof.focus_object = target
    return lambda: camera.dof.focus_object


def object_info(target):
    tree = bpy.data.node_groups.new("Group", "GeometryNodeTree")
    socket = tree.nodes.new("GeometryNodeObjectInfo").inputs[0]
    socket.default_value = target
    return lambda: socket.default_value


def scene_property(target):
    bpy.context.scene["shot"] = {"hero": target}
    return lambda: bpy.context.scene["shot"]["hero"]


def particle_object(target):
    settings = bpy.data.particles.new("Rain")
    settings.instance_object = target
    return lambda: settings.instance_object


def other_instance(target):
    made = pp.spawn("pool").root.constraints.new("TRACK_TO")
    made.target = target
    return lambda: made.target


REFERENCES = [
    constraint,
    boolean,
    driver,
    focus,
    object_info,
    scene_property,
    particle_object,
    other_instance,
]


@pytest.mark.parametrize("ending", ["recycle", "frames"])
@pytest.mark.parametrize("refer", REFERENCES)
def test_reference_ends_with_the_life(ship, route, refer, ending):
    pool = route.pool(ship)
    shot = pool.spawn((5, 0, 0), frames=2)
    objects, read = shot.objects, refer(shot.parts["Fin"])
    with route.block():
        shot.recycle() if ending == "recycle" else bpy.context.scene.frame_set(3)
        bpy.context.view_layer.update()
        assert read() is None
        assert pool.spawn().objects == objects
    assert read() is None


def test_reference_that_cannot_be_cleared_has_the_instance_deleted(ship, route):
    pool = route.pool(ship)
    shot = pool.spawn()
    tree = bpy.data.node_groups.new("Group", "GeometryNodeTree")
    socket = tree.interface.new_socket("Target", socket_type="NodeSocketObject")
    socket.default_value = shot.root
    assert route.again(pool, shot).alive
    assert (socket.default_value, counts(pool), len(bpy.data.objects)) == (None, (1, 0), 6)


def test_reference_made_while_it_was_idle_does_not_reach_the_next_life(ship, route):
    pool = route.pool(ship)
    shot = pool.spawn()
    root = shot.root
    shot.recycle()
    read = constraint(root)
    pool.spawn()
    assert read() is None


def fallen(ball, frames=20):
    for frame in range(1, frames):
        bpy.context.scene.frame_set(frame)
    return ball.matrix_world.translation.copy()


@pytest.mark.parametrize("ending", ["recycle", "frames"])
def test_idle_wind_does_not_blow(route, ending):
    bpy.ops.object.effector_add(type="WIND", rotation=(0, 1.57, 0))
    put_aside(wind := bpy.context.object)
    wind.field.strength = 500
    ball = add_rigid_body(add("Ball", location=(1, 0, 0)))
    shot = route.pool(wind).spawn(frames=30)
    assert fallen(ball).x > 2
    shot.recycle() if ending == "recycle" else bpy.context.scene.frame_set(40)
    # Blender keeps the cached fall after a deletion too.
    bpy.context.scene.rigidbody_world.time_scale = 1
    assert fallen(ball).x == pytest.approx(1)


def test_body_that_a_delay_has_hidden_does_not_collide():
    put_aside(floor := add_rigid_body(add("Floor"), "PASSIVE"))
    ball = add_rigid_body(add("Ball", location=(0, 0, 2)))
    pp.spawn("floor", floor, frames=1)
    assert fallen(ball, 30).z < 0
    pp.spawn("floor")
    assert fallen(ball, 30).z == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("ending", ["recycle", "frames"])
def test_idle_instance_does_not_cut_from_a_boolean_collection(route, ending):
    put_aside(cutter := add("Cutter"))
    cutters, wall = new_collection("Cutters"), add("Wall")
    cutters.children.link(inner := bpy.data.collections.new("Inner"))
    modifier = wall.modifiers.new("Cut", "BOOLEAN")
    modifier.operand_type, modifier.collection = "COLLECTION", cutters
    shot = route.pool(cutter).spawn((0.5, 0.5, 0.5), collection=inner, frames=2)
    assert len(geometry([wall])) > 8
    shot.recycle() if ending == "recycle" else bpy.context.scene.frame_set(3)
    assert len(geometry([wall])) == 8


def test_warm_instance_is_no_child_of_its_last_parent(ship):
    mount = add("Mount")
    pp.get_pool("ship", ship, warm=True).spawn(parent=mount).recycle()
    assert mount.children == ()


@pytest.mark.parametrize("part", ["Hull", "Tip"])
@pytest.mark.parametrize("refer", [constraint, boolean, scene_property])
def test_part_deleted_with_x_lets_go_at_once(ship, refer, part):
    shot = pp.spawn("ship", ship)
    read = refer(shot.parts[part])
    select(shot.parts[part])
    bpy.ops.object.delete()
    assert read() is None


@pytest.mark.parametrize("then", ["recycle", "restore"])
def test_driver_that_reads_the_light_of_an_instance(route, then):
    pool = route.pool(lamp := add("Lamp", bpy.data.lights.new("Lamp", "POINT")))
    shot = pool.spawn()
    target = add("Meter").driver_add("pass_index").driver.variables.new().targets[0]
    target.id_type, target.id = "LIGHT", shot.root.data
    if then == "recycle":
        route.again(pool, shot)
        assert (target.id, pool.stats.created) == (None, 1)
    else:
        add("Shade", parent=lamp)
        pp.restore(shot)
        assert target.id == shot.root.data


def test_list_of_objects_on_a_scene(ship):
    shot = pp.spawn("ship", ship)
    bpy.context.scene["cast"] = [ship, shot.root]
    shot.recycle()
    assert bpy.context.scene["cast"] == [ship]
