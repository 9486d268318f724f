"""Ways to replace part of a population in each step."""

import random
from collections import deque
from contextlib import nullcontext
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Object

import prefab_pool as pp

Parts = list[Object]


def five_parts() -> Parts:
    """A cube with four cubes on it, outside the scene."""
    bpy.ops.mesh.primitive_cube_add(size=0.4)
    cube = bpy.context.object
    mesh = cube.data
    bpy.data.objects.remove(cube)
    parts = [bpy.data.objects.new(f"Part {letter}", mesh) for letter in "ABCDE"]
    for number, part in enumerate(parts[1:]):
        part.parent, part.location = parts[0], (number / 4, 0, 0.4)
    return parts


def shelve(parts: Parts) -> Parts:
    """Take objects out of the scene."""
    for part in parts:
        for collection in part.users_collection:
            collection.objects.unlink(part)
    return parts


def gather(parts: Parts) -> Collection:
    collection = bpy.data.collections.new("Parts")
    for part in parts:
        collection.objects.link(part)
    return collection


def copy_hierarchy(parts: Parts, collection: Collection | None = None) -> Parts:
    """What a careful script without a pool does."""
    twins = {part: part.copy() for part in parts}
    link = (collection or bpy.context.scene.collection).objects.link
    for part, twin in twins.items():
        if part.parent:
            twin.parent = twins[part.parent]
            twin.matrix_parent_inverse = part.matrix_parent_inverse
        for modifier in twin.modifiers:
            if modifier.type == "ARMATURE":
                modifier.object = twins[modifier.object]
        link(twin)
    return list(twins.values())


class Method:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.live = deque()
        self.serial = 0

    def place(self) -> tuple[float, float, float]:
        self.serial += 1
        return self.serial % 37 - 18.0, self.serial // 37 % 41 - 20.0, self.serial % 3

    def oldest(self, count: int) -> list[Any]:
        return [self.live.popleft() for _ in range(count)]

    def fill(self, count: int) -> None:
        self.step(0, count)

    def step(self, leaving: int, arriving: int) -> None:
        raise NotImplementedError


class Baseline(Method):
    """copy() and batch_remove."""

    def remove(self, objects: Parts) -> None:
        bpy.data.batch_remove(objects)

    def add(self) -> Parts:
        return copy_hierarchy(self.parts)

    def step(self, leaving: int, arriving: int) -> None:
        if leaving:
            self.remove([obj for objects in self.oldest(leaving) for obj in objects])
        for _ in range(arriving):
            self.live.append(self.add())
            self.live[-1][0].location = self.place()


class RemoveEach(Baseline):
    def remove(self, objects: Parts) -> None:
        for obj in objects:
            bpy.data.objects.remove(obj)


class Operators(Baseline):
    def select(self, objects: Parts) -> None:
        bpy.ops.object.select_all(action="DESELECT")
        for obj in objects:
            obj.select_set(True)

    def remove(self, objects: Parts) -> None:
        self.select(objects)
        bpy.ops.object.delete()

    def add(self) -> Parts:
        if not self.live:
            return super().add()
        self.select(self.live[-1])
        bpy.ops.object.duplicate()
        return sorted(bpy.context.selected_objects, key=lambda obj: obj.parent is not None)


class Limit(Baseline):
    """Only moves the roots."""

    def fill(self, count: int) -> None:
        super().step(0, count)

    def step(self, leaving: int, arriving: int) -> None:
        for objects in self.oldest(leaving):
            objects[0].location = self.place()
            self.live.append(objects)


