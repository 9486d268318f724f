"""The operators and the command line. They check the context, call `pool/`, and report."""

from typing import Any

import bpy

from . import cli, emitter, instances, new_pool, offline_data, properties, queue, upkeep

classes: tuple[Any, ...] = (
    *properties.classes,
    *offline_data.classes,
    *new_pool.classes,
    *instances.classes,
    *upkeep.classes,
    *emitter.classes,
    *queue.classes,
)


def register() -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
    properties.register()
    cli.register()
    queue.register()


def unregister() -> None:
    cli.unregister()
    properties.unregister()
    for cls in reversed(classes):
        bpy.utils.unregister_class(cls)
