"""The work that calls leave for the end of their batch. A plain call is a batch of one."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy
from bpy.types import Scene

from ..blender import context, datablocks
from ..blender.scene_scan import SceneScan
from ..copies import caching, children
from ..copies.trash import Trash
from ..errors import Message, PoolError
from ..storage import index
from ..storage.entries import Entry, PoolState, Status
from . import destroying


@dataclass
class Batch:
    """What is pending, besides the instances that are held."""

    trash: Trash = field(default_factory=Trash)
    places: dict[Entry, caching.Places] = field(default_factory=dict)
    """The idle instances whose children are resolved, with where a scan found their parts."""
    scene: Scene | None = None
    """The scene that was current at the last recycle."""
    reused: int = 0
    in_object_mode: bool = False


pending = Batch()
is_open = False
is_torn = False
"""Whether the index may differ from the file, as after Ctrl+C in the middle of a change."""
ended = 0
"""How many batches have ended, by which an operator or timer sees that it needs an undo step."""


@contextmanager
def opened() -> Iterator[None]:
    global is_open, is_torn
    is_outermost = not is_open
    try:
        is_open = True
        yield
        if is_outermost:
            _end()
    except BaseException as error:
        is_torn = is_torn or not isinstance(error, Exception)
        if is_outermost:
            _end()
        raise


def _end() -> None:
    global is_open, is_torn, ended
    try:
        if is_torn:
            _store_counters()
            pending.places = {}
            index.forget()
            is_torn = False
        try:
            for pool in index.current().changed_pools():
                if size := pool.settings.max_size:
                    destroy(destroying.surplus(pool, size - pool.in_use))
        finally:
            commit()
        index.current().changed.clear()
    finally:
        is_open = pending.in_object_mode = False
        ended += 1


def forget() -> None:
    """Drop the pending work, whose objects an undo or a load is about to free."""
    global pending
    pending = Batch()


def in_object_mode() -> bool:
    # Reading the mode brings the view layer up to date, which is a pass after each link. Each
    # change of mode evaluates the scene, and where there are pools a handler sees that.
    found = pending.in_object_mode or bpy.context.mode == "OBJECT"
    pending.in_object_mode = found and is_open and bool(index.current())
    return found


def require_object_mode(action: str) -> None:
    # Linking or creating an object in another mode makes the next undo crash Blender.
    if not in_object_mode():
        mode = bpy.context.mode.replace("_", " ").title()
        raise PoolError("Cannot {} in {} Mode. Switch to Object Mode.", Message(action), mode)


def hold(entry: Entry) -> None:
    """Make an instance idle, and leave it where it is for now."""
    entry.move(Status.HELD)
    pending.scene = context.scene()
    # So that whatever reads the scene next evaluates it, which calls the handler.
    if obj := next(filter(datablocks.exists, entry.objects), None):
        obj.update_tag(refresh={"OBJECT"})


def _recycled() -> list[Entry]:
    pools = index.current().changed_pools()
    return [entry for pool in pools for entry in pool.having(Status.HELD, Status.HIDDEN)]


def resolve(idle: list[Entry], scan: SceneScan | None = None) -> None:
    """Look once at the scene for `idle` and all that was recycled, and cut them loose from it."""
    entries = [e for e in dict.fromkeys([*_recycled(), *idle]) if e not in pending.places]
    scan = scan or SceneScan()
    scan.add(obj for entry in entries for obj in entry.objects)
    children.resolve(entries, scan)
    caching.withdraw([o for e in entries if e.status is not Status.CACHED for o in e.present()])
    for entry in entries:
        found = [scan.collections(o) if datablocks.exists(o) else [] for o in entry.objects]
        pending.places[entry] = found


def destroy(entries: list[Entry]) -> None:
    if any(e.status in (Status.HELD, Status.HIDDEN) and e not in pending.places for e in entries):
        resolve([])
    destroying.destroy(entries, pending.trash)


def commit(park: Collection[PoolState] = ()) -> None:
    """Do all that is pending. The pools in `park` keep no instance warm."""
    if in_object_mode():
        pending.places = {}
        for pool in index.current().changed_pools():
            pending.trash.add_instances(pool.lost)
            pool.lost = []
        resolve([entry for pool in park for entry in pool.having(Status.WARM)])
        for entry, places in pending.places.items():
            if caching.can_stay_warm(entry.pool) and entry.pool not in park:
                caching.keep_warm(entry)
            else:
                caching.move_to_cache(entry, places)
        pending.trash.empty()
    pending.places, pending.reused = {}, 0
    _store_counters()


def _store_counters() -> None:
    for pool in index.current().changed_pools():
        pool.record.counters, pool.is_compared = pool.counters, False


def hide(entries: list[Entry]) -> None:
    """Hide held instances in place. It is safe anywhere: nothing is linked, made or deleted."""
    held = [entry for entry in entries if entry.status is Status.HELD and not entry.dropped]
    children.hide(held)
    for entry in held:
        caching.hide_in_place(entry.present())
        pending.places.pop(entry, None)
        entry.move(Status.HIDDEN)


def before_evaluation(scene: Scene, *_args: object) -> None:
    """Something is about to look at `scene` inside a batch, so held instances must not show.

    This is the only place where a handler moves or deletes objects. It does so only inside the
    user's own call, on its thread and in its scene: unlinking during a switch of scene crashes
    Blender 4.2. Anywhere else it hides them.
    """
    pending.in_object_mode = False
    if not is_open or context.is_unobserved:
        return
    with context.unobserved():
        on_main_thread = threading.current_thread() is threading.main_thread()
        if on_main_thread and pending.scene in (None, scene) and in_object_mode():
            commit()
        else:
            hide(_recycled())
            caching.hide_in_place(pending.trash.objects())
    pending.in_object_mode, pending.scene = False, None
