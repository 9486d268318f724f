"""What the pool reads from Blender's context, and evaluating the scene."""

import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, cast

import bpy
from bpy.types import Area, Collection, Operator, Scene, ViewLayer, Window

is_unobserved = False
"""True while the add-on's own code evaluates the scene, which its handlers then ignore."""


def scene() -> Scene:
    return cast(Scene, bpy.context.scene)


def scene_with(collection: Collection) -> Scene:
    """The current scene, unless only another has that collection."""
    scenes = [scene(), *bpy.data.scenes]
    found = (s for s in scenes if collection in (s.collection, *s.collection.children_recursive))
    return next(found, scenes[0])


def view_layer() -> ViewLayer:
    return cast(ViewLayer, bpy.context.view_layer)


def view_layer_of(other: Scene) -> ViewLayer:
    return view_layer() if other == scene() else other.view_layers[0]


@contextmanager
def inside(other: Scene) -> Iterator[None]:
    """Make that the current scene, without changing what a window shows."""
    with bpy.context.temp_override(scene=other, view_layer=view_layer_of(other)):
        yield


@contextmanager
def in_window() -> Iterator[Window]:
    """Give importers and exporters a window, which the context of `blender -c` lacks."""
    window, home, layer = bpy.context.window or windows()[0], scene(), view_layer()
    # Entering a window makes its scene the context's.
    with (
        bpy.context.temp_override(window=window),
        bpy.context.temp_override(scene=home, view_layer=layer),
    ):
        yield window


def cause_of(error: object) -> str:
    """Return the line of an operator's error that says what went wrong."""
    lines = [line for line in str(error).splitlines() if line.strip() and "Location:" not in line]
    return lines[-1].strip() if lines else "Blender gave up"


def is_job_thread() -> bool:
    """Return whether a render or an export calls, from its own thread beside the interface."""
    return not bpy.app.background and threading.current_thread() is not threading.main_thread()


def is_rendering() -> bool:
    """Whether a render runs beside the interface. Timers fire even then."""
    app: Any = bpy.app
    return not app.background and app.is_job_running("RENDER")


def is_exporting() -> bool:
    """Return whether an exporter that is written in Python calls, as those of glTF and FBX are."""
    frames = (frame for frame, _line in traceback.walk_stack(None))
    owners = (type(f.f_locals.get("self")) for f in frames if f.f_code.co_name == "execute")
    return any(issubclass(c, Operator) and c.bl_idname.startswith("export_") for c in owners)


def is_starting_a_lap(played: Scene) -> bool:
    """Return whether the scene plays in the interface, and is on the first frame of its range."""
    first = played.frame_preview_start if played.use_preview_range else played.frame_start
    screens = [window.screen for window in windows() if window.scene == played]
    plays = any(screen.is_animation_playing and not screen.is_scrubbing for screen in screens)
    return plays and played.frame_current == first


@contextmanager
def unobserved() -> Iterator[None]:
    global is_unobserved
    before = is_unobserved
    try:
        is_unobserved = True
        yield
    finally:
        is_unobserved = before


@contextmanager
def without_refresh() -> Iterator[None]:
    """Write drivers without the interface setting its frame again afterwards.

    That would drop changes that are not keyed, and run frame handlers twice for one frame. A window
    does it only if the write was made in its scene, which the evaluated copy is not taken for.
    """
    graph = None if bpy.app.background else view_layer().depsgraph
    with bpy.context.temp_override(scene=graph.scene_eval) if graph else nullcontext():
        yield


@contextmanager
def without_handlers() -> Iterator[None]:
    """Nobody's handlers hear of frames and evaluations, for work that is not on their scene."""
    handlers: Any = bpy.app.handlers
    lists = [handlers.frame_change_pre, handlers.frame_change_post]
    lists += [handlers.depsgraph_update_pre, handlers.depsgraph_update_post]
    saved = [list(installed) for installed in lists]
    try:
        for installed in lists:
            installed.clear()
        yield
    finally:
        for installed, functions in zip(lists, saved, strict=True):
            installed[:] = functions


@contextmanager
def scratch_scene() -> Iterator[Scene]:
    """An empty scene as the current one, with the frame rate and the unit of the user's."""
    home = scene()
    # The name sorts first, as the glTF importer writes to the first scene of the file.
    scratch = bpy.data.scenes.new(" Scratch")
    scratch.render.fps, scratch.render.fps_base = home.render.fps, home.render.fps_base
    scratch.unit_settings.scale_length = home.unit_settings.scale_length
    # Not the layer collection, which follows the view layer: excluding a child of it would crash.
    place: dict[str, Any] = {"scene": scratch, "collection": scratch.collection}
    place["view_layer"] = scratch.view_layers[0]
    try:
        with unobserved(), without_handlers(), bpy.context.temp_override(**place):
            yield scratch
    finally:
        bpy.data.batch_remove([s for s in bpy.data.scenes if s.session_uid >= scratch.session_uid])


def evaluate(scenes: Iterable[Scene]) -> None:
    """Bring scenes up to date, unless an evaluation is under way."""
    for each in () if is_unobserved else scenes:
        with unobserved():
            view_layer_of(each).update()


def windows() -> list[Window]:
    return [window for manager in bpy.data.window_managers for window in manager.windows]


def is_dragging() -> bool:
    """Return whether a modal operator with undo, such as Move, is in the middle of its work."""
    return not bpy.app.background and any(
        "UNDO" in op.bl_options for window in windows() for op in window.modal_operators
    )


def views() -> list[Area]:
    return [area for window in windows() for area in window.screen.areas if area.type == "VIEW_3D"]


def redraw() -> None:
    for area in views():
        area.tag_redraw()
