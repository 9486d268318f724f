"""What the operators have in common."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator

from ..pool import pools
from ..pool.blender import hierarchy
from ..pool.errors import PoolError
from ..pool.lifecycle.batch import block
from ..pool.storage import index
from . import messages, properties


class PoolOperator(Operator):
    """Runs `run` in Object Mode as one undo step, and turns a `PoolError` into a report."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll_message(cls, context: Any) -> str | None:
        """Why the button is greyed, if it is."""
        return None

    def run(self, context: Any) -> str:
        """Do the work, and return the report."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        reason = "Switch to Object Mode" if context.mode != "OBJECT" else cls.poll_message(context)
        if reason:
            cls.poll_message_set(messages.report(reason))
        return not reason

    def execute(self, context: Any) -> set[Any]:
        blocks = block.finished
        try:
            message = self.run(context)
            # The end of a batch moves the instances that timers have hidden to the cache.
            with pools.batch():
                pass
        except PoolError as error:
            if block.finished != blocks and not bpy.app.background:
                # Objects may have moved, and undoing past that without a step would crash.
                bpy.ops.ed.undo_push(message=self.bl_label)
            self.report_message("ERROR", error.message)
            return {"CANCELLED"}
        self.report_message("INFO", message)
        redraw()
        return {"FINISHED"}

    def report_message(self, level: Any, message: str) -> None:
        self.report({level}, messages.report(message))


def no_pools() -> str | None:
    return None if index.current().pools else "Make a pool first"


class KeyedOperator(PoolOperator):
    """An operator on one pool."""

    key: StringProperty(  # type: ignore[valid-type]
        name="Pool",
        description="Key of the pool. Empty for the one that is active in the list",
        search=properties.search_keys,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll_message(cls, context: Any) -> str | None:
        return no_pools()

    def pool(self, context: Any) -> pools.Pool:
        self.key = self.key or properties.active_key(context)
        return pools.get_pool(self.key)


def selected(context: Any) -> list[Any]:
    # Not `context.selected_objects`, which some editors lack.
    return list(context.view_layer.objects.selected)


def nothing_selected(context: Any) -> str | None:
    return None if context.view_layer.objects.selected else "Select an object first"


def selected_prefabs(context: Any) -> list[Any]:
    """The selected objects that no pool made, without those below another of them."""
    known = index.current()
    chosen = {obj: None for obj in selected(context) if not known.owner(obj)}
    if not chosen:
        raise PoolError("Only instances are selected. Select their prefab.")
    return [obj for obj in chosen if chosen.keys().isdisjoint(hierarchy.ancestry(obj.parent))]


def select_only(context: Any, objects: Iterable[Any]) -> int:
    """Select those of `objects` that can be seen, and return how many."""
    shown = [obj for obj in objects if obj.visible_get() and not obj.hide_select]
    if shown:
        for obj in selected(context):
            obj.select_set(False)
        for obj in shown:
            obj.select_set(True)
        context.view_layer.objects.active = shown[0]
    return len(shown)


@contextmanager
def progress(context: Any, total: float) -> Iterator[Callable[[float], None]]:
    manager = context.window_manager
    manager.progress_begin(0, total)
    try:
        yield manager.progress_update
    finally:
        manager.progress_end()


def views() -> list[Any]:
    manager: Any = bpy.context.window_manager
    return [area for w in manager.windows for area in w.screen.areas if area.type == "VIEW_3D"]


def redraw() -> None:
    for area in views():
        area.tag_redraw()
