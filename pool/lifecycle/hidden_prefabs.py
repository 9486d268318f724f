"""Taking a prefab out of the shot, and bringing it back.

A hidden prefab waits in a collection that is in no scene. Its own hide flags would be spawned with
it, and would not keep it out of exports and collisions.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Collection, Object, Scene

from ..blender import context, datablocks, hierarchy, rigid, scene_scan, visibility
from ..blender.hierarchy import Prefab
from ..copies import plans
from ..errors import Message, PoolError
from ..prefab import encoding
from ..prefab.encoding import OFFLINE
from ..storage import index
from ..storage.entries import PoolState
from ..storage.shelf_record import ShelfRecord
from . import handlers

Link = tuple[Collection, Prefab]


def parts_of(prefab: Prefab) -> list[Object]:
    return hierarchy.parts_of(prefab, handlers.open_file().owners)


def hide(prefab: Prefab) -> None:
    parts, scene = parts_of(prefab), context.scene()
    links = list(dict.fromkeys(_links(scene.collection, set(parts), _needed_whole())))
    if not links:
        raise PoolError(
            'The prefab "{}" is not in this scene, so it is hidden already.', prefab.name
        )
    # A body collides for as long as it is in the world's collection.
    worlds = rigid.memberships(parts)
    links += [(c, part) for part in worlds for c in worlds[part] if (c, part) not in links]
    closed = [part for part in parts if part.hide_get()]
    for part in parts:
        if part.select_get():
            part.select_set(False)
    inner = hierarchy.collections_within(item for _, item in links if isinstance(item, Collection))
    stage = visibility.layer_state(scene, context.view_layer(), [])
    stage = {item: mark for item, mark in stage.items() if item in inner}
    stage |= zip(parts, plans.marks(prefab, parts), strict=True)
    shelf = ShelfRecord.create(prefab, scene.name)
    shelf.homes = [None if home.is_embedded_data else home for home, _item in links]
    shelf.items = [item for _home, item in links]
    shelf.closed, shelf.stage = [*closed], stage
    for _home, item in links:
        _link(shelf.collection, item)
    # It may have played before there was a pool.
    rigid.has_played |= bool(worlds)
    rigid.leave(parts)
    for home, item in links:
        if isinstance(item, Collection):
            home.children.unlink(item)
        elif home not in worlds.get(item, ()):
            home.objects.unlink(item)
    rigid.release()


def _needed_whole() -> set[Collection]:
    """The collections that something reads, so that taking an object out would change more."""
    scan = scene_scan.SceneScan()
    prefabs = {pool.record.prefab for pool in index.current().pools().values()}
    return hierarchy.collections_within(
        c
        for c in bpy.data.collections
        if c in prefabs or datablocks.has(c, OFFLINE) or scan.is_read(c)
    ) | {c for c in bpy.data.collections if not datablocks.is_local(c)}


def _links(home: Collection, parts: set[Object], whole: set[Collection]) -> Iterator[Link]:
    """Those that hold the parts in the scene."""
    yield from ((home, obj) for obj in datablocks.listed(home.objects) if obj in parts)
    for child in home.children:
        if child not in whole:
            yield from _links(child, parts, whole)
        elif not parts.isdisjoint(held := datablocks.listed(child.all_objects)):
            if not parts.issuperset(held):
                raise PoolError(
                    'The prefab shares the collection "{}", which is linked or in use as a whole. '
                    "Exclude that in the Outliner instead.",
                    child.name,
                )
            yield home, child


def _link(collection: Collection, item: Prefab) -> None:
    if isinstance(item, Collection):
        if item not in collection.children.values():
            collection.children.link(item)
    elif item not in datablocks.listed(collection.objects):
        collection.objects.link(item)


def put_back(prefab: Prefab) -> bool:
    """Undo `hide`, and return whether there was anything to undo."""
    shelves = ShelfRecord.holding(prefab)
    for shelf in shelves:
        what = Message('The hidden prefab "{}"', prefab.name)
        encoding.check_format(shelf.format, shelf.FORMAT, what)
        shelf.check_fields()
    for shelf in shelves:
        collection, closed = shelf.collection, datablocks.existing(shelf.closed)
        home_scene, stage = bpy.data.scenes.get(shelf.scene or "") or context.scene(), shelf.stage
        top = home_scene.collection
        held: list[Prefab] = [*collection.objects, *collection.children]
        for home, item in zip(shelf.homes, shelf.items, strict=False):
            if item in held:
                _link(home or top, item)
        bpy.data.collections.remove(collection)
        # Their collection may have left the scene meanwhile.
        homed = {item for scene in bpy.data.scenes for item in _contents(scene)}
        for item in held:
            if item not in homed:
                _link(top, item)
        visibility.restore_layer(context.view_layer_of(home_scene), stage)
        worlds = {c for own in rigid.memberships(parts_of(prefab)).values() for c in own}
        for world in filter(None, (scene.rigidbody_world for scene in bpy.data.scenes)):
            if not worlds.isdisjoint((world.collection, world.constraints)):
                rigid.reset(world)
        for obj in _in_view_layer(closed):
            obj.hide_set(True)
    return bool(shelves)


def _contents(scene: Scene) -> set[Prefab]:
    return {*datablocks.listed(scene.objects), *scene.collection.children_recursive}


def _in_view_layer(objects: list[Object]) -> list[Object]:
    context.evaluate([context.scene()])
    present = set(datablocks.listed(context.view_layer().objects))
    return [obj for obj in objects if obj in present]


def show(pool: PoolState, prefab: Prefab, target: Collection) -> bool:
    """Bring back one that is hidden, deleted with X, or from a file. Return whether it was away."""
    was_away = put_back(prefab)
    shot = pool.record.snapshot()
    known = datablocks.existing(shot.objects)
    if isinstance(prefab, Collection) and not prefab.all_objects and datablocks.is_local(prefab):
        placed = scene_scan.placed_objects()
        for obj in known:
            if obj not in placed:
                prefab.objects.link(obj)
                was_away = True
    present, placed = _contents(context.scene()), scene_scan.placed_objects()
    # A part that was deleted before the pool last looked is no part any more.
    parts = [obj for obj in parts_of(prefab) if obj in placed or obj in known]
    absent = [obj for obj in parts if obj not in present]
    for item in [prefab] * bool(absent) if isinstance(prefab, Collection) else absent:
        _link(target, item)
    seen = _in_view_layer(parts)
    is_shut = bool(seen) and all(obj.hide_get() for obj in seen)
    closed = {obj for obj, part in zip(shot.objects, shot.parts, strict=True) if part.hidden}
    for obj in seen:
        if is_shut or obj in absent:
            obj.hide_set(obj in closed)
    return was_away or is_shut or bool(absent)


@contextmanager
def visited(prefab: Prefab) -> Iterator[None]:
    """Have a hidden prefab in the scene, where its eyes and its parent's place can be read."""
    shelves, top = ShelfRecord.holding(prefab), context.scene().collection
    closed = [obj for shelf in shelves for obj in datablocks.existing(shelf.closed)]
    items = [shelf.collection for shelf in shelves if shelf.collection not in top.children.values()]
    for item in items:
        top.children.link(item)
    try:
        for obj in _in_view_layer(closed) if items else ():
            obj.hide_set(True)
        yield
    finally:
        for item in items:
            top.children.unlink(item)
