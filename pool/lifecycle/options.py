"""The options of a spawn, and writing them to an instance."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import is_
from typing import TypedDict

import numpy as np
from bpy.types import Action, Collection, Material, Object, TextCurve
from numpy.typing import ArrayLike, NDArray

from .. import validate
from ..blender import context, datablocks
from ..blender.transform import MatrixLike, RotationLike, ScaleLike, VectorLike
from ..copies import plans, prototype_copies
from ..errors import PoolError, UnknownArgumentError
from ..prefab import clips
from ..prefab.aspects import materials
from ..prefab.clips import Mode, Playback
from ..prefab.restore_plan import RestorePlan
from ..storage import index
from ..storage.entries import IDLE, Entry, PoolState
from . import life_data
from .delays import Delay


class _SharedOptions(TypedDict, total=False):
    parent: Object | None
    collection: Collection | None
    material: Material | None
    data: object


class SpawnOptions(_SharedOptions, total=False):
    """The arguments of `Pool.spawn` but for the placement."""

    lifetime: float | None
    frames: int | None
    color: VectorLike | None
    pass_index: int | None
    action: Action | str | None
    phase: int | None
    loop: bool | None
    text: str | None


class ManySpawnOptions(_SharedOptions, total=False):
    """The same for `Pool.spawn_many`, where each of these may have a row for each spawn."""

    lifetime: ArrayLike | None
    frames: ArrayLike | None
    color: ArrayLike | None
    pass_index: ArrayLike | None
    action: Action | str | Sequence[Action | str | None] | NDArray[np.str_] | None
    phase: ArrayLike | None
    loop: ArrayLike | None
    text: str | Sequence[str] | NDArray[np.str_] | None


class PlacedSpawnOptions(SpawnOptions, total=False):
    """All the arguments of `Pool.spawn`."""

    location: VectorLike | None
    rotation: RotationLike | None
    scale: ScaleLike | None
    matrix: MatrixLike | None


MAX_PHASE = 100_000
MAX_PASS_INDEX = 32_767
PLACEMENT = ("location", "rotation", "scale", "matrix")


@dataclass(slots=True)
class Options:
    """`SpawnOptions`, checked."""

    parent: Object | None
    collection: Collection | None
    delay: Delay | None
    color: tuple[float, ...] | None
    material: Material | None
    pass_index: int | None
    clip: Playback | None
    """Its `start` counts from the spawn frame."""
    data: str | None = None
    """As JSON, so that the caller may go on to change what it gave."""
    text: str | None = None

    @classmethod
    def parse(cls, given: SpawnOptions, others: tuple[str, ...] = ()) -> "Options":
        require_known(given, others)
        if all(map(is_, given.values(), repeat(None))):
            return _NO_OPTIONS
        color, number = given.get("color"), given.get("pass_index")
        options = cls(
            given.get("parent"),
            given.get("collection"),
            Delay.parse(given.get("lifetime"), given.get("frames"), "lifetime"),
            None if color is None else parse_color(color),
            given.get("material"),
            None if number is None else validate.integer(number, "pass_index", high=MAX_PASS_INDEX),
            parse_clip(given.get("action"), given.get("phase"), given.get("loop")),
            life_data.encode(given.get("data")),
            None if given.get("text") is None else parse_text(given["text"]),
        )
        if not (options.parent is None and options.collection is None and options.material is None):
            options.check_blocks()
        return options

    def check_blocks(self) -> None:
        for name, kind in (("parent", Object), ("collection", Collection), ("material", Material)):
            value = getattr(self, name)
            is_good = isinstance(value, kind) and datablocks.exists(value)
            if value is not None and (not is_good or value.is_evaluated):
                raise validate.refusal(name, value, "Give a {} that is in the file.", kind.__name__)
        target = self.collection
        if target and not (datablocks.is_public(target) and datablocks.is_local(target)):
            raise PoolError(
                'The collection "{}" is linked, or belongs to a pool. '
                "Spawn into one of the scene's.",
                target.name,
            )
        if self.parent and (owner := index.current().owner(self.parent)) and owner.status in IDLE:
            raise PoolError('The parent "{}" has been recycled. Give a live one.', self.parent.name)

    def playback(self, pool: PoolState) -> Playback | None:
        """What a spawn plays from the current frame on."""
        if self.clip is None:
            return None
        playback = self.clip._replace(start=context.scene().frame_current + self.clip.start)
        return clips.resolve(plans.plan_for_clips(pool, [playback.clip]), playback)

    def apply_overrides(self, entry: Entry) -> None:
        if not (self.color is None and self.pass_index is None and self.material is None):
            self._write(entry, entry.objects)
        if self.text is not None:
            write_text(entry, self.text)

    def apply_to_prototypes(self, entry: Entry, plan: RestorePlan) -> None:
        """What is instanced takes the colour of its instancer by itself, but nothing else."""
        if plan.prototypes and not (self.pass_index is None and self.material is None):
            objects, made = prototype_copies.give(entry.present())
            entry.set_leftovers([*entry.leftovers(), *made])
            self._write(entry, objects)

    def _write(self, entry: Entry, objects: list[Object]) -> None:
        for obj in objects:
            if self.color is not None:
                obj.color = self.color
            if self.pass_index is not None:
                obj.pass_index = self.pass_index
            if self.material is not None and obj.data and hasattr(obj.data, "materials"):
                if not obj.material_slots:
                    # Slots belong to the data, so adding one needs a copy for this life.
                    if obj.data not in entry.object_data.values():
                        obj.data = obj.data.copy()
                        entry.set_leftovers([*entry.leftovers(), obj.data])
                    obj.data.materials.append(None)
                for slot in obj.material_slots:
                    materials.override(slot, self.material)


_NO_OPTIONS = Options(None, None, None, None, None, None, None)


def require_known(given: Mapping[str, object], others: tuple[str, ...] = ()) -> None:
    if unknown := given.keys() - SpawnOptions.__optional_keys__ - {*others}:
        message = "A spawn takes no {}. See Pool.spawn for what it does."
        raise UnknownArgumentError(message, ", ".join(sorted(unknown)))


def require_text(pool: PoolState, plan: RestorePlan) -> None:
    """Refuse `text` for a pool whose instances have no text of their own."""
    if plan.snapshot.kind == "NORMAL" or not any(o and o.type == "FONT" for o in plan.objects):
        message = '"{}" has no text of its own. Give it a text object, and generate it as UI.'
        raise PoolError(message, pool.key)


def parse_text(text: object) -> str:
    if not isinstance(text, str):
        raise validate.refusal("text", text, "Give a string, or for many lives one for each.")
    if re.search("[\0\ud800-\udfff]", text):
        raise validate.refusal(
            "text", text, "Leave out NUL and half surrogates, which no file holds."
        )
    return text


def write_text(entry: Entry, text: str) -> None:
    """Write to the first text object of an instance."""
    next(obj.data for obj in entry.objects if isinstance(obj.data, TextCurve)).body = text


def parse_color(color: VectorLike) -> tuple[float, ...]:
    return (*validate.floats(color, "color", 3 if validate.length(color) == 3 else 4), 1.0)[:4]


def parse_action(action: object) -> clips.ClipKey:
    if action is None or (isinstance(action, Action) and datablocks.exists(action)):
        return action
    if not isinstance(action, str):
        raise validate.refusal("action", action, "Give an action, or the name of a clip.")
    return validate.key(action, "action")


def parse_clip(action: object, phase: object, loop: object) -> Playback | None:
    if action is None and phase is None and loop is None:
        return None
    start = 0 if phase is None else -validate.integer(phase, "phase", high=MAX_PHASE)
    loops = loop is not None and validate.flag(loop, "loop")
    return Playback(parse_action(action), start, Mode.LOOP if loops else Mode.ONCE)
