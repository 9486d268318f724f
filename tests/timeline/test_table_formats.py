"""Each program's files are read as they are, in a stream."""

import gzip
import random
import tracemalloc

import layouts
import numpy as np
import pytest
from helpers import add, put_aside
from layouts import WRITERS, played

import prefab_pool as pp
from prefab_pool.pool.timeline.tables import cells, text
from prefab_pool.pool.timeline.tables import rows as gathering


@pytest.fixture(autouse=True)
def pools():
    for name in ("Car", "Bus"):
        put_aside(root := add(name))
        pp.get_pool(name.lower(), root)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run #1.txt"


def recorded(table, **options):
    take = pp.Take("recorded")
    take.add_table(table, "car", **options)
    found = take._record().ids, take._record().lives()
    take.clear()
    return found


def any_table(pick, fps):
    """Rows in any order, and what each life should be: its first frame, id and places."""
    tracks, step = [], pick.choice([1, 2, 6])
    for name in pick.sample(range(99), pick.randint(1, 5)):
        first = pick.randint(0, 40)
        for _visit in range(pick.randint(1, 2)):
            frames = [first + step * n for n in range(pick.randint(5, 9))]
            places = [(pick.randint(-400, 400) / 8, pick.randint(-400, 400) / 8) for _ in frames]
            tracks.append((frames, name, places))
            first = frames[-1] + step * pick.randint(10, 12)
    rows = [(f, n, *p) for frames, n, places in tracks for f, p in zip(frames, places, strict=True)]
    pick.shuffle(rows)
    begin, lives = min(rows)[0], []
    for frames, name, places in sorted(tracks, key=lambda track: (track[0][0], track[1])):
        times = [(frame - begin) * 24 / fps + 1 for frame in frames]
        shown = [frame for frame in range(1000) if times[0] - 0.02 <= frame <= times[-1] + 0.02]
        along = [np.interp(shown, times, axis) for axis in np.transpose(places)]
        lives.append((shown[0], name, np.column_stack([*along, np.zeros(len(shown))])))
    return rows, lives


@pytest.mark.parametrize("layout", WRITERS)
def test_any_table_in_any_layout_reads_back_the_same(tmp_path, monkeypatch, layout):
    for seed in range(8):
        pick = random.Random(seed)
        monkeypatch.setattr(text, "_BLOCK_CHARACTERS", pick.choice([1, 100, 10_000]))
        monkeypatch.setattr(cells, "_HASH_BITS", pick.choice([1, 8]))
        rows, expected = any_table(pick, fps := pick.choice([10, 16, 24, 25, 60]))
        table, options = WRITERS[layout](tmp_path / str(seed), rows, fps)
        ids, lives = recorded(table, **options)
        assert list(zip(lives.frame.tolist(), ids, strict=True)) == [life[:2] for life in expected]
        for life, (_first, _id, places) in zip(lives.split([1] * len(ids)), expected, strict=True):
            np.testing.assert_allclose(life.location[:-1], places, atol=2e-3)


def test_height_of_a_head_counts_only_where_columns_names_it(path):
    layouts.petrack(path, [(0, 1, 2, 3)], 25)
    assert recorded(path)[1].location[0].tolist() == [2, 3, 0]
    assert recorded(path, columns={"z": "z"})[1].location[0, 2] == pytest.approx(1.76)
    path.write_text("# id\tframe\tx\ty\tz\n1\t0\t2\t3\t4\n")
    assert recorded(path)[1].location[0].tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("head", "columns"),
    [
        ("# id frame x/cm y/cm\n# framerate: 12 fps\n", None),
        ("# fps: 12\n# id frame x/cm y/cm\n", None),
        ("# framerate: 12 fps\n# id frame x/cm y/cm\n", ["id", "frame", "x", "y"]),
    ],
)
def test_rate_and_unit_count_wherever_the_comments_have_them(path, head, columns):
    path.write_text(f"{head}1 0 0 0\n{head}1 1 50 0\n")
    assert recorded(path, columns=columns)[1].location[:3, 0].tolist() == [0, 0.25, 0.5]


