"""Crowds, takes, updates, undo and redo, checked against a plain list of what should be seen.

test_random_walk.py runs a few seeded sessions. For a longer search, with freed memory poisoned:

    MALLOC_PERTURB_=165 python tests/crowd_machine.py STEPS [FIRST_SEED]
"""

import copy
import itertools
import random
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy
import numpy as np
from helpers import add, linear, put_aside, reopen, select
from machine import main

import prefab_pool as pp
from prefab_pool.pool.lifecycle import undo

RULES = {}
# Blender keeps 32.
UNDO_STEPS = 25


def rule(weight):
    return lambda method: RULES.setdefault(method, weight) and method


@dataclass
class Life:
    """A hopper that stands at an x of its own, and rises by one on each of 8 frames."""

    x: int
    start: int = 1
    loop: bool = False
    first: float = -np.inf
    end: float = np.inf

    def height(self, frame):
        age = frame - self.start
        return age % 8 if self.loop else min(max(age, 0), 8)


@dataclass
class Model:
    members: dict[str, dict[int, Life]] = field(default_factory=lambda: {"a": {}, "b": {}})
    instances: list[Life] = field(default_factory=list)
    recorded: list[Life] = field(default_factory=list)
    baked: list[Life] = field(default_factory=list)
    duplicates: list[tuple[Life, int]] = field(default_factory=list)
    """The members of the user's copies, each with the y that it keeps."""
    y: int = 0
    """Where the prefab has its body, which each update changes."""
    y_of_object_bake: int | None = None
    frame: int = 1

    def seen(self):
        members = [life for crowd in self.members.values() for life in crowd.values()]
        baked_y = self.y if self.y_of_object_bake is None else self.y_of_object_bake
        found = [(life, self.y) for life in members + self.instances] + self.duplicates
        found += [(life, baked_y) for life in self.baked]
        return sorted(
            (life.x, y, life.height(self.frame))
            for life, y in found
            if life.first <= self.frame < life.end
        )


