import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import scan_of
from obgyn.cases.case import Case, Proposal
from obgyn.cases.facts import Facts
from obgyn.cases.history import History
from obgyn.cases.method import Method
from obgyn.cases.stored import StoredCase
from obgyn.errors import DocumentError, ObGynError
from obgyn.files import replacing
from obgyn.geometry.shapes import Ellipse, Outline, Point, Polyline, Rectangle, Ruler
from obgyn.tasks.loading import case_from_json, load_case
from obgyn.tasks.nuchal.parts import NuchalOptions
from obgyn.tasks.registry import TASKS

SCAN = scan_of(*np.zeros((3, 100, 100), np.uint8), mm=0.5, times_s=(0.0, 0.1, 0.2))
PROPOSAL = Proposal(
    Method("m", "1", "untested"), {0: {"head": Ellipse.from_axes((50, 50), 30, 24, 0)}}, ("Look.",)
)
CASE = Case("head", SCAN.source, SCAN.calibration).with_proposal(PROPOSAL)

points = st.tuples(st.floats(-5000, 5000), st.floats(-5000, 5000))
shapes = st.one_of(
    st.lists(points, min_size=count, max_size=count).map(kind.of)
    for kind, count in (
        (Point, 1),
        (Ruler, 2),
        (Polyline, 3),
        (Outline, 5),
        (Rectangle, 4),
        (Ellipse, 4),
    )
)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=5,
)


facts = st.builds(
    Facts,
    lmp=st.none() | st.text(max_size=10),
    ga_days=st.none() | st.floats(-9, 400),
    chart=st.sampled_from([None, "hadlock"]),
)
options = st.builds(
    NuchalOptions,
    method=st.sampled_from(["default", "paper"]),
    crl_mm=st.none() | st.floats(1, 99),
    crl_is_measured=st.booleans(),
)


@given(
    st.dictionaries(st.integers(0, 2), st.dictionaries(st.text(), shapes, max_size=3)),
    facts,
    options,
    st.sampled_from("ABC"),
    st.text(max_size=5),
)
def test_a_round_trip_moves_nothing(drawings, facts, options, fetus, joined_to):
    case = Case("nuchal", SCAN.source, SCAN.calibration, drawings, options=options)
    case = replace(case, facts=facts, fetus=fetus, joined_to=joined_to)
    stored = StoredCase.from_json(case.to_json().encode())
    assert Case.from_stored(stored, NuchalOptions) == case


def test_options_and_facts_are_stored_together_under_details():
    case = replace(CASE, facts=Facts(lmp="5.1.2026"), fetus="B", joined_to="x")
    details = json.loads(case.to_json())["details"]
    assert details == {"lmp": "5.1.2026", "fetus": "B", "examination": "x"}


@pytest.mark.parametrize(
    "details", [{"chart": "own"}, {"fetus": "Z"}, {"ga_days": "many"}, {"method": 3}, {"lmp": 5}]
)
def test_a_stored_setting_of_the_wrong_kind_is_named(details):
    body = json.loads(TASKS["nuchal"].new_case(SCAN).to_json()) | {"details": details}
    with pytest.raises(DocumentError, match=f"{next(iter(details))} can't be"):
        case_from_json(json.dumps(body))


def test_a_case_of_an_unknown_task_says_so():
    with pytest.raises(DocumentError, match="the task spleen"):
        case_from_json(replace(CASE, task="spleen").to_json())


def test_changed_options_take_an_approval_back():
    approved = replace(CASE, options=NuchalOptions(crl_mm=50.0)).reviewed("approved")
    assert approved.with_inputs(options=NuchalOptions(crl_mm=50.0)).state == "approved"
    assert approved.with_inputs(options=NuchalOptions(crl_mm=60.0)).state == "corrected"


def test_a_blank_case_cant_be_approved():
    with pytest.raises(ObGynError, match="nothing to review"):
        TASKS["head"].new_case(SCAN).reviewed("approved")


@given(st.data(), junk)
def test_a_damaged_case_is_refused_or_still_measures(data, value):
    body = holder = json.loads(CASE.to_json())
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))
        ):
            break
        holder = holder[key]
    holder[key] = value
    try:
        case = case_from_json(json.dumps(body))
    except DocumentError:
        return
    assert all(
        each.value is None or np.isfinite(each.value) for each in TASKS["head"].measure(case)
    )


def test_a_case_from_a_newer_release_says_so():
    with pytest.raises(DocumentError, match=r"version 2.*Update"):
        case_from_json(CASE.to_json().replace('"version": 1', '"version": 2'))


def test_any_change_to_the_numbers_takes_an_approval_back():
    approved = CASE.reviewed("approved")
    assert TASKS["head"].editor.drag(approved, 0, "head", 0, (10, 50)).state == "corrected"
    assert approved.with_inputs(approved.calibration.typed(0.4)).state == "corrected"
    assert approved.with_inputs(approved.calibration).state == "approved"


def test_a_correction_leaves_the_proposal_as_it_was():
    corrected = TASKS["head"].editor.drag(CASE, 0, "head", 0, (10, 50))
    assert corrected.proposal == PROPOSAL
    assert corrected.with_proposal(corrected.proposal) == CASE


def test_a_new_edit_ends_redo():
    history = History(CASE)
    history.push(CASE.reviewed("approved"))
    history.undo()
    assert history.case == CASE
    assert history.can_redo
    history.push(CASE.reviewed("rejected"))
    assert history.can_undo
    assert not history.can_redo


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "case.json"
    CASE.save(path)

    def fill_the_disk():
        with replacing(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(ObGynError, match="No space"):
        fill_the_disk()
    assert load_case(path) == CASE
    assert list(tmp_path.iterdir()) == [path]


def test_a_case_knows_its_own_file_and_no_other(tmp_path):
    path = tmp_path / "case.json"
    assert not CASE.is_saved_in(path)
    CASE.save(path, {"status": "proposed"})
    assert CASE.is_saved_in(path)
    assert CASE.is_saved_in(path, {"status": "proposed"})
    assert not CASE.is_saved_in(path, {"status": "approved"})
    assert not replace(CASE, shapes={}).is_saved_in(path)
    assert not CASE.found_at("elsewhere.png").is_saved_in(path)
    path.write_bytes(path.read_bytes().replace(b"Look.", b"Fine."))
    assert not CASE.is_saved_in(path)
