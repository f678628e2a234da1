"""Runs the manual's Python and its `dunnock` commands, and compiles its C and C++."""

import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import command
import dunnock
from models import sample, tagged
from snippets import PAGES, ROOT, pages_with, run_python, snippets

# What a snippet may take for granted: this model in the working folder, and these names.
MODEL = """7767517
5 5
Input input 0 1 in0
Convolution stem 1 1 in0 features 0=8 1=3 3=2 6=216 9=1
Pooling pool 1 1 features pooled 0=1 4=1
InnerProduct head 1 1 pooled logits 0=10 2=80
Softmax softmax 1 1 logits out0
"""
OTHER_MODELS = {
    "upscaler": "7767517\n2 2\nInput a 0 1 in0\nInterp up 1 1 in0 out0 0=1 1=2.0 2=2.0\n",
    "encoder": "7767517\n3 3\nInput a 0 1 in0\nInput b 0 1 in1\nBinaryOp add 2 1 in0 in1 out0\n",
}
PYTHON_CONTEXT = """
import dunnock, numpy as np
net, bgr, box = dunnock.Net(), np.zeros((48, 64, 3), np.uint8), (10, 20, 30, 40)
"""
CPP_CONTEXT = """
#include <cstdio>
#include <dunnock/dunnock.h>
extern dunnock::Net net;
extern dunnock::Extractor extractor;
extern dunnock::Mat scores;
extern void* device_pointer;
extern unsigned char* frame;
namespace manual { extern float x0, y0, x1, y1; }
"""
C_CONTEXT = """
#include <stdio.h>
#include <dunnock/c_api.h>
extern float floats[];
"""
NEEDS_THE_NDK = {"android.md"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.param").write_text(MODEL)
    (tmp_path / "model.bin").write_bytes(tagged(sample(216)) + tagged(sample(80)))
    shutil.copytree(ROOT / "examples/digits", tmp_path / "examples/digits")
    return tmp_path


def test_the_readme_gives_ten_probabilities_with_no_context(folder):
    scores = [float(word) for word in run_python(PAGES[0], folder).strip("[]\n").split()]
    assert (len(scores), sum(scores)) == (10, pytest.approx(1, abs=1e-4))


@pytest.mark.parametrize("page", [page for page in pages_with("python") if page != PAGES[0]], ids=lambda p: p.name)
def test_a_pages_python_runs(page, folder):
    run_python(page, folder, before=PYTHON_CONTEXT)


def test_python_that_does_not_run_here_parses():
    for snippet in snippets("python"):
        assert snippet.needs in ("", "conversion", "cuda"), snippet
        compile(snippet.code, snippet.page, "exec")


def commands_of(page):
    lines = "".join(snippet.code for snippet in snippets("sh", [page])).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("dunnock ")]


@command.needs_command
@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    for name in ("resnet18", "float", "int8"):
        for suffix in (".param", ".bin"):
            shutil.copy(f"model{suffix}", name + suffix)
    for name, text in OTHER_MODELS.items():
        (folder / f"{name}.param").write_text(text)
        (folder / f"{name}.bin").touch()
    for name in ("photos", "src"):
        (folder / name).mkdir()
    for name in ("cat.jpg", "photo.jpg", "photos/cat.jpg"):
        Image.radial_gradient("L").convert("RGB").save(name)
    for name in ("ids.npy", "mask.npy"):
        np.save(name, sample(5))
    (folder / "classes.txt").write_text("\n".join("abcdefghij"))
    for arguments in commands_of(page):
        if all(dunnock.list_devices(gpu) for gpu in ("vulkan", "cuda") if gpu in arguments):
            command.dunnock(*arguments)


def as_function(snippet, name):
    """Includes and the definitions that open a snippet stay outside its function."""
    includes = re.findall(r"^#include.*\n", snippet.code, re.MULTILINE)
    code = re.sub(r"^#include.*", "", snippet.code, flags=re.MULTILINE)
    definitions = re.match(r"(\s*(class|struct) .*?^};\n(DEFINE_[^\n]*\n)*)*", code, re.MULTILINE | re.DOTALL)[0]
    where = f'#line {snippet.line} "{snippet.page.name}"\n'
    return "".join(includes), f"{where}{definitions}int {name}() {{ {code[len(definitions) :]}return 0; }}\n"


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_c_and_cpp_compile(language):
    source = CPP_CONTEXT if language == "cpp" else C_CONTEXT
    found = [snippet for snippet in snippets(language) if snippet.page.name not in NEEDS_THE_NDK and not snippet.needs]
    assert found
    for number, snippet in enumerate(found):
        includes, function = as_function(snippet, f"snippet{number}")
        source += includes + (f"namespace manual::n{number} {{\n{function}}}\n" if language == "cpp" else function)
    dialect = ["-xc++", "-std=c++17"] if language == "cpp" else ["-xc", "-std=c99"]
    command = [os.environ.get("CXX", "c++"), *dialect, "-Werror", "-fsyntax-only", "-Iinclude", "-Iinclude/compat", "-"]
    result = subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
