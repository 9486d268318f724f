"""The work that a batch shares between its calls, and what it leaves for its end.

A plain call is a batch of one.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Object

from ..blender import context, datablocks, events, selection
from ..blender.scene_scan import PRIVATE
from ..copies import caching, children
from ..errors import PoolError
from ..prefab import warm
from ..prefab.restore_plan import Blueprint
from ..storage import index, prefab_sync
from ..storage.entries import IDLE, PoolState, Slot, State
from . import hooks
from .instance import is_deleted
from .lookout import lookout

SETTLED = (State.HELD, State.WARM, State.CACHED)


class Block:
    def __init__(self) -> None:
        self.depth = 0
        self.finished = 0
        """How many blocks have ended, by which a timer sees that a hook changed the scene."""
        self.lingers = False
        """Whether the block that ends next may leave its held instances for the one after."""
        self._evaluating = False
        self.reset()

    def reset(self) -> None:
        self._blueprints: dict[PoolState, Blueprint] = {}
        self._unsettled: dict[Slot, None] = {}
        self._unconfirmed: dict[Slot, None] = {}
        self._swept: set[PoolState] = set()
        self._garbage: list[Any] = []
        self._spare_data: list[Any] = []
        self.touched: set[PoolState] = set()

    def __enter__(self) -> None:
        if not self.depth:
            lookout.renew()
        self.depth += 1

    def __exit__(self, *_exception: object) -> None:
        if self.depth > 1:
            self.depth -= 1
            return
        try:
            if not self.lingers:
                self._trim()
        finally:
            try:
                self.flush(hold=self.lingers)
            finally:
                self.lingers = False
                self.depth = 0
                self.finished += 1

    def blueprint(self, pool: PoolState, *, copying: bool = False) -> Blueprint:
        """The pool's blueprint. The prefab is compared once a block."""
        blueprint = self._blueprints.get(pool)
        if blueprint is None or not all(map(datablocks.exists, blueprint.outside)):
            blueprint = self._blueprints[pool] = prefab_sync.update(pool, lookout.survey)
            self.touched.add(pool)
        if copying and not blueprint.is_copyable():
            pool.blueprint = None
            blueprint = self._blueprints[pool] = prefab_sync.update(pool, lookout.survey)
        return blueprint

    def prefabs_changed(self) -> None:
        self._blueprints.clear()

    def hold(self, slot: Slot) -> None:
        slot.move(State.HELD)
        self._unsettled[slot] = None
        self.touched.add(slot.pool)
        _ask_for_evaluation(slot)

    def sweep_once(self, pool: PoolState) -> None:
        if pool not in self._swept:
            self._swept.add(pool)
            sweep(pool)

    def settle(self, slot: Slot | None = None, *, quickly: bool = False) -> None:
        """Deal with the extra children of all that was recycled, if `slot` is among that.

        With `quickly` only the likely ones are found, and the next reuse or evaluation confirms.
        """
        if slot is not None and slot.state is State.HIDDEN:
            self._unsettled[slot] = None
        waiting = self._unsettled
        if slot is not None and slot not in waiting and slot not in self._unconfirmed:
            return
        self._unsettled = {}
        if quickly:
            self._unconfirmed |= waiting
        else:
            waiting, self._unconfirmed = waiting | self._unconfirmed, {}
        slots = [item for item in waiting if not item.dropped]
        if not slots:
            return
        find = lookout.likely_children() if quickly else lookout.full_survey().children
        doomed, spared = children.sort_out(slots, find, index.current())
        survey = lookout.survey(exact=False)
        for owner, extras in doomed.items():
            cache = caching.cache_of(owner.pool)
            for obj in extras:
                for home in survey.collections(obj):
                    caching.unlink(obj, home)
                cache.objects.link(obj)
            caching.withdraw(extras)
            owner.set_litter([*owner.litter(), *extras])
        self.detach(spared)
        if any(item.state is State.HIDDEN for item in slots):
            children.reveal(survey.strangers, slots, index.current())

    def detach(self, objects: list[Object]) -> None:
        if objects:
            children.detach(objects, self._evaluate)

    def detach_children(self, slots: list[Slot]) -> None:
        """Unparent all that hangs on these instances, but for their own parts."""
        if parents := [obj for slot in slots for obj in slot.present()]:
            owners, own = index.current().owners, set(slots)
            hanging = lookout.full_survey().children(parents)
            self.detach([obj for obj in hanging if owners.get(id(obj)) not in own])

    def _evaluate(self) -> None:
        if not self._evaluating:
            with self.unobserved():
                context.view_layer().update()

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """Let the pool's own code evaluate the scene without that moving held instances."""
        before, self._evaluating = self._evaluating, True
        try:
            yield
        finally:
            self._evaluating = before
            lookout.before_evaluation()

    def put_away(self, slot: Slot, *, park: bool = False, home: Any = None) -> None:
        """Take a settled instance out of sight. One that is in no collection comes with `home`."""
        pool = slot.pool
        objects = slot.present()
        caching.withdraw(objects)
        blueprint = pool.blueprint
        if pool.settings.warm and not park and (blueprint is None or blueprint.warm):
            for obj in objects:
                if home is not None:
                    home.objects.link(obj)
                warm.switch(obj, warm.HIDDEN)
            slot.home = home or slot.home
            slot.move(State.WARM)
            return
        caching.cut_ties(slot, objects)
        cache = caching.cache_of(pool)
        for obj, users in zip(slot.objects, slot.users, strict=False):
            if not datablocks.exists(obj):
                continue
            if home is None and not self._leave_scene(slot, obj, users):
                # Deleted by the user: left out of the cache, it is replaced at the next spawn.
                continue
            cache.objects.link(obj)
        slot.move(State.CACHED)

    def _leave_scene(self, slot: Slot, obj: Any, users: int) -> bool:
        if (
            obj.users == users + 1
            and datablocks.exists(slot.home)
            and caching.unlink(obj, slot.home)
        ):
            return True
        left = [caching.unlink(obj, home) for home in lookout.homes(obj, users)]
        return any(left) or bool(obj.rigid_body)

    def clear_litter(self, slot: Slot) -> None:
        """Throw away what the last life left behind, but for what the user has since taken up."""
        if not slot.has_litter:
            return
        litter = slot.litter()
        slot.set_litter([])
        self._spare_data += [block for block in litter if not isinstance(block, Object)]
        extras = [block for block in litter if isinstance(block, Object)]
        protection = children.Protection(index.current())
        kept = [obj for obj in extras if protection.covers(obj, slot) or _is_in_a_scene(obj)]
        self.detach([obj for obj in kept if obj.parent is not None and obj.parent not in kept])
        for obj in extras:
            if obj not in kept:
                obj.parent = None
                self._garbage.append(obj)
                continue
            caching.unlink(obj, caching.cache_of(slot.pool))
            if not obj.users_collection:
                context.scene().collection.objects.link(obj)

    def discard_if_unused(self, blocks: list[Any]) -> None:
        self._spare_data += blocks

    def destroy(self, slots: list[Slot]) -> None:
        """Destroy instances, all of them even if a hook fails. The block's end deletes them."""
        failure = None
        # A hook may clear the pool, and with it the instances that are on their way out.
        slots = [slot for slot in slots if not slot.doomed]
        for slot in slots:
            slot.doomed = True
            if not slot.dropped and hooks.any_for(slot.pool.uid, "on_destroy"):
                slot.move(State.BUSY, slot.life or index.new_life())
        for slot in slots:
            try:
                hooks.run(slot, "on_destroy")
            except PoolError as error:
                failure = failure or error
        self.erase([slot for slot in slots if not slot.dropped])
        if failure:
            raise failure

    def erase(self, slots: list[Slot]) -> None:
        """Forget instances and throw their members away. What hangs on a live one is detached."""
        if not slots:
            return
        self.settle()
        self.detach_children([slot for slot in slots if slot.state not in SETTLED])
        for slot in slots:
            self.clear_litter(slot)
            self._garbage += slot.objects
            self._spare_data += [*slot.data(), *life_actions(slot.present())]
            slot.pool.erase(slot)
            self.touched.add(slot.pool)

    def collect_garbage(self, also: Iterable[Any] = ()) -> None:
        garbage, self._garbage = [*self._garbage, *also], []
        spare, self._spare_data = self._spare_data, []
        if garbage or spare:
            lookout.drop_survey()
            datablocks.delete(garbage, spare)

    def _trim(self) -> None:
        """Destroy the idle instances that a pool has beyond its size."""
        for pool in list(self.touched):
            if pool.settings.max_size is not None and datablocks.exists(pool.text):
                self.destroy(surplus(pool, pool.settings.max_size - pool.in_use))

    def flush(self, *, hold: bool = False, park: Collection[PoolState] = ()) -> None:
        """Bring the file to the state that plain calls would have left."""
        known = index.peek()
        if known is not None and lookout.in_object_mode():
            leaving: list[Slot] = []
            for pool in known.pools.values():
                lost, pool.lost = pool.lost, []
                self.erase(lost)
                leaving += pool.slots[State.HELD].values()
                leaving += pool.slots[State.HIDDEN].values()
                if pool in park:
                    leaving += pool.slots[State.WARM].values()
                self._unsettled.update(dict.fromkeys(pool.slots[State.HIDDEN].values()))
            # In the interface no handler may move what a later look would find.
            self.settle(quickly=bpy.app.background and not self._evaluating)
            for slot in () if hold else leaving:
                selection.clear(slot.present(), context.scene())
            for slot in leaving:
                if hold:
                    self._unconfirmed[slot] = None
                    _ask_for_evaluation(slot)
                else:
                    self.put_away(slot, park=slot.pool in park)
            self.collect_garbage()
        for pool in self.touched:
            if datablocks.exists(pool.text):
                pool.fields["counters"] = pool.counters
        if not (hold or self._evaluating):
            self.touched.clear()
        lookout.renew()
        self._blueprints.clear()
        self._swept.clear()

    def observe(self) -> None:
        """Something is about to look at the scene, so held instances cannot stay."""
        known = index.peek()
        lookout.before_evaluation()
        if known is not None and not self._evaluating and (self.depth or self._unconfirmed):
            with self.unobserved():
                self.flush()


