"""When shots are fired, and from where."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from bpy.types import Scene
from mathutils import Matrix, Quaternion, Vector

from ..errors import PoolError
from ..geometry import rotations
from ..geometry.rows import Floats, Ints
from ..timeline import recording
from ..timeline.baking import Progress
from . import scene_inputs
from .scene_inputs import Scenery
from .settings import Emitter
from .streams import RandomStreams

MAX_FRAMES = 50_000


@dataclass(frozen=True)
class Muzzles:
    """Where lives begin: at the muzzle, or at what happened to a shot. A row for each."""

    frame: Ints
    """The first on which it is seen."""
    lead: Floats
    """The share of a frame that it has flown by then."""
    location: Floats
    rotation: Floats
    velocity: Floats
    """What it has before its own speed is added."""
    shot: Ints
    """The number of the shot that it is, or comes from."""

    @classmethod
    def at(cls, shots: Ints, frames: Ints, locations: Floats, turns: Floats) -> "Muzzles":
        count = len(shots)
        return cls(frames, np.zeros(count), locations, turns, np.zeros((count, 3)), shots)

    @classmethod
    def joined(cls, pieces: list["Muzzles"]) -> "Muzzles":
        nothing = np.zeros(0, int)
        pieces = [cls.at(nothing, nothing, np.zeros((0, 3)), np.zeros((0, 4))), *pieces]
        return cls(*(np.concatenate([getattr(p, f.name) for p in pieces]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.frame)

    def chosen(self, rows: Ints) -> "Muzzles":
        return Muzzles(*(getattr(self, field.name)[rows] for field in fields(self)))


class Times(NamedTuple):
    frame: Ints
    lead: Floats


def times(emitter: Emitter, scenery: Scenery) -> Times:
    """Return when each shot leaves."""
    name = scenery.obj.name
    if emitter.mode in ("BURST", "MARKERS"):
        frames = (
            [emitter.frame_start] if emitter.mode == "BURST" else marked(emitter, scenery.scene)
        )
        if not frames:
            raise PoolError(
                'The emitter "{}" finds no marker whose name starts with "{}". '
                "Add one in the Timeline with M, and rename it with F2.",
                *(name, emitter.marker),
            )
        recording.require_few(len(frames) * emitter.count, 0)
        # On faces the bursts take turns, so that a lower count moves no shot of a later burst.
        spread = np.tile if emitter.emit_from == "FACES" else np.repeat
        found = Times(spread(frames, emitter.count), np.zeros(len(frames) * emitter.count))
    else:
        whole = [(emitter.frame_start, emitter.frame_end)]
        spans = whole if emitter.mode == "RATE" else _switched_on(emitter, scenery)
        if not spans:
            message = 'The emitter "{}" never fires. Key its Fire switch on between Start and End.'
            raise PoolError(message, name)
        found = _stream(spans, emitter.rate / recording.fps_of(scenery.scene))
    if emitter.delay:
        late = RandomStreams(emitter.seed, len(found.frame)).below("delay", emitter.delay + 1)
        found = found._replace(frame=found.frame + late)
    if scene_inputs.is_carried(scenery.obj):
        found = _while_seen(found, scenery)
    if not len(found.frame):
        raise PoolError(
            'The emitter "{}" spawns nothing. '
            "Put End after Start, and the rate or count above zero.",
            name,
        )
    return found


def _while_seen(when: Times, scenery: Scenery) -> Times:
    """Leave out the times between the lives of a baked instance, when it has no size."""
    frames, rows = np.unique(when.frame, return_inverse=True)
    sizes = np.array([scenery.emitter_on(frame).matrix.median_scale for frame in frames.tolist()])
    is_seen = sizes[rows] > 0
    return Times(when.frame[is_seen], when.lead[is_seen])


def marked(emitter: Emitter, scene: Scene) -> list[int]:
    prefix, markers = emitter.marker.casefold(), scene.timeline_markers
    return sorted(marker.frame for marker in markers if marker.name.casefold().startswith(prefix))


def _switched_on(emitter: Emitter, scenery: Scenery) -> list[tuple[int, int]]:
    """The first and last frame of each time that the Fire switch is on."""
    frames = range(emitter.frame_start, emitter.frame_end + 1)
    require_short(len(frames))
    is_on = [scenery.emitter_on(frame).fire for frame in frames]
    edges = np.flatnonzero(np.diff(np.array([0, *is_on, 0]))) + emitter.frame_start
    return [(first, end - 1) for first, end in edges.reshape(-1, 2).tolist()]


def require_short(frames: int) -> None:
    if frames > MAX_FRAMES:
        message = "The emitter would follow {} frames, above the limit of {}. Shorten the shot."
        raise PoolError(message, f"{frames:,}", f"{MAX_FRAMES:,}")


def living(firsts: Ints, frames: Ints, progress: Progress) -> Iterator[tuple[int, Ints]]:
    """Yield each frame that has shots, with those shots. `frames` may shrink meanwhile."""
    order = np.argsort(firsts, kind="stable")
    starts, ends = firsts[order], np.maximum.accumulate((firsts + frames)[order])
    gaps = np.maximum(starts[1:] - ends[:-1] - 1, 0).sum()
    require_short(int(ends[-1] - starts[0] - gaps))
    rows, born, frame = order[:0], 0, int(starts[0])
    while len(rows) or born < len(order):
        frame = frame if len(rows) else int(starts[born])
        earlier, born = born, int(np.searchsorted(starts, frame, "right"))
        rows = np.concatenate([rows, order[earlier:born]])
        yield frame, rows
        progress((frame - starts[0]) / (ends[-1] - starts[0]))
        frame += 1
        rows = rows[firsts[rows] + frames[rows] >= frame]


def _stream(spans: list[tuple[int, int]], per_frame: float) -> Times:
    """Each span has a shot on its first frame."""
    counts = [max(math.ceil((last - first + 1) * per_frame - 1e-6), 0) for first, last in spans]
    recording.require_few(sum(counts), 0)
    offsets = np.concatenate([np.arange(count) for count in counts]) / (per_frame or 1)
    whole = (offsets + 1e-6).astype(int)
    # The shots of one frame left the muzzle one after another, the last of them just now.
    late = (offsets - whole) * (per_frame > 1)
    return Times(
        np.repeat([first for first, _ in spans], counts) + whole, late.max(initial=0) - late
    )


def origins(emitter: Emitter, scenery: Scenery, when: Times) -> Muzzles:
    """The muzzle at each of those times."""
    is_between = when.lead > 0
    before = when.frame - is_between
    after = before + (is_between | bool(emitter.inherit))
    frames, rows = np.unique([before, after], return_inverse=True)
    poses = [_pose(scenery, emitter.axis, frame) for frame in frames.tolist()]
    (start, end), turns = (
        np.array(column)[rows.reshape(2, -1)] for column in zip(*poses, strict=True)
    )
    shares, speed = is_between - when.lead, recording.fps_of(scenery.scene) * emitter.inherit
    return Muzzles(
        *when,
        location=start + (end - start) * shares[:, None],
        rotation=rotations.between(turns[0], turns[1], shares),
        velocity=(end - start) * speed if speed else np.zeros(start.shape),
        shot=np.arange(len(shares)),
    )


def _pose(scenery: Scenery, axis: str, frame: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    matrix = scenery.emitter_on(frame).matrix
    if not np.isfinite(np.array(matrix)).all():
        message = 'The transform of "{}" has NaN or infinity on frame {}. Give finite numbers.'
        raise PoolError(message, scenery.obj.name, frame)
    return matrix.translation[:], _aim(matrix, axis)[:]


def _aim(matrix: Matrix, axis: str) -> Quaternion:
    """A rotation that turns the axis where the matrix does, also if that mirrors or shears."""
    along = Vector(rotations.AXES[axis])
    if matrix.is_negative:
        matrix = matrix @ Matrix.Diagonal((1, -1, 1, 1) if along.x else (-1, 1, 1, 1))
    turn, wanted = matrix.to_quaternion(), matrix.to_3x3() @ along
    if wanted.length and not matrix.is_orthogonal_axis_vectors:
        return (turn @ along).rotation_difference(wanted) @ turn
    return turn
