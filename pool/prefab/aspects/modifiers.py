"""Modifiers, and the simulations that they run."""

from collections.abc import Iterable
from typing import Any

from ...errors import CannotRestoreError
from .base import Stack, Timed

# Python has no way to empty the caches of these.
_UNRESETTABLE = frozenset({"FLUID", "DYNAMIC_PAINT"})
_POINT_CACHED = frozenset({"CLOTH", "SOFT_BODY"})


def has_simulation_zone(modifier: Any) -> bool:
    return modifier.type == "NODES" and any(
        bake.node and bake.node.type == "SIMULATION_OUTPUT" for bake in modifier.bakes
    )


def simulates(modifier: Any) -> bool:
    """Whether the result on one frame depends on the frames before. Particles are left out."""
    return modifier.type in _UNRESETTABLE | _POINT_CACHED or has_simulation_zone(modifier)


def emitters(obj: Any) -> list[Any]:
    """The particle systems that emit over time, as hair does not."""
    return [system for system in obj.particle_systems if system.settings.type == "EMITTER"]


class Modifiers(Stack, Timed):
    def __init__(self) -> None:
        super().__init__("modifiers")

    def first_frames(self, value: Any) -> Iterable[float]:
        return [tree["point_cache"]["frame_start"] for tree in value if tree.get("point_cache")]

    def shifted(self, value: Any, frames: float) -> Any:
        def later(cache: dict[str, Any]) -> dict[str, Any]:
            return cache | {end: cache[end] + round(frames) for end in ("frame_start", "frame_end")}

        return [
            tree | {"point_cache": later(tree["point_cache"])} if tree.get("point_cache") else tree
            for tree in value
        ]

    def restart(self, obj: Any, value: Any) -> None:
        if any(map(simulates, obj.modifiers)):
            raise CannotRestoreError("a simulation keeps its state")
        for system in emitters(obj):
            # Any write to the seed resets the particles.
            system.seed = system.seed
