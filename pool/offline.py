"""Offline data: the snapshot that a prefab carries in its own custom properties."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import bpy
from bpy.types import ID, Collection, FCurve, Object

from . import validate
from .blender import compat, datablocks, hierarchy, keyed, rigid
from .blender.hierarchy import Prefab
from .copies import plans
from .copies.copying import part_name
from .crowds import models
from .errors import CannotRestoreError, Message, PoolError
from .lifecycle import batch, handlers
from .lifecycle.batch import require_object_mode
from .lifecycle.instance import Instance, handle
from .prefab import encoding, snapshot, values
from .prefab.aspects import KINDS, animation, guess_kind
from .prefab.encoding import OFFLINE
from .prefab.snapshot import Snapshot
from .storage import index, origins
from .storage.entries import Entry, PoolState
from .updates import replace


@dataclass(frozen=True)
class OfflineData:
    """What a snapshot says about a prefab, or about one instance of it."""

    prefab: Prefab | None
    kind: str
    parts: Mapping[str, Object]
    rigid_body: Object | None
    """The first part that is a rigid body."""
    collider: Object | None
    """The first part with a Collision modifier, or else the first rigid body that collides."""


def generate_offline_data(prefab: Prefab, kind: str | None = None) -> OfflineData:
    """Store a snapshot on `prefab`, in place of any earlier one.

    :param prefab: An object with its descendants, or a collection.
    :param kind: "NORMAL", "UI" or "EFFECT". By default it is chosen from the parts.
    """
    return generate_all([prefab], kind)[0]


def generate_all(
    chosen: list[Prefab], kind: str | None, progress: Callable[[int], object] | None = None
) -> list[OfflineData]:
    """Generate for each prefab, or for none if one is refused."""
    if kind is not None:
        validate.choice(kind, "kind", KINDS)
    require_object_mode("generate offline data")
    owners = handlers.open_file().owners
    for prefab in chosen:
        plans.check_prefab(prefab, owners)
        _require_writable(prefab)
    taken = []
    for done, prefab in enumerate(chosen):
        parts = plans.require_parts(prefab, owners)
        with suppress(PoolError):
            if earlier := encoding.read_offline(prefab):
                parts = snapshot.in_stored_order(parts, earlier)
        concealed = plans.marks(prefab, parts)
        shot = snapshot.capture(parts, kind or guess_kind(parts), concealed=concealed)
        taken.append((shot, encoding.encode(shot, prefab)))
        if progress:
            progress(done + 1)
    for prefab, (_shot, fields) in zip(chosen, taken, strict=True):
        prefab[OFFLINE] = fields
    _renew(chosen)
    return [_describe(p, shot, shot.objects) for p, (shot, _) in zip(chosen, taken, strict=True)]


def set_kind(prefab: Prefab, kind: str) -> None:
    """Store the snapshot under another kind. Its values stay, whatever the prefab's are now."""
    require_object_mode("generate offline data")
    _require_writable(prefab)
    stored = _require_snapshot(prefab)
    parts = plans.require_parts(prefab, handlers.open_file().owners)
    parts = snapshot.in_stored_order(parts, stored)
    current = snapshot.capture(parts, kind, concealed=plans.marks(prefab, parts))
    prefab[OFFLINE] = encoding.encode(snapshot.merge(stored, current), prefab)
    _renew([prefab])


def retake(pool: PoolState, prefab: Prefab) -> None:
    """Have a pool's snapshot be the prefab as it is now, wherever that snapshot is stored."""
    if not datablocks.has(prefab, OFFLINE):
        origins.adopt(pool)
        plans.start_afresh(pool)
        plans.plan_of(pool)
    elif datablocks.is_local(prefab):
        generate_all([prefab], kind_of(prefab))


def remove_offline_data(prefab: Prefab) -> None:
    """Take the snapshot off `prefab`. Its pools take one of their own at their next spawn."""
    remove_all([prefab])


