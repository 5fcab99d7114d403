"""Add packages to Slicer's own Python, changing none that is there, and remove one that harms."""

from __future__ import annotations

import importlib.metadata
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

import slicer

from obgyn.errors import MissingPackage
from obgyn.messages import Message, joined
from obgyn.requirements import pins
from obgyn_slicer.entry import TITLE
from obgyn_slicer.protocols import Desktop

_SAME_FILES = {
    "opencv-python-headless": (
        "opencv-python",
        "opencv-contrib-python",
        "opencv-contrib-python-headless",
    ),
    "onnxruntime": ("onnxruntime-gpu", "onnxruntime-directml", "onnxruntime-openvino"),
    "fpdf2": ("fpdf",),
}
"""Packages that other extensions install, and whose files ours would overwrite."""
_WHEELS_ONLY = "--only-binary :all:\n"
"""Where the newest release has no wheel, pip would compile it for an hour, or fail to."""
_GDCM = "python-gdcm"
_GDCM_SETTING = "KeepGdcm"


def ensure(*purposes: str) -> None:
    """Offer what these files of `obgyn.requirements` list, or raise `MissingPackage`."""
    import slicer.packaging  # It would slow Slicer's start.

    missing = [pin for pin in pins(*purposes) if not _is_met(pin)]
    if not missing:
        return
    names = sorted(map(_package_of, missing))
    otherwise = ""
    if "proposing" in purposes:
        otherwise = Message("You can still draw by hand.")
    for name in names:
        _check_overwrites_nothing(name, otherwise)
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder) / "constraints.txt"
        constraints.write_text(_WHEELS_ONLY + _installed_versions(but=names))
        try:
            slicer.packaging.pip_ensure(missing, constraints=constraints, requester=TITLE)
        except (RuntimeError, subprocess.CalledProcessError) as error:
            needs = Message("This needs {names}, not installed.", names=", ".join(names))
            raise MissingPackage(joined([needs, otherwise])) from error


def _package_of(pin: str) -> str:
    return pin.partition(">")[0]


def _is_met(pin: str) -> bool:
    """Another extension's build of the same library serves, if it is new enough."""
    package = _package_of(pin)
    for name in (package, *_SAME_FILES.get(package, ())):
        if slicer.packaging.pip_check(pin.replace(package, name)):
            return True
    return False


def _is_installed(name: str) -> bool:
    try:
        importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return False
    return True


def _check_overwrites_nothing(package: str, otherwise: str) -> None:
    for other in _SAME_FILES.get(package, ()):
        if _is_installed(other):
            said = Message(
                "This needs {package}, which would overwrite the older {other} that Slicer has. "
                "Update or remove that first.",
                package=package,
                other=other,
            )
            raise MissingPackage(joined([said, otherwise]))


def _installed_versions(but: Collection[str]) -> str:
    """A constraints file that holds every installed package where it is."""
    versions: dict[str, str] = {}
    for distribution in importlib.metadata.distributions():
        name = distribution.name
        if name and name.replace("_", "-") not in but:
            versions.setdefault(name, distribution.version)  # The first on the path is in use.
    return "".join(f"{name}=={version}\n" for name, version in versions.items())


def offer_to_remove_gdcm(desktop: Desktop) -> None:
    """Earlier releases installed it. Whoever declines isn't asked again.

    Only on Linux does it bind to Slicer's own GDCM.
    """
    if sys.platform != "linux" or desktop.setting(_GDCM_SETTING) or not _is_installed(_GDCM):
        return
    by_hand = Message(
        "To remove it yourself, enter {command} in the Python console, and restart Slicer.",
        command=f'slicer.util.pip_uninstall("{_GDCM}")',
    )
    why = Message(
        "The package python-gdcm makes Slicer crash whenever it exits. Earlier releases of "
        "ObGynBiometry installed it. This one doesn't need it, though another extension may."
    )
    if not desktop.confirm(joined([why, by_hand, Message("Remove it now?")], "\n")):
        desktop.remember(_GDCM_SETTING, "yes")
        return
    try:
        slicer.util.pip_uninstall(_GDCM)
    except subprocess.CalledProcessError:
        failed = Message("python-gdcm couldn't be removed. Slicer's folder may be read-only.")
        desktop.inform(joined([failed, by_hand]))
        return
    desktop.inform(
        Message("python-gdcm is removed. Slicer may crash once more as it exits, and then no more.")
    )
