"""Making the live instances of a pool follow its snapshot."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeVar, cast

from bpy.types import Object

from ..blender import compat, context, datablocks, hierarchy, rigid, scene_scan
from ..blender.datablocks import PART_KEY
from ..blender.transform import Placement
from ..copies import copying, plans, prototype_copies
from ..lifecycle import batch, destroying, playing
from ..lifecycle.options import Options, SpawnOptions
from ..prefab import clips
from ..prefab.aspects.objects import TRANSFORM_FIELDS
from ..prefab.clips import Mode, Playback
from ..prefab.restore_plan import RestorePlan
from ..storage import origins
from ..storage.entries import Entry, PoolState, Status
from ..storage.origins import Baseline, Given
from . import replace
from .diff import InstanceUpdate

Item = TypeVar("Item")


class Outcome(NamedTuple):
    updated: int
    partial: list[str]
    """The names of the parts whose own changes left no room for all of the prefab's."""


def update(pool: PoolState, only: Entry | None = None) -> Outcome:
    # The prefab may have changed since the batch last compared it.
    pool.is_compared = False
    with batch.editing(pool, "update instances"):
        plans.require_prefab(pool)
        destroying.sweep(pool)
        plan = plans.plan_for_copying(pool)
        number = origins.number_of(pool, plan)
        live = [only] if only else pool.having(Status.LIVE)
        behind = [entry for entry in live if entry.origin not in (0, number)]
        if not behind:
            return Outcome(0, [])
        bases = {key: origins.read(pool, key) for key in {entry.origin for entry in behind}}
        rigid.note_changed(obj for entry in behind for obj in entry.present())
        work = _Update(pool, plan)
        fresh_copies = list(copying.create(pool, plan, len(behind)))
        pool.counters["created"] -= len(fresh_copies)
        try:
            for entry, fresh in zip(behind, fresh_copies, strict=True):
                work.follow(entry, bases[entry.origin], fresh)
                entry.set_origin(number, entry.given)
        finally:
            batch.pending.trash.add_instances(
                [fresh for fresh in fresh_copies if not fresh.dropped]
            )
            work.move_children()
        origins.drop_unused(pool)
        return Outcome(len(behind), [obj.name for obj in dict.fromkeys(work.partial)])


playing.updaters.append(lambda entry: update(entry.pool, entry))


