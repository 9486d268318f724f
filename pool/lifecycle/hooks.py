"""The functions that scripts attach to a pool. They last for the session, not in the file."""

from collections.abc import Callable
from typing import Any

from ..errors import PoolError
from ..storage.entries import Entry
from .instance import Instance

Hook = Callable[[Instance], Any]

_hooks: dict[tuple[str, str], list[Hook]] = {}


def add(uid: str, event: str, hook: Hook) -> None:
    known = _hooks.setdefault((uid, event), [])
    if hook not in known:
        known.append(hook)


def remove(uid: str, hook: Hook | None = None) -> None:
    """Remove one hook of a pool, or all of them."""
    for key in [key for key in _hooks if key[0] == uid]:
        _hooks[key] = [known for known in _hooks[key] if hook is not None and known != hook]
        if not _hooks[key]:
            del _hooks[key]


def any_for(uid: str, event: str) -> bool:
    return (uid, event) in _hooks


def run(entry: Entry, event: str) -> None:
    """Run the hooks until one fails, or ends the life that they are about."""
    pool, life, state = entry.pool, entry.life, entry.status
    for hook in tuple(_hooks.get((pool.uid, event), ())):
        if entry.dropped or (entry.life, entry.status) != (life, state):
            return
        try:
            hook(Instance(entry))
        except Exception as error:
            name = getattr(hook, "__name__", repr(hook))
            raise PoolError(
                'The {} hook {} of the pool "{}" raised {}. Mend the hook, or remove it.',
                event,
                name,
                pool.key,
                repr(error),
            ) from error
