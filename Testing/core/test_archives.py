import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pydicom
import pytest
from pydicom.fileset import FileSet

from helpers import obgyn, row, small_head, table, write_dicom, write_heads, write_picture
from obgyn.tasks.loading import load_case

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2] / "ObGynCore")}


def command(*arguments, **options):
    call = [sys.executable, "-m", "obgyn", *map(str, arguments)]
    return subprocess.Popen(
        call,
        stderr=subprocess.PIPE,
        text=True,
        env={**ENVIRONMENT, "OBGYN_HOME": os.environ["OBGYN_HOME"]},
        **options,
    )


def sizes(folder):
    return [
        (each["file"], each["output"], each["value"])
        for each in table(folder)
        if each["name"] == "HC"
    ]


def write_namesakes(folder, numbers):
    """Pictures that differ in one pixel, each `a.png` in a folder of its own."""
    frame = small_head(0)[0][::2, ::2].copy()
    for number in numbers:
        frame[0, 0] = number
        write_picture(folder / str(number) / "a.png", frame)


def test_dicomdir_media_with_things_that_are_no_scans(tmp_path):
    media, files = tmp_path / "CD", FileSet()
    for path in write_heads(tmp_path / "scans", 3):
        dataset = pydicom.dcmread(path)
        dataset.StudyTime, dataset.StudyID = "120000", "1"
        files.add(dataset)
    files.write(media)
    obgyn("measure", "head", path, "--out", tmp_path / "sr", "--export", "sr")
    shutil.copy(tmp_path / "sr" / "scan2.sr.dcm", media / "REPORT.dcm")
    for name in ("autorun.inf", "viewer.exe", "Thumbs.db"):
        (media / name).write_bytes(b"MZ not a scan")
    assert obgyn("measure", "head", media / "DICOMDIR", "--out", tmp_path / "out") == 0
    assert [stem for _, stem, _ in sizes(tmp_path / "out")] == [
        "IM000000",
        "IM000000-2",
        "IM000000-3",
    ]
    assert {each["status"] for each in table(tmp_path / "out")} == {"proposed"}
    before = sizes(tmp_path / "out")
    write_dicom(media / "A" / "IM000000", small_head(5)[0], mm=(0.3, 0.3))
    (media / "broken.dcm").write_bytes(b"cut")
    assert obgyn("measure", "head", media, "--out", tmp_path / "out") == 1
    assert sizes(tmp_path / "out")[:3] == before
    assert sizes(tmp_path / "out")[3][1] == "IM000000-4"


def test_a_killed_run_resumes_on_all_cores_and_leaves_reviewed_work(tmp_path):
    out = tmp_path / "out"
    write_namesakes(tmp_path / "in", range(220))
    call = ("measure", "head", tmp_path / "in", "--out", out, "--export", "csv,case")
    process = command(*call)
    while process.poll() is None and len(list(out.glob("a*.json"))) < 40:
        time.sleep(0.02)
    process.kill()
    process.communicate(
        timeout=30
    )  # It returns once the workers, which share the pipe, have gone too.
    load_case(out / "a-2.head.case.json").reviewed("approved").save(out / "a-2.head.case.json")
    kept = {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in (out / "a.head.case.json", out / "a-2.head.case.json")
    }
    said = command(*call).communicate()[1]
    assert "done before" in said
    assert "1 kept as reviewed" in said
    assert {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in kept} == kept
    assert sorted(Path(file).parent.name for file, _, _ in sizes(out)) == sorted(
        map(str, range(220))
    )
    assert row(out, "HC", f"{os.sep}1{os.sep}a.png")["status"] == "approved"
    assert list(out.glob(".obgyn/*journal")) == []


def test_two_runs_at_once_share_a_folder_and_its_table(tmp_path):
    out = tmp_path / "out"
    write_namesakes(tmp_path / "one", range(20))
    write_namesakes(tmp_path / "other", range(20, 40))
    runs = [command("measure", "head", tmp_path / name, "--out", out) for name in ("one", "other")]
    for run in runs:
        run.communicate()
        assert run.returncode == 0
    assert len(sizes(out)) == 40
    for file, stem, _ in sizes(out):
        assert load_case(out / f"{stem}.head.case.json").source.file == file
    assert list(out.glob("measurements.changed*")) == []


def test_a_dask_cluster_gives_the_same_results(tmp_path, monkeypatch, capsys):
    from distributed import LocalCluster

    monkeypatch.setenv("PYTHONPATH", ENVIRONMENT["PYTHONPATH"])
    write_heads(tmp_path / "scans", 5)
    (tmp_path / "scans" / "broken.dcm").write_bytes(b"cut")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        assert (
            obgyn(
                "measure",
                "head",
                tmp_path / "scans",
                "--out",
                tmp_path / "there",
                "--scheduler",
                address,
            )
            == 1
        )
        assert cluster.scheduler.n_tasks == 6
    obgyn("measure", "head", tmp_path / "scans", "--out", tmp_path / "here")
    assert table(tmp_path / "there") == table(tmp_path / "here")
    assert len(list((tmp_path / "there").glob("*.jpg"))) == 5


@pytest.mark.parametrize("formats", ["csv,case,overlay", "sr", "pdf"])
def test_a_full_disk_stops_the_run_and_leaves_no_half_file(tmp_path, formats):
    scans, out = write_heads(tmp_path / "scans", 2), tmp_path / "out"
    obgyn("measure", "head", scans[0], "--out", tmp_path / "warm", "--export", formats)
    process = command(
        "measure",
        "head",
        *scans,
        "--out",
        out,
        "--export",
        formats,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
    )
    said = process.communicate()[1]
    assert process.returncode == 2
    assert "Can't write" in said
    assert "Traceback" not in said
    left = [path for path in out.iterdir() if path.name not in (".obgyn", "measurements.csv")]
    assert all(path.name.endswith(".case.json") and load_case(path) for path in left)


def test_a_folder_that_cant_be_made_fails_before_measuring(tmp_path, capsys):
    (scan,) = write_heads(tmp_path, 1)
    assert obgyn("measure", "head", scan, "--out", scan / "out") == 2
    assert "Can't write" in capsys.readouterr().err
