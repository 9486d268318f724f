"""Writing rows of trajectories as each program does, and watching a take play them.

A row is a frame, an id, x and y in metres. Each writer returns the table and the options it needs.
"""

import gzip
import math
import sqlite3
from contextlib import closing
from itertools import groupby

import bpy
import numpy as np

import prefab_pool as pp


def played(table, frames=range(1, 7), pool="car", **options):
    """For each id and frame on which it is seen: x, y and its turn about Z in degrees."""
    take, found = pp.Take("played"), {}
    take.add_table(table, pool, **options)
    take.bake()
    record = take._record()
    ids, lives = record.ids, record.lives()
    roots = [take.objects(life)[0] for life in range(len(ids))]
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        for name, root, first, count in zip(ids, roots, lives.frame, lives.frames, strict=True):
            if first <= frame < first + count and not root.hide_render:
                turn = round(math.degrees(root.rotation_euler.z), 3) % 360
                found[name, frame] = *(round(value, 3) for value in root.location.xy), turn
    take.clear()
    return found


def _text(path, head, lines):
    path.write_text(head + "".join(line + "\n" for line in lines))
    return path


def petrack(path, rows, fps):
    head = f"# PeTrack project: a.pet\n# framerate: {fps} fps\n# id frame x/cm y/cm z/cm\n"
    return _text(path, head, (f"{n} {f} {x * 100} {y * 100} 176" for f, n, x, y in rows)), {}


def petrack_with_tabs(path, rows, fps):
    head = f"#framerate: {fps}\n\n# PersID Frame X Y Z\n"
    return _text(path, head, (f"{n}\t{f}\t{x}\t{y}\t1.76" for f, n, x, y in rows)), {}


def jupedsim_text(path, rows, fps):
    head = f"#description: jpscore\n#framerate: {fps}.00\n#X,Y,Z: the coordinates (in cm)\n"
    head += "#COLOR: color of the ellipse\n\n#ID\tFR\tX\tY\tZ\tA\tB\tANGLE\tCOLOR\n"
    lines = (f"{n}\t{f}\t{x * 100}\t{y * 100}\t0\t0.2\t0.2\t9\t220" for f, n, x, y in rows)
    return _text(path, head, lines), {}


def jupedsim(path, rows, fps):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE metadata(key, value)")
        database.execute("INSERT INTO metadata VALUES ('fps', ?)", (f"{fps}.0",))
        database.execute("CREATE TABLE trajectory_data(frame, id, pos_x, pos_y, ori_x, ori_y)")
        whole = [(*row, 0.0, 0.0)[:6] for row in rows]
        database.executemany("INSERT INTO trajectory_data VALUES (?, ?, ?, ?, ?, ?)", whole)
    return path, {}


def sumo_xml(path, rows, fps):
    lines = []
    for frame, step in groupby(sorted(rows), key=lambda row: row[0]):
        lines.append(f'<timestep time="{frame / fps}">')
        for _frame, n, x, y in step:
            kind = "person" if n % 2 else "vehicle"
            lines.append(f'<{kind} id="{n}" x="{x}" y="{y}" angle="180.00" type="a" speed="1"/>')
        lines.append("</timestep>")
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- generated -->\n<fcd-export>\n'
    return _text(path, head, [*lines, '<timestep time="999"/>', "</fcd-export>"]), {}


def sumo_csv(path, rows, fps):
    head = "timestep_time;vehicle_id;vehicle_x;vehicle_y;vehicle_angle;vehicle_lane;vehicle_edge\n"
    return _text(path, head, (f"{f / fps};{n};{x};{y};180.00;A_0;" for f, n, x, y in rows)), {}


def pathfinder(path, rows, fps):
    head = '"t","id","name","active","x","y","z","v"\n"s","","","","ft","ft","ft","ft/s"\n'
    lines = (f'{f / fps},{n},"{n:05}",0,{x / 0.3048},{y / 0.3048},0,0' for f, n, x, y in rows)
    return _text(path, head, lines), {}


def ucy(path, rows, fps):
    lines = (f"{f}.0\t{n}.0\t{x}\t{y}" for f, n, x, y in rows)
    return _text(path, "", lines), {"columns": ["frame", "id", "x", "y"], "fps": fps}


def eth(path, rows, fps):
    lines = ("".join(f"{v:16.7e}" for v in (f, n, x, 0, y, 1, 0, 1)) for f, n, x, y in rows)
    return _text(path, "", lines), {"columns": ["frame", "id", "x", None, "y"], "fps": fps}


def ngsim(path, rows, fps):
    head = "Vehicle_ID,Frame_ID,Global_Time,Local_X,Local_Y,v_Class\n"
    lines = (f"{n},{f},1118846980200,{x / 0.3048},{y / 0.3048},2" for f, n, x, y in rows)
    names = {"id": "Vehicle_ID", "frame": "Frame_ID", "x": "Local_X", "y": "Local_Y"}
    return _text(path, head, lines), {"columns": names, "fps": fps, "unit": "ft"}


def sind(path, rows, fps):
    head = "track_id,frame_id,timestamp_ms,agent_type,x,y\n"
    lines = (f"{n},{f},{f / fps * 1000},car,{x},{y}" for f, n, x, y in rows)
    return _text(path, head, lines), {"columns": {"id": "track_id", "time": "timestamp_ms"}}


def spaces(path, rows, fps):
    lines = (f"  {y:<8} {x:<8} {n:>4} {f / fps}" for f, n, x, y in rows)
    return _text(path, "y (m)   x (m)   id   time (s)\n", lines), {}


def decimal_commas(path, rows, fps):
    lines = (f"{f / fps};{n};{x * 1000};{y * 1000}".replace(".", ",") for f, n, x, y in rows)
    return _text(path, "Time;ID;x_mm;y_mm\n", lines), {}


def dict_of_lists(_path, rows, fps):
    columns = zip(*rows, strict=True)
    return dict(zip(("frame", "id", "x", "y"), columns, strict=True)), {"fps": fps}


def record_array(_path, rows, fps):
    timed = [(np.datetime64(10**14 + round(f / fps * 1e9), "ns"), *rest) for f, *rest in rows]
    kinds = [("time", "M8[ns]"), ("id", "f4"), ("east", "f8"), ("north", "f8")]
    return np.array(timed, kinds), {"columns": {"x": "east", "y": "north"}}


class Frame:
    """Has of a DataFrame what is read: `columns`, and a column for a name."""

    def __init__(self, **columns):
        self.columns, self._columns = np.array(list(columns), object), columns

    def __getitem__(self, name):
        return np.array(self._columns[name], object)


def data_frame(path, rows, fps):
    table, options = dict_of_lists(path, rows, fps)
    return Frame(**table), options


def packed(writer):
    def write(path, rows, fps):
        path, options = writer(path, rows, fps)
        path.write_bytes(gzip.compress(path.read_bytes()))
        return path, options

    return write


_FILES = [petrack, petrack_with_tabs, jupedsim_text, jupedsim, sumo_xml, sumo_csv, pathfinder]
_FILES += [ucy, eth, ngsim, sind, spaces, decimal_commas]
WRITERS = {w.__name__: w for w in (*_FILES, dict_of_lists, record_array, data_frame)}
WRITERS |= {f"{w.__name__}.gz": packed(w) for w in (petrack, jupedsim, sumo_xml)}
