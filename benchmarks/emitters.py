"""An emitter's bake beside that of Blender's particles, for the same shot."""

from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from bpy.types import Object
from measure import Figures, cpu_time, in_turns, new_file

import prefab_pool as pp

SHOTS, FRAMES, SPEED, BOUNCE = 10_000, 100, 8, 0.6
# The last frame with a shot, and the life of each.
TIMINGS = {"burst": (1, FRAMES), "stream": (FRAMES, FRAMES // 2)}


def _stage() -> tuple[Object, Object]:
    """A floor and a rock of 7,872 faces to hit. Return the prefab, and a dome to fire from."""
    new_file()
    bpy.ops.mesh.primitive_grid_add(size=200)
    bpy.context.object.modifiers.new("Collision", "COLLISION")
    bpy.ops.mesh.primitive_monkey_add(size=3, location=(4, 0, 1))
    bpy.context.object.modifiers.new("Finer", "SUBSURF").levels = 2
    bpy.ops.object.modifier_apply(modifier="Finer")
    bpy.context.object.modifiers.new("Collision", "COLLISION")
    for collider in bpy.data.objects:
        collider.collision.damping_factor = 1 - BOUNCE
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0, 0, 50))
    prefab = bpy.context.object
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=0.01, location=(0, 0, 3))
    return prefab, bpy.context.object


def _require_bounced(heights: np.ndarray, count: int) -> None:
    assert len(heights) >= count * 0.49, "the shot shows the wrong population"
    assert (heights > -0.01).mean() > 0.99, "shots fall through the floor"


def _emitter(count: int, last: int, life: int) -> list[float]:
    prefab, gun = _stage()
    pp.get_pool("shot", prefab)
    settings = gun.prefab_pool_emitter
    settings.pool, settings.output, settings.life = "shot", "CROWD", life
    settings.mode, settings.count = "RATE" if last > 1 else "BURST", count
    settings.frame_end, settings.rate = last, count / FRAMES * 24
    settings.speed, settings.spread = SPEED, np.pi
    settings.collision, settings.bounce, settings.friction = "BOUNCE", BOUNCE, 0
    time = cpu_time(bpy.ops.prefab_pool.bake)
    bpy.context.scene.frame_set(FRAMES)
    shown = bpy.context.evaluated_depsgraph_get().object_instances
    _require_bounced(np.array([i.matrix_world[2][3] for i in shown if i.is_instance]), count)
    return [time]


def _particles(count: int, last: int, life: int) -> list[float]:
    prefab, gun = _stage()
    system = gun.modifiers.new("Shots", "PARTICLE_SYSTEM").particle_system
    settings, scene = system.settings, bpy.context.scene
    settings.count, settings.frame_start, settings.frame_end = count, 1, last
    settings.lifetime, settings.normal_factor = life, SPEED
    settings.render_type, settings.instance_object = "OBJECT", prefab
    scene.frame_end = last + life - 1
    with bpy.context.temp_override(point_cache=system.point_cache):
        time = cpu_time(partial(bpy.ops.ptcache.bake, bake=True))
    scene.frame_set(FRAMES)
    shown = gun.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0].particles
    _require_bounced(np.array([p.location.z for p in shown if p.alive_state == "ALIVE"]), count)
    return [time]


def against_particles() -> Figures:
    """10,000 shots that bounce, baked as a crowd."""
    pp.register()
    for name, timing in TIMINGS.items():
        contestants: dict[str, Callable[[], list[float]]] = {
            "particles": partial(_particles, SHOTS, *timing),
            "emitter": partial(_emitter, SHOTS, *timing),
            "ten times as many": partial(_emitter, 10 * SHOTS, *timing),
        }
        times = in_turns(contestants)
        for who, value in times.items():
            yield f"{name}: {who}, ms", value
        yield f"{name}: emitter, in bakes of particles", times["emitter"] / times["particles"]
        yield f"{name}: ten times as many, ratio", times["ten times as many"] / times["emitter"]
    pp.unregister()
