"""The main job on a glTF file, for an installed copy: main_job.py MODULE MODEL [ZIP]."""

import importlib
import sys

import bpy

name, model, *archive = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.wm.read_homefile(use_empty=True)
if archive:
    bpy.ops.extensions.package_install_files(
        filepath=archive[0], repo="user_default", enable_on_install=True
    )
pp = importlib.import_module(name)
pp.register()

bpy.ops.import_scene.gltf(filepath=model)
assert bpy.ops.prefab_pool.generate_offline_data() == {"FINISHED"}
root = next(obj for obj in bpy.context.selected_objects if obj.parent is None)
shot = pp.spawn("robot", root, location=(3, 0, 0))
part = shot.objects[-1]
rest = part.location[:]
part.location = (9, 9, 9)
shot.recycle()
assert not part.visible_get()
assert pp.spawn("robot").objects[-1] == part
assert (part.location[:], part.visible_get()) == (rest, True)
print("Reused", len(pp.get_pool("robot").instances[0].objects), "objects from", pp.__file__)
