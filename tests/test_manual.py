"""Runs the manual's Python blocks and `tore` commands on small files, and follows its links.

Some kinds cannot run here: the window's command (it never ends), training and experiments (minutes), live streams and
cameras (endless, or on fixed ports) and Dask clusters. Those commands must still parse, and those blocks compile. Each
kind has tests of its own. Lines that call other programs, such as pip, and inline code are not checked.
"""

import ast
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
from tests.manual_files import add_models, make_files
from tests.scripting.processes import display, run_script
from tore_studio.cli.main import COMMANDS, main, module_of
from tore_studio.cli.train import command as train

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
def test_command(page, line, folder, monkeypatch):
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
    assert main(words) == 0
    assert output is None or output.exists()


def test_figures(folder):
    """In a process of their own, as Qt is set up for having no display; all in one, as it is slow to start."""
    add_models(folder, "models")
    commands = [[*words_of(case.values[1]), "--force"] for case in cases("render")]
    done = subprocess.run([sys.executable, "-c", RENDER_ALL, json.dumps(commands)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(output_of(words).stat().st_size > 1000 for words in commands)


@pytest.mark.parametrize(("page", "code"), cases("python"))
def test_python(page, code, folder):
    tree = ast.parse(code)
    if "tc.connect(" in code:
        return
    for peer in re.findall(r"(?m)^(?:import|from) (torch|tonic)\b", code):
        pytest.importorskip(peer)
    if "tore_studio" in code:
        with display() as environment:
            run_script(code, environment)
        return
    if "__main__" in code:  # it starts workers, which import the script
        Path("example.py").write_text(code, "utf-8")
        subprocess.run([sys.executable, "example.py"], check=True)
        return
    if "export_model(" not in code:
        add_models(folder, page)
    rec = tc.open("left.raw" if page == "pose" else "drive.raw")
    given = {"tc": tc, "rec": rec, "t": rec.end, "start": rec.start, "end": rec.end, "cameras": np.load("rig.npy")}
    given |= {name: tc.open(f"{name}.raw") for name in ("left", "right")}
    exec(compile(tree, f"{page}.md", "exec"), {"__name__": "example", **given})


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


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
