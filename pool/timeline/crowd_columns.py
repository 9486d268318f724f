"""The columns that tell the nodes of a baked crowd when and where each life is."""

from collections.abc import Iterator

import numpy as np
from bpy.types import Mesh
from numpy.typing import ArrayLike

from ..blender import transform
from ..crowds import placing
from ..geometry.rotations import product
from ..geometry.rows import Floats, Ints
from ..prefab.restore_plan import RestorePlan
from ..storage import points
from ..storage.lives import Lives, firsts_of, spans
from ..storage.points import Column, Points
from . import motion
from .clock import Clock

# Working out a sample takes ten times the memory that it is stored in, so few are at once.
# This many also stay in the processor's cache.
_BLOCK_SAMPLES = 30_000


def of_timing(lives: Lives, clock: Clock) -> dict[Column, ArrayLike]:
    """Return the frames of each life, and how it flies."""
    found: dict[Column, ArrayLike] = {
        points.FIRST: lives.frame,
        points.END: lives.frame + lives.frames,
    }
    if clock.stretch != 1:
        found[points.HASTE] = np.full(len(lives), 1 / clock.stretch - 1, np.float32)
    if lives.velocity.any():
        found[points.VELOCITY] = lives.velocity / clock.fps
    if lives.gravity.any():
        found[points.GRAVITY] = lives.gravity / clock.fps**2
    return found


def of_places(lives: Lives, plan: RestorePlan) -> dict[Column, ArrayLike]:
    """Return the one placement of each life, where none has a path."""
    return {**_gathered((_placements(block, plan) for block in _blocks(lives)), len(lives))}


def store_paths(mesh: Mesh, lives: Lives, plan: RestorePlan) -> dict[Column, ArrayLike]:
    """Put the samples into a mesh of their own. Return the columns that find them there."""
    rows = _rows(lives)
    found = _gathered((_paths(block, plan) for block in _blocks(lives)), int(rows.sum()))
    own: dict[Column, ArrayLike] = {}
    if all(map(_keep_their_size, _blocks(lives))):
        # As most do, which saves a third of the memory.
        own[points.SCALE] = found.pop(points.SCALE)[firsts_of(rows)]
        del found[points.odd(points.SCALE)]
    mesh.vertices.add(int(rows.sum()))
    for column in list(found):
        Points(mesh).write(column, found.pop(column))
    return own | {points.SAMPLE: firsts_of(rows).astype(np.int32), points.STRIDE: lives.sampled}


def store_poses(mesh: Mesh, lives: Lives, offsets: Ints) -> None:
    """Add to the paths the model of each frame of each life that has cues."""
    rows, cued = _rows(lives), np.unique(lives.cues.life)
    values = np.zeros(2 * rows.sum(), np.int32)
    values[spans(2 * firsts_of(rows)[cued] + 1, lives.frames[cued])] = offsets
    Points(mesh).write(points.POSE, values[0::2])
    Points(mesh).write(points.odd(points.POSE), values[1::2])


def _blocks(lives: Lives) -> Iterator[Lives]:
    sizes = np.bincount(firsts_of(lives.sample_counts) // _BLOCK_SAMPLES)
    return lives.split(sizes[sizes > 0].tolist())


def _keep_their_size(lives: Lives) -> bool:
    counts = lives.sample_counts
    firsts = np.repeat(lives.scale[firsts_of(counts)], counts, axis=0)
    return np.array_equal(lives.scale, firsts, equal_nan=True)


def _gathered(blocks: Iterator[dict[Column, Floats]], count: int) -> dict[Column, Floats]:
    """Join blocks that have `count` rows together, without holding them all."""
    found: dict[Column, Floats] = {}
    start = 0
    for block in blocks:
        for column, values in block.items():
            if column not in found:
                found[column] = np.empty((count, *values.shape[1:]), np.float32)
            found[column][start : start + len(values)] = values
        start += len(block[points.LOCATION])
    return found


def _placements(lives: Lives, plan: RestorePlan) -> dict[Column, Floats]:
    default = plan.default_transform
    has_angles = default["rotation_mode"] == "XYZ" and not any(default["delta_rotation_euler"])
    location, turn, scale = motion.samples(lives, default, "XYZ" if has_angles else "QUATERNION")
    found = placing.with_deltas({points.LOCATION: location, points.SCALE: scale}, default)
    if has_angles:
        return found | {points.TURN: turn}
    turn = product(np.array(transform.delta_rotation(default)[:]), turn)
    return found | {points.TURN: turn[:, 1:], points.TURN_W: turn[:, 0]}


def _rows(lives: Lives) -> Ints:
    """Return how many rows of the paths each life has. It begins a row, which has two samples."""
    return (lives.sample_counts + lives.sampled + 1) // 2


def _paths(lives: Lives, plan: RestorePlan) -> dict[Column, Floats]:
    """Return the rows of the paths, from a frame before each life to one after it."""
    sampled, counts, rows = lives.sampled > 0, lives.sample_counts, _rows(lives)
    sources, firsts, result = firsts_of(counts), 2 * firsts_of(rows), dict[Column, Floats]()
    # The sample in each half of each row. Taking rows is several times as fast as assigning them.
    taken = np.zeros(2 * rows.sum(), np.intp)
    taken[spans(firsts + sampled, counts)] = np.arange(counts.sum())
    taken[firsts[~sampled] + 1] = sources[~sampled]
    halves = np.ascontiguousarray(taken.reshape(-1, 2).T)
    heads, (tails, tail_halves) = firsts[sampled] // 2, np.divmod((firsts + counts)[sampled], 2)
    starts, ends = sources[sampled], (sources + counts - 1)[sampled]
    for column, given in _placements(lives, plan).items():
        found = given.reshape(len(given), -1)
        values = found.astype(np.float32, copy=False).take(halves, axis=0)
        halfway = motion.before_start(found, starts, lives.frames[sampled])
        values[0, heads] = 2 * halfway - found.take(starts, axis=0)
        values[tail_halves, tails] = 2 * found.take(ends, axis=0) - found.take(ends - 1, axis=0)
        result |= {column: values[0], points.odd(column): values[1]}
    return result
