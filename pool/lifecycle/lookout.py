"""What the calls of a batch know about the scene, and when they must look again.

A pass over the scene's objects costs as much as several spawns, so each answer is kept for as long
as something cheaper shows that it still holds.
"""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import Object

from ..blender import context, datablocks, events
from ..blender.scene_scan import Headcount, Survey, children_among
from ..errors import Message, PoolError
from ..storage import index
from ..storage.entries import Status


def _graph_is_untouched() -> bool:
    """Whether nothing was linked, unlinked or parented since the last evaluation.

    Each of those tags the scene in the dependency graph.
    """
    graph = context.view_layer().depsgraph
    return graph is not None and graph.scene_eval is not None and not graph.id_type_updated("SCENE")


def _sees_every_evaluation() -> bool:
    """False where something could change the scene, and have the tags cleared, behind our back."""
    return bpy.app.background and events.are_alone(
        "depsgraph_update_pre", "depsgraph_update_post", "frame_change_pre", "frame_change_post"
    )


class Lookout:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._survey: Survey | None = None
        self._headcount: Headcount | None = None
        self._in_object_mode = False

    def drop_survey(self) -> None:
        self._survey = None

    def renew(self) -> None:
        """Keep the survey only if the graph vouches for it, as between steps that only reuse."""
        if self._survey and not (_sees_every_evaluation() and _graph_is_untouched()):
            self._survey = None

    def before_evaluation(self) -> None:
        """An evaluation clears the graph's tags, and follows every change of mode."""
        self.renew()
        self._headcount = None
        self._in_object_mode = False

    def in_object_mode(self) -> bool:
        # Reading the mode brings the view layer up to date, which is a pass after each link.
        if self._in_object_mode:
            return True
        found = bpy.context.mode == "OBJECT"
        # Without pools there is no handler to say when the answer is old.
        self._in_object_mode = found and events.watching_pools()
        return found

    def survey(self, *, exact: bool = True) -> Survey:
        """Unless `exact`, the survey may predate changes made inside the block."""
        if self._survey is None or (exact and not _graph_is_untouched()):
            known = index.current()
            staged = sum(pool.staged for pool in known.pools.values())
            if self._headcount and self._headcount.holds(staged):
                self._survey = Survey(known.owners, self._headcount.user_objects)
            else:
                self._survey = Survey(known.owners)
                self._headcount = Headcount(self._survey.user_objects, staged)
        return self._survey

    def full_survey(self) -> Survey:
        """An exact survey that takes nothing on trust."""
        if self._survey is None or not _graph_is_untouched():
            self._survey = Survey(index.current().owners)
        return self._survey

    def likely_children(self) -> Callable[[Any], list[Object]]:
        """Finds children among the user objects and the roots, where they nearly all are."""
        if self._survey and _graph_is_untouched():
            return self._survey.children
        candidates = list(self.survey().user_objects)
        for pool in index.current().pools.values():
            candidates += [entry.objects[0] for entry in pool.entries[Status.LIVE].values()]

        def find(parents: Any) -> list[Object]:
            try:
                return children_among(candidates, parents)
            except (AttributeError, ReferenceError):
                return children_among(list(filter(datablocks.exists, candidates)), parents)

        return find

    def homes(self, obj: Any, users: int) -> tuple[Any, ...]:
        """The collections of a part outside the cache, given its `users` outside any."""
        homes = self.survey(exact=False).collections(obj)
        if obj.users == users + len(homes) and all(map(datablocks.exists, homes)):
            return homes
        return self.full_survey().collections(obj)


lookout = Lookout()
events.listener("forgotten", "watching")(lookout.forget)


def require_object_mode(action: str) -> None:
    # Linking or creating an object in another mode makes the next undo crash Blender.
    if not lookout.in_object_mode():
        mode = bpy.context.mode.replace("_", " ").title()
        raise PoolError("Cannot {} in {} Mode. Switch to Object Mode.", Message(action), mode)
