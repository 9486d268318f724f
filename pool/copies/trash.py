"""Deleting instances and what their lives left behind. One pass deletes all, at a commit."""

from collections.abc import Iterable

from bpy.types import ID, Object

from ..blender import context, datablocks, scene_scan
from ..storage.entries import Entry
from . import caching, children


class Trash:
    def __init__(self) -> None:
        self.blocks: list[ID | None] = []
        self.if_unused: list[ID | None] = []

    def add_instances(self, entries: Iterable[Entry]) -> None:
        """Forget instances, and throw their members away."""
        for entry in entries:
            self.add_leftovers(entry)
            self.if_unused += entry.data()
            self.blocks += entry.objects
            entry.pool.erase(entry)

    def add_leftovers(self, entry: Entry) -> None:
        """Throw away what the last life left behind, but for what the user has since taken up."""
        self.if_unused += _life_actions(entry.present())
        if not entry.has_leftovers:
            return
        leftovers, protection = entry.leftovers(), children.Protection()
        extras = [block for block in leftovers if isinstance(block, Object)]
        kept = [o for o in extras if protection.covers(o, entry) or scene_scan.is_placed(o)]
        children.detach([obj for obj in kept if obj.parent is not None and obj.parent not in kept])
        for obj in kept:
            caching.unlink(obj, caching.cache_of(entry.pool))
            if not obj.users_collection:
                context.scene().collection.objects.link(obj)
        for obj in set(extras).difference(kept):
            self.blocks.append(obj)
            obj.parent = None
        self.if_unused += [block for block in leftovers if not isinstance(block, Object)]
        entry.set_leftovers([])

    def objects(self) -> set[Object]:
        return {block for block in datablocks.existing(self.blocks) if isinstance(block, Object)}

    def empty(self) -> None:
        """Delete it all. What hangs on an object that goes is detached first."""
        going = self.objects()
        children.detach([obj for obj in scene_scan.children_of(going) if obj not in going])
        datablocks.delete(self.blocks, self.if_unused)
        self.blocks, self.if_unused = [], []


def _life_actions(objects: list[Object]) -> list[ID]:
    """The actions that Blender made when these objects were keyed. Others are the user's."""
    actions = [(obj, obj.animation_data.action) for obj in objects if obj.animation_data]
    return [a for obj, a in actions if a and a.name.startswith(f"{obj.name}Action"[:50])]
