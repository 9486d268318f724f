"""Which lives share an instance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..prefab.clips import ClipKey
from ..storage.entries import Entry
from ..storage.lives import Lives


class Role(NamedTuple):
    """What the lives of one instance have in common."""

    pool: str
    clip: ClipKey
    text: str | None
    is_posed: bool = False
    """Whether they have cues, and so a pose for each frame in place of a clip."""


@dataclass
class Lane:
    """Lives that follow each other on one instance."""

    style: Role
    lives: list[int]
    entry: Entry | None = None
    """The instance that played them in the last bake."""


def assign(lives: Lives, earlier: Mapping[int, Entry]) -> list[Lane]:
    """As few lanes as can be, given that each life stays on its `earlier` instance if it fits."""
    order = np.argsort(lives.frame, kind="stable").tolist()
    # One idle frame before reuse, or the vector pass would show the jump.
    times = list(zip(lives.frame.tolist(), (lives.frame + lives.frames + 1).tolist(), strict=True))
    roles = [Role(*style) for style in lives.styles]
    styles = [roles[style] for style in lives.style.tolist()]
    for life in np.unique(lives.cues.life).tolist():
        styles[life] = styles[life]._replace(clip=None, is_posed=True)
    kept: dict[Entry, Lane] = {}
    others: dict[Role, list[int]] = {style: [] for style in styles}
    for life in order:
        entry = earlier.get(life)
        if entry and entry.pool.key == styles[life].pool:
            lane = kept.setdefault(entry, Lane(styles[life], [], entry))
            if lane.style == styles[life] and all(
                times[n][1] <= times[life][0] for n in lane.lives[-1:]
            ):
                lane.lives.append(life)
                continue
        others[styles[life]].append(life)
    by_style: dict[Role, list[Lane]] = {style: [] for style in others}
    for lane in kept.values():
        by_style[lane.style].append(lane)
    for style, lanes in by_style.items():
        if others[style]:
            _fit(style, lanes, others[style], times)
    return [lane for lanes in by_style.values() for lane in lanes]


def _fit(style: Role, lanes: list[Lane], new: list[int], times: list[tuple[int, int]]) -> None:
    """Put each new life into the first gap that holds it, in the order of time."""
    ahead = [lane.lives[::-1] for lane in lanes]
    fixed = {life: number for number, lane in enumerate(lanes) for life in lane.lives}
    size = len(lanes) + len(new)
    free_from, free_until = np.full(size, -np.inf), np.full(size, np.inf)
    for number, lane in enumerate(lanes):
        free_until[number], lane.lives = times[lane.lives[0]][0], []
    for life in sorted([*fixed, *new], key=lambda life: times[life][0]):
        start, end = times[life]
        if (number := fixed.get(life, -1)) >= 0:
            ahead[number].pop()
            free_until[number] = times[ahead[number][-1]][0] if ahead[number] else np.inf
        else:
            known = len(lanes) + 1
            number = int(((free_from[:known] <= start) & (free_until[:known] >= end)).argmax())
            if number == len(lanes):
                lanes.append(Lane(style, []))
        lanes[number].lives.append(life)
        free_from[number] = end


def most_at_once(lives: Lives) -> int:
    starts, ends = np.sort(lives.frame), np.sort(lives.frame + lives.frames + 1)
    return int((np.arange(1, len(lives) + 1) - np.searchsorted(ends, starts, "right")).max())
