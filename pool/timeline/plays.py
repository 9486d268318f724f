"""The arguments of `Take.play`, checked and turned into cues."""

import numpy as np

from .. import validate
from ..copies import plans, strides
from ..errors import PoolError
from ..geometry.rows import Ints, integers
from ..lifecycle import batch
from ..lifecycle.spawns import Spawns
from ..prefab import clips
from ..prefab.clips import Mode
from ..storage import index
from ..storage.cues import NO_PHASE, Cues, Played
from ..storage.lives import Lives
from ..storage.take_record import TakeRecord
from . import posing
from .walkers import Walk


def add(record: TakeRecord, life: object, frame: object, gaits: object, **clip: object) -> None:
    """Record a cue for each life. `clip` has the options `action`, `phase` and `loop`."""
    count = validate.length(life)
    if count == 0:
        return
    numbers = integers(life, "life", count or 1, 0, record.count - 1)
    frames = integers(frame, "frame", len(numbers), -validate.MAX_FRAME, validate.MAX_FRAME)
    table, walk = Spawns.parse(len(numbers), **clip), Walk.parse(gaits=gaits, action=clip["action"])
    lives = record.outlines(numbers)
    _require_alive(lives, numbers, frames)
    if walk.gaits:
        phases = NO_PHASE if table.phase is None else table.phase
        found = Cues.of([walk.gaits], numbers, frames, 0, phases, Mode.LOOP)
    else:
        keys, clip_of = table.clips()
        modes = np.maximum(table.modes(), Mode.ONCE)
        found = Cues.of(keys, numbers, frames, clip_of, table.phases(), modes)
    pairs = np.unique(np.column_stack([lives.style, found.clip]), axis=0).tolist()
    with batch.opened():
        for key, played in {(lives.styles[s].pool, found.clips[c]): None for s, c in pairs}:
            _require_playable(key, played)
    poses = count_poses(record, numbers, lives.frames)
    record.add_cues(found)
    record.most_poses = poses


def count_poses(record: TakeRecord | None, numbers: Ints, frames: Ints) -> int:
    """Return at most how many poses a take has once those lives have cues. Refuse too many."""
    added = int(frames[np.unique(numbers, return_index=True)[1]].sum(dtype=np.int64))
    count = added + (record.most_poses if record else 0)
    if count > posing.MAX_POSES and record and record.count:
        lives = record.lives()
        others = np.setdiff1d(lives.cues.life, numbers)
        count = added + int(lives.frames[others].sum(dtype=np.int64))
    posing.require_few(count)
    return count


def _require_alive(lives: Lives, numbers: Ints, frames: Ints) -> None:
    lasts = lives.frame + lives.frames - 1
    for row in np.flatnonzero((frames < lives.frame) | (frames > lasts))[:1]:
        raise PoolError(
            "Life {} lasts from frame {} to {}, and cannot play from {}. Give a frame within it.",
            *(numbers[row], lives.frame[row], lasts[row], frames[row]),
        )


def _require_playable(key: str, played: Played) -> None:
    pool = index.current().require(key)
    if isinstance(played, tuple):
        strides.of_gaits(pool, played)
    else:
        clips.require_plain(clips.of(plans.plan_with_clocks(pool), played))
