"""Which models some members need.

Members whose clips begin a whole number of turns apart share a model, so the number of models
follows the length of the clips and not the size of the crowd.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..errors import PoolError
from ..geometry.rows import Ints
from ..lifecycle.spawns import ON_THE_TIMELINE, Spawns
from ..prefab import clips
from ..prefab.clips import FAR, ClipKey, Mode, Playback
from ..prefab.restore_plan import RestorePlan
from ..storage.crowd_record import ModelVariant

MAX_MODELS = 2000

ModelKey = tuple[Playback | None, ModelVariant]


@dataclass
class ModelRequest:
    """What each of some new members plays and shows. The arrays have a row for each."""

    clips: list[ClipKey]
    clip_of: Ints
    starts: Ints
    modes: Ints
    """A `Mode`, or `ON_THE_TIMELINE`."""
    variants: list[ModelVariant]
    variant_of: Ints
    seen_from: int
    """The earliest frame on which any is seen."""

    @classmethod
    def of(cls, table: Spawns, now: int) -> "ModelRequest":
        """Return that of spawns on the frame `now`."""
        plain = np.zeros(table.count, np.intp)
        return cls(*table.clips(), now - table.phases(), table.modes(), [], plain, now)

    @property
    def starts_clips(self) -> bool:
        return bool((self.modes != ON_THE_TIMELINE).any())


@dataclass
class ModelAssignment:
    """The models that members need, and which each shows, as positions among those."""

    keys: dict[ModelKey, int] = field(default_factory=dict)
    shown: NDArray[np.int32] = field(default_factory=lambda: np.zeros((3, 0), np.int32))
    """Three rows: during its clip, before it, and after it."""
    clip_frames: NDArray[np.int32] | None = None
    """The first and last frame of each clip, if any plays once."""


def assign(plan: RestorePlan, wanted: ModelRequest) -> ModelAssignment:
    """Work out the models. This changes nothing, and refuses what a crowd cannot show."""
    result = ModelAssignment(shown=np.zeros((3, len(wanted.starts)), np.int32))
    if plan.first_frame is None and wanted.clips == [None] and len(wanted.variants) == 1:
        result.keys[None, wanted.variants[0]] = 0
        return result

    def numbers(rows: Ints, key: ClipKey, starts: Ints, mode: Mode | None) -> Ints:
        variants = len(wanted.variants)
        codes, inverse = _distinct(starts.astype(np.int64) * variants + wanted.variant_of[rows])
        require_few(len(codes))
        found = [
            (
                None if mode is None else Playback(key, code // variants, mode),
                wanted.variants[code % variants],
            )
            for code in codes.tolist()
        ]
        return np.array([result.keys.setdefault(k, len(result.keys)) for k in found])[inverse]

    for rows, key, mode in _groups(plan, wanted):
        starts = wanted.starts[rows]
        if mode is None or mode is Mode.SHIFTED:
            result.shown[:, rows] = numbers(rows, key, starts * (mode is not None), mode)
            continue
        clip = clips.of(plan, key)
        looping = Mode.LOOP if mode is Mode.LOOP else Mode.PADDED
        early = clip.early_start(starts, looping, wanted.seen_from)
        result.shown[:, rows] = numbers(rows, key, early, looping)
        if mode is Mode.ONCE:
            for side, far in ((1, FAR), (2, -FAR)):
                result.shown[side, rows] = numbers(rows, key, np.full(len(rows), far), mode)
            if result.clip_frames is None:
                result.clip_frames = np.zeros((2, len(wanted.starts)), np.int32)
            result.clip_frames[:, rows] = starts, starts + clip.last
    require_few(len(result.keys))
    return result


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    if (values == values[0]).all():
        return values[:1], np.zeros(len(values), np.intp)
    return np.unique(values, return_inverse=True)


def _groups(plan: RestorePlan, wanted: ModelRequest) -> Iterator[tuple[Ints, ClipKey, Mode | None]]:
    """Yield the members that play one clip in one mode, as instances would."""
    kinds = len(Mode) + 1
    codes, inverse = _distinct(wanted.clip_of * kinds + (wanted.modes + 1))
    for number, code in enumerate(codes.tolist()):
        key, given = wanted.clips[code // kinds], code % kinds - 1
        mode = None if given == ON_THE_TIMELINE else Mode(given)
        if key is None and plan.first_frame is None:
            mode = None
        elif key is None and (mode or plan.restarts or mode is Mode.SHIFTED):
            clip = clips.of(plan, None)
            if mode is None or mode is Mode.SHIFTED:
                # What comes to rest is the same played once, which takes fewer models.
                mode = Mode.SHIFTED if clip.is_endless or clip.complex_nla else Mode.ONCE
        if mode is not None:
            mode = clips.resolve(plan, Playback(key, 0, mode)).mode
        yield np.flatnonzero(inverse == number), key, mode


def require_few(count: int) -> None:
    if count > MAX_MODELS:
        raise PoolError(
            "The crowd would need {} models, above the limit of {}. "
            "Use shorter clips, or fewer phases.",
            f"{count:,}",
            f"{MAX_MODELS:,}",
        )


def period(plan: RestorePlan, playback: Playback | None) -> int | None:
    """Return how many frames apart the members of a model may start. None if it does not turn."""
    if playback is None or playback.mode not in (Mode.LOOP, Mode.PADDED):
        return None
    if playback.clip is None and plan.first_frame is None:
        return None
    try:
        return clips.of(plan, playback.clip).period(playback.mode)
    except PoolError:
        # The prefab has lost the clip.
        return None
