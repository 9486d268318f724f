"""The placements of members, as columns."""

import numpy as np
from mathutils import Quaternion

from ..blender import transform
from ..blender.transform import Channels
from ..geometry import rotations
from ..geometry.rows import Floats
from ..lifecycle.spawns import Spawns
from ..storage import points
from ..storage.points import Column


def given(table: Spawns) -> dict[Column, Floats]:
    """Return the columns of the placement that a call has given."""
    turns = table.rotation.quaternions() if table.rotation else None
    found = {points.LOCATION: table.location, points.ROTATION: turns, points.SCALE: table.scale}
    return {column: values for column, values in found.items() if values is not None}


def completed(columns: dict[Column, Floats], default: Channels) -> dict[Column, Floats]:
    """Fill in the prefab's rotation and scale where they were left out."""
    result = dict(columns)
    if points.ROTATION not in result:
        result[points.ROTATION] = np.array(transform.rotation_of(default))
    if points.SCALE not in result:
        result[points.SCALE] = np.array(default["scale"])
    return result


def with_deltas(columns: dict[Column, Floats], default: Channels) -> dict[Column, Floats]:
    """Add the root's delta transform to placements, as a model does not have it."""
    turn = transform.delta_rotation(default)
    result = dict(columns)
    if points.LOCATION in result and any(default["delta_location"]):
        result[points.LOCATION] = result[points.LOCATION] + default["delta_location"]
    if points.ROTATION in result and turn != Quaternion():
        result[points.ROTATION] = rotations.product(np.array(turn[:]), result[points.ROTATION])
    if points.SCALE in result and default["delta_scale"] != (1, 1, 1):
        result[points.SCALE] = result[points.SCALE] * default["delta_scale"]
    return result


def plain(default: Channels) -> tuple[Floats, Floats]:
    """Return the rotation and the scale of a member that was given neither."""
    columns = with_deltas(completed({}, default), default)
    return columns[points.ROTATION], columns[points.SCALE]
