"""Render labelled scenes: a PNG and a JSON file for each seed. Run it again to resume."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

# A seed, with the bytes of its picture and its labels.
Result = tuple[int, tuple[bytes, bytes]]
Task = Callable[[int], Result]
# The path and the source of each, by its name as a module.
Scripts = dict[str, tuple[str, bytes]]

HERE = Path(__file__).resolve().parent
# What a worker is sent, each after those that it imports.
SCRIPTS = [HERE / "stage.py", HERE / "dataset_scene.py"]
MODELS = ".blend .glb .gltf .fbx .obj .usd .usda .usdc .usdz .abc .ply .stl".split()


class DatasetError(Exception):
    pass


def load(scripts: Scripts) -> ModuleType:
    """The scene's module. A worker outlives a run, so an edited script is loaded again."""
    module = sys.modules.get("dataset_scene")
    if getattr(module, "loaded_from", None) != scripts:
        for name, (path, source) in scripts.items():
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = path
            exec(compile(source, path, "exec"), vars(module))
        module.loaded_from = scripts
    return module


def render(seed: int, scripts: Scripts, settings: dict[str, Any]) -> Result:
    # Inside the task, so that Blender starts on the thread of the Dask worker that uses it.
    scene = load(scripts)
    from prefab_pool import PoolError

    try:
        return seed, scene.render(seed, **settings)
    except PoolError as error:
        raise DatasetError(f"Seed {seed}: {error}") from None


def render_here(task: Task, seeds: list[int]) -> Iterator[Result]:
    # Blender prints several lines for each render, which would bury the progress bar.
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    return map(task, seeds)


def render_on_cluster(task: Task, seeds: list[int], address: str) -> Iterator[Result]:
    try:
        from distributed import Client, KilledWorker, as_completed

        client = Client(address)
    except ImportError:
        raise DatasetError('--scheduler needs Dask. Run: pip install ".[cluster]"') from None
    except (OSError, ValueError) as error:
        raise DatasetError(f"No scheduler answers: {error}. Check the address.") from None
    with client:
        if set(client.nthreads().values()) - {1}:
            raise DatasetError("Blender cannot be shared. Start the workers with --nthreads 1.")
        futures = dict(zip(client.map(task, seeds, pure=False), seeds, strict=True))
        suspects, killers = [], []
        for future in as_completed(futures):
            try:
                yield future.result()
            except KilledWorker:
                print(f"\nWorkers died while they had seed {futures[future]}.", file=sys.stderr)
                suspects.append(futures[future])
            future.release()
        # Dask also blames the seeds that were waiting on the same worker, so each runs again alone.
        for seed in sorted(suspects):
            try:
                yield client.submit(task, seed, pure=False).result()
            except KilledWorker:
                killers.append(f"Seed {seed} kills its worker.")
    if killers:
        raise DatasetError(f"{' '.join(killers)} The rest are done. Run it without --scheduler.")


def write(path: Path, content: bytes) -> None:
    """An interruption leaves the whole file or none."""
    unfinished = path.with_suffix(".partial")
    unfinished.write_bytes(content)
    unfinished.replace(path)


def show_progress(done: int, total: int) -> None:
    bar = "#" * (30 * done // total)
    print(f"\r[{bar:<30}] {done}/{total}", end="\n" * (done == total), file=sys.stderr, flush=True)


def model_files(folder: Path) -> list[str]:
    files = sorted(str(p) for p in folder.resolve().glob("*") if p.suffix.lower() in MODELS)
    if not files:
        raise DatasetError(f"{folder} has no models. Give a folder with: {' '.join(MODELS)}")
    return files


def run(args: argparse.Namespace) -> None:
    files = model_files(args.props) if args.props else []
    settings = {"files": files, "size": args.size, "samples": args.samples}
    args.folder.mkdir(parents=True, exist_ok=True)
    seeds = [n for n in range(args.count) if not (args.folder / f"{n:06}.json").exists()]
    record = args.folder / "settings.json"
    if (
        record.exists()
        and any(args.folder.glob("*.png"))
        and json.loads(record.read_bytes()) != settings
    ):
        raise DatasetError(f"{args.folder} was begun with other settings. Choose a new folder.")
    write(record, json.dumps(settings).encode())

    done = args.count - len(seeds)
    show_progress(done, args.count)
    scripts = {path.stem: (str(path), path.read_bytes()) for path in SCRIPTS}
    task = partial(render, scripts=scripts, settings=settings)
    if args.scheduler:
        results = render_on_cluster(task, seeds, args.scheduler)
    else:
        results = render_here(task, seeds)
    for seed, (picture, labels) in results:
        write(args.folder / f"{seed:06}.png", picture)
        # Last, because it marks the scene as done.
        write(args.folder / f"{seed:06}.json", labels)
        done += 1
        show_progress(done, args.count)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the scenes go")
    parser.add_argument("--count", type=positive, default=20, help="scenes (default: 20)")
    parser.add_argument("--props", type=Path, help="a folder of models (default: built-in shapes)")
    parser.add_argument("--size", type=positive, default=256, help="pixels a side (default: 256)")
    parser.add_argument("--samples", type=positive, default=16, help="of Cycles (default: 16)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="render on this Dask cluster")
    try:
        run(parser.parse_args())
    except (DatasetError, OSError) as error:
        sys.exit(f"\nError: {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. Run the same command to resume.")


if __name__ == "__main__":
    main()
