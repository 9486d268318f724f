"""The settings and counters of a pool."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

from . import validate
from .errors import Message, PoolError

OVERFLOW_RULES = ("GROW", "RECYCLE_OLDEST", "ERROR")
FORWARD_AXES = ("X", "-X", "Y", "-Y")
CHILD_RULES = ("DELETE", "DETACH")


@dataclass(frozen=True)
class Settings:
    """How a pool behaves. Saved in the file; `get_pool` changes them."""

    max_size: int | None = None
    """How many instances the pool keeps."""
    overflow: str = "GROW"
    """What a spawn does when that many are live: "GROW", "RECYCLE_OLDEST" or "ERROR"."""
    extra_children: str = "DETACH"
    """What becomes of objects parented to a live instance: "DETACH" or "DELETE"."""
    copy_data: bool = False
    """Whether each instance gets its own meshes and other object data."""
    warm: bool = False
    """Whether idle instances stay in the scene, hidden by drivers."""
    persistent: bool = False
    """Whether `clear_all(spare_persistent=True)` spares the pool."""
    size: float | None = None
    """The length of a spawn's longest side, to which the model is scaled."""
    physics: bool = False
    """Whether one convex rigid body carries all parts."""
    forward: str | None = None
    """Where the model looks, in place of what is measured: "X", "-X", "Y" or "-Y"."""
    speeds: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The ground speeds of some clips in units a second, in place of those that are measured."""

    def __post_init__(self) -> None:
        if self.max_size is not None:
            object.__setattr__(self, "max_size", validate.integer(self.max_size, "max_size", low=1))
        if self.size is not None:
            object.__setattr__(self, "size", validate.distance(self.size, "size"))
        if self.forward is not None:
            validate.choice(self.forward, "forward", FORWARD_AXES)
        object.__setattr__(self, "speeds", _checked_speeds(self.speeds))
        validate.choice(self.overflow, "overflow", OVERFLOW_RULES)
        validate.choice(self.extra_children, "extra_children", CHILD_RULES)
        for name in ("copy_data", "warm", "persistent", "physics"):
            object.__setattr__(self, name, validate.flag(getattr(self, name), name))


def _checked_speeds(speeds: object) -> dict[str, float]:
    if speeds is None:
        return {}
    if not isinstance(speeds, Mapping):
        raise validate.refusal("speeds", speeds, "Give a dict of clip names and their speeds.")
    for name, speed in speeds.items():
        what = Message('The speed of "{}"', validate.key(name, "A clip's name"))
        is_number = isinstance(speed, Real) and not isinstance(speed, bool)
        if not is_number or not (speed == 0 or 1e-6 <= speed <= 1e6):
            fix = "Give units a second from 0.000001 to 1,000,000, or 0 for a clip that stands."
            raise PoolError("{} is {}. {}", what, repr(speed), Message(fix))
    return {str(name): float(speed) for name, speed in speeds.items()}


@dataclass(frozen=True)
class Stats:
    """The counts of a pool at one moment."""

    live: int
    idle: int
    created: int
    reused: int
    peak: int
    pending: int
    baked: int
    spawned: int
    members: int = 0
    """Of all its crowds."""
    models: int = 0
    """The instances that those are drawn from."""

    @property
    def reuse_rate(self) -> float:
        """The share of spawns that an idle instance served, from 0 to 1."""
        return self.reused / self.spawned if self.spawned else 0.0
