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
from ..prefab.restore_plan import RestorePlan
from ..storage import index, prefab_sync
from ..storage.entries import IDLE, Entry, PoolState, Status
from . import hooks
from .instance import is_deleted
from .lookout import lookout

SETTLED = (Status.HELD, Status.WARM, Status.CACHED)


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
        self._plans: dict[PoolState, RestorePlan] = {}
        self._unsettled: dict[Entry, None] = {}
        self._unconfirmed: dict[Entry, None] = {}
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

    def plan(self, pool: PoolState, *, copying: bool = False) -> RestorePlan:
        """The pool's plan. The prefab is compared once a block."""
        plan = self._plans.get(pool)
        if plan is None or not all(map(datablocks.exists, plan.outside)):
            plan = self._plans[pool] = prefab_sync.update(pool, lookout.survey)
            self.touched.add(pool)
        if copying and not plan.is_copyable():
            pool.plan = None
            plan = self._plans[pool] = prefab_sync.update(pool, lookout.survey)
        return plan

    def prefabs_changed(self) -> None:
        self._plans.clear()

    def hold(self, entry: Entry) -> None:
        entry.move(Status.HELD)
        self._unsettled[entry] = None
        self.touched.add(entry.pool)
        _ask_for_evaluation(entry)

    def sweep_once(self, pool: PoolState) -> None:
        if pool not in self._swept:
            self._swept.add(pool)
            sweep(pool)

    def settle(self, entry: Entry | None = None, *, quickly: bool = False) -> None:
        """Deal with the extra children of all that was recycled, if `entry` is among that.

        With `quickly` only the likely ones are found, and the next reuse or evaluation confirms.
        """
        if entry is not None and entry.status is Status.HIDDEN:
            self._unsettled[entry] = None
        waiting = self._unsettled
        if entry is not None and entry not in waiting and entry not in self._unconfirmed:
            return
        self._unsettled = {}
        if quickly:
            self._unconfirmed |= waiting
        else:
            waiting, self._unconfirmed = waiting | self._unconfirmed, {}
        entries = [item for item in waiting if not item.dropped]
        if not entries:
            return
        find = lookout.likely_children() if quickly else lookout.full_survey().children
        doomed, spared = children.sort_out(entries, find, index.current())
        survey = lookout.survey(exact=False)
        for owner, extras in doomed.items():
            cache = caching.cache_of(owner.pool)
            for obj in extras:
                for home in survey.collections(obj):
                    caching.unlink(obj, home)
                cache.objects.link(obj)
            caching.withdraw(extras)
            owner.set_leftovers([*owner.leftovers(), *extras])
        self.detach(spared)
        if any(item.status is Status.HIDDEN for item in entries):
            children.reveal(survey.user_objects, entries, index.current())

    def detach(self, objects: list[Object]) -> None:
        if objects:
            children.detach(objects, self._evaluate)

    def detach_children(self, entries: list[Entry]) -> None:
        """Unparent all that hangs on these instances, but for their own parts."""
        if parents := [obj for entry in entries for obj in entry.present()]:
            owners, own = index.current().owners, set(entries)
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

    def put_away(self, entry: Entry, *, park: bool = False, home: Any = None) -> None:
        """Take a settled instance out of sight. One that is in no collection comes with `home`."""
        pool = entry.pool
        objects = entry.present()
        caching.withdraw(objects)
        plan = pool.plan
        if pool.settings.warm and not park and (plan is None or plan.warm):
            for obj in objects:
                if home is not None:
                    home.objects.link(obj)
                warm.switch(obj, warm.HIDDEN)
            entry.home = home or entry.home
            entry.move(Status.WARM)
            return
        caching.cut_ties(entry, objects)
        cache = caching.cache_of(pool)
        for obj, users in zip(entry.objects, entry.users, strict=False):
            if not datablocks.exists(obj):
                continue
            if home is None and not self._leave_scene(entry, obj, users):
                # Deleted by the user: left out of the cache, it is replaced at the next spawn.
                continue
            cache.objects.link(obj)
        entry.move(Status.CACHED)

    def _leave_scene(self, entry: Entry, obj: Any, users: int) -> bool:
        if (
            obj.users == users + 1
            and datablocks.exists(entry.home)
            and caching.unlink(obj, entry.home)
        ):
            return True
        left = [caching.unlink(obj, home) for home in lookout.homes(obj, users)]
        return any(left) or bool(obj.rigid_body)

    def clear_leftovers(self, entry: Entry) -> None:
        """Throw away what the last life left behind, but for what the user has since taken up."""
        if not entry.has_leftovers:
            return
        leftovers = entry.leftovers()
        entry.set_leftovers([])
        self._spare_data += [block for block in leftovers if not isinstance(block, Object)]
        extras = [block for block in leftovers if isinstance(block, Object)]
        protection = children.Protection(index.current())
        kept = [obj for obj in extras if protection.covers(obj, entry) or _is_in_a_scene(obj)]
        self.detach([obj for obj in kept if obj.parent is not None and obj.parent not in kept])
        for obj in extras:
            if obj not in kept:
                obj.parent = None
                self._garbage.append(obj)
                continue
            caching.unlink(obj, caching.cache_of(entry.pool))
            if not obj.users_collection:
                context.scene().collection.objects.link(obj)

    def discard_if_unused(self, blocks: list[Any]) -> None:
        self._spare_data += blocks

    def destroy(self, entries: list[Entry]) -> None:
        """Destroy instances, all of them even if a hook fails. The block's end deletes them."""
        failure = None
        # A hook may clear the pool, and with it the instances that are on their way out.
        entries = [entry for entry in entries if not entry.doomed]
        for entry in entries:
            entry.doomed = True
            if not entry.dropped and hooks.any_for(entry.pool.uid, "on_destroy"):
                entry.move(Status.BUSY, entry.life or index.new_life())
        for entry in entries:
            try:
                hooks.run(entry, "on_destroy")
            except PoolError as error:
                failure = failure or error
        self.erase([entry for entry in entries if not entry.dropped])
        if failure:
            raise failure

    def erase(self, entries: list[Entry]) -> None:
        """Forget instances and throw their members away. What hangs on a live one is detached."""
        if not entries:
            return
        self.settle()
        self.detach_children([entry for entry in entries if entry.status not in SETTLED])
        for entry in entries:
            self.clear_leftovers(entry)
            self._garbage += entry.objects
            self._spare_data += [*entry.data(), *life_actions(entry.present())]
            entry.pool.erase(entry)
            self.touched.add(entry.pool)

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
            leaving: list[Entry] = []
            for pool in known.pools.values():
                lost, pool.lost = pool.lost, []
                self.erase(lost)
                leaving += pool.entries[Status.HELD].values()
                leaving += pool.entries[Status.HIDDEN].values()
                if pool in park:
                    leaving += pool.entries[Status.WARM].values()
                self._unsettled.update(dict.fromkeys(pool.entries[Status.HIDDEN].values()))
            # In the interface no handler may move what a later look would find.
            self.settle(quickly=bpy.app.background and not self._evaluating)
            for entry in () if hold else leaving:
                selection.clear(entry.present(), context.scene())
            for entry in leaving:
                if hold:
                    self._unconfirmed[entry] = None
                    _ask_for_evaluation(entry)
                else:
                    self.put_away(entry, park=entry.pool in park)
            self.collect_garbage()
        for pool in self.touched:
            if datablocks.exists(pool.text):
                pool.fields["counters"] = pool.counters
        if not (hold or self._evaluating):
            self.touched.clear()
        lookout.renew()
        self._plans.clear()
        self._swept.clear()

    def observe(self) -> None:
        """Something is about to look at the scene, so held instances cannot stay."""
        known = index.peek()
        lookout.before_evaluation()
        if known is not None and not self._evaluating and (self.depth or self._unconfirmed):
            with self.unobserved():
                self.flush()


def _ask_for_evaluation(entry: Entry) -> None:
    """Make whatever reads the scene next evaluate it, which calls the handler."""
    if obj := next(filter(datablocks.exists, entry.objects), None):
        obj.update_tag(refresh={"OBJECT"})


def _is_in_a_scene(extra: Any) -> bool:
    # With one user it is only in the cache.
    return extra.users > 1 and any(PRIVATE not in home for home in extra.users_collection)


def surplus(pool: PoolState, keep: int) -> list[Entry]:
    """The idle instances beyond `keep`, the dearest to reuse first."""
    found: list[Entry] = []
    excess = pool.idle - max(keep, 0)
    for state in reversed(IDLE):
        for entry in pool.entries[state].values():
            if len(found) >= excess:
                return found
            found.append(entry)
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
    for entry in pool.all_entries():
        if entry.status is not Status.BUSY and is_deleted(entry):
            pool.drop(entry)
            pool.lost.append(entry)


block = Block()
events.listener("forgotten")(block.reset)


@events.handler("depsgraph_update_pre", "frame_change_pre", "render_init", "save_pre")
def _on_observation(*_args: object) -> None:
    block.observe()
