import subprocess
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clinic import assert_valid, children, everything, name_of, pdf_text, quantity, tool
from helpers import obgyn, row, small_head, table, write_dicom, write_picture
from obgyn.cases.case import Case
from obgyn.cases.facts import Facts
from obgyn.exports.dicom.payload import Payload
from obgyn.exports.dicom.sr import write_sr
from obgyn.exports.masks import mask
from obgyn.geometry.shapes import Ellipse, Ruler
from obgyn.scans.read import read_scan
from obgyn.study.report import Report
from obgyn.tasks.loading import load_case
from obgyn.tasks.nuchal.phantom import nuchal_phantom
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.registry import TASKS
from obgyn.tasks.sac.phantom import sac_phantom
from obgyn.tasks.uterus.phantom import Pelvis
from pelvises import UTERUS, true_case, write_study

STUDY = {
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
    "PatientID": "P1",
    "SpecificCharacterSet": "ISO_IR 192",
}
ORDER = ["Image Library", "Summary", "Fetal Biometry Ratios", "Fetal Biometry", "Early Gestation"]


def read(path):
    assert_valid(path)
    return pydicom.dcmread(path)


def points(item):
    return np.reshape(item.GraphicData, (-1, 2)) - 0.5


def approve(path, change=lambda case: case, reader="A. Reader"):
    case = replace(change(load_case(path)), reader=reader).reviewed("approved")
    case.save(path)
    return case


def assert_tid_5000(document):
    """No validator knows this template."""
    assert document.ContentTemplateSequence[0].TemplateIdentifier == "5000"
    assert document.ConceptNameCodeSequence[0].CodeValue == "125000"
    relationships = [each.RelationshipType for each in children(document)]
    assert relationships == sorted(
        relationships, key=["HAS CONCEPT MOD", "HAS OBS CONTEXT", "CONTAINS"].index
    )
    assert relationships[0] == "HAS CONCEPT MOD"
    assert "HAS OBS CONTEXT" in relationships
    sections = [name_of(each) for each in children(document, kind="CONTAINER")]
    assert sections == sorted(sections, key=ORDER.index)
    library = {
        each.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        for each in children(children(document, "Image Library")[0])
    }
    for group in everything(document, "Biometry Group"):
        names = list(map(name_of, children(group, kind="NUM")))
        assert names == [names[0]] * names.count(names[0]) + [
            n for n in ("Gestational Age", "Growth Percentile Rank") if n in names
        ]
        first = children(group)[0]
        assert {"Algorithm Name", "Algorithm Version"} <= set(map(name_of, children(first)))
        for place in children(first, kind="SCOORD") or [None]:
            (image,) = children(place)
            assert place.RelationshipType == "INFERRED FROM"
            assert image.RelationshipType == "SELECTED FROM"
            assert image.ReferencedSOPSequence[0].ReferencedSOPInstanceUID in library
        for derived in children(group)[names.count(names[0]) :]:
            assert [each.RelationshipType for each in children(derived, "Equation")] == [
                "INFERRED FROM"
            ]


