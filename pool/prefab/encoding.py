"""Snapshots as custom properties. `docs/offline-data.md` describes the format."""

import json
import zlib
from itertools import repeat
from types import NoneType
from typing import Any

from bpy.types import ID, Object

from ..errors import DamagedError, Message, NewerFormatError, PoolError
from .aspects import KINDS
from .snapshot import Part, Snapshot
from .values import Current, Member

FORMAT = 1


def check_format(group: Any, what: str) -> None:
    version = group.get("format") if hasattr(group, "to_dict") else None
    if type(version) is not int or version < 1:
        raise ValueError("it has no format version")
    if version > FORMAT:
        raise NewerFormatError(
            "{} has format {}, and this Prefab Pool reads up to {}. Update the add-on.",
            what,
            version,
            FORMAT,
        )


def pointers(group: Any, count: int, kind: type = ID) -> list[Any]:
    """The data-blocks in a group that `numbered` wrote."""
    found = group if isinstance(group, dict) else group.to_dict()
    blocks = [found[str(index)] for index in range(count)]
    if len(found) != count or not all(map(isinstance, blocks, repeat((kind, NoneType)))):
        raise ValueError("a reference is missing or of the wrong type")
    return blocks


def numbered(blocks: list[Any]) -> dict[str, Any]:
    return {str(index): block for index, block in enumerate(blocks)}


def stamp(group: Any) -> Any:
    """A value that changes whenever the stored snapshot does, and is cheaper than decoding it."""
    return group.to_dict() if hasattr(group, "to_dict") else repr(group)


def encode(snapshot: Snapshot, prefab: ID | None = None) -> dict[str, Any]:
    """The properties for `snapshot`: offline data on `prefab`, or else a pool's complete copy."""
    left_out = {a.name for a in KINDS[snapshot.kind] if not a.stored} if prefab else set()
    blocks: dict[ID, int] = {}
    parts = [
        {
            "name": part.name,
            "hidden": part.hidden,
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


def decode(group: Any, what: str, fix: str, prefab: ID | None = None) -> Snapshot:
    try:
        check_format(group, what)
        kind, text = group["kind"], group["parts"]
        if kind not in KINDS or group["checksum"] != _checksum(kind, text):
            raise ValueError("its checksum is wrong")
        blocks = pointers(group["blocks"], len(group["blocks"]))
        stored = json.loads(text)
        objects = pointers(group["objects"], len(stored), Object)
        if isinstance(prefab, Object):
            objects[0] = prefab
        parts = [
            Part(
                name=part["name"],
                state={key: _decode(value, blocks) for key, value in part["state"].items()},
                hidden=part["hidden"],
                basis=_decode(part["basis"], blocks),
                parent_matrix=_decode(part["outer"], blocks),
            )
            for part in stored
        ]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DamagedError("{} is damaged: {}. {}", what, cause, Message(fix)) from error
    return Snapshot(kind, objects, parts)


def _checksum(kind: str, text: str) -> int:
    # Integer properties hold 31 bits and a sign.
    return zlib.crc32((kind + text).encode()) >> 1


def _encode(value: Any, blocks: dict[ID, int], aspect: str) -> Any:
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
    if isinstance(value, Member):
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
            return Member(index)
        case {"$block": index}:
            return blocks[index] or Current()
        case {"$current": _}:
            return Current()
        case {"$dict": fields} | (dict() as fields):
            return {key: _decode(item, blocks) for key, item in fields.items()}
        case _:
            return value
