"""Small facts about data-blocks, and deleting them safely."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard, TypeVar

import bpy
from bpy.types import ID, BlendData, Collection, Object

# Every custom property of this add-on starts with this.
PREFIX = "prefab_pool"
# On each object and object data that a pool made, and so also on the user's duplicates of them.
PART_KEY = f"{PREFIX}_part"
# On the parts of a warm instance: what the drivers of its two hide flags read.
SWITCH = f"{PREFIX}_hide"
# On the collections that pools keep outside the scenes.
PRIVATE = f"{PREFIX}_private"
# What Blender adds to a name that is taken.
SUFFIX = re.compile(r"\.(\d{3,})$")

_id_type: Any = ID.bl_rna.properties["id_type"]
TYPES: set[str] = set(_id_type.enum_items.keys())
_LISTS = [p.identifier for p in BlendData.bl_rna.properties if p.type == "COLLECTION"]
_LISTS = [name for name in _LISTS if name != "all_ids"]
_DATA = [n for n in _LISTS if n not in ("objects", "collections", "scenes", "texts", "libraries")]

Block = TypeVar("Block", bound=ID)

_readings = 0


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


def plain_copy(block: Block) -> Block:
    """A local copy that goes once nothing uses it."""
    copy = block.copy()
    if copy.override_library:
        copy = copy.make_local(clear_liboverride=True)
    if copy.use_fake_user:
        copy.use_fake_user = False
    if copy.asset_data:
        copy.asset_clear()
    return copy


def inner_blocks(block: ID) -> Iterator[tuple[str, ID]]:
    """The data-blocks that are copied and deleted with `block`, by attribute."""
    for name in ("shape_keys", "node_tree"):
        inner = getattr(block, name, None)
        if inner is not None:
            yield name, inner


def everything(lists: Iterable[str] = _LISTS) -> Iterator[ID]:
    for name in lists:
        yield from getattr(bpy.data, name)


def is_data(block: ID) -> bool:
    """Whether it is of use only to what refers to it, unlike an object or a scene."""
    return block.id_type not in ("OBJECT", "COLLECTION", "SCENE", "TEXT", "LIBRARY")


def users(blocks: Iterable[ID] | None, types: set[str] = TYPES) -> dict[ID, set[ID]]:
    """The data-blocks of those types that refer to each of `blocks`, or of all, in one pass."""
    data: Any = bpy.data
    # Without `key_types`, Blender leaves out those that nothing of these types uses.
    keys = {"key_types": TYPES} if blocks is None else {"subset": list(blocks)}
    return dict(data.user_map(value_types=types, **keys))


def is_kept_by_user(block: ID) -> bool:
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
            if is_kept_by_user(block)
            or any(u not in going and keys.get(u, u) not in unsure for u in found[block])
        }:
            unsure -= needed
    if going or unsure:
        bpy.data.batch_remove([*going, *unsure])


def clock() -> int:
    """A number below the `session_uid` of every data-block that is made from now on."""
    global _readings
    data: Any = bpy.data
    _readings += 1
    with data.temp_data() as scratch:
        return int(scratch.palettes.new("").session_uid)


def made_since(time: int) -> list[ID]:
    """Return the data-blocks that are newer than a `clock` or a `session_uid`."""
    return [block for block in everything() if block.session_uid > time]


def count_made() -> int:
    """Return a number that grows whenever a data-block is made, but not by reading the clock."""
    return clock() - _readings


def made_for(owners: Mapping[ID, int]) -> set[ID]:
    """The data that these use, directly or not, and that is newer than the clock given for each."""
    since = min(owners.values(), default=None)
    young = [b for b in everything(_DATA) if b.session_uid > since] if since else []
    uses: dict[ID, list[ID]] = {}
    for block, found in users(young).items() if young else ():
        for user in found:
            uses.setdefault(user, []).append(block)
    made: set[ID] = set()
    queue = [(owner, time) for owner, time in owners.items() if owner in uses]
    for owner, time in queue:
        new = {block for block in uses.get(owner, ()) if block.session_uid > time} - made
        made |= new
        queue += [(block, time) for block in new]
    # Shape keys go with their owner.
    return {block for block in made if block.id_type != "KEY"}
