"""Starting lives."""

from dataclasses import dataclass, field
from typing import Any

from bpy.types import Collection, Material, Object

from .. import validate
from ..blender import context, datablocks, hierarchy, rigid, selection
from ..blender.scene_scan import PRIVATE
from ..blender.transform import Placement
from ..copies import caching, copying
from ..dataset import light_order, naming
from ..errors import CannotRestoreError, PoolError
from ..prefab.aspects import materials
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import IDLE, Entry, PoolState, Status
from . import delays, hooks, recycling
from .batch import block, life_actions, sweep
from .instance import Instance
from .lookout import lookout, require_object_mode


@dataclass(slots=True)
class Options:
    """The checked arguments of a spawn, but for its placement."""

    parent: Any = None
    collection: Any = None
    delay: delays.Delay | None = None
    color: tuple[float, ...] | None = None
    material: Any = None
    pass_index: int | None = None

    @classmethod
    def parse(
        cls,
        parent: Any = None,
        collection: Any = None,
        lifetime: Any = None,
        frames: Any = None,
        color: Any = None,
        material: Any = None,
        pass_index: Any = None,
        **unknown: Any,
    ) -> "Options":
        if unknown:
            raise PoolError(
                "A spawn takes no {}. See Pool.spawn for what it does.", ", ".join(unknown)
            )
        if color is not None:
            size = 3 if validate.length(color) == 3 else 4
            color = (*validate.floats(color, "color", size), 1.0)[:4]
        if pass_index is not None:
            pass_index = validate.integer(pass_index, "pass_index", high=32767)
        delay = delays.Delay.parse(lifetime, frames, "lifetime")
        options = cls(parent, collection, delay, color, material, pass_index)
        if not (parent is None and collection is None and material is None):
            options.check_blocks()
        return options

    def check_blocks(self) -> None:
        for name, kind in (("parent", Object), ("collection", Collection), ("material", Material)):
            value = getattr(self, name)
            if value is None:
                continue
            if not isinstance(value, kind) or not datablocks.exists(value) or value.is_evaluated:
                raise PoolError(
                    "{} is {}. Give a {} that is in the file.", name, repr(value), kind.__name__
                )
        if self.collection and (
            PRIVATE in self.collection or not datablocks.is_local(self.collection)
        ):
            raise PoolError(
                'The collection "{}" is linked, or belongs to a pool. '
                "Spawn into one of the scene's.",
                self.collection.name,
            )
        owner = self.parent and index.current().owner(self.parent)
        if owner and owner.status in IDLE:
            raise PoolError('The parent "{}" has been recycled. Give a live one.', self.parent.name)


@dataclass
class Roll:
    """The spawns of an episode, in order, with their numbers within each pool."""

    instances: list[Instance] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


roll: Roll | None = None


def spawn(pool: PoolState, placements: list[Placement], options: Options) -> list[Instance]:
    """Spawn at each placement. If one fails, those before it are recycled."""
    require_object_mode("spawn")
    _check_room(pool, len(placements))
    spawned: list[Instance] = []
    with block:
        if options.collection:
            _check_target(pool, options.collection)
        try:
            for placement in placements:
                spawned.append(_spawn_one(pool, placement, options))
        except BaseException:
            for instance in spawned:
                if instance.alive:
                    recycling.end_life(instance._entry())
            raise
    return spawned


def _check_target(pool: PoolState, target: Collection) -> None:
    parts = block.plan(pool).snapshot.objects
    if target in hierarchy.collections_within([pool.prefab, *parts]):
        raise PoolError(
            'The collection "{}" is part of the prefab of "{}". Spawn into another.',
            target.name,
            pool.key,
        )


def _full(pool: PoolState) -> PoolError:
    return PoolError(
        'The pool "{}" is full: {} of its max_size of {} are in use. '
        "Recycle some, or raise max_size.",
        pool.key,
        pool.in_use,
        pool.settings.max_size,
    )


def _check_room(pool: PoolState, count: int) -> None:
    size = pool.settings.max_size
    if size is not None and pool.settings.overflow == "ERROR" and pool.in_use + count > size:
        sweep(pool)
        if pool.in_use + count > size:
            raise _full(pool)


