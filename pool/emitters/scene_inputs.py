"""The objects that an emitter depends on, as they are on each frame."""

import bpy
import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix

from ..blender import context
from ..blender.transform import Channels
from ..copies import plans
from ..errors import PoolError
from ..geometry.colliders import Collider, has_surface
from ..geometry.ground import Ground
from ..geometry.paths import Line
from ..geometry.rows import Floats
from ..storage import index
from ..storage.entries import PoolState, Status
from ..timeline import grounding
from .settings import Emitter
from .stage import (
    EmitterReader,
    EmitterState,
    MatrixReader,
    PathReader,
    Stage,
    TargetReader,
    bodies_of,
)

UNMOVED: Channels = {"rotation_mode": "XYZ", "scale": (1, 1, 1)} | dict.fromkeys(
    ("location", "delta_location", "rotation_euler", "delta_rotation_euler"), (0, 0, 0)
)


def colliders_of(obj: Object, emitter: Emitter, take: str | None) -> list[Object]:
    """`take` is the uid of the emitter's last bake, which the next must not hit."""
    if not emitter.collides and not emitter.is_herd:
        return []
    if emitter.colliders:
        found = list(filter(has_surface, emitter.colliders.all_objects))
    else:
        with_physics = (o for o in context.scene().objects if o.collision and o.collision.use)
        found = [o for o in with_physics if any(m.type == "COLLISION" for m in o.modifiers)]
    if emitter.target and emitter.aims:
        found = list(dict.fromkeys([*found, *bodies_of(emitter.target)]))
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
    """Refuse an emitter that lacks an object that it needs."""
    path = emitter.path
    if path and not path.users_collection:
        message = 'The path "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, path.name, obj.name)
    if isinstance(ground := emitter.ground, Object) and not ground.users_collection:
        message = 'The ground "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, ground.name, obj.name)
    if (source := emitter.source) and emitter.has_source and not source.users_collection:
        message = 'The source "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, source.name, obj.name)
    if (target := emitter.target) and emitter.aims and not target.users_collection:
        message = 'The target "{}" of the emitter "{}" has been deleted. Choose another.'
        raise PoolError(message, target.name, obj.name)
    if emitter.collides and not colliders:
        raise PoolError(
            'The emitter "{}" has nothing to hit. Choose a collection of meshes as its Colliders, '
            "or give objects Collision physics.",
            obj.name,
        )


class Scenery:
    """Shows the current frame, whichever is asked for. That is what a preview needs."""

    def __init__(self, obj: Object, emitter: Emitter, colliders: list[Collider]) -> None:
        self.scene, self.obj, self.colliders = context.scene(), obj, colliders
        self.path, self.source, self.target = emitter.path, emitter.source or obj, emitter.target
        self._splines: list[Line] = []
        self._ground: Ground | None = None
        self._aim: tuple[float, ...] = ()

    def visit(self, _frame: int) -> Depsgraph:
        return bpy.context.evaluated_depsgraph_get()

    def emitter_on(self, frame: int) -> EmitterState:
        return EmitterReader(self.obj).read(self.visit(frame))

    def splines_on(self, frame: int) -> list[Line]:
        assert self.path is not None
        self._splines = self._splines or PathReader(self.path).read(self.visit(frame))
        return self._splines

    def source_on(self, frame: int) -> Matrix:
        return MatrixReader(self.source).read(self.visit(frame))

    def target_on(self, frame: int) -> Floats:
        """Return the place to aim at."""
        assert self.target is not None
        self._aim = self._aim or TargetReader(self.target).read(self.visit(frame))
        return np.array(self._aim)

    def default_transform(self, pool: PoolState) -> Channels:
        """Return that of a plain spawn, as far as it is known without a change to the file."""
        return pool.plan.default_transform if pool.plan else UNMOVED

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
        self, stage: Stage, obj: Object, emitter: Emitter, colliders: list[Object]
    ) -> None:
        super().__init__(obj, emitter, [])
        self._stage, self._collider_objects = stage, colliders

    def visit(self, frame: int) -> Depsgraph:
        return self._stage.go_to(frame)

    def emitter_on(self, frame: int) -> EmitterState:
        return self._stage.on(frame, [self._stage.emitters[self.obj]])[0]

    def splines_on(self, frame: int) -> list[Line]:
        assert self.path is not None
        return self._stage.on(frame, [self._stage.paths[self.path]])[0]

    def source_on(self, frame: int) -> Matrix:
        return self._stage.on(frame, [self._stage.sources[self.source]])[0]

    def target_on(self, frame: int) -> Floats:
        assert self.target is not None
        return np.array(self._stage.on(frame, [self._stage.targets[self.target]])[0])

    def default_transform(self, pool: PoolState) -> Channels:
        return plans.plan_of(pool).default_transform

    def colliders_on(self, frame: int) -> list[Collider]:
        return self._stage.on(frame, [self._stage.colliders[o] for o in self._collider_objects])
