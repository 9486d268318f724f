"""The `Pool` handle, and the functions of the API that work on keys."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypedDict, TypeVar, Unpack

from bpy.types import Action, Collection, Material, Object
from mathutils import Vector

from . import validate
from .blender import context, transform
from .blender.hierarchy import Prefab
from .blender.transform import Array, MatrixLike, RotationLike, ScaleLike, VectorLike
from .copies import measuring, plans, strides
from .crowds import models
from .crowds.crowd import Crowd
from .lifecycle import budget as budgets
from .lifecycle import (
    delays,
    destroying,
    endings,
    handlers,
    hooks,
    queue,
    registry,
    spawning,
    timers,
)
from .lifecycle.batch import commit, destroy, editing, opened, require_object_mode
from .lifecycle.instance import Instance, handle
from .lifecycle.options import (
    PLACEMENT,
    ManySpawnOptions,
    Options,
    PlacedSpawnOptions,
    SpawnOptions,
)
from .lifecycle.registry import PrefabOrPath, PrefabSource
from .lifecycle.requests import Request
from .lifecycle.spawns import parse_many
from .settings import Settings, Stats
from .storage import index
from .storage.entries import PoolState, Status, cleared
from .updates.run import Outcome, update

Hook = TypeVar("Hook", bound=Callable[[Instance], object])
Callback = Callable[[Request], object]


@dataclass(frozen=True)
class Pool:
    """The instances under one key. Get one from `get_pool`; it stays good across undo."""

    key: str
    """The name that `get_pool` finds it by."""
    _uid: str

    @property
    def _state(self) -> PoolState:
        state = handlers.open_file().by_uid(self._uid)
        if state is None:
            raise cleared(self.key)
        return state

    def _swept(self) -> PoolState:
        destroying.sweep(state := self._state)
        return state

    @property
    def prefab(self) -> Prefab | None:
        """None if it has been deleted, or its file is unloaded."""
        return self._state.record.prefab

    @property
    def settings(self) -> Settings:
        """How it behaves. `get_pool` changes them."""
        return self._state.settings

    @property
    def stats(self) -> Stats:
        """Its counts at this moment."""
        return self._swept().stats()

    @property
    def instances(self) -> list[Instance]:
        """The live instances, the oldest first."""
        return list(map(handle, self._swept().having(Status.LIVE)))

    @property
    def clips(self) -> list[str]:
        """The names that `action` takes."""
        state = self._state
        with opened():
            return plans.clip_names(state, plans.plan_with_clocks(state))

    @property
    def speeds(self) -> dict[str, float | None]:
        """Each clip's units a second over the ground. None if that is not measurable, nor set."""
        with editing(state := self._state, "measure a prefab"):
            return strides.speeds(state)

    @property
    def forward(self) -> str:
        """The axis along which a plain spawn looks, as it is set or else as its clips walk."""
        with editing(state := self._state, "measure a prefab"):
            return strides.forward(state)

    @property
    def bounds(self) -> tuple[Vector, Vector] | None:
        """The lowest and highest corner of a spawn at the origin. None if nothing of it renders."""
        with editing(state := self._state, "measure a prefab"):
            return measuring.bounds(state)

    @property
    def crowds(self) -> list[Crowd]:
        """Its crowds, sorted by name."""
        records = [record for record in self._state.record.crowds() if record.take is None]
        names = sorted(record.name for record in records if record.object)
        return [Crowd(self.key, name, self._uid) for name in names]

    def crowd(self, name: str = "Crowd") -> Crowd:
        """The crowd of that name, made in the current scene if there is none."""
        crowd = Crowd(self.key, validate.key(name, "The crowd name"), self._uid)
        crowd._prepare()
        return crowd

    def spawn(
        self,
        location: VectorLike | None = None,
        rotation: RotationLike | None = None,
        scale: ScaleLike | None = None,
        *,
        matrix: MatrixLike | None = None,
        parent: Object | None = None,
        collection: Collection | None = None,
        lifetime: float | None = None,
        frames: int | None = None,
        color: VectorLike | None = None,
        material: Material | None = None,
        pass_index: int | None = None,
        action: Action | str | None = None,
        phase: int | None = None,
        loop: bool | None = None,
        text: str | None = None,
        data: object = None,
    ) -> Instance:
        """Take an instance out, or make one. What is left out comes from the offline data.

        :param location: Relative to `parent`, if there is one.
        :param rotation: Three angles in radians, an `Euler`, or a quaternion.
        :param scale: Three factors, or one for all axes.
        :param matrix: 4 by 4, in place of those three.
        :param parent: An object to hang it on.
        :param collection: Where it is linked, in place of the scene's own collection.
        :param lifetime: Seconds after which it is recycled.
        :param frames: Frames after which it is recycled.
        :param color: RGB or RGBA, the object colour of every part for this life.
        :param material: For every slot of every part, for this life.
        :param pass_index: For every part, for this life.
        :param action: An action, or the name of one of `clips`. This, `phase` or `loop` starts the
            animation at the current frame.
        :param phase: How many frames into it the life starts.
        :param loop: Whether it repeats. Otherwise it holds its last frame.
        :param text: For the prefab's first text object, for this life.
        :param data: Anything that JSON can hold. It is the instance's `data`, and in its label.
        """
        given: SpawnOptions = {"parent": parent, "collection": collection, "lifetime": lifetime}
        given |= {"frames": frames, "color": color, "material": material, "pass_index": pass_index}
        given |= {"action": action, "phase": phase, "loop": loop, "text": text, "data": data}
        place = transform.parse(location, rotation, scale, matrix)
        return _spawn(self._state, [(place, Options.parse(given))])[0]

    def spawn_many(
        self,
        locations: Sequence[VectorLike] | Array,
        rotations: Sequence[RotationLike] | RotationLike | None = None,
        scales: Sequence[ScaleLike] | ScaleLike | None = None,
        **options: Unpack[ManySpawnOptions],
    ) -> list[Instance]:
        """Spawn once for each location, in a batch. If one fails, none stays live.

        :param locations: A sequence or NumPy array, with a row for each spawn.
        :param rotations: One for all or one for each, as for `spawn`.
        :param scales: Likewise. Three bare numbers are always one scale for all.
        :param options: Those of `spawn`. `parent`, `collection`, `material` and `data` are the same
            for all, and the others may also have a row for each.
        """
        return _spawn(self._state, parse_many(locations, rotations, scales, options))

    @contextmanager
    def lease(
        self,
        location: VectorLike | None = None,
        rotation: RotationLike | None = None,
        scale: ScaleLike | None = None,
        *,
        matrix: MatrixLike | None = None,
        **options: Unpack[SpawnOptions],
    ) -> Iterator[Instance]:
        """Spawn for the length of a `with` block. The arguments are those of `spawn`."""
        instance = self.spawn(location, rotation, scale, matrix=matrix, **options)
        try:
            yield instance
        finally:
            if instance.alive:
                instance.recycle()

    def recycle_all(self) -> int:
        """Recycle every live instance, and return how many."""
        endings.recycle(live := self._swept().having(Status.LIVE))
        return len(live)

    def update_instances(self) -> int:
        """Make the live instances follow the snapshot, but for what was changed on them.

        Return how many were spawned from another state of the prefab.
        """
        return update_instances(self._state).updated

    def prewarm(self, count: int) -> int:
        """Make instances until `count` are idle, within `max_size`. Return how many were made."""
        count = validate.count(count, "count")
        return spawning.prewarm(self._swept(), count)

    def prewarm_async(self, count: int, *, callback: Callback | None = None) -> Request:
        """`prewarm`, a slice in each tick. `callback(request)` runs when it is done."""
        count = validate.count(count, "count")

        def steps() -> Iterator[float]:
            total = spawning.shortfall(self._state, count)
            for made in range(1, total + 1):
                spawning.prewarm(self._state, min(self._state.idle + 1, count))
                if made < total:
                    yield made / total

        return Request(steps(), callback)

    def trim(self, keep: int = 0) -> int:
        """Destroy all but `keep` of the idle instances. Return how many were destroyed."""
        entries = destroying.surplus(self._swept(), validate.integer(keep, "keep"))
        with opened("trim a pool"):
            destroy(entries)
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

    def remove_hook(self, hook: Callable[[Instance], object]) -> None:
        """Stop calling `hook`, for whichever events it was added."""
        validate.function(hook, "hook")
        hooks.remove(self._uid, hook)

    def _add(self, event: str, hook: Hook) -> Hook:
        validate.function(hook, event)
        hooks.add(self._state.uid, event, hook, lambda entry: hook(handle(entry)))
        return hook

    def __repr__(self) -> str:
        return f'<Pool "{self.key}">'


