"""Baking the lives of a take to instances, and taking those back."""

import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import bpy
import numpy as np
from bpy.types import ID, Action, Collection, Object, Scene

from ..blender import compat, datablocks, dependencies, scene_scan
from ..blender.datablocks import PREFIX
from ..copies import baked_tracks, children, copying, plans
from ..errors import CannotRestoreError, PoolError
from ..lifecycle import batch, destroying, options, spawning, timers
from ..prefab.aspects.modifiers import emitters
from ..prefab.clips import ClipKey
from ..prefab.restore_plan import RestorePlan
from ..storage import index, origins
from ..storage.entries import Entry, PoolState, Status
from ..storage.lives import NO_INDEX, Lives
from ..storage.origins import Given
from ..storage.pose_table import PoseTable
from ..updates import replace
from . import edits, keyframes, players
from .assignment import Lane
from .change import Change
from .clock import Clock
from .posing import Posed

Progress = Callable[[float], object]


@dataclass
class _Work:
    """One instance of the new bake."""

    lane: Lane
    lives: Lives
    plan: RestorePlan
    poses: PoseTable | None
    entry: Entry | None = None
    keyer: keyframes.Keyer | None = None
    is_late: bool = False
    """Whether it must be restored first. That cannot be undone, so it waits until the end."""

    @property
    def pool(self) -> PoolState:
        return index.current().require(self.lane.style.pool)

    @property
    def given(self) -> int:
        return (
            Given.BAKED
            + Given.COLOR * (not np.isnan(self.lives.color[:, 0]).all())
            + Given.PASS_INDEX * bool((self.lives.pass_index != NO_INDEX).any())
            + Given.BAKED_TEXT * (self.lane.style.text is not None)
        )

    @property
    def look(self) -> int:
        """Differs where new keys would not undo what the last bake did to the instance."""
        _pool, clip, text, _is_posed = self.lane.style
        name = [_name(use.key) for use in self.poses.uses] if self.poses else _name(clip)
        return zlib.crc32(repr((name, text, int(self.given))).encode()) >> 1


def _name(clip: ClipKey) -> object:
    return (clip.name_full,) if isinstance(clip, Action) else clip


