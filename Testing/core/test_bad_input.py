"""Files and shapes that are wrong. Each gets a message or a right number, and never a traceback."""

import json
import math
import os
import shutil
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import obgyn, row, small_head, table, write_dicom, write_picture, write_video
from obgyn.cases.stored import StoredCase
from obgyn.cli.hints import read_hints
from obgyn.datasets.imports import cvat
from obgyn.errors import ObGynError
from obgyn.geometry.curves import crosses_itself
from obgyn.geometry.shapes import Ruler
from obgyn.models import library
from obgyn.samples import SAMPLES
from obgyn.scans.scan import Frames, Input, Scan
from obgyn.study.summary import summarise
from obgyn.tasks.installing import install
from obgyn.tasks.lengths import CROSSED, OFF_THE_PICTURE
from obgyn.tasks.loading import load_case
from obgyn.tasks.part import Lock
from obgyn.tasks.registry import TASKS
from obgyn.tasks.uterus.phantom import Pelvis
from pelvises import true_case

fuzzed = settings(max_examples=250, suppress_health_check=[HealthCheck.function_scoped_fixture])
ODD = [
    None,
    True,
    -1,
    0,
    1e308,
    -1e308,
    10**30,
    0.5,
    "",
    "x",
    "../x",
    "\ud800",
    "a\x00b",
    [],
    {},
    [[]],
    [0, 0],
    {"0": {}},
]
MEASURED = ("head", "nuchal", "sac", "pelvic-floor", "uterus")


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    @cache
    def case_of(name):
        task = TASKS[name]
        sample = next(each for each in SAMPLES if each.task == name)
        scan = task.inputs.open(task.inputs.find([sample.write(tmp_path_factory.mktemp(name))])[0])
        if name == "pelvic-floor":
            scan = Scan.of(Frames.of(list(scan.frames)[::6]), "clip", scan.calibration)
        if name == "uterus":
            return true_case(scan, Pelvis())
        return task.run(scan)

    return case_of


def damaged(data, document):
    """The document with one member, at any depth, replaced or removed."""
    root = [json.loads(document)]
    parent = root
    key = 0
    while isinstance(parent[key], dict | list) and parent[key]:
        if parent is not root and data.draw(st.integers(0, 4)) == 0:
            break
        parent = parent[key]
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        key = data.draw(st.sampled_from(keys))
    parent[key] = data.draw(st.sampled_from(ODD))
    if data.draw(st.integers(0, 9)) == 0:
        del parent[key]
    return json.dumps(root[0])


def assert_sound(case):
    for each in summarise(case).measurements:
        if each.value is None:
            assert each.note
        else:
            assert math.isfinite(each.value)
        assert each.text()


@pytest.mark.parametrize("name", MEASURED)
@settings(fuzzed, max_examples=100)
@given(data=st.data())
def test_a_damaged_case_of_any_task_is_refused_or_still_measures_and_saves(
    case_of, tmp_path, name, data
):
    with suppress(ObGynError):
        case = TASKS[name].restore(StoredCase.from_json(damaged(data, case_of(name).to_json())))
        assert_sound(case)
        case.save(tmp_path / "again.json")


@settings(fuzzed, max_examples=120)
@given(data=st.data())
def test_a_damaged_card_is_refused_or_installs_inside_the_library(tmp_path, data):
    model = shutil.copy(library.shipped("head"), tmp_path / "model.onnx")
    model.with_suffix(".json").write_text(
        damaged(data, library.shipped("head").with_suffix(".json").read_text())
    )
    with suppress(ObGynError):
        task, name = install(model)
        assert library.path_of(task, name).resolve().parent.name == "head"
        library.remove(task, name)


CELLS = [
    "",
    "a.png",
    "A.PNG",
    "1",
    "-1",
    "0,5",
    "1e9",
    "1e999",
    "nan",
    "٣",
    "²",
    "21+5",
    "01/02/2026",
    '"',
    "\x00",
    "=1",
]


@fuzzed
@given(
    header=st.lists(
        st.sampled_from(["spacing_mm", "x", "y", "x0", "y0", "x1", "y1", "slice", "lmp", "ga_days"])
    ),
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=3),
    separator=st.sampled_from(",;\t"),
    tail=st.binary(max_size=3),
)
def test_any_hints_file_is_read_or_refused_by_name(tmp_path, header, rows, separator, tail):
    lines = [["file", *header], *(["a.png", *cells] for cells in rows)]
    (tmp_path / "hints.csv").write_bytes("\n".join(map(separator.join, lines)).encode() + tail)
    try:
        hints, _ = read_hints(tmp_path / "hints.csv", [Input(tmp_path / "a.png")], TASKS["head"])
    except ObGynError as error:
        assert "hints.csv" in str(error)  # noqa: PT017
    else:
        for each in hints.values():
            assert np.isfinite(each.hint.click or ()).all()
            assert np.isfinite(each.hint.box or ()).all()


