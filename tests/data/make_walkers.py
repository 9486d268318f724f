"""How walkers.blend was made, on Blender 4.2. The file is a fixed witness: never make it again."""

import sys
from pathlib import Path

import bpy

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent.parent))
from walkers import GAITS, people

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
pool = people()
for name, frame in (("objects", 1), ("crowd", 101)):
    take = pp.Take(name)
    take.play(take.spawn(pool, frame, 40, velocity=(1, 0, 0), gaits=GAITS), frame + 28, "Idle")
    take.bake(crowd=name == "crowd")
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
