"""Damages one stored property at a time. Run in a process of its own, where a crash shows."""

import contextlib
import os

import bpy
from helpers import make_ship
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import prefab_pool as pp


def places(group, path=()):
    for key, value in group.items():
        yield (*path, key)
        if hasattr(value, "to_dict"):
            yield from places(value, (*path, key))


junk = st.one_of(
    st.just("delete"),
    st.just("a mesh"),
    st.none(),
    st.integers(-5, 2**31 - 1),
    st.floats(),
    st.text("ab[]{}0", max_size=5),
    st.lists(st.integers(-2, 9), max_size=4),
    st.dictionaries(st.sampled_from(["0", "1", "x"]), st.integers(0, 3), max_size=2),
)


@settings(
    max_examples=300,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.booleans(), st.integers(0, 10**6), junk)
def damaged_properties_give_a_pool_error_or_work(in_record, choice, value):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    ship = make_ship()
    pp.generate_offline_data(ship)
    pp.get_pool("ship", ship, prewarm=2).spawn(lifetime=5, frames=5)
    pp.unregister()
    owner = bpy.data.texts[0] if in_record else ship
    paths = [path for path in places(owner) if path[0].startswith("prefab_pool")]
    *parents, last = paths[choice % len(paths)]
    for name in parents:
        owner = owner[name]
    del owner[last]
    if value != "delete":
        owner[last] = ship.data if value == "a mesh" else value
    for call in (
        lambda: pp.find_offline_data(ship),
        lambda: [dict(shot.parts) for shot in pp.get_pool("ship").instances],
        lambda: pp.spawn("ship", ship).recycle(),
        lambda: pp.tick(9),
        lambda: pp.audit(repair=True),
        pp.clear_all,
    ):
        with contextlib.suppress(pp.PoolError):
            call()
    assert {"Hull", "Fin", "Tip"} <= set(bpy.context.scene.objects.keys())


if __name__ == "__main__":
    damaged_properties_give_a_pool_error_or_work()
    # Hypothesis keeps bpy alive past Python's end, at which the 4.5 module hangs.
    os._exit(0)
