"""Keeping instances unselected.

An object remembers being selected when it leaves a scene, and `copy()` passes that on. Each call
here makes Blender bring the view layer up to date, which costs a pass if anything was linked.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bpy.types import Object, Scene

from . import context

# The `session_uid` of each object that was deselected in the middle of a drag.
_let_go: set[int] = set()


def dragged(objects: Iterable[Object]) -> list[Object]:
    """Return those that a drag, such as Move, goes on writing to until it ends."""
    if not context.is_dragging():
        _let_go.clear()
        return []
    return [obj for obj in objects if obj.session_uid in _let_go or obj.select_get()]


def note_dragged(objects: Iterable[Object]) -> None:
    """Have `dragged` know objects that are about to lose their selection."""
    _let_go.update([obj.session_uid for obj in dragged(objects)])


def clear(objects: list[Object], scene: Scene) -> None:
    """Deselect and unhide objects, as new ones are."""
    for layer in scene.view_layers:
        for obj in objects:
            if obj.hide_get(view_layer=layer):
                obj.hide_set(False, view_layer=layer)
            if obj.select_get(view_layer=layer):
                note_dragged([obj])
                obj.select_set(False, view_layer=layer)
        if layer.objects.active in objects:
            layer.objects.active = None


def forget(objects: list[Object]) -> None:
    """Make those objects that are outside the view layer forget that they were selected."""
    outside = set(objects).difference(context.view_layer().objects)
    top = context.scene().collection
    for obj in outside:
        top.objects.link(obj)
    for obj in outside:
        obj.select_set(False)
    for obj in outside:
        top.objects.unlink(obj)


@contextmanager
def suspended(selected: list[Object]) -> Iterator[None]:
    for obj in selected:
        obj.select_set(False)
    try:
        yield
    finally:
        for obj in selected:
            obj.select_set(True)
