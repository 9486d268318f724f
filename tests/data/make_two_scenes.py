"""How two-scenes.blend was made, on Blender 5.2. The open scene is not the first by name."""

import sys

import bpy

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
for scene, name in (bpy.context.scene, "Open"), (bpy.data.scenes.new("Another"), "Closed"):
    scene.collection.objects.link(bpy.data.objects.new(name, None))
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