def test_plain_table_with_a_rate_keeps_its_heights(path):
    path.write_text("# fps: 12\nid,frame,x,y,z\n1,0,2,3,4\n1,1,2,3,4\n")
    assert recorded(path)[1].location.tolist() == [[2, 3, 4]] * 4


def test_petrack_without_a_rate_is_reported(path):
    path.write_text("# id frame x/m y/m\n1 0 0 0\n")
    with pytest.warns(UserWarning, match="states no rate"):
        recorded(path)


def test_orientation_of_zero_keeps_the_nearest_heading(path):
    rows = [(0, 1, 0, 0, 0, 0), (1, 1, 0, 0, 1, 0), (2, 1, 0, 0, 0, 0), (3, 1, 0, 0, 0, 2)]
    found = played(*layouts.jupedsim(path, rows, 24)[:1])
    assert [found[1, frame][2] for frame in range(1, 5)] == [90, 90, 90, 180]


SUMO = {
    "xml": """<fcd-export><timestep time="00:00:00"/><timestep time="00:00:01">
        <vehicle id="0" x="8" y="1" angle="90" type="bus" lane="A_0"/>
        <person id="rider" x="8" y="1" angle="90" type="ped" edge="A"/>
        <person id="0" x="2" y="3" angle="0" type="ped" edge="A"/>
        </timestep></fcd-export>""",
    "csv": "timestep_time;vehicle_id;vehicle_x;vehicle_y;vehicle_angle;vehicle_lane;vehicle_edge\n"
    "1.00;0;8;1;90;A_0;\n1.00;rider;8;1;90;;A\n1.00;0;2;3;0;;A\n",
    "plain": "time;id;x;y;angle;lane;edge;slope\n1.00;0;8;1;90;A_0;;0\n1.00;0;2;3;0;;A;0\n",
    "xml2csv": "timestep_time;vehicle_angle;vehicle_id;vehicle_x;vehicle_y;"
    "person_angle;person_id;person_x;person_y\n1.00;90;0;8;1;;;;\n1.00;;;;;0;0;2;3\n",
}


@pytest.mark.parametrize("form", SUMO)
def test_sumo_has_compass_angles_and_people_with_ids_of_their_own(path, form):
    path.write_text(SUMO[form])
    # The model looks along -Y, so east is a quarter turn and north a half.
    assert played(path) == {("0", 1): (8, 1, 90), ("person 0", 1): (2, 3, 180)}


STEP = '<timestep time="0"><vehicle id="a" x="1" y="2"/></timestep>\n'
BROKEN = {
    f"<fcd-export>\n{STEP}<timest".encode(): "line 3: the XML is broken or cut short",
    f"<fcd-export>\n{STEP}{STEP.replace('1', 'e')}</fcd-export>".encode(): 'line 3: x is "e"',
    b'<?xml version="1.0"?>\n<net/>': "line 2: it is XML, but not SUMO's",
    b'<!DOCTYPE a [<!ENTITY b "c">]><fcd-export/>': "line 1: it is XML, but not SUMO's",
    b"<fcd-export/>": "no vehicle or person",
    b'<!-- <fcd-output.geo value="true"/> --><fcd-export/>': "without --fcd-output.geo",
    b"SQLite format 3\0" + bytes(200): "not a whole file of JuPedSim",
    gzip.compress(b"frame,id,x,y\n" + b"1,1,1,1\n" * 99, mtime=0)[:-9]: "cut short",
    "frame,id,x,y\n1,1,1,1\n".encode("utf-16"): "line 1: it is not text in UTF-8",
    "frame,id,x,y\n1,1,1,9\N{DEGREE SIGN}\n".encode("latin-1"): r'line 2: y is "9\\xb0"',
    b"# framerate: 0\n# id frame x y\n1 1 1 1\n": "line 1: the frame rate",
    b"id,time,x,y\n1,0,1,1\n1,1,2,2\nTotal,1,3,3\n": "line 4: .* a row of totals",
    b"\x89HDF\r\n\x1a\n\0\0\0": "line 1: it is not text",
    b"# id frame x/m y/m\n1 1 1 1\n# id frame x/cm y/cm\n2 1 1 1": "line 3: .* rate or unit",
    b"#framerate: 8\n#ID FR X Y\n1 1 1 1\n#framerate: 16\n2 1 1 1": "line 4: .* another rate",
    b"# id frame x/m y/m z/m\n1 1 1 1 1\n1 2 1 1\n": "line 3: it has 4 values under 5",
    b"100.0\t1.0\t2.50\t3.10\n": "line 1: the columns frame, id, x, y are missing.*option columns",
}