CVAT = """<annotations><version>1.1</version>
<meta><task><stop_frame>4</stop_frame><frame_filter>step=1</frame_filter>
<original_size><width>64</width><height>64</height></original_size></task></meta>
<image name="a.png" width="64" height="64">
<ellipse label="head" cx="30" cy="30" rx="9" ry="7" rotation="5"/>
<box label="b" xtl="1" ytl="1" xbr="9" ybr="9"/>
<mask label="m" rle="0,16" left="1" top="1" width="4" height="4"/></image>
<track label="sac"><polygon frame="0" outside="0" points="1,1;9,1;9,9"/>
<polygon frame="3" outside="0" points="2,2;9,2;9,9;1,9"/></track></annotations>"""
WORDS = [
    "",
    "0",
    "-1",
    "nan",
    "inf",
    "1e99",
    "9" * 30,
    "x",
    "1,1",
    "1,1;1,1;1,1",
    "1;2",
    "1,2,3;4,5,6",
    "step=0",
    "-4,20",
]


@settings(fuzzed, max_examples=600)
@given(data=st.data())
def test_a_damaged_cvat_file_is_read_or_refused_by_name(tmp_path, data):
    root = ElementTree.fromstring(CVAT)
    element = data.draw(st.sampled_from(list(root.iter())))
    field = data.draw(st.sampled_from([*element.attrib, "tag", "text"]))
    word = data.draw(st.sampled_from(WORDS))
    if field == "tag":
        element.tag = data.draw(
            st.sampled_from(["polyline", "points", "mask", "box", "tag", "cuboid", "track"])
        )
    elif field == "text":
        element.text = word
    else:
        element.set(field, word)
    (tmp_path / "labels.xml").write_bytes(ElementTree.tostring(root))
    with suppress(ObGynError), np.errstate(all="ignore"):
        for labelled in cvat.parse(tmp_path / "labels.xml"):
            for shape in labelled.shapes.values():
                assert np.isfinite(shape.array).all()


@pytest.mark.parametrize("name", MEASURED)
@given(data=st.data())
def test_any_drag_gives_finite_values_or_a_reason(case_of, name, data):
    task = TASKS[name]
    case = case_of(name)
    frame = task.display.main_frame(case)
    for _ in range(2):
        visible = task.editor.visible(case, frame)
        part = data.draw(
            st.sampled_from([n for n in sorted(visible) if task.part(n).locked is Lock.NEVER])
        )
        others = []
        for shape in visible.values():
            others.extend(map(tuple, shape.handles()[:5].tolist()))
        to = data.draw(st.sampled_from([*others, (-300.0, 20.0), (5e3, 5e3), (2e6, 0.0)]))
        handle = data.draw(st.integers(0, len(visible[part].handles()) - 1))
        with suppress(ObGynError):
            case = task.editor.drag(case, frame, part, handle, to)
        assert_sound(case)


@pytest.mark.parametrize(
    ("name", "part", "handle", "lost"),
    [
        ("head", "head", 4, "HC"),
        ("nuchal", "NT", 0, "NT"),
        ("uterus", "fundus", 0, "length"),
        ("pelvic-floor", "bladder neck", 0, "bladder_neck_height_valsalva"),
    ],
)
def test_a_shape_that_is_dragged_off_the_picture_gives_no_number(case_of, name, part, handle, lost):
    task = TASKS[name]
    case = case_of(name)
    dragged = task.editor.drag(case, task.display.main_frame(case), part, handle, (-150.0, 60.0))
    found = {each.name: each for each in task.measure(dragged)}
    assert found[lost].value is None
    assert found[lost].note == OFF_THE_PICTURE
    for derived in ("flexion", "bladder_neck_descent", "GA_HC"):
        assert derived not in found or found[derived].value is None


@pytest.mark.parametrize(
    ("name", "part", "lost"),
    [("sac", "sac", "MSD"), ("pelvic-floor", "bladder", "bladder_area_valsalva")],
)
def test_an_outline_that_is_dragged_across_itself_gives_no_size(case_of, name, part, lost):
    task = TASKS[name]
    case = case_of(name)
    frame = task.display.main_frame(case)
    points = case.drawing(frame)[part].array
    assert not crosses_itself(points)
    through = tuple((points[0] + 2.6 * (points.mean(axis=0) - points[0])).tolist())
    found = {
        each.name: each for each in task.measure(task.editor.drag(case, frame, part, 0, through))
    }
    assert found[lost].value is None
    assert found[lost].note == CROSSED


def test_calipers_that_are_dragged_past_each_other_measure_the_same(case_of):
    task = TASKS["nuchal"]
    case = case_of("nuchal")
    swapped = task.editor.edit(case, 0, "NT", Ruler(case.shapes[0]["NT"].points[::-1]))
    assert task.measure(swapped) == task.measure(case)


