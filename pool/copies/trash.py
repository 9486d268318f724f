"""Deleting instances and what their lives left behind. One pass deletes all, at a commit."""

from collections.abc import Iterable
from typing import TypeVar, cast

from bpy.types import ID, Light, Object

from ..blender import datablocks, hierarchy, rigid, scene_scan, selection
from ..blender.datablocks import PART_KEY
from ..prefab import warm
from ..storage.entries import Entry
from . import cache, children, prototype_copies

deleted_children: list[str] | None = None
"""While this is a list, it receives the name of each extra child that is deleted."""


Item = TypeVar("Item")


def recast(item: Item) -> Item:
    """After a light has changed its type, an earlier reference to it equals no new one."""
    return cast(Item, item.type_recast()) if isinstance(item, Light) else item


class Trash:
    def __init__(self) -> None:
        self.blocks: list[ID | None] = []
        self.if_unused: list[ID | None] = []
        self._lives: dict[ID, int] = {}
        """What goes, with the start of its life. The data made for it since then goes too."""

    def add_instances(self, entries: Iterable[Entry]) -> None:
        """Forget instances, and throw their members away."""
        for entry in entries:
            self.add_leftovers(entry)
            kept = [o for o in entry.present() if entry.is_released and scene_scan.is_placed(o)]
            self.if_unused += entry.data()
            self.blocks += [obj for obj in entry.present() if obj not in kept]
            if entry.used:
                self._lives |= dict.fromkeys(entry.present(), entry.born)
            for block in datablocks.existing(entry.object_data.values()) if kept else ():
                block.pop(PART_KEY, None)
            entry.pool.erase(entry)
            for obj in kept:
                warm.remove(obj)
                obj.pop(PART_KEY, None)

    def add_dropped(self, blocks: Iterable[ID], born: int) -> None:
        """Throw away those of an instance's former data-blocks that were made during its life."""
        for block in datablocks.existing(blocks):
            if block.session_uid > born and datablocks.is_data(block):
                self.if_unused.append(block)
                self._lives[block] = born

    def add_leftovers(self, entry: Entry) -> None:
        """Throw away what the last life left behind, but for what the user has since taken up."""
        if not entry.has_leftovers:
            return
        leftovers, protection = entry.leftovers(), children.Protection()
        extras = {block for block in leftovers if isinstance(block, Object)}
        taken = {o for o in extras if protection.covers(o, entry) or scene_scan.is_placed(o)}
        going = {obj for obj in extras if _hangs_on(obj, entry, extras - taken)}
        kept = extras - going
        children.detach([obj for obj in kept if obj.parent in {*going, *entry.present()}])
        for obj in kept:
            children.keep_leftover(obj, entry)
        if deleted_children is not None:
            deleted_children.extend(sorted(obj.name for obj in going))
        self.blocks += going
        self._lives |= dict.fromkeys(going, entry.born)
        for obj in going:
            obj.parent = None
        self.if_unused += [block for block in leftovers if not isinstance(block, Object)]
        entry.set_leftovers([])

    def objects(self) -> set[Object]:
        return {block for block in datablocks.existing(self.blocks) if isinstance(block, Object)}

    def empty(self) -> None:
        """Delete it all. What hangs on an object that goes is detached first.

        Blender would crash on an object that is being dragged, so that waits in no collection.
        """
        waiting: list[Object] = []
        if self.blocks or self.if_unused:
            going = self.objects()
            children.detach([obj for obj in scene_scan.children_of(going) if obj not in going])
            lives = {block: born for block, born in self._lives.items() if datablocks.exists(block)}
            self.if_unused += [
                *datablocks.made_for(lives),
                *prototype_copies.held_by(self.if_unused),
            ]
            rigid.prepare_to_delete(going)
            selection.note_dragged(going)
            waiting = selection.dragged(going)
            for obj in waiting:
                for collection in obj.users_collection:
                    cache.unlink(obj, collection)
            now = [block for block in datablocks.existing(self.blocks) if block not in waiting]
            datablocks.delete(now, map(recast, datablocks.existing(self.if_unused)))
        self.blocks, self._lives = [*waiting], {}
        self.if_unused = [*datablocks.existing(self.if_unused)] if waiting else []


def _hangs_on(obj: Object, entry: Entry, going: set[Object]) -> bool:
    """Whether a chain of objects that go leads from `obj` up to the instance."""
    above = next((link for link in hierarchy.ancestry(obj) if link not in going), None)
    return obj in going and above is not None and entry.pool.owners.get(id(above)) is entry
