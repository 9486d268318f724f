"""The settings and counters of a pool."""

from dataclasses import dataclass

from . import validate

OVERFLOW_RULES = ("GROW", "RECYCLE_OLDEST", "ERROR")
CHILD_RULES = ("DELETE", "DETACH")


@dataclass(frozen=True)
class Settings:
    """How a pool behaves. Saved in the file; `get_pool` changes them."""

    max_size: int | None = None
    """How many instances the pool keeps."""
    overflow: str = "GROW"
    """What a spawn does when that many are live: "GROW", "RECYCLE_OLDEST" or "ERROR"."""
    extra_children: str = "DELETE"
    """What becomes of objects parented to a live instance: "DELETE" or "DETACH"."""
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

    def __post_init__(self) -> None:
        if self.max_size is not None:
            object.__setattr__(self, "max_size", validate.integer(self.max_size, "max_size", low=1))
        if self.size is not None:
            object.__setattr__(self, "size", validate.distance(self.size, "size"))
        validate.choice(self.overflow, "overflow", OVERFLOW_RULES)
        validate.choice(self.extra_children, "extra_children", CHILD_RULES)
        for name in ("copy_data", "warm", "persistent", "physics"):
            object.__setattr__(self, name, validate.flag(getattr(self, name), name))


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