def test_a_huge_png_is_refused_before_it_is_decoded(tmp_path):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b"")
    )
    arguments = ["measure", "head", tmp_path / "huge.png", "--out", tmp_path / "out"]
    command = [sys.executable, "-m", "obgyn", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "limit of 40 million pixels" in table(tmp_path / "out")[0]["note"]


def test_a_cut_at_any_place_gives_every_task_a_row_with_a_reason(tmp_path, capsys):
    frame = small_head(0)[0]
    whole = [
        write_picture(tmp_path / f"a{suffix}", frame) for suffix in (".png", ".jpg", ".tif", ".bmp")
    ]
    whole += [write_dicom(tmp_path / "a.dcm", frame), write_video(tmp_path / "a.mp4", [frame] * 2)]
    for suffix in (".nrrd", ".nii", ".nii.gz"):
        path = tmp_path / f"a{suffix}"
        sitk.WriteImage(sitk.GetImageFromArray(np.stack([frame] * 2)), path)
        whole.append(path)
    (tmp_path / "cut").mkdir()
    for path in whole:
        content = path.read_bytes()
        for size in (0, 9, 140, 400, len(content) // 2):
            (tmp_path / "cut" / f"{size}{path.name}").write_bytes(content[:size])
    for task in ("head", "uterus"):
        assert obgyn("measure", task, tmp_path / "cut", "--out", tmp_path / task) == 1
        rows = table(tmp_path / task)
        assert len(rows) == 5 * len(whole)
        for each in rows:
            assert each["status"] == "error", each
            assert "unexpectedly" not in each["note"]
    assert "Traceback" not in capsys.readouterr().err


def test_a_wrong_extension_nan_pixels_and_a_negative_spacing_change_no_number(tmp_path):
    frame = small_head(0)[0]
    write_picture(tmp_path / "in" / "plain.png", frame)
    shutil.copy(tmp_path / "in" / "plain.png", tmp_path / "in" / "mislabelled.dcm")
    write_picture(
        tmp_path / "in" / "nan.tif", np.where(frame == 0, np.nan, frame).astype(np.float32)
    )
    write_picture(tmp_path / "in" / "nothing.tif", np.full(frame.shape, np.nan, np.float32))
    write_dicom(
        tmp_path / "in" / "negative.dcm",
        frame,
        SequenceOfUltrasoundRegions=[],
        PixelSpacing=[-0.3, -0.3],
    )
    assert obgyn("measure", "head", tmp_path / "in", "--out", tmp_path / "out") == 0
    plain = row(tmp_path / "out", "HC", "plain.png")
    for name in ("plain.png", "mislabelled.dcm", "nan.tif", "negative.dcm"):
        found = row(tmp_path / "out", "HC", name)
        assert found["value"] == plain["value"]
        assert found["unit"] == "px"
    assert row(tmp_path / "out", "", "nothing.tif")["status"] == "refused"


def test_names_in_our_own_files_cannot_lead_outside_the_folder(tmp_path):
    scan = write_dicom(tmp_path / "in" / "a.dcm", small_head(0)[0])
    out = tmp_path / "deep" / "out"
    assert obgyn("measure", "head", scan, "--out", out) == 0
    results = out / "measurements.csv"
    results.write_bytes(results.read_bytes().replace(b",a,", b",../../escaped,"))
    case = json.loads((out / "a.head.case.json").read_text())
    (out / "a.head.case.json").write_text(
        json.dumps({**case, "state": "approved", "id": "../../x", "reader": "../../r"})
    )
    obgyn("measure", "head", scan, "--out", out)
    obgyn("report", out, "--out", out / "report")
    obgyn("dataset", "export", out, "--out", out / "dataset")
    outside = [path for path in tmp_path.rglob("*") if path.is_file() and out not in path.parents]
    assert outside == [scan]


def test_paths_with_umlauts_chinese_and_spaces(tmp_path):
    folder = tmp_path / "Müller 张伟"
    scan = write_dicom(folder / "Schädel 头.dcm", small_head(0)[0], mm=(0.3, 0.3))
    clip = write_video(folder / "Schädel 片.mp4", [small_head(0)[0]] * 2)
    for suffix in (".onnx", ".json"):
        shutil.copy(library.shipped("head").with_suffix(suffix), folder / f"模型 ü{suffix}")
    options = "--model", folder / "模型 ü.onnx", "--export", "csv,case,overlay,mask,pdf"
    assert obgyn("measure", "head", scan, clip, "--out", folder / "结果 ä", *options) == 0
    assert row(folder / "结果 ä", "HC", "Schädel 头.dcm")["unit"] == "mm"
    assert len(list((folder / "结果 ä").glob("Schädel *"))) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_a_name_from_an_old_share_that_is_not_utf_8(tmp_path):
    scan = write_dicom(tmp_path / os.fsdecode(b"M\xfcller.dcm"), small_head(0)[0])
    options = ["--out", tmp_path / "out", "--export", "csv,case,overlay,sr,pdf"]
    for _ in range(2):
        assert obgyn("measure", "head", scan, *options) == 0
    (case,) = (tmp_path / "out").glob("*.case.json")
    assert load_case(case).source.file == str(scan)
    assert row(tmp_path / "out", "HC")["unit"] == "mm"
