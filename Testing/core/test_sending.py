"""Sending reports to a PACS that the test starts itself, and what is said when that fails."""

import io
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pydicom
import pytest
from pynetdicom import AE, StoragePresentationContexts, evt
from pynetdicom.acse import ACSE

from clinic import free_port
from helpers import obgyn, write_dicom, write_heads
from obgyn.tasks.loading import load_case
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip

OUT_OF_SPACE = '{"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [42752]}}]}}'
"""A STOW-RS answer with one failure, of status A700."""


@pytest.fixture
def results(tmp_path):
    """Two approved heads, and one that isn't."""
    scans = write_heads(tmp_path / "scans", 3)
    out = tmp_path / "out"
    obgyn("measure", "head", *scans, "--out", out, "--export", "case")
    for path in sorted(out.glob("*.json"))[:2]:
        replace(load_case(path), reader="one").reviewed("approved").save(path)
    obgyn("measure", "head", *scans, "--out", out, "--export", "sr")
    return out


def sent(capsys, *arguments):
    capsys.readouterr()
    return obgyn("send", *arguments), capsys.readouterr().out.splitlines()


def by_uid(files):
    return {each.SOPInstanceUID: each for each in map(pydicom.dcmread, files)}


@pytest.mark.parametrize("way", ["dimse", "web"])
def test_orthanc_gives_back_what_was_sent_and_holds_it_once(results, pacs, way, capsys, tmp_path):
    status, lines = sent(capsys, results, "--to", getattr(pacs, way))
    assert status == 0
    assert lines == [
        "scan0.sr.dcm: stored.",
        "scan1.sr.dcm: stored.",
        "scan2.sr.dcm: not sent. It isn't approved.",
    ]
    approved = sorted(results.glob("*.dcm"))[:2]
    assert by_uid(map(io.BytesIO, pacs.files())) == by_uid(approved)
    for path in results.glob("*.dcm"):
        path.unlink()
    obgyn("measure", "head", tmp_path / "scans", "--out", results, "--export", "sr")
    assert sent(capsys, results, "--to", getattr(pacs, way))[0] == 0
    assert len(pacs.files()) == 2
    clip = write_dicom(tmp_path / "clip.dcm", *pelvic_clip(3)[0])
    obgyn("measure", "pelvic-floor", clip, "--out", results, "--export", "sr,seg")
    assert sent(capsys, results, "--to", getattr(pacs, way), "--unapproved")[0] == 0
    assert len(pacs.files()) == 5


def test_nothing_goes_without_a_destination_or_that_isnt_ours(results, pacs, capsys, tmp_path):
    for destination in ((), ("--to", "pacs:104"), ("--to", "dicom://127.0.0.1:104")):
        status, _ = sent(capsys, results, *destination)
        assert status == 2
    _, lines = sent(capsys, tmp_path / "scans" / "scan0.dcm", "--to", pacs.dimse)
    assert "isn't a whole SR" in lines[0]
    _, lines = sent(capsys, results, "--to", pacs.dimse.replace("PACS", "OTHER"))
    assert "Called AE title not recognised" in lines[1]
    assert sent(capsys, results / "scan2.sr.dcm", "--to", pacs.dimse)[0] == 1
    assert pacs.files() == []


def answer_late(event):
    time.sleep(1.5)
    return 0


def hang_up(event):
    event.assoc.abort()
    return 0


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (lambda event: 0xA700, 1, "failed. The PACS refused it. Status A700"),
        (lambda event: 0xB000, 0, "stored with a warning. Status B000"),
        (answer_late, 1, "failed. No answer came within 1 s"),
        (hang_up, 1, "failed. The connection was dropped"),
    ],
)
def test_a_pacs_that_fails_one_file_is_reported_and_the_next_goes(
    results, capsys, answer, status, words
):
    answers = [answer, lambda event: 0]
    entity = AE()
    entity.supported_contexts = StoragePresentationContexts
    server = entity.start_server(
        ("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, lambda e: answers.pop(0)(e))]
    )
    address = f"dicom://ANY@127.0.0.1:{server.server_address[1]}"
    try:
        found, lines = sent(capsys, results, "--to", address, "--timeout", 1)
    finally:
        server.shutdown()
    assert found == status
    assert words in lines[0]
    assert lines[1] == "scan1.sr.dcm: stored."


@contextmanager
def web_server(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(
                (self.path, self.rfile.read(int(self.headers["Content-Length"])))
            )
            reply = answer()
            if reply:
                status, body = reply
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: (200, "<html>Log in</html>"), "didn't confirm"),
        (lambda: (409, OUT_OF_SPACE), "HTTP 409. Status A700"),
        (lambda: (307, ""), "HTTP 307"),
        (lambda: time.sleep(0.8), "No answer came"),
        (lambda: None, "connection was dropped"),
    ],
)
def test_a_web_server_that_doesnt_store_is_reported_by_file(results, capsys, answer, words):
    with web_server(answer) as server:
        status, lines = sent(
            capsys, results, "--to", f"http://127.0.0.1:{server.server_port}/web/", "--timeout", 0.4
        )
    assert status == 1
    assert [words in line for line in lines] == [True, True, False]
    assert [path for path, _ in server.requests] == ["/web/studies"] * 2


def test_a_pacs_that_is_switched_off(results, capsys):
    status, lines = sent(capsys, results, "--to", f"dicom://PACS@127.0.0.1:{free_port()}")
    assert status == 1
    assert ["can't be reached" in line for line in lines] == [True, True, False]


def test_a_report_of_an_earlier_revision_isnt_sent(results, pacs, capsys):
    path = results / "scan0.head.case.json"
    load_case(path).reviewed("rejected").save(path)
    _, lines = sent(capsys, results, "--to", pacs.dimse, "--unapproved")
    assert lines[0].startswith("scan0.sr.dcm: not sent. Its cases have changed")
    assert len(pacs.files()) == 2
    obgyn("measure", "head", results.parent / "scans", "--out", results)
    status, lines = sent(capsys, results / "scan0.outdated-1.sr.dcm", "--to", pacs.dimse)
    assert status == 1
    assert lines == ["scan0.outdated-1.sr.dcm: not sent. It is marked as outdated."]


def test_a_refusal_is_named_even_if_the_pacs_hangs_up_at_once(results, pacs, capsys, monkeypatch):
    request = ACSE.send_request

    def request_and_wait_for_the_end(acse):
        request(acse)
        while acse.dul.is_alive() and acse.dul.peek_next_pdu() is None:
            time.sleep(0.01)
        time.sleep(0.1)

    monkeypatch.setattr(ACSE, "send_request", request_and_wait_for_the_end)
    _, lines = sent(capsys, results, "--to", pacs.dimse.replace("PACS", "OTHER"))
    assert "Called AE title not recognised" in lines[1]
