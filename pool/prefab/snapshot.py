"""A snapshot of a prefab's parts, and how it is kept up with the prefab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bpy.types import Object

from ..blender import hierarchy
from ..blender.visibility import NONE, HiddenBy
from . import rna, values
from .aspects import KINDS
from .values import Current, PartRef

Rows = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Part:
    name: str
    state: rna.Tree
    """The value of each aspect, by its name. Other parts appear as `Member`."""
    hidden: bool
    """Whether the part was hidden with Hide in Viewport, which belongs to the view layer."""
    basis: Rows
    parent_matrix: Rows | None
    """The space of its parent, if that is outside the prefab."""
    disabled: tuple[bool, ...] | None
    """Whether its collections kept it out of viewports, and of renders. None in older data."""
    is_left_out: bool = False
    """Whether it is a rigid body or a joint that its scene's world leaves out."""


@dataclass(frozen=True)
class Snapshot:
    kind: str
    objects: list[Object | None]
    """The prefab's objects, in the order of `parts`. None for a deleted one."""
    parts: list[Part]


def capture_states(objects: Sequence[Object], kind: str) -> list[rna.Tree]:
    return [{aspect.name: aspect.capture(obj) for aspect in KINDS[kind]} for obj in objects]


def capture(
    objects: Sequence[Object],
    kind: str,
    states: list[rna.Tree] | None = None,
    concealed: Sequence[HiddenBy] = (),
) -> Snapshot:
    members: dict[object, PartRef] = {obj: PartRef(index) for index, obj in enumerate(objects)}
    marks = concealed or [NONE] * len(objects)
    parts = [
        Part(
            name=obj.name,
            state=values.substitute(state, lambda block: members.get(block, block)),
            hidden=HiddenBy.EYE in mark and HiddenBy.VIEWPORT not in mark,
            disabled=(HiddenBy.VIEWPORT in mark, HiddenBy.RENDER in mark),
            is_left_out=HiddenBy.WORLD in mark,
            basis=rna.rows(obj.matrix_basis),
            parent_matrix=rna.rows(hierarchy.parent_space(obj))
            if obj.parent and obj.parent not in members
            else None,
        )
        for obj, state, mark in zip(
            objects, states or capture_states(objects, kind), marks, strict=True
        )
    ]
    return Snapshot(kind, list(objects), parts)


def in_stored_order(objects: Sequence[Object], stored: Snapshot) -> list[Object]:
    """`objects` with the known ones first, so that renaming or relinking reorders nothing."""
    rank = {obj: index for index, obj in enumerate(stored.objects)}
    return sorted(objects, key=lambda obj: rank.get(obj, len(rank)))


def merge(stored: Snapshot, current: Snapshot) -> Snapshot:
    """The parts and structure that the prefab has now, with the values that were stored."""
    position = {obj: index for index, obj in enumerate(current.objects)}

    def renumber(reference: values.Reference) -> values.Reference:
        if not isinstance(reference, PartRef):
            return reference
        index = position.get(stored.objects[reference.index])
        return Current() if index is None else PartRef(index)

    old_parts = dict(zip(stored.objects, stored.parts, strict=True))
    parts = []
    for obj, new in zip(current.objects, current.parts, strict=True):
        old = old_parts.get(obj)
        if old is None:
            parts.append(new)
            continue
        state = values.substitute(old.state, renumber)
        for aspect in KINDS[current.kind]:
            name = aspect.name
            if aspect.stored and name in state:
                state[name] = values.fill(
                    aspect.adapt(state[name], new.state[name]), new.state[name]
                )
            else:
                state[name] = new.state[name]
        outside = isinstance(state["parenting"]["parent"], Object)
        parts.append(
            replace(
                old,
                state=state,
                disabled=old.disabled or new.disabled,
                parent_matrix=old.parent_matrix or (new.parent_matrix if outside else None),
            )
        )
    return replace(current, parts=parts)


def renamed(shot: Snapshot, names: Mapping[Any, str]) -> Snapshot:
    pairs = zip(shot.objects, shot.parts, strict=True)
    return replace(
        shot, parts=[replace(part, name=names.get(obj, part.name)) for obj, part in pairs]
    )
