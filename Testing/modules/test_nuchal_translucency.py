import numpy as np
import pytest
import slicer

from helpers import write_dicom
from obgyn.tasks.nuchal.phantom import nuchal_phantom


@pytest.fixture
def panel(open_panel):
    panel = open_panel("NuchalTranslucency")
    panel.press("sample")
    panel.press("measure")
    return panel


def drawn(panel, name):
    return panel.logic.case.shapes[0][name].array


def test_the_crl_gives_a_centile_and_stays_with_its_image(panel, tmp_path):
    assert panel.number("NT") == pytest.approx(1.8, abs=0.15)
    assert "Plane: standard" in panel.text("notes")
    panel["crl"].setValue(65)
    assert panel.number("NT median") == 1.78
    assert panel.number("NT 95th centile") == 2.48
    panel["crl"].setValue(90)
    assert panel.results()["NT centile"] == "–"
    assert "outside the NT chart" in panel.text("alerts")
    panel.logic.open(write_dicom(tmp_path / "a.dcm", nuchal_phantom(4.2), mm=(0.075, 0.075)))
    panel.press("measure")
    assert panel["crl"].value() == 0
    assert list(panel.results()) == ["NT"]
    assert "3.5 mm or more" in panel.text("findings")


def test_zoomed_calipers_drag_freely(panel):
    before, whole = panel.number("NT"), panel.view.node.GetFieldOfView()[1]
    panel.press("zoom")
    assert panel.view.node.GetFieldOfView()[1] < whole / 3
    panel.drag("NT", 1, (0, 4))
    assert panel.number("NT") == pytest.approx(before + 0.3, abs=0.03)
    panel.press("zoomOut")
    assert panel.view.node.GetFieldOfView()[1] == pytest.approx(whole, rel=0.01)


def test_sliding_calipers_stay_on_the_borders(panel):
    start = drawn(panel, "NT")
    panel.press("slide")
    panel.drag("NT", 0, (150, -25))
    calipers = drawn(panel, "NT")
    assert calipers[0, 0] - start[0, 0] == pytest.approx(150, abs=8)
    for end, border in zip(calipers, ("upper border", "lower border"), strict=True):
        x, y = drawn(panel, border).T
        assert end[1] == pytest.approx(np.interp(end[0], x, y), abs=0.05)


def test_moving_the_box_searches_again_in_one_step_of_undo(panel):
    before = panel.logic.case
    panel.drag("search box", 0, (480 - drawn(panel, "search box")[0, 0], 0))
    assert drawn(panel, "NT")[0, 0] > 475
    panel.press("measure")
    assert drawn(panel, "NT")[0, 0] > 475
    assert panel.desktop.questions == []
    panel.press("undo")
    assert panel.logic.case == before


def test_moving_the_box_leaves_corrected_calipers_alone(panel):
    panel.drag("NT", 1, (0, 5))
    calipers = drawn(panel, "NT")
    panel.drag("search box", 0, (40, 0))
    assert (drawn(panel, "NT") == calipers).all()


def test_a_click_picks_the_band_and_the_papers_method_can_be_chosen(panel):
    panel.press("pick")
    panel.click((390, 436))
    assert drawn(panel, "NT")[0, 1] > 415
    panel.choose("method", "paper")
    panel.press("measure")
    assert "Band area" in panel.results()
    assert "HMRF" in panel.text("notes")


def test_the_plot_follows_the_calipers_and_the_scene_comes_back(panel, reopen_scene):
    panel["crl"].setValue(60)
    panel.press("plot")
    panel.drag("NT", 1, (0, 5))
    chart = panel.logic.session.plot.chart_node
    thickness, calipers = (
        slicer.util.arrayFromTableColumn(chart.GetNthPlotSeriesNode(n).GetTableNode(), "y")
        for n in (0, 1)
    )
    assert thickness.max() == pytest.approx(1.8, abs=0.15)
    assert list(calipers) == pytest.approx([panel.number("NT")], abs=0.01)
    results = panel.results()
    reopen_scene()
    assert panel.results() == results
    assert panel["crl"].value() == 60
    assert not slicer.util.getNodesByClass("vtkMRMLPlotChartNode")
