"""From a table to lives: the pool, clip and look of each track."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from bpy.types import Scene

from ... import validate
from ...blender import transform
from ...copies import plans
from ...errors import Message, PoolError
from ...files import loading
from ...geometry.rows import Floats, Ints
from ...lifecycle import batch, handlers
from ...lifecycle.options import parse_action
from ...pools import Pool
from ...prefab.clips import ClipKey, Mode
from ...storage import index
from ...storage.lives import NO_INDEX, LifeVariant, Lives
from .. import recording
from . import cells, memory, reading
from .reading import Options, Reading
from .tracks import Id

TableLike: TypeAlias = loading.FilePath | memory.Named
Value = TypeVar("Value")


@dataclass(frozen=True)
class Cast:
    """Who plays the tracks, and how. Pools are given by their keys."""

    pool: str | None
    types: dict[int | str, str]
    action: ClipKey
    loop: bool

    @classmethod
    def parse(
        cls,
        pool: Pool | str | None,
        types: object = None,
        action: object = None,
        loop: object = True,
    ) -> "Cast":
        if types is not None and not isinstance(types, Mapping):
            raise validate.refusal("types", types, "Give a dict with a pool for each type.")
        keys = {_as_type(cells.text_of(t)): recording.key_of(p) for t, p in (types or {}).items()}
        key = recording.key_of(pool) if pool else None
        return cls(key, keys, parse_action(action), validate.flag(loop, "loop"))


class Replay(NamedTuple):
    lives: Lives
    ids: list[Id]
    """That of each life. An id that leaves and comes back has several."""
    notes: list[str]


def of(table: TableLike, scene: Scene, options: Options, cast: Cast) -> Replay:
    """Read a table as lives for `scene`. Nothing is changed or stored."""
    given = (
        loading.resolve(os.fsdecode(table))
        if isinstance(table, str | bytes | os.PathLike)
        else table
    )
    ignored = [] if cast.types else ["type"]
    found = reading.read(given, options, ignored, recording.fps_of(scene), scene.frame_start)
    sample, count = found.sample, len(found.tracks.ids)
    recording.require_few(count, sample.count)
    with batch.opened():
        keys, pool_of = _pools(found, cast)
        styles, style_of = _styles(found, cast, keys, pool_of)
        rotation = _rotations(found, keys, pool_of)
    has_scale = "scale" in found.table.numbers
    lives = Lives.of(
        count,
        styles,
        frame=sample.first,
        frames=sample.frames,
        style=style_of,
        sampled=1,
        mode=Mode.LOOP if cast.loop else Mode.SHIFTED,
        color=_colors(found),
        pass_index=_pass_indices(found),
        location=found.locations(),
        rotation=rotation,
        scale=sample(found.values("scale"))[:, None] if has_scale else None,
    )
    return Replay(lives, found.tracks.ids, found.notes)


def _meanings(
    found: Reading, name: str, meaning: Callable[[str], Value]
) -> tuple[list[Value | None], Ints]:
    """Return what the words of a column mean, with None first, and each row's number there."""
    table, numbers = found.table, dict[Value | None, int]({None: 0})
    codes, of_word = table.codes[name], [0]
    for code, word in enumerate(table.words[name][1:], 1):
        try:
            of_word.append(numbers.setdefault(meaning(word), len(numbers)))
        except PoolError as error:
            raise table.error(int((codes == code).argmax()), error.message) from error
    return list(numbers), np.array(of_word)[codes[found.tracks.rows]]


def _one_for_each(found: Reading, name: str, values: Ints) -> Ints:
    """Return the value that the rows of each track agree on. 0 is a blank, and agrees."""
    table, tracks = found.table, found.tracks
    filled = tracks.filled(values != 0)
    agreed = values[filled[tracks.firsts]]
    for position in np.flatnonzero(values[filled] != np.repeat(agreed, tracks.counts))[:1]:
        rows = tracks.rows[[filled[position - 1], position]]
        shown = [
            table.word(name, r) if name in table.words else f"{table.numbers[name][r]:g}"
            for r in rows
        ]
        cause = (
            'the {} of id {} changes from "{}" to "{}". '
            "Give it a new id from there on, or leave that column out with the option columns."
        )
        raise table.error(rows[1], cause, name, table.word("id", rows[1]), *shown)
    return np.asarray(agreed)


def _in_any_case(word: str, known: Iterable[str]) -> str:
    alike = [name for name in known if name.casefold() == word.casefold()]
    return alike[0] if len(alike) == 1 else word