class _Update:
    def __init__(self, pool: PoolState, plan: RestorePlan) -> None:
        self._pool, self._plan, self._new = pool, plan, origins.of_plan(pool, plan)
        self._placed, self._worlds = scene_scan.placed_objects(), rigid.collections()
        self._removed: dict[Object, Object] = {}
        """The parts that the prefab no longer has, each with the root of its instance."""
        self.partial: list[Object] = []

    def follow(self, entry: Entry, base: Baseline, fresh: Entry) -> None:
        plan, new, trash = self._plan, self._new, batch.pending.trash
        playback = self._playback(entry)
        copying.restore(fresh, plan, None, playback)
        Placement().apply(fresh.objects[0], plan.default_transform)
        options = Options.parse(_overrides(entry))
        options.apply_overrides(fresh)
        if entry.has_leftovers:
            prototype_copies.take_back(entry.present())
        changes = InstanceUpdate(entry, base, fresh, new, self._placed)
        root, before, data_before = entry.objects[0], entry.present(), entry.data()
        replaced, partial = changes.write()
        self.partial += partial
        objects = cast(list[Object | None], [changes.blocks[key] for key in new.object_keys])
        present = datablocks.existing(objects)
        for obj, other in zip(objects, fresh.objects, strict=True):
            if obj is not None:
                obj[PART_KEY] = other[PART_KEY].to_dict()
        leftovers = [*entry.leftovers(), *fresh.leftovers()]
        trash.if_unused += [*data_before, *fresh.data(), *fresh.leftovers()]
        trash.blocks += [obj for obj in fresh.objects if obj not in present]
        self._pool.erase(fresh)

        added = [obj for obj in present if obj not in before]
        if added or base.hidden != new.hidden or base.keys != new.keys:
            self._link(root, changes, added, replaced)
        gone = [obj for obj in before if obj not in present]
        if present[0] not in (root, replaced.get(root)):
            gone = [obj for obj in gone if obj != root] + _hand_root_over(root, present)
        self._removed |= dict.fromkeys(gone, present[0])
        trash.blocks += gone
        data = [changes.blocks[key] for key in new.data_keys]
        self._pool.set_members(entry, objects, data, fresh)
        entry.set_playback(playback)
        if leftovers:
            trash.if_unused += leftovers
            entry.set_leftovers([b for b in leftovers if any(obj.data == b for obj in present)])
        options.apply_to_prototypes(entry, plan)

    def _playback(self, entry: Entry) -> Playback | None:
        plan, playback = self._plan, entry.row.playback
        if playback is None:
            # An effect that had nothing to start plays when the prefab does.
            is_timed = plan.restarts and not plan.is_still and plan.first_frame is not None
            return Playback(None, round(plan.first_frame or 0), Mode.SHIFTED) if is_timed else None
        return clips.resolve(plan, playback, or_own=True)

    def _link(
        self,
        root: Object,
        changes: InstanceUpdate,
        added: list[Object],
        replaced: dict[Object, Object],
    ) -> None:
        """Put the new objects where the instance is, and hide what the prefab now hides."""
        public = list(filter(datablocks.is_public, root.users_collection))
        homes = [item for item in public if item not in self._worlds] or public
        scene = context.scene_with(homes[0])
        layer = context.view_layer_of(scene)
        hidden = {fresh: own.hide_get(view_layer=layer) for own, fresh in replaced.items()}
        rigid.leave(replaced)
        for own, fresh in replaced.items():
            replace.hand_over(own, fresh, homes[0])
        for obj in added:
            for collection in () if obj in hidden else homes:
                collection.objects.link(obj)
        parts = [changes.blocks[key] for key in self._new.object_keys]
        if bodies := [obj for obj in self._plan.simulated(parts) if obj in added]:
            rigid.join(bodies, scene, homes[0])
        for position, key in enumerate(self._new.object_keys):
            is_hidden, part = position in self._new.hidden, changes.blocks[key]
            if isinstance(part, Object) and is_hidden != changes.was_hidden(key):
                hidden[part] = is_hidden
        for obj, is_hidden in hidden.items():
            if obj.visible_get(view_layer=layer) or obj.hide_get(view_layer=layer):
                obj.hide_set(is_hidden, view_layer=layer)

    def move_children(self) -> None:
        """Hang what hung on a removed part on the root, where it stands."""
        for child in scene_scan.children_of(self._removed):
            root = self._removed[cast(Object, child.parent)]
            if child not in self._removed and child not in hierarchy.ancestry(root):
                space = hierarchy.parent_space(child)
                child.parent, child.parent_type = root, "OBJECT"
                child.matrix_parent_inverse = hierarchy.world_matrix(root).inverted_safe() @ space


def _hand_root_over(old: Object, objects: list[Object]) -> list[Object]:
    """Another object carries the placement now. Return the old root, if it is to be deleted."""
    new, data = objects[0], old.animation_data
    action, slot = (data.action, compat.slot_handle(data)) if data else (None, 0)
    if old in objects:
        paths = {curve.data_path for curve in compat.fcurves(action, slot)} if action else set()
        if data and not paths.isdisjoint(TRANSFORM_FIELDS.split()):
            # The user's keys place the instance.
            compat.assign_action(new.animation_data_create(), action, slot)
            compat.assign_action(data, None, 0)
        return []
    if data is None and not old.constraints:
        old.user_remap(new)
        return [old]
    # It moves the instance, so it stays as a parent that is the user's.
    del old[PART_KEY]
    new.parent, new.parent_type = old, "OBJECT"
    new.matrix_parent_inverse = new.matrix_basis.inverted_safe()
    return []


def _overrides(entry: Entry) -> SpawnOptions:
    """The options that its spawn gave to every part, as most of the parts have them now."""
    parts, found = entry.present(), SpawnOptions()
    if entry.given & Given.COLOR:
        found["color"] = _commonest(obj.color[:] for obj in parts)
    if entry.given & Given.PASS_INDEX:
        found["pass_index"] = _commonest(obj.pass_index for obj in parts)
    if entry.given & Given.MATERIAL:
        slots = (slot for obj in parts for slot in obj.material_slots if slot.link == "OBJECT")
        found["material"] = _commonest(slot.material for slot in slots)
    return found


def _commonest(items: Iterable[Item]) -> Item | None:
    return next((item for item, _count in Counter(items).most_common(1)), None)
