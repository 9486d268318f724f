"""The arguments of a crowd's calls, checked and turned into columns."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Action
from mathutils import Quaternion

from .. import validate
from ..blender import transform
from ..blender.transform import Channels
from ..errors import PoolError
from ..geometry import rows
from ..geometry.rows import Floats, Ints
from ..lifecycle import options
from ..prefab.clips import ClipKey, Mode
from ..storage import points
from ..storage.points import Column
from . import models

MAX_MEMBERS = 5_000_000


def require_room(count: int) -> None:
    if count > MAX_MEMBERS:
        message = "The crowd would have {} members, above the limit of {}. Split it into several."
        raise PoolError(message, f"{count:,}", f"{MAX_MEMBERS:,}")


def placements(
    count: int, locations: object, rotations: object, scales: object
) -> dict[Column, Floats]:
    """Those of the three that are given."""
    columns = {}
    if locations is not None:
        columns[points.LOCATION] = rows.vectors(locations, "locations", count)
    if rotations is not None:
        columns[points.ROTATION] = rows.quaternions(rotations, "rotations", count)
    if scales is not None:
        columns[points.SCALE] = rows.scales(scales, "scales", count)
    return columns


def defaults(default: Channels) -> dict[Column, Floats]:
    turn = transform.to_matrix(default | {"scale": (1, 1, 1)}).to_quaternion()
    found = {points.LOCATION: default["location"], points.ROTATION: turn[:]}
    return {c: np.array(v, float) for c, v in (found | {points.SCALE: default["scale"]}).items()}


def with_deltas(columns: dict[Column, Floats], default: Channels) -> dict[Column, Floats]:
    """The placements with the root's delta transform in them, which a model does not have."""
    turn = transform.delta_rotation(default)
    result = dict(columns)
    if points.LOCATION in result and any(default["delta_location"]):
        result[points.LOCATION] = result[points.LOCATION] + default["delta_location"]
    if points.ROTATION in result and turn != Quaternion():
        result[points.ROTATION] = rows.product(np.array(turn[:]), result[points.ROTATION])
    if points.SCALE in result and default["delta_scale"] != (1, 1, 1):
        result[points.SCALE] = result[points.SCALE] * default["delta_scale"]
    return result


def actions(value: object, count: int) -> tuple[list[ClipKey], Ints]:
    """The distinct clips, and which of them each plays."""
    if value is None or isinstance(value, (str, Action)) or validate.length(value) is None:
        return [options.parse_action(value)], np.zeros(count, np.intp)
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, Sequence) or len(items) != count:
        raise PoolError(
            "action does not have {} entries. Give one for all, or one for each.", count
        )
    try:
        numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    except TypeError:
        numbers = {0: 0}
    keys = list(map(options.parse_action, numbers))
    return keys, np.fromiter(map(numbers.__getitem__, items), np.intp, count)


def timing(count: int, action: object, phase: object, loop: object) -> tuple[Ints, Ints]:
    """The phase and the mode of each."""
    phases = rows.integers(0 if phase is None else phase, "phase", count, 0, options.MAX_PHASE)
    if action is None and phase is None and loop is None:
        return phases, np.full(count, models.ON_THE_TIMELINE)
    loops = rows.flags(False if loop is None else loop, "loop", count)
    return phases, np.where(loops, int(Mode.LOOP), int(Mode.ONCE))
