"""`box_2d` lies round the pixels that a render has of an instance or a member."""

import bpy
import numpy as np
import pytest
from helpers import add, make_rig, put_aside, render, set_up_render

import prefab_pool as pp


@pytest.fixture
def scene():
    set_up_render(size=96)
    scene = bpy.context.scene
    scene.render.resolution_y, scene.cycles.filter_width, scene.cycles.samples = 64, 0.01, 1
    return scene


def box_and_mask(folder, prefab=None, crowd=False, **place):
    put_aside(prefab := prefab or add("Rod"))
    pool = pp.get_pool("thing", prefab)
    with pp.episode() as episode:
        if crowd:
            pool.crowd().spawn(**{f"{name}s": [value] for name, value in place.items()})
        else:
            pool.spawn(**place)
        (label,) = episode.manifest()
        rows, columns = np.nonzero(render(folder)[..., 3])
    mask = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if len(rows) else None
    return label["box_2d"], mask


CAMERAS = {
    "plain": {},
    "shifted": {"camera.data.shift_x": 0.2, "camera.data.shift_y": -0.1},
    "orthographic": {"camera.data.type": "ORTHO"},
    "upright": {"render.resolution_x": 40},
    "vertical fit": {"camera.data.sensor_fit": "VERTICAL"},
    "wide pixels": {"render.pixel_aspect_x": 2},
    "half size": {"render.resolution_percentage": 50},
    "scaled": {"camera.scale": (3, 1, 2)},
    "region": {"render.use_border": True, "render.border_min_x": 0.55},
    "cropped": {
        "render.use_border": True,
        "render.use_crop_to_border": True,
        "render.border_min_x": 0.3,
        "render.border_max_y": 0.8,
    },
}


@pytest.mark.parametrize("settings", CAMERAS)
def test_box_follows_the_camera(scene, tmp_path, settings):
    for path, value in CAMERAS[settings].items():
        owner, name = path.rsplit(".", 1)
        setattr(scene.path_resolve(owner), name, value)
    box, mask = box_and_mask(tmp_path, location=(0.7, 0, 0.4), rotation=(0.3, 0.2, 1), scale=2)
    assert box == pytest.approx(mask, abs=1.5)


PLACES = {
    "leaving at a slant": {"location": (6, 0, 2), "rotation": (0, -0.7, 0), "scale": (12, 1, 1)},
    "reaching behind the camera": {"location": (1, -10, 3), "scale": (1, 30, 1)},
    "filling the picture": {"location": (0, 0, 0), "scale": (200, 200, 1)},
}


@pytest.mark.parametrize("crowd", [False, True])
@pytest.mark.parametrize("place", PLACES)
def test_box_is_round_the_part_in_the_picture(scene, tmp_path, place, crowd):
    box, mask = box_and_mask(tmp_path, crowd=crowd, **PLACES[place])
    assert box == pytest.approx(mask, abs=2)


@pytest.mark.parametrize("location", [(40, 0, 0), (0, -24, 12), (0, 3000, -1500)])
def test_box_is_none_beside_behind_and_beyond_the_view(scene, tmp_path, location):
    assert box_and_mask(tmp_path, location=location) == (None, None)


def test_box_goes_by_the_pose(scene, tmp_path):
    rig = make_rig()
    rig.pose.bones["Bone1"].location = 2, 1, 0
    box, mask = box_and_mask(tmp_path, rig)
    assert box == pytest.approx(mask, abs=1.5)


@pytest.mark.parametrize("kind", [None, "PANO"])
def test_box_is_none_without_a_flat_picture(scene, kind):
    if kind:
        scene.camera.data.type = kind
    else:
        scene.camera = None
    with pp.episode() as episode:
        pp.get_pool("cube", add("Cube")).spawn()
        assert episode.manifest()[0]["box_2d"] is None
