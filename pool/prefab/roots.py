"""The root of an instance, which takes the placement: the prefab's own, or an empty above it."""

from collections.abc import Iterable, Sequence
from functools import cache

import bpy
import numpy as np
from bpy.types import ID, Collection, Object
from mathutils import Matrix

from ..blender import transform
from ..blender.hierarchy import Prefab
from . import constraints, rna, values
from .aspects import NORMAL, animation, objects
from .aspects.base import Builtin
from .rna import Tree
from .snapshot import Part
from .values import PartRef

TRANSFORM_PATHS = frozenset(objects.TRANSFORM_FIELDS.split())


def can_be_placed(part: Part, *, upright: bool) -> bool:
    """Whether writing a placement to the prefab's root puts the model there as it looks."""
    state = part.state
    if not TRANSFORM_PATHS.isdisjoint(moved_paths(state)) or constraints.place(
        state["constraints"]
    ):
        return False
    if not upright:
        return True
    channels = world_channels(part)
    turns = transform.to_matrix(channels).to_3x3(), transform.delta_rotation(channels).to_matrix()
    rest = (*channels["delta_scale"], *(offset + 1 for offset in channels["delta_location"]))
    return bool(np.allclose(np.array(turns), np.eye(3), atol=1e-6) and np.allclose(rest, 1))


def moved_paths(state: Tree) -> set[str]:
    """The properties of a part that keys or drivers write."""
    animated = values.substitute(state["animation"], lambda r: r if isinstance(r, ID) else None)
    keyed = {curve.data_path for curve in animation.curves(animated)}
    return keyed | {driver["data_path"] for driver in state["drivers"]}


@cache
def empty_state() -> Tree:
    return capture_empty(NORMAL)


def capture_empty(aspects: Iterable[Builtin]) -> Tree:
    empty = bpy.data.objects.new("Empty", None)
    try:
        return {aspect.name: aspect.capture(empty) for aspect in aspects}
    finally:
        bpy.data.objects.remove(empty)


def world_channels(part: Part) -> Tree:
    """The transform that puts a part where it was, without its parent."""
    own = part.state["transform"]
    if part.parent_matrix is None:
        return dict(own)
    plain = empty_state()["transform"] | {"rotation_mode": own["rotation_mode"]}
    return transform.from_matrix(Matrix(part.parent_matrix) @ Matrix(part.basis)).channels(plain)


def default_of_empty(prefab: Prefab | None, root: Part, *, upright: bool) -> Tree:
    """The transform of a root empty for a spawn that gives none."""
    default = dict(empty_state()["transform"])
    if isinstance(prefab, Collection):
        return default | {"location": prefab.instance_offset[:]}
    channels = world_channels(root)
    names = ("rotation_mode", "location") if upright else ("rotation_mode", *transform.CHANNELS)
    default |= {name: channels[name] for name in names}
    # An animation that grows from nothing has no inverse at its start.
    return default | {"scale": tuple(factor or 1.0 for factor in default["scale"])}


def hang_on_empty(
    states: list[Tree], parts: list[Part], originals: Sequence[Object | None]
) -> None:
    """Parent the top parts to the empty, which is the first of `states` and of `originals`."""
    inverse = transform.to_matrix(states[0]["transform"]).inverted_safe()
    tops = {}
    for index, (state, part) in enumerate(zip(states[1:], parts, strict=True), start=1):
        if isinstance(state["parenting"]["parent"], PartRef):
            continue
        own = state["constraints"]
        carrier = constraints.carried(own, moved_paths(state), originals) if own else None
        if carrier and part.parent_matrix is None:
            state["constraints"] = [carrier if t["name"] == carrier["name"] else t for t in own]
            continue
        tops[index] = part.parent_matrix
        space = inverse @ Matrix(part.parent_matrix) if part.parent_matrix else inverse
        tie = {"parent": PartRef(0), "matrix_parent_inverse": rna.rows(space)}
        state["parenting"] = states[0]["parenting"] | tie
    beside = {index for index, outer in tops.items() if outer is None}
    for index in tops:
        own = states[index]["constraints"]
        known = beside if index in beside else ()
        states[index]["constraints"] = [constraints.localised(t, known, originals) for t in own]
