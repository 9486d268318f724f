"""Episodes: scenes that are filled, rendered and emptied, and repeat exactly."""

import json
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from bpy.types import Collection, Object
from numpy.typing import NDArray

from .. import labels, validate
from ..blender import context, datablocks
from ..crowds import crowd as crowds
from ..crowds.crowd import Crowd
from ..crowds.members import Ids, life_of, row_numbers
from ..errors import PoolError
from ..lifecycle import batch, endings, handlers, spawning
from ..lifecycle.instance import Instance, handle
from ..storage.entries import Entry
from . import repeatability, settling


class Episode:
    """What `episode` yields."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self._spawned: list[Instance | tuple[Crowd, Ids]] = []
        # The episode's lives, each with its data as JSON.
        self._lives: dict[int, str | None] = {}
        self._counts: Counter[str] = Counter()
        self._named: list[tuple[Object, str]] = []
        self._scene = context.scene()
        self._frame: int | None = None
        self._cache_end = 0

    @property
    def instances(self) -> list[Instance]:
        """What was spawned in the episode and is still live, in order."""
        return [item for item in self._spawned if isinstance(item, Instance) and item.alive]

    def settle(self, frames: int = 80, *, until_rest: bool = False) -> int:
        """Run the rigid-body simulation from its start, and stay on the frame where it ends.

        :param frames: How many to run. The result is how many were run.
        :param until_rest: Stop earlier, once all bodies have lain still for a moment.
        """
        until_rest = validate.flag(until_rest, "until_rest")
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
        cache.frame_end = max(cache.frame_end, cache.frame_start + frames)
        return settling.run(scene, world, frames, until_rest)

    def manifest(self) -> list[labels.Label]:
        """A label for each live instance and member, ready for JSON, as a render would show it."""
        self._require_open()
        manifest, found = labels.Manifest[labels.Label](), list[labels.Label]()
        members: dict[Crowd, dict[int, labels.Label]] = {}
        number = 1
        for item in self._spawned:
            if not isinstance(item, Instance):
                if rows := self._member_labels(*item, number):
                    members.setdefault(item[0], {}).update(rows)
                    found += rows.values()
            elif item.alive:
                found.append(labels.blank(item.key, number, item.root.name, self._data(item._life)))
                manifest.add_instance(found[-1], item.objects, item.parts)
            number += 1 if isinstance(item, Instance) else len(item[1])
        for crowd, rows in members.items():
            record = crowd._record()
            assert record and record.object and record.collection
            manifest.add_crowd(record.object, record.collection, rows.get)
        manifest.measure()
        return found

    def _member_labels(self, crowd: Crowd, ids: Ids, first: int) -> dict[int, labels.Label]:
        """Return the labels of one spawn's live members by their rows, numbered from `first`."""
        if not (alive := self._alive(crowd, ids)).any():
            return {}
        numbers, ids = (first + np.flatnonzero(alive)).tolist(), ids[alive]
        rows, matrices, found = row_numbers(ids).tolist(), crowd.matrices(ids).tolist(), {}
        key, name, life = crowd.key, crowd.name, life_of(ids[0])
        for row, number, matrix in zip(rows, numbers, matrices, strict=True):
            found[row] = labels.blank(key, number, f"{name} {number}", self._data(life))
            found[row]["matrix_world"] = matrix
        return found

    def _data(self, life: int) -> object:
        return (text := self._lives[life]) and json.loads(text)

    @staticmethod
    def _alive(crowd: Crowd, ids: Ids) -> NDArray[np.bool_]:
        is_there = handlers.open_file().by_uid(crowd._uid)
        return crowd.alive(ids) if is_there else np.zeros(len(ids), bool)

    def _require_open(self) -> None:
        if self._observe not in spawning.observers:
            raise PoolError("The episode has ended. Call this inside its with block.")

    def _adopt(self, life: int, continues: int | None, data: str | None = None) -> bool:
        """Take a new life as the episode's, unless it is an older one in another form."""
        is_own = continues is None or continues in self._lives
        if is_own:
            self._lives[life] = data if continues is None else self._lives[continues]
        return is_own

    def _observe(
        self, entry: Entry, collection: Collection, continues: int | None, data: str | None
    ) -> None:
        if not self._adopt(entry.life, continues, data):
            return
        key = entry.pool.key
        self._spawned.append(handle(entry))
        self._counts[key] += 1
        for obj in entry.objects:
            self._named.append((obj, key))
            repeatability.name_by_order(obj, key, self._counts[key])
        if repeatability.light_order_matters(context.scene(), entry.objects):
            repeatability.put_lights_last(context.scene(), entry.objects, collection)

    def _observe_members(self, crowd: Crowd, ids: Ids, continues: int | None) -> None:
        if self._adopt(life_of(ids[0]), continues):
            self._spawned.append((crowd, ids))

    def _close(self) -> None:
        scene = self._scene
        spawning.observers.clear()
        crowds.observers.clear()
        for item in self._spawned:
            if not isinstance(item, Instance) and (alive := self._alive(*item)).any():
                item[0].recycle(item[1][alive])
        entries = [instance._entry() for instance in self.instances]
        leaving = (obj for entry in entries for obj in entry.present())
        if datablocks.exists(scene) and repeatability.light_order_matters(scene, leaving):
            repeatability.forget_light_order(scene)
        try:
            endings.recycle(entries)
        finally:
            for obj, key in self._named:
                if datablocks.exists(obj):
                    repeatability.name_plainly(obj, key)
            if self._frame is not None and datablocks.exists(scene) and scene.rigidbody_world:
                # Children are detached where they settled. The instances stay held, for the next.
                batch.pending.resolve([])
                scene.rigidbody_world.point_cache.frame_end = self._cache_end
                with context.unobserved():
                    scene.frame_set(self._frame)


@contextmanager
def episode(seed: int = 0) -> Iterator[Episode]:
    """A batch that recycles on exit what was spawned in it, and names its spawns by their order.

    :param seed: For `Episode.random`. The same seed gives the same scene, whatever ran before.
    """
    current = Episode(validate.integer(seed, "seed", low=-(2**127), high=2**128))
    handlers.open_file()
    batch.require_object_mode("start an episode")
    if spawning.observers:
        raise PoolError("An episode is running already. End it before starting the next.")
    with batch.opened():
        try:
            spawning.observers.append(current._observe)
            crowds.observers.append(current._observe_members)
            yield current
        finally:
            current._close()
            # Here too, as one batch may hold any number of episodes.
            batch.keep_budget()
