"""What a pool's record says about a crowd. The members themselves are the points of its mesh."""

from enum import IntEnum
from typing import NamedTuple

from bpy.types import ID, Action, Collection, Mesh, NodeTree, Object, Scene

from .. import validate
from ..blender import scene_scan
from ..prefab.clips import Mode, Playback
from . import points, records
from .points import Points
from .records import Field, Fields, Nested


def playback_field() -> Field[Playback | None]:
    def read(value: object) -> Playback | None:
        if value is None:
            return None
        stored = records.group(value)
        clip, mode = stored.get("clip"), validate.integer(stored.get("mode"), "", high=max(Mode))
        records.require(clip is None or isinstance(clip, (str, Action)))
        return Playback(clip, validate.integer(stored.get("start"), "", -(2**31)), Mode(mode))

    return Field(
        read, write=lambda p: p and {"clip": p.clip, "start": p.start, "mode": int(p.mode)}
    )


class Coloring(IntEnum):
    """Where the materials of a model take the object's colour from. The numbers are stored."""

    AS_IT_IS = 0
    OF_MEMBER = 1
    OF_PARTS = 2


class ModelVariant(NamedTuple):
    """What a point cannot give an instance, so that it takes a model of its own."""

    coloring: Coloring = Coloring.AS_IT_IS
    pass_index: int | None = None
    text: str | None = None


class ModelRecord(Nested):
    collection = records.optional(Collection)
    entry = records.optional(int)
    """The number of its instance. None while the place is free."""
    playback = playback_field()
    period = records.optional(int)
    """The frames of one turn of its clip, as of when members were given this model."""
    _coloring = Field(lambda v: Coloring(validate.integer(v, "", high=2)), 0, int, "coloring")
    _pass_index = records.optional(int, key="pass_index")
    _text = records.optional(str, key="text")

    @property
    def look(self) -> ModelVariant:
        return ModelVariant(self._coloring, self._pass_index, self._text)

    @look.setter
    def look(self, look: ModelVariant) -> None:
        self._coloring, self._pass_index, self._text = look


class CrowdRecord(Nested):
    name = Field(validate.key)
    take = records.optional(str)
    """The uid of the take that it is the bake of."""
    stored_object = records.optional(Object, key="object")
    mesh = records.optional(Mesh)
    nodes = records.optional(NodeTree)
    collection = records.optional(Collection)
    """Has a child collection for each model. Geometry Nodes numbers those by their names."""
    extras = records.blocks(ID, {})
    """Other data-blocks that were made for it."""
    last_life = records.integer(0)
    next_end = records.optional(int)
    """No member's frames are over before this one."""
    scene = records.optional(Scene)
    """The scene whose frames those are."""
    _models = Field(records.group, key="models")

    def __init__(self, record: Fields, key: str, group: object) -> None:
        super().__init__(record, group)
        self.key = key

    @property
    def object(self) -> Object | None:
        """None once the user has deleted it, or given it another mesh."""
        obj = self.stored_object
        is_whole = obj and self.mesh and self.nodes and self.collection and obj.data == self.mesh
        return obj if obj and is_whole and scene_scan.is_placed(obj) else None

    def points(self) -> Points:
        assert self.mesh is not None
        return Points(self.mesh)

    def count(self) -> int:
        return int((self.points().read(points.MODEL) >= 0).sum()) if self.object else 0

    def models(self) -> list[ModelRecord]:
        return [ModelRecord(self, group) for group in self._models.values()]

    def add_model(self) -> ModelRecord:
        key = str(len(self._models))
        self._models[key] = {}
        return ModelRecord(self, self._models[key])

    def end_due(self, scene: Scene) -> bool:
        """Free the rows of the members whose frames are over, and say whether there were any."""
        now, due = scene.frame_current, self.next_end
        if due is None or now < due or self.scene not in (None, scene):
            return False
        if not self.object or self.object.mode != "OBJECT":
            return False
        rows = self.points()
        models, ends = rows.read(points.MODEL), rows.read(points.END)
        models[ends <= now] = points.FREE
        rows.write(points.MODEL, models)
        following = int(ends[models >= 0].min(initial=points.NEVER))
        self.next_end = None if following == points.NEVER else following
        return True
