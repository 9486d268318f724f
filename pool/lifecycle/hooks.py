"""The functions that scripts attach to a pool. They last for the session, not in the file."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from ..errors import PoolError
from ..storage.entries import Entry, PoolState

EVENTS = ("on_create", "on_spawn", "on_recycle", "on_destroy")

Item = TypeVar("Item")

# By the pool's uid and the event: each of the script's functions, with how to call it.
_hooks: dict[tuple[str, str], list[tuple[object, Callable[[Entry], object]]]] = {}
remove_all = _hooks.clear


def add(uid: str, event: str, hook: object, call: Callable[[Entry], object]) -> None:
    known = _hooks.setdefault((uid, event), [])
    if all(hook != other for other, _call in known):
        known.append((hook, call))


def remove(uid: str, hook: object = None) -> None:
    """Remove one hook of a pool, or all of them."""
    for event in EVENTS:
        known = _hooks.pop((uid, event), ())
        if kept := [pair for pair in known if hook is not None and pair[0] != hook]:
            _hooks[uid, event] = kept


def any_for(pool: PoolState, event: str) -> bool:
    return (pool.uid, event) in _hooks


def run(entry: Entry, event: str) -> None:
    """Run the hooks until one fails, or ends the life that they are about."""
    pool, life, status = entry.pool, entry.life, entry.status
    for hook, call in tuple(_hooks.get((pool.uid, event), ())):
        if entry.dropped or (entry.life, entry.status) != (life, status):
            return
        try:
            call(entry)
        except Exception as error:
            message = 'The {} hook {} of the pool "{}" raised {}. Mend the hook, or remove it.'
            name = getattr(hook, "__name__", repr(hook))
            raise PoolError(message, event, name, pool.key, repr(error)) from error


def for_each(items: Iterable[Item], work: Callable[[Item], object]) -> None:
    """Work on all the items even if a hook fails, and then raise the first failure."""
    failure = None
    for item in items:
        try:
            work(item)
        except PoolError as error:
            failure = failure or error
    if failure:
        raise failure
