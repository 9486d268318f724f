"""A model of a pool, checked against the real one over random sessions. Run by test_survival.py.

For a longer search: python tests/machine.py 2000
"""

import contextlib
import copy
import os
import sys
import tempfile
from pathlib import Path

import bpy
from helpers import add, assert_same, geometry, key, make_ship, reopen, select, shape, visible
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import prefab_pool as pp

picks = st.integers(0, 99)
has_live = precondition(lambda self: self.model["live"])


class Session(RuleBasedStateMachine):
    @initialize(warm=st.booleans(), batched=st.booleans())
    def start(self, warm, batched):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        self.block = pp.batch if batched else contextlib.nullcontext
        self.pool = pp.get_pool("ship", make_ship(), warm=warm)
        self.fresh = geometry([bpy.data.objects[name] for name in ("Fin", "Hull", "Tip")])
        # Whether each live instance, oldest first, has a delay; and the user's own objects.
        self.model = {"live": [], "mine": ["Hull", "Fin", "Tip"]}
        self.ended, self.history = [], []

    def pick(self, number):
        position = number % len(self.model["live"])
        return position, self.pool.instances[position]

    @rule()
    def spawn(self):
        assert_same(shape(self.pool.spawn()), self.fresh)
        self.model["live"].append(False)

    @has_live
    @rule(number=picks, respawn=st.booleans())
    def recycle(self, number, respawn):
        position, shot = self.pick(number)
        del self.model["live"][position]
        self.ended.append(shot)
        with self.block():
            shot.recycle()
            if respawn:
                self.spawn()

    @has_live
    @rule(number=picks, how=st.sampled_from(["move", "key", "child", "modifier", "unparent"]))
    def disturb(self, number, how):
        part = self.pick(number)[1].objects[-1]
        if how == "move":
            part.scale.x = 3
        elif how == "key":
            key(part, "location", (1, (4, 4, 4)))
        elif how == "child":
            add("Extra", parent=part)
        elif how == "modifier":
            part.modifiers.new("Array", "ARRAY")
        else:
            part.parent = None

    @has_live
    @rule(number=picks)
    def delay(self, number):
        position, shot = self.pick(number)
        shot.recycle(delay=1)
        self.model["live"][position] = True

    @rule()
    def tick(self):
        pp.tick(1)
        self.model["live"] = [delayed for delayed in self.model["live"] if not delayed]

    @has_live
    @rule(number=picks, by_operator=st.booleans())
    def delete(self, number, by_operator):
        position, shot = self.pick(number)
        if len(shot.objects) == 1:
            del self.model["live"][position]
        part = shot.objects[-1]
        if by_operator:
            select(part)
            bpy.ops.object.delete()
        else:
            bpy.data.objects.remove(part)

    @has_live
    @rule(number=picks)
    def duplicate(self, number):
        select(self.pick(number)[1].objects[-1])
        bpy.ops.object.duplicate()
        bpy.context.object.name = f"Mine {len(self.model['mine'])}"
        self.model["mine"].append(bpy.context.object.name)

    @rule()
    def checkpoint(self):
        bpy.ops.ed.undo_push()
        self.history.append(copy.deepcopy(self.model))

    @precondition(lambda self: self.history)
    @rule()
    def undo(self):
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        self.model, self.ended = copy.deepcopy(self.history[-1]), []

    @rule()
    def save_and_reopen(self):
        with tempfile.TemporaryDirectory() as folder:
            reopen(Path(folder))
        self.history = []

    @invariant()
    def agrees_with_the_model(self):
        stats = self.pool.stats
        assert (stats.live, stats.pending) == (len(self.model["live"]), sum(self.model["live"]))
        assert not any(shot.alive for shot in self.ended)
        shown = {obj.name for obj in visible() if not obj.name.startswith("Extra")}
        live = {obj.name for shot in self.pool.instances for obj in shot.objects}
        assert shown == live | set(self.model["mine"])


if __name__ == "__main__":
    examples = int(sys.argv[1]) if sys.argv[1:] else 80
    options = {
        "derandomize": True,
        "deadline": None,
        "database": None,
        "suppress_health_check": list(HealthCheck),
    }
    run_state_machine_as_test(
        Session, settings=settings(max_examples=examples, stateful_step_count=30, **options)
    )
    # A seeded run keeps this module alive past Python's end, at which the bpy 4.2 module crashes.
    os._exit(0)
