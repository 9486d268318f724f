"""Exporting what a scene shows over its frame range."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from ..blender import context
from ..errors import PoolError
from ..files.loading import FilePath, resolve
from ..lifecycle import batch, handlers
from . import fitting, formats, staging

EXTENSIONS = tuple(formats.BY_EXTENSION)


def export(path: FilePath) -> None:
    """Write what the scene renders over its frame range, and leave the open file as it is.

    What the format cannot hold is refused, and nothing is written.

    :param path: Its extension picks the format: .glb, .gltf, .fbx, .usd, .usda, .usdc, .usdz, .abc.
    """
    if not isinstance(path, (str, os.PathLike)):
        raise PoolError("{} is not a path. Give the file to write.", repr(path))
    target = resolve(path)
    kind = formats.of(target)
    handlers.open_file()
    batch.require_object_mode("export")
    batch.before_evaluation()
    try:
        # Beside the target, which a failure then leaves as it was.
        with TemporaryDirectory(dir=target.parent, prefix=".export") as folder:
            with staging.staged(context.scene()) as stage:
                fitting.fit(stage, kind)
                formats.write(kind, Path(folder, target.name), stage.collection)
            _move_out(Path(folder))
    except OSError as error:
        raise formats.unwritable(target, error.strerror) from error


def _move_out(folder: Path) -> None:
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        target = folder.parent / file.relative_to(folder)
        # USD copies images to a folder of this name, which may well be the user's own.
        if not (target.exists() and file.parent.name == "textures"):
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
