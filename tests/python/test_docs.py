"""Runs the manual's Python, and compiles its C and C++."""

import os
import re
import shutil
import subprocess

import pytest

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
    run_python(PAGES[0], folder, after="s = np.array(scores); assert s.shape == (10,) and abs(s.sum() - 1) < 1e-5")


@pytest.mark.parametrize("page", [page for page in pages_with("python") if page != PAGES[0]], ids=lambda p: p.name)
def test_a_pages_python_runs(page, folder):
    run_python(page, folder, before=PYTHON_CONTEXT)


def test_python_that_does_not_run_here_parses():
    for snippet in snippets("python"):
        assert snippet.needs in ("", "conversion", "cuda"), snippet
        compile(snippet.code, snippet.page, "exec")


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
