"""`blender file.blend -c prefab_pool ...`, and `prefab-pool file.blend ...` from a pip install."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import bpy

from .. import PoolError, Take, all_takes, audit, export
from ..pool import offline, pools
from ..pool.blender import console
from ..pool.editor import actions, overview
from ..pool.emitters import baking
from ..pool.errors import BlockedDriverError
from ..pool.timeline import takes
from ..pool.timeline.tables import importing
from .emitter_properties import emitter_of, emitters_in

# What a command found or did: a row for --json, and the same as a line of text.
Row = tuple[dict[str, object], str]
Rows = list[Row]

Command = Callable[[argparse.Namespace], Rows]

_handles: list[Any] = []


def _prefab(name: str, otherwise: str | None = None) -> Any:
    found = bpy.data.objects.get(name) or bpy.data.collections.get(name) or otherwise
    if found is None:
        raise PoolError(f'The file has no object or collection "{name}". Check the name.')
    return found


def _generate(args: argparse.Namespace) -> Rows:
    chosen = list(map(_prefab, args.prefabs)) or actions.local_prefabs()
    if not chosen:
        raise PoolError("The file has no prefabs yet. Name the objects or collections.")
    rows = []
    for prefab in chosen:
        kind = args.kind or (None if args.prefabs else offline.kind_of(prefab))
        data = offline.generate_offline_data(prefab, kind)
        row: dict[str, object] = {
            "prefab": prefab.name,
            "kind": data.kind,
            "parts": len(data.parts),
        }
        rows.append((row, "{prefab}: {kind}, {parts} parts".format(**row)))
    return rows


def _describe(pool: pools.Pool) -> Row:
    prefab = pool.prefab
    row: dict[str, object] = {"key": pool.key, "prefab": prefab and prefab.name}
    row |= asdict(pool.stats) | asdict(pool.settings)
    line = "{key}: {live} live, {idle} idle, {baked} baked, {created} created, {reused} reused"
    return row, line.format(**row)


def _stats(args: argparse.Namespace) -> Rows:
    return list(map(_describe, map(pools.get_pool, args.keys) if args.keys else pools.all_pools()))


def _prewarm(args: argparse.Namespace) -> Rows:
    name = args.prefab
    is_path = name and (os.path.exists(name) or name.lower().endswith(overview.EXTENSIONS))
    prefab = name and _prefab(name, otherwise=name if is_path else None)
    pool = pools.get_pool(args.key, prefab)
    pool.prewarm(args.count)
    return [_describe(pool)]


def _park(_args: argparse.Namespace) -> Rows:
    pools.park()
    return list(map(_describe, pools.all_pools()))


def _audit(args: argparse.Namespace) -> Rows:
    return [(asdict(f), f"Repaired: {f}" if f.repaired else str(f)) for f in audit(args.repair)]


def _clear(args: argparse.Namespace) -> Rows:
    keys = list(dict.fromkeys(args.keys)) or [pool.key for pool in pools.all_pools()]
    for key in keys:
        pools.clear(key)
    return [({"key": key}, f"{key}: cleared") for key in keys]


def _bake(args: argparse.Namespace) -> Rows:
    find = partial(emitters_in, bpy.context.scene)
    sources = {obj.name: obj for obj in find()}
    generated = set(map(baking.take_of, sources.values()))
    if not args.names:
        others = [take for take in all_takes() if take not in generated]
        if not sources and not others:
            raise PoolError("The file has no emitters or takes. Set one up before baking.")
        outcomes = baking.bake_all(find, _progress("Emitters"), crowd=args.crowd)
        return [*map(_emitter_row, outcomes), *(_rebake(t, crowd=args.crowd) for t in others)]
    rows: Rows = []
    for name in args.names:
        if obj := sources.get(name):
            outcomes = baking.bake({obj: emitter_of(obj)}, _progress(name), crowd=args.crowd)
            rows += map(_emitter_row, outcomes)
        elif (take := Take(name)) in all_takes():
            rows.append(_rebake(take, crowd=args.crowd))
        else:
            raise PoolError(f'The file has no emitter or take "{name}". Check the name.')
    return rows


def _rebake(take: Take, *, crowd: bool) -> Row:
    takes.rebake(take, _progress(take.name), crowd=crowd)
    return _baked(take)


def _emitter_row(outcome: baking.Outcome) -> Row:
    name = outcome.name
    if outcome.is_linked:
        return {"take": name, "linked": True}, f"{name}: baked in its own file"
    if isinstance(outcome.error, BlockedDriverError):
        print(f"Error: {outcome.error}", file=sys.stderr)
        return {"take": name, "blocked": True}, f"{name}: not baked"
    return _baked(outcome.require(), outcome.warnings)


def _import(args: argparse.Namespace) -> Rows:
    given = {name: getattr(args, name, None) for name in asdict(importing.Form())}
    given |= {name: " ".join(map(str, given[name] or ())) for name in ("window", "origin")}
    form = importing.Form(**{name: value for name, value in given.items() if value is not None})
    path = os.path.abspath(os.path.expanduser(args.table))
    take, notes, gaits = importing.run(path, form, _progress(args.table))
    for sentence in gaits:
        print(sentence, file=sys.stderr)
    return [_baked(take, [*takes.cautions(take), *notes])]


def _export(args: argparse.Namespace) -> Rows:
    export(path := os.path.abspath(os.path.expanduser(args.path)))
    first, last = bpy.context.scene.frame_start, bpy.context.scene.frame_end
    return [({"path": path, "first": first, "last": last}, f"{path}: frames {first} to {last}")]


def _baked(take: Take, cautions: Iterable[str] | None = None) -> Row:
    for caution in takes.cautions(take) if cautions is None else cautions:
        print(f"Warning: {caution}", file=sys.stderr)
    return {"take": take.name, "lives": take.lives}, f"{take.name}: {take.lives} lives"


def _progress(name: str) -> Callable[[float], None]:
    """Prints a line every two seconds, so none for a short bake."""
    last = time.monotonic()

    def show(share: float) -> None:
        nonlocal last
        if time.monotonic() > last + 2:
            last = time.monotonic()
            print(f"{name}: {share:.0%}", file=sys.stderr)

    return show


def _parser(*, takes_file: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="prefab-pool" if takes_file else "blender FILE -c prefab_pool",
        description="Work on the pools of a .blend file.",
        epilog="Exit status: 0 done, 1 refused or problems remain, 2 wrong usage.",
    )
    if takes_file:
        parser.add_argument("file", help="the .blend file")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, function: Command, text: str) -> Callable[..., object]:
        sub = commands.add_parser(name, help=text, description=text)
        sub.set_defaults(function=function, output=None, in_place=False, trusted=False)
        sub.add_argument("--json", action="store_true", help="print the report as JSON")
        if function not in (_stats, _export):
            target = sub.add_mutually_exclusive_group(required=function is not _audit)
            target.add_argument("-o", "--output", help="save the result to this .blend")
            target.add_argument("--in-place", action="store_true", help="save over the file")
        return sub.add_argument

    add = command("generate", _generate, "store offline data on prefabs")
    add("prefabs", nargs="*", help="objects or collections (default: the file's prefabs)")
    add("--kind", choices=overview.KINDS, type=str.upper, help="default: chosen from the parts")
    add = command("prewarm", _prewarm, "make idle instances")
    add("key", help="the pool")
    add("count", type=int, help="how many should be idle")
    add("--prefab", help="for a new pool: an object, a collection or a file")
    add = command("stats", _stats, "print the counts and settings of pools")
    add("keys", nargs="*", help="default: all pools")
    command("park", _park, "move idle instances out of the scenes")
    add = command("audit", _audit, "name what is wrong")
    add("--repair", action="store_true", help="mend it; needs --output or --in-place")
    add = command("clear", _clear, "destroy pools with their instances")
    add("keys", nargs="*", help="the pools")
    add("--all", action="store_true", help="every pool")
    add = command("bake", _bake, "bake emitters and takes to keyframes")
    add("names", nargs="*", help="emitter objects or takes (default: all)")
    trust = "run the file's Python drivers and scripts; only for a file that you trust"
    add("-y", "--enable-autoexec", dest="trusted", action="store_true", help=trust)
    add("--crowd", action="store_true", help="as a crowd for each pool, in place of objects")
    _import_options(command("import", _import, "bake a table of trajectories as a take"))
    add = command("export", _export, "write what the scene renders over its frame range")
    add("path", help="a glTF, FBX, USD or Alembic file")
    add("-y", "--enable-autoexec", dest="trusted", action="store_true", help=trust)
    return parser


def _import_options(add: Callable[..., object]) -> None:
    add("table", help="CSV, or a file of PeTrack, JuPedSim, SUMO or Pathfinder")
    add("--pool", help="for the rows that name none")
    add("--types", help='a pool for each value of the column type, as in "truck=trucks,bus=buses"')
    add("--take", help="its name (default: that of the table)")
    add("--crowd", action="store_true", help="as a crowd for each pool, in place of objects")
    add("--keep-range", dest="set_range", action="store_false", help="leave the frame range")
    add("--columns", help='as in "x=east,y=north", or without a header "frame,id,x,-,y"')
    add("--fps", type=float, help="the rate of its frames, unless it states one")
    add("--start", type=int, metavar="FRAME", help="where it begins in the scene")
    text = "the times to read: seconds, or without a rate frames"
    add("--window", type=float, nargs=2, metavar=("FIRST", "LAST"), help=text)
    add("--unit", help="m, cm, mm or ft, unless it states one")
    add("--origin", type=float, nargs="+", metavar="N", help="X, Y and perhaps Z, in its unit")
    text = "turn lives to where they go (default: if the model's front is known, and no angle)"
    add("--face", action=argparse.BooleanOptionalAction, help=text)
    add("--gaits", help='clips, as in "Idle,Walk,Run" (default: those the model seems to have)')
    add("--no-gaits", dest="use_gaits", action="store_false", help="choose no clips by speed")
    add("--action", metavar="CLIP", help="for the rows that name none")
    add("--no-loop", dest="loop", action="store_false", help="play clips once")
    add("--ground", metavar="NAME", help="the object or collection that the lives stand on")
    add("--tilt", type=float, help="from 0, upright, to 1, along the slope")


def _file_operation(operator: Callable[..., object], path: str, **options: bool) -> None:
    try:
        operator(filepath=os.path.abspath(os.path.expanduser(path)), **options)
    except RuntimeError as error:
        raise PoolError(f"{str(error).removeprefix('Error: ').strip()}. Check the path.") from error


def _execute(args: argparse.Namespace) -> Rows:
    # Blender has opened its file already, but trust is given only on opening.
    if "file" in args or (args.trusted and bpy.data.filepath):
        path = getattr(args, "file", bpy.data.filepath)
        _file_operation(bpy.ops.wm.open_mainfile, path, use_scripts=args.trusted)
    if not bpy.data.filepath:
        raise PoolError("No .blend file is open. Name one that Blender can read before -c.")
    saves = args.output or args.in_place
    if saves and bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    rows: Rows = args.function(args)
    if saves:
        _file_operation(bpy.ops.wm.save_as_mainfile, args.output or bpy.data.filepath)
    return rows


def main(argv: list[str], *, takes_file: bool = False) -> int:
    parser = _parser(takes_file=takes_file)
    try:
        args = parser.parse_args(argv)
        if args.command == "audit" and args.repair != bool(args.output or args.in_place):
            parser.error("--repair goes with --output or --in-place")
        if args.command == "clear" and bool(args.keys) == args.all:
            parser.error("clear takes either the keys of pools or --all")
        if args.output and not args.output.lower().endswith(".blend"):
            parser.error("--output must end in .blend")
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        # So that standard output is only the report.
        with console.redirected(sys.stderr, console.STDOUT):
            rows = _execute(args)
    except PoolError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    if args.json:
        report = json.dumps([row for row, _line in rows], indent=2)
    else:
        nothing = "All is well." if args.command == "audit" else "The file has no pools."
        report = "\n".join(line for _row, line in rows) or nothing
    # On Windows a pipe has a code page, which may lack the letters of a name.
    encoding = sys.stdout.encoding or "utf-8"
    with suppress(BrokenPipeError):
        print(report.encode(encoding, "backslashreplace").decode(encoding))
    return int(any(row.get("repaired") is False or "blocked" in row for row, _line in rows))


def register() -> None:
    _handles.append(bpy.utils.register_cli_command("prefab_pool", main))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