class ObjectBake:
    """Keys the instances beside the last bake, which goes only when the change is finished."""

    def __init__(self, uid: str, scene: Scene, change: Change, keeper: edits.Keeper) -> None:
        self._uid, self._scene, self._change, self._keeper = uid, scene, change, keeper
        self._clock = Clock.of(scene)
        self._works: list[_Work] = []
        self._placed: set[Object] = set()
        self._replaced: list[ID] = []
        """What the last bake had made for the instances that stay."""

    def prepare(
        self,
        lives: Lives,
        lanes: list[Lane],
        posed: Mapping[str, Posed],
        collection: Collection,
        progress: Progress,
    ) -> None:
        order = np.concatenate([lane.lives for lane in lanes])
        # In one piece, as choosing lives costs a pass over all of them.
        pieces = lives.chosen(order).split([len(lane.lives) for lane in lanes])
        known = index.current().require
        by_key = {key: plans.plan_of(known(key)) for key in {lane.style.pool for lane in lanes}}
        works = self._works = []
        for lane, own in zip(lanes, pieces, strict=True):
            poses = posed[lane.style.pool].of_lives(lane.lives) if lane.style.is_posed else None
            works.append(_Work(lane, own, by_key[lane.style.pool], poses, lane.entry))
        self._sort_out_late()
        for done, work in enumerate(works):
            if work.entry is None:
                self._key_new(work, collection)
            elif work.is_late:
                self._keeper.before_restore(work.entry)
            else:
                self._key_again(work, work.entry)
            progress(done / len(works))
        self._prewarm()
        self._cache_particles(lives, is_late=False)
        for work in works:
            if work.is_late:
                self._change.finish_with(partial(self._key_late, work))
        self._change.finish_with(self._delete_replaced)
        for work in works:
            self._change.finish_with(partial(self._record, work))
        self._change.finish_with(partial(self._cache_particles, lives, is_late=True))
        self._change.finish_with(self._list)

    def _sort_out_late(self) -> None:
        if any(work.entry for work in self._works):
            self._placed = scene_scan.placed_objects()
        for work in self._works:
            if work.entry:
                work.is_late = self._is_outdated(work) or not _needs_only_keys(work, work.entry)

    def _is_outdated(self, work: _Work) -> bool:
        """Return whether an instance of the last bake may have to be replaced."""
        assert work.entry is not None
        is_whole = self._placed.issuperset(work.entry.objects)
        return not is_whole or work.entry.revision != work.plan.revision

    def _prewarm(self) -> None:
        """Make those that replace late instances now, where a hook may still fail."""
        needed = Counter(w.pool for w in self._works if w.is_late and self._is_outdated(w))
        for pool, count in needed.items():
            spawning.prewarm(pool, count)
            pool.sort_idle()

    def _prepare_keys(self, work: _Work, entry: Entry) -> keyframes.Keyer:
        assert entry.binding is not None
        work.keyer = keyframes.Keyer(entry.binding, work.lives, self._clock, work.poses)
        work.keyer.prepare()
        return work.keyer

    def _key(self, work: _Work, entry: Entry) -> None:
        """Key an instance that was just restored."""
        if work.lane.style.text is not None:
            options.write_text(entry, work.lane.style.text)
        self._prepare_keys(work, entry).write()

    def _key_new(self, work: _Work, collection: Collection) -> None:
        def undo() -> None:
            if work.entry and work.entry.status is Status.BUSY and not work.entry.dropped:
                work.entry.set_leftovers(_made(work))
                _strip(work.entry)
                _retire(work.entry)

        self._change.undo_with(undo)
        work.entry, _reused = spawning.take_out(work.pool, None, collection)
        self._key(work, work.entry)

    def _key_again(self, work: _Work, entry: Entry) -> None:
        self._keeper.before_new_keys(entry)
        entry.binding = work.plan.bind(entry.objects, datablocks.existing(entry.data()))
        before = [_Before(member) for member in entry.binding.blocks]

        def undo() -> None:
            for member in before:
                member.put_back()
            batch.pending.trash.if_unused += _made(work)

        self._change.undo_with(undo)
        for member in before:
            self._change.finish_with(member.remove_old_tracks)
        self._change.finish_with(partial(self._replace_keys, work, self._prepare_keys(work, entry)))

    def _replace_keys(self, work: _Work, keyer: keyframes.Keyer) -> None:
        assert work.entry is not None
        old = work.entry.leftovers()
        keyer.write({a for a in old if isinstance(a, Action) and self._keeper.is_spare(a)})
        work.entry.set_leftovers(new := _made(work))
        self._replaced += set(old).difference(new)

    def _key_late(self, work: _Work) -> None:
        assert work.entry is not None
        self._replaced += [*work.entry.leftovers(), *_made(work)]
        _strip(work.entry)
        try:
            if not self._placed.issuperset(work.entry.objects):
                raise CannotRestoreError("a part was deleted")
            copying.restore(work.entry, work.plan, None)
        except CannotRestoreError:
            baked = work.pool.entries[Status.BAKED]
            try:
                replace.replace(work.entry)
            finally:
                # Also if a hook has failed. The new instance is the last that was baked.
                work.entry = next(reversed(baked.values())) if work.entry.dropped else work.entry
        finally:
            self._key(work, work.entry)

    def _delete_replaced(self) -> None:
        """Free the names of the old actions. The trash takes all the rest."""
        old = datablocks.existing(self._replaced)
        datablocks.delete([], [block for block in old if isinstance(block, Action)])
        batch.pending.trash.if_unused += datablocks.existing(old)

    def _record(self, work: _Work) -> None:
        entry, keyer = work.entry, work.keyer
        assert entry is not None and keyer is not None
        if entry.status is not Status.BAKED:
            entry.move(Status.BAKED)
        for obj, action in keyer.actions.items():
            if action.name != keyframes.action_name(obj):
                action.name = keyframes.action_name(obj)
        entry.set_leftovers(_made(work))
        entry.set_origin(origins.number_of(entry.pool, work.plan), work.given)
        row = entry.row
        row.take, row.lives = self._uid, work.lane.lives
        sums = [edits.action_sum(entry, obj, action) for obj, action in keyer.actions.items()]
        row.checksums = [work.look, edits.values_sum(entry), *sums]

    def _cache_particles(self, lives: Lives, *, is_late: bool) -> None:
        keyers = [work.keyer for work in self._works if work.keyer and work.is_late is is_late]
        if systems := [system for keyer in keyers for system in keyer.systems]:
            _cache_particles(self._scene, systems, lives)

    def _list(self) -> None:
        entries = [work.entry for work in self._works if work.entry]
        release(self._uid)
        players.note(self._uid, entries)
        # Or an exporter would read the transform of a root's last frame, and not its zero scale.
        roots = [(entry.objects[0], "matrix_world[0][0]") for entry in entries]
        dependencies.add(self._scene, _driver_key(self._uid), roots)


