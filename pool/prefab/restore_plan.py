"""What every instance of a pool must be, worked out once from its snapshot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bpy.types import ID, Action, Collection, Object

from ..blender import datablocks, transform
from ..blender.hierarchy import Prefab
from ..settings import Settings
from . import owned_data, prototypes, roots, values, warm
from .aspects import (
    ANIMATION,
    DRIVERS,
    KINDS,
    PROPERTIES,
    VERTEX_GROUPS,
    UserAspect,
    animation,
    objects,
)
from .aspects.base import ALWAYS, Builtin, Check, Timed
from .aspects.content import Content, DataSettings
from .aspects.drivers import Drivers
from .aspects.fields import Fields, fused
from .aspects.materials import HiddenMaterials
from .sizing import Sizing
from .snapshot import Part, Snapshot
from .values import Current, PartRef

PartValues = dict[str, Any]

# The root's other channels and its parent are written by each spawn.
_ROOT_TRANSFORM = Fields(
    "transform", " ".join(sorted(roots.TRANSFORM_PATHS - {*transform.CHANNELS}))
)
_WARM = {"visibility": warm.Switch(), "drivers": Drivers(ignored=objects.HIDE_FLAGS)}


class Step(NamedTuple):
    check: Check
    aspect: Builtin
    value: Any


class Observation(NamedTuple):
    """The prefab as it was when a plan was made, by which a later change shows."""

    offline_data: object
    offset: tuple[float, ...]
    checks: list[tuple[Object, Check]]


class FileActions(NamedTuple):
    """What a prefab from a file knows of the actions that were loaded."""

    own: dict[Action, str]
    """Those of its file, with the names that they have there."""
    foreign: Callable[[], set[Action]]
    """Returns those of other files."""


NO_FILE = FileActions({}, set)


@dataclass(slots=True)
class Binding:
    """A plan's steps, with their references pointing at the members of one instance."""

    plan: "RestorePlan"
    blocks: list[Any]
    steps: list[list[Step]]


