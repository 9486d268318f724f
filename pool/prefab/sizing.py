"""What `size` and `physics` put between the root of an instance and its parts."""

from dataclasses import dataclass, replace

from bpy.types import Object
from mathutils import Matrix

from ..blender.datablocks import PREFIX
from . import rna, snapshot
from .snapshot import Snapshot
from .values import PartRef

BODY = "Convex Body"
# On the body: where it starts, seen from the root.
CENTRE = f"{PREFIX}_centre"


@dataclass(frozen=True)
class Sizing:
    factor: float
    body: Object | None
    """The last part. It is not the root, because Blender turns a body about its origin."""

    def with_body(self, shot: Snapshot) -> Snapshot:
        if self.body is None:
            return shot
        part = replace(snapshot.capture([self.body], shot.kind).parts[0], name=BODY)
        return Snapshot(shot.kind, [*shot.objects, self.body], [*shot.parts, part])

    def without_body(self, shot: Snapshot) -> Snapshot:
        return Snapshot(shot.kind, shot.objects[:-1], shot.parts[:-1]) if self.body else shot

    def apply(self, states: list[rna.Tree]) -> None:
        """Scale what hangs on the root empty, and hang it on the body."""
        root, parts, parent = states[0], states[1:], PartRef(0)
        model = Matrix.Diagonal([*(self.factor * s for s in root["transform"]["scale"]), 1])
        root["transform"] = root["transform"] | {"scale": (1.0, 1.0, 1.0)}
        if self.body:
            _hang(parts.pop(), parent, Matrix())
            parent = PartRef(len(states) - 1)
            model = self.body.matrix_basis.inverted() @ model
        for state in parts:
            if state["parenting"]["parent"] == PartRef(0):
                _hang(state, parent, model @ Matrix(state["parenting"]["matrix_parent_inverse"]))


def _hang(state: rna.Tree, parent: PartRef, inverse: Matrix) -> None:
    tie = {"parent": parent, "matrix_parent_inverse": rna.rows(inverse)}
    state["parenting"] = state["parenting"] | tie