def remove_all(chosen: list[Prefab]) -> None:
    for prefab in chosen:
        plans.check_prefab(prefab, handlers.open_file().owners)
        if not datablocks.has(prefab, OFFLINE):
            raise PoolError('"{}" has no offline data. Generate it first.', prefab.name)
        _require_writable(prefab)
    for prefab in chosen:
        del prefab[OFFLINE]
        compat.drop_twin(prefab, OFFLINE)
    _renew(chosen)


def _renew(changed: list[Prefab]) -> None:
    rigid.note_changed(prefab for prefab in changed if isinstance(prefab, Object))
    for pool in list(index.current().pools().values()):
        if pool.record.prefab in changed:
            origins.adopt(pool)
            plans.start_afresh(pool)
            if pool.record.crowds() and batch.in_object_mode():
                with batch.opened():
                    models.refresh_models(pool)


def _require_writable(prefab: Prefab) -> None:
    if not datablocks.is_local(prefab):
        linked = getattr(prefab.override_library, "reference", None) or prefab
        library = linked.library
        name = Path(library.filepath).name if library else Message("another file")
        message = '"{}" is linked from {} and cannot store offline data. Generate it in that file.'
        raise PoolError(message, prefab.name, name)


def _nearest(obj: Object, is_prefab: Callable[[Prefab], bool]) -> Prefab | None:
    collections = (
        c for c in bpy.data.collections if is_prefab(c) and obj in c.all_objects.values()
    )
    found: Iterable[Prefab] = chain(filter(is_prefab, hierarchy.ancestry(obj)), collections)
    return next(iter(found), None)


def prefab_with_offline_data(obj: Object) -> Prefab | None:
    """The nearest prefab with offline data that `obj` is a part of."""
    return _nearest(obj, lambda item: datablocks.has(item, OFFLINE))


def prefab_of(obj: Object) -> Prefab | None:
    """The nearest prefab with offline data or a pool that `obj` is a part of."""
    pooled = {pool.record.prefab for pool in index.current().pools().values()}
    return _nearest(obj, lambda item: datablocks.has(item, OFFLINE) or item in pooled)


def snapshot_of(prefab: Prefab) -> Snapshot | None:
    """The offline data of a prefab, or else the snapshot that its pool took."""
    pool = next((p for p in index.current().pools().values() if p.record.prefab == prefab), None)
    return encoding.read_offline(prefab) or (pool.record.snapshot() if pool else None)


def _require_snapshot(prefab: Prefab) -> Snapshot:
    stored = snapshot_of(prefab)
    if stored is None:
        raise PoolError('"{}" has no offline data. Generate it first.', prefab.name)
    return stored


def kind_of(prefab: Prefab) -> str | None:
    """The kind that a prefab has now, if that can be read."""
    with suppress(PoolError):
        return getattr(snapshot_of(prefab), "kind", None)
    return None


def find_offline_data(target: Prefab | Instance) -> OfflineData | None:
    """The offline data of a prefab, a part of one, or an instance. None where there is none.

    For an instance, the objects are the instance's own.
    """
    if isinstance(target, Instance):
        return _describe_instance(target._entry())
    if not isinstance(target, (Object, Collection)) or not datablocks.exists(target):
        return None
    if isinstance(target, Object) and (entry := handlers.open_file().owner(target)):
        return _describe_instance(entry)
    prefab = target if isinstance(target, Collection) else prefab_with_offline_data(target)
    shot = None if prefab is None else encoding.read_offline(prefab)
    return _describe(prefab, shot, shot.objects) if shot else None


def _describe_instance(entry: Entry) -> OfflineData:
    pool = entry.pool
    plan = pool.plan
    shot = plan.snapshot if plan else pool.record.snapshot()
    own = {part_name(obj): obj for obj in entry.present()}
    return _describe(pool.record.prefab, shot, [own.get(part.name) for part in shot.parts])


