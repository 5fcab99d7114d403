"""Send our reports to the one destination that the user names, by C-STORE or by DICOMweb's STOW-RS."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from pydicom import Dataset, dcmread, uid

from obgyn.errors import ObGynError
from obgyn.scans.read import reading

ENDINGS = (".sr.dcm", ".seg.dcm")
FORMS = "dicom://TITLE@host:port, or the http or https address of a DICOMweb service"
_TITLE = re.compile(r"[ -\[\]-~]{1,16}")


class Outcome(NamedTuple):
    path: Path
    status: Literal["stored", "stored with a warning", "not sent", "failed"]
    reason: str = ""

    def describe(self) -> str:
        return f"{self.path.name}: {self.status}. {self.reason}".strip()


@dataclass(frozen=True)
class Destination:
    address: str
    calling_title: str = "OBGYN"
    timeout_s: float = 30

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.address)
            is_dimse = (
                parts.scheme == "dicom"
                and parts.port
                and _TITLE.fullmatch(unquote(parts.username or "").strip())
            )
            valid = parts.hostname and (
                is_dimse or (parts.scheme in ("http", "https") and parts.port != 0)
            )
        except ValueError:
            valid = False
        if not valid:
            raise ObGynError(f"The destination must be {FORMS}.")
        if not _TITLE.fullmatch(self.calling_title.strip()) or not 0 < self.timeout_s < 1e5:
            raise ObGynError(
                "Our own AE title must be 1 to 16 plain characters, and the time-out above 0."
            )


def results_in(paths: Iterable[Path]) -> list[Path]:
    """Subfolders are left alone: a report of a whole examination would repeat those of its images."""
    found = []
    for path in paths:
        if not path.exists():
            raise ObGynError(f"{path} doesn't exist.")
        found += (
            sorted(each for each in path.glob("[!.]*") if each.name.endswith(ENDINGS))
            if path.is_dir()
            else [path]
        )
    if not found:
        raise ObGynError("There is no SR or SEG to send. Export them first.")
    return list(dict.fromkeys(found))


def _result(path: Path, unapproved: bool) -> Dataset | Outcome:
    try:
        with reading(path):
            dataset = dcmread(path)
            ours = dataset.get("Manufacturer") == "ObGynBiometry" and dataset.get("Modality") in (
                "SR",
                "SEG",
            )
            whole = "ContentSequence" in dataset or "PixelData" in dataset
            approved = (
                dataset.get("VerificationFlag") == "VERIFIED"
                or dataset.get("ContentLabel") == "APPROVED"
            )
    except ObGynError as error:
        return Outcome(path, "failed", str(error))
    if not (ours and whole):
        return Outcome(path, "failed", "It isn't a whole SR or SEG of ObGynBiometry's.")
    return dataset if approved or unapproved else Outcome(path, "not sent", "It isn't approved.")


def send(
    paths: Sequence[Path], destination: Destination, unapproved: bool = False
) -> Iterator[Outcome]:
    """An outcome for each file. A report's UID follows from its content, so sending it again makes no duplicate."""
    sender = (
        _Dimse(destination)
        if destination.address.lower().startswith("dicom")
        else _Web(destination)
    )
    try:
        for path in paths:
            found = _result(path, unapproved)
            yield found if isinstance(found, Outcome) else sender.store(path, found)
    finally:
        sender.close()


