"""Finds the manual's snippets, and runs a page's Python as one program.

A word after a fence's language says what a snippet needs: `conversion` for the packages of
scripts/check_conversion.sh, `cuda` for a GPU, or `embed` for the headers that test_embed.py makes for it.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\S*) *(.*?)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Snippet(NamedTuple):
    page: Path
    line: int
    needs: str
    code: str


def snippets(language, pages=PAGES):
    for page in pages:
        text = page.read_text(encoding="utf-8")
        for match in FENCE.finditer(text):
            if match[1] == language:
                yield Snippet(page, text.count("\n", 0, match.start(3)) + 1, match[2], textwrap.dedent(match[3]))


def pages_with(language, needs=""):
    return sorted({snippet.page for snippet in snippets(language) if snippet.needs == needs})


def run_python(page, folder, needs="", before=""):
    """Gives what it prints. Tracebacks give the page's own line numbers."""
    steps = [
        f"exec(compile({chr(10) * (snippet.line - 1) + snippet.code!r}, {str(page)!r}, 'exec'))"
        for snippet in snippets("python", [page])
        if snippet.needs == needs
    ]
    program = "\n".join([before, *steps])
    result = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
