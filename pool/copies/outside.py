"""References to an instance from outside it. They end with the life, as they do with a deletion."""

import bpy
from bpy.types import ID, Collection, Object

from ..blender import datablocks, references
from ..blender.scene_scan import SceneScan
from ..storage import index
from ..storage.entries import IDLE, Entry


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


def clear_references(entries: list[Entry], scan: SceneScan) -> list[Entry]:
    """Clear what points at idle instances. Return those of which only a deletion can clear it."""
    parts = {obj for entry in entries for obj in entry.present()}
    parts.update(b for entry in entries for b in entry.leftovers() if isinstance(b, Object))
    users = {entry: found for entry in entries if (found := _outside_users(entry, scan))}
    referring = {user for found in users.values() for user, _obj in found}
    # A scan leaves scenes out, as each uses all its objects.
    for user in [*referring, *bpy.data.scenes] if parts else ():
        if user.library is None:
            references.clear(user, parts)
    suspects = [e for e, found in users.items() if any(not _only_holds(*pair) for pair in found)]
    again = SceneScan(obj for entry in suspects for obj in entry.objects)
    return [e for e in suspects if not all(_only_holds(*pair) for pair in _outside_users(e, again))]


def _only_holds(user: ID, obj: Object) -> bool:
    """A collection, or an extra child that goes with the instance."""
    entry = index.current().owners[id(obj)]
    return isinstance(user, Collection) or user in entry.leftovers()