class _Dimse:
    def __init__(self, destination: Destination) -> None:
        from pynetdicom.ae import ApplicationEntity

        self._parts, self._timeout_s = urlsplit(destination.address), destination.timeout_s
        self._entity = entity = ApplicationEntity(destination.calling_title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = (
            entity.network_timeout
        ) = self._timeout_s
        for kind in (uid.ComprehensiveSRStorage, uid.SegmentationStorage):
            entity.add_requested_context(
                kind, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
            )
        self._association: Any = None
        self._unreachable = ""

    def _connect(self) -> None:
        """One that can't be reached isn't tried again for each file."""
        parts, where = self._parts, f"{self._parts.hostname}:{self._parts.port}"
        try:
            own = self._association = self._entity.associate(
                parts.hostname or "", parts.port or 0, ae_title=unquote(parts.username or "")
            )
        except (OSError, UnicodeError) as error:
            self._unreachable = f"{where} can't be reached: {error}."
            return
        if own.is_rejected:
            self._unreachable = f"{where} refused the connection: {getattr(own.acceptor.primitive, 'reason_str', '')}."
        elif own.rejected_contexts and not own.is_established:
            self._unreachable = f"{where} accepts neither SR nor SEG."
        elif not own.is_established:
            self._unreachable = (
                f"{where} can't be reached, or didn't answer within {self._timeout_s:g} s."
            )

    def store(self, path: Path, dataset: Dataset) -> Outcome:
        from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

        if not self._unreachable and not (self._association and self._association.is_established):
            self._connect()
        if self._unreachable:
            return Outcome(path, "failed", self._unreachable)
        started = monotonic()
        try:
            status = self._association.send_c_store(dataset).get("Status")
        except ValueError:
            return Outcome(path, "failed", f"The PACS doesn't accept a {dataset.SOPClassUID.name}.")
        except RuntimeError:
            status = None
        if status is None:
            self._association.abort()
            why = (
                f"No answer came within {self._timeout_s:g} s"
                if monotonic() - started >= self._timeout_s
                else "The connection was dropped"
            )
            return Outcome(
                path, "failed", f"{why}, so it may not be stored. Sending it again is safe."
            )
        words = (
            f"Status {status:04X}: {STORAGE_SERVICE_CLASS_STATUS.get(status, ('', 'unknown'))[1]}."
        )
        if code_to_category(status) == "Warning":
            return Outcome(path, "stored with a warning", words)
        return (
            Outcome(path, "failed", f"The PACS refused it. {words}")
            if status
            else Outcome(path, "stored")
        )

    def close(self) -> None:
        if self._association and self._association.is_established:
            self._association.release()


class _Web:
    def __init__(self, destination: Destination) -> None:
        import requests

        self._url, self._timeout_s = (
            destination.address.rstrip("/").removesuffix("/studies") + "/studies",
            destination.timeout_s,
        )
        self._session, self._unreachable = requests.Session(), ""
        # Patient data goes to no proxy and follows no redirect: only to the address that was given.
        self._session.trust_env, self._session.verify = (
            False,
            os.environ.get("REQUESTS_CA_BUNDLE") or True,
        )
        if token := os.environ.get("OBGYN_DICOMWEB_TOKEN"):
            self._session.headers["Authorization"] = f"Bearer {token}"

    def store(self, path: Path, dataset: Dataset) -> Outcome:
        import requests

        if self._unreachable:
            return Outcome(path, "failed", self._unreachable)
        mark = uuid.uuid4().hex
        body = (
            f"--{mark}\r\nContent-Type: application/dicom\r\n\r\n".encode()
            + path.read_bytes()
            + f"\r\n--{mark}--".encode()
        )
        headers = {
            "Content-Type": f'multipart/related; type="application/dicom"; boundary={mark}',
            "Accept": "application/dicom+json",
        }
        try:
            answer = self._session.post(
                self._url, body, headers=headers, timeout=self._timeout_s, allow_redirects=False
            )
        except requests.exceptions.SSLError:
            self._unreachable = (
                "The server's certificate isn't trusted. Name its authority in REQUESTS_CA_BUNDLE."
            )
        except requests.ConnectTimeout:
            self._unreachable = f"The server can't be reached within {self._timeout_s:g} s."
        except requests.Timeout:
            return Outcome(
                path,
                "failed",
                f"No answer came within {self._timeout_s:g} s. Sending it again is safe.",
            )
        except OSError:
            return Outcome(
                path,
                "failed",
                "The server can't be reached, or the connection was dropped. Sending it again is safe.",
            )
        return (
            Outcome(path, "failed", self._unreachable)
            if self._unreachable
            else _stow_outcome(path, dataset, answer)
        )

    def close(self) -> None:
        self._session.close()


def _stow_outcome(path: Path, dataset: Dataset, answer: Any) -> Outcome:
    """A login page answers 200 too, so only the server's own list of what it stored counts."""
    try:
        said = Dataset.from_json(answer.json(), lambda *_: None)
    except (ValueError, TypeError, AttributeError, KeyError):
        said = Dataset()
    for item in said.get("ReferencedSOPSequence") or ():
        if item.get("ReferencedSOPInstanceUID") == dataset.SOPInstanceUID and answer.ok:
            warning = item.get("WarningReason")
            return (
                Outcome(path, "stored with a warning", f"Status {warning:04X}.")
                if warning
                else Outcome(path, "stored")
            )
    reasons = "".join(
        f" Status {item.get('FailureReason') or 0:04X}."
        for item in said.get("FailedSOPSequence") or ()
    )
    what = "didn't confirm that it stored it" if answer.status_code == 200 else "refused it"
    return Outcome(path, "failed", f"The server {what}: HTTP {answer.status_code}.{reasons}")
