"""An instance plays an action through a strip, and must look as the prefab does without one."""

import bpy
import pytest
from helpers import key

import prefab_pool as pp


@pytest.mark.parametrize("below", ["nothing", "a track", "a muted track", "an empty track"])
@pytest.mark.parametrize("blend", ["REPLACE", "COMBINE", "ADD", "SUBTRACT", "MULTIPLY"])
def test_instance_blends_its_action_as_the_prefab_does(ship, blend, below):
    fin = bpy.data.objects["Fin"]
    data = fin.animation_data_create()
    if below != "nothing":
        track = data.nla_tracks.new()
        track.mute = below == "a muted track"
        if below != "an empty track":
            key(fin, "scale", (1, (2, 2, 2)), (9, (4, 4, 4)))
            track.strips.new("Grow", 1, data.action)
            data.action = None
    key(fin, "scale", (1, (3, 1, 1)), (9, (5, 7, 1)))
    data.action_blend_type = blend
    pool = pp.get_pool("ship", ship)
    pool.spawn().recycle()
    part = pool.spawn().parts["Fin"]
    for frame in (4, 20):
        bpy.context.scene.frame_set(frame)
        assert part.scale[:] == pytest.approx(fin.scale[:])
    assert pool.stats.created == 1