class Empties(Baseline):
    """Collection-instance empties that are made and deleted. They have no parts of their own."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.collection = gather(parts)

    def add(self) -> Parts:
        empty = bpy.data.objects.new("Instance", None)
        empty.instance_type, empty.instance_collection = "COLLECTION", self.collection
        bpy.context.scene.collection.objects.link(empty)
        return [empty]


class Plain(Method):
    block = nullcontext
    warm = False

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.pool = pp.get_pool("benchmark", parts[0], warm=self.warm)

    def fill(self, count: int) -> None:
        with pp.batch():
            self.step(0, count)

    def step(self, leaving: int, arriving: int) -> None:
        with self.block():
            for instance in self.oldest(leaving):
                pp.recycle(instance)
            for _ in range(arriving):
                self.live.append(self.pool.spawn(location=self.place()))


class Batch(Plain):
    block = staticmethod(pp.batch)


class Interleaved(Batch):
    def step(self, leaving: int, arriving: int) -> None:
        with pp.batch():
            for number in range(arriving):
                if number < leaving:
                    pp.recycle(self.live.popleft())
                self.live.append(self.pool.spawn(location=self.place(), **self.options()))

    def options(self) -> dict[str, Any]:
        return {}


class Warm(Batch):
    warm = True

    def fill(self, count: int) -> None:
        self.pool.prewarm(count + count * 3 // 20)
        super().fill(count)


class WarmInAnyOrder(Warm):
    """The natural loop: plain calls, with recycles and spawns shuffled."""

    def step(self, leaving: int, arriving: int) -> None:
        calls = [True] * leaving + [False] * arriving
        for is_recycle in random.Random(self.serial).sample(calls, len(calls)):
            if is_recycle:
                self.live.popleft().recycle()
            else:
                self.live.append(self.pool.spawn(self.place()))


class Points(Method):
    """What a crowd and bare Geometry Nodes share: the same arrays for each step."""

    def fill(self, count: int) -> None:
        generator = np.random.default_rng(1)
        self.arrays = generator.uniform(0.5, 50, (3, count, 3)).astype(np.float32)
        self.live, self.first = range(count), 0
        self.start(*self.arrays)

    def step(self, leaving: int, arriving: int) -> None:
        rows = slice(self.first, self.first + leaving)
        self.first = (self.first + leaving) % len(self.live)
        self.replace(rows, *self.arrays[:, self.first : self.first + leaving])


class Crowd(Points):
    def start(self, *arrays: np.ndarray) -> None:
        self.crowd = pp.get_pool("benchmark", self.parts[0]).crowd()
        self.ids = self.crowd.spawn(*arrays)

    def replace(self, rows: slice, *arrays: np.ndarray) -> None:
        with pp.batch():
            self.crowd.recycle(self.ids[rows])
            self.ids[rows] = self.crowd.spawn(*arrays)


class BareNodes(Points):
    """Instance on Points, with no ids, no checks and no clocks."""

    NAMES = "position", "rotation", "scale"

    def start(self, *arrays: np.ndarray) -> None:
        self.columns = [array.copy() for array in arrays]
        self.mesh = bpy.data.meshes.new("Points")
        self.mesh.vertices.add(len(self.live))
        tree = bpy.data.node_groups.new("Bare", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        new, link = tree.nodes.new, tree.links.new
        source, instancer = new("GeometryNodeCollectionInfo"), new("GeometryNodeInstanceOnPoints")
        source.inputs["Collection"].default_value = gather(self.parts)
        link(new("NodeGroupInput").outputs[0], instancer.inputs["Points"])
        link(source.outputs[0], instancer.inputs["Instance"])
        link(instancer.outputs[0], new("NodeGroupOutput").inputs[0])
        for name in self.NAMES[1:]:
            self.mesh.attributes.new(name, "FLOAT_VECTOR", "POINT")
            reader = new("GeometryNodeInputNamedAttribute")
            reader.data_type, reader.inputs["Name"].default_value = "FLOAT_VECTOR", name
            link(reader.outputs["Attribute"], instancer.inputs[name.title()])
        obj = bpy.data.objects.new("Points", self.mesh)
        obj.modifiers.new("Bare", "NODES").node_group = tree
        bpy.context.scene.collection.objects.link(obj)
        self.replace(slice(None), *arrays)

    def replace(self, rows: slice, *arrays: np.ndarray) -> None:
        for name, column, values in zip(self.NAMES, self.columns, arrays, strict=True):
            column[rows] = values
            self.mesh.attributes[name].data.foreach_set("vector", column.ravel())
        self.mesh.update_tag()
