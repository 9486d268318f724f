"""From a table to lives."""

import os
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from bpy.types import Scene

from ...blender import context
from ...errors import Message, PoolError
from ...files import loading
from ...geometry.rows import Floats, Ints
from ...lifecycle import batch
from ...prefab.clips import Mode
from ...storage import index
from ...storage.lives import NO_INDEX, Lives
from .. import recording
from . import acting, casting, cells, memory, reading
from .casting import Cast
from .options import Options
from .reading import Reading
from .tracks import Id

TableLike: TypeAlias = loading.FilePath | memory.Named


class Replay(NamedTuple):
    lives: Lives
    ids: list[Id]
    """That of each life. An id that leaves and comes back has several."""
    notes: list[str]
    roles: list[acting.Role]


def of(table: TableLike, scene: Scene, options: Options, cast: Cast) -> Replay:
    """Read a table as lives for `scene`. Nothing is recorded."""
    given = (
        loading.resolve(os.fsdecode(table))
        if isinstance(table, str | bytes | os.PathLike)
        else table
    )
    ignored = [] if cast.types else ["type"]
    found = reading.read(given, options, ignored, recording.fps_of(scene), scene.frame_start)
    sample, count = found.sample, len(found.tracks.ids)
    recording.require_few(count, sample.count)
    with batch.opened(), context.inside(scene):
        keys, role_of = casting.pools(found, cast)
        roles = acting.roles(found, cast, [index.current().require(key) for key in keys])
        styles, style_of, cues = acting.styles_and_cues(found, cast, roles, role_of)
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
            scale=sample(found.values("scale"))[:, None]
            if "scale" in found.table.numbers
            else None,
        )
        lives = acting.turned(replace(lives, cues=cues), found, roles, role_of)
        return Replay(acting.walking(lives, roles, role_of), found.tracks.ids, found.notes, roles)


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

    colors, numbers = found.meanings("color", color)
    return np.array([c or (np.nan,) * 4 for c in colors])[found.one_for_each("color", numbers)]


def _pass_indices(found: Reading) -> Ints | None:
    if "pass_index" not in found.table.numbers:
        return None
    given = found.values("pass_index")
    for position in np.flatnonzero((given % 1 > 0) | (given < 0) | (given > 32767))[:1]:
        cause = 'pass_index is "{}". Give a whole number from 0 to 32,767.'
        raise found.table.error(found.tracks.rows[position], cause, f"{given[position]:g}")
    numbers = np.nan_to_num(given, nan=NO_INDEX).astype(int) - NO_INDEX
    return found.one_for_each("pass_index", numbers) + NO_INDEX
