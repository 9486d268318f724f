"""Characters whose strides are known, and ways to watch them walk."""

import bpy
import numpy as np
from helpers import add, put_aside

import prefab_pool as pp
from prefab_pool.pool.blender import compat
from prefab_pool.pool.editor import sample

GAITS = ["Idle", "Walk", "Run"]


def character():
    put_aside(rig := sample.build())
    return rig


def people(rig=None, **settings):
    return pp.get_pool("people", rig or character(), **settings)


def add_clip(rig, name, like, channels):
    """Add a copy of a clip, with keys in place of those of some (path, index)."""
    data = rig.animation_data
    before = data.action, compat.slot_handle(data)
    action = bpy.data.actions[like].copy()
    action.name = name
    compat.assign_action(data, action, compat.slots(action)[0][0])
    for (path, index), keys in channels.items():
        known = compat.fcurves(action, compat.slot_handle(data))
        found = [c for c in known if (c.data_path, c.array_index) == (path, index)]
        curve = found[0] if found else compat.new_fcurve(action, rig, path, index)
        curve.keyframe_points.clear()
        for frame, value in keys:
            curve.keyframe_points.insert(frame, value).interpolation = "LINEAR"
    track = data.nla_tracks.new()
    track.name, track.mute = name, True
    track.strips.new(name, 0, action)
    compat.assign_action(data, *before)


def terrain(height, size=(40, 40), cuts=40, name="Ground", location=(0, 0, 0)):
    """A grid about its origin whose heights are a function of its own x and y."""
    x, y = np.meshgrid(*(np.linspace(-side / 2, side / 2, cuts + 1) for side in size))
    corners = (np.arange(cuts)[:, None] * (cuts + 1) + np.arange(cuts)).reshape(-1, 1)
    faces = corners + np.array([0, 1, cuts + 2, cuts + 1])
    mesh = bpy.data.meshes.new(name)
    points = np.stack([x, y, height(x, y) + 0 * x], -1).reshape(-1, 3)
    mesh.from_pydata(points.tolist(), [], faces.tolist())
    return add(name, mesh, location=location)


def path_at(speeds, direction=(1, 0, 0), start=(0, 0, 0)):
    """A place for each frame, from the speed on each."""
    way = np.cumsum([0, *speeds[:-1]]) / bpy.context.scene.render.fps
    return np.add(start, np.outer(way, direction))


def bodies(time):
    """The vertices of each skinned mesh that is seen at that time, in the world."""
    bpy.context.scene.frame_set(int(time // 1), subframe=time % 1)
    found = []
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        if item.object.type == "MESH" and item.object.original.vertex_groups:
            points = np.empty((len(item.object.data.vertices), 3), np.float32)
            item.object.data.vertices.foreach_get("co", points.ravel())
            matrix = np.array(item.matrix_world)
            found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.array(found)


def film(frames):
    """The vertices of the only walker on each of those frames."""
    return np.array([bodies(frame).squeeze(0) for frame in frames])


def slide(points, sole=0.004):
    """The net speed of the vertices on the floor, as a share of that of the body."""
    is_down = points[..., 2] < sole
    steps = np.diff(points[..., :2], axis=0)
    net = steps[is_down[1:] & is_down[:-1]].mean(axis=0)
    return np.linalg.norm(net) / np.linalg.norm(steps.mean(axis=(0, 1)))
