"""Where the NT calipers go: on both lines, at the widest part, and out to a raised NT's lines."""

import numpy as np
import pytest
from PIL import Image

from helpers import scan_of, values
from obgyn.phantoms.ultrasound import bump, step
from obgyn.tasks.nuchal.band import Band
from obgyn.tasks.nuchal.edges import ON_THE_LINE
from obgyn.tasks.nuchal.finder import LINE_IN_BAND, UNCERTAIN_BAND
from obgyn.tasks.nuchal.locate import Traced
from obgyn.tasks.nuchal.placing import place_calipers
from obgyn.tasks.registry import TASKS
from obgyn.training import sources
from obgyn.vision.places import Place

NUCHAL = TASKS["nuchal"]
ROWS, COLUMNS = np.indices((200, 700))
BACK_ROW = 60


def band_picture(skin_rows, skin_grey=200):
    back = step(ROWS - BACK_ROW, 1) * step(BACK_ROW - 8 - ROWS, 1)
    skin = step(skin_rows - ROWS, 1) * step(ROWS - skin_rows - 8, 1)
    return 10 + 200 * back + skin_grey * skin


def placed_on(picture, skin_rows):
    columns = np.arange(200, 500, 3)
    upper = np.column_stack([columns, np.full(len(columns), BACK_ROW)])
    lower = np.column_stack([columns, np.broadcast_to(skin_rows, ROWS.shape)[0, columns]])
    traced = Traced(Band(upper, lower), np.ones(len(columns)), np.zeros(len(columns)))
    whole = (0, 0, 699, 199)
    place = Place(0, picture.astype(np.uint8), whole, whole, (1, 1))
    return place_calipers(place, traced, ON_THE_LINE)


def test_the_calipers_avoid_a_wider_end_where_the_skin_fades():
    skin_rows = BACK_ROW + 18 + 7 * step(420 - COLUMNS, 20)
    skin_grey = 200 - 160 * step(420 - COLUMNS, 20)
    placed = placed_on(band_picture(skin_rows, skin_grey), skin_rows)
    assert placed.thickness == pytest.approx(18, abs=1)


def test_the_calipers_keep_away_from_where_the_skin_stops():
    skin_rows = BACK_ROW + 16 + 0.015 * (COLUMNS - 200)
    placed = placed_on(band_picture(skin_rows, 200 * (COLUMNS < 400)), skin_rows)
    column, _ = placed.edges.band.lower[placed.calipers]
    assert 340 < column < 385


@pytest.mark.parametrize("bulge_px", [8, 60])
def test_a_bulge_with_both_lines_is_measured_at_its_widest(bulge_px):
    skin_rows = BACK_ROW + 18 + bulge_px * bump(COLUMNS - 390, 120)
    placed = placed_on(band_picture(skin_rows), skin_rows)
    assert placed.thickness == pytest.approx(18 + bulge_px, rel=0.03)


def test_a_band_with_no_skin_gets_no_calipers():
    assert placed_on(band_picture(80, skin_grey=0), 80) is None


def test_a_faint_skin_within_the_band_is_seen():
    up_to_amnion = band_picture(100)
    with_skin = up_to_amnion + 50 * bump(ROWS - 80, 2)
    assert placed_on(up_to_amnion, 100).inner_line < 0.01
    assert placed_on(with_skin, 100).inner_line == pytest.approx(50 / 210, abs=0.03)


def real_case(data, number, zoom=1):
    picture = Image.fromarray(sources.grey(data / "nuchal" / "images" / f"{number}.jpg"))
    size = (round(picture.width * zoom), round(picture.height * zoom))
    return NUCHAL.run(scan_of(np.asarray(picture.resize(size))))


@pytest.mark.parametrize("zoom", [1, 0.5])
@pytest.mark.parametrize(("number", "marked_px"), [(367, 44), (266, 47), (403, 85)])
def test_a_real_raised_nt_is_measured_out_to_its_lines(data, number, marked_px, zoom):
    """The lengths are model-read, from the traces of the sonographers' erased calipers."""
    found_px = values(NUCHAL, real_case(data, number, zoom))["NT"] / zoom
    assert found_px == pytest.approx(marked_px, rel=0.1)


def test_two_looks_that_disagree_ask_for_review(data):
    assert UNCERTAIN_BAND in real_case(data, 152).proposal.doubts


def test_a_real_band_that_runs_past_the_skin_asks_for_review(data):
    assert LINE_IN_BAND in real_case(data, 400).proposal.doubts
