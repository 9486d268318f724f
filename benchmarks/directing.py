"""A volley from a crowd, and a scatter with a spacing beside Blender's Poisson disk."""

from functools import partial
from itertools import pairwise

import bpy
import numpy as np
from measure import Figures, cpu_time, in_turns, new_file

import prefab_pool as pp
from prefab_pool.pool.editor import sample

ARCHERS, LIFE, DELAY = 200, 110, 12
MEMBERS, SPACING = 50_000, 0.6


def _volley(count: int, output: str, shares: list[float]) -> list[float]:
    """Animated archers on a floor fire at a cube of 2 m, which drives past 60 m away."""
    new_file()
    bpy.ops.mesh.primitive_plane_add(size=500)
    bpy.context.object.modifiers.new("Collision", "COLLISION")
    bpy.ops.mesh.primitive_cube_add(location=(-15, -60, 1))
    target = bpy.context.object
    target.keyframe_insert("location", frame=1)
    target.location.x = 15
    target.keyframe_insert("location", frame=LIFE)
    bpy.ops.mesh.primitive_cone_add(radius1=0.02, depth=0.8, location=(0, 0, -5))
    pp.get_pool("arrow", bpy.context.object)
    archers = pp.get_pool("archer", sample.build())
    members = {"output": "CROWD", "action": "Idle", "loop": True}
    bpy.ops.prefab_pool.spawn(key="archer", placement="SCATTER", count=count, **members)
    bpy.ops.prefab_pool.add_emitter(key="arrow")
    emitter = bpy.context.object.prefab_pool_emitter
    emitter.mode, emitter.count, emitter.life, emitter.delay = "BURST", count, LIFE, DELAY
    emitter.emit_from, emitter.source = "POINTS", archers.crowds[0].object
    emitter.offset, emitter.target, emitter.speed, emitter.drag = (0, 0, 1.4), target, 42, 0.1
    emitter.align, emitter.collision, emitter.output = True, "STICK", output
    time = cpu_time(bpy.ops.prefab_pool.bake)
    bpy.context.scene.frame_set(LIFE)
    shown = bpy.context.evaluated_depsgraph_get().object_instances
    arrows = np.array([i.matrix_world.translation[:] for i in shown if "Cone." in i.object.name])
    assert len(arrows) == count, "the shot shows the wrong population"
    shares.append(100 * (abs(arrows - target.location).max(axis=1) < 1.01).mean())
    return [time]


def volley() -> Figures:
    """200 archers of a crowd fire at a moving target, and the arrows stick."""
    pp.register()
    cases = {"objects": (ARCHERS, "OBJECTS"), "crowd": (ARCHERS, "CROWD")}
    cases["crowd, ten times as many"] = 10 * ARCHERS, "CROWD"
    shares: dict[str, list[float]] = {name: [] for name in cases}
    times = in_turns({name: partial(_volley, *cases[name], shares[name]) for name in cases})
    for name, value in times.items():
        yield f"{name}: bake, ms", value
        yield f"{name}: stuck in the target, %", np.array(shares[name])
    pp.unregister()


def _field(count: int) -> bpy.types.Object:
    """Return a square with a square metre for each."""
    new_file()
    bpy.ops.mesh.primitive_grid_add(size=count**0.5, x_subdivisions=100, y_subdivisions=100)
    return bpy.context.object


def _spawn_many(count: int) -> list[float]:
    field = _field(count)
    bpy.ops.mesh.primitive_cube_add(size=0.5)
    pp.get_pool("box", bpy.context.object)
    bpy.context.object.select_set(False)
    field.select_set(True)
    options = {"placement": "SURFACE", "output": "CROWD", "count": count, "spacing": SPACING}
    return [cpu_time(partial(bpy.ops.prefab_pool.spawn, **options))]


def _poisson_disk(count: int) -> list[float]:
    field, tree = _field(count), bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "DistributePointsOnFaces", "PointsToVertices"
    scatter, vertices = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    scatter.distribute_method = "POISSON"
    scatter.inputs["Distance Min"].default_value = SPACING
    # It takes no count. This density gives about as many.
    scatter.inputs["Density Max"].default_value = 2.25
    chain = [tree.nodes.new("NodeGroupInput"), scatter, vertices, tree.nodes.new("NodeGroupOutput")]
    for first, second in pairwise(chain):
        tree.links.new(first.outputs[0], second.inputs[0])
    field.modifiers.new("Scatter", "NODES").node_group = tree
    time = cpu_time(bpy.context.view_layer.update)
    found = len(field.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices)
    assert 0.9 < found / count < 1.1, f"the nodes scatter {found}"
    return [time]


def against_poisson_disk() -> Figures:
    """50,000 members on a surface, 0.6 m apart."""
    pp.register()
    times = in_turns(
        {
            "nodes": partial(_poisson_disk, MEMBERS),
            "Spawn Many": partial(_spawn_many, MEMBERS),
            "ten times as many": partial(_spawn_many, 10 * MEMBERS),
        }
    )
    for who, value in times.items():
        yield f"{who}, ms", value
    yield "Spawn Many, in times of the nodes", times["Spawn Many"] / times["nodes"]
    yield "ten times as many, ratio", times["ten times as many"] / times["Spawn Many"]
    pp.unregister()
