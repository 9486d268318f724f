"""Snapshots as custom properties. `docs/offline-data.md` describes the format."""

import json
import re
import zlib
from collections.abc import Iterable
from itertools import repeat
from types import NoneType
from typing import Any

from bpy.types import ID, Object

from ..blender import compat, datablocks
from ..blender.datablocks import PREFIX, Block
from ..errors import DamagedError, Message, NewerFormatError, PoolError
from .aspects import KINDS
from .snapshot import Part, Snapshot
from .values import Current, PartRef

# The property of a prefab that holds its offline data.
OFFLINE = f"{PREFIX}_offline"
FORMAT = 1


def check_format(version: int, newest: int, what: str) -> None:
    if version > newest:
        message = "{} has format {}, and this Prefab Pool reads up to {}. Update the add-on."
        raise NewerFormatError(message, what, version, newest)


def pointers(group: object, kind: type[Block]) -> list[Block | None] | None:
    """The data-blocks in a group that `numbered` wrote. None if it holds anything else."""
    stored = stamp(group)
    if not isinstance(stored, dict):
        return None
    blocks = [stored.get(str(index), "missing") for index in range(len(stored))]
    return blocks if all(map(isinstance, blocks, repeat((kind, NoneType)))) else None


def numbered(items: Iterable[object]) -> dict[str, object]:
    # Storing a reference to a data-block that has been removed crashes Blender.
    return {
        str(index): None if isinstance(item, ID) and not datablocks.exists(item) else item
        for index, item in enumerate(items)
    }


def stamp(group: object) -> object:
    """A value that changes whenever the stored snapshot does, and is cheaper than decoding it."""
    return group.to_dict() if hasattr(group, "to_dict") else group


def encode(snapshot: Snapshot, prefab: ID | None = None) -> dict[str, object]:
    """The properties for `snapshot`: offline data on `prefab`, or else a pool's complete copy."""
    left_out = {a.name for a in KINDS[snapshot.kind] if not a.stored} if prefab else set()
    blocks: dict[ID, int] = {}
    parts = [
        {
            "name": part.name,
            "hidden": part.hidden,
            "disabled": part.disabled,
            **({"left_out": True} if part.is_left_out else {}),
            "basis": part.basis,
            "outer": part.parent_matrix,
            "state": {
                name: _encode(value, blocks, name)
                for name, value in part.state.items()
                if name not in left_out
            },
        }
        for part in snapshot.parts
    ]
    text = json.dumps(parts, separators=(",", ":"), sort_keys=True)
    return {
        "format": FORMAT,
        "kind": snapshot.kind,
        "parts": text,
        "checksum": _checksum(snapshot.kind, text),
        # A pointer from the prefab to itself would keep it alive after the user deletes it.
        "objects": numbered([None if obj == prefab else obj for obj in snapshot.objects]),
        "blocks": numbered(list(blocks)),
    }


def decode(group: object, what: str, fix: str, prefab: ID | None = None) -> Snapshot:
    def damaged(cause: str) -> DamagedError:
        return DamagedError("{} is damaged: {}. {}", what, Message(cause), Message(fix))

    fields = stamp(group)
    if not isinstance(fields, dict) or type(fields.get("format")) is not int:
        raise damaged("it has no format version")
    check_format(fields["format"], FORMAT, what)
    kind, text = str(fields.get("kind")), str(fields.get("parts"))
    if kind not in KINDS or fields.get("checksum") != _checksum(kind, text):
        raise damaged("its checksum is wrong")
    # The checksum vouches for the text, so what fails in it from here on is a fault of the code.
    stored = json.loads(text)
    blocks, objects = pointers(fields.get("blocks"), ID), pointers(fields.get("objects"), Object)
    needed = len(set(re.findall(r'\{"\$block":(\d+)\}', text)))
    if blocks is None or objects is None or len(blocks) < needed or len(objects) != len(stored):
        raise damaged("a reference is missing or of the wrong type")
    if isinstance(prefab, Object):
        objects[0] = prefab
    parts = [
        Part(
            name=part["name"],
            state={key: _decode(value, blocks) for key, value in part["state"].items()},
            hidden=part["hidden"],
            disabled=_decode(part.get("disabled"), blocks),
            is_left_out=part.get("left_out", False),
            basis=_decode(part["basis"], blocks),
            parent_matrix=_decode(part["outer"], blocks),
        )
        for part in stored
    ]
    return Snapshot(kind, objects, parts)


def read_offline(prefab: ID) -> Snapshot | None:
    if not datablocks.has(prefab, OFFLINE):
        return None
    compat.drop_twin(prefab, OFFLINE)
    what = Message('The offline data of "{}"', prefab.name)
    return decode(prefab[OFFLINE], what, "Generate it again, or remove it.", prefab)


def offline_checksum(prefab: ID) -> int:
    """Tells offline data that could be read from any other. -1 for none."""
    return int(prefab[OFFLINE]["checksum"]) if datablocks.has(prefab, OFFLINE) else -1


def _checksum(kind: str, text: str) -> int:
    # Integer properties hold 31 bits and a sign.
    return zlib.crc32((kind + text).encode()) >> 1


def _encode(value: object, blocks: dict[ID, int], aspect: str) -> object:
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, (tuple, list)):
        items = [_encode(item, blocks, aspect) for item in value]
        return items if isinstance(value, tuple) else {"$list": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        fields = {key: _encode(item, blocks, aspect) for key, item in value.items()}
        return {"$dict": fields} if any(key.startswith("$") for key in fields) else fields
    if isinstance(value, set):
        return {"$set": sorted(value)}
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, PartRef):
        return {"$part": value.index}
    # A pointer to an outside object would keep that alive after the user deletes it.
    if isinstance(value, (Object, Current)):
        return {"$current": None}
    if isinstance(value, ID):
        embedded = value.is_embedded_data
        return {"$current": None} if embedded else {"$block": blocks.setdefault(value, len(blocks))}
    raise PoolError(
        'The aspect "{}" captured {}, which cannot be stored. '
        "Return numbers, text, None and data-blocks, in tuples, lists and dicts with text keys."
        "",
        aspect,
        repr(value),
    )


def _decode(value: Any, blocks: list[ID | None]) -> Any:
    match value:
        case list():
            return tuple([_decode(item, blocks) for item in value])
        case {"$list": items}:
            return [_decode(item, blocks) for item in items]
        case {"$set": items}:
            return set(items)
        case {"$bytes": digits}:
            return bytes.fromhex(digits)
        case {"$part": index}:
            return PartRef(index)
        case {"$block": index}:
            return blocks[index] or Current()
        case {"$current": _}:
            return Current()
        case {"$dict": fields} | (dict() as fields):
            return {key: _decode(item, blocks) for key, item in fields.items()}
        case _:
            return value
