"""Who plays the tracks of a table: the options that say so, and the pool of each track."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ... import validate
from ...errors import Message
from ...geometry.rows import Ints
from ...lifecycle import handlers
from ...lifecycle.options import parse_action
from ...pools import Pool
from ...prefab.clips import ClipKey
from .. import recording
from ..walkers import Walk
from . import cells
from .reading import Reading


@dataclass(frozen=True)
class Cast:
    """Who plays the tracks, and how. Pools are given by their keys."""

    pool: str | None
    types: dict[int | str, str]
    action: ClipKey
    loop: bool
    walk: Walk
    finds_face: bool = False
    """Whether a model whose front is known looks where it goes, unless `walk` says otherwise."""
    finds_gaits: bool = False
    """Whether a model that can walk does so with the gaits that it seems to have."""

    @classmethod
    def parse(
        cls, pool: Pool | str | None, types: object, action: object, loop: object, walk: Walk
    ) -> "Cast":
        if types is not None and not isinstance(types, Mapping):
            raise validate.refusal("types", types, "Give a dict with a pool for each type.")
        keys = {_as_type(cells.text_of(t)): recording.key_of(p) for t, p in (types or {}).items()}
        key = recording.key_of(pool) if pool else None
        return cls(key, keys, parse_action(action), validate.flag(loop, "loop"), walk)


def pools(found: Reading, cast: Cast) -> tuple[list[str], Ints]:
    """Return the keys of the pools, and each track's: from its pool, its type, or else the cast."""
    table, tracks, types, known = found.table, found.tracks, cast.types, handlers.open_file()
    if types and "type" not in table.words:
        cause = "it has no column type for the option types. Name one with the option columns."
        raise table.source.place.error(table.source.header, cause)
    meanings: dict[str, Callable[[str], str | None]] = {
        "type": lambda word: types.get(_as_type(word)),
        "pool": lambda word: known.require(cells.in_any_case(word, known.pools())).key,
    }
    chosen = [cast.pool] * len(tracks.ids)
    for name in filter(table.words.__contains__, meanings):
        keys, numbers = found.meanings(name, meanings[name])
        if name == "type" and len(keys) == 1:
            message = '"{}" has none of the types that were given, but {}.'
            there = ", ".join(table.words[name][1:11])
            found.notes.append(Message(message, table.source.place.name, there))
        pairs = zip(found.one_for_each(name, numbers).tolist(), chosen, strict=True)
        chosen = [keys[number] or otherwise for number, otherwise in pairs]
    if None in chosen:
        row = int(tracks.rows[tracks.firsts[chosen.index(None)]])
        if types:
            cause = 'the type "{}" has no pool. Add it to the option types, or choose a pool.'
            raise table.error(row, cause, table.word("type", row))
        raise table.error(row, "it names no pool. Add a column pool, or choose one for the table.")
    numbered = {key: number for number, key in enumerate(dict.fromkeys(chosen))}
    return list(map(str, numbered)), np.array([numbered[key] for key in chosen])


def _as_type(word: str) -> int | str:
    return word.casefold() if (number := cells.whole(word)) is None else number
