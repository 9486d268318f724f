"""Small facts about data-blocks, and deleting them safely."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeGuard, TypeVar

import bpy
from bpy.types import ID, Collection, Object

# Every custom property of this add-on starts with this.
PREFIX = "prefab_pool"
# On each object that a pool made, and so also on the user's duplicates of them.
MARK = f"{PREFIX}_part"
# On the collections that pools keep outside the scenes.
PRIVATE = f"{PREFIX}_private"

_id_type: Any = ID.bl_rna.properties["id_type"]
TYPES: set[str] = set(_id_type.enum_items.keys())

Block = TypeVar("Block", bound=ID)


def exists(block: Block | None) -> TypeGuard[Block]:
    """False for None, and for a reference to a data-block that has been deleted."""
    try:
        return block is not None and block.users >= 0
    except ReferenceError:
        return False


def existing(blocks: Iterable[Block | None]) -> list[Block]:
    return [block for block in blocks if exists(block)]


def has(block: Any, key: str) -> bool:
    """Whether the data-block has a custom property. The stubs do not know `in`."""
    return key in block


def get(block: Any, key: str, default: object = None) -> Any:
    """A custom property. The stubs say that `get` returns nothing."""
    return block.get(key, default)


def listed(items: Any) -> list[Object]:
    """The objects of a collection, several times as fast as by iterating."""
    return items.values()  # type: ignore[no-any-return]


def is_public(collection: Collection) -> bool:
    return not has(collection, PRIVATE)


def private_collection(name: str) -> Collection:
    collection = bpy.data.collections.new(name)
    collection[PRIVATE] = True
    return collection


def is_local(block: ID) -> bool:
    """Whether a write to the data-block is saved. On linked ones and overrides it is not."""
    return block.library is None and block.override_library is None


def inner_blocks(block: ID) -> Iterator[tuple[str, ID]]:
    """The data-blocks that are copied and deleted with `block`, by attribute."""
    for name in ("shape_keys", "node_tree"):
        inner = getattr(block, name, None)
        if inner is not None:
            yield name, inner


def everything() -> Iterator[ID]:
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and prop.identifier != "all_ids":
            yield from getattr(bpy.data, prop.identifier)


def users(blocks: Iterable[ID], types: set[str] = TYPES) -> dict[ID, set[ID]]:
    """The data-blocks of those types that refer to each of `blocks`, in one pass over the file."""
    data: Any = bpy.data
    return dict(data.user_map(subset=list(blocks), value_types=types))


def _is_kept_by_user(block: ID) -> bool:
    return block.library is None and (block.use_fake_user or block.asset_data is not None)


def delete(certain: Iterable[ID | None], if_unused: Iterable[ID | None] = ()) -> None:
    """Delete `certain`, and those of `if_unused` that nothing else needs, in one pass."""
    going, unsure = set(existing(certain)), set(existing(if_unused))
    if unsure:
        found = users(unsure)
        # Shape keys count as users of what their drivers read, but go with their owner.
        keys = {inner: block for block in unsure for _name, inner in inner_blocks(block)}
        while needed := {
            block
            for block in unsure
            if _is_kept_by_user(block)
            or any(u not in going and keys.get(u, u) not in unsure for u in found[block])
        }:
            unsure -= needed
    if going or unsure:
        bpy.data.batch_remove([*going, *unsure])
