"""How format-2.blend was made, on Blender 4.2. The file is a fixed witness: never make it again."""

import sys
from pathlib import Path

import bpy

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent.parent))
from helpers import add, linear

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
root = add("Hopper", None)
linear(add("Body", parent=root), "location", (1, (0, 0, 0)), (9, (0, 0, 8)))
pool = pp.get_pool("hopper", root)
pool.spawn((0, 5, 0), phase=2, loop=True)
pool.crowd().spawn([(1, 0, 0), (2, 0, 0)], phase=[0, 4], loop=True, color=(1, 0, 0))
for name, crowd in (("objects", False), ("crowd", True)):
    take = pp.Take(name)
    take.spawn(pool, 10, 4, location=[(n, 0, 0) for n in range(4)], phase=3, loop=True)
    take.spawn_many(pool, [20, 21], 5, velocity=(1, 0, 0), gravity=True, pass_index=3)
    take.bake(crowd=crowd)
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
