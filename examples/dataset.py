"""Render labelled scenes: a PNG and a JSON file for each seed. Run it again to resume."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# A seed, with the bytes of its picture and its labels.
Result = tuple[int, tuple[bytes, bytes]]

HERE = Path(__file__).resolve().parent
MODELS = ".blend .glb .gltf .fbx .obj .usd .usda .usdc .usdz".split()


class DatasetError(Exception):
    pass


def render(seed: int, settings: dict[str, Any]) -> Result:
    # Inside the task, so that Blender starts on the thread of the Dask worker that uses it.
    import dataset_scene

    try:
        return seed, dataset_scene.render(seed, **settings)
    except dataset_scene.pp.PoolError as error:
        raise DatasetError(str(error)) from None


def render_here(seeds: list[int], settings: dict[str, Any]) -> Iterator[Result]:
    # Blender prints several lines for each render, which would bury the progress bar.
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    return (render(seed, settings) for seed in seeds)


def render_on_cluster(seeds: list[int], settings: dict[str, Any], address: str) -> Iterator[Result]:
    try:
        from distributed import Client, as_completed

        client = Client(address)
    except ImportError:
        raise DatasetError('--scheduler needs Dask. Run: pip install ".[cluster]"') from None
    except (OSError, ValueError) as error:
        raise DatasetError(f"No scheduler answers: {error}. Check the address.") from None
    with client:
        if set(client.nthreads().values()) - {1}:
            raise DatasetError("Blender cannot be shared. Start the workers with --nthreads 1.")
        for name in ("stage.py", "dataset_scene.py"):
            client.upload_file(str(HERE / name), load=False)
        for future in as_completed(client.map(render, seeds, settings=settings)):
            yield future.result()
            future.release()


def write(path: Path, content: bytes) -> None:
    """An interruption leaves the whole file or none."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)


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
    if args.scheduler:
        results = render_on_cluster(seeds, settings, args.scheduler)
    else:
        results = render_here(seeds, settings)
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