def test_a_head_reads_the_same_in_csv_sr_and_pdf_after_a_correction_too(tmp_path):
    scan = write_dicom(
        tmp_path / "a.dcm",
        small_head(0)[0],
        mm=(0.3, 0.25),
        PatientName="Müller^Zoë",
        SpecificCharacterSet="ISO_IR 100",
    )
    (tmp_path / "hints.csv").write_text("file,ga_days\na.dcm,135\n")
    out, uids = tmp_path / "out", []
    for verification in ("UNVERIFIED", "VERIFIED", "VERIFIED"):
        options = (
            "--export",
            "csv,case,sr,pdf",
            "--hints",
            tmp_path / "hints.csv",
            "--chart",
            "hadlock",
        )
        assert obgyn("measure", "head", scan, "--out", out, *options) == 0
        document, case, text = (
            read(out / "a.sr.dcm"),
            load_case(out / "a.head.case.json"),
            pdf_text(out / "a.pdf"),
        )
        assert_tid_5000(document)
        assert document.VerificationFlag == verification
        assert document.StudyInstanceUID == case.source.study_uid
        assert document.PatientName == "Müller^Zoë"
        (group,) = (
            each
            for each in everything(document, "Biometry Group")
            if children(each, "Head Circumference")
        )
        found = [float(row(out, name)["value"]) for name in ("HC", "GA_HC", "HC_centile")]
        assert list(map(quantity, children(group))) == list(
            zip(found, ("mm", "d", "%"), strict=True)
        )
        assert (
            children(children(group)[1], "Equation")[0].ConceptCodeSequence[0].CodeValue
            == "11932-1"
        )
        assert (
            f"HC {found[0]:.1f} mm" in text,
            "Müller Zoë" in text,
            "For research only" in text,
        ) == (True,) * 3
        assert ("Approved by A. Reader" if uids else "Not reviewed") in text
        uids.append(document.SOPInstanceUID)
        if len(uids) == 1:
            approve(
                out / "a.head.case.json",
                lambda case: TASKS["head"].editor.drag(
                    case, 0, "head", 0, tuple(case.shapes[0]["head"].array[0] + 6)
                ),
            )
    assert uids[0] != uids[1] == uids[2]
    assert document.VerifyingObserverSequence[0].VerifyingObserverName == "A. Reader^"
    assert (
        document.PredecessorDocumentsSequence[0]
        .ReferencedSeriesSequence[0]
        .ReferencedSOPSequence[0]
        .ReferencedSOPInstanceUID
        == uids[0]
    )
    assert str(tmp_path).encode() not in (out / "a.sr.dcm").read_bytes()


@settings(max_examples=12)
@given(st.floats(100, 300), st.floats(30, 90), st.floats(0.3, 0.95), st.floats(0, 3.1))
def test_shapes_return_from_an_sr(tmp_path_factory, x, radius, ratio, angle):
    folder = tmp_path_factory.mktemp("sr")
    scan, ellipse = (
        read_scan(write_dicom(folder / "a.dcm", small_head(0)[0], mm=(0.3, 0.2))),
        Ellipse.from_axes((x, 150), radius, radius * ratio, angle),
    )
    case = Case("head", scan.source, scan.calibration).with_shape(0, "head", ellipse)
    write_sr(Report.of(case), folder / "a.sr.dcm")
    (place,) = everything(
        everything(pydicom.dcmread(folder / "a.sr.dcm"), "Head Circumference")[0], kind="SCOORD"
    )
    major, minor = points(place).reshape(2, 2, 2)
    assert np.abs(ellipse.distances(Ellipse.of(points(place)).trace())).max() < 0.01
    assert (
        np.linalg.norm(np.diff(major, axis=0)),
        np.linalg.norm(np.diff(minor, axis=0)),
    ) == pytest.approx((2 * radius, 2 * radius * ratio), abs=0.01)
    assert Payload.read(folder / "a.sr.dcm").cases[0].found_at(case.source.file) == case


def test_pixels_are_never_millimetres_and_a_picture_says_why_it_has_no_sr(tmp_path, capsys):
    write_dicom(tmp_path / "in" / "a.dcm", small_head(0)[0], mm=None)
    write_picture(tmp_path / "in" / "b.png", small_head(1)[0])
    assert (
        obgyn("measure", "head", tmp_path / "in", "--out", tmp_path, "--export", "csv,sr,pdf") == 0
    )
    numbers = everything(read(tmp_path / "a.sr.dcm"), kind="NUM")
    assert {
        (quantity(each)[1], each.ConceptNameCodeSequence[0].CodingSchemeDesignator)
        for each in numbers
    } == {
        ("{pixels}", "99OBGYN"),
        ("%", "LN"),
    }
    assert "isn't a DICOM image" in row(tmp_path, "HC", "b.png")["note"]
    assert "No SR" in capsys.readouterr().err
    assert not (tmp_path / "b.sr.dcm").exists()
    assert " px" in pdf_text(tmp_path / "b.pdf")


