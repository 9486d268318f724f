"""Capturing and restoring any struct through Blender's description of it.

A captured struct is a dict of its settings, with its type under "rna_type". Nested structs are
dicts, collections are lists and arrays are tuples. The walk never crosses into another data-block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any, cast

from bpy.types import ID, FloatProperty, PointerProperty, Property, Struct, bpy_struct
from mathutils import Matrix

from ..blender import compat
from ..errors import CannotRestoreError
from . import idprops, values
from .extras import EXTRAS, Extra

Tree = dict[str, Any]

_SKIPPED = frozenset(
    # Bookkeeping of data-blocks, and what has an aspect of its own.
    "rna_type animation_data asset_data library_weak_reference override_library preview "
    "is_runtime_data tag use_extra_user use_fake_user "
    # State of the interface, and results of evaluation.
    "is_active is_valid show_expanded texspace_location texspace_size "
    # Ways back up, or across to a sibling.
    "bone child children node paired_output reference_key "
    "bbone_custom_handle_start bbone_custom_handle_end "
    # Second views of a value that is captured already.
    "edit_format matrix matrix_basis".split()
)
_SKIPPED_PREFIXES = ("active", "select", "open_", "bl_")
_SKIPPED_IN = {
    "Armature": {"collections"},
    "Bone": {"parent", "collections"},
    "BoneCollection": {"bones", "is_expanded"},
    "Camera": {"angle", "angle_x", "angle_y"},
    "ClothModifier": {"solver_result"},
    "FCurve": {"color", "color_mode", "hide", "lock"},
    "NlaStrip": {"frame_start", "frame_end", "frame_start_ui", "frame_end_ui"},
    "NodesModifier": {"properties"},
    "ParticleSettings": {"trail_count"},
    "PoseBone": {"parent", "motion_path"},
}
# Read-only, but a difference means that the struct cannot be restored.
_WITNESSES = frozenset({"is_bound", "is_bind", "is_edited", "has_motion_paths"})
# A stored value of these could not be put back, or would not fit the mesh as it is now.
_FOLLOWING = _WITNESSES | {"[indices]"}

# The collections that the walk enters, by the type of their items. Any other is bulk geometry
# or a cache. The second set cannot lead to a data-block.
_LINKING_ITEMS = frozenset(
    "Bone CameraBackgroundImage Constraint ConstraintTarget ConstraintTargetBone DriverTarget "
    "DriverVariable DynamicPaintSurface GPencilLayer GreasePencilLayer NlaStrip Node "
    "NodeSocket ParticleSettingsTextureSlot ParticleTarget UVProjector".split()
)
_PLAIN_ITEMS = frozenset(
    "BezierSplinePoint BoneCollection ColorRampElement CurveMap CurveMapPoint CurveProfilePoint "
    "FCurve FModifier Keyframe LatticePoint MetaElement ShapeKey Spline SplinePoint TextBox "
    "TextCharacterFormat".split()
)
_ZEROS = {"BOOLEAN": False, "INT": 0, "FLOAT": 0.0, "STRING": ""}


class Schema:
    """The properties of one struct type that are worth capturing, sorted by how they are read."""

    def __init__(self, description: Struct, only: Iterable[str] | None = None) -> None:
        self.name: str = description.identifier
        self.scalars: list[str] = []
        self.zeros: Tree = {}
        self.pointers: list[str] = []
        self.arrays: list[str] = []
        self.matrices: list[str] = []
        self.structs: list[str] = []
        self.block_lists: list[str] = []
        self.linking_lists: list[str] = []
        self.plain_lists: list[str] = []
        known = description.properties
        if only is None:
            wanted = [prop for prop in known if self._is_setting(prop, description)]
        else:
            wanted = [known[name] for name in only if name in known]
        for prop in wanted:
            self._sort(prop)
        self.lists = self.linking_lists + self.plain_lists
        self.read_scalars = _reader(self.scalars)
        self.read_arrays = _reader(self.arrays)
        self.extras = _EXTRAS.get(self.name, {}) if only is None else {}

    def _is_setting(self, prop: Property, description: Struct) -> bool:
        name = prop.identifier
        return not (
            prop.is_runtime
            or compat.is_deprecated(prop)
            or name in _SKIPPED
            or (name.startswith(_SKIPPED_PREFIXES) and self.name != "ThemeBoneColorSet")
            or name in _SKIPPED_IN.get(self.name, ())
            or (name == "name" and _is_block(description))
        )

    def _sort(self, prop: Property) -> None:
        name = prop.identifier
        if prop.type == "COLLECTION":
            item = target(prop).identifier
            if item == "Material":
                self.block_lists.append(name)
            elif item in _LINKING_ITEMS:
                self.linking_lists.append(name)
            elif item in _PLAIN_ITEMS:
                self.plain_lists.append(name)
        elif prop.type == "POINTER" and not _is_block(target(prop)):
            if prop.is_readonly:
                self.structs.append(name)
        elif prop.is_readonly and name not in _WITNESSES:
            return
        elif getattr(prop, "is_array", False):
            nested = cast(FloatProperty, prop).array_dimensions[1] or prop.subtype == "MATRIX"
            (self.matrices if nested else self.arrays).append(name)
        else:
            self.scalars.append(name)
            self.zeros[name] = _ZEROS.get(prop.type)
            if prop.type == "POINTER":
                self.pointers.append(name)


def describe(struct: bpy_struct | type[bpy_struct]) -> Struct:
    return cast(Struct, struct.bl_rna)


def target(prop: Property) -> Struct:
    """The type that a pointer or a collection holds."""
    return cast(Struct, cast(PointerProperty, prop).fixed_type)


def _is_block(description: Struct | None) -> bool:
    return description is not None and (
        description.identifier == "ID" or _is_block(description.base)
    )


def _reader(names: list[str]) -> Callable[[bpy_struct], tuple[Any, ...]]:
    if len(names) > 1:
        return attrgetter(*names)
    return lambda struct: (getattr(struct, names[0]),) if names else ()


_schema_of: Callable[[type], Schema] = cache(lambda struct_type: Schema(describe(struct_type)))


def rows(matrix: Any) -> tuple[tuple[float, ...], ...]:
    return tuple([row[:] for row in matrix])


def capture(struct: bpy_struct, schema: Schema | None = None) -> Tree:
    schema = schema or _schema_of(type(struct))
    tree: Tree = dict(zip(schema.scalars, schema.read_scalars(struct), strict=True))
    tree["rna_type"] = schema.name
    for name in schema.arrays:
        tree[name] = getattr(struct, name)[:]
    for name in schema.matrices:
        tree[name] = rows(getattr(struct, name))
    for name in schema.structs:
        inner = getattr(struct, name)
        tree[name] = None if inner is None else capture(inner)
    for name in schema.block_lists:
        tree[name] = tuple(getattr(struct, name))
    for name in schema.lists:
        # Iterating costs more than asking, even over nothing.
        items = getattr(struct, name)
        tree[name] = capture_list(items) if items else []
    for name, extra in schema.extras.items():
        tree[name] = extra.read(struct)
    return tree


def blank(schema: Schema, **settings: object) -> Tree:
    """The tree of a struct that has `settings`, and is otherwise zero, off or empty."""
    tree: Tree = {name: settings.get(name, schema.zeros[name]) for name in schema.scalars}
    return tree | {name: [] for name in schema.lists} | {"rna_type": schema.name}


def capture_list(items: Iterable[bpy_struct | None]) -> list[Any]:
    return [None if item is None else capture(item) for item in items]


def restore(struct: bpy_struct | None, tree: Tree | None, schema: Schema | None = None) -> None:
    """Write what differs. One write can undo another, so the caller compares afterwards."""
    if struct is None and tree is None:
        return
    if struct is None or tree is None:
        raise CannotRestoreError("a group of settings was added or removed")
    schema = schema or _schema_of(type(struct))
    if schema.name != tree["rna_type"]:
        raise CannotRestoreError(f"a {tree['rna_type']} became a {schema.name}")
    for name in schema.scalars:
        if name in tree and getattr(struct, name) != tree[name]:
            _write(struct, name, tree[name])
    for name in schema.arrays:
        if name in tree and getattr(struct, name)[:] != tree[name]:
            _write(struct, name, tree[name])
    for name in schema.matrices:
        current = getattr(struct, name)
        if name in tree and rows(current) != tree[name]:
            _write(struct, name, Matrix(tree[name]) if isinstance(current, Matrix) else tree[name])
    for name in schema.structs:
        if name in tree:
            restore(getattr(struct, name), tree[name])
    for name in schema.block_lists:
        _restore_blocks(getattr(struct, name), tree.get(name, ()))
    for name in schema.lists:
        if name in tree:
            restore_list(getattr(struct, name), tree[name])
    for name, extra in schema.extras.items():
        if name in tree and extra.read(struct) != tree[name]:
            extra.write(struct, tree[name])
            struct.id_data.update_tag()


def restore_list(items: Any, trees: Sequence[Tree | None]) -> None:
    if len(items) != len(trees):
        raise CannotRestoreError("an item was added to a list, or removed")
    for item, tree in zip(items, trees, strict=True):
        if item is not None and tree and "name" in tree and item.name != tree["name"]:
            raise CannotRestoreError(f'"{item.name}" stands in the place of "{tree["name"]}"')
        restore(item, tree)


def _restore_blocks(items: Any, blocks: tuple[ID | None, ...]) -> None:
    while len(items) > len(blocks):
        items.pop()
    for index, block in enumerate(blocks):
        if index == len(items):
            items.append(block)
        elif items[index] != block:
            items[index] = block


def _write(struct: bpy_struct, name: str, value: object) -> None:
    # Some settings are locked or limited by others. The comparison afterwards notices.
    with suppress(AttributeError, TypeError, ValueError, RuntimeError):
        setattr(struct, name, value)


# The socket structs of a Geometry Nodes modifier are made for its node group and freed when the
# group changes, so their schemas are not cached.
def _socket_schema(socket: bpy_struct) -> Schema:
    return Schema(describe(socket), ("type", "value", "attribute_name", "layer_name"))


def _capture_inputs(modifier: bpy_struct) -> Tree:
    sockets = compat.node_inputs(modifier)
    if sockets is None:
        return {"rna_type": "properties", **idprops.capture(modifier)}
    trees = {name: capture(socket, _socket_schema(socket)) for name, socket in sockets.items()}
    return {"rna_type": "sockets", **trees}


def _restore_inputs(modifier: bpy_struct, tree: Tree) -> None:
    sockets = compat.node_inputs(modifier)
    if sockets is None:
        for name, (_kind, value) in ((key, tree[key]) for key in tree.keys() - {"rna_type"}):
            # In place, because Blender knows an input's type from the property.
            if isinstance(value, tuple):
                modifier[name][:] = value
            else:
                modifier[name] = value
    else:
        for name, socket in sockets.items():
            restore(socket, tree.get(name), _socket_schema(socket))


_EXTRAS = EXTRAS | {"NodesModifier": {"[inputs]": Extra(_capture_inputs, _restore_inputs)}}


def blocks(struct: bpy_struct) -> Iterator[ID]:
    """The data-blocks that `capture` would hold, without the cost of the other settings."""
    schema = _schema_of(type(struct))
    for name in schema.pointers:
        if (block := getattr(struct, name)) is not None:
            yield block
    for name in schema.block_lists:
        yield from filter(None, getattr(struct, name))
    inner = [getattr(struct, name) for name in schema.structs]
    for name in schema.linking_lists:
        inner.extend(getattr(struct, name))
    for item in inner:
        if item is not None:
            yield from blocks(item)
    if "[custom]" in schema.extras:
        yield from values.blocks(idprops.capture(struct))


def adapt(stored: Any, current: Any) -> Any:
    """The settings of `stored` in the shape of `current`.

    The shapes differ where the prefab gained a modifier, or Blender a setting, since the snapshot.
    """
    if _type_of(current) or _type_of(stored):
        if _type_of(stored) != _type_of(current):
            return current
        return current | {
            key: adapt(stored[key], current[key]) for key in (current.keys() & stored) - _FOLLOWING
        }
    if isinstance(current, list):
        return _adapt_list(stored, current) if isinstance(stored, list) else current
    if isinstance(current, dict):
        # Custom properties. One that was added since is kept, like a new modifier.
        return current | stored if isinstance(stored, dict) else current
    if isinstance(current, (bool, int, float, str, tuple)):
        return stored if type(stored) is type(current) else current
    return stored


def _adapt_list(stored: list[Tree], current: list[Tree]) -> list[Tree]:
    if all(_type_of(tree) and "name" in tree for tree in current):
        by_name = {tree.get("name"): tree for tree in stored if _type_of(tree)}
        if len(by_name) == len(stored):
            return [adapt(by_name.get(tree["name"], tree), tree) for tree in current]
    return list(map(adapt, stored, current)) if len(stored) == len(current) else current


def _type_of(value: object) -> str | None:
    name = value.get("rna_type") if isinstance(value, dict) else None
    return name if isinstance(name, str) else None
