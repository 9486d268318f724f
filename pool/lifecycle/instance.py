"""The handle that a spawn returns, and recycling by it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

from bpy.types import Action, Object

from ..blender import context, datablocks, scene_scan
from ..copies.copying import part_name
from ..errors import PoolError, StaleInstanceError
from ..prefab.sizing import BODY
from ..storage import index
from ..storage.entries import Entry, Status
from . import delays, endings, handlers, life_data, playing, timers
from .life_data import Json
from .options import parse_clip


class _Parts(dict[str, Object]):
    """Parts by name. One that was renamed in the prefab answers to its earlier name too."""

    earlier: dict[str, Object]

    def __missing__(self, name: str) -> Object:
        if name not in self.earlier:
            raise _NoSuchPartError(f'There is no part "{name}". Use one of: {", ".join(self)}.')
        return self.earlier[name]


class _NoSuchPartError(PoolError, KeyError):
    __str__ = PoolError.__str__


@dataclass(init=False, unsafe_hash=True)
class Instance:
    """One life of a pooled copy. Once it is recycled, the handle stays dead for good."""

    key: str
    """The key of its pool."""
    _uid: str
    _life: int
    _loads: int

    def __init__(self, key: str, uid: str, life: int, loads: int) -> None:
        vars(self).update(key=key, _uid=uid, _life=life, _loads=loads)

    def __setattr__(self, name: str, value: object) -> None:
        if name != "data":
            raise AttributeError(f'"{name}" cannot be set. Keep values of your own in .data.')
        super().__setattr__(name, value)

    @property
    def data(self) -> Json:
        """What its spawn was given as `data`. Changes to it are kept in the file, for this life."""
        entry = self._entry()
        if entry.decoded_data is None:
            entry.decoded_data = life_data.decode(entry.life_data, self._store)
        return cast(Json, entry.decoded_data)

    @data.setter
    def data(self, data: object) -> None:
        self._store(data)

    def _store(self, data: object) -> None:
        entry = self._entry()
        decoded = entry.decoded_data
        entry.set_life_data(life_data.encode(data))
        if data is decoded:
            entry.decoded_data = decoded

    @property
    def alive(self) -> bool:
        """Whether this life goes on."""
        entry = self._find()
        return entry is not None and _is_live(entry)

    @property
    def root(self) -> Object:
        """The object that carries the placement."""
        root = self._entry().objects[0]
        if not datablocks.exists(root):
            raise self._lost_root()
        return root

    @property
    def objects(self) -> list[Object]:
        """Its objects, the root first."""
        entry = self._entry()
        is_live = entry.status is Status.LIVE
        return [obj for obj in entry.present() if not is_live or scene_scan.is_placed(obj)]

    @property
    def parts(self) -> Mapping[str, Object]:
        """Its objects, by their names in the prefab."""
        entry, parts = self._entry(), _Parts()
        parts.earlier = {name: obj for obj in entry.present() if (name := part_name(obj))}
        record = entry.pool.record
        # A loaded file's objects may have been renamed on the way in, to keep names unique.
        if entry.revision != record.revision or record.file or not record.prefab:
            parts.update(parts.earlier)
            return parts
        for original, obj in zip(record.members, entry.objects, strict=False):
            if original is not None and datablocks.exists(obj):
                parts[BODY if original == record.body else original.name] = obj
        return parts

    def play(
        self, action: Action | str | None, *, phase: int | None = None, loop: bool | None = None
    ) -> None:
        """Play a clip from the current frame on. The arguments are as for `Pool.spawn`."""
        clip, entry = parse_clip(action, 0 if phase is None else phase, loop), self._entry()
        assert clip is not None
        if not datablocks.exists(entry.objects[0]):
            raise self._lost_root()
        playing.play(entry, clip._replace(start=context.scene().frame_current + clip.start))

    def recycle(self, *, delay: float | None = None, frames: int | None = None) -> None:
        """Return it to its pool: now, after `delay` seconds, or after `frames` frames."""
        recycle(self, delay=delay, frames=frames)

    def keep(self) -> list[Object]:
        """End this life, and leave its objects as ordinary ones that no pool knows. Return them."""
        entry, objects = self._entry(), self.objects
        if not _is_live(entry):
            message = f'This instance of "{self.key}" is deleted, or in the middle of a hook.'
            raise StaleInstanceError(f"{message} Keep a live one.")
        endings.keep([entry])
        return datablocks.existing(objects)

    def _lost_root(self) -> StaleInstanceError:
        return StaleInstanceError(
            f'The root of this instance of "{self.key}" has been deleted. Spawn another.'
        )

    def _find(self) -> Entry | None:
        pool = handlers.open_file().by_uid(self._uid)
        return pool.lives.get(self._life) if pool and self._loads == index.loads else None

    def _entry(self) -> Entry:
        entry = self._find()
        if entry is None:
            raise StaleInstanceError(
                f'This instance of "{self.key}" was recycled or destroyed, or its file closed. '
                "Check .alive first, or spawn another."
            )
        return entry

    def __repr__(self) -> str:
        return f'<Instance {self._life} of "{self.key}", {"live" if self.alive else "ended"}>'


def _is_live(entry: Entry) -> bool:
    root = entry.objects[0]
    return entry.status is Status.LIVE and datablocks.exists(root) and scene_scan.is_placed(root)


def handle(entry: Entry) -> Instance:
    return Instance(entry.pool.key, entry.pool.uid, entry.life, index.loads)


def find_instance(obj: Object) -> Instance | None:
    """The live instance that `obj` is a part of, or None."""
    is_object = isinstance(obj, Object) and datablocks.exists(obj)
    entry = handlers.open_file().owner(obj) if is_object else None
    return handle(entry) if entry and _is_live(entry) else None


def recycle(
    target: Instance | Object, *, delay: float | None = None, frames: int | None = None
) -> None:
    """Return an instance to its pool, at once unless a delay is given.

    :param target: The instance, or any of its objects.
    :param delay: Seconds to wait. Headless, they pass in `tick`.
    :param frames: Frames to wait, from the current one.
    """
    recycle_all([target], delays.Delay.parse(delay, frames, "delay"))


def recycle_all(targets: Iterable[Instance | Object], delay: delays.Delay | None = None) -> None:
    entries = list(map(live_entry, targets))
    if delay is None or delay.seconds == 0 or delay.frames == 0:
        endings.recycle(entries)
    else:
        for entry in filter(_is_live, entries):
            timers.schedule(entry, delay)


def live_entry(target: object) -> Entry:
    if isinstance(target, Instance):
        entry = target._entry()
    elif not isinstance(target, Object):
        raise PoolError(f"{target!r} cannot be recycled. Give an Instance, or an object of one.")
    elif not datablocks.exists(target):
        raise PoolError("The object was deleted. Give the Instance, or another of its objects.")
    elif found := handlers.open_file().owner(target):
        entry = found
    else:
        raise PoolError(f'"{target.name}" is not part of a pooled instance. Give a spawned one.')
    which = f'This instance of "{entry.pool.key}"'
    if entry.status is Status.BAKED:
        raise PoolError(f"{which} belongs to a bake. Free the bake instead.")
    if entry.status not in (Status.LIVE, Status.LOST):
        raise PoolError(f"{which} is recycled already. Recycle each spawn only once.")
    return entry
