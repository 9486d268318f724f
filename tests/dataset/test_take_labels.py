"""A take labels the lives that are seen, alike in both bakes."""

import json

import bpy
import numpy as np
import pytest
from helpers import add, census, make_ship, put_aside, render, reopen, set_up_render

import prefab_pool as pp

TABLE = {
    "frame": [1, 2, 3, 4, 20, 22, 3, 21],
    "id": ["a"] * 6 + ["b"] * 2,
    "x": [-3, -2, -1, 0, 2, 3, 1, -2],
    "y": [0, 0, 0, 0, 1, 1, 3, 3],
    "heading": [0, 10, 20, 30, 0, 0, 5, 50],
    "pool": ["ship"] * 6 + ["buoy"] * 2,
    "pass_index": [4] * 6 + [9] * 2,
}
BOTH = pytest.mark.parametrize("crowd", [False, True])


@pytest.fixture
def take():
    set_up_render(size=96)
    bpy.context.scene.cycles.filter_width = 0.01
    put_aside(ship := make_ship(), buoy := add("Buoy"))
    pp.get_pool("ship", ship)
    pp.get_pool("buoy", buoy)
    take = pp.Take("harbour")
    take.spawn("buoy", 21, 2, location=(500, 0, 0))
    take.add_table(TABLE, "ship")
    return take


def seen(take, frame, *keys):
    bpy.context.scene.frame_set(frame)
    return [tuple(label[key] for key in keys) for label in take.manifest()]


@BOTH
def test_labels_have_the_lives_of_the_frame_with_their_ids(take, crowd, tmp_path):
    take.bake(crowd=crowd)
    reopen(tmp_path)
    before, keys = census(), ("id", "life", "key", "pass_index")
    assert seen(take, 4, *keys) == [("a", 1, "ship", 4), ("b", 2, "buoy", 9)]
    assert seen(take, 10, *keys) == [("b", 2, "buoy", 9)]
    assert seen(take, 21, "id", "life") == [("b", 2), ("a", 3), (None, 0)]
    assert (take.manifest()[2]["box_2d"], seen(take, 30, "id"), census()) == (None, [], before)


def test_both_bakes_give_the_same_labels(take):
    found = []
    for crowd in (False, True):
        take.bake(crowd=crowd)
        bpy.context.scene.frame_set(3)
        found.append(json.loads(json.dumps(take.manifest()))[0])
    with pp.episode() as episode:
        pp.spawn("ship")
        assert found[0].keys() == episode.manifest()[0].keys() | {"life", "clip"}
    for key in ("matrix_world", "bounding_box", "box_2d"):
        np.testing.assert_allclose(found[0][key], found[1][key], atol=2e-3)
    assert list(found[0]["parts"]) == list(found[1]["parts"]) == ["Hull", "Fin", "Tip"]
    assert found[0]["matrix_world"][0][3] == -1


@BOTH
def test_box_lies_round_the_rendered_mask(take, crowd, tmp_path):
    take.bake(crowd=crowd)
    ((box,),) = seen(take, 2, "box_2d")
    rows, columns = np.nonzero(render(tmp_path)[..., 3])
    mask = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert box == pytest.approx(mask, abs=1.5)


@BOTH
def test_labels_follow_the_scene(take, crowd):
    take.bake(crowd=crowd)
    bpy.context.scene.render.frame_map_new = 200
    assert seen(take, 8, "id") == [("a",), ("b",)]
    take.spawn("buoy", 1, 99)
    bpy.data.objects.remove(take.objects(1)[0])
    assert seen(take, 8, "id") == [("b",)]
    other = bpy.data.scenes.new("Other")
    with bpy.context.temp_override(scene=other), pytest.warns(UserWarning, match="plays in the"):
        assert len(take.manifest()) == 1
    bpy.data.collections["harbour"].hide_render = True
    assert seen(take, 8, "id") == []


def test_labels_need_a_bake(take):
    with pytest.raises(pp.PoolError, match="Bake it before"):
        take.manifest()
