"""Reading the scene as a render evaluates it.

Python can ask only for the viewport's dependency graph. Giving the viewport the render's settings
would reset simulations, and still miss what asks Is Viewport. A render engine of our own would drop
the Render Result and persistent data. An exporter builds a separate graph for rendering and shows
it to the frame handlers, so this runs the one that every build of Blender has.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import TypeVar

import bpy
from bpy.types import Depsgraph, Scene

from . import console, context

T = TypeVar("T")


def read(reader: Callable[[Depsgraph], T]) -> T:
    """Call `reader` with a graph of the current view layer and frame, which is then freed."""
    result: Future[T] = Future()

    def on_frame(_scene: Scene, graph: Depsgraph) -> None:
        try:
            result.set_result(reader(graph))
        except BaseException as error:  # noqa: BLE001
            # Blender would print it and carry on.
            result.set_exception(error)

    # The frame does not change, so no other handler should act as if it did.
    with context.without_handlers():
        bpy.app.handlers.frame_change_post.append(on_frame)  # type: ignore[arg-type]
        _export_frame(context.scene().frame_current)
    return result.result(timeout=0)


@contextmanager
def _keeping_mode() -> Iterator[None]:
    """The exporter switches to Object Mode."""
    active = context.view_layer().objects.active
    mode = active.mode if active else "OBJECT"
    try:
        yield
    finally:
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def _export_frame(frame: int) -> None:
    with (
        TemporaryDirectory() as folder,
        open(os.devnull, "w") as nowhere,
        console.redirected(nowhere, console.STDOUT, console.STDERR),
        context.in_window(),
        _keeping_mode(),
    ):
        bpy.ops.wm.obj_export(
            filepath=os.path.join(folder, "unused.obj"),
            export_eval_mode="DAG_EVAL_RENDER",
            # Only a change of frame applies the keyframes, as a render does.
            export_animation=True,
            start_frame=frame,
            end_frame=frame,
            # The rest has it write as little as it can.
            export_selected_objects=True,
            export_materials=False,
            export_normals=False,
            export_uv=False,
        )
