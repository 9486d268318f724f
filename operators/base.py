"""What the operators have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from bpy.props import StringProperty
from bpy.types import Context, Object, Operator

from .. import Pool, get_pool
from ..pool.blender.context import redraw
from ..pool.editor import actions, overview
from ..pool.errors import Message, PoolError
from . import messages, properties

Result = set[Literal["RUNNING_MODAL", "CANCELLED", "FINISHED", "PASS_THROUGH", "INTERFACE"]]


class PoolOperator(Operator):
    """Runs `run` in Object Mode as one undo step, and turns a `PoolError` into a report."""

    bl_options = {"REGISTER", "UNDO"}
    warnings: Sequence[str] = ()

    @staticmethod
    def poll_message(context: Context) -> str | None:
        """Why the button is greyed, if it is."""
        return None

    def run(self, context: Context) -> str:
        """Do the work, and return the report."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason = "Switch to Object Mode" if context.mode != "OBJECT" else cls.poll_message(context)
        if reason:
            cls.poll_message_set(messages.report(reason))
        return not reason

    def execute(self, context: Context) -> Result:
        deleted: list[str] = []
        try:
            with actions.undoable(deleted):
                message = self.run(context)
        except PoolError as error:
            self.tell("ERROR", error.message)
            return {"CANCELLED"}
        else:
            self.tell("INFO", message)
            for warning in self.warnings:
                self.tell("WARNING", warning)
        finally:
            # Last, because the status bar shows only the last report.
            if deleted:
                self.tell("WARNING", deletion_warning(deleted))
        redraw()
        return {"FINISHED"}

    def tell(self, level: str, message: str) -> None:
        self.report({level}, messages.report(message))


def deletion_warning(names: list[str]) -> str:
    message = "Deleted the extra children {}. Undo, and set Extra Children to Detach to keep them"
    return Message(message, ", ".join(f'"{name}"' for name in names))


def render_warnings(keys: Iterable[str]) -> list[str]:
    return list(filter(None, map(overview.render_warning, dict.fromkeys(keys))))


def no_pools(context: Context) -> str | None:
    return None if overview.pools() else "Make a pool first"


class KeyedOperator(PoolOperator):
    """An operator on one pool."""

    key: StringProperty(
        name="Pool",
        description="Key of the pool. Empty for the one that is active in the list",
        search=properties.search_keys,
        options={"SKIP_SAVE"},
    )

    poll_message = staticmethod(no_pools)

    def pool(self, context: Context) -> Pool:
        self.key = self.key or properties.active_key(context)
        return get_pool(self.key)


def selected(context: Context) -> list[Object]:
    # Not `context.selected_objects`, which some editors lack.
    return list(context.view_layer.objects.selected)


def nothing_selected(context: Context) -> str | None:
    return None if context.view_layer.objects.selected else "Select an object first"


def select_only(context: Context, objects: Iterable[Object]) -> int:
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
def progress(context: Context, total: float) -> Iterator[Callable[[float], None]]:
    manager = context.window_manager
    manager.progress_begin(0, total)
    try:
        yield manager.progress_update
    finally:
        manager.progress_end()
