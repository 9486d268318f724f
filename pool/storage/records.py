"""What pools, takes and loaded files keep in the `.blend`: the base of their typed records.

A record is the custom properties of a hidden text data-block, which points at the objects. Nothing
points back, so duplicating or appending an object never makes it a member of anything. Keys that a
reader does not know are ignored and kept, so a record can grow without a new format.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar

import bpy
from bpy.types import ID, Collection, Object, Text

from .. import validate
from ..blender import compat, datablocks
from ..blender.datablocks import Block
from ..blender.visibility import HiddenBy, LayerState
from ..errors import DamagedError, Message, PoolError
from ..prefab import encoding

# Blender's IDPropertyGroup, or the dict that `to_dict` makes of one.
Group = Any
Value = TypeVar("Value")

# A group finds a key by walking its list, so a long table is split into pages.
_PAGE_SIZE = 100


class Fields:
    """A group of stored values. Each `Field` of a subclass is one key."""

    group: Group

    def damaged(self, cause: str) -> DamagedError:
        raise NotImplementedError

    def check_fields(self) -> None:
        for name, field in vars(type(self)).items():
            if isinstance(field, Field):
                getattr(self, name)


class Field(Generic[Value]):
    """One stored key. `read` checks the stored value, and raises `PoolError` for a wrong one."""

    def __init__(
        self,
        read: Callable[[object], Value],
        default: object = None,
        write: Callable[[Value], object] = lambda value: value,
        key: str = "",
    ) -> None:
        self._read, self._default, self._write, self._key = read, default, write, key

    def __set_name__(self, _owner: type, name: str) -> None:
        self._key = self._key or name

    def __get__(self, fields: Fields, _owner: type) -> Value:
        try:
            return self._read(fields.group.get(self._key, self._default))
        except PoolError as error:
            raise fields.damaged(Message('"{}" is missing or wrong', self._key)) from error

    def __set__(self, fields: Fields, value: Value) -> None:
        fields.group[self._key] = self._write(value)

    def __delete__(self, fields: Fields) -> None:
        fields.group.pop(self._key, None)


def require(condition: object) -> None:
    if not condition:
        raise PoolError


class _Optional(Field[Value | None]):
    """Checks in place of calling a reader, as a spawn reads dozens of these."""

    def __init__(self, kinds: tuple[type[Value], ...], key: str) -> None:
        super().__init__(lambda value: require(value is None), key=key)
        self._kinds = kinds

    def __get__(self, fields: Fields, owner: type) -> Value | None:
        value = fields.group.get(self._key)
        if value is None or isinstance(value, self._kinds):
            return value
        return super().__get__(fields, owner)


def optional(*kinds: type[Value], key: str = "") -> Field[Value | None]:
    return _Optional(kinds, key)


def integer(default: int | None = None, low: int = 0, key: str = "") -> Field[int]:
    # Short of 32 bits, so that counting on cannot overflow.
    return Field(lambda v: validate.integer(v, "", low, 2**31 - 2**24), default, key=key)


def integers(value: object) -> list[int]:
    numbers = value.to_list() if hasattr(value, "to_list") else value
    require(isinstance(numbers, list) and all(type(number) is int for number in numbers))
    return numbers  # type: ignore[return-value]


def group(value: object) -> Group:
    require(hasattr(value, "keys") and not isinstance(value, ID))
    return value


def blocks(kind: type[Block], default: object = None, key: str = "") -> Field[list[Block | None]]:
    def read(value: object) -> list[Block | None]:
        require((found := encoding.pointers(value, kind)) is not None)
        return found or []

    return Field(read, default, encoding.numbered, key)


class Staged(Fields):
    """Keeps what a view layer knew of objects and collections."""

    _staged = blocks(ID, {}, key="staged")
    _marks = Field(integers, [], key="marks")

    @property
    def stage(self) -> LayerState:
        pairs = zip(self._staged, self._marks, strict=False)
        return {
            item: HiddenBy(mark) for item, mark in pairs if isinstance(item, (Object, Collection))
        }

    @stage.setter
    def stage(self, stage: LayerState) -> None:
        self._staged, self._marks = [*stage], list(map(int, stage.values()))


class Record(Fields):
    ROLE: ClassVar[str]
    """The name of the property group."""
    FORMAT: ClassVar[int]
    """The version of this kind of record."""

    format = integer(low=1)

    def __init__(self, text: Text) -> None:
        self.text = text

    @classmethod
    def create(cls, name: str, **values: object) -> Self:
        # The leading dot hides it from Blender's lists.
        text = bpy.data.texts.new(f".{cls.ROLE} {name}")
        text.write("Prefab Pool keeps its data in the custom properties of this text.\n")
        text[cls.ROLE] = {"format": cls.FORMAT, **values}
        text.use_fake_user = True
        return cls(text)

    @classmethod
    def all(cls) -> list[Self]:
        found = [t for t in bpy.data.texts if datablocks.has(t, cls.ROLE) and t.library is None]
        for text in found:
            compat.drop_twin(text, cls.ROLE)
        return list(map(cls, found))

    @property
    def group(self) -> Group:
        """Looked up each time: a kept group would read freed memory after the record is gone."""
        found = datablocks.get(self.text, self.ROLE)
        return found if hasattr(found, "to_dict") else {}

    def check(self, what: str) -> None:
        """Raise if the record is of a later format, or if any field is wrong."""
        encoding.check_format(self.format, self.FORMAT, what)
        self.check_fields()

    def rows(self, table: Group) -> Iterator[tuple[int, object]]:
        for name, page in table.to_dict().items():
            for key, stored in page.items() if isinstance(page, dict) else [("", None)]:
                if not key.isdecimal() or _address(int(key)) != (name, key):
                    raise self.damaged(Message('"{}" is missing or wrong', name))
                yield int(key), stored


class Nested(Fields):
    """A group inside a record. Not to be kept: it would read freed memory after an undo."""

    def __init__(self, record: Fields, group: object) -> None:
        self._record, self.group = record, group if hasattr(group, "keys") else {}

    def damaged(self, cause: str) -> DamagedError:
        return self._record.damaged(cause)


def _address(number: int) -> tuple[str, str]:
    return str(number // _PAGE_SIZE), str(number)


def row(table: Group, number: int) -> Group:
    page, key = _address(number)
    return table[page][key]


def find_row(table: Group, number: int) -> Group | None:
    page, key = _address(number)
    return table[page].get(key) if hasattr(table.get(page), "keys") else None


def add_row(table: Group, number: int, stored: object) -> None:
    page, key = _address(number)
    if page not in table:
        table[page] = {}
    table[page][key] = stored


def remove_row(table: Group, number: int) -> None:
    page, key = _address(number)
    table.get(page, {}).pop(key, None)
    if not table.get(page):
        table.pop(page, None)
