"""Modifiers, and the simulations that they run."""

from collections.abc import Iterable

from bpy.types import GeometryNodeSimulationOutput, Modifier, NodesModifier, Object, ParticleSystem

from ...errors import CannotRestoreError
from ..rna import Tree
from .base import Stack, Timed

# Python has no way to empty the caches of these.
_UNRESETTABLE = frozenset({"FLUID", "DYNAMIC_PAINT"})
_POINT_CACHED = frozenset({"CLOTH", "SOFT_BODY"})


def has_simulation_zone(modifier: Modifier) -> bool:
    return isinstance(modifier, NodesModifier) and any(
        isinstance(bake.node, GeometryNodeSimulationOutput) for bake in modifier.bakes
    )


def simulates(modifier: Modifier) -> bool:
    """Whether the result on one frame depends on the frames before. Particles are left out."""
    return modifier.type in _UNRESETTABLE | _POINT_CACHED or has_simulation_zone(modifier)


def emitters(obj: Object) -> list[ParticleSystem]:
    """The particle systems that emit over time, as hair does not."""
    return [system for system in obj.particle_systems if system.settings.type == "EMITTER"]


class Modifiers(Stack, Timed[list[Tree]]):
    def __init__(self) -> None:
        super().__init__("modifiers")

    def first_frames(self, value: list[Tree]) -> Iterable[float]:
        return [tree["point_cache"]["frame_start"] for tree in value if tree.get("point_cache")]

    def shifted(self, value: list[Tree], frames: float) -> list[Tree]:
        def later(cache: Tree) -> Tree:
            return cache | {end: cache[end] + round(frames) for end in ("frame_start", "frame_end")}

        return [
            tree | {"point_cache": later(tree["point_cache"])} if tree.get("point_cache") else tree
            for tree in value
        ]

    def restart(self, obj: Object, value: list[Tree]) -> None:
        if any(map(simulates, obj.modifiers)):
            raise CannotRestoreError("a simulation keeps its state")
        for system in emitters(obj):
            # Any write to the seed resets the particles.
            system.seed = system.seed
