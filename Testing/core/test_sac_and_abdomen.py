import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import obgyn, scan_of, table, values, write_picture
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ModelError, ObGynError, Refusal
from obgyn.geometry.rectangles import minimum_rectangle
from obgyn.geometry.shapes import Curve, Ellipse, bounds
from obgyn.models import assist
from obgyn.phantoms.ultrasound import grid_mm, step
from obgyn.tasks.registry import TASKS
from obgyn.tasks.sac.phantom import sac_phantom
from obgyn.training import sources

SAC = TASKS["sac"]
MM = 0.14
BOX = (225, 180, 475, 365)


@pytest.fixture(scope="module")
def sac():
    return scan_of(sac_phantom(), mm=MM)


def diameters(case):
    found = values(SAC, case)
    return found["sac_long"], found["sac_short"]


def drawn(long, short, angle, aspect=1.0):
    scan, pixel = (
        scan_of(np.zeros((600, 600), np.uint8), mm=(0.2, 0.2 * aspect)),
        (0.2, 0.2 * aspect),
    )
    outline = Curve.of(Ellipse.from_axes((50, 30), long / 2, short / 2, angle).trace(32) / pixel)
    return Case("sac", scan.source, scan.calibration).with_shape(0, "sac", outline)


@given(st.floats(5, 50), st.floats(0.3, 1), st.floats(-3.2, 3.2), st.floats(0.5, 2))
def test_diameters_are_right_at_any_angle_and_pixel_aspect(long, ratio, angle, aspect):
    case = drawn(long, long * ratio, angle, aspect)
    found = values(SAC, case)
    assert diameters(case) == pytest.approx((long, long * ratio), rel=0.005)
    assert (found["sac_area"], found["sac_solidity"]) == pytest.approx(
        (np.pi * long**2 * ratio / 4, 1), rel=0.005
    )
    assert found["sac_circularity"] <= 1


@given(st.floats(-3.2, 3.2), st.floats(0.5, 2))
def test_the_rectangle_is_square_in_physical_space(angle, aspect):
    corners = np.array([0, 30, 30 + 12j, 12j]) * np.exp(1j * angle)
    found = minimum_rectangle(
        np.column_stack([corners.real, corners.imag / aspect]), (1, aspect)
    ).array * (1, aspect)
    assert np.linalg.norm(found[1:] - found[0], axis=1) == pytest.approx([30, np.hypot(30, 12), 12])


def test_a_dragged_rectangle_gives_the_diameters_until_the_outline_changes():
    case = drawn(30, 20, 0)
    corner = SAC.visible(case, 0)["sac rectangle"].array[0]
    dragged = SAC.drag(
        case, 0, "sac rectangle", 0, tuple(corner + 10 * np.sign(corner - (250, 150)))
    )
    assert diameters(dragged) == pytest.approx((32, 22), abs=0.2)
    assert diameters(SAC.drag(dragged, 0, "sac", 3, case.shapes[0]["sac"].points[3])) == diameters(
        case
    )


@pytest.mark.parametrize("points", [[(5, 5)] * 3, [(5, 5), (50, 50), (90, 90)]])
def test_a_flattened_outline_gives_no_number(points):
    assert values(SAC, drawn(30, 20, 0).with_shape(0, "sac", Curve.of(points))) == {"MSD": None}


@pytest.mark.parametrize("hint", [Hint(), Hint(click=(400, 270)), Hint(box=BOX)])
def test_the_outline_takes_in_embryo_and_yolk_sac(sac, hint):
    case = SAC.run(sac, hint)
    assert (diameters(case), values(SAC, case)["sac_solidity"] > 0.98) == (
        pytest.approx((26, 16), rel=0.03),
        True,
    )
    assert "not validated on labelled scans" in case.proposal.method.describe()


@pytest.mark.parametrize(("degrees", "aspect"), [(0, 1), (35, 1.5), (110, 0.7)])
def test_a_plain_shape_of_known_size_from_a_click(degrees, aspect):
    pixel = (0.15, 0.15 * aspect)
    outside = Ellipse.from_axes((40, 30), 16, 10, np.radians(degrees)).distances(
        grid_mm((540, int(420 / aspect)), pixel)
    )
    frame = (130 - 120 * step(outside, 0.15)).astype(np.uint8)
    case = SAC.run(scan_of(frame, mm=pixel), Hint(click=(40 / pixel[0], 30 / pixel[1])))
    assert diameters(case) == pytest.approx((32, 20), rel=0.005)


