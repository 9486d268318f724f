"""How flat-crowds.blend was made, by release 1 on Blender 4.2. Never make it again.

Its crowds have node groups without stages. The scene keeps what each frame showed.
"""

import json
import sys
from pathlib import Path

import bpy

import prefab_pool as pp

sys.path.insert(0, str(Path(__file__).parent.parent))
from helpers import add, linear

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
root = add("Hopper", None, location=(0, 0, -50))
linear(add("Body", parent=root), "location", (1, (0, 0, 0)), (9, (0, 0, 8)))
pool = pp.get_pool("hopper", root)
herd = pool.crowd("herd")
herd.spawn([(1, 0, 0), (2, 0, 0), (3, 0, 0)], phase=[0, 4, 6], loop=[True, True, False])
herd.spawn([(4, 0, 0)], frames=100)
# The user lifts all members with a node of their own.
tree = herd.object.modifiers[0].node_group
lift, end = tree.nodes.new("GeometryNodeTransform"), tree.nodes["Group Output"]
lift.name, lift.inputs["Translation"].default_value = "Lift", (0, 0, 20)
tree.links.new(end.inputs[0].links[0].from_socket, lift.inputs[0])
tree.links.new(lift.outputs[0], end.inputs[0])
twin = herd.object.copy()
twin.name, twin.data, twin.location.x = "Twin", twin.data.copy(), 10
bpy.context.scene.collection.objects.link(twin)
take = pp.Take("shot")
take.spawn(pool, 2, 4, location=[(20 + n, n * n, 0) for n in range(4)], phase=3, loop=True)
take.spawn_many(pool, [1, 4], 5, location=(30, 0, 0), velocity=(9, 0, 0), gravity=True)
take.bake(crowd=True)
shown = {}
for frame in (7, 4, 1):
    bpy.context.scene.frame_set(frame)
    items = bpy.context.evaluated_depsgraph_get().object_instances
    found = (i for i in items if i.is_instance and i.object.type == "MESH")
    shown[frame] = sorted(item.matrix_world.translation[:] for item in found)
bpy.context.scene["Shown"] = json.dumps(shown)
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)
