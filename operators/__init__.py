"""The operators and the command line. They check the context, call `pool/`, and report."""

from typing import Any

import bpy

from . import (
    cli,
    clips,
    emitter,
    emitter_properties,
    export,
    instances,
    members,
    new_pool,
    offline_data,
    properties,
    queue,
    spawn,
    tables,
    takes,
    upkeep,
)

_modules = (
    properties,
    emitter_properties,
    offline_data,
    new_pool,
    spawn,
    instances,
    members,
    upkeep,
    clips,
    emitter,
    takes,
    tables,
    export,
    queue,
)
classes = [cls for module in _modules for cls in module.classes]
_factory: Any = bpy.utils.register_classes_factory
_register_classes, _unregister_classes = _factory(classes)


def register() -> None:
    _register_classes()
    properties.register()
    emitter_properties.register()
    cli.register()
    queue.register()


def unregister() -> None:
    queue.unregister()
    cli.unregister()
    emitter_properties.unregister()
    properties.unregister()
    _unregister_classes()
