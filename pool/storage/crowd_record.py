"""What a pool's record says about a crowd. The members themselves are the points of its mesh."""

from collections.abc import Mapping
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import ID, Action, Collection, Mesh, NodesModifier, NodeTree, Object, Scene

from .. import validate
from ..blender import compat, context, datablocks, scene_scan
from ..prefab.clips import Mode, Playback
from . import points, pose_table, records
from .points import Points
from .records import Field, Fields, Nested, Value

# On a crowd's own node group: the identifier of each of its inputs, by their original names.
INPUTS = f"{datablocks.PREFIX}_inputs"
VIEWPORT_AMOUNT, PROXY = "Viewport Amount", "Proxy"
_REVISION = f"{datablocks.PREFIX}_revision"
# The nodes order the models by the instance offset of their collections, which is this times the
# model's number. It is too small to move them.
_OFFSET = 2.0**-32


def input_of(obj: Object, name: str) -> tuple[NodesModifier, str] | None:
    """Return the modifier and the identifier of an input of a crowd, a bake or a duplicate."""
    for modifier in obj.modifiers:
        tree = getattr(modifier, "node_group", None)
        if tree and (identifier := datablocks.get(tree, INPUTS, {}).get(name)):
            return cast(NodesModifier, modifier), identifier
    return None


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
    posed: int | None = None
    """Its number among the models of a bake that are given a pose for each frame."""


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
    _posed = records.optional(int, key="posed")
    poses = Field(pose_table.decode, write=pose_table.encode)
    """What it shows on each frame, in place of a playback."""

    @property
    def has_poses(self) -> bool:
        return self.group.get("poses") is not None

    @property
    def variant(self) -> ModelVariant:
        return ModelVariant(self._coloring, self._pass_index, self._text, self._posed)

    @variant.setter
    def variant(self, variant: ModelVariant) -> None:
        self._coloring, self._pass_index, self._text, self._posed = variant