def _needs_only_keys(work: _Work, entry: Entry) -> bool:
    """Return whether an instance can stay as it is, with all that the user has added to it."""
    plan = work.plan
    return (
        entry.row.checksums[:1] == [work.look]
        and entry.origin == origins.number_of(entry.pool, plan)
        and None not in entry.data()
        and not any(map(emitters, datablocks.existing(plan.objects)))
        and not (plan.prototypes and work.given & Given.PASS_INDEX)
    )


def _made(work: _Work) -> list[ID]:
    keyer = work.keyer
    return datablocks.existing([*keyer.leftovers, *keyer.actions.values()]) if keyer else []


class _Before:
    """The NLA tracks of one member of an instance, as the last bake has them."""

    def __init__(self, member: ID) -> None:
        self._member, data = member, compat.animation_data(member)
        self._tracks = {t: (t.mute, t.is_solo) for t in data.nla_tracks} if data else {}

    def put_back(self) -> None:
        if data := compat.animation_data(self._member):
            for track in list(data.nla_tracks):
                if track in self._tracks:
                    track.mute, track.is_solo = self._tracks[track]
                else:
                    data.nla_tracks.remove(track)

    def remove_old_tracks(self) -> None:
        if data := compat.animation_data(self._member):
            for track in self._tracks.keys() & baked_tracks.of(self._member):
                data.nla_tracks.remove(track)


def _driver_key(uid: str | None) -> str:
    return f"_{PREFIX}_take_{uid}"


def release(uid: str | None) -> None:
    """Forget the instances of a take, with the drivers that keep their roots evaluated."""
    players.note(uid, [])
    for scene in bpy.data.scenes:
        if not scene.library:
            dependencies.remove(scene, _driver_key(uid))


def _cache_particles(scene: Scene, systems: list[tuple[Object, str]], lives: Lives) -> None:
    """Simulate once and keep the result, so that frames can be rendered in any order."""
    firsts = lives.frame - np.ceil(lives.phase / Clock.of(scene).stretch).astype(int)
    spans = zip(firsts.tolist(), (lives.frame + lives.frames).tolist(), strict=True)
    frames = sorted({frame for first, last in spans for frame in range(first, last + 1)})
    end = scene.frame_end
    with timers.visiting_frames(scene):
        try:
            # Particles stop at the scene's end.
            scene.frame_end = max(end, frames[-1] + 1)
            for frame in frames:
                scene.frame_set(frame)
            for obj, name in systems:
                cache = obj.particle_systems[name].point_cache
                with bpy.context.temp_override(scene=scene, active_object=obj, point_cache=cache):
                    bpy.ops.ptcache.bake_from_cache()
        finally:
            scene.frame_end = end


def free(entries: list[Entry], change: Change, keeper: edits.Keeper) -> None:
    """Have a change end by returning baked instances to their pools."""
    destroying.notice_deleted(entries)
    entries = [entry for entry in entries if entry.status is Status.BAKED]
    for entry in entries:
        keeper.before_restore(entry)
        change.finish_with(partial(_strip, entry))
    if entries:
        change.finish_with(partial(_detach_children, entries))
    for entry in entries:
        change.finish_with(partial(_retire, entry))


def _detach_children(entries: list[Entry]) -> None:
    """What the user has hung on a baked instance is part of their shot, not leftovers of a life."""
    parts = {obj for entry in entries for obj in entry.present()}
    children.detach([obj for obj in scene_scan.children_of(parts) if obj not in parts])


def _retire(entry: Entry) -> None:
    if entry.dropped:
        return
    if entry.status is not Status.HELD:
        batch.hold(entry)
    # Not needed for reuse, but an idle instance should not carry a shot's strips and text.
    with suppress(PoolError):
        try:
            copying.restore(entry, plans.plan_of(entry.pool), None)
        except CannotRestoreError:
            batch.destroy([entry])


def _strip(entry: Entry) -> None:
    """Remove what the bake made. The actions of the user's own strips stay in the file."""
    if datablocks.exists(entry.objects[0]):
        keyframes.give_size(entry.objects[0])
    row = entry.row
    del row.checksums, row.take, row.lives
    for obj in entry.present():
        for modifier in [m for m in obj.modifiers if m.name.startswith(baked_tracks.TRACK_PREFIX)]:
            obj.modifiers.remove(modifier)
        if data := obj.animation_data:
            for strip in (strip for track in data.nla_tracks for strip in track.strips):
                if strip.action and strip.action.users == 1:
                    strip.action.use_fake_user = True
            data.action = None
    batch.pending.trash.if_unused += entry.leftovers()
    entry.set_leftovers([])