def test_an_examination_of_twins_has_a_section_for_each(tmp_path):
    out, name = tmp_path / "out", "Иванова^Анна=王^小东"
    for n, fetus in enumerate("AAB"):
        scan = read_scan(
            write_dicom(
                tmp_path / f"{n}.dcm", small_head(n)[0], mm=(0.3, 0.3), PatientName=name, **STUDY
            )
        )
        blank = Case(
            "head",
            scan.source,
            scan.calibration,
            fetus=fetus,
            facts=Facts(ga_days=140),
            reader=f"Reader {fetus}",
        )
        drawn = {
            "head": ("head", small_head(n)[1]),
            "abdomen": ("abdomen", Ellipse.from_axes((200, 160), 80, 76, 0)),
            "femur": ("FL", Ruler(((100, 90), (205, 95)))),
        }
        for task, (part, shape) in list(drawn.items())[: 1 if n == 1 else 3]:
            replace(blank, task=task).with_shape(0, part, shape).reviewed("approved").save(
                out / f"{n}.{task}.case.json"
            )
    assert obgyn("report", out, "--out", tmp_path / "reports") == 0
    (path,) = (tmp_path / "reports").glob("*.sr.dcm")
    document, stem = read(path), path.name.removesuffix(".sr.dcm")
    assert_tid_5000(document)
    for section in ("Fetus Summary", "Fetal Biometry"):
        assert [children(each)[0].TextValue for each in everything(document, section)] == ["A", "B"]
    written = {
        (each["fetus"], each["name"]): each["value"] for each in table(path.parent, f"{stem}.csv")
    }
    *each_image, mean = everything(everything(document, "Fetal Biometry")[0], "Head Circumference")
    assert len(each_image) == 2
    assert quantity(mean)[0] == float(written["A", "HC"])
    assert len(children(mean, "Derivation")) == 1
    assert [quantity(each) for each in everything(document, "Estimated Weight")] == [
        (float(written[f, "EFW"]), "g") for f in "AB"
    ]
    assert len(document.VerifyingObserverSequence) == 2
    assert document.PatientName == name
    text = pdf_text(path.with_name(f"{stem}.pdf"))
    assert all(
        words in text
        for words in (
            "Иванова Анна / 王 小东",
            "Fetus B",
            f"EFW {float(written['B', 'EFW']):.0f} g",
            written["A", "EDD"],
        )
    )
    fonts = subprocess.check_output(
        [tool("pdffonts"), path.with_name(f"{stem}.pdf")], text=True
    ).splitlines()[2:]
    assert [line.split()[-5] for line in fonts] == ["yes"] * 3
    assert "Page 3" not in text


@pytest.mark.parametrize(
    ("task", "frame", "mm", "meaning", "name"),
    [
        ("sac", sac_phantom, 0.14, "Gestational Sac Diameter", "MSD"),
        ("nuchal", lambda: nuchal_phantom(4.2), 0.075, "Nuchal Translucency", "NT"),
    ],
)
def test_early_gestation_on_a_clips_frame(tmp_path, task, frame, mm, meaning, name):
    scan = write_dicom(tmp_path / "a.dcm", np.zeros_like(frame()), frame(), mm=(mm, mm))
    (tmp_path / "hints.csv").write_text("file,crl_mm\na.dcm,60\n")
    assert (
        obgyn(
            "measure",
            task,
            scan,
            "--out",
            tmp_path,
            "--export",
            "csv,sr,pdf",
            "--hints",
            tmp_path / "hints.csv",
        )
        == 0
    )
    document = read(tmp_path / "a.sr.dcm")
    assert_tid_5000(document)
    (found,) = everything(children(document, "Early Gestation")[0], meaning)
    assert quantity(found) == (float(row(tmp_path, name)["value"]), "mm")
    assert {
        each.ReferencedSOPSequence[0].ReferencedFrameNumber
        for each in everything(found, kind="IMAGE")
    } == {2}
    findings = [each.TextValue for each in everything(document, "Finding")]
    assert len(findings) == (2 if task == "nuchal" else 0)
    assert all(each in pdf_text(tmp_path / "a.pdf") for each in findings)