def _make_room(pool: PoolState, parent: Object | None) -> None:
    size = pool.settings.max_size
    if size is None or pool.in_use < size or pool.settings.overflow == "GROW":
        return
    block.sweep_once(pool)
    if pool.settings.overflow == "RECYCLE_OLDEST":
        needed = {pool.owners.get(id(obj)) for obj in hierarchy.ancestry(parent)}
        # A fixed number of turns, because a hook may fill the room again.
        for _turn in range(pool.in_use - size + 1):
            live = pool.entries[Status.LIVE].values()
            if oldest := next((entry for entry in live if entry not in needed), None):
                recycling.end_life(oldest)
    if pool.in_use >= size:
        raise _full(pool)


def _spawn_one(pool: PoolState, placement: Placement, options: Options) -> Instance:
    block.plan(pool)
    _make_room(pool, options.parent)
    label = roll.counts.get(pool.uid, 0) + 1 if roll else 0
    entry, reused = take_out(pool, options.parent, options.collection, label)
    try:
        assert entry.binding is not None
        placement.apply(entry.objects[0], entry.binding.plan.default_transform)
        _apply_overrides(entry, options)
    except BaseException:
        block.hold(entry)
        raise
    entry.move(Status.LIVE, index.new_life())
    instance, life = Instance(entry), entry.life
    if options.delay:
        delays.schedule(entry, options.delay)
    if roll:
        roll.counts[pool.uid] = label
        roll.instances.append(instance)
    try:
        hooks.run(entry, "on_spawn")
    except BaseException:
        if pool.lives.get(life) is entry:
            recycling.end_life(entry, with_hooks=False)
        raise
    counters = pool.counters
    counters["spawned"] += 1
    counters["reused"] += reused
    counters["peak"] = max(counters["peak"], len(pool.entries[Status.LIVE]))
    return instance


def take_out(
    pool: PoolState,
    parent: Object | None = None,
    collection: Collection | None = None,
    label: int = 0,
) -> tuple[Entry, bool]:
    """A restored instance in the scene, and whether it is a reused one. It is left busy."""
    scene = context.scene()
    target = collection or scene.collection
    while entry := _next_idle(pool, label):
        block.settle(entry)
        try:
            _bring_in(entry, block.plan(pool), parent, target, scene)
            break
        except CannotRestoreError:
            block.destroy([entry])
    reused = entry is not None
    if entry is None:
        plan = block.plan(pool, copying=True)
        entry = create(pool, plan)
        try:
            _bring_in(entry, plan, parent, target, scene)
        except BaseException:
            block.erase([entry])
            raise
    if label or entry.label:
        naming.label(entry, label, block.collect_garbage)
    return entry, reused


def _next_idle(pool: PoolState, label: int) -> Entry | None:
    if label and (named := pool.labels.get(label)) and named.status in IDLE:
        return named
    for state in IDLE:
        if entries := pool.entries[state]:
            return next(reversed(entries.values()))
    return None


def create(pool: PoolState, plan: RestorePlan) -> Entry:
    """A new instance, in no collection."""
    (entry,) = copying.create(pool, plan)
    if hooks.any_for(pool.uid, "on_create"):
        entry.move(Status.BUSY, index.new_life())
        try:
            hooks.run(entry, "on_create")
        except BaseException:
            if not entry.dropped:
                pool.counters["created"] -= 1
                block.erase([entry])
            raise
        if entry.dropped:
            raise PoolError(
                'The pool "{}" was cleared by its on_create hook. Mend the hook.', pool.key
            )
    return entry


def _bring_in(entry: Entry, plan: RestorePlan, parent: Any, target: Any, scene: Any) -> None:
    objects, state = entry.objects, entry.status
    if not all(map(datablocks.exists, objects)):
        raise CannotRestoreError("a part was deleted")
    if state is not Status.BUSY:
        _clean(entry)
    copying.restore(entry, plan, parent, scene.frame_current)
    if state is Status.BUSY:
        for obj in objects:
            target.objects.link(obj)
    elif state is Status.CACHED:
        _leave_cache(entry, target)
    else:
        _stay(entry, target, scene, physical=plan.physical)
    if roll and light_order.matters(scene, objects):
        light_order.put_last(scene, objects, target)
    if plan.physical:
        with block.unobserved():
            rigid.join(objects, scene)
    for position in plan.hidden:
        if objects[position].visible_get():
            objects[position].hide_set(True)
    entry.home, entry.used = target, True
    entry.move(Status.BUSY)


