"""Instances, members and the lives of a take read their arguments alike."""

import bpy
import numpy as np
import pytest
from helpers import add, linear, put_aside
from mathutils import Euler, Matrix, Quaternion

import prefab_pool as pp

ROW = [(0, 7, 0), (3, 7, 0), (6, 7, 0)]
TURN = (0.3, 0.2, 1)
ORDERS = "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"


def in_a_take(pool, locations, rotations=None, scales=None, **options):
    take = pp.Take("shot")
    take.spawn_many(pool, 1, 5, location=locations, rotation=rotations, scale=scales, **options)
    take.bake(crowd=True)


WAYS = {
    "instances": lambda pool, *rows, **options: pool.spawn_many(*rows, **options),
    "members": lambda pool, *rows, **options: pool.crowd().spawn(*rows, **options),
    "lives": in_a_take,
}


@pytest.fixture
def pool():
    put_aside(box := add("Box"))
    return pp.get_pool("box", box)


def seen():
    items = bpy.context.evaluated_depsgraph_get().object_instances
    found = [i.matrix_world.copy() for i in items if getattr(i.object.data, "polygons", ())]
    return np.array(sorted(found, key=lambda matrix: matrix[0][3]))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("rotations", "turns", "scales", "factors"),
    [
        (TURN, [Euler(TURN)] * 3, (1, 1, 4), [(1, 1, 4)] * 3),
        ((2, 0, 0, 2), [Euler((0, 0, np.pi / 2))] * 3, 2, [(2, 2, 2)] * 3),
        (
            mixed := [Euler(TURN, "ZXY"), TURN, Quaternion((0, 1, 0, 0))],
            [mixed[0], Euler(TURN), mixed[2]],
            [2, (1, 2, 3), 1],
            [(2, 2, 2), (1, 2, 3), (1, 1, 1)],
        ),
        (
            Euler(TURN, "YXZ"),
            [Euler(TURN, "YXZ")] * 3,
            [[1], [2], [3]],
            np.outer([1, 2, 3], [1] * 3),
        ),
    ],
)
def test_placements_mean_the_same(pool, way, rotations, turns, scales, factors):
    WAYS[way](pool, ROW, rotations, scales)
    np.testing.assert_allclose(
        seen(), list(map(Matrix.LocRotScale, ROW, turns, factors)), atol=1e-5
    )


def test_angles_of_every_order(pool):
    turns = [Euler(TURN, order) for order in ORDERS]
    herd = pool.crowd()
    found = herd.matrices(herd.spawn(np.zeros((6, 3)), turns))[:, :3, :3]
    np.testing.assert_allclose(found, [turn.to_matrix() for turn in turns], atol=1e-6)


@pytest.mark.parametrize("way", WAYS)
def test_unknown_argument_is_a_type_error(pool, way):
    with pytest.raises(TypeError, match="colour"):
        WAYS[way](pool, ROW, colour=(1, 0, 0))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "options", [{"phase": [1, 2]}, {"color": (1, np.nan, 0)}, {"action": [None]}, {"loop": 2}]
)
def test_bad_option_is_refused_by_name(pool, way, options):
    with pytest.raises(pp.PoolError, match=f"^{next(iter(options))} "):
        WAYS[way](pool, ROW, **options)
    assert pool.stats.created == 0


def test_instances_take_a_row_of_options_each(pool):
    linear(pool.prefab, "scale", (1, (1, 1, 1)), (9, (9, 9, 9)))
    options = {"phase": [0, 2, 4], "color": np.eye(3), "pass_index": [5, 6, 7]}
    shots = pool.spawn_many(ROW, frames=[9, 1, 9], lifetime=[9, 9, 1], **options)
    assert seen()[:, 0, 0].tolist() == pytest.approx([1, 3, 5])
    assert [shot.root.color[:3] for shot in shots] == [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    assert [shot.root.pass_index for shot in shots] == [5, 6, 7]
    bpy.context.scene.frame_set(2)
    pp.tick(2)
    assert [shot.alive for shot in shots] == [True, False, False]
