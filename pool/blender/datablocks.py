"""Small facts about data-blocks, and deleting them safely."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
from bpy.types import ID

# Every custom property of this add-on starts with this.
PREFIX = "prefab_pool"
# On each object that a pool made, and so also on the user's duplicates of them.
MARK = f"{PREFIX}_part"


def exists(block: ID | None) -> bool:
    """False for None, and for a reference to a data-block that has been deleted."""
    try:
        return block is not None and block.users >= 0
    except ReferenceError:
        return False


def has(block: Any, key: str) -> bool:
    """Whether the data-block has a custom property. The stubs do not know `in`."""
    return key in block


def is_local(block: ID) -> bool:
    """Whether a write to the data-block is saved. On linked ones and overrides it is not."""
    return block.library is None and block.override_library is None


def inner_blocks(block: Any) -> Iterator[tuple[str, ID]]:
    """The data-blocks that are copied and deleted with `block`, by attribute."""
    for name in ("shape_keys", "node_tree"):
        inner = getattr(block, name, None)
        if inner is not None:
            yield name, inner


def everything() -> Iterator[ID]:
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and prop.identifier != "all_ids":
            yield from getattr(bpy.data, prop.identifier)


def _is_kept_by_user(block: ID) -> bool:
    return block.library is None and (block.use_fake_user or block.asset_data is not None)


def delete(certain: Iterable[ID | None], if_unused: Iterable[ID | None] = ()) -> None:
    """Delete `certain`, and those of `if_unused` that nothing else needs, in one pass."""
    doomed: set[Any] = {block for block in certain if exists(block)}
    unsure: set[Any] = {block for block in if_unused if exists(block)}
    if unsure:
        users = bpy.data.user_map(subset=list(unsure))  # type: ignore[call-arg]
        # Shape keys count as users of what their drivers read, but go with their owner.
        keys = {block.shape_keys: block for block in unsure if getattr(block, "shape_keys", None)}
        while needed := {
            block
            for block in unsure
            if _is_kept_by_user(block)
            or any(
                user not in doomed and keys.get(user, user) not in unsure for user in users[block]
            )
        }:
            unsure -= needed
    if doomed or unsure:
        bpy.data.batch_remove([*doomed, *unsure])
