"""A model of two pools in two scenes, checked against the real ones over seeded random sessions.

test_survival.py runs a few. For a longer search: python tests/machine.py STEPS [FIRST_SEED]
"""

import contextlib
import copy
import itertools
import os
import random
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import bpy
from helpers import (
    add,
    add_rigid_body,
    assert_same,
    geometry,
    key,
    make_ship,
    reopen,
    select,
    shape,
    visible,
)

import prefab_pool as pp

SESSION_LENGTH = 100
RULES = {}


def rule(weight):
    return lambda method: RULES.setdefault(method, weight) and method


@dataclass
class Life:
    scene: str
    seconds: bool = False
    frame: int | None = None
    children: list[str] = field(default_factory=list)
    watchers: list[str] = field(default_factory=list)


@dataclass
class Model:
    live: dict[str, list[Life]]
    """For each pool, the oldest first."""
    mine: dict[str, str]
    """The scene of each of the user's objects."""
    scene: str = "Scene"


class Session:
    def __init__(self, seed):
        self.random = random.Random(seed)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.data.scenes.new("Second")
        warm, batched = (self.random.random() < 0.5 for _ in range(2))
        self.block = pp.batch if batched else contextlib.nullcontext
        crate = add_rigid_body(add("Crate", location=(0, 9, 0)))
        pp.get_pool("ship", make_ship(), warm=warm)
        pp.get_pool("crate", crate, warm=warm, extra_children="DETACH")
        self.fresh = geometry([bpy.data.objects[name] for name in ("Fin", "Hull", "Tip")])
        mine = dict.fromkeys(("Hull", "Fin", "Tip", "Crate"), "Scene")
        self.model = Model({"ship": [], "crate": []}, mine)
        self.ended, self.history, self.log = [], [], []
        self.numbers = itertools.count()

    def step(self):
        (method,) = self.random.choices(list(RULES), list(RULES.values()))
        self.log.append(method.__name__)
        if method.__code__.co_argcount < 3:
            method(self)
        else:
            # One of the current scene's if the rule's argument is called `here`.
            anywhere = method.__code__.co_varnames[1] != "here"
            lives = [(name, life) for name, lives in self.model.live.items() for life in lives]
            lives = [pair for pair in lives if anywhere or pair[1].scene == self.model.scene]
            if not lives:
                return self.spawn()
            name, life = self.random.choice(lives)
            position = [id(other) for other in self.model.live[name]].index(id(life))
            method(self, pp.get_pool(name).instances[position], life)
        return self.agrees_with_the_model()

    def own(self, obj):
        obj.name = f"Mine {next(self.numbers)}"
        self.model.mine[obj.name] = self.model.scene
        return obj

    def end(self, condition):
        for lives in self.model.live.values():
            lives[:] = [life for life in lives if not condition(life)]

    @rule(14)
    def spawn(self, name=None):
        name = name or self.random.choice(list(self.model.live))
        if name == "ship":
            assert_same(shape(pp.spawn("ship")), self.fresh)
        else:
            root = pp.spawn("crate", location=(3 * next(self.numbers), 0, 0)).root
            assert (root.rigid_body.mass, root.parent, root.modifiers[:]) == (1, None, [])
            assert root.name in bpy.context.scene.rigidbody_world.collection.objects
        self.model.live[name].append(Life(self.model.scene))

    @rule(14)
    def recycle(self, shot, life):
        bpy.data.scenes[life.scene].view_layers[0].update()
        children = [bpy.data.objects[name] for name in life.children]
        seen = [child.matrix_world.translation.copy() for child in children]
        self.end(lambda other: other is life)
        self.ended.append(shot)
        with self.block():
            shot.recycle()
            if self.random.random() < 0.5:
                self.spawn(shot.key)
        for child, place in zip(children, seen, strict=True):
            assert (child.parent, (child.location - place).length < 1e-3) == (None, True)

    @rule(8)
    def disturb(self, here, _life):
        part, how = here.objects[-1], self.random.randrange(5)
        if how == 0:
            part.scale.x = 3
        elif how == 1:
            key(part, "location", (1, (4, 4, 4)))
        elif how == 2:
            part.modifiers.new("Weld", "WELD")
        elif how == 3 and part.rigid_body:
            part.rigid_body.mass = 5
        else:
            part.parent = None
        if part.rigid_body:
            # Blender's own crash: an undo that frees an edited body but finds its scene unchanged
            # leaves it in the physics engine. No add-on is needed for it, so change the scene too.
            bpy.context.scene["Disturbed"] = len(self.log)

    @rule(5)
    def parent(self, here, life):
        child = add("Extra", parent=here.objects[-1], location=(0, 0, 1))
        if here.key == "crate":
            life.children.append(self.own(child).name)

    @rule(5)
    def point_at(self, shot, life):
        watcher = self.own(add("Watcher", None))
        watcher.constraints.new("TRACK_TO").target = shot.root
        life.watchers.append(watcher.name)

    @rule(4)
    def delay(self, here, life):
        if self.random.random() < 0.5:
            here.recycle(delay=1)
            life.seconds = True
        elif life.frame is None:
            here.recycle(frames=1)
            life.frame = bpy.context.scene.frame_current + 1

    @rule(2)
    def tick(self):
        pp.tick(1)
        self.end(lambda life: life.seconds)
        self.end_frames()

    def end_frames(self):
        scene = bpy.context.scene
        self.end(
            lambda life: life.scene == scene.name and (life.frame or 99) <= scene.frame_current
        )

    @rule(6)
    def play(self):
        for frame in range(1, self.random.randint(2, 4)):
            bpy.context.scene.frame_set(frame)
            self.end_frames()

    @rule(5)
    def switch_scene(self):
        self.model.scene = "Second" if self.model.scene == "Scene" else "Scene"
        bpy.context.window.scene = bpy.data.scenes[self.model.scene]
        self.end_frames()

    @rule(3)
    def delete(self, here, life):
        objects = here.objects
        part = self.random.choice([objects[0], objects[-1]])
        if part == objects[0]:
            self.end(lambda other: other is life)
            self.ended.append(here)
            for obj in objects[1:]:
                self.own(obj)
        if part.rigid_body or self.random.random() < 0.5:
            select(part)
            bpy.ops.object.delete()
        else:
            bpy.data.objects.remove(part)
        if part == objects[0]:
            # The next call, which clears the remains away.
            pp.get_pool(here.key).trim(99)

    @rule(2)
    def duplicate(self, here, _life):
        if here.key == "ship":
            select(here.objects[-1])
            bpy.ops.object.duplicate()
            self.own(bpy.context.object)

    @rule(2)
    def restore(self, shot, _life):
        name = shot.root.name
        pp.restore(shot)
        assert (shot.root.name, len(shot.objects)) == (name, 3 if shot.key == "ship" else 1)

    @rule(2)
    def trim(self):
        pp.get_pool(self.random.choice(list(self.model.live))).trim()

    @rule(1)
    def clear(self):
        pool = pp.get_pool("crate")
        warm = pool.settings.warm
        pp.clear("crate")
        pp.get_pool("crate", bpy.data.objects["Crate"], warm=warm, extra_children="DETACH")
        self.model.live["crate"].clear()

    @rule(2)
    def checkpoint(self):
        bpy.ops.ed.undo_push()
        self.history.append(copy.deepcopy(self.model))

    @rule(2)
    def undo(self):
        if self.history:
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
            self.model, self.ended = copy.deepcopy(self.history[-1]), []
            bpy.context.window.scene = bpy.data.scenes[self.model.scene]

    @rule(0.3)
    def save_and_reopen(self):
        with tempfile.TemporaryDirectory() as folder:
            reopen(Path(folder))
        self.history = []

    def agrees_with_the_model(self):
        model, expected, targets = self.model, set(), {}
        for name, lives in model.live.items():
            pool = pp.get_pool(name)
            pending = sum(life.seconds or life.frame is not None for life in lives)
            assert (pool.stats.live, pool.stats.pending) == (len(lives), pending)
            for shot, life in zip(pool.instances, lives, strict=True):
                expected |= {obj.name for obj in shot.objects if life.scene == model.scene}
                targets |= dict.fromkeys(life.watchers, shot.root)
                assert all(bpy.data.objects[child].parent == shot.root for child in life.children)
        assert not any(shot.alive for shot in self.ended[-5:])
        shown = {obj.name for obj in visible() if not obj.name.startswith("Extra")}
        assert shown == expected | {name for name in model.mine if model.mine[name] == model.scene}
        for name, scene in model.mine.items():
            constraints = bpy.data.scenes[scene].objects[name].constraints
            assert [c.target for c in constraints] in ([], [targets.get(name)]), name


def main(steps=800, first_seed=0, kind=Session):
    for seed in range(first_seed, first_seed + steps // SESSION_LENGTH):
        # A crash leaves this as the last line.
        print("Seed", seed, file=sys.stderr, flush=True)
        session = kind(seed)
        try:
            for _ in range(SESSION_LENGTH):
                session.step()
        except (AssertionError, LookupError, ReferenceError, pp.PoolError):
            traceback.print_exc()
            print("After", *session.log, file=sys.stderr, flush=True)
            os._exit(1)
    print(steps, "steps agreed with the model", file=sys.stderr)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
