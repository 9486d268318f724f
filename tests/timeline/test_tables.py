"""Tables of trajectories, as people save them."""

import csv
import random

import bpy
import numpy as np
import pytest
from helpers import add, census, put_aside
from layouts import played

import prefab_pool as pp

CLEAN = "frame,id,x,y,heading\n1,7,0.5,0,350\n5,7,4.5,8,10\n3,9,1,1,0\n4,9,2,1,0\n"


@pytest.fixture(autouse=True)
def pools():
    for name in ("Car", "Bus"):
        put_aside(root := add(name))
        pp.get_pool(name.lower(), root)


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "traffic.csv").write_bytes(text.encode())
        return tmp_path / "traffic.csv"

    return write


def test_id_moves_straight_from_its_first_row_to_its_last(table):
    car = {(7, 1 + n): (0.5 + n, 2 * n, (350 + 5 * n) % 360) for n in range(5)}
    assert played(table(CLEAN)) == car | {(9, 3): (1, 1, 0), (9, 4): (2, 1, 0)}


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "capitals": CLEAN.upper(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Traffic, Monday\n\n" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "other columns": CLEAN.replace("\n", ",note\n"),
    "units": CLEAN.replace("x,y,heading", "x (m),y (m),Heading [deg]"),
    "ids as floats": CLEAN.replace(",7,", ",7.0,").replace(",9,", ",9.000e+00,"),
    "only spaces": CLEAN.replace(",", "   "),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "old Mac": CLEAN.replace("\n", "\r"),
    "many other columns": CLEAN.replace("\n", ",radius" * 2000 + "\n"),
    "full-width numbers": CLEAN.replace("0.5", "\uff10\uff0e\uff15"),
    "padded with NUL": CLEAN.replace("1,7,", "1,7\0,").replace("0.5", "0.5\0"),
    "repeated row": CLEAN + "4,9,2,1,0\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_same_take(table, form):
    assert played(table(FORMS[form])) == played(table(CLEAN))


BROKEN = {
    "": "line 1: the file is empty",
    "frame,id,x\n1,1,1\n": "line 1: the columns y are missing",
    "frame,id,x,y\n": "no rows",
    "frame,id,x,y,heading (gon)\n1,1,1,1,1\n": 'line 1: heading cannot be in "gon"',
    "frame,id,x,y,X\n1,1,1,1,1\n": 'two columns "x"',
    CLEAN + "6,9,east,1,0\n": 'line 6: x is "east"',
    CLEAN + "6,9,nan,1,0\n": 'line 6: x is "nan"',
    CLEAN + "6,9,1\n": 'line 6: y is ""',
    CLEAN + "6,9,1,5,1,0\n": "line 6: it has 6 values",
    CLEAN + "6.5,9,1,1,0\n": "line 6: frame is",
    CLEAN + "6,,1,1,0\n": "line 6: it has no id",
    CLEAN + "4,9,3,1,0\n": "line 6: id 9 has other values for this frame on line 5",
    CLEAN + '6,9,"1,1,0\n': "line 6: .*quotes",
    CLEAN + "400000,9,1,1,0\n": "line 6: id 9 would live",
    'frame,id,x,y\n1,1,"1,200",0\n': "line 2: the comma",
    "frame,id,x,y,pool\n1,1,0,0,tram\n": "line 2: .*tram",
    "frame,id,x,y,action\n1,1,0,0,Fly\n": "line 2: .*Fly",
    "frame,id,x,y,pool\n1,1,0,0,car\n2,1,0,0,bus\n": "line 3: the pool of id 1 changes",
}


@pytest.mark.parametrize("text", BROKEN, ids=BROKEN.values())
def test_broken_table_names_the_line_and_records_nothing(table, text):
    before = census()
    with pytest.raises(pp.PoolError, match=BROKEN[text]):
        pp.Take("traffic").add_table(table(text), "car")
    assert (pp.all_takes(), census()) == ([], before)


def test_pool_column_chooses_the_pool(table):
    take = pp.Take("traffic")
    lives = take.add_table(table("frame,id,x,y,pool\n1,a,0,0,BUS\n1,b,0,0,\n"), "car")
    take.bake()
    meshes = {name: take.objects(life)[0].data.name for name, life in lives.items()}
    assert meshes == {"a": "Bus", "b": "Car"}


@pytest.mark.parametrize("seed", range(20))
def test_any_table_in_any_form_passes_through_its_rows(tmp_path, seed):
    pick, rows, expected = random.Random(seed), [], {}
    for name in pick.sample(range(99), 4):
        frames = sorted({pick.randint(1, 3), pick.randint(4, 5), pick.randint(3, 7)})
        places = [(pick.randint(0, 400) / 4, pick.randint(0, 400) / 4) for _ in frames]
        rows += [(frame, name, *place) for frame, place in zip(frames, places, strict=True)]
        for frame in range(frames[0], frames[-1] + 1):
            expected[name, frame] = [np.interp(frame, frames, v) for v in np.transpose(places)]
    pick.shuffle(rows)
    order, case = pick.sample(range(4), 4), pick.choice([str.lower, str.upper, str.title])
    path = tmp_path / "any.csv"
    with path.open("w", newline="", encoding=pick.choice(["utf-8", "utf-8-sig"])) as file:
        quoting = pick.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        writer = csv.writer(file, delimiter=pick.choice(",;\t"), quoting=quoting)
        for row in (list(map(case, ("frame", "id", "x", "y"))), *rows):
            writer.writerows([[row[column] for column in order], *[[]] * pick.randint(0, 1)])
    found = played(path, range(1, 9))
    assert found.keys() == expected.keys()
    for key, place in expected.items():
        assert found[key][:2] == pytest.approx(place, abs=2e-3)


def test_importing_again_replaces_only_a_table(addon, table):
    path = str(table(CLEAN))
    for crowd in (False, True):
        assert addon.import_trajectories(filepath=path, key="bus", crowd=crowd) == {"FINISHED"}
        assert (pp.Take("traffic").lives, pp.get_pool("bus").stats.models) == (2, int(crowd))
    addon.bake_take(take="traffic")
    assert pp.get_pool("bus").stats.baked == 2
    pp.Take("traffic").spawn("car", 1, 1)
    with pytest.raises(RuntimeError, match="were not imported"):
        addon.import_trajectories(filepath=path)
    assert pp.Take("traffic").lives == 3


def test_id_stays_on_its_object_when_imported_again(addon, table):
    addon.import_trajectories(filepath=str(table(CLEAN)))
    seven, nine = (pp.Take("traffic").objects(life)[0] for life in range(2))
    addon.import_trajectories(filepath=str(table(CLEAN + "0,2,5,5,0\n9,2,5,5,0\n")))
    bpy.context.scene.frame_set(3)
    assert (seven.location.x, nine.location.x) == (2.5, 1)