def test_a_click_picks_one_twin_and_a_second_adds_the_other():
    scan, left, right = (
        scan_of(sac_phantom(20, 14, twins=True), mm=MM),
        (32 / MM, 38 / MM),
        (66 / MM, 38 / MM),
    )
    assert "second sac" in " ".join(SAC.run(scan).proposal.doubts)
    case = SAC.run(scan, Hint(click=right))
    with pytest.raises(ObGynError, match="already outlined"):
        SAC.with_twin(case, SAC.propose(scan, Hint(click=right)))
    case = SAC.with_twin(case, SAC.propose(scan, Hint(click=left)))
    assert [
        case.shapes[0][name].array.mean(axis=0)[0] for name in ("sac", "twin sac")
    ] == pytest.approx([right[0], left[0]], abs=4)
    assert [values(SAC, case)[name] for name in ("MSD", "MSD_twin")] == pytest.approx(
        [17, 17], rel=0.04
    )


def test_no_fluid_no_sac(head):
    with pytest.raises(Refusal, match="click in it"):
        SAC.run(scan_of(head[0]))
    with pytest.raises(Refusal, match="by hand"):
        SAC.run(scan_of(np.full((300, 300), 90, np.uint8)), Hint(click=(150, 150)))


def test_real_sacs_are_found_and_other_planes_are_not(data):
    def found(paths):
        count = 0
        for path in paths:
            try:
                count += bool(SAC.run(scan_of(sources.grey(path))))
            except Refusal:
                continue
        return count / len(paths)

    assert found(list((data / "sacs").iterdir())) >= 7 / 8
    assert found(sources.fetal_planes(data, "val", "head", "femur", "thorax")) <= 0.1


def test_the_abdomen_needs_a_box_and_refuses_a_head(tmp_path, head):
    write_picture(tmp_path / "in" / "plain.png", head[0][::-1])
    write_picture(tmp_path / "in" / "head.png", head[0])
    (tmp_path / "hints.csv").write_text("file,x0,y0,x1,y1\nhead.png,150,110,650,520\n")
    assert (
        obgyn(
            "measure",
            "abdomen",
            tmp_path / "in",
            "--out",
            tmp_path / "out",
            "--hints",
            tmp_path / "hints.csv",
        )
        == 0
    )
    assert [(each["status"], each["note"][:24]) for each in table(tmp_path / "out")] == [
        ("refused", "No cross-section of an a"),
        ("refused", "The abdomen needs a box "),
    ]


def test_real_abdomens_from_boxes_on_the_command_line(data, tmp_path):
    lines, truths, files = ["file,spacing_mm,x0,y0,x1,y1"], {}, []
    for each in sources.rows(data / "fetal-planes" / "abdomen_landmarks.csv")[:25]:
        ends = Ellipse.of(
            [
                [float(each[f"{axis}_{end}_{c}"]) for c in "xy"]
                for axis in ("tad", "apad")
                for end in "12"
            ]
        )
        box = bounds(ends.centre + 1.3 * (ends.trace() - ends.centre))
        lines.append(",".join([each["file"], each["spacing_mm"], *map(str, box)]))
        truths[each["file"]] = ends.circumference((float(each["spacing_mm"]),) * 2)
        files.append(data / "fetal-planes" / "images" / each["file"])
    (tmp_path / "hints.csv").write_text("\n".join(lines))
    obgyn(
        "measure",
        "abdomen",
        *files,
        "--out",
        tmp_path,
        "--hints",
        tmp_path / "hints.csv",
        "--export",
        "csv",
    )
    errors = [
        abs(float(each["value"]) / truths[each["file"].split("/")[-1]] - 1)
        for each in table(tmp_path)
        if each["name"] == "AC"
    ]
    assert (len(errors) >= 23, np.median(errors) < 0.04) == (True, True)


def test_the_assist_needs_consent(capsys):
    assert (obgyn("models", "install", "assist"), assist.is_installed()) == (2, False)
    assert "huggingface.co" in capsys.readouterr().err


def test_the_assist_converts_outlines_and_copies_to_another_machine(
    converted_assist, sac, tmp_path
):
    converted = shutil.copytree(converted_assist, tmp_path / "stick")
    assert obgyn("models", "install", "assist", "--from", converted) == 0
    case = SAC.run(sac, Hint(box=BOX))
    assert ("SAM 2.1" in case.proposal.method.name, diameters(case)) == (
        True,
        pytest.approx((26, 16), rel=0.03),
    )
    (converted / "decoder.onnx").write_bytes(b"cut off")
    with pytest.raises(ModelError, match="damaged"):
        assist.install_from(converted)
    assert assist.verified(assist.folder())
