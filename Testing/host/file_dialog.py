"""Qt's own file dialog, answered by the test."""

from pathlib import Path
from typing import NamedTuple

from PyQt5 import QtWidgets

from host import pythonqt


class Opened(NamedTuple):
    """What a file dialog was opened with."""

    parent: object
    caption: str
    start: str
    filter: str = ""


def file_dialog_class(answer):
    """`qt.QFileDialog`. `answer` takes an `Opened`, and gives the user's path, or an empty one."""

    def ask(*arguments):
        return answer(Opened(*arguments))

    class QFileDialog(QtWidgets.QFileDialog):
        getOpenFileName = getSaveFileName = getExistingDirectory = staticmethod(ask)

        def exec_(self):
            parent = pythonqt.wrap(self.parent())
            start = self.directory().absolutePath()
            path = ask(parent, self.windowTitle(), start, ";;".join(self.nameFilters()))
            if not path:
                self.reject()
            elif Path(path).is_dir():
                self.setDirectory(path)
                self.findChild(QtWidgets.QPushButton, "openFolder").click()
            else:
                self.selectFile(path)
                self.accept()
            return self.result()

    return pythonqt.wrapper_class(QFileDialog)
