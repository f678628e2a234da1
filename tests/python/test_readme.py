import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def test_the_readme_snippet_gives_ten_probabilities(monkeypatch):
    monkeypatch.chdir(ROOT)
    (snippet,) = re.findall(r"```python\n(.*?)```", Path("README.md").read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(snippet, names)
    scores = np.array(names["scores"])
    assert scores.shape == (10,)
    assert scores.sum() == pytest.approx(1)
