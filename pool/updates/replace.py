"""Restoring an instance in the middle of its life."""

from collections import OrderedDict

from bpy.types import Collection, Object

from ..blender import context, datablocks, rigid
from ..copies import cache, copying, plans
from ..errors import CannotRestoreError
from ..lifecycle import batch, hooks, spawning
from ..prefab.clips import Mode, Playback
from ..storage import index, origins
from ..storage.entries import Entry, Status
from ..storage.origins import Given


def restore_live(entry: Entry) -> Entry:
    """Put a live instance back to its snapshot where it stands. Return it, or its replacement."""
    plan, root = plans.plan_of(entry.pool), entry.objects[0]
    given = entry.given & int(Given.ROTATION | Given.SCALE | Given.RELATIVE)
    parent = root.parent if root.parent not in entry.objects else None
    tie = {name: getattr(root, name) for name in ("parent_type", "parent_bone")}
    tie |= {"parent_vertices": root.parent_vertices[:]}
    tie |= {"matrix_parent_inverse": root.matrix_parent_inverse.copy()}
    matrix, mode = root.matrix_basis.copy(), root.rotation_mode
    rigid.note_changed(entry.present())
    # A clip goes on, as the life does. An effect starts again.
    playback = entry.row.playback
    if playback and playback.mode is Mode.SHIFTED and plan.restarts:
        playback = None
    try:
        if not all(datablocks.exists(obj) and obj.users_collection for obj in entry.objects):
            raise CannotRestoreError("a part was deleted")
        copying.restore(entry, plan, parent, playback)
    except CannotRestoreError:
        entry = replace(entry, parent, playback)
    for name, value in tie.items() if parent else ():
        setattr(entry.objects[0], name, value)
    if entry.objects[0] is not root or root.rotation_mode != mode:
        entry.objects[0].matrix_basis = matrix
    entry.set_origin(origins.number_of(entry.pool, plan), given)
    return entry


def replace(old: Entry, parent: Object | None = None, playback: Playback | None = None) -> Entry:
    """Give a new instance the place of `old`, with all that the user has tied to that."""
    pool, status, life, worlds = old.pool, old.status, old.life, rigid.collections()
    home = [c for c in old.objects[0].users_collection if datablocks.is_public(c)]
    target = next((item for item in home if item not in worlds), home[0])
    new, _reused = spawning.take_out(pool, parent, target, playback)
    if delay := old.row.delay:
        new.row.add_delay().group.update(delay.group.to_dict())
    new.set_life_data(old.life_data)
    pairs, new.born = _counterparts(old, new), old.born
    old.move(Status.BUSY, index.new_life())
    new.move(status, life)
    if life:
        # Its place in the order of age.
        live = pool.entries[Status.LIVE]
        pool.entries[Status.LIVE] = OrderedDict(sorted(live.items(), key=lambda item: item[1].life))
    try:
        hooks.run(old, "on_destroy")
    finally:
        if not old.dropped:
            own = old.own_data()
            batch.pending.trash.add_instances([old])
            rigid.leave(old.present())
            for before, after in pairs:
                # Drivers may read its light or text.
                if before.data in own and after.data and before.type == after.type:
                    before.data.user_remap(after.data)  # type: ignore[arg-type]
                hand_over(before, after, target)
    return new


def _counterparts(old: Entry, new: Entry) -> list[tuple[Object, Object]]:
    if old.revision == new.revision:
        pairs = zip(old.objects, new.objects, strict=True)
        return [(before, after) for before, after in pairs if datablocks.exists(before)]
    by_name = {copying.part_name(obj): obj for obj in new.objects}
    found = {obj: by_name.pop(copying.part_name(obj), None) for obj in old.present()}
    if found[old.objects[0]] is None and new.objects[0] in by_name.values():
        found[old.objects[0]] = new.objects[0]
    return [(before, after) for before, after in found.items() if after is not None]


def hand_over(old: Object, new: Object, target: Collection) -> None:
    """Give `new` the name, the collections and the users of `old`."""
    name, selected = old.name, old.select_get()
    is_active = context.view_layer().objects.active == old
    collections = list(filter(datablocks.is_public, old.users_collection))
    for collection in old.users_collection:
        collection.objects.unlink(old)
    for collection in set(collections) - set(new.users_collection):
        collection.objects.link(new)
    if collections and target not in collections:
        cache.unlink(new, target)
    old.user_remap(new)
    old.name = "Replaced"
    new.name = name
    if selected:
        new.select_set(True)
    if is_active:
        context.view_layer().objects.active = new