class RestorePlan:
    """The members of an instance are its objects, the root first, and then the data it owns."""

    def __init__(
        self,
        snapshot: Snapshot,
        prefab: Prefab | None,
        settings: Settings,
        *,
        own_clock: bool,
        root_empty: bool,
        sizing: Sizing | None = None,
        upright: bool = False,
        file_actions: FileActions = NO_FILE,
    ) -> None:
        """With `upright`, the rotation and the scale of the prefab's root belong to the model."""
        self.upright, self.file_actions = upright, file_actions
        self.snapshot = snapshot
        self.aspects = KINDS[snapshot.kind]
        self.restarts = snapshot.kind == "EFFECT"
        self.is_still = settings.physics
        """Its animation waits on its first frame, or the parts would leave their body."""
        # Keyed data can only start again for one instance if that has its own copy.
        self._copy_keyed = self.restarts or self.is_still or own_clock
        self.revision = 0
        self.prefab, self.settings, self.sizing = prefab, settings, sizing
        self.observation: Observation | None = None
        self.data_checked = True
        self.selected: list[Object] | None = None
        """The prefab's selected parts, looked up once a batch."""
        self.worlds: dict[Object, list[Collection]] = {}
        """The rigid-body worlds that they are in, likewise."""
        self.clips: dict[object, object] = {}
        """What `clips.of` has worked out, likewise."""
        self.with_clocks: RestorePlan | None = None
        """The last that `plan_with_clocks` made of it."""
        self.was_copied = False

        parts = snapshot.parts
        states = list(map(_as_seen, parts))
        tops = [
            i for i, s in enumerate(states) if not isinstance(s["parenting"]["parent"], PartRef)
        ]
        self.has_root_empty = (
            root_empty
            or sizing is not None
            or isinstance(prefab, Collection)
            or len(tops) > 1
            or not roots.can_be_placed(parts[0], upright=upright)
        )
        self.warm = settings.warm and all(
            roots.moved_paths(state).isdisjoint(objects.HIDE_FLAGS) for state in states
        )
        shift = int(self.has_root_empty)
        self.names = [part.name for part in parts]
        self.hidden = [index + shift for index, part in enumerate(parts) if part.hidden]
        self.left_out = {index + shift for index, part in enumerate(parts) if part.is_left_out}
        """The parts that join no rigid-body world."""
        self.objects: list[Any] = [None] * shift + snapshot.objects
        self._used = values.blocks([part.state for part in parts])
        self.data = self.find_data()

        copies = {source: PartRef(len(self.objects) + i) for i, source in enumerate(self.data)}
        blocks = {source.block: copies[source] for source in copies if source.part is None}
        blocks |= {obj: PartRef(index) for index, obj in enumerate(self.objects) if obj}

        def link(reference: Any) -> Any:
            if isinstance(reference, PartRef):
                return PartRef(reference.index + shift)
            return None if isinstance(reference, Current) else blocks.get(reference, reference)

        def linked(value: object) -> Any:
            return prototypes.kept(values.substitute(value, link), value, snapshot.objects)

        states = [{name: linked(value) for name, value in state.items()} for state in states]
        for source, member in copies.items():
            if source.part is not None and source.owner is None:
                states[source.part]["data"] = member
        if self.has_root_empty:
            default = roots.default_of_empty(prefab, parts[0], upright=upright)
            states.insert(0, roots.empty_state() | {"transform": default})
            roots.hang_on_empty(states, parts, self.objects)
            if added := [a for a in self.aspects if isinstance(a, UserAspect)]:
                states[0] |= roots.capture_empty(added)
        else:
            states[0]["transform"] = roots.world_channels(parts[0])
        if sizing:
            sizing.apply(states)
        self.default_transform: PartValues = states[0]["transform"]
        self.unparented = Step(
            objects.PARENTING.check(roots.empty_state()["parenting"]),
            objects.PARENTING,
            roots.empty_state()["parenting"],
        )
        self.data_states = self.capture_data()
        self.states: list[list[tuple[Builtin, Any]]] = [
            *(self._object_state(state, is_root=not i) for i, state in enumerate(states)),
            *([(a, _instanced(a, linked(v))) for a, v in s] for s in self.data_states),
        ]
        self._prepare()

    def simulated(self, objects: Sequence[ID | None]) -> list[Object]:
        """Return those of an instance's objects that belong in a rigid-body world."""
        kept = (obj for index, obj in enumerate(objects) if index not in self.left_out)
        parts = (obj for obj in kept if isinstance(obj, Object))
        return [obj for obj in parts if obj.rigid_body or obj.rigid_body_constraint]

    def find_data(self) -> list[owned_data.DataCopy]:
        parts = [obj for obj in self.snapshot.objects if obj]
        states = [part.state for part in self.snapshot.parts]
        # A snapshot that has outlived its prefab can lack an aspect that its kind has gained.
        aspects = [aspect for aspect in self.aspects if aspect.name in states[0]]
        self._covered = [block for obj in parts for a in aspects for block in a.owns(obj)]
        shown = [state["data"] for state in states if self.settings.copy_data]
        wanted = [*self._covered, *filter(None, shown)]
        if self.sizing and self.sizing.body:
            # An instance outlives the body that it was copied from.
            wanted.append(states[-1]["data"])
        self.prototypes = prototypes.of(parts)
        shared = prototypes.unplaced(parts, self.prototypes)
        found = owned_data.sources(parts, self._used, wanted, shared, animated=self._copy_keyed)
        return [*found, *owned_data.further_copies(shown)]

    def is_copyable(self) -> bool:
        """False if a copy would need other data than when the plan was made."""
        if not self.data_checked:
            self.data_checked = all(map(datablocks.exists, self.snapshot.objects)) and (
                self.find_data() == self.data
            )
        return self.data_checked

    def capture_data(self) -> list[list[tuple[Builtin, Any]]]:
        """The state of the prefab's data, which the owned copies follow."""
        content = Content(weights=any(obj and obj.vertex_groups for obj in self.objects))
        states = []
        for source in self.data:
            block = source.block
            aspects: list[Builtin] = []
            if not isinstance(block, Collection):
                aspects = [content, *PROPERTIES]
                if block not in self._covered:
                    aspects.append(DataSettings())
                if hasattr(block, "animation_data"):
                    aspects += [ANIMATION, DRIVERS]
            states.append([(aspect, aspect.capture(block)) for aspect in aspects])
        return states

    def _object_state(self, state: PartValues, *, is_root: bool) -> list[tuple[Builtin, Any]]:
        pairs: list[tuple[Builtin, Any]] = []
        for aspect in self.aspects:
            if aspect.name not in state or (is_root and aspect is objects.PARENTING):
                continue
            if aspect is VERTEX_GROUPS and not isinstance(state["data"], PartRef):
                continue
            value = _instanced(aspect, state[aspect.name])
            if is_root and aspect is objects.TRANSFORM:
                pairs.append((_ROOT_TRANSFORM, value))
            elif self.warm and aspect is objects.VISIBILITY:
                pairs.append(
                    (_WARM["visibility"], tuple(int(value[f]) for f in objects.HIDE_FLAGS))
                )
            elif self.warm and aspect is DRIVERS:
                pairs.append((_WARM["drivers"], value))
            else:
                pairs.append((aspect, value))
        if state["data"]:
            pairs.append((HiddenMaterials(), []))
        return pairs

    def _prepare(self) -> None:
        self._steps = [
            [step for a, v in _fuse(state) if (step := Step(a.check(v), a, v)).check is not ALWAYS]
            for state in self.states
        ]
        places = [
            (member, position, step)
            for member, steps in enumerate(self._steps)
            for position, step in enumerate(steps)
        ]
        # Both are lists of (member, position among its steps).
        self.linking = [(m, p) for m, p, step in places if values.has_member(step.value)]
        self._templates = [values.template(self._steps[m][p].value) for m, p in self.linking]
        self.timed = [
            (m, p) for m, p, step in places if isinstance(step.aspect, Timed) and step.value
        ]
        self.first_frame = min(
            (
                frame
                for _, _, step in places
                if isinstance(step.aspect, Timed) and step.value
                for frame in step.aspect.first_frames(step.value)
            ),
            default=None,
        )
        everything = [step.value for _, _, step in places] + [s.block for s in self.data]
        self.outside = list({b: None for b in values.references(everything) if isinstance(b, ID)})
        self.switches = [step.value for _, _, step in places if step.aspect is _WARM["visibility"]]
        self.physical = any(any(part.state["physics"][:2]) for part in self.snapshot.parts)

    def bind(self, own_objects: list[Any], own_data: list[Any]) -> Binding:
        blocks = list(own_objects)
        copies = iter(own_data)
        made: dict[Any, Any] = {}
        for source in self.data:
            # An inner block follows its owner, also where there are several copies of that.
            owner = source.owner
            made[source.block] = getattr(made[owner], source.attribute) if owner else next(copies)
            blocks.append(made[source.block])

        steps = list(self._steps)
        for (member, position), template in zip(self.linking, self._templates, strict=True):
            if steps[member] is self._steps[member]:
                steps[member] = list(steps[member])
            aspect, value = steps[member][position].aspect, template(blocks)
            steps[member][position] = Step(aspect.check(value), aspect, value)
        return Binding(self, blocks, steps)


def _as_seen(part: Part) -> PartValues:
    """Its state, with its own flags hiding it as its collections did."""
    pairs = zip(objects.HIDE_FLAGS, part.disabled or (), strict=False)
    hidden = {flag: True for flag, is_disabled in pairs if is_disabled}
    return part.state | {"visibility": part.state["visibility"] | hidden}


def _fuse(state: list[tuple[Builtin, Any]]) -> list[tuple[Builtin, Any]]:
    """`state` with its plain properties as one aspect, after the data and the parent."""
    plain = {a: v for a, v in state if type(a) is Fields and a is not objects.PARENTING}
    if not plain:
        return state
    first = next(index for index, (aspect, _) in enumerate(state) if aspect in plain)
    value = {name: item for tree in plain.values() for name, item in tree.items()}
    rest = [pair for pair in state[first:] if pair[0] not in plain]
    return [*state[:first], (fused(tuple(plain)), value), *rest]


def _instanced(aspect: Builtin, value: Any) -> Any:
    return animation.for_instance(value) if aspect is ANIMATION else value
