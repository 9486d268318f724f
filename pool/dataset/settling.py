"""Running a rigid-body simulation, for some frames or until its bodies rest."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from bpy.types import ID, Object, RigidBodyWorld, Scene
from mathutils import Matrix
from numpy.typing import NDArray

from ..blender import compat, context, datablocks, hierarchy, rigid

# At rest, no corner of a body strays further than this, or this share of a small body's size,
_DISTANCE = 0.001
_SHARE = 0.01
# in this much simulated time.
_SECONDS = 0.5
# A handler can make every start differ.
_MAX_RESTARTS = 4


def run(scene: Scene, world: RigidBodyWorld, frames: int, until_rest: bool) -> int:
    """Step the simulation from its start, and return how many frames ran."""
    seen: list[list[Matrix]] = []
    for _restart in range(_MAX_RESTARTS):
        steps, has_switched = _run_once(scene, world, frames, until_rest)
        # The race of the first step comes back on each frame where a key sets a body free.
        if not has_switched or (poses := _poses(_bodies(world))) in seen:
            break
        seen.append(poses)
    return steps


def _run_once(
    scene: Scene, world: RigidBodyWorld, frames: int, until_rest: bool
) -> tuple[int, bool]:
    """Also return whether a body's Animated was switched on the way."""
    rigid.reset(world)
    watch = _Watch(scene, world) if until_rest else None
    keyed = [obj for obj in _bodies(world) if obj.animation_data]
    switches = set()
    for step in range(frames + 1):
        scene.frame_set(world.point_cache.frame_start + step)
        switches.add(
            tuple(o.rigid_body and o.rigid_body.kinematic for o in datablocks.existing(keyed))
        )
        if step == 1:
            _confirm_first_step(scene, world)
        if watch and watch.is_at_rest():
            break
    return step, len(switches) > 1


def _poses(bodies: Iterable[Object]) -> list[Matrix]:
    return [obj.matrix_world.copy() for obj in bodies]


def _confirm_first_step(scene: Scene, world: RigidBodyWorld) -> None:
    """Repeat the step until it comes out the same twice.

    On this frame one thread reads where the bodies start while another works that out again. About
    one time in a thousand, a body is read before its parent or constraints have been applied.
    """
    seen: list[list[Matrix]] = []
    for _restart in range(_MAX_RESTARTS):
        poses = _poses(obj for obj in _bodies(world) if obj.parent or obj.constraints)
        if not poses or poses in seen:
            return
        seen.append(poses)
        rigid.reset(world)
        scene.frame_set(world.point_cache.frame_start)
        scene.frame_set(world.point_cache.frame_start + 1)


class _Watch:
    """Follows a simulation frame by frame.

    A body has no speed at its start either, or at the top of a bounce, so this looks at how far the
    bodies get in a stretch of time.
    """

    def __init__(self, scene: Scene, world: RigidBodyWorld) -> None:
        self._scene, self._world = scene, world
        self._last_key = max(_last_keys(scene, world), default=-math.inf)
        self._corners = np.empty((0, 8, 3))
        self._seconds = 0.0

    def is_at_rest(self) -> bool:
        """Call this once on each frame."""
        scene, corners = self._scene, self._find_corners()
        if scene.frame_current <= self._last_key or self._has_moved(corners):
            self._corners, self._seconds = corners, 0.0
            return False
        self._seconds += self._world.time_scale * scene.render.fps_base / scene.render.fps
        return self._seconds >= max(_SECONDS, self._seconds_to_fall())

    def _find_corners(self) -> NDArray[np.float64]:
        graph = context.view_layer_of(self._scene).depsgraph
        assert graph is not None
        bodies = [obj.evaluated_get(graph) for obj in _bodies(self._world)]
        boxes = np.reshape([body.bound_box for body in bodies], (-1, 8, 3))
        matrices = np.reshape([body.matrix_world for body in bodies], (-1, 4, 4))
        return np.asarray(boxes @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3])

    def _has_moved(self, corners: NDArray[np.float64]) -> bool:
        if corners.shape != self._corners.shape:
            return True
        sizes = np.linalg.norm(np.ptp(corners, axis=1), axis=1)
        distances = np.linalg.norm(corners - self._corners, axis=2).max(axis=1)
        return bool((distances > np.minimum(_DISTANCE, _SHARE * sizes)).any())

    def _seconds_to_fall(self) -> float:
        """Longer than a body in flight can stay within the distance, however weak gravity is."""
        scene, weights = self._scene, self._world.effector_weights
        assert weights is not None
        gravity = abs(scene.gravity.length * scene.use_gravity * weights.gravity)
        return 5 * math.sqrt(_DISTANCE / gravity) if gravity else 0


def _bodies(world: RigidBodyWorld) -> list[Object]:
    group = world.collection
    return [obj for obj in group.all_objects if obj.rigid_body] if group else []


def _last_keys(scene: Scene, world: RigidBodyWorld) -> Iterator[float]:
    """Where each animation ends that may yet release, push or blow a body."""
    movers = _bodies(world) + [o for o in scene.objects if o.field and o.field.type != "NONE"]
    movers += world.constraints.all_objects if world.constraints else ()
    blocks: set[ID] = {scene, *(link for obj in movers for link in hierarchy.ancestry(obj))}
    for data in filter(None, map(compat.animation_data, blocks)):
        if data.action:
            yield data.action.curve_frame_range[1]
        for track in data.nla_tracks:
            yield from (strip.frame_end for strip in track.strips if not (track.mute or strip.mute))
