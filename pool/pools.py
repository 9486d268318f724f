"""The `Pool` handle, and the functions of the API that work on keys."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from bpy.types import Collection, Material, Object

from . import validate
from .blender import datablocks, transform
from .blender.hierarchy import Prefab
from .errors import PoolError
from .lifecycle import hooks, recycling, registry, requests, spawning
from .lifecycle.batch import block, surplus, sweep
from .lifecycle.instance import Instance, is_deleted
from .lifecycle.lookout import require_object_mode
from .lifecycle.requests import Request
from .settings import Settings, Stats
from .storage import index
from .storage.entries import PoolState, Status

PrefabOrPath = Prefab | str | os.PathLike[str]
Hook = TypeVar("Hook", bound=Callable[[Instance], Any])
Callback = Callable[[Request], Any]

_UNCHANGED: Any = object()


class Pool:
    """The instances under one key. Get one from `get_pool`; it stays good across undo."""

    __slots__ = ("_key", "_uid")

    def __init__(self, state: PoolState) -> None:
        self._key = state.key
        self._uid = state.uid

    @property
    def _state(self) -> PoolState:
        state = index.current().by_uid.get(self._uid)
        if state is None:
            raise PoolError(
                'The pool "{}" was cleared, or is in another file. Call get_pool again.', self._key
            )
        return state

    @property
    def key(self) -> str:
        return self._key

    @property
    def prefab(self) -> Prefab | None:
        """None if it has been deleted."""
        prefab: Prefab | None = self._state.prefab
        return prefab

    @property
    def settings(self) -> Settings:
        return self._state.settings

    @property
    def stats(self) -> Stats:
        state = self._state
        sweep(state)
        return state.stats()

    @property
    def instances(self) -> list[Instance]:
        """The live instances, the oldest first."""
        live = self._state.entries[Status.LIVE].values()
        return [Instance(entry) for entry in live if not is_deleted(entry)]

    def spawn(
        self,
        location: Any = None,
        rotation: Any = None,
        scale: Any = None,
        *,
        matrix: Any = None,
        parent: Object | None = None,
        collection: Collection | None = None,
        lifetime: float | None = None,
        frames: int | None = None,
        color: Any = None,
        material: Material | None = None,
        pass_index: int | None = None,
    ) -> Instance:
        """Take an instance out, or make one. What is left out comes from the offline data."""
        place = transform.parse(location, rotation, scale, matrix)
        options = spawning.Options.parse(
            parent, collection, lifetime, frames, color, material, pass_index
        )
        return spawning.spawn(self._state, [place], options)[0]

    def spawn_many(
        self, locations: Any, rotations: Any = None, scales: Any = None, **options: Any
    ) -> list[Instance]:
        """Spawn once for each location, in a batch. `options` are those of `spawn`, for all."""
        places = transform.parse_many(locations, rotations, scales)
        return spawning.spawn(self._state, places, spawning.Options.parse(**options))

    @contextmanager
    def lease(self, *args: Any, **options: Any) -> Iterator[Instance]:
        """Spawn for the length of a `with` block."""
        instance = self.spawn(*args, **options)
        try:
            yield instance
        finally:
            if instance.alive:
                recycling.recycle(instance)

    def recycle_all(self) -> int:
        """Recycle every live instance, and return how many."""
        live = list(self._state.entries[Status.LIVE].values())
        recycling.recycle_entries(live)
        return len(live)

    def prewarm(self, count: int) -> int:
        """Make instances until `count` are idle, within `max_size`. Return how many were made."""
        count = validate.count(count, "count")
        state = self._state
        sweep(state)
        return spawning.prewarm(state, count)

    def prewarm_async(self, count: int, *, callback: Callback | None = None) -> Request:
        """`prewarm`, a slice in each tick."""
        count = validate.count(count, "count")
        if callback is not None:
            validate.function(callback, "callback")

        def steps() -> Iterator[float]:
            total = spawning.shortfall(self._state, count)
            for made in range(1, total + 1):
                spawning.prewarm(self._state, min(self._state.idle + 1, count))
                if made < total:
                    yield made / total

        return requests.submit(steps(), callback)

    def trim(self, keep: int = 0) -> int:
        """Destroy all but `keep` of the idle instances. Return how many were destroyed."""
        keep = validate.integer(keep, "keep")
        require_object_mode("trim a pool")
        state = self._state
        sweep(state)
        entries = surplus(state, keep)
        with block:
            block.destroy(entries)
        return len(entries)

    def on_create(self, hook: Hook) -> Hook:
        """Call `hook(instance)` for each new copy, before its first restore."""
        return self._add("on_create", hook)

    def on_spawn(self, hook: Hook) -> Hook:
        """Call `hook(instance)` at the start of each life, after the restore."""
        return self._add("on_spawn", hook)

    def on_recycle(self, hook: Hook) -> Hook:
        """Call `hook(instance)` at the end of each life, before it is hidden."""
        return self._add("on_recycle", hook)

    def on_destroy(self, hook: Hook) -> Hook:
        """Call `hook(instance)` before a copy is deleted."""
        return self._add("on_destroy", hook)

    def remove_hook(self, hook: Callable[[Instance], Any]) -> None:
        validate.function(hook, "hook")
        hooks.remove(self._uid, hook)

    def _add(self, event: str, hook: Hook) -> Hook:
        validate.function(hook, event)
        hooks.add(self._state.uid, event, hook)
        return hook

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and self._uid == other._uid

    def __hash__(self) -> int:
        return hash(self._uid)

    def __repr__(self) -> str:
        return f'<Pool "{self._key}">'


@contextmanager
def _obtained(
    key: str, prefab: Any, name: str | None, link: bool, **settings: Any
) -> Iterator[PoolState]:
    """The pool for a call. If the call fails, a pool that it made goes again."""
    state, is_new = registry.obtain(key, prefab, name, link, **settings)
    try:
        yield state
    except BaseException:
        if is_new:
            registry.clear([state])
        raise


def get_pool(
    key: str,
    prefab: PrefabOrPath | None = None,
    *,
    name: str | None = None,
    link: bool = False,
    prewarm: int = 0,
    max_size: int | None = _UNCHANGED,
    overflow: str = _UNCHANGED,
    extra_children: str = _UNCHANGED,
    copy_data: bool = _UNCHANGED,
    warm: bool = _UNCHANGED,
    persistent: bool = _UNCHANGED,
) -> Pool:
    """The pool under `key`, made from `prefab` if there is none. Given settings are changed."""
    prewarm = validate.count(prewarm, "prewarm")
    given = {
        "max_size": max_size,
        "overflow": overflow,
        "extra_children": extra_children,
        "copy_data": copy_data,
        "warm": warm,
        "persistent": persistent,
    }
    settings = {field: value for field, value in given.items() if value is not _UNCHANGED}
    with _obtained(key, prefab, name, link, **settings) as state:
        # Live ones count, so that calling again does not grow the pool.
        if prewarm > state.in_use + state.idle:
            spawning.prewarm(state, prewarm - state.in_use)
    return Pool(state)


def all_pools() -> list[Pool]:
    """The pools of the open file, sorted by key."""
    return [Pool(state) for _key, state in sorted(index.current().pools.items())]


def _parse_spawn(options: dict[str, Any]) -> tuple[transform.Placement, spawning.Options]:
    place = {name: options.pop(name, None) for name in ("location", "rotation", "scale", "matrix")}
    return transform.parse(**place), spawning.Options.parse(**options)


def spawn(
    key: str,
    prefab: PrefabOrPath | None = None,
    *,
    name: str | None = None,
    link: bool = False,
    **options: Any,
) -> Instance:
    """`get_pool` and `Pool.spawn` in one call."""
    place, parsed = _parse_spawn(options)
    with _obtained(key, prefab, name, link) as state:
        return spawning.spawn(state, [place], parsed)[0]


def spawn_async(
    key: str,
    prefab: PrefabOrPath | None = None,
    *,
    callback: Callback | None = None,
    name: str | None = None,
    link: bool = False,
    **options: Any,
) -> Request:
    """Queue a `spawn`. `callback(request)` runs when it has succeeded or failed."""
    validate.key(key)
    place, parsed = _parse_spawn(options)
    if callback is not None:
        validate.function(callback, "callback")
    index.current()

    def steps() -> Iterator[Instance]:
        parsed.check_blocks()
        with _obtained(key, prefab, name, link) as state:
            instance = spawning.spawn(state, [place], parsed)[0]
        yield instance

    return requests.submit(steps(), callback)


def find_instance(obj: Object) -> Instance | None:
    """The live instance that `obj` is a part of, or None."""
    entry = (
        index.current().owner(obj) if isinstance(obj, Object) and datablocks.exists(obj) else None
    )
    return Instance(entry) if entry and entry.status is Status.LIVE else None


def clear(key: str) -> None:
    """Destroy a pool, with its live and idle instances."""
    registry.clear([index.current().require(key)])


def clear_all(*, spare_persistent: bool = False) -> None:
    """Destroy every pool, or every one that is not persistent."""
    states = index.current().pools.values()
    registry.clear([s for s in states if not (spare_persistent and s.settings.persistent)])


def park() -> None:
    """Move every idle instance that is still in a scene to the cache."""
    require_object_mode("park")
    registry.park(list(index.current().pools.values()))


@contextmanager
def batch() -> Iterator[None]:
    """A block in which an instance that is recycled and spawned again never leaves the scene."""
    index.current()
    with block:
        yield
