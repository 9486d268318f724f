"""Aspects that are flat lists of properties, and reading many of them in one call."""

from functools import cache
from operator import attrgetter, itemgetter

from bpy.types import Object
from mathutils import Matrix

from .. import rna
from .base import ALWAYS, Builtin, Check

_whole = itemgetter(slice(None))


class Fields(Builtin[rna.Tree]):
    """An aspect that is a list of an object's own properties, in the order of writing."""

    def __init__(self, name: str, fields: str, *, stored: bool = True) -> None:
        self.name, self.stored = name, stored
        self.schema = rna.Schema(rna.describe(Object), fields.split())

    def capture(self, obj: Object) -> rna.Tree:
        return rna.capture(obj, self.schema)

    def restore(self, obj: Object, value: rna.Tree) -> None:
        rna.restore(obj, value, self.schema)

    def check(self, value: rna.Tree) -> Check:
        schema = self.schema
        if schema.structs or {*schema.scalars, *schema.arrays, *schema.matrices} - value.keys():
            return super().check(value)
        read_scalars, read_arrays = schema.read_scalars, schema.read_arrays
        scalars = tuple(value[name] for name in schema.scalars)
        arrays = [value[name] for name in schema.arrays]
        matrices = [(name, Matrix(value[name])) for name in schema.matrices]

        def check(obj: Object) -> bool:
            for name, matrix in matrices:
                if getattr(obj, name) != matrix:
                    return False
            return read_scalars(obj) == scalars and [*map(_whole, read_arrays(obj))] == arrays

        return check

    def prefab_check(self, value: rna.Tree) -> Check:
        if not self.stored or self.schema.structs or value is None:
            return self.check(value)
        # The snapshot has the values. Only what points outside the prefab follows it.
        if not (names := self.schema.pointers):
            return ALWAYS
        read, wanted = attrgetter(*names), itemgetter(*names)(value)
        return lambda obj: read(obj) == wanted


class Group(Builtin[rna.Tree]):
    """An aspect that is one of an object's flat groups of settings, such as its light linking."""

    def __init__(self, path: str) -> None:
        self.name = path
        self._find = attrgetter(path)
        description = rna.describe(Object)
        for step in path.split("."):
            description = rna.target(description.properties[step])
        self._schema = rna.Schema(description)

    def capture(self, obj: Object) -> rna.Tree:
        return rna.capture(self._find(obj), self._schema)

    def restore(self, obj: Object, value: rna.Tree) -> None:
        rna.restore(self._find(obj), value, self._schema)

    def check(self, value: rna.Tree) -> Check:
        if set(self._schema.scalars) - value.keys():
            return super().check(value)
        find, names = self._find, self._schema.scalars
        read, wanted = attrgetter(*names), itemgetter(*names)(value)
        return lambda obj: read(find(obj)) == wanted

    def prefab_check(self, value: rna.Tree) -> Check:
        return self.check(value) if self._schema.pointers else ALWAYS


@cache
def fused(aspects: tuple[Fields, ...]) -> Fields:
    """One aspect for the properties of several, which is quicker to check than they are."""
    schemas = [aspect.schema for aspect in aspects]
    return Fields("settings", " ".join(n for s in schemas for n in (*s.scalars, *s.arrays)))
