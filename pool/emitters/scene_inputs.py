"""The objects that an emitter depends on, as they are on each frame."""

import bpy
from bpy.types import Depsgraph, Object

from ..blender import context
from ..errors import PoolError
from ..geometry.colliders import Collider, has_surface
from ..geometry.ground import Ground
from ..geometry.paths import Line
from ..storage import index
from ..storage.entries import Status
from ..timeline import grounding
from .settings import Emitter
from .stage import EmitterReader, EmitterState, PathReader, Stage


def colliders_of(obj: Object, emitter: Emitter, take: str | None) -> list[Object]:
    """`take` is the uid of the emitter's last bake, which the next must not hit."""
    if not emitter.collides and not emitter.is_herd:
        return []
    if emitter.colliders:
        found = list(filter(has_surface, emitter.colliders.all_objects))
    else:
        with_physics = (o for o in context.scene().objects if o.collision and o.collision.use)
        found = [o for o in with_physics if any(m.type == "COLLISION" for m in o.modifiers)]
    known = index.current()

    def is_in_the_shot(other: Object) -> bool:
        entry = known.owner(other)
        return not entry or entry.status is Status.LIVE or entry.row.take not in (None, take)

    # Shots that are put on the ground would touch it all the time.
    spared = {obj, *ground_of(emitter)}
    return [other for other in found if other not in spared and is_in_the_shot(other)]


def ground_of(emitter: Emitter) -> list[Object]:
    return grounding.objects_of(emitter.ground) if emitter.ground else []


def is_carried(obj: Object) -> bool:
    """Return whether an emitter is part of a baked instance."""
    entry = index.current().owner(obj)
    return entry is not None and entry.status is Status.BAKED


def require_whole(obj: Object, emitter: Emitter, colliders: list[Object]) -> None:
    """Refuse an emitter that lacks its path or its colliders."""
    path = emitter.path
    if path and not path.users_collection:
        message = 'The path "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, path.name, obj.name)
    if isinstance(ground := emitter.ground, Object) and not ground.users_collection:
        message = 'The ground "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, ground.name, obj.name)
    if emitter.collides and not colliders:
        raise PoolError(
            'The emitter "{}" has nothing to hit. Choose a collection of meshes as its Colliders, '
            "or give objects Collision physics.",
            obj.name,
        )


class Scenery:
    """Shows the current frame, whichever is asked for. That is what a preview needs."""

    def __init__(self, obj: Object, path: Object | None, colliders: list[Collider]) -> None:
        self.scene, self.obj, self.path, self.colliders = context.scene(), obj, path, colliders
        self._splines: list[Line] = []
        self._ground: Ground | None = None

    def visit(self, _frame: int) -> Depsgraph:
        return bpy.context.evaluated_depsgraph_get()

    def emitter_on(self, frame: int) -> EmitterState:
        return EmitterReader(self.obj).read(self.visit(frame))

    def splines_on(self, frame: int) -> list[Line]:
        assert self.path is not None
        self._splines = self._splines or PathReader(self.path).read(self.visit(frame))
        return self._splines

    def ground(self, emitter: Emitter) -> Ground | None:
        """Return the emitter's ground, as it is on its Start frame."""
        if emitter.ground and self._ground is None:
            self.visit(emitter.frame_start)
            self._ground = grounding.read(emitter.ground)
        return self._ground

    def colliders_on(self, _frame: int) -> list[Collider]:
        """Each knows where it was a frame before."""
        return self.colliders


class Playing(Scenery):
    """Shows each frame that is asked for. Only `visit` is sure to evaluate it."""

    def __init__(
        self, stage: Stage, obj: Object, path: Object | None, colliders: list[Object]
    ) -> None:
        super().__init__(obj, path, [])
        self._stage, self._collider_objects = stage, colliders

    def visit(self, frame: int) -> Depsgraph:
        return self._stage.go_to(frame)

    def emitter_on(self, frame: int) -> EmitterState:
        return self._stage.on(frame, [self._stage.emitters[self.obj]])[0]

    def splines_on(self, frame: int) -> list[Line]:
        assert self.path is not None
        return self._stage.on(frame, [self._stage.paths[self.path]])[0]

    def colliders_on(self, frame: int) -> list[Collider]:
        return self._stage.on(frame, [self._stage.colliders[o] for o in self._collider_objects])