def _clean(entry: Entry) -> None:
    """Rid an idle instance of what is no part of it."""
    block.clear_leftovers(entry)
    block.discard_if_unused(life_actions(entry.objects))
    if entry.status is not Status.HELD:
        # What the user has parented to it since it was recycled.
        table = lookout.survey(exact=False).user_objects_by_parent
        hanging = [child for obj in entry.objects for child in table.get(obj, ())]
        block.detach(
            [obj for obj in hanging if datablocks.exists(obj) and obj.parent in entry.objects]
        )


def _leave_cache(entry: Entry, target: Any) -> None:
    cache = caching.cache_of(entry.pool)
    for obj, users in zip(entry.objects, entry.users, strict=False):
        if not caching.unlink(obj, cache):
            raise CannotRestoreError("a part was taken out of the cache")
        caching.relink(
            obj, lookout.full_survey().collections(obj) if obj.users != users else (), target
        )


def _stay(entry: Entry, target: Any, scene: Any, *, physical: bool) -> None:
    found = list(map(lookout.homes, entry.objects, entry.users))
    for obj, homes in zip(entry.objects, found, strict=True):
        if not homes:
            raise CannotRestoreError("a part was deleted")
        if homes != (target,):
            caching.relink(obj, homes, target)
    caching.withdraw(entry.objects, physical=physical)
    selection.clear(entry.objects, scene)


def _apply_overrides(entry: Entry, options: Options) -> None:
    if options.color is None and options.pass_index is None and options.material is None:
        return
    for obj in entry.objects:
        if options.color is not None:
            obj.color = options.color
        if options.pass_index is not None:
            obj.pass_index = options.pass_index
        if options.material is not None and hasattr(obj.data, "materials"):
            if not obj.material_slots:
                # Slots belong to the data, so adding one needs a copy for this life.
                obj.data = obj.data.copy()
                obj.data.materials.append(None)
                entry.set_leftovers([*entry.leftovers(), obj.data])
            for material_slot in obj.material_slots:
                materials.override(material_slot, options.material)


def prewarm(pool: PoolState, count: int) -> int:
    """Make instances until `count` are idle or the pool is at its size. Return how many."""
    require_object_mode("prewarm")
    made = 0
    with block:
        block.plan(pool)
        while made < count and (missing := shortfall(pool, count)):
            plan = block.plan(pool, copying=True)
            # One at a time for a hook, which may change the prefab or the pool.
            hooked = hooks.any_for(pool.uid, "on_create")
            for entry in [create(pool, plan)] if hooked else copying.create(pool, plan, missing):
                block.put_away(entry, home=context.scene().collection)
                made += 1
    return made


def shortfall(pool: PoolState, count: int) -> int:
    size = pool.settings.max_size
    return max((count if size is None else min(count, size - pool.in_use)) - pool.idle, 0)


def restore_live(entry: Entry) -> None:
    """Put a live instance back to its snapshot where it stands, replacing it if need be."""
    pool, root = entry.pool, entry.objects[0]
    plan = block.plan(pool)
    standing = datablocks.exists(root)
    parent = root.parent if standing and root.parent not in entry.objects else None
    inverse = root.matrix_parent_inverse.copy() if parent else None
    matrix = root.matrix_basis.copy() if standing else None
    unchanged_mode = standing and root.rotation_mode == plan.default_transform["rotation_mode"]
    homes = [obj.users_collection for obj in entry.present()]
    try:
        if not all(homes):
            raise CannotRestoreError("a part was deleted")
        copying.restore(entry, plan, parent, context.scene().frame_current)
    except CannotRestoreError:
        home = next((c for found in homes for c in found if c not in rigid.collections()), None)
        old, (entry, _reused) = entry, take_out(pool, parent, home)
        life = old.life
        if life in pool.delayed:
            entry.row["delay"] = old.row["delay"].to_dict()
        old.move(Status.BUSY)
        entry.move(Status.LIVE, life)
        block.destroy([old])
        unchanged_mode = False
    if inverse:
        entry.objects[0].matrix_parent_inverse = inverse
    if matrix and not unchanged_mode:
        entry.objects[0].matrix_basis = matrix
