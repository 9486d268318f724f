"""A director changes some members of a standing crowd, in the real interface."""

import bpy
import numpy as np
from bl_ext.user_default import prefab_pool as pp
from bl_ext.user_default.prefab_pool.pool.editor import sample


def _shown():
    items = bpy.context.evaluated_depsgraph_get().object_instances
    return sorted(
        (round(item.matrix_world.translation.x, 2), round(item.object.dimensions.y, 2))
        for item in items
        if item.is_instance and item.object.type == "MESH"
    )


def direct_members(user):
    with user.at():
        pp.get_pool("box", bpy.data.objects["Cube"], size=0.6)
        rig = sample.build()
    rig.location.y = bpy.data.objects["Cube"].location.y = 500
    people = pp.get_pool("people", rig)
    herd = people.crowd("fans")
    places = np.mgrid[-3:3:6j, -2:2:3j, 0:1].reshape(3, -1).T
    herd.spawn(places, action=people.clips[0], phase=np.arange(18) % 3, loop=True)
    for vertex in herd.object.data.vertices:
        vertex.select = vertex.index < 6
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj == herd.object)
    bpy.context.view_layer.objects.active = herd.object
    bpy.ops.ed.undo_push()
    yield from user.open_sidebar()
    yield from user.hover()
    yield from user.search("edit members")
    yield from user.picture("edit mode")

    before = herd.matrices()
    yield from user.search("members scale")
    yield from user.open_redo_panel()
    yield from user.adjust(0, 1.5)
    assert (herd.matrices()[:, 2, 2] / before[:, 2, 2]).tolist() == [1.5] * 6 + [1] * 12
    yield from user.hover()
    yield from user.search("members set color")
    yield 0.3
    yield from user.press("RET")
    colored = _shown()
    yield from user.hover()
    yield from user.search("move to pool box")
    assert (len(herd), pp.get_pool("box").stats.members) == (12, 6)
    yield from user.undo()
    assert (len(herd), pp.get_pool("box").stats.members, _shown()) == (18, 0, colored)

    yield from user.search("members promote")
    assert (bpy.context.mode, people.stats.live, len(herd)) == ("OBJECT", 6, 12)
    yield from user.picture("promoted")
    yield from user.hover()
    yield from user.search("demote to members")
    assert (people.stats.live, len(herd), _shown(), pp.audit()) == (0, 18, colored, [])