@pytest.mark.parametrize("data", BROKEN, ids=BROKEN.values())
def test_broken_file_names_the_cause_and_records_nothing(path, data):
    path.write_bytes(data)
    with pytest.raises(pp.PoolError, match=BROKEN[data]):
        pp.Take("traffic").add_table(path, "car")
    assert pp.all_takes() == []


def test_columns_in_memory_may_have_blanks_and_colors():
    table = {"frame": range(3), "id": np.array([b"a"] * 3), "x": [0, None, 2], "y": [0, np.nan, 4]}
    table |= {"color": np.tile([1, 0.5, 0], (3, 1)), "action": [np.nan, None, ""]}
    with pytest.warns(UserWarning, match="1 row"):
        ids, lives = recorded(table)
    assert (ids, lives.color.tolist()) == (["a"], [[1, 0.5, 0, 1]])
    assert lives.location[1].tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (None, "is a NoneType"),
        (np.zeros((2, 4)), "named columns"),
        ({"frame": [1], "id": [1], "x": [1]}, "the columns y are missing"),
        ({"frame": [1], "id": 1, "x": [1], "y": [1]}, '"id" does not have one value for each'),
        ({"frame": [1, 2], "id": [1, 1], "x": [1, "e"], "y": [1, 1]}, 'row 1: x is "e"'),
    ],
)
def test_broken_table_in_memory_is_refused(table, cause):
    with pytest.raises(pp.PoolError, match=cause):
        pp.Take("traffic").add_table(table, "car")


def test_quoted_lines_and_comments_keep_the_line_numbers_across_blocks(path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 9)
    rows = "".join(f'#{n},1,0,0,"a\n#b"\n# a remark\n\n' for n in range(9))
    path.write_text(f"id,frame,x,y,note\n{rows}")
    assert recorded(path)[0] == [f"#{n}" for n in range(9)]
    path.write_text(f"id,frame,x,y,note\n{rows}a,1,e,0,\n")
    with pytest.raises(pp.PoolError, match='line 38: x is "e"'):
        recorded(path)


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("head", "piece", "cause"),
    [
        (b"frame,id,x,y\n", b"1,1,1,1\n", "limit of 50,000 rows"),
        (b"frame,id,x,y\n", b"1", "line 2: it is longer than"),
        (b"", b"1", "line 1: it is longer than"),
        (b'frame,id,x,y\n1,"', b"a\n", "line 2: field larger"),
        (b'<fcd-export a="', b"1", "line 1: it is longer than"),
        (b"<fcd-export>", b"<a>", "not SUMO's"),
    ],
)
def test_file_past_a_limit_is_refused_before_it_is_unpacked(path, monkeypatch, head, piece, cause):
    monkeypatch.setattr(gathering, "MAX_ROWS", 50_000)
    path.write_bytes(gzip.compress(head) + gzip.compress(piece * 10**6) * 500)

    def refuse():
        with pytest.raises(pp.PoolError, match=cause):
            recorded(path)

    assert peak_megabytes(refuse) < 30


def test_memory_follows_the_window(path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 2**12)
    monkeypatch.setattr(cells, "_HASH_BITS", 4)
    layouts.ucy(path, [(f, f // 50, 1, 2) for f in range(30_000)], 24)
    options = {"columns": ["frame", "id", "x", "y"], "fps": 24}
    part = peak_megabytes(lambda: recorded(path, window=(100, 110), **options))
    assert part < peak_megabytes(lambda: recorded(path, **options)) / 10
