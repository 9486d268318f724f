"""The `Crowd` handle."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from bpy.types import Action, Object
from mathutils import Matrix
from numpy.typing import ArrayLike, NDArray

from .. import validate
from ..blender import context, datablocks, hierarchy, transform
from ..copies import crowd_cleanup, plans
from ..errors import PoolError
from ..geometry.rotations import matrices
from ..geometry.rows import Floats, Ints
from ..lifecycle import batch, delays, endings, handlers, instance, spawning
from ..lifecycle.instance import Instance
from ..lifecycle.options import PLACEMENT, Options
from ..lifecycle.spawns import ON_THE_TIMELINE, Spawns
from ..prefab.clips import Mode, Playback
from ..storage import index, points
from ..storage.crowd_record import CrowdRecord, ModelVariant
from ..storage.entries import PoolState, Status, cleared
from ..storage.points import Column
from . import casting, coloring, drawing, members, model_parts, models, placing
from .members import Ids, Members

observers: list[Callable[["Crowd", Ids, int | None], None]] = []
"""Called for each spawn of members, with the life that it continues if it is a demotion."""


@dataclass(frozen=True)
class Crowd:
    """Members that are points of one mesh. Get one from `Pool.crowd`; it stays good across undo."""

    key: str
    """The key of its pool."""
    name: str
    """The name that `Pool.crowd` finds it by."""
    _uid: str

    @property
    def object(self) -> Object | None:
        """The mesh object that draws it. None after that was deleted, until the next spawn."""
        record = self._record()
        return record.object if record else None

    @property
    def ids(self) -> Ids:
        """The ids of its members, the oldest first."""
        return Members(self._record()).ids()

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
        now, plain = context.scene().frame_current, np.zeros(table.count, np.intp)
        request = casting.ModelRequest(
            *table.clips(), now - table.phases(), table.modes(), [], plain
        )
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

    def recycle(self, ids: ArrayLike) -> None:
        """End the lives of members. If one of `ids` is stale or repeated, none ends."""
        with self._editing() as pool:
            found = Members(record := self._record())
            numbers = found.find(ids)
            if record and len(numbers):
                found.put(numbers, {points.MODEL: points.FREE})
                pool.note_spare_models()

    def clear(self) -> None:
        """Recycle every member, and free the memory of their rows."""
        with self._editing() as pool:
            if (record := self._record()) and record.mesh:
                record.mesh.clear_geometry()
                record.next_end = None
                drawing.update(record)
                pool.note_spare_models()

    def promote(self, id: int) -> Instance:
        """Turn a member into an instance with the same place, pose, colour and last frame."""
        batch.require_object_mode("change a crowd")
        pool, record, obj = self._pool(), self._record(), self.object
        (row,) = Members(record).find(validate.integer(id, "id", high=2**63 - 1))
        assert record and obj
        table, now = record.points(), context.scene().frame_current

        def value(column: Column) -> NDArray[np.generic]:
            return np.asarray(table.read(column)[row])

        playback = record.models()[int(value(points.MODEL))].playback
        if playback and playback.mode in (Mode.LOOP, Mode.PADDED):
            mode = Mode.LOOP if playback.mode is Mode.LOOP else Mode.ONCE
            playback = Playback(playback.clip, int(value(points.CLIP_START)), mode)
        color, end = tuple(value(points.COLOR).tolist()), int(value(points.END))
        is_colored = table.has(points.COLOR) and color != obj.color[:]
        delay = None if end == points.NEVER else delays.Delay(frames=max(end - now, 0))
        clip = playback and playback._replace(start=playback.start - now)
        home = next(filter(datablocks.is_public, obj.users_collection))
        options = Options(
            None,
            home if datablocks.is_local(home) else None,
            delay,
            color if is_colored else None,
            None,
            None,
            clip,
        )
        matrix = Matrix(self.matrices([id])[0].tolist())
        with batch.editing(pool, "spawn") as plan:
            place = transform.without_deltas(matrix, plan.default_transform)
            (life,) = spawning.start_lives(pool, [(place, options)], members.life_of(id))
            self.recycle([id] if self.alive(id) else [])
        return Instance(pool.key, pool.uid, life, index.loads)

    def demote(self, target: Instance) -> int:
        """Turn an instance of the same pool into a member, and return its new id.

        Its place, clip, colour and last frame go along. Other changes to it end with its life.
        """
        pool, entry = self._pool(), instance.live_entry(target)
        if entry.pool is not pool or entry.status is not Status.LIVE:
            message = 'Only a live instance of "{}" can join this crowd. Give one of those.'
            raise PoolError(message, self.key)
        root, playback = entry.objects[0], entry.row.playback
        with batch.editing(pool, "change a crowd") as plan:
            context.evaluate([context.scene()] if hierarchy.needs_evaluation(root) else [])
            space = hierarchy.world_matrix(self.object) if self.object else Matrix()
            parts = (space.inverted_safe() @ hierarchy.world_matrix(root)).decompose()
            columns = placing.given(Spawns.parse(1, **dict(zip(PLACEMENT, parts, strict=False))))
            own = [obj.color[:] for obj in entry.present()]
            is_colored = len(set(own)) == 1 and own[0] != coloring.part_colors(plan)[0]
            key, start, mode = playback or (None, 0, ON_THE_TIMELINE)
            zero = np.zeros(1, np.intp)
            request = casting.ModelRequest([key], zero, zero + start, zero + int(mode), [], zero)
            deadline = delays.frame_deadlines.get((pool.uid, entry.life))
            colors, ends = (
                np.array(own[:1]) if is_colored else None,
                deadline and zero + deadline[0],
            )
            ids = self._spawn(columns, request, colors, ends, has_deltas=True, continues=entry.life)
            endings.end_lives([entry])
        return int(ids[0])

    def _pool(self) -> PoolState:
        pool = handlers.open_file().by_uid(self._uid)
        if pool is None:
            raise cleared(self.key)
        return pool

    def _record(self) -> CrowdRecord | None:
        for crowd in self._pool().record.crowds():
            if crowd.name == self.name and not crowd.take and (obj := crowd.object):
                if obj.mode == "EDIT":
                    obj.update_from_editmode()
                return crowd
        return None

    @contextmanager
    def _editing(self) -> Iterator[PoolState]:
        pool = self._pool()
        with batch.opened("change a crowd"):
            yield pool

    def _prepare(self) -> CrowdRecord:
        if record := self._record():
            return record
        with self._editing() as pool, batch.editing(pool, "change a crowd") as plan:
            model_parts.require_shareable(pool, plan)
            pool.note_spare_models()
            drawing.create(pool, self.name, context.scene().collection)
        return self._prepare()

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
    ) -> Ids:
        count, scene = len(request.starts), context.scene()
        with self._editing() as pool, batch.editing(pool, "change a crowd") as plan:
            starts_clips = bool((request.modes != ON_THE_TIMELINE).any())
            plan = plans.plan_with_clocks(pool) if starts_clips else plan
            model_parts.require_shareable(pool, plan)
            if not count:
                return np.zeros(0, np.int64)
            record = self._record()
            if (len(record.points()) if record else 0) + count > members.MAX_MEMBERS:
                members.require_room(len(self) + count)
            request.variants = [ModelVariant(coloring.needed(plan, is_given=colors is not None))]
            cast = casting.assign(plan, request)
            models.missing(record, cast)
            if starts_clips:
                plan = plans.plan_for_clips(pool, request.clips)
            record = record or self._prepare()
            is_current = pool.modelled is plan and models.are_in_step(plan, record)
            if not is_current or not models.are_whole(pool, record):
                models.refresh_models(pool)
            if not has_deltas:
                columns = placing.completed(columns, plan.default_transform)
                columns = placing.with_deltas(columns, plan.default_transform)
            filled: dict[Column, ArrayLike] = {**columns, **models.provide(pool, record, cast)}
            if any(playback for playback, _variant in cast.keys):
                filled[points.CLIP_START] = request.starts
            filled |= drawing.colored(record, coloring.part_colors(plan)[0], colors)
            if ends is not None:
                filled[points.END] = ends
                earlier = points.NEVER if record.next_end is None else record.next_end
                record.next_end = min(int(ends.min()), earlier)
                record.scene = scene
                delays.timed_crowds.add(pool.uid)
            ids = Members(record).add(count, filled)
            if record.end_due(scene):
                pool.note_spare_models()
        for observer in observers:
            observer(self, ids, continues)
        return ids

    def __repr__(self) -> str:
        return f'<Crowd "{self.name}" of "{self.key}">'
