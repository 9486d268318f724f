"""One life on the timeline: when it is seen, and how it moves."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from mathutils import Euler, Quaternion
from numpy.typing import NDArray

from .. import validate
from ..blender import transform
from ..blender.transform import CHANNELS, Channels, Placement
from ..errors import PoolError

Vector = tuple[float, ...]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Life:
    pool: str
    frame: int
    frames: int
    places: list[Placement]
    """One, or one for each frame and a last for half a frame later."""
    velocity: Vector = (0.0, 0.0, 0.0)
    gravity: Vector = (0.0, 0.0, 0.0)
    text: str | None = None

    @property
    def span(self) -> tuple[float, float]:
        """Half a frame wider than its frames, which covers the shutter of motion blur."""
        return self.frame - 0.5, self.frame + self.frames - 0.5

    def travel(self, seconds: float | Floats) -> Floats:
        """How far velocity and gravity have carried it."""
        return np.multiply.outer(seconds, self.velocity) + np.multiply.outer(
            np.square(seconds) / 2, self.gravity
        )

    def motion(self, default: Channels, fps: float) -> tuple[Floats, dict[str, Floats]]:
        """The frames of its keys, and the values of each transform channel there."""
        straight = len(self.places) == 1 and not any(self.gravity)
        ages = np.array([-0.5, *(() if straight else range(self.frames)), self.frames - 0.5])
        samples = [place.channels(default) for place in self.places]
        _unwind(samples, self.places)
        channels = {}
        for name in CHANNELS:
            rows = np.array([sample[name] for sample in samples], float)
            if len(rows) == 1:
                channels[name] = np.repeat(rows, len(ages), axis=0)
            else:
                # A function of age need not be defined before age 0.
                slope = (rows[1] - rows[0]) / ages[2]
                channels[name] = np.vstack([rows[0] - slope / 2, rows])
        channels["location"] += self.travel(ages / fps)
        return self.frame + ages, channels

    def to_json(self) -> str:
        places = [
            [p.location, p.rotation and p.rotation[:], getattr(p.rotation, "order", None), p.scale]
            for p in self.places
        ]
        return json.dumps(vars(self) | {"places": places}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Life":
        fields = json.loads(text)
        places = [
            transform.parse(
                location, angles and (Euler(angles, order) if order else Quaternion(angles)), scale
            )
            for location, angles, order, scale in fields.pop("places")
        ]
        return checked(places=places, **fields)


def checked(
    pool: str,
    frame: object,
    frames: object,
    places: list[Placement],
    velocity: object = None,
    gravity: object = None,
    text: object = None,
) -> Life:
    frame, frames = check_frames(frame, frames)
    if text is not None and not isinstance(text, str):
        raise PoolError("text is {}. Give a string.", repr(text))
    if len(places) not in (1, frames + 1):
        message = "A life of {} frames has {} placements. Record it again."
        raise PoolError(message, frames, len(places))
    return Life(
        validate.key(pool),
        frame,
        frames,
        places,
        validate.floats((0, 0, 0) if velocity is None else velocity, "velocity", 3),
        validate.floats((0, 0, 0) if gravity is None else gravity, "gravity", 3),
        text,
    )


def check_frames(frame: object, frames: object) -> tuple[int, int]:
    limit = validate.MAX_FRAME // 2
    return (
        validate.integer(frame, "frame", low=-limit, high=limit),
        validate.integer(frames, "The life in frames", low=1, high=validate.MAX_PER_CALL),
    )


def sample(given: dict[str, Any], frames: int, fps: float) -> list[Placement]:
    """The placements for arguments of which some may be functions of the age in seconds."""
    if not any(map(callable, given.values())):
        return [transform.parse(**given)]

    def at(name: str, age: float) -> Any:
        try:
            return given[name](age) if callable(given[name]) else given[name]
        except Exception as error:
            raise PoolError(
                "The {} function raised {} at age {}. Mend it.", name, repr(error), age
            ) from error

    ages = [frame / fps for frame in (*range(frames), frames - 0.5)]
    return [transform.parse(**{name: at(name, age) for name in given}) for age in ages]


def _unwind(samples: list[Channels], places: list[Placement]) -> None:
    """Take out the jumps that converting rotations leaves, so that keys turn the short way."""
    for before, after, place in zip(samples, samples[1:], places[1:], strict=False):
        mode = after["rotation_mode"]
        if np.dot(before["rotation_quaternion"], after["rotation_quaternion"]) < 0:
            after["rotation_quaternion"] = tuple(-value for value in after["rotation_quaternion"])
        if len(mode) == 3 and getattr(place.rotation, "order", None) != mode:
            euler = Euler(after["rotation_euler"], mode)
            euler.make_compatible(Euler(before["rotation_euler"], mode))
            after["rotation_euler"] = euler[:]
