"""What scripts/package.py writes for Slicer's catalogue."""

import argparse
import json
import re
import shutil
import sys

import pytest

import package

PAGE = "https://github.com/clinic/SlicerObGynBiometry"
FILES = "https://raw.githubusercontent.com/clinic/SlicerObGynBiometry/main/"


def test_the_catalogue_finds_literal_addresses_of_real_pictures(tmp_path, monkeypatch):
    checkout = package.ROOT
    shutil.copy(checkout / "CMakeLists.txt", tmp_path)
    shutil.copy(checkout / "LICENSE.txt", tmp_path)
    monkeypatch.setattr(package, "ROOT", tmp_path)
    for repository in ("https://example.org/earlier/SlicerObGyn", f"{PAGE}.git"):
        arguments = ["package", "--out", str(tmp_path), "--repository", repository]
        monkeypatch.setattr(sys, "argv", arguments)
        package.main()
    text = (tmp_path / "CMakeLists.txt").read_text()
    values = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', text))
    assert values["HOMEPAGE"] == PAGE
    pictures = [values["ICONURL"], *values["SCREENSHOTURLS"].split()]
    assert len(pictures) == 5
    for address in pictures:
        assert address.startswith(FILES)
        assert (checkout / address.removeprefix(FILES)).is_file()
    assert json.loads((tmp_path / "ObGynBiometry.json").read_text())["scm_url"] == f"{PAGE}.git"


def test_an_ssh_address_gives_the_public_page():
    assert package.homepage_of("git@github.com:clinic/SlicerObGynBiometry.git") == PAGE


@pytest.mark.parametrize("address", ["../repository", "https://ann:token@github.com/a/b.git"])
def test_an_address_that_is_not_public_is_refused(address):
    with pytest.raises(argparse.ArgumentTypeError):
        package.homepage_of(address)
