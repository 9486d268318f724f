"""Change each writable property of an instance in turn, and see that the next life is fresh.

The walk is written apart from the add-on's, so that it does not share its blind spots.
"""

import re
from contextlib import suppress
from fnmatch import fnmatchcase

import bpy
import numpy as np
import pytest
from bpy.types import ID, Object
from helpers import ROOT, add
from rich_prefabs import OWNING, SHARING

import prefab_pool as pp

# Through an object these write to its data, which is shared unless the instance owns it.
THROUGH_TO_DATA = [
    "*.active_material",
    "MaterialSlot.material",
    "*.use_mesh_mirror_?",
    "VertexGroup*",
]
# A slot is part of the shared action. The other is a second view of UVs, and pinning through it
# crashes Blender 4.2.
NOT_ENTERED = ("ActionSlot", "MeshUVLoop")


def listed():
    """The patterns in the manual's table."""
    manual = (ROOT / "docs" / "offline-data.md").read_text("utf-8")
    section = manual.split("## What is not restored\n")[1].split("\n## ")[0]
    rows = [line.split("|")[2] for line in section.splitlines() if line.startswith("| ")]
    return re.findall("`(.+?)`", "".join(rows))


def all_blocks():
    lists = [p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION"]
    return {block for name in lists for block in getattr(bpy.data, name)}


def properties(struct):
    return [
        prop
        for prop in struct.bl_rna.properties
        if prop.identifier != "rna_type" and not getattr(prop, "is_deprecated", False)
    ]


def find(shot, path):
    """A struct is looked up anew each time, as even a read can make Blender move it."""
    struct = shot.parts[path[0]]
    for step in path[1:]:
        struct = struct[step] if isinstance(step, int) else getattr(struct, step)
    return struct


def walk(shot, path, shared, seen):
    """The path of each struct that a part owns. Of like items in a list, the ends will do."""
    struct = find(shot, path)
    if struct is None or struct.id_data in shared or (isinstance(struct, Object) and path[1:]):
        return
    identity = struct.bl_rna.identifier, repr(struct)
    # Internal attributes are second views of vertices, edges and faces.
    if identity in seen or identity[0] in NOT_ENTERED or getattr(struct, "is_internal", False):
        return
    seen.add(identity)
    yield path
    for prop in properties(struct):
        inner = (*path, prop.identifier)
        if prop.type == "POINTER" and (prop.is_readonly or isinstance(find(shot, inner), ID)):
            yield from walk(shot, inner, shared, seen)
        elif prop.type == "COLLECTION" and not prop.identifier.endswith("_selection"):
            # A list can have settings of its own, such as its active index.
            if prop.srna:
                yield from walk(shot, inner, shared, seen)
            last = {type(item): index for index, item in enumerate(find(shot, inner))}
            for index in sorted({0, *last.values()}) if last else ():
                yield from walk(shot, (*inner, index), shared, seen)


def read(struct, prop, shared):
    value = getattr(struct, prop.identifier)
    if isinstance(value, ID):
        return value.name if value in shared else value.id_type
    if prop.type == "POINTER":
        return value and getattr(value, "name", True)
    if isinstance(struct, ID) and prop.identifier == "name":
        return re.sub(r"\.\d+$", "", value)
    return np.array(value).tolist() if getattr(prop, "is_array", False) else value


def other_values(struct, prop, spares):
    """Values to try in turn, as a property can refuse one."""
    value = getattr(struct, prop.identifier)
    if prop.type == "POINTER":
        kind = getattr(bpy.types, prop.fixed_type.identifier)
        return [spare for spare in spares if isinstance(spare, kind) and spare != value][:3]
    if prop.type == "STRING":
        return ["Other", "Second"]
    if prop.type == "ENUM":
        names = [item.identifier for item in prop.enum_items]
        return [{name} for name in names] if prop.is_enum_flag else names
    value = np.array(value)
    if prop.type == "BOOLEAN":
        return [(~value).tolist()]
    step = 1 if prop.type == "INT" else 0.25
    return [(value + step).tolist(), (value - step).tolist()]


def change(struct, prop, spares, shared):
    before = read(struct, prop, shared)
    for value in other_values(struct, prop, spares):
        with suppress(AttributeError, TypeError, ValueError, RuntimeError):
            setattr(struct, prop.identifier, value)
        if read(struct, prop, shared) != before:
            return True
    return False


def is_swept(struct, prop, patterns):
    of_any_block = isinstance(struct, ID) and prop.identifier in ID.bl_rna.properties
    label = f"{'ID' if of_any_block else struct.bl_rna.identifier}.{prop.identifier}"
    if prop.is_readonly or prop.type == "COLLECTION":
        return False
    return not any(fnmatchcase(label, pattern) for pattern in patterns)


def make_spares():
    data = bpy.data
    spares = [
        data.actions.new("Spare"),
        data.collections.new("Spare"),
        data.images.new("Spare", 1, 1),
        data.materials.new("Spare"),
        data.textures.new("Spare", "CLOUDS"),
    ]
    return [*spares, add("Spare"), data.meshes["Spare"]]


@pytest.mark.parametrize("make", SHARING + OWNING)
def test_each_property_is_restored_or_listed(make, record_property):
    prefab, spares = make(), make_spares()
    patterns = listed() + (THROUGH_TO_DATA if make in SHARING else [])
    shared = all_blocks()
    pool = pp.get_pool("pool", prefab, copy_data=make in OWNING)
    fresh, shot = pool.spawn(), pool.spawn()
    paths = [path for name in fresh.parts for path in walk(fresh, (name,), shared, set())]
    types = {path: find(fresh, path).bl_rna for path in paths if path[1:]}
    leaks, changed = [], 0
    for path in paths:
        model = find(fresh, path)
        swept = [prop for prop in properties(model) if is_swept(model, prop, patterns)]
        wanted = {prop: read(model, prop, shared) for prop in swept}
        for prop in swept:
            kind = getattr(prop, "fixed_type", None)
            siblings = [find(shot, p) for p in types if p[0] == path[0] and types[p] == kind]
            siblings = [struct for struct in siblings if not isinstance(struct, ID)]
            if not change(find(shot, path), prop, spares + siblings, shared):
                continue
            changed += 1
            with pp.batch():
                shot.recycle()
                shot = pool.spawn()
            struct = find(shot, path)
            if wrong := [p.identifier for p in swept if read(struct, p, shared) != wanted[p]]:
                leaks.append(f"{prop.identifier} of {path} left {wrong}")
                bpy.data.batch_remove(shot.objects)
                shot = pool.spawn()
    record_property("changed", changed)
    assert leaks == []
    assert changed > 100
    # Replacing the instance each time would pass too.
    assert pool.stats.created < changed / 3
