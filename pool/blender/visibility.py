"""What hides the parts of a prefab besides their own flags: collections, view layers, scenes."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntFlag
from functools import reduce
from operator import and_

import bpy
from bpy.types import Collection, LayerCollection, Object, Scene, ViewLayer

from . import context, datablocks, rigid
from .datablocks import listed
from .hierarchy import Prefab


class HiddenBy(IntFlag):
    """The numbers are stored."""

    EYE = 1
    VIEWPORT = 2
    RENDER = 4
    EXCLUDED = 8
    TOP = 16
    """Directly in the Scene Collection."""
    SPAWNED = 32
    """Among the objects that a file gives as a whole."""
    WORLD = 64
    """A rigid body or a joint that its scene's world leaves out."""


NONE = HiddenBy(0)
UNSEEN = HiddenBy.EYE | HiddenBy.VIEWPORT | HiddenBy.RENDER
# What a view layer says of objects and collections. It can outlive its scene.
LayerState = dict[Prefab, HiddenBy]


def _layer_collections(layer: ViewLayer) -> Iterator[LayerCollection]:
    """Each before those inside it."""
    queue = list(layer.layer_collection.children)
    for item in queue:
        yield item
        queue += item.children


def layer_state(scene: Scene, layer: ViewLayer, objects: Sequence[Object]) -> LayerState:
    stage: LayerState = {}
    for item in _layer_collections(layer):
        own = HiddenBy.EYE * item.hide_viewport | HiddenBy.EXCLUDED * item.exclude
        stage[item.collection] = stage.get(item.collection, ~NONE) & own
    for top in scene.collection.children:
        stage[top] |= HiddenBy.TOP
    loose = set(listed(scene.collection.objects))
    for obj in objects:
        stage[obj] = HiddenBy(
            HiddenBy.TOP * (obj in loose) | HiddenBy.EYE * obj.hide_get(view_layer=layer)
        )
    for obj in rigid.left_out(scene, objects):
        stage[obj] |= HiddenBy.WORLD
    return stage


def restore_layer(layer: ViewLayer, stage: LayerState) -> None:
    """Exclude and hide collections as they were, which unlinking makes a view layer forget."""
    for item in _layer_collections(layer):
        if (mark := stage.get(item.collection)) is not None:
            # Any write to it drops the user's changes that are not keyed.
            if item.exclude != (HiddenBy.EXCLUDED in mark):
                item.exclude = HiddenBy.EXCLUDED in mark
            item.hide_viewport = HiddenBy.EYE in mark


def layer_state_around(prefab: Prefab, parts: Sequence[Object]) -> LayerState:
    """That of the current scene, unless only another has the prefab."""
    for scene in (context.scene(), *bpy.data.scenes):
        is_object = isinstance(prefab, Object)
        if prefab in (listed(scene.objects) if is_object else scene.collection.children_recursive):
            return layer_state(scene, context.view_layer_of(scene), parts)
    return {}


def as_opened(parts: Sequence[Object], stage: LayerState) -> list[HiddenBy]:
    found = _routes(_tops(stage), parts, stage, relative=False)
    return [found.get(part, UNSEEN) | stage.get(part, NONE) & HiddenBy.WORLD for part in parts]


def within(prefab: Prefab, parts: Sequence[Object], stage: LayerState) -> list[HiddenBy]:
    """What hides each part. What hides them all only puts the prefab out of the way."""
    if isinstance(prefab, Collection):
        found, otherwise = _routes([prefab], parts, stage, loose=False), NONE
    else:
        found, otherwise = _routes(_tops(stage), parts, stage), UNSEEN
        if prefab not in found:
            found, otherwise = _routes(parentless(bpy.data.collections), parts, {}), NONE
    marks = [found.get(part, otherwise) for part in parts]
    common = reduce(and_, marks)
    pairs = zip(parts, marks, strict=True)
    return [mark & ~common | stage.get(part, NONE) & HiddenBy.WORLD for part, mark in pairs]


def parentless(collections: Iterable[Collection]) -> list[Collection]:
    public = list(filter(datablocks.is_public, collections))
    inner = {child for item in public for child in item.children}.union(rigid.collections())
    return [item for item in public if item not in inner]


def _tops(stage: LayerState) -> list[Collection]:
    return [item for item in stage if stage[item] & HiddenBy.TOP and isinstance(item, Collection)]


def _routes(
    tops: list[Collection],
    parts: Sequence[Object],
    stage: LayerState,
    *,
    relative: bool = True,
    loose: bool = True,
) -> dict[Object, HiddenBy]:
    """The parts under `tops`. One that is there twice is seen if either place shows it."""
    wanted = set(parts)
    found = {part: NONE for part in parts if loose and stage.get(part, NONE) & HiddenBy.TOP}
    queue = [(top, NONE, False) for top in tops]
    for item, above, is_put_away in queue:
        inside = wanted.intersection(listed(item.all_objects))
        mark = stage.get(item, NONE)
        if relative and inside == wanted:
            # Excluding a collection excludes those in it, which then says nothing about them.
            is_put_away, mark = is_put_away or HiddenBy.EXCLUDED in mark, NONE
        elif HiddenBy.EXCLUDED in mark and not is_put_away:
            mark = UNSEEN
        else:
            mark = above | mark & HiddenBy.EYE | HiddenBy.RENDER * item.hide_render
            mark |= (HiddenBy.VIEWPORT | HiddenBy.EYE) * item.hide_viewport
        if inside:
            for part in inside.intersection(listed(item.objects)):
                found[part] = found.get(part, UNSEEN) & mark
            # A collection can be included again inside an excluded one.
            passed = mark if HiddenBy.EXCLUDED not in stage.get(item, NONE) else above
            queue += [(child, passed, is_put_away) for child in item.children]
    return {part: mark | stage.get(part, NONE) & HiddenBy.EYE for part, mark in found.items()}
