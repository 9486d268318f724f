"""The kinds of offline data. A kind is a list of aspects, in the order of restoring."""

from collections.abc import Iterable, Sequence

from bpy.types import Object

from ... import validate
from ...errors import PoolError
from .. import values
from . import objects
from .animation import Animation
from .base import Aspect, Builtin
from .drivers import Drivers
from .materials import Materials
from .modifiers import Modifiers, emitters, simulates
from .owned import ObjectData, Particles, VertexGroups
from .physics import Physics
from .pose import Pose, PoseSettings
from .properties import AddonProperties, EmitterSettings, Properties, PropertySettings

ANIMATION = Animation()
DRIVERS = Drivers()
VERTEX_GROUPS = VertexGroups()
PROPERTIES = (Properties(), PropertySettings(), AddonProperties())

NORMAL: list[Builtin] = [
    objects.Data(),
    objects.PARENTING,
    objects.TRANSFORM,
    objects.VISIBILITY,
    objects.APPEARANCE,
    objects.DISPLAY,
    objects.LIGHT_LINKING,
    objects.LINE_ART,
    objects.Empty(),
    *PROPERTIES,
    EmitterSettings(),
    Materials(),
    objects.ACTIVE_SLOT,
    objects.MOTION_PATH,
    Modifiers(),
    objects.CONSTRAINTS,
    objects.GreasePencilStack("grease_pencil_modifiers"),
    objects.GreasePencilStack("shader_effects"),
    Pose(),
    PoseSettings(),
    VERTEX_GROUPS,
    Physics(),
    ANIMATION,
    DRIVERS,
]

# UI and Effect own the same data, as one prefab can have it all. Only an effect starts again.
_OWNING = [*NORMAL, ObjectData("text", "FONT"), ObjectData("light", "LIGHT"), Particles()]
KINDS: dict[str, list[Builtin]] = {"NORMAL": NORMAL, "UI": _OWNING, "EFFECT": _OWNING}


def guess_kind(parts: Sequence[Object]) -> str:
    if any(p.type == "LIGHT" or emitters(p) or any(map(simulates, p.modifiers)) for p in parts):
        return "EFFECT"
    if any(part.type == "FONT" or (part.type == "EMPTY" and part.data) for part in parts):
        return "UI"
    return "NORMAL"


class UserAspect(Builtin[object]):
    """Runs a user's aspect, and names it when it fails."""

    def __init__(self, aspect: Aspect) -> None:
        self.name = aspect.name
        self._aspect = aspect

    def capture(self, obj: Object) -> object:
        return _copy(self._call("capture", obj))

    def matches(self, obj: Object, value: object) -> bool:
        return bool(self._call("matches", obj, value))

    def restore(self, obj: Object, value: object) -> None:
        self._call("restore", obj, _copy(value))

    def adapt(self, stored: object, current: object) -> object:
        return stored

    def _call(self, method: str, obj: Object, *args: object) -> object:
        try:
            return getattr(self._aspect, method)(obj, *args)
        except PoolError:
            raise
        except Exception as error:
            raise PoolError(
                'The aspect "{}" failed on "{}": {}. Mend its {}().',
                self.name,
                obj.name,
                repr(error),
                method,
            ) from error


def _copy(value: object) -> object:
    """Keeps a list that the user's aspect holds on to apart from the snapshot."""
    return values.substitute(value, lambda reference: reference)


def register_aspect(aspect: Aspect, kinds: Iterable[str] = tuple(KINDS)) -> None:
    """Restore `aspect` too, in the given kinds. It replaces an earlier one of the same name."""
    if not isinstance(aspect, Aspect):
        raise PoolError(
            "{} is not an aspect. Give an instance of a subclass of Aspect.", repr(aspect)
        )
    name = validate.key(getattr(aspect, "name", None), "The aspect name")
    kinds = kinds if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]
    chosen = {validate.choice(kind, "kind", KINDS) for kind in kinds}
    if any(a.name == name and not isinstance(a, UserAspect) for k in KINDS.values() for a in k):
        raise PoolError('"{}" is the name of a built-in aspect. Choose another.', name)
    unregister_aspect(name)
    for kind in chosen:
        KINDS[kind] = [*KINDS[kind], UserAspect(aspect)]


def unregister_aspect(name: str) -> None:
    """Stop restoring the aspect that `register_aspect` added under `name`."""
    for kind, aspects in KINDS.items():
        KINDS[kind] = [a for a in aspects if a.name != name or not isinstance(a, UserAspect)]
