"""The rows of a crowd: the points of a mesh, with an attribute for each column."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Mesh
from numpy.typing import ArrayLike, NDArray

from ..geometry.rows import Ints

FREE = -1
NEVER = 2**30

# For each type of attribute: its property, how many numbers that has, and their type.
LAYOUTS = {
    "BOOLEAN": ("value", 1, np.bool_),
    "INT": ("value", 1, np.int32),
    "FLOAT": ("value", 1, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
}


class Column(NamedTuple):
    name: str
    type: str
    default: ArrayLike = 0


LOCATION = Column("position", "FLOAT_VECTOR")
ROTATION = Column("rotation", "QUATERNION", (1, 0, 0, 0))
SCALE = Column("scale", "FLOAT_VECTOR", 1)
COLOR = Column("color", "FLOAT_COLOR", 1)
# Unique among the points. Motion blur tells members apart by it.
ID = Column("id", "INT")
# Which model it shows, or FREE.
MODEL = Column("pool_model", "INT", FREE)
# The number of the spawn that filled the row.
LIFE = Column("pool_life", "INT")
# The first frame on which it is gone.
END = Column("pool_end", "INT", NEVER)
# The frame at which its clip begins.
CLIP_START = Column("pool_clip_start", "INT")
# For a clip that plays once: its last frame, and how far from MODEL those are that hold its ends.
CLIP_END = Column("pool_clip_end", "INT")
BEFORE = Column("pool_model_before", "INT")
AFTER = Column("pool_model_after", "INT")
# Blender's own, for Edit Mode. Free rows are hidden there, so that no click selects them.
HIDDEN = Column(".hide_vert", "BOOLEAN")
SELECTED = Column(".select_vert", "BOOLEAN")
OF_EVERY_MEMBER = ROTATION, SCALE, ID, MODEL, LIFE

# The rest are for the lives of a take.
# The first frame on which it is seen.
FIRST = Column("pool_first", "INT")
# Under Time Stretching, how much more than one frame of its own passes for each of Scene Time.
HASTE = Column("pool_haste", "FLOAT")
# In units a frame, and a frame squared.
VELOCITY = Column("pool_velocity", "FLOAT_VECTOR")
GRAVITY = Column("pool_gravity", "FLOAT_VECTOR")
# Three angles, or the vector of a quaternion whose first number is in TURN_W. Keys interpolate
# these number by number, and so must the nodes.
TURN = Column("pool_turn", "FLOAT_VECTOR")
TURN_W = Column("pool_turn_w", "FLOAT")
# The row of the mesh of paths in which its samples begin, and 1 if it has one for each frame.
SAMPLE = Column("pool_sample", "INT")
STRIDE = Column("pool_stride", "INT")
# In the mesh of paths: how far from MODEL the model is that has the pose of that frame.
POSE = Column("pool_pose", "INT")


def odd(column: Column) -> Column:
    """Return the column for the second sample in each row of a mesh of paths.

    Nodes add in floats, which count exactly to 16.7 million. With two samples in a row, the largest
    take has fewer rows than that.
    """
    return column._replace(name=f"{column.name}_odd")


def are_row_numbers(ids: Ints) -> bool:
    return not len(ids) or bool(
        ids[0] == 0 and ids[-1] == len(ids) - 1 and (ids[1:] > ids[:-1]).all()
    )


def unused_ids(ids: Ints, count: int) -> Ints:
    """Return the `count` lowest numbers that are not among `ids`."""
    is_unused = np.ones(len(ids) + count, bool)
    is_unused[ids[ids < len(is_unused)]] = False
    return np.flatnonzero(is_unused)[:count]


class Points:
    """Whole columns are read and written at once, which costs little more than copying them."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    def __len__(self) -> int:
        return len(self.mesh.vertices)

    def _attribute(self, column: Column) -> Any:
        found = self.mesh.attributes.get(column.name)
        return (
            found if found and (found.data_type, found.domain) == (column.type, "POINT") else None
        )

    def has(self, column: Column) -> bool:
        return self._attribute(column) is not None

    def read(self, column: Column) -> NDArray[Any]:
        name, width, dtype = LAYOUTS[column.type]
        count = len(self.mesh.vertices)
        values: NDArray[Any] = np.empty((count, width) if width > 1 else count, dtype)
        if attribute := self._attribute(column):
            attribute.data.foreach_get(name, values.ravel())
        else:
            values[:] = column.default
        return values

    def write(self, column: Column, values: ArrayLike) -> None:
        name, _width, dtype = LAYOUTS[column.type]
        attribute = self._attribute(column)
        if attribute is None:
            attributes: Any = self.mesh.attributes
            if column.name in attributes:
                attributes.remove(attributes[column.name])
            attribute = attributes.new(column.name, column.type, "POINT")
        attribute.data.foreach_set(name, np.ascontiguousarray(values, dtype).ravel())
        self.mesh.update_tag()

    def put(self, column: Column, rows: Ints | slice, values: ArrayLike) -> None:
        whole = self.read(column)
        whole[rows] = values
        self.write(column, whole)

    def grow(self, count: int) -> None:
        """Add free rows."""
        models, ids, selected = self.read(MODEL), self.read(ID), self.read(SELECTED)
        self.mesh.vertices.add(count)
        # Blender selects new vertices.
        if selected.any():
            self.write(SELECTED, np.concatenate([selected, np.zeros(count, bool)]))
        elif attribute := self._attribute(SELECTED):
            self.mesh.attributes.remove(attribute)
        self.write(MODEL, np.concatenate([models, np.full(count, FREE)]))
        self.write(ID, np.concatenate([ids, unused_ids(ids, count)]))

    def hide_free(self, models: Ints) -> None:
        """Hide the rows that are free by that column."""
        if (is_free := models < 0).any() and (is_free > (hidden := self.read(HIDDEN))).any():
            self.write(HIDDEN, hidden | is_free)

    def models_in_use(self, count: int, models: Ints | None = None) -> set[int]:
        """Return which of that many models some member shows, at any time.

        :param models: That column, if the caller has read it.
        """
        models = self.read(MODEL) if models is None else models
        if count == 1:
            return {0} if models.max(initial=FREE) >= 0 else set()
        shown = [
            models,
            *((models + self.read(c))[models >= 0] for c in (BEFORE, AFTER) if self.has(c)),
        ]
        # Free rows land on the last flag.
        flags = np.zeros(count + 1, bool)
        for numbers in shown:
            flags[numbers.clip(FREE, count)] = True
        return set(np.flatnonzero(flags[:-1]).tolist())