def update_instances(state: PoolState) -> Outcome:
    with opened():
        outcome = update(state)
        if state.record.crowds():
            models.refresh_models(state)
    return outcome


def _spawn(state: PoolState, rows: list[tuple[transform.Placement, Options]]) -> list[Instance]:
    return [
        Instance(state.key, state.uid, life, index.loads)
        for life in spawning.start_lives(state, rows)
    ]


class SettingsChanges(TypedDict, total=False):
    max_size: int | None
    overflow: str
    extra_children: str
    copy_data: bool
    warm: bool
    persistent: bool
    size: float | None
    physics: bool
    forward: str | None
    speeds: Mapping[str, float] | None


def get_pool(
    key: str,
    prefab: PrefabOrPath | None = None,
    *,
    name: str | None = None,
    link: bool = False,
    prewarm: int = 0,
    **settings: Unpack[SettingsChanges],
) -> Pool:
    """The pool under `key`, made from `prefab` if there is none.

    :param prefab: An object with its descendants, a collection, or the path of a model file.
    :param name: For a path, the object or collection to pick in the file.
    :param link: For a `.blend`, link instead of appending.
    :param prewarm: Make instances until that many exist.
    :param settings: Fields of `Settings` to change. The others stay.
    """
    prewarm = validate.count(prewarm, "prewarm")
    with registry.get_or_create(key, PrefabSource(prefab, name, link), **settings) as state:
        # Live ones count, so that calling again does not grow the pool.
        if prewarm > state.in_use + state.idle:
            spawning.prewarm(state, prewarm - state.in_use)
    return Pool(state.key, state.uid)


