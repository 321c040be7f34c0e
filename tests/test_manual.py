"""Runs the manual's Python blocks and `tore` commands on small files, and follows its links.

What they write is opened and checked. Live examples get a port of their own. Some kinds cannot run here: the window's
command and `tore serve` (they never end), training and experiments (minutes), cameras and Dask clusters. Those commands
must still parse, and each kind has tests of its own. Lines that call other programs, such as pip, are not checked.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
import tore_studio as ts
from tests import oracles
from tests.live.support import free_port, serving
from tests.manual_files import add_models, make_files
from tests.manual_outputs import EXACT, check_written, files_in
from tests.scripting.processes import display, run_script
from tore_studio.cli.main import COMMANDS, main, module_of
from tore_studio.cli.train import command as train
from tore_studio.window.dialogs.manual import anchor_of

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
RENDER_ALL = """
import json, sys
from tore_studio.cli.main import main
sys.exit(max(main(words) for words in json.loads(sys.argv[1])))
"""


def examples():
    """(page, line number, language, text) of each Python block and each `tore` command."""
    for page in PAGES:
        text = page.read_text("utf-8")
        for block in FENCE.finditer(text):
            first = text.count("\n", 0, block.start(2)) + 1
            if block[1] == "python":
                yield page.stem, first, "python", block[2]
                continue
            for number, line in enumerate(block[2].splitlines(), first):
                if re.match(r"tore( |$)", line):
                    yield page.stem, number, "render" if line.startswith("tore render") else "sh", line


def cases(language):
    found = [(page, number, text) for page, number, kind, text in examples() if kind == language]
    assert found
    return [pytest.param(page, text, id=f"{page}:{number}") for page, number, text in found]


def words_of(line):
    """As a shell gives them to `tore`."""
    words = shlex.split(line, comments=True)[1:]
    return [str(one) for word in words for one in (sorted(Path().glob(word)) if "*" in word else [word])]


def output_of(words):
    return Path(words[words.index("-o") + 1]) if "-o" in words else None


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    make_files(folder := tmp_path_factory.mktemp("manual"))
    return folder


@pytest.fixture
def folder(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def only_parse(words, monkeypatch):
    modules = [module_of(words[0] if words and words[0] in COMMANDS else "window")]
    if words[:1] == ["train"]:
        pytest.importorskip("torch")
        modules = [f"tore_studio.cli.train.{task}" for task in train.TASKS]
        words = [word.replace("TASK", "denoise") for word in words]
    parsed = []
    for module in modules:
        monkeypatch.setattr(import_module(module), "run", parsed.append)
    assert main(words) == 0 and len(parsed) == 1


@pytest.mark.parametrize(("page", "line"), cases("sh"))
def test_command(page, line, folder, monkeypatch, capsys):
    words = words_of(line)
    if (
        not words
        or words[0] not in COMMANDS.keys() - {"train", "experiment", "serve", "record"}
        or "--scheduler" in words
    ):
        only_parse(words, monkeypatch)
        return
    add_models(folder, page)
    if (output := output_of(words)) and output.is_file():
        output.unlink()  # one page's output has the name of another's input
    before = files_in(folder)
    assert main(words) == 0
    written, printed = check_written(folder, before), capsys.readouterr().out
    assert written if output else written or printed.strip()
    assert output is None or output.exists()
    if "--json" in words:
        assert json.loads(printed)
    if words[:2] == ["info", "drive.raw"] and "--filter" not in words:
        assert "48×32" in printed and f"{len(tc.open('drive.raw')):,}" in printed
    for check in (check for part, check in EXACT.items() if part in line):
        check()


def test_every_exact_check_has_its_example():
    assert not [part for part in EXACT if not any(part in case.values[1] for case in cases("sh"))]


def test_the_live_examples(folder):
    """The command records for less long than on its page."""
    (line,) = (case.values[1] for case in cases("sh") if case.values[1].startswith("tore record dv:"))
    (code,) = (case.values[1] for case in cases("python") if "tc.connect(" in case.values[1])
    sent, port, names = tc.open("drive.raw"), str(free_port()), {}
    with serving(sent, f"dv://127.0.0.1:{port}", loop=True):
        exec(compile(code.replace("7777", port), "live.md", "exec"), names)
        Path("take.aedat4").rename("first.aedat4")
        assert main(words_of(line.replace("7777", port).replace("10s", "200ms"))) == 0
    np.testing.assert_allclose(names["volume"], oracles.tore(names["rec"], names["rec"].end), atol=1e-5)
    assert len(names["clean"]) < len(names["rec"])
    laps = np.tile(np.stack(sent.events().columns[1:], 1).astype(np.uint8), (3, 1)).tobytes()
    for name in "first.aedat4", "take.aedat4", "last.npz":  # each is an unbroken run of what was sent
        run = np.stack(tc.open(name).events().columns[1:], 1).astype(np.uint8)[: len(sent)]
        assert len(run) > 5 and run.tobytes() in laps


def test_figures(folder):
    """In a process of their own, as Qt is set up for having no display; all in one, as it is slow to start."""
    add_models(folder, "models")
    commands = [[*words_of(case.values[1]), "--force"] for case in cases("render")]
    before = files_in(folder)
    done = subprocess.run([sys.executable, "-c", RENDER_ALL, json.dumps(commands)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {folder / output_of(words) for words in commands} <= set(check_written(folder, before))


@pytest.mark.parametrize(("page", "code"), [each for each in cases("python") if "tc.connect(" not in each.values[1]])
def test_python(page, code, folder):
    if "export_model(" not in code:
        add_models(folder, page)
    Path("example.py").write_text(code, "utf-8")
    before = files_in(folder)
    run_block(page, code)
    check_written(folder, before)


def run_block(page, code):
    for peer in re.findall(r"(?m)^(?:import|from) (torch|tonic)\b", code):
        pytest.importorskip(peer)
    if "tore_studio" in code:
        with display() as environment:
            run_script(code, environment)
        return
    if "__main__" in code:  # it starts workers, which import the script
        subprocess.run([sys.executable, "example.py"], check=True)
        return
    rec = tc.open("left.raw" if page == "pose" else "drive.raw")
    given = {"tc": tc, "rec": rec, "t": rec.end, "start": rec.start, "end": rec.end, "cameras": np.load("rig.npy")}
    given |= {name: tc.open(f"{name}.raw") for name in ("left", "right")}
    exec(compile(code, f"{page}.md", "exec"), {"__name__": "example", **given})


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text("utf-8")))
    return set(map(anchor_of, headings))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", page.read_text("utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_references_name_everything():
    readme, commands, python = (ROOT / name for name in ("README.md", "docs/commands.md", "docs/python.md"))
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme.read_text("utf-8")]
    assert not [name for name in COMMANDS if f"`tore {name}" not in commands.read_text("utf-8")]
    scripting = (ROOT / "docs/scripting.md").read_text("utf-8")
    assert not [name for name in dir(ts.Viewer) if name[0] != "_" and not re.search(rf"[`.]{name}\b", scripting)]
    assert not [name for name in re.findall(r"\btc\.(\w+)", python.read_text("utf-8")) if not hasattr(tc, name)]