@pytest.mark.parametrize("one_file", [True, False])
def test_the_pelvic_floor_as_tid_1500_and_seg(tmp_path, one_file):
    frames, out = pelvic_clip(5)[0], tmp_path / "out"
    scan = (
        write_dicom(tmp_path / "clip.dcm", *frames, mm=(0.25, 0.25))
        if one_file
        else tmp_path / "clip"
    )
    for n, frame in enumerate(() if one_file else frames):
        write_dicom(
            scan / f"f{n}.dcm", frame, mm=(0.25, 0.25), SeriesInstanceUID="1.2.3.4", **STUDY
        )
    assert (
        obgyn(
            "measure",
            "pelvic-floor",
            scan,
            "--clip",
            "--out",
            out,
            "--export",
            "csv,case,sr,seg,pdf",
        )
        == 0
    )
    case, _, _ = (
        load_case(out / "clip.pelvic-floor.case.json"),
        read(out / "clip.sr.dcm"),
        read(out / "clip.seg.dcm"),
    )
    (group,) = highdicom.sr.srread(out / "clip.sr.dcm").content.get_image_measurement_groups()
    found = {each.name.meaning.replace(" ", "_"): each for each in group.get_measurements()}
    assert {name: each.value for name, each in found.items()} == {
        each["name"]: float(each["value"]) for each in table(out) if each["value"]
    }
    assert len(everything(found["bladder_neck_descent"][0], kind="SCOORD")) == 4
    peak, segmentation = case.options.peak_frame, highdicom.seg.segread(out / "clip.seg.dcm")
    (outline,) = everything(found["bladder_area_valsalva"][0], kind="SCOORD")
    np.testing.assert_allclose(points(outline)[:-1], case.shapes[peak]["bladder"].array, atol=0.01)
    options = {"combine_segments": True, "assert_missing_frames_are_empty": True}
    if one_file:
        labels = segmentation.get_pixels_by_source_frame(
            case.source.instance_uid, [peak + 1], **options
        )
    else:
        labels = segmentation.get_pixels_by_source_instance(
            [pydicom.dcmread(scan / f"f{peak}.dcm").SOPInstanceUID], **options
        )
    np.testing.assert_array_equal(labels[0], mask(case, peak))
    assert f"Bladder neck descent {found['bladder_neck_descent'].value:.1f} mm" in pdf_text(
        out / "clip.pdf"
    )


def test_the_uterus_refers_to_the_slices_of_both_series(tmp_path):
    pelvis, out = Pelvis(seed=3), tmp_path / "out"
    study = write_study(tmp_path / "study", pelvis, "dicom")
    case = true_case(UTERUS.inputs.open(study), pelvis)
    case.save(out / "sagittal.uterus.case.json")
    assert (
        obgyn("measure", "uterus", tmp_path / "study", "--out", out, "--export", "csv,sr,pdf") == 0
    )
    document = read(out / "sagittal.sr.dcm")
    (width,), frame = everything(document, "Uterus Width"), max(case.shapes)
    image = pydicom.dcmread(study.partner / f"{frame - case.source.frames:03}.dcm")
    assert (
        everything(width, kind="IMAGE")[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        == image.SOPInstanceUID
    )
    assert quantity(width) == (50, "mm")
    assert document.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert len(document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence) == 2
    assert "Width 50.0 mm" in pdf_text(out / "sagittal.pdf")


def test_real_scanners_headers_give_valid_reports(data, tmp_path):
    for name in (
        "OBXXXX1A",
        "JPGLosslessP14SV1_1s_1f_8b",
        "RGB_IMAGE",
        "gdcm-US-ALOKA-16",
        "examples_ybr_color",
    ):
        scan = read_scan(data / "dicom" / f"{name}.dcm")
        case = Case("femur", scan.source, scan.calibration).with_shape(
            0, "FL", Ruler(((200, 200), (260, 210)))
        )
        write_sr(Report.of(case), tmp_path / f"{name}.sr.dcm")
        assert_tid_5000(read(tmp_path / f"{name}.sr.dcm"))


def test_a_report_of_an_earlier_state_never_stays_behind(tmp_path):
    scan = write_dicom(tmp_path / "a.dcm", small_head(0)[0], mm=(0.3, 0.3))
    obgyn("measure", "head", scan, "--out", tmp_path / "out", "--export", "case,sr,pdf,mask")
    obgyn("measure", "head", scan, "--out", tmp_path / "out", "--export", "case")
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").glob("a.*")}
    assert len(before) == 4
    (tmp_path / "hints.csv").write_text("file,spacing_mm\na.dcm,0.28\n")
    obgyn(
        "measure",
        "head",
        scan,
        "--out",
        tmp_path / "out",
        "--export",
        "case",
        "--hints",
        tmp_path / "hints.csv",
    )
    after = {path.name: path.read_bytes() for path in (tmp_path / "out").glob("a.*")}
    assert after.keys() == before.keys()
    for name, content in after.items():
        assert content != before[name]
    assert "0.28 mm/px" in pdf_text(tmp_path / "out" / "a.pdf")