class CrowdRecord(Nested):
    name = Field(validate.key)
    take = records.optional(str)
    """The uid of the take that it is the bake of."""
    stored_object = records.optional(Object, key="object")
    mesh = records.optional(Mesh)
    nodes = records.optional(NodeTree)
    collection = records.optional(Collection)
    """Has a child collection for each model."""
    anchor = records.optional(Object)
    """An empty in `collection`. See `number_models`."""
    extras = records.blocks(ID, {})
    """Other data-blocks that were made for it."""
    last_life = records.integer(0)
    places = records.optional(int)
    """A checksum of where the add-on last left the points."""
    baked_sum = records.optional(int)
    """For a bake, one of all their attributes."""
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
        """None once the user has deleted it, given it another mesh, or taken its modifier off."""
        obj = self.stored_object
        is_whole = obj and obj.data == self.mesh and self._modifier_of(obj)
        return obj if obj and is_whole and scene_scan.is_placed(obj) else None

    def _modifier_of(self, obj: Object) -> NodesModifier | None:
        """Return the modifier that has the crowd's group, or a copy that the user made of it."""
        for modifier in obj.modifiers:
            tree = getattr(modifier, "node_group", None)
            if tree and (datablocks.has(tree, INPUTS) or tree == self.nodes):
                return cast(NodesModifier, modifier)
        return None

    def modifiers(self) -> list[NodesModifier]:
        """Return its object's modifier, and those of the linked duplicates, which follow it."""
        mesh, objects = self.mesh, [self.stored_object]
        # The record and the object count one each.
        if mesh and mesh.users > 2:
            objects = [obj for obj in datablocks.listed(bpy.data.objects) if obj.data == mesh]
        return list(filter(None, map(self._modifier_of, filter(None, objects))))

    @property
    def tree(self) -> NodeTree | None:
        """The group that draws it now."""
        modifier = self._modifier_of(obj) if (obj := self.stored_object) else None
        return modifier.node_group if modifier else None

    @property
    def is_staged(self) -> bool:
        """False for the group of an earlier release, which has flat nodes and no inputs."""
        return (tree := self.tree) is not None and datablocks.has(tree, INPUTS)

    @property
    def paths(self) -> Object | None:
        """The object whose points are the samples of a bake's lives."""
        return next((block for block in self.extras if isinstance(block, Object)), None)

    def _wrong_inputs(self, values: Mapping[str, Value]) -> list[tuple[NodesModifier, str, Value]]:
        return [
            (modifier, identifier, value)
            for modifier in self.modifiers()
            for identifiers in [datablocks.get(modifier.node_group, INPUTS, {})]
            for name, value in values.items()
            if (identifier := identifiers.get(name))
            and compat.node_input(modifier, identifier) != value
        ]

    def set_inputs(self) -> None:
        """Give its modifiers the inputs that follow from the record."""
        render = (self.scene or context.scene()).render
        stretch = float(np.float32(render.frame_map_old / render.frame_map_new))
        values = {"Models": self.collection, "Paths": self.paths, "Time Stretch": stretch}
        for modifier, identifier, value in self._wrong_inputs(values):
            compat.set_node_input(modifier, identifier, value)

    def new_collection(self) -> None:
        """Give it an empty collection for models."""
        self.collection, self.anchor = datablocks.private_collection(f"{self.name} Models"), None
        self.number_models()
        self.set_inputs()

    def number_models(self) -> None:
        """Put the collection of each model into the crowd's, and mark it with its number."""
        home = self.collection
        assert home is not None
        self.note_change_of_models()
        children = set(home.children)
        for number, model in enumerate(self.models()):
            name = f"{number:04} {self.name}"
            own = model.collection = model.collection or datablocks.private_collection(name)
            if own not in children:
                home.children.link(own)
            if not self.is_staged:
                own.name = own.name if own.name.startswith(name[:5]) else name
            elif own.instance_offset[0] != number * _OFFSET:
                own.instance_offset = number * _OFFSET, 0, 0
        if self.is_staged and not self.anchor:
            # Append links each collection into the scene that has an object outside it, unless it
            # links the parent. So the parent gets an object too, and is hidden.
            home.hide_viewport = home.hide_render = True
            self.anchor = anchor = bpy.data.objects.new(home.name, None)
            anchor.location.x = -1
            home.objects.link(anchor)

    def note_change_of_models(self) -> None:
        """Have an undo across this call read the crowd's collection again.

        Blender caches all objects below a collection. Outside a scene, an undo that changes only a
        child leaves freed objects in that cache, and the Nodes modifier crashes on them.
        """
        if home := self.collection:
            home[_REVISION] = datablocks.get(home, _REVISION, 0) % 2**30 + 1

    def has_models_in_order(self, models: list[ModelRecord]) -> bool:
        """Say whether the nodes find those, which are all of its models, by their numbers."""
        home = self.collection
        if home is None or self._wrong_inputs({"Models": home, "Paths": self.paths}):
            return False
        children = list(home.children)
        if len(children) > 1:
            children.sort(
                key=(lambda c: c.instance_offset[0]) if self.is_staged else attrgetter("name")
            )
        return children == [model.collection for model in models]

    def points(self) -> Points:
        """Return its rows. In Edit Mode they are a copy, which lasts until the next call."""
        mesh, obj = self.mesh, self.stored_object
        assert mesh is not None
        # There the attributes of the mesh itself are empty.
        return Points(obj.to_mesh() if mesh.is_editmode and obj else mesh)

    def count(self) -> int:
        return int((self.points().read(points.MODEL) >= 0).sum()) if self.object else 0

    @property
    def model_count(self) -> int:
        return len(self._models)

    def models(self) -> list[ModelRecord]:
        return [ModelRecord(self, group) for group in self._models.values()]

    def add_model(self) -> ModelRecord:
        key = str(len(self._models))
        self._models[key] = {}
        return ModelRecord(self, self._models[key])

    def end_due(self, scene: Scene) -> bool:
        """Free the rows of the members whose frames are over, and say whether there were any."""
        now, due = scene.frame_current, self.next_end
        if due is None or self.scene not in (None, scene):
            return False
        # No handler hears of a change of Time Stretching.
        self.set_inputs()
        if now < due or not self.object or (self.mesh and self.mesh.is_editmode):
            return False
        rows = self.points()
        models, ends = rows.read(points.MODEL), rows.read(points.END)
        models[ends <= now] = points.FREE
        rows.write(points.MODEL, models)
        rows.hide_free(models)
        following = int(ends[models >= 0].min(initial=points.NEVER))
        self.next_end = None if following == points.NEVER else following
        return True
