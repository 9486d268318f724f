"""A crowd bake shows what an object bake does."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from helpers import add, linear, pixels, put_aside, render, run_python, set_up_render

import prefab_pool as pp
from prefab_pool.pool.timeline import crowd_columns, recording


def record(mode="XYZ", *, paths=True):
    root = add("Hopper", None)
    root.rotation_mode = mode
    linear(add("Body", parent=root), "location", (1, (0, 0, 0)), (9, (0, 0, 2)))
    put_aside(root)
    pool, take = pp.get_pool("hopper", root), pp.Take("hops")
    take.spawn_many(
        pool,
        [1, 3, 9],
        [6, 8, 3],
        location=[(-3, 0, 0), (0, 1, 0), (3, 0, 0)],
        rotation=(0.3, 0, 1),
        scale=0.5,
        velocity=(4, 0, 6),
        gravity=True,
        phase=[0, 6, 2],
        loop=[False, True, False],
    )
    if paths:
        steps = np.arange(7.0)
        path = np.column_stack([steps - 3, np.sin(steps), 0 * steps])
        take.spawn(pool, 2, 7, location=path, rotation=path / 3, scale=lambda age: 0.3 + age)
        take.spawn(pool, 4, 1, location=[(2, 2, 2)])
    return take


def bodies(frame, subframe=0.0):
    bpy.context.scene.frame_set(frame, subframe=subframe)
    graph = bpy.context.evaluated_depsgraph_get()
    found = [
        np.ravel(item.matrix_world).tolist()
        for item in graph.object_instances
        if item.object.type == "MESH" and item.object.data.polygons
    ]
    return np.array(sorted(found, key=lambda row: round(row[3], 3)))


@pytest.mark.parametrize("paths", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_same_transforms_at_any_time_in_any_order(mode, paths):
    take = record(mode, paths=paths)
    times = [(frame, part) for frame in range(13) for part in (0, 0.25, 0.75)]
    take.bake()
    expected = {time: bodies(*time) for time in times}
    assert max(map(len, expected.values())) == (4 if paths else 2)
    take.bake(crowd=True)
    for time in reversed(times):
        assert bodies(*time) == pytest.approx(expected[time], abs=1e-3), time


def test_same_picture_with_motion_blur_without_the_addon(tmp_path):
    take = record()
    set_up_render()
    bpy.context.scene.render.use_motion_blur = True
    take.bake()
    expected = {}
    for frame in (9, 3, 6):
        bpy.context.scene.frame_set(frame)
        expected[frame] = render(tmp_path).astype(int)
    take.bake(crowd=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    run_python(
        """
        import bpy
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1] + "/shot.blend")
        for frame in (9, 3, 6):
            bpy.context.scene.frame_set(frame)
            bpy.context.scene.render.filepath = f"{sys.argv[1]}/{frame}.png"
            bpy.ops.render.render(write_still=True)
        """,
        tmp_path,
    )
    for frame, picture in expected.items():
        assert (picture[..., 3] > 0).sum() > 20
        assert (abs(picture - pixels(tmp_path / f"{frame}.png")).max(axis=-1) > 2).sum() <= 4


def test_nodes_can_count_the_rows_of_the_largest_take():
    counts = np.arange(1, 1000)
    lives = np.minimum(recording.MAX_MEMBERS, recording.MAX_SAMPLES // counts)
    rows = crowd_columns._rows(SimpleNamespace(sample_counts=counts, sampled=1))
    assert (lives * rows).max() < 2**24