class Session:
    def __init__(self, seed):
        self.random = random.Random(seed)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        root = add("Hopper", None)
        linear(add("Body", parent=root), "location", (1, (0, 0, 0)), (9, (0, 0, 8)))
        put_aside(root, *root.children)
        pp.get_pool("hopper", root, warm=self.random.random() < 0.3)
        self.model, self.log, self.numbers = Model(), [], itertools.count()
        self.stale = {"a": [], "b": []}
        # Each click has its undo step. The other sessions are scripts that leave some out.
        self.uses_buttons = seed % 3 != 0
        self.start_history()

    pool = property(lambda self: pp.get_pool("hopper"))

    def step(self):
        (method,) = self.random.choices(list(RULES), list(RULES.values()))
        self.log.append(method.__name__)
        if method.__code__.co_argcount == 1:
            method(self)
        elif members := self.model.members[name := self.random.choice("ab")]:
            ids = self.random.sample(sorted(members), self.random.randint(1, len(members)))
            method(self, self.pool.crowd(name), members, ids)
            self.stale[name] += set(ids) - set(members)
        else:
            self.log[-1] = "spawn_members"
            self.spawn_members()
        self.agrees_with_the_model()
        if method.__name__ not in ("undo", "redo") and (
            self.uses_buttons or self.random.random() < 0.8
        ):
            self.push()

    def start_history(self):
        bpy.ops.ed.undo_push()
        self.past, self.future = [], []
        self.push()

    def push(self):
        bpy.ops.ed.undo_push()
        if self.uses_buttons:
            # As after an operator, so that undo keeps the data-blocks that did not change.
            undo._history.is_behind = False
        self.past, self.future = [*self.past[-UNDO_STEPS:], copy.deepcopy(self.model)], []

    def new_life(self, frame, in_take=False):
        """Return a life, and the options that spawn it on that frame."""
        life, options = Life(3 * next(self.numbers), frame if in_take else 1), {}
        if self.random.random() < 0.8:
            options = {"phase": self.random.randrange(11), "loop": self.random.random() < 0.6}
            life.start, life.loop = frame - options["phase"], options["loop"]
        if not in_take and self.random.random() < 0.3:
            options["frames"] = self.random.randint(1, 9)
            life.end = frame + options["frames"]
        if self.random.random() < 0.2:
            options["color"] = 1, 0, 0
        return life, options

    @rule(8)
    def spawn_members(self):
        name, (life, options) = self.random.choice("ab"), self.new_life(self.model.frame)
        count = self.random.randint(1, 4)
        lives = [replace(life, x=3 * next(self.numbers)) for _ in range(count)]
        ids = self.pool.crowd(name).spawn([(each.x, 0, 0) for each in lives], **options)
        self.model.members[name] |= zip(ids.tolist(), lives, strict=True)

    @rule(4)
    def spawn_instance(self):
        life, options = self.new_life(self.model.frame)
        self.pool.spawn((life.x, 0, 0), **options)
        self.model.instances.append(life)

    @rule(3)
    def recycle_instance(self):
        if self.model.instances:
            self.pool.instances[0].recycle()
            del self.model.instances[0]

    @rule(5)
    def recycle(self, crowd, members, ids):
        with pp.batch():
            crowd.recycle(ids)
            for member in ids:
                del members[member]
            if self.random.random() < 0.5:
                self.spawn_members()

    @rule(2)
    def move(self, crowd, members, ids):
        for member in ids:
            members[member].x = 3 * next(self.numbers)
        crowd.move(ids, [(members[member].x, 0, 0) for member in ids])

    @rule(3)
    def play(self, crowd, members, ids):
        phase, loop = self.random.randrange(11), self.random.random() < 0.5
        crowd.play(ids, None, phase=phase, loop=loop)
        for member in ids:
            members[member].start, members[member].loop = self.model.frame - phase, loop

    @rule(3)
    def promote(self, crowd, members, ids):
        crowd.promote(ids[0])
        self.model.instances.append(members.pop(ids[0]))

    @rule(4)
    def demote(self):
        if self.model.instances:
            name, number = (
                self.random.choice("ab"),
                self.random.randrange(len(self.model.instances)),
            )
            member = self.pool.crowd(name).demote(self.pool.instances[number])
            self.model.members[name][member] = self.model.instances.pop(number)

    @rule(1.5)
    def clear_or_delete(self, crowd, members, _ids):
        members.clear()
        select(crowd.object)
        how = crowd.clear, bpy.ops.object.delete, lambda: bpy.data.objects.remove(crowd.object)
        self.random.choice(how)()

    @rule(1)
    def duplicate(self, crowd, members, _ids):
        select(crowd.object)
        bpy.ops.object.duplicate()
        self.model.duplicates += [(replace(life), self.model.y) for life in members.values()]

    @rule(3)
    def delete_and_sort_points(self, crowd, members, ids):
        # It exists only once bpy is imported.
        import bmesh

        x = members.pop(ids[0]).x
        select(crowd.object)
        bpy.ops.object.mode_set(mode="EDIT")
        mesh = bmesh.from_edit_mesh(crowd.object.data)
        shown = [vertex for vertex in mesh.verts if not vertex.hide]
        assert sorted(v.co.x for v in shown) == sorted([x, *(m.x for m in members.values())])
        mesh.verts.remove(next(vertex for vertex in shown if vertex.co.x == x))
        order = self.random.sample(list(mesh.verts), len(mesh.verts))
        mesh.verts.sort(key=order.index)
        bpy.ops.object.mode_set(mode="OBJECT")

    @rule(2)
    def rename(self):
        data = bpy.data
        blocks = [*data.collections, *data.objects, *data.node_groups, *data.meshes]
        for block in self.random.sample(blocks, 3):
            block.name = f"{self.random.randrange(1000):04} Mine"

    @rule(4)
    def record(self):
        first, frames = self.random.randint(1, 20), self.random.randint(1, 15)
        life, options = self.new_life(first, in_take=True)
        pp.Take("shot").spawn(self.pool, first, frames, location=(life.x, 0, 0), **options)
        self.model.recorded.append(replace(life, first=first, end=first + frames))

    @rule(3)
    def bake(self):
        if model := self.model.recorded and self.model:
            pp.Take("shot").bake(crowd=(as_crowd := self.random.random() < 0.6))
            model.baked, model.y_of_object_bake = [*model.recorded], None if as_crowd else model.y

    @rule(1)
    def clear_take(self):
        pp.Take("shot").clear()
        self.model.recorded, self.model.baked = [], []

    @rule(2)
    def update(self):
        self.model.y += 1
        self.pool.prefab.children[0].delta_location.y = self.model.y
        pp.generate_offline_data(self.pool.prefab)
        self.pool.update_instances()

    @rule(1)
    def trim(self):
        self.pool.trim()

    @rule(7)
    def set_frame(self):
        model = self.model
        model.frame = self.random.randint(1, 24)
        bpy.context.scene.frame_set(model.frame)
        model.instances = [life for life in model.instances if life.end > model.frame]
        for name, crowd in model.members.items():
            model.members[name] = {i: life for i, life in crowd.items() if life.end > model.frame}

    def travel(self, operator, source, target):
        operator()
        target.append(source.pop())
        self.model, self.stale = copy.deepcopy(self.past[-1]), {"a": [], "b": []}

    @rule(7)
    def undo(self):
        for _ in range(min(self.random.randint(1, 3), len(self.past) - 1)):
            self.travel(bpy.ops.ed.undo, self.past, self.future)

    @rule(6)
    def redo(self):
        for _ in range(min(self.random.randint(1, 3), len(self.future))):
            self.travel(bpy.ops.ed.redo, self.future, self.past)

    @rule(0.5)
    def save_and_reopen(self):
        with tempfile.TemporaryDirectory() as folder:
            reopen(Path(folder))
        self.start_history()

    def agrees_with_the_model(self):
        seen = sorted(
            tuple(round(number, 2) for number in item.matrix_world.translation)
            for item in bpy.context.evaluated_depsgraph_get().object_instances
            if item.object.type == "MESH" and len(item.object.data.polygons)
        )
        expected = self.model.seen()
        assert seen == expected, (set(seen) - set(expected), set(expected) - set(seen))
        crowds = {crowd.name: crowd for crowd in self.pool.crowds}
        for name, members in self.model.members.items():
            if members or name in crowds:
                crowd, ids = crowds[name], sorted(members)
                assert crowd.ids.tolist() == ids
                assert crowd.matrices(ids)[:, 0, 3].tolist() == [members[i].x for i in ids]
                assert not crowd.alive(self.stale[name]).any()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]), kind=Session)
