"""Episodes: scenes that are filled, rendered and emptied, and repeat exactly."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from .. import validate
from ..blender import context, datablocks, rigid
from ..errors import PoolError
from ..lifecycle import recycling, spawning
from ..lifecycle.batch import block
from ..lifecycle.instance import Instance
from ..lifecycle.lookout import require_object_mode
from ..storage import index
from . import labels, light_order


class Episode:
    """What `episode` yields."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self._roll = spawning.Roll()
        self._scene = context.scene()
        self._frame: int | None = None
        self._cache_end: int | None = None

    @property
    def instances(self) -> list[Instance]:
        """What was spawned in the episode and is still live, in order."""
        return [instance for instance in self._roll.instances if instance.alive]

    def settle(self, frames: int = 80) -> None:
        """Run the rigid-body simulation from its start, and stay on the frame where it ends."""
        frames = validate.integer(frames, "frames", high=validate.MAX_FRAME // 2)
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
        numbered = enumerate(self._roll.instances, start=1)
        return labels.describe({instance: n for n, instance in numbered if instance.alive})

    def _require_open(self) -> None:
        if spawning.roll is not self._roll:
            raise PoolError("The episode has ended. Call this inside its with block.")

    def _close(self) -> None:
        scene = self._scene
        try:
            # Before the recycling, because an evaluation would move the instances to the cache.
            if self._frame is not None and datablocks.exists(scene) and scene.rigidbody_world:
                scene.rigidbody_world.point_cache.frame_end = self._cache_end
                scene.frame_set(self._frame)
        finally:
            spawning.roll = None
            entries = [instance._entry() for instance in self.instances]
            leaving = (obj for entry in entries for obj in entry.present())
            if datablocks.exists(scene) and light_order.matters(scene, leaving):
                light_order.forget(scene)
            recycling.recycle_entries(entries)


@contextmanager
def episode(seed: int = 0) -> Iterator[Episode]:
    """A batch that recycles on exit what was spawned in it, and names its spawns by their order."""
    seed = validate.integer(seed, "seed", low=-(2**127), high=2**128)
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
