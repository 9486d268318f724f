import pytest
from helpers import counts, visible

import prefab_pool as pp

EVENTS = ["on_create", "on_spawn", "on_recycle", "on_destroy"]


def test_hooks_run_in_order_with_usable_instances(ship, route):
    pool, log = route.pool(ship), []
    for event in EVENTS:
        getattr(pool, event)(lambda shot, e=event: log.append((e, shot.root["health"])))
    shot = pool.spawn()
    shot.root["health"] = 1
    route.again(pool, shot)
    pp.clear_all()
    expected = ["on_create", "on_spawn", "on_recycle", "on_spawn", "on_recycle", "on_destroy"]
    assert log == list(zip(expected, [100, 100, 1, 100, 100, 100], strict=True))


@pytest.mark.parametrize("event", EVENTS)
def test_failing_hook_leaves_the_pool_consistent(ship, route, event):
    pool = route.pool(ship)

    @getattr(pool, event)
    def fail(_shot):
        raise KeyError("boom")

    def cycle():
        with route.block():
            pool.spawn_many([(0, 0, 0)] * 2)
            pool.recycle_all()
            pool.trim()

    with pytest.raises(pp.PoolError, match=f"{event} hook fail") as caught:
        cycle()
    assert isinstance(caught.value.__cause__, KeyError)
    assert pool.stats.live == 0
    assert len(visible()) == 3
    assert pp.audit() == []
    pool.remove_hook(fail)
    cycle()
    assert counts(pool) == (0, 0)


def test_hook_may_spawn_and_recycle(ship, route):
    ships, wrecks = route.pool(ship), route.pool(ship, key="wreck")
    ships.on_recycle(lambda shot: wrecks.spawn(location=shot.root.location))
    wrecks.on_spawn(lambda _wreck: ships.recycle_all())
    ships.spawn_many([(1, 0, 0), (2, 0, 0)])
    ships.recycle_all()
    assert sorted(wreck.root.location.x for wreck in wrecks.instances) == [1, 2]
    assert counts(ships) == (0, 2)


def test_on_spawn_may_recycle_its_own_instance(ship, route):
    pool = route.pool(ship)
    pool.on_spawn(pp.recycle)
    assert not pool.spawn(lifetime=1).alive
    assert (counts(pool), pool.stats.pending) == ((0, 1), 0)


@pytest.mark.parametrize("event", EVENTS[1:])
def test_hook_may_clear_its_pool(ship, event):
    pool = pp.get_pool("ship", ship)
    getattr(pool, event)(lambda _shot: pp.clear_all())
    if pool.spawn().alive:
        pool.recycle_all()
    pp.clear_all()
    assert (pp.all_pools(), len(visible())) == ([], 3)


def test_hook_that_refills_a_full_pool_cannot_loop(ship):
    pool = pp.get_pool("ship", ship, max_size=1, overflow="RECYCLE_OLDEST")
    pool.spawn()
    pool.on_recycle(lambda _shot: pool.spawn())
    with pytest.raises(pp.PoolError, match="full"):
        pool.spawn()
    assert pool.stats.live == 1
