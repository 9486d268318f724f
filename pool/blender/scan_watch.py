"""A scan that can tell, from Blender's own signals, whether its answers still hold."""

from collections.abc import Iterable
from operator import attrgetter

import bpy
from bpy.types import ID, Object, Text

from . import context, datablocks
from .scene_scan import USER_TYPES, SceneScan


class WatchedScan(SceneScan):
    """A scan that may serve many calls. Four readings of microseconds say whether it still can.

    - A parent, a constraint, a modifier, a driver, a link and a removal tag the scene in its graph.
    - A custom property that points at a data-block adds to its `users`.
    - A copy, which brings pointers along, takes the next `session_uid`.
    - A few pointers of hair, line styles and physics give no signal, so they are read again.

    An evaluation clears the tags. That is seen on `canary`, which nothing else has reason to tag.
    """

    def __init__(self, canary: Text) -> None:
        super().__init__()
        self._counts: dict[ID, int] = {}
        canary.update_tag()
        self._graph = _quiet_graph()
        self._made = datablocks.count_made()
        self._physical = _with_physics() if self._graph else []
        self._pointers = _silent_pointers(self._physical)

    def is_current(self, blocks: Iterable[ID] = ()) -> bool:
        """Return whether nothing was linked, removed or tied to `blocks` since it was made."""
        counts = self._counts
        return bool(
            self._graph
            and self._graph == _quiet_graph()
            and self._made == datablocks.count_made()
            and self._pointers == _silent_pointers(self._physical)
            and all(counts.get(block, block.users) == block.users for block in blocks)
        )

    def knows(self, blocks: Iterable[ID]) -> bool:
        """Return whether it can answer for `blocks` without looking at the file again."""
        return all(block in self._users for block in blocks)

    def look_at_all(self) -> None:
        """Ask about every data-block, which takes little longer than asking about one."""
        self._note(datablocks.users(None, USER_TYPES))

    def _note(self, found: dict[ID, set[ID]]) -> None:
        super()._note(found)
        if self._graph:
            self._counts |= {block: block.users for block in found}


def _quiet_graph() -> int:
    """Return the graph's address if it has the canary's tag but not the scene's, and else 0."""
    graph = context.view_layer().depsgraph
    if graph is None or graph.id_type_updated("SCENE") or not graph.id_type_updated("TEXT"):
        return 0
    # A graph that was never built has no scene to tag.
    return graph.as_pointer() if graph.id_eval_get(graph.scene).is_evaluated else 0


def _with_physics() -> list[Object]:
    objects = datablocks.listed(bpy.data.objects)
    names = "field", "rigid_body_constraint", *["particle_systems"] * bool(bpy.data.particles)
    return [obj for name in names for obj in filter(attrgetter(name), objects)]


def _silent_pointers(physical: list[Object]) -> list[object]:
    """Return what each pointer that gives no signal points at."""
    found: list[object] = [hair.surface for hair in bpy.data.hair_curves[:]]
    for style in bpy.data.linestyles[:]:
        stacks = style.color_modifiers, style.alpha_modifiers, style.thickness_modifiers
        found += [getattr(modifier, "target", None) for stack in stacks for modifier in stack]
    for obj in physical:
        field, joint = obj.field, obj.rigid_body_constraint
        found += field and field.source_object, joint and (joint.object1, joint.object2)
        found += [(system.parent, system.reactor_target_object) for system in obj.particle_systems]
    return found
