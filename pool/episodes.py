"""Episodes: scenes that are filled, rendered and emptied, and repeat exactly."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from . import active, checks, index, recycling, rigid, rna, spawning
from .block import block
from .errors import PoolError
from .instance import Instance
from .lookout import require_object_mode

_GEOMETRY = frozenset(
    {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "VOLUME"}
)


class Episode:
    """What `episode` yields."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self._roll = spawning.Roll()
        self._scene = active.scene()
        self._frame: int | None = None
        self._cache_end: int | None = None

    @property
    def instances(self) -> list[Instance]:
        """What was spawned in the episode and is still live, in order."""
        return [instance for instance in self._roll.instances if instance.alive]

    def settle(self, frames: int = 80) -> None:
        """Run the rigid-body simulation from its start, and stay on the frame where it ends."""
        frames = checks.integer(frames, "frames", high=checks.MAX_FRAME // 2)
        self._require_open()
        scene = self._scene
        world = scene.rigidbody_world
        if world is None:
            raise PoolError(
                "The scene has no rigid bodies to settle. Give the prefabs a Rigid Body."
            )
        cache = world.point_cache
        if cache.is_baked:
            raise PoolError("The rigid-body cache is baked, so nothing can fall. Delete its bake.")
        if self._frame is None:
            self._frame, self._cache_end = scene.frame_current, cache.frame_end
        last = cache.frame_start + frames
        cache.frame_end = max(cache.frame_end, last)
        rigid.reset(world)
        for frame in range(cache.frame_start, last + 1):
            scene.frame_set(frame)

    def manifest(self) -> list[dict[str, Any]]:
        """A label for each live instance, ready for JSON, as of the current frame."""
        self._require_open()
        graph = bpy.context.evaluated_depsgraph_get()
        points = _points_by_root(self.instances, graph)
        labels = []
        for number, instance in enumerate(self._roll.instances, start=1):
            if not instance.alive:
                continue
            root = instance.root
            found = points.get(instance)
            corners = np.concatenate(found) if found else None
            labels.append(
                {
                    "key": instance.key,
                    "id": number,
                    "name": root.name,
                    "matrix_world": list(
                        map(list, rna.rows(root.evaluated_get(graph).matrix_world))
                    ),
                    "bounding_box": None
                    if corners is None
                    else [corners.min(axis=0).tolist(), corners.max(axis=0).tolist()],
                }
            )
        return labels

    def _require_open(self) -> None:
        if spawning.roll is not self._roll:
            raise PoolError("The episode has ended. Call this inside its with block.")

    def _close(self) -> None:
        scene = self._scene
        try:
            # Before the recycling, because an evaluation would move the instances to the cache.
            if self._frame is not None and scene.rigidbody_world:
                scene.rigidbody_world.point_cache.frame_end = self._cache_end
                scene.frame_set(self._frame)
        finally:
            spawning.roll = None
            recycling.recycle_slots([instance._slot() for instance in self.instances])


def _points_by_root(instances: list[Instance], graph: Any) -> dict[Instance, list[Any]]:
    """The extremes, in the world, of what each instance renders, instanced geometry included."""
    owners = {obj: instance for instance in instances for obj in instance.objects}
    found: dict[Instance, list[Any]] = {}
    for item in graph.object_instances:
        source = (item.parent if item.is_instance else item.object).original
        obj = item.object
        if source not in owners or source.hide_render or obj.type not in _GEOMETRY:
            continue
        if obj.type == "MESH":
            points = np.empty((len(obj.data.vertices), 3), np.float32)
            obj.data.vertices.foreach_get("co", points.ravel())
        elif obj.type in ("CURVES", "POINTCLOUD", "VOLUME"):
            points = np.array(obj.bound_box, np.float32)
        else:
            # Text, curves and metaballs come once more, as the mesh that they evaluate to.
            continue
        if len(points) and item.show_self:
            matrix = np.array(item.matrix_world)
            world = points @ matrix[:3, :3].T + matrix[:3, 3]
            found.setdefault(owners[source], []).append(np.array([world.min(0), world.max(0)]))
    return found


@contextmanager
def episode(seed: int = 0) -> Iterator[Episode]:
    """A batch that recycles on exit what was spawned in it, and names its spawns by their order."""
    seed = checks.integer(seed, "seed", low=-(2**127), high=2**128)
    require_object_mode("start an episode")
    if spawning.roll is not None:
        raise PoolError("An episode is running already. End it before starting the next.")
    index.current()
    current = Episode(seed)
    with block:
        spawning.roll = current._roll
        try:
            yield current
        finally:
            try:
                current._close()
            finally:
                # In the interface only an undoable operator may move them, and none may follow.
                block.lingers = bpy.app.background and block.depth == 1
