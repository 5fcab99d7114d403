"""A clinic's tools for the tests: DICOM validators, a PDF reader, and a real PACS on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import requests


def tool(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not found:
        pytest.skip(f"{name} isn't installed; `make test` installs it on Debian")
    return found


def assert_valid(path):
    checked = subprocess.run(
        [tool("dciodvfy"), path], capture_output=True, text=True, errors="replace", check=False
    )
    assert [line for line in checked.stderr.splitlines() if line.startswith("Error")] == []
    if path.name.endswith(".sr.dcm") or "SR" in checked.stderr:
        dumped = subprocess.run(
            [tool("dsrdump"), path], capture_output=True, text=True, errors="replace", check=True
        )
        assert [line for line in dumped.stderr.splitlines() if line.startswith(("E:", "F:"))] == []


def pdf_text(path):
    return " ".join(
        subprocess.check_output([tool("pdftotext"), "-layout", path, "-"], text=True).split()
    )


def children(item, meaning=None, kind=None):
    return [
        each
        for each in item.get("ContentSequence", ())
        if meaning in (None, name_of(each)) and kind in (None, each.ValueType)
    ]


def everything(item, meaning=None, kind=None):
    return [
        *children(item, meaning, kind),
        *(found for each in children(item) for found in everything(each, meaning, kind)),
    ]


def name_of(item):
    return item.ConceptNameCodeSequence[0].CodeMeaning if "ConceptNameCodeSequence" in item else ""


def quantity(item):
    (value,) = item.MeasuredValueSequence
    return float(value.NumericValue), value.MeasurementUnitsCodeSequence[0].CodeValue


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def orthanc(folder):
    http, dicom, session = free_port(), free_port(), requests.Session()
    session.trust_env = False
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "HttpPort": http,
        "DicomPort": dicom,
        "DicomAet": "PACS",
        "DicomCheckCalledAet": True,
        "RemoteAccessAllowed": False,
        "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
    }
    (folder / "orthanc.json").write_text(json.dumps(settings))
    process = subprocess.Popen(
        [tool("Orthanc"), folder / "orthanc.json"], stderr=subprocess.DEVNULL
    )
    base = f"http://127.0.0.1:{http}"
    try:
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", http)) == 0:
                    break
            time.sleep(0.05)
        yield SimpleNamespace(
            dimse=f"dicom://PACS@127.0.0.1:{dicom}",
            web=f"{base}/dicom-web",
            files=lambda: [
                session.get(f"{base}/instances/{each}/file").content
                for each in session.get(f"{base}/instances").json()
            ],
            clear=lambda: [
                session.delete(f"{base}/patients/{each}")
                for each in session.get(f"{base}/patients").json()
            ],
        )
    finally:
        process.kill()
        process.wait()
