"""Setting up emitters as a user would, and reading their shots off the evaluated scene."""

import bpy
import numpy as np
from helpers import add, new_collection, put_aside

import prefab_pool as pp

# One shot on frame 1 that flies straight, a unit a frame.
PLAIN = {"pool": "shot", "mode": "BURST", "count": 1, "speed": 24, "spread": 0, "gravity": 0}


def pool(key):
    put_aside(prefab := add(key))
    return pp.get_pool(key, prefab)


def gun(location=(0, 0, 0), name="Gun", **settings):
    if "shot" not in [known.key for known in pp.all_pools()]:
        pool("shot")
    obj = add(name, None, location=location)
    change(obj.prefab_pool_emitter, **PLAIN | settings)
    return obj


def change(owner, **settings):
    for name, value in settings.items():
        setattr(owner, name, value)
    return owner


def event(obj, key, **settings):
    pool(key)
    return change(obj.prefab_pool_emitter.events.add(), pool=key, **settings)


def bake(obj, **settings):
    change(obj.prefab_pool_emitter, **settings)
    bpy.context.view_layer.update()
    bpy.context.view_layer.objects.active = obj
    bpy.ops.prefab_pool.bake()
    return pp.Take(obj.name)


def wall(location, rotation=(0, 0, 0), size=50, name="Wall"):
    """A square without thickness, in the collection that it returns with."""
    mesh = bpy.data.meshes.new(name)
    corners = [(-size, -size, 0), (size, -size, 0), (size, size, 0), (-size, size, 0)]
    mesh.from_pydata(corners, [], [(0, 1, 2, 3)])
    walls = bpy.data.collections.get("Walls") or new_collection("Walls")
    obj = add(name, mesh, location=location, collection=walls)
    obj.rotation_euler = rotation
    return obj, walls


def strip(location=(300, -200, 7)):
    """Four squares of 10 by 10 in a row along X, far from the origin."""
    mesh = bpy.data.meshes.new("Strip")
    corners = [(x, y, 0) for x in range(0, 50, 10) for y in (0, 10)]
    mesh.from_pydata(corners, [], [(n, n + 2, n + 3, n + 1) for n in range(0, 8, 2)])
    return add("Strip", mesh, location=location)


def least_distance(points):
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return distances[np.triu_indices(len(points), 1)].min()


def matrices(frame, key="shot"):
    """Of what is drawn from a pool on a frame, as objects or in a crowd."""
    bpy.context.scene.frame_set(frame)
    drawn = bpy.context.evaluated_depsgraph_get().object_instances
    found = [
        np.array(item.matrix_world)
        for item in drawn
        if item.object.type == "MESH" and item.object.name.split(".")[0] == key
    ]
    return np.reshape(found, (-1, 4, 4))


def places(frame, key="shot"):
    """Sorted."""
    found = matrices(frame, key)[:, :3, 3]
    return found[np.lexsort(found.round(3).T[::-1])]


def roots(take, frame):
    """The root of each life, in their order."""
    bpy.context.scene.frame_set(frame)
    return [take.objects(life)[0] for life in range(take.lives)]


def close(found, wanted, tolerance=1e-3):
    assert np.shape(found) == np.shape(wanted), found
    np.testing.assert_allclose(found, wanted, atol=tolerance)
