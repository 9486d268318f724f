"""Blender's handlers, installed from the first use of the API and only while they are needed."""

import atexit
from collections.abc import Callable
from typing import Any, TypeVar

import bpy

Function = TypeVar("Function", bound=Callable[..., Any])

_handlers: list[tuple[str, Any, bool]] = []
_watching_pools = False
_listeners: dict[str, list[Callable[..., None]]] = {}


def handler(*names: str, always: bool = False) -> Callable[[Function], Function]:
    """Declare a handler. Unless `always`, it is installed only while the file has pools."""

    def declare(function: Function) -> Function:
        _handlers.extend((name, bpy.app.handlers.persistent(function), always) for name in names)
        return function

    return declare


def watching_pools() -> bool:
    return _watching_pools


def are_alone(*names: str) -> bool:
    """Whether these handler lists hold our handlers and no others."""
    count = sum(len(getattr(bpy.app.handlers, name)) for name in names)
    return _watching_pools and count == sum(name in names for name, _function, _always in _handlers)


def install(*, pools: bool) -> None:
    global _watching_pools
    if pools != _watching_pools:
        emit("watching")
    _watching_pools = pools
    for name, function, always in reversed(_handlers):
        _switch(name, function, on=always or pools)
    # Some builds of the bpy module crash at exit while a handler or timer is left.
    atexit.unregister(shut_down)
    atexit.register(shut_down)


def shut_down() -> None:
    emit("shut_down")
    install(pools=False)
    for name, function, _always in _handlers:
        _switch(name, function, on=False)
    atexit.unregister(shut_down)


def _switch(name: str, function: Any, *, on: bool) -> None:
    installed = getattr(bpy.app.handlers, name)
    if on and function not in installed:
        # First, so that the user's own handlers find the pools up to date.
        installed.insert(0, function)
    elif not on and function in installed:
        installed.remove(function)


def listener(*events: str) -> Callable[[Function], Function]:
    """Declare a function for `emit` to call, which lets a module hear from those it imports."""

    def declare(function: Function) -> Function:
        for event in events:
            _listeners.setdefault(event, []).append(function)
        return function

    return declare


def emit(event: str) -> None:
    for function in reversed(_listeners.get(event, ())):
        function()
