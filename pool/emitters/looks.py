"""Which pool each spawn comes from, and its clip, colour and text. Spawn Many chooses so too."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..copies import plans, strides
from ..crowds import coloring
from ..errors import PoolError
from ..geometry.rows import Floats, Ints
from ..prefab import clips
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import PoolState
from .settings import Emitter
from .streams import RandomStreams


@dataclass(frozen=True)
class Group:
    """The spawns that come from one pool."""

    pool: PoolState
    rows: Ints
    options: dict[str, Any]
    """Those of a spawn, each for all of the rows or for each."""
    gaits: list[str | None] | None


def groups(emitter: Emitter, dice: RandomStreams, hues: Floats) -> list[Group]:
    """Deal spawns out to the emitter's pools. One that gets none is checked and left out."""
    shares = emitter.shares
    pools = list(map(index.current().require, shares))
    summed = np.cumsum(list(shares.values()))
    dealt = np.searchsorted(summed, dice.roll("pool") * summed[-1], "right")
    texts = np.array(_texts(emitter, dice), object)
    has_texts = [has_text(pool.key) for pool in pools]
    found = []
    for number, (pool, names) in enumerate(zip(pools, _clips(emitter.action, pools), strict=True)):
        plan, rows = plans.plan_with_clocks(pool), np.flatnonzero(dealt == number)
        options = {} if emitter.gaits else _playing(emitter, plan, names or [None], dice, rows)
        if emitter.color_random:
            options["color"] = _colors(plan, hues[rows], emitter.color_random)
        if emitter.text != "NONE" and (has_texts[number] or not any(has_texts)):
            options["text"] = texts[rows].tolist()
        gaits = (names or _likely_gaits(pool)) if emitter.gaits else None
        found.append(Group(pool, rows, options, gaits))
    return [group for group in found if len(group.rows)]


def _clips(listed: str, pools: list[PoolState]) -> list[list[str | None]]:
    """Return for each pool the listed clips, without those that only the other pools have."""
    known = [plans.clip_names(pool, plans.plan_with_clocks(pool)) for pool in pools]
    wanted = [listed] if any(listed in names for names in known) else _entries(listed, ",")
    spellings = [{name.casefold(): name for name in names} for names in known]
    anywhere = set[str]().union(*spellings)
    return [
        [
            name if name in names else spelled.get(name.casefold(), name)
            for name in wanted
            if name.casefold() in spelled or name.casefold() not in anywhere
        ]
        for names, spelled in zip(known, spellings, strict=True)
    ]


def _playing(
    emitter: Emitter, plan: RestorePlan, names: list[str | None], dice: RandomStreams, rows: Ints
) -> dict[str, object]:
    if names == [None] and not emitter.loop:
        return {}
    found: dict[str, object] = {}
    chosen = dice.below("clip", len(names))[rows]
    lengths = np.array([clips.of(plan, name).length for name in names])[chosen]
    if names != [None]:
        found["action"] = [names[n] for n in chosen.tolist()] if names[1:] else names[0]
    if emitter.loop:
        found["phase"] = (dice.roll("phase")[rows] * emitter.phase_random * lengths).astype(int)
        found["loop"] = True
    return found


def _likely_gaits(pool: PoolState) -> list[str | None]:
    if not (likely := strides.likely_gaits(pool)):
        strides.require_walk_speeds(pool)
        message = 'No clip of "{}" is known to walk. Name the gaits in Clips, or turn Gaits off.'
        raise PoolError(message, pool.key)
    return list(likely)


def _colors(plan: RestorePlan, hues: Floats, amount: float) -> Floats:
    """Return the prefab's colour, taken that far towards each hue from 0 to 1."""
    own = np.array(coloring.part_colors(plan)[0])
    vivid = np.clip(abs((6 * hues[:, None] + (0, 4, 2)) % 6 - 3) - 1, 0, 1)
    return np.asarray(own + (np.column_stack([vivid, np.full(len(hues), own[3])]) - own) * amount)


def _entries(text: str, separator: str) -> list[str]:
    return [entry.strip() for entry in text.split(separator) if entry.strip()]


def has_text(key: str) -> bool:
    """Return whether the pool's prefab has a text to vary."""
    pool = index.current().pools().get(key)
    return any(
        getattr(part, "type", "") == "FONT" for part in (pool.record.members if pool else ())
    )


def _texts(emitter: Emitter, dice: RandomStreams) -> list[str]:
    if emitter.text == "NUMBER":
        low, high = sorted((emitter.number_min, emitter.number_max))
        return list(map(str, (low + dice.below("text", high - low + 1)).tolist()))
    if emitter.text == "LINES":
        if not (lines := _entries(emitter.lines, ";")):
            message = 'The text of "{}" has no lines to choose from. Give some, as in "Pow; Bam".'
            raise PoolError(message, emitter.pool)
        return [lines[number] for number in dice.below("text", len(lines)).tolist()]
    return []
