"""How end-pool.blend was made, on Blender 4.2. The file is a fixed witness: never make it again."""

import sys
from pathlib import Path

import bpy

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent.parent))
from shots import bake, event, gun, pool

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
pp.register()
pool("flash")
obj = gun((5, 0, 0), count=3, life=4, spread=0.5, end_pool="flash", end_life=5)
event(obj, "spark", on="END", count=2, speed=9, random=0.5)
bake(obj)
gun(name="Plain", end_life=3)
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