def _ask_for_evaluation(slot: Slot) -> None:
    """Make whatever reads the scene next evaluate it, which calls the handler."""
    if obj := next(filter(datablocks.exists, slot.objects), None):
        obj.update_tag(refresh={"OBJECT"})


def _is_in_a_scene(extra: Any) -> bool:
    # With one user it is only in the cache.
    return extra.users > 1 and any(PRIVATE not in home for home in extra.users_collection)


def surplus(pool: PoolState, keep: int) -> list[Slot]:
    """The idle instances beyond `keep`, the dearest to reuse first."""
    found: list[Slot] = []
    excess = pool.idle - max(keep, 0)
    for state in reversed(IDLE):
        for slot in pool.slots[state].values():
            if len(found) >= excess:
                return found
            found.append(slot)
    return found


def life_actions(objects: list[Any]) -> list[Any]:
    """The actions that Blender made when these objects were keyed. Others are the user's."""
    actions = [(obj, obj.animation_data.action) for obj in objects if obj.animation_data]
    return [
        action
        for obj, action in actions
        if action and not action.use_fake_user and action.name.startswith(f"{obj.name}Action"[:50])
    ]


def sweep(pool: PoolState) -> None:
    """Stop counting the instances that the user has deleted. This writes nothing to the file."""
    for slot in pool.all_slots():
        if slot.state is not State.BUSY and is_deleted(slot):
            pool.drop(slot)
            pool.lost.append(slot)


block = Block()
events.listener("forgotten")(block.reset)


@events.handler("depsgraph_update_pre", "frame_change_pre", "render_init", "save_pre")
def _on_observation(*_args: object) -> None:
    block.observe()