def _pools(found: Reading, cast: Cast) -> tuple[list[str], Ints]:
    """Return the keys of the pools, and each track's: from its pool, its type, or else the cast."""
    table, tracks, types, known = found.table, found.tracks, cast.types, handlers.open_file()
    if types and "type" not in table.words:
        cause = "it has no column type for the option types. Name one with the option columns."
        raise table.source.place.error(table.source.header, cause)
    meanings: dict[str, Callable[[str], str | None]] = {
        "type": lambda word: types.get(_as_type(word)),
        "pool": lambda word: known.require(_in_any_case(word, known.pools())).key,
    }
    chosen = [cast.pool] * len(tracks.ids)
    for name in filter(table.words.__contains__, meanings):
        keys, numbers = _meanings(found, name, meanings[name])
        if name == "type" and len(keys) == 1:
            message = '"{}" has none of the types that were given, but {}.'
            there = ", ".join(table.words[name][1:11])
            found.notes.append(Message(message, table.source.place.name, there))
        pairs = zip(_one_for_each(found, name, numbers).tolist(), chosen, strict=True)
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


def _styles(
    found: Reading, cast: Cast, keys: Sequence[str], pool_of: Ints
) -> tuple[list[LifeVariant], Ints]:
    table, tracks = found.table, found.tracks
    names: list[str | None] = [None]
    clip_of: Ints = np.zeros(len(pool_of), int)
    if "action" in table.words:
        names, numbers = _meanings(found, "action", str.casefold)
        clip_of = _one_for_each(found, "action", numbers)
    pairs, firsts, style_of = np.unique(pool_of * len(names) + clip_of, True, True)
    styles = []
    for pair, track in zip(pairs.tolist(), firsts.tolist(), strict=True):
        pool, name = index.current().require(keys[pair // len(names)]), names[pair % len(names)]
        try:
            known = plans.clip_names(pool, plans.plan_with_clocks(pool)) if name else []
            spelled = name and _in_any_case(name, table.words["action"])
            styles.append(
                LifeVariant(pool.key, _in_any_case(spelled, known) if spelled else cast.action)
            )
            recording.require_clips(styles[-1:])
        except PoolError as error:
            raise table.error(tracks.rows[tracks.firsts[track]], error.message) from error
    return styles, style_of


def _rotations(found: Reading, keys: Sequence[str], pool_of: Ints) -> Floats | None:
    """Turn each prefab about Z, and keep the tilt that stands it up."""
    if (angles := found.angles()) is None:
        return None
    name, turns = angles
    if name != "heading":
        turns = (turns if name == "yaw" else np.pi / 2 - turns) + np.pi / 2
    tilts = []
    for key in keys:
        default = plans.plan_of(index.current().require(key)).default_transform
        tilts.append((*transform.rotation_of(default).to_euler()[:], np.nan))
    rotations = np.repeat(np.array(tilts, np.float32)[pool_of], found.sample.frames + 1, axis=0)
    rotations[:, 2] = np.where(np.isnan(turns), rotations[:, 2], turns)
    return rotations


def _colors(found: Reading) -> Floats | None:
    table = found.table
    if len(words := table.words.get("color", [])) < 2:
        return None
    naming = found.options.columns
    if "color" not in naming and not any(map(cells.color, words[1:])):
        message = '"{}": the column color has no colors such as #ff8000, and was left out.'
        found.notes.append(Message(message, table.source.place.name))
        return None

    def color(word: str) -> tuple[float, ...]:
        if value := cells.color(word):
            return value
        message = (
            'color is "{}". Give one such as #ff8000 or three numbers from 0 to 1, '
            "or leave that column out with the option columns."
        )
        raise PoolError(message, word)

    colors, numbers = _meanings(found, "color", color)
    return np.array([c or (np.nan,) * 4 for c in colors])[_one_for_each(found, "color", numbers)]


def _pass_indices(found: Reading) -> Ints | None:
    if "pass_index" not in found.table.numbers:
        return None
    given = found.values("pass_index")
    for position in np.flatnonzero((given % 1 > 0) | (given < 0) | (given > 32767))[:1]:
        cause = 'pass_index is "{}". Give a whole number from 0 to 32,767.'
        raise found.table.error(found.tracks.rows[position], cause, f"{given[position]:g}")
    numbers = np.nan_to_num(given, nan=NO_INDEX).astype(int) - NO_INDEX
    return _one_for_each(found, "pass_index", numbers) + NO_INDEX
