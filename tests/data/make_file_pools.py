"""How file-pools.blend was made, by release 5a449d4 on Blender 4.2. Never make it again."""

import sys
from pathlib import Path

import bpy

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent.parent))
from helpers import add, key

folder = Path(sys.argv[1]).parent
bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
model = add("Bin")
model.scale, model.rotation_euler.x = (0.01, 0.02, 0.03), 1.5
bpy.ops.export_scene.fbx(filepath=str(folder / "bin.fbx"))
key(model, "location", (1, (0, 0, 0)), (11, (0, 0, 5)))
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "lift.blend"))

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1])
pp.get_pool("bin", "//bin.fbx", copy_data=True, prewarm=2).spawn((3, 0, 0), scale=2)
pp.get_pool("lift", "//lift.blend").spawn((6, 0, 0), scale=2)

kit, cutters, bolt = map(bpy.data.collections.new, ("Kit", "Cutters", "Bolt"))
bpy.context.scene.collection.children.link(kit)
kit.children.link(cutters)
cutters.hide_render = cutters.hide_viewport = True
for name, home in (("Wall", kit), ("Cutter", cutters), ("Head", bolt)):
    home.objects.link(obj := add(name))
    bpy.context.scene.collection.objects.unlink(obj)
kit.objects.link(holder := bpy.data.objects.new("Bolts", None))
holder.instance_type, holder.instance_collection, holder.location = "COLLECTION", bolt, (0, 0, 2)
pp.get_pool("kit", kit, prewarm=2).spawn((9, 0, 0))
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
