"""Changes that make a scene fit for an exporter, and are taken back afterwards.

No key of the user's is touched: drivers and curve modifiers override them for the time.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Collection, FCurve, Mesh, Modifier, Object, Scene
from numpy.typing import ArrayLike

from ..blender import context, datablocks, keyed
from ..blender.datablocks import Block
from ..validate import MAX_FRAME
from .survey import Flags


@contextmanager
def staged(scene: Scene) -> Iterator["Stage"]:
    """Give a stage on which frames change unheard, and then put the scene back as it was."""
    unkeyed = keyed.values(datablocks.everything())
    with (
        context.unobserved(),
        context.without_handlers(),
        context.in_window() as window,
        ExitStack() as stack,
    ):
        stack.callback(keyed.put_back, unkeyed)
        stack.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        stage = Stage(scene, stack)
        # The glTF exporter shows the scene in the window.
        stage.assign(window, "scene", scene)
        yield stage


class Stage:
    def __init__(self, scene: Scene, stack: ExitStack) -> None:
        self.scene, self._undo = scene, stack.callback
        self._made: list[ID] = []
        self._cleared: set[tuple[Object, str]] = set()
        self._undo(datablocks.delete, self._made)
        self.collection: Collection = self.own(bpy.data.collections.new(scene.name))
        """What is exported. As it is in the scene, no other collection can hide that."""
        scene.collection.children.link(self.collection)

    def hold_only(self, objects: Iterable[Object]) -> None:
        """Make those the objects of the collection."""
        held, wanted = set(datablocks.listed(self.collection.objects)), dict.fromkeys(objects)
        for obj in held.difference(wanted):
            self.collection.objects.unlink(obj)
        for obj in wanted:
            if obj not in held:
                self.collection.objects.link(obj)

    def assign(self, owner: object, name: str, value: object) -> None:
        if (before := getattr(owner, name)) != value:
            self._undo(setattr, owner, name, before)
            setattr(owner, name, value)

    def show_as_rendered(self, objects: list[Object]) -> None:
        """Have the viewport's graph, which some exporters read, hold what a render does."""
        for obj in objects:
            self.clear_flag(obj, "hide_viewport")
            for modifier in obj.modifiers:
                self.assign(modifier, "show_viewport", modifier.show_render)
        for tree in bpy.data.node_groups:
            for node in tree.nodes:
                if node.bl_idname == "GeometryNodeIsViewport":
                    self.assign(node, "mute", True)

    @contextmanager
    def without(self, modifiers: list[Modifier]) -> Iterator[None]:
        for modifier in modifiers:
            self.assign(modifier, "show_viewport", False)
        yield
        for modifier in modifiers:
            self.assign(modifier, "show_viewport", modifier.show_render)

    def clear_flag(self, obj: Object, flag: str) -> None:
        """Keep a hide flag off, whatever keys or drives it."""
        if (obj, flag) in self._cleared:
            return
        self._cleared.add((obj, flag))
        driven = obj.animation_data and obj.animation_data.drivers.find(flag)
        if driven or any(curve.data_path == flag for curve in keyed.curves(obj)):
            self._override(driven or self._drive(obj, flag, -1), 0)
        else:
            self.assign(obj, flag, False)

    def collapse(self, obj: Object, times: list[float], is_gone: Flags) -> None:
        """Give an object a scale of zero at some of the times."""
        self._undo(setattr, obj, "delta_scale", obj.delta_scale[:])
        for axis, size in enumerate(obj.delta_scale[:]):
            _write_steps(self._drive(obj, "delta_scale", axis), times, ~is_gone * size, size)

    def dim(self, light: Object, times: list[float], powers: ArrayLike) -> None:
        """Give a light those powers at those times."""
        self.copy_data(light)
        _write_steps(self._drive(light.data, "energy", -1), times, powers, 0)

    def rest(self) -> None:
        """Go to just before the first frame, and give every object a size there.

        Exporters take the bind pose of a skin from the current frame. A crowd already shows the
        members of the first.
        """
        scene = self.scene
        stretch = scene.render.frame_map_old / scene.render.frame_map_new
        # The FBX exporter drops the subframe.
        times = [(scene.frame_start - before) * stretch for before in (1, 0.25, 0.1)]
        for obj in datablocks.listed(self.collection.objects):
            for curve in keyed.curves(obj):
                if curve.data_path == "scale" and not all(map(curve.evaluate, times)):
                    sizes = (point.co.y for point in curve.keyframe_points)
                    modifier = self._override(curve, max(sizes, key=abs, default=0) or 1)
                    modifier.use_restricted_range = True
                    modifier.frame_start, modifier.frame_end = -MAX_FRAME, times[-1]
        scene.frame_set(scene.frame_start - 1, subframe=0.75)

    def copy_data(self, obj: Object) -> None:
        assert obj.data is not None
        self.assign(obj, "data", self.own(datablocks.plain_copy(obj.data)))

    def add(self, name: str, mesh: Mesh | None) -> Object:
        """Add an object that only the export has."""
        self.collection.objects.link(obj := self.own(bpy.data.objects.new(name, mesh)))
        return obj

    def group(self, name: str, roots: Iterable[Object]) -> None:
        """Put objects that have no parent under a new empty."""
        empty = self.add(name, None)
        for obj in roots:
            self._undo(setattr, obj, "matrix_parent_inverse", obj.matrix_parent_inverse.copy())
            self.assign(obj, "parent", empty)

    def own(self, block: Block) -> Block:
        """Have a new data-block deleted with the stage."""
        self._made.append(block)
        return block

    def _drive(self, block: Any, path: str, index: int) -> FCurve:
        """Return a new driver whose curve is read at the current time."""
        if block.animation_data is None:
            self._undo(block.animation_data_clear)
        elif other := block.animation_data.drivers.find(path, index=max(index, 0)):
            # A property has only one.
            self.assign(other, "data_path", f"{path} (set aside)")
        curve = block.driver_add(path, index)
        self._undo(block.driver_remove, path, index)
        curve.keyframe_points.clear()
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
        # It needs no Python, so it runs with scripts disabled.
        curve.driver.expression = "frame"
        return curve  # type: ignore[no-any-return]

    def _override(self, curve: Any, value: float) -> Any:
        self._undo(curve.id_data.update_tag)
        modifier = curve.modifiers.new("GENERATOR")
        self._undo(curve.modifiers.remove, modifier)
        modifier.coefficients = value, 0
        return modifier


def _write_steps(curve: FCurve, times: list[float], values: ArrayLike, before: float) -> None:
    """Key the value of each time from just before it, so that rounding cannot matter."""
    steps = np.append(before, values)
    curve.keyframe_points.insert(times[0] - 2, before).interpolation = "CONSTANT"
    for position in np.flatnonzero(np.diff(steps)).tolist():
        point = curve.keyframe_points.insert(times[position] - 0.02, steps[position + 1])
        point.interpolation = "CONSTANT"
