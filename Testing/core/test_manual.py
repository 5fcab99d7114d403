"""The manual's commands run, its links lead somewhere, and its messages exist."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import pytest

from helpers import obgyn, table, write_heads
from obgyn.cases.case import Case

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(page, kind):
    return re.findall(
        rf"^```{kind}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    lines = (
        shlex.split(line, comments=True)
        for block in blocks(page, "sh")
        for line in block.splitlines()
    )
    return [words[1:] for words in lines if words[0].endswith("obgyn")]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    assert obgyn("samples", "--out", folder) == 0
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) or blocks(page, "python")]
)
def test_a_pages_commands_run(page, samples, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(samples, "scans")
    Path("hints.csv").write_text("".join(blocks(page, "csv")))
    if page == "uterus.md":
        request.getfixturevalue("with_assist")
    if page == "training.md":
        obgyn("measure", "head", *write_heads(tmp_path / "own", 10), "--out", "reviewed")
        for path in Path("reviewed").glob("*.case.json"):
            Case.load(path).reviewed("approved").save(path)
    for words in commands(page):
        words = [
            request.getfixturevalue("pacs").dimse if "example.org" in word else word
            for word in words
        ]
        assert (
            obgyn(*words, *["--steps", 2, "--set", "batch_size=2"] * (words[0] == "train")) == 0
        ), words
    if Path("results").exists():
        assert {row["status"] for row in table(Path("results"))} <= {"proposed", "needs-review"}
    for block in (
        blocks(page, "python") if page != "slicer.md" else ()
    ):  # The test host runs that one.
        exec(block, {})


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)]+)\)", PAGES[page].read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], link


def test_troubleshooting_quotes_real_messages():
    nodes = (
        node
        for path in ROOT.glob("ObGynCore/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
    )
    source = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    quoted = re.findall(
        r"^\| `(.*?)` \|", PAGES["troubleshooting.md"].read_text(encoding="utf-8"), re.MULTILINE
    )
    assert [message for message in quoted if message in source] == quoted != []
