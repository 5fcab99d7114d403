"""The `qt` stand-in against the recorded behaviour of real PythonQt."""

import functools
import gc
import re

import numpy as np

from host import pythonqt as qt

SET_UP = """
b, l, c, s = qt.QPushButton('x'), qt.QLabel('x'), qt.QComboBox(), qt.QSpinBox()
w, t, g = qt.QWidget(), qt.QTableWidget(2, 2), []
c.addItem('a', 'da'); c.addItem('b', 7)
"""


def test_it_answers_as_pythonqt_does_or_refuses(desktop, data):
    record = (data.parent / "slicer-host" / "pythonqt-cases.md").read_text()
    agreed, differing = 0, []
    for code, expected in re.findall(r"^\| `(.*)` \| (.*) \|$", record, re.MULTILINE):
        names = {"qt": qt, "np": np, "functools": functools, "gc": gc}
        exec(SET_UP, names)
        try:
            exec(code, names)
        except (AttributeError, TypeError, ValueError):
            agreed += expected == "raises"
            continue
        agreed += 1
        if repr(names["r"]) != expected:
            differing.append((code, names["r"], expected))
    qt.slot_errors.clear()
    assert differing == []
    assert agreed > 50
