"""The `Crowd` handle."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from numbers import Real
from typing import cast

import numpy as np
from bpy.types import Action, Collection, Object
from mathutils import Matrix
from numpy.typing import ArrayLike, NDArray

from .. import validate
from ..blender import compat, context, hierarchy, transform
from ..copies import crowd_cleanup, plans
from ..errors import PoolError
from ..geometry.rotations import matrices
from ..geometry.rows import Floats, Ints
from ..lifecycle import batch, delays, endings, handlers, instance, spawning
from ..lifecycle.instance import Instance
from ..lifecycle.options import PLACEMENT
from ..lifecycle.spawns import ON_THE_TIMELINE, Spawns
from ..storage import index, points
from ..storage.crowd_record import VIEWPORT_AMOUNT, CrowdRecord, ModelVariant, input_of
from ..storage.entries import PoolState, Status, cleared
from ..storage.points import Column
from . import (
    casting,
    coloring,
    drawing,
    members,
    model_parts,
    models,
    placing,
    promotion,
    restyling,
)
from .members import Ids, Members

observers: list[Callable[["Crowd", Ids, int | None], None]] = []
"""Called for each spawn of members, with the life that it continues if it is a demotion."""


_CHANGE = "change a crowd"


@dataclass(unsafe_hash=True, slots=True)
class Crowd:
    """Members that are points of one mesh. Get one from `Pool.crowd`; it stays good across undo."""

    key: str
    """The key of its pool."""
    name: str
    """The name that `Pool.crowd` finds it by."""
    _uid: str
    _last_key: str = field(default="", compare=False)
    """The key under which its record was last found."""

    @property
    def object(self) -> Object | None:
        """The mesh object that draws it. None after that was deleted, until the next spawn."""
        record = self._record()
        return record.object if record else None

    @property
    def ids(self) -> Ids:
        """The ids of its members, the oldest first."""
        return Members(self._record()).ids()

    @property
    def viewport_amount(self) -> float:
        """The share of members that the viewport draws, from 0 to 1. Renders show all."""
        found = self.object and input_of(self.object, VIEWPORT_AMOUNT)
        return cast(float, compat.node_input(*found)) if found else 1.0

    @viewport_amount.setter
    def viewport_amount(self, share: float) -> None:
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise validate.refusal("viewport_amount", share, "Give a number from 0 to 1.")
        with self._editing():
            drawing.set_viewport_amount(self._prepare(), float(share))

    def __len__(self) -> int:
        record = self._record()
        return record.count() if record else 0

    def __bool__(self) -> bool:
        return True

    def alive(self, ids: ArrayLike) -> NDArray[np.bool_]:
        """For each of `ids`, whether that member's life goes on."""
        return Members(self._record()).are_alive(ids)

    def matrices(self, ids: ArrayLike | None = None) -> Floats:
        """The 4 by 4 matrix in the world of each of `ids`, by default of all members."""
        obj, found = self.object, Members(self._record())
        numbers = found.find(found.ids() if ids is None else ids, once_each=False)
        if not obj:
            return np.zeros((0, 4, 4))
        columns = (points.LOCATION, points.ROTATION, points.SCALE)
        local = matrices(*(found.rows.read(column)[numbers] for column in columns))
        space = hierarchy.world_matrix(obj)
        return local if space == Matrix() else np.array(space) @ local

    def spawn(
        self,
        locations: ArrayLike,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        *,
        action: Action | str | Sequence[Action | str | None] | NDArray[np.str_] | None = None,
        phase: ArrayLike | None = None,
        loop: ArrayLike | None = None,
        color: ArrayLike | None = None,
        frames: ArrayLike | None = None,
    ) -> Ids:
        """Add a member for each location, and return their ids.

        Each other argument is one value for all, or one for each, and means what it does for
        `Pool.spawn`.

        :param locations: A row of three numbers for each member, relative to `object`.
        :param rotations: Three angles in radians, or a quaternion.
        :param scales: One factor, or three.
        :param action: An action, or the name of one of the pool's clips.
        :param phase: How many frames into it each starts.
        :param loop: Whether it repeats. Otherwise it holds its last frame.
        :param color: RGB or RGBA.
        :param frames: Frames after which each is recycled.
        """
        table = Spawns.at(
            locations,
            members.require_room,
            rotations=rotations,
            scales=scales,
            action=action,
            phase=phase,
            loop=loop,
            color=color,
            frames=frames,
        )
        request = casting.ModelRequest.of(table, now := context.scene().frame_current)
        # Like an instance, a member always sees the frame of its spawn.
        ends = None if table.frames is None else now + np.maximum(table.frames, 1)
        return self._spawn(placing.given(table), request, table.color, ends)

    def move(
        self,
        ids: ArrayLike,
        locations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
    ) -> None:
        """Place members anew, with arguments as for `spawn`. What is left out stays."""
        with self._editing() as pool:
            found = Members(self._record())
            numbers = found.find(ids)
            columns = placing.given(
                Spawns.parse(len(numbers), locations=locations, rotations=rotations, scales=scales)
            )
            default = (pool.plan or plans.plan_of(pool)).default_transform
            if len(numbers):
                found.put(numbers, placing.with_deltas(columns, default))

    def play(
        self,
        ids: ArrayLike,
        action: Action | str | Sequence[Action | str | None] | NDArray[np.str_] | None,
        *,
        phase: ArrayLike | None = None,
        loop: ArrayLike | None = None,
    ) -> None:
        """Have members play a clip from the current frame, with arguments as for `spawn`."""
        with batch.editing(pool := self._pool(), _CHANGE):
            rows = Members(record := self._record()).find(ids)
            loop = False if loop is None else loop
            table = Spawns.parse(len(rows), action=action, phase=phase, loop=loop)
            if record and len(rows):
                request = casting.ModelRequest.of(table, context.scene().frame_current)
                restyling.play(pool, record, rows, request)

    def recycle(self, ids: ArrayLike) -> None:
        """End the lives of members. If one of `ids` is stale or repeated, none ends."""
        with self._editing() as pool:
            found = Members(record := self._record(pool))
            numbers = found.find(ids)
            if record and len(numbers):
                found.put(numbers, {points.MODEL: points.FREE})
                pool.note_spare_models(record.key)

    def clear(self) -> None:
        """Recycle every member, and free the memory of their rows."""
        with self._editing() as pool:
            if (record := self._record()) and record.mesh:
                record.mesh.clear_geometry()
                record.next_end = None
                drawing.update(record)
                pool.note_spare_models(record.key)

    def promote(self, id: int) -> Instance:
        """Turn a member into an instance with the same place, pose, colour and last frame."""
        return self._promote([validate.integer(id, "id", high=2**63 - 1)])[0]

    def demote(self, target: Instance) -> int:
        """Turn an instance of the same pool into a member, and return its new id.

        Its place, clip, colour and last frame go along. Other changes to it end with its life.
        """
        pool, entry = self._pool(), instance.live_entry(target)
        if entry.pool is not pool or entry.status is not Status.LIVE:
            message = 'Only a live instance of "{}" can join this crowd. Give one of those.'
            raise PoolError(message, self.key)
        root, playback = entry.objects[0], entry.row.playback
        with batch.editing(pool, _CHANGE) as plan:
            context.evaluate([context.scene()] if hierarchy.needs_evaluation(root) else [])
            space = hierarchy.world_matrix(self.object) if self.object else Matrix()
            parts = (space.inverted_safe() @ hierarchy.world_matrix(root)).decompose()
            columns = placing.given(Spawns.parse(1, **dict(zip(PLACEMENT, parts, strict=False))))
            own = [obj.color[:] for obj in entry.present()]
            is_colored = len(set(own)) == 1 and own[0] != coloring.part_colors(plan)[0]
            key, start, mode = playback or (None, 0, ON_THE_TIMELINE)
            zero = np.zeros(1, np.intp)
            starts, modes, now = zero + start, zero + int(mode), context.scene().frame_current
            request = casting.ModelRequest([key], zero, starts, modes, [], zero, now)
            deadline = delays.frame_deadlines.get((pool.uid, entry.life))
            colors, ends = (
                np.array(own[:1]) if is_colored else None,
                deadline and zero + deadline[0],
            )
            ids = self._spawn(columns, request, colors, ends, has_deltas=True, continues=entry.life)
            endings.end_lives([entry])
        return int(ids[0])

    def _promote(self, ids: ArrayLike) -> list[Instance]:
        with batch.editing(pool := self._pool(), _CHANGE) as plan:
            rows, ids = Members(record := self._record()).find(ids), np.asarray(ids)
            assert record is not None
            places = [
                transform.without_deltas(Matrix(matrix), plan.default_transform)
                for matrix in self.matrices(ids).tolist()
            ]
            spawns = zip(ids.tolist(), places, promotion.options_of(record, rows), strict=True)
            lives: list[int] = []
            try:
                for life, group in groupby(spawns, lambda spawn: members.life_of(spawn[0])):
                    lives += spawning.start_lives(pool, [spawn[1:] for spawn in group], life)
            except PoolError:
                endings.end_lives([pool.lives[life] for life in lives if life in pool.lives])
                raise
            # A hook may have recycled some.
            self.recycle(ids[self.alive(ids)])
        return [Instance(pool.key, pool.uid, life, index.loads) for life in lives]

    def _pool(self) -> PoolState:
        pool = handlers.open_file().by_uid(self._uid)
        if pool is None:
            raise cleared(self.key)
        return pool

    def _record(self, pool: PoolState | None = None) -> CrowdRecord | None:
        stored = (pool or self._pool()).record
        last = self._choose(filter(None, [stored.crowd(self._last_key)]))
        return last or self._choose(stored.crowds_named(self.name))

    def _choose(self, records: Iterable[CrowdRecord]) -> CrowdRecord | None:
        """Return the one that is no bake and has not been deleted."""
        for crowd in records:
            if not crowd.take and (obj := crowd.object):
                if obj.mode == "EDIT":
                    obj.update_from_editmode()
                self._last_key = crowd.key
                return crowd
        return None

    @contextmanager
    def _editing(self) -> Iterator[PoolState]:
        pool = self._pool()
        with batch.opened(_CHANGE):
            yield pool

    def _prepare(self, collection: Collection | None = None) -> CrowdRecord:
        """Return its record. A crowd without an object gets one, by default in the scene."""
        named = (pool := self._pool()).record.crowds_named(self.name)
        if record := self._choose(named):
            return record
        with batch.opened(_CHANGE):
            # Each spawn checks the prefab, which takes a pass over the file. This refuses earlier.
            if not pool.record.last_crowd():
                with batch.editing(pool, _CHANGE, reuses=False) as plan:
                    model_parts.require_shareable(pool, plan)
            for deleted in named:
                pool.note_spare_models(deleted.key)
            made = drawing.create(pool, self.name, collection or context.scene().collection)
            if made.stored_object and self.name == "Crowd":
                made.stored_object.name = f"{self.key} Crowd"
            self._last_key = made.key
        return made

    def _remove(self) -> None:
        with self._editing() as pool:
            if record := self._record():
                crowd_cleanup.remove_crowd(pool, record, batch.pending.trash)

    def _spawn(
        self,
        columns: dict[Column, Floats],
        request: casting.ModelRequest,
        colors: Floats | None,
        ends: Ints | None,
        *,
        has_deltas: bool = False,
        continues: int | None = None,
        collection: Collection | None = None,
    ) -> Ids:
        count, scene = len(request.starts), context.scene()
        with batch.editing(pool := self._pool(), _CHANGE, reuses=False) as plan:
            model_parts.require_shareable(pool, plan)
            if not count:
                return np.zeros(0, np.int64)
            record = self._record(pool)
            if (len(record.points()) if record else 0) + count > members.MAX_MEMBERS:
                members.require_room(len(self) + count)
            request.variants = [ModelVariant(coloring.needed(plan, is_given=colors is not None))]
            plan, needed = models.plan_for(pool, plan, record, request)
            record = record or self._prepare(collection)
            if not has_deltas:
                columns = placing.completed(columns, plan.default_transform)
                columns = placing.with_deltas(columns, plan.default_transform)
            filled: dict[Column, ArrayLike] = {**columns}
            filled |= models.columns_for(pool, plan, record, request, needed)
            filled |= drawing.colored(record, coloring.part_colors(plan)[0], colors)
            if ends is not None:
                filled[points.END] = ends
                earlier = points.NEVER if record.next_end is None else record.next_end
                record.next_end = min(int(ends.min()), earlier)
                record.scene = scene
                delays.timed_crowds.add(pool.uid)
            ids = Members(record).add(count, filled)
            if record.end_due(scene):
                pool.note_spare_models(record.key)
        for observer in observers:
            observer(self, ids, continues)
        return ids

    def __repr__(self) -> str:
        return f'<Crowd "{self.name}" of "{self.key}">'
