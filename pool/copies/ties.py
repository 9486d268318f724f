"""What ties an idle instance to the scene, and cutting it loose."""

from collections.abc import Iterable

from bpy.types import ID, Collection

from ..blender import datablocks, rigid
from ..blender.scene_scan import SceneScan
from ..storage.entries import Entry, Status
from . import cache, children, references
from .cache import Places


def blocks_of(entries: Iterable[Entry]) -> list[ID]:
    """Return the data-blocks of those instances that something can be tied to."""
    return [block for entry in entries for block in (*entry.present(), *entry.own_data())]


def is_loose(entry: Entry, scan: SceneScan) -> bool:
    """Return whether only collections and the instance itself use its data-blocks."""
    own = set(blocks_of([entry]))
    users = set[ID]().union(*map(scan.users, own)) - own
    return not entry.has_leftovers and all(isinstance(user, Collection) for user in users)


def cut_loose(entries: list[Entry], scan: SceneScan) -> dict[Entry, Places]:
    """End all ties of idle instances but their links. Return those, for all that can be reused.

    `scan` only tells which instances have ties. What becomes of those rests on a new scan.
    """
    places = {entry: _places(entry, scan) for entry in entries}
    for entry in entries:
        if places[entry][0] is None and entry.status is not Status.CACHED:
            entry.lose()
    entries = [entry for entry in entries if entry.status is not Status.LOST]
    references.clear_in_scenes(blocks_of(entries))
    if tied := [entry for entry in entries if not is_loose(entry, scan)]:
        exact = SceneScan([*blocks_of(tied), *(block for e in tied for block in e.leftovers())])
        children.resolve(tied, exact)
        for entry in references.clear_references(tied, exact):
            entry.lose(keep_parts=False)
        entries = [entry for entry in entries if entry.status is not Status.LOST]
    shown = [entry for entry in entries if entry.status is not Status.CACHED]
    scenes = scan.scenes_with({c for e in shown for found in places[e] for c in found or ()})
    cache.withdraw([obj for entry in shown for obj in entry.present()], scenes)
    if worlds := rigid.collections():
        for entry in entries:
            places[entry] = [f and [c for c in f if c not in worlds] for f in places[entry]]
    return {entry: places[entry] for entry in entries}


def _places(entry: Entry, scan: SceneScan) -> Places:
    return [(scan.collections(o) or None) if datablocks.exists(o) else None for o in entry.objects]
