"""What an aspect is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from bpy.types import ID, Object

from .. import rna, values

if TYPE_CHECKING:
    from typing_extensions import TypeVar as DefaultTypeVar

    # The default is for lists of unlike aspects, and for a plain `class Mine(Aspect)`.
    Value = DefaultTypeVar("Value", default=Any)
else:
    Value = TypeVar("Value")

Check = Callable[[Object], bool]

# The check of an aspect that an object of this type cannot have. It is never run.
ALWAYS: Check = lambda _obj: True  # noqa: E731


class Aspect(ABC, Generic[Value]):
    """One restorable side of an object. Subclass it and call `register_aspect`."""

    name: str
    """Unique, and stored in offline data beside the values."""

    @abstractmethod
    def capture(self, obj: Object) -> Value:
        """The state of `obj`, as numbers, text, None and data-blocks in tuples, lists and dicts."""

    def matches(self, obj: Object, value: Value) -> bool:
        """Whether `obj` is in the captured state already."""
        return self.capture(obj) == value

    @abstractmethod
    def restore(self, obj: Object, value: Value) -> None:
        """Put `obj` into the captured state, or raise `CannotRestoreError`."""


class Builtin(Aspect[Value]):
    """What the add-on's own aspects can say besides."""

    stored = True
    """False where instances follow the prefab as it is now, rather than its offline data."""

    def matches(self, obj: Object, value: Value) -> bool:
        current = self.capture(obj)
        return current == value or next(values.differences(value, current), None) is None

    def check(self, value: Value) -> Check:
        """`matches` for one value, prepared once because it runs for each part of each spawn."""
        return lambda obj: self.matches(obj, value)

    def prefab_check(self, value: Value) -> Check:
        """Return a check for those changes of the prefab that spawns follow without Generate.

        Of stored values only the structure counts, so a prefab that plays changes nothing.
        """
        same = self.check(value)
        if same is ALWAYS or not self.stored:
            return same
        return lambda obj: same(obj) or self.adapt(value, self.capture(obj)) == value

    def adapt(self, stored: Value, current: Value) -> Value:
        """The stored value, fitted to a prefab whose structure may have changed since."""
        return cast(Value, rna.adapt(stored, current))

    def blocks_used(self, obj: Object) -> list[ID]:
        """Return the data-blocks that this side of `obj` points at now."""
        return values.blocks(self.capture(obj))

    def owns(self, obj: Object) -> Iterable[ID]:
        """The data that this aspect restores, of which each instance needs a copy."""
        return ()


class Timed(Builtin[Value]):
    """An aspect that depends on the frame."""

    @abstractmethod
    def first_frames(self, value: Value) -> Iterable[float]:
        """The frames at which something in `value` begins."""

    @abstractmethod
    def shifted(self, value: Value, frames: float) -> Value:
        """`value`, happening that many frames later."""

    def restart(self, obj: Object, value: Value) -> None:
        """Drop what Blender computed in an earlier life. Runs on each reuse."""


class Stack(Builtin[list[rna.Tree]]):
    """An aspect that is one of an object's lists, such as its constraints."""

    def __init__(self, name: str) -> None:
        self.name = name

    def capture(self, obj: Object) -> list[rna.Tree]:
        return rna.capture_list(getattr(obj, self.name, ()))

    def restore(self, obj: Object, value: list[rna.Tree]) -> None:
        rna.restore_list(getattr(obj, self.name, ()), value)

    def check(self, value: list[rna.Tree]) -> Check:
        name = self.name
        return super().check(value) if value else lambda obj: not getattr(obj, name, ())