def _describe(prefab: Prefab | None, shot: Snapshot, objects: list[Object | None]) -> OfflineData:
    pairs = [(part, obj) for part, obj in zip(shot.parts, objects, strict=True) if obj is not None]
    bodies = [(obj, body) for part, obj in pairs if (body := part.state["physics"][0])]
    modifiers = [(obj, tree["rna_type"]) for part, obj in pairs for tree in part.state["modifiers"]]
    colliders = [obj for obj, kind in modifiers if kind == "CollisionModifier"]
    colliders += [obj for obj, body in bodies if any(body["collision_collections"])]
    parts, body = {part.name: obj for part, obj in pairs}, bodies[0][0] if bodies else None
    return OfflineData(prefab, shot.kind, parts, body, colliders[0] if colliders else None)


def restore(target: Prefab | Instance) -> None:
    """Put a prefab back to its snapshot, or a live instance to its pool's, where it stands."""
    require_object_mode("restore")
    entry = None
    if isinstance(target, Instance):
        entry = target._entry()
    elif isinstance(target, Object) and datablocks.exists(target):
        entry = handlers.open_file().owner(target)
    if entry is None:
        assert not isinstance(target, Instance)
        _restore_prefab(target)
    elif handle(entry).alive:
        with batch.opened():
            replace.restore_live(entry)
    else:
        message = 'This instance of "{}" is idle, baked or deleted. Restore a live one.'
        raise PoolError(message, entry.pool.key)


def _restore_prefab(prefab: Prefab) -> None:
    """Write the stored values back. Nothing is added or deleted, so no work is lost."""
    plans.check_prefab(prefab, handlers.open_file().owners)
    stored = _require_snapshot(prefab)
    # A duplicate of the root alone still lists the parts of the original.
    parts = [obj for obj in stored.objects if obj and not _belongs_elsewhere(obj, prefab, stored)]
    for obj in parts:
        if not datablocks.is_local(obj):
            message = '"{}" is linked and cannot change. Restore it in its own file.'
            raise PoolError(message, obj.name)
    merged = snapshot.merge(stored, snapshot.capture(parts, stored.kind))

    rigid.note_changed(parts)
    for obj, part in zip(parts, merged.parts, strict=True):
        for aspect in KINDS[stored.kind]:
            value = values.template(part.state[aspect.name])(parts)
            for _attempt in range(2):
                if aspect.stored and not aspect.matches(obj, value):
                    with suppress(CannotRestoreError):
                        aspect.restore(obj, value)


def _belongs_elsewhere(obj: Object, prefab: Prefab, stored: Snapshot) -> bool:
    if isinstance(prefab, Collection):
        return obj.name not in prefab.all_objects
    ancestors = list(hierarchy.ancestry(obj))
    return prefab not in ancestors and any(
        datablocks.has(link, OFFLINE) and link not in stored.objects for link in ancestors
    )


def has_changed(prefab: Prefab, stored: Snapshot) -> bool:
    """Whether the prefab differs from a snapshot in more than what is animated."""
    owners = index.current().owners
    known = list(filter(None, stored.objects))
    parts = hierarchy.parts_of(prefab, owners)
    if set(parts) != set(stored.objects):
        return True
    current = snapshot.capture(known, stored.kind)
    for obj, old, new in zip(known, stored.parts, current.parts, strict=True):
        shared = {a.name for a in KINDS[stored.kind] if a.stored} & old.state.keys()
        now = {name: new.state[name] for name in shared}
        then = values.fill({name: old.state[name] for name in shared}, now)
        if not set(values.differences(then, now)) <= animated_names([obj, obj.data]):
            return True
    return False


def animated_names(blocks: Iterable[ID | None]) -> set[str]:
    curves: list[FCurve] = []
    for item in blocks:
        if item and (data := getattr(item, "animation_data", None)):
            curves += [*animation.curves(animation.Animation().capture(item)), *data.drivers]
    return {keyed.split(curve.data_path)[1] for curve in curves}
