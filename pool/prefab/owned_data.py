"""Which data an instance needs its own copy of."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bpy.types import ID, Collection, Mesh, Object

from ..blender import compat, datablocks
from . import rna, values
from .aspects import DRIVERS, PROPERTIES

# These cannot point at an object, or are too large to be part of a prefab.
_NEVER_OWNED = frozenset(
    "ACTION CACHEFILE FONT IMAGE LIBRARY MASK MOVIECLIP OBJECT SCENE SOUND TEXT WORLD".split()
)


@dataclass(frozen=True)
class DataCopy:
    """Data to copy, or data that comes with the copy of `owner`, under `attribute`."""

    block: Any
    owner: ID | None = None
    attribute: str = ""
    part: int | None = None
    """The part that gets this further copy of a mesh which an earlier part shows too."""


def sources(
    parts: Iterable[Object | None],
    used: Iterable[ID],
    wanted: Iterable[ID],
    shared: Container[ID],
    *,
    animated: bool,
) -> list[DataCopy]:
    """The data to copy: `wanted`, what leads back to a part, and with `animated` what is keyed."""
    found: dict[ID, DataCopy] = {}
    users: dict[ID, list[ID]] = {}
    queue = list(map(DataCopy, used))
    owned = [block for block in wanted if block.id_type not in _NEVER_OWNED]
    queue += map(DataCopy, owned)
    for source in queue:
        block = source.block
        if block in found or block in shared or block.id_type in _NEVER_OWNED:
            continue
        if source.owner is None and (block.is_embedded_data or block.id_type == "KEY"):
            continue
        found[block] = source
        for attribute, inner in datablocks.inner_blocks(block):
            queue.append(DataCopy(inner, block, attribute))
            users.setdefault(inner, []).append(block)
            users.setdefault(block, []).append(inner)
        for target in _targets(block):
            queue.append(DataCopy(target))
            users.setdefault(target, []).append(block)
        if animated and _is_keyed(block):
            owned.append(block)

    reached = dict.fromkeys([*filter(None, parts), *owned])
    frontier = list(reached)
    for block in frontier:
        for user in users.get(block, ()):
            if user not in reached:
                reached[user] = None
                frontier.append(user)
    return [source for block, source in found.items() if block in reached]


def objects_used(states: object, shared: Container[ID]) -> set[Object]:
    """The objects that those states lead to, but not through `shared` or another object."""
    queue, seen = values.blocks(states), set[ID]()
    for block in queue:
        if block not in seen and block not in shared:
            seen.add(block)
            if block.id_type not in _NEVER_OWNED:
                queue += [*_targets(block), *dict(datablocks.inner_blocks(block)).values()]
    return {block for block in seen if isinstance(block, Object)}


def further_copies(shown: Iterable[ID | None]) -> Iterator[DataCopy]:
    """What makes each mesh single-user, given the data of each part."""
    seen: set[ID] = set()
    for part, block in enumerate(shown):
        if isinstance(block, Mesh) and block in seen:
            yield DataCopy(block, part=part)
            for attribute, inner in datablocks.inner_blocks(block):
                yield DataCopy(inner, block, attribute, part)
        elif block:
            seen.add(block)


def _targets(block: ID) -> Iterator[ID]:
    if isinstance(block, Collection):
        yield from block.all_objects
        return
    yield from rna.blocks(block)
    for aspect in (*PROPERTIES, DRIVERS) if hasattr(block, "animation_data") else PROPERTIES:
        yield from values.blocks(aspect.capture(block))


def _is_keyed(block: ID) -> bool:
    data = compat.animation_data(block)
    return bool(data and (data.action or any(track.strips for track in data.nla_tracks)))
