"""Draw the screenshots, icons and thumbnails again, from the test host and simulated scans."""

import sys
from pathlib import Path

from PIL import Image, ImageOps

from host.application import Desktop
from host.panel import Panel

ROOT = Path(__file__).parents[1]
MODULES = [
    path.stem
    for path in sorted(ROOT.glob("*/*.py"))
    if path.stem == path.parent.name != "ObGynCore"
]


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, optimize=True)


def main():
    sys.path += [str(ROOT / name) for name in (*MODULES, "ObGynCore")]
    desktop = Desktop()

    import slicer

    from obgyn.exports.pictures import overlay
    from obgyn.samples import SAMPLES

    for sample in SAMPLES:
        thumbnail = ImageOps.contain(
            Image.fromarray(sample.frames(sample.mm_per_px)[0]), (160, 120)
        )
        save(thumbnail, ROOT / "ObGynCore" / "Resources" / "Icons" / f"ObGyn-{sample.name}.png")
    for name in MODULES:
        slicer.mrmlScene.Clear()
        desktop.view.reset()
        panel = Panel(desktop, name)
        panel.logic.set_reader("radiologist")
        panel.press("sample")
        if name == "UterusKeypoints":  # This one needs the box assist installed.
            getattr(sys.modules[name], f"{name}Test")().propose(panel.logic)
        else:
            panel.press("measure")
        save(panel.screenshot(), ROOT / "Resources" / "Screenshots" / f"{name}.png")
        logic = panel.logic
        pixels = logic.session.opened.scan_for(logic.case).frames[logic.frame]
        drawn = overlay(
            logic.task,
            logic.case,
            logic.frame,
            pixels,
            line_width=8,
            view=logic.task.display.shown(logic.case)[0].view,
        )
        icon = ImageOps.fit(drawn, (128, 128))
        save(icon, ROOT / name / "Resources" / "Icons" / f"{name}.png")
        if name == "GestationalBiometry":
            save(icon, ROOT / "Resources" / "ObGynBiometry.png")
        panel.close()


if __name__ == "__main__":
    main()
