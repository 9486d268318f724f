"""How format-1.blend was made, on Blender 4.2. The file is a fixed witness: never make it again."""

import sys
from pathlib import Path

import bpy

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent.parent))
from helpers import add, key, make_ship

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
ship = make_ship()
bpy.data.objects["Fin"].modifiers.new("Bevel", "BEVEL")
ship.cycles.use_motion_blur = False
pp.generate_offline_data(ship)
shots = pp.get_pool("ship", ship, max_size=5).spawn_many([(4, 0, 0)] * 3, lifetime=2)
for shot in shots:
    shot.parts["Fin"].location.x = 7
add("Sticker", parent=shots[0].root)
shots[0].recycle()
shots[1].recycle()
pp.get_pool("label", add("Label", bpy.data.curves.new("Label", "FONT")), warm=True, prewarm=2)
flash = add("Flash", bpy.data.lights.new("Flash", "POINT"))
key(flash.data, "energy", (1, 100), (5, 0))
take = pp.Take("volley")
take.spawn(pp.get_pool("flash", flash), 10, 5, velocity=(1, 0, 0))
take.bake()
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
