"""References to an instance from outside it. They end with the life, as they do with a deletion."""

from collections.abc import Iterable

import bpy
from bpy.types import ID, Collection, Object

from ..blender import datablocks, references
from ..blender.scene_scan import SceneScan
from ..storage import index
from ..storage.entries import IDLE, Entry
from . import children


def _outside_users(entry: Entry, scan: SceneScan) -> list[tuple[ID, Object]]:
    """Each data-block that uses a part, with that part. Idle instances are restored anyway."""
    owners = entry.pool.owners
    found = [
        (user, obj)
        for obj in entry.present()
        for user in scan.users(obj)
        if not ((owner := owners.get(id(user))) and owner.status in IDLE)
    ]
    if not found or not entry.data_users:
        return found
    own = datablocks.existing(entry.data())
    own += [inner for block in own for _name, inner in datablocks.inner_blocks(block)]
    return [(user, obj) for user, obj in found if user not in own]


def _clear(users: Iterable[ID], targets: set[ID]) -> None:
    for user in users if targets else ():
        if user.library is None:
            references.clear(user, targets)


def clear_in_scenes(targets: Iterable[ID]) -> None:
    """Clear what scenes point at. A scan leaves them out, as each uses all its objects."""
    _clear(bpy.data.scenes, set(targets))


def let_go(deleted: list[Object]) -> None:
    """Finish the user's deletion of parts, which the pool's pointers keep in the file."""
    scan = SceneScan(deleted)
    hanging = [child for obj in deleted for child in scan.children(obj) if child not in deleted]
    children.detach(hanging)
    _clear({user for obj in deleted for user in scan.users(obj)}, {*deleted})
    clear_in_scenes(deleted)


def clear_references(entries: list[Entry], scan: SceneScan) -> list[Entry]:
    """Clear what points at idle instances. Return those of which only a deletion can clear it."""
    parts: set[ID] = {obj for entry in entries for obj in entry.present()}
    users = {entry: found for entry in entries if (found := _outside_users(entry, scan))}
    referring = {user for found in users.values() for user, _obj in found}
    # Drivers can read the light or text of an instance without counting as its users.
    for entry in entries:
        for block in (own := entry.own_data()):
            parts.add(block)
            referring |= scan.users(block).difference(own, entry.objects)
    _clear(referring, parts)
    suspects = [e for e, found in users.items() if any(not _only_holds(*pair) for pair in found)]
    again = SceneScan(obj for entry in suspects for obj in entry.objects)
    return [e for e in suspects if not all(_only_holds(*pair) for pair in _outside_users(e, again))]


def _only_holds(user: ID, obj: Object) -> bool:
    """A collection, or an extra child that goes with the instance."""
    entry = index.current().owners[id(obj)]
    return isinstance(user, Collection) or user in entry.leftovers()
