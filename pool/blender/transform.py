"""Where a spawn goes: the checked transform arguments, and writing them to a root."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Euler, Matrix, Quaternion, Vector
from numpy.typing import NDArray

from .. import validate
from ..errors import PoolError

Array = NDArray[np.floating | np.integer]
VectorLike = Sequence[float] | Vector | Array
RotationLike = VectorLike | Euler | Quaternion
ScaleLike = VectorLike | float
MatrixLike = Sequence[VectorLike] | Matrix | Array
# The rotation mode and the tuples of a transform, under Blender's names.
Channels = dict[str, Any]

CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


@dataclass(slots=True)
class Placement:
    """What is None comes from the prefab."""

    location: tuple[float, ...] | None = None
    rotation: Euler | Quaternion | None = None
    scale: tuple[float, ...] | None = None

    @property
    def is_mirrored(self) -> bool:
        return self.scale is not None and math.prod(self.scale) < 0

    def channels(self, default: Channels) -> Channels:
        """The transform `default` with this placement in it."""
        result = dict(default)
        if self.location is not None:
            result["location"] = self.location
        if self.scale is not None:
            result["scale"] = self.scale
        if self.rotation is not None:
            name, value = _rotation_channel(self.rotation, default["rotation_mode"])
            result[name] = value
        return result

    def apply(self, root: Object, default: Channels) -> None:
        channels = self.channels(default)
        for name in CHANNELS:
            if getattr(root, name)[:] != channels[name]:
                setattr(root, name, channels[name])


def parse(
    location: VectorLike | None = None,
    rotation: RotationLike | None = None,
    scale: ScaleLike | None = None,
    matrix: MatrixLike | None = None,
) -> Placement:
    if matrix is not None:
        if not (location is None and rotation is None and scale is None):
            raise PoolError("matrix came with location, rotation or scale. Give one or the other.")
        return from_matrix(_matrix(matrix))
    factors = (scale,) * 3 if validate.length(scale) is None else scale
    return Placement(
        None if location is None else validate.floats(location, "location", 3),
        None if rotation is None else _rotation(rotation),
        None if scale is None else validate.floats(factors, "scale", 3),
    )


def from_matrix(matrix: Matrix) -> Placement:
    location, rotation, scale = matrix.decompose()
    return Placement(location[:], rotation, scale[:])


def delta_rotation(channels: Channels) -> Quaternion:
    mode = channels["rotation_mode"]
    if mode == "QUATERNION":
        return Quaternion(channels["delta_rotation_quaternion"]).normalized()
    if mode == "AXIS_ANGLE":
        return Quaternion()
    return Euler(channels["delta_rotation_euler"], mode).to_quaternion()


def without_deltas(matrix: Matrix, channels: Channels) -> Placement:
    """The placement that gives `matrix` together with the delta transform of `channels`."""
    location, rotation, scale = matrix.decompose()
    return Placement(
        (location - Vector(channels["delta_location"]))[:],
        delta_rotation(channels).inverted() @ rotation,
        tuple(a / (b or 1) for a, b in zip(scale[:], channels["delta_scale"], strict=True)),
    )


def to_matrix(channels: Channels) -> Matrix:
    """The matrix of a transform, without its deltas."""
    mode = channels["rotation_mode"]
    rotation: Euler | Quaternion
    if mode == "QUATERNION":
        rotation = Quaternion(channels["rotation_quaternion"]).normalized()
    elif mode == "AXIS_ANGLE":
        angle, *axis = channels["rotation_axis_angle"]
        rotation = Quaternion(axis, angle)
    else:
        rotation = Euler(channels["rotation_euler"], mode)
    return Matrix.LocRotScale(channels["location"], rotation, channels["scale"])


def rotation_of(channels: Channels) -> Quaternion:
    """Return the rotation of a transform, without its delta."""
    return to_matrix(channels | {"scale": (1, 1, 1)}).to_quaternion()


def _rotation(value: RotationLike) -> Euler | Quaternion:
    if validate.length(value) == 4:
        numbers = validate.floats(value, "rotation", 4)
        if not any(numbers):
            raise PoolError("rotation is a quaternion of length zero. Give a unit quaternion.")
        return Quaternion(numbers)
    return Euler(validate.floats(value, "rotation", 3), getattr(value, "order", "XYZ"))


def _matrix(value: Any) -> Matrix:
    if validate.length(value) != 4:
        raise PoolError(f"matrix is {value!r}. Give 4 rows of 4 numbers.")
    return Matrix([validate.floats(row, "A row of matrix", 4) for row in value])


def _rotation_channel(rotation: Euler | Quaternion, mode: Any) -> tuple[str, tuple[float, ...]]:
    if isinstance(rotation, Euler):
        if rotation.order == mode:
            return "rotation_euler", rotation[:]
        rotation = rotation.to_quaternion()
    if mode == "QUATERNION":
        return "rotation_quaternion", rotation[:]
    if mode == "AXIS_ANGLE":
        axis, angle = rotation.normalized().to_axis_angle()
        return "rotation_axis_angle", (angle, *axis[:])
    return "rotation_euler", rotation.to_euler(mode)[:]
