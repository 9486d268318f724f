"""Which objects of a loaded file are its model."""

from collections.abc import Iterable

from bpy.types import Collection, Object

from ..blender import concealment
from ..blender.concealment import NONE, UNSEEN, Mark, Stage
from ..blender.hierarchy import Prefab
from ..blender.importing import Opened
from ..prefab import owned_data, prototypes, snapshot


def stage(opened: Opened, named: Iterable[Prefab]) -> Stage:
    """What the file shows on opening, and the other objects that this needs, marked as `MODEL`."""
    objects = [item for item in named if isinstance(item, Object)]
    present = set(opened.objects)
    shown, marks = [obj for obj in objects if obj in present], dict(opened.stage)
    drawn = [item for item in prototypes.of(shown or objects) if isinstance(item, Collection)]
    if not shown:
        # A library of assets, in which nothing is in a scene.
        collections = [item for item in named if isinstance(item, Collection)]
        held = {obj for item in collections for obj in item.objects}
        tops = [item for item in concealment.parentless(collections) if item not in drawn]
        shown, marks = objects, dict.fromkeys([*tops, *set(objects) - held], Mark.TOP)
    if instanced := {obj for collection in drawn for obj in collection.all_objects}:
        pairs = zip(shown, concealment.as_opened(shown, marks), strict=True)
        shown = [obj for obj, mark in pairs if mark != UNSEEN or obj not in instanced] or shown
    for obj in _with_needed(shown, set(objects) - set(shown)):
        marks[obj] = marks.get(obj, NONE) | Mark.MODEL
    return {item: mark for item, mark in marks.items() if mark}


def _with_needed(shown: list[Object], others: set[Object]) -> list[Object]:
    """A cutter or a parent that is in no scene must still move with a spawn."""
    found, new = list(shown), shown
    while new and others:
        shared = prototypes.unplaced(new, prototypes.of(new))
        used = owned_data.objects_used(snapshot.capture_states(new, "NORMAL"), shared)
        new, others = list(others & used), others - used
        found += new
    return found