def all_pools() -> list[Pool]:
    """The pools of the open file, sorted by key."""
    return [
        Pool(state.key, state.uid) for _key, state in sorted(handlers.open_file().pools().items())
    ]


def _spawner(key: str, source: PrefabSource, given: PlacedSpawnOptions) -> Callable[[], Instance]:
    """Check the arguments now, and spawn when the result is called."""
    place = transform.parse(*map(given.get, PLACEMENT))  # type: ignore[arg-type]
    handlers.open_file()
    options = Options.parse(given, PLACEMENT)

    def run() -> Instance:
        options.check_blocks()
        with registry.get_or_create(key, source) as state:
            return _spawn(state, [(place, options)])[0]

    return run


def spawn(
    key: str,
    prefab: PrefabOrPath | None = None,
    *,
    name: str | None = None,
    link: bool = False,
    **options: Unpack[PlacedSpawnOptions],
) -> Instance:
    """`get_pool` and `Pool.spawn` in one call, with the arguments of both."""
    return _spawner(key, PrefabSource(prefab, name, link), options)()


def spawn_async(
    key: str,
    prefab: PrefabOrPath | None = None,
    *,
    callback: Callback | None = None,
    name: str | None = None,
    link: bool = False,
    **options: Unpack[PlacedSpawnOptions],
) -> Request:
    """Queue a `spawn`. `callback(request)` runs when it has succeeded or failed."""
    run = _spawner(validate.key(key), PrefabSource(prefab, name, link), options)
    return Request((run() for _ in range(1)), callback)


def clear(key: str) -> None:
    """Destroy the pool under `key`, with its live and idle instances."""
    registry.clear([handlers.open_file().require(key)])


def clear_all(*, spare_persistent: bool = False) -> None:
    """Destroy every pool, or with `spare_persistent` every one that is not persistent."""
    states = handlers.open_file().pools().values()
    registry.clear([s for s in states if not (spare_persistent and s.settings.persistent)])


def set_budget(*, files: int | None = None, idle: int | None = None) -> None:
    """Limit what all pools keep, in place of any earlier budget. The least recently used go first.

    :param files: How many model files stay loaded. One that is in use stays whatever this is.
    :param idle: How many idle instances stay.
    """
    files = None if files is None else validate.integer(files, "files")
    idle = None if idle is None else validate.integer(idle, "idle")
    with batch():
        require_object_mode("set a budget")
        budgets.store(files, idle)


def park() -> None:
    """Move every idle instance that is still in a scene to the cache."""
    with batch():
        require_object_mode("park")
        commit(park=set(handlers.open_file().pools().values()))


@contextmanager
def batch() -> Iterator[None]:
    """A block in which an instance that is recycled and spawned again never leaves the scene."""
    handlers.open_file()
    with opened():
        yield


def tick(seconds: float | None = None, *, budget: float = queue.BUDGET) -> None:
    """End the delays that are due, and work on queued requests, where no timer runs.

    :param seconds: How much time passes. By default the real time since the last tick.
    :param budget: Seconds to spend on queue.
    """
    if seconds is not None:
        seconds = validate.amount(seconds, "seconds")
    budget = validate.amount(budget, "budget")
    handlers.open_file()
    timers.end(delays.advance(seconds) + delays.due_by_frame(context.scene()))
    delays.end_members(context.scene())
    queue.work(budget)
