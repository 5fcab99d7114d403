"""The pregnancy's controls: changing a settled date, answering questions, and typing values."""

import pytest

from practice import draw, write_scan


@pytest.fixture
def panel(open_panel):
    return open_panel("GestationalBiometry")


@pytest.fixture
def follow_up(panel, tmp_path):
    panel.logic.open(write_scan(tmp_path / "first.dcm", 1, day="20260112"))
    draw(panel.logic, "crl", 60)
    panel.logic.sign()
    panel.logic.open(write_scan(tmp_path / "second.dcm", 2, day="20260309"))
    draw(panel.logic, "head", 172)
    return panel


@pytest.fixture
def two_heads(panel, tmp_path):
    for number, hc_mm in enumerate((163, 210)):
        panel.logic.open(write_scan(tmp_path / f"{number}.dcm", number))
        draw(panel.logic, "head", hc_mm)
    return panel


def test_a_follow_up_shows_the_date_of_the_first_visit(follow_up):
    assert follow_up.text("dating").endswith("by the CRL of 2026-01-12")
    assert "Centile" in follow_up.values()["HC"]


def test_a_new_due_date_waits_for_its_reason(follow_up):
    before = follow_up.text("dating")
    follow_up.type("due_date", "2026-08-01")
    assert "reason" in follow_up.text("message")
    assert follow_up.text("dating") == before
    follow_up.type("reason", "Agreed at the referring clinic")
    assert "due 2026-08-01" in follow_up.text("dating")
    assert "Before: due" in follow_up.text("datingHistory")
    follow_up.press("clearDating")
    assert follow_up.text("dating") == before


def test_repeats_far_apart_are_asked_about(two_heads):
    assert two_heads.values()["HC"]["Value"] == "–"
    assert two_heads.text("questions")
    assert two_heads.text("questions") not in two_heads.text("alerts")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("isTwin", {"A: HC": "163.0 mm", "B: HC": "210.0 mm"}),
        ("isWrongPlane", {"HC": "163.0 mm"}),
        ("isBest", {"HC": "210.0 mm"}),
    ],
)
def test_each_answer_settles_them(two_heads, answer, expected):
    two_heads.press(answer)
    shown = {title: cells["Value"] for title, cells in two_heads.values().items() if "HC" in title}
    assert shown == expected
    assert two_heads.text("questions") == ""


def test_a_chosen_repeat_can_be_combined_again(two_heads):
    two_heads.press("isBest")
    assert two_heads.values()["HC"]["Repeats"] == "(163.0) 210.0"
    two_heads.press("combine")
    assert two_heads.values()["HC"]["Value"] == "–"


def test_a_letters_value_is_typed_and_removed(follow_up):
    follow_up.type("typedDay", "2026-02-09")
    follow_up.choose("typedQuantity", "HC")
    follow_up.type("typedValue", "12,4 cm")
    assert "2026-02-09: HC 124.0 mm" in follow_up.text("visits")
    follow_up.press("removeTyped")
    assert "2026-02-09" not in follow_up.text("visits")


def test_a_typed_value_is_marked(follow_up):
    follow_up.type("heart_rate", "145")
    assert follow_up.values()["Heart rate"] == {"Value": "145 /min", "Repeats": "typed"}
