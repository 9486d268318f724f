import pytest
from helpers import counts

import prefab_pool as pp


def test_requests_are_worked_off_in_order_within_the_budget(ship):
    log = []
    requests = [
        pp.spawn_async("ship", ship, location=(x, 0, 0), callback=log.append) for x in range(3)
    ]
    assert not pp.all_pools()
    pp.tick(0, budget=0)
    assert [request.done for request in requests] == [True, False, False]
    assert requests[1].cancel()
    pp.tick(0, budget=60)
    assert [request.instance.root.location.x for request in log] == [0, 2]
    assert (requests[1].cancelled, requests[1].instance, requests[0].cancel()) == (
        True,
        None,
        False,
    )


def test_errors_go_to_the_request_and_stop_no_other(ship):
    log = []
    missing = pp.spawn_async("a", "missing.glb", callback=log.append)
    rude = pp.spawn_async("b", ship, callback=lambda _request: 1 / 0)
    good = pp.spawn_async("b")
    pp.tick(0, budget=60)
    assert log == [missing]
    assert "no file" in str(missing.error)
    assert "ZeroDivisionError" in str(rude.error)
    assert good.instance.alive
    with pytest.raises(pp.PoolError):
        pp.spawn_async("b", location=(1, 2))


def test_prewarm_in_slices(ship):
    pool = pp.get_pool("ship", ship)
    request = pool.prewarm_async(4)
    pp.tick(0, budget=0)
    assert (counts(pool), request.progress) == ((0, 1), 0.25)
    pp.tick(0, budget=60)
    assert (counts(pool), request.done) == ((0, 4), True)


def test_unforeseen_error_goes_to_its_request_and_the_queue_moves_on(ship):
    class Unreadable:
        def __fspath__(self):
            raise OSError("the share is gone")

    failing, following = pp.spawn_async("lost", Unreadable()), pp.spawn_async("ship", ship)
    pp.tick(0, budget=60)
    assert isinstance(failing.error.__cause__, OSError)
    assert following.instance.alive
