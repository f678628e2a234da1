"""scripts/check_conversion.sh runs these tests, and first turns off the packages' telemetry and downloads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))


@pytest.fixture
def photo():
    return Path(os.environ["CAT_PHOTO"])


@pytest.fixture
def converted(photo):
    """Gives a model's folder, converting it if that has not been done."""

    def converted(name):
        folder = Path(os.environ["CONVERTED_MODELS"], name)
        if not any(folder.rglob("*.ncnn.param")):
            subprocess.run([sys.executable, Path(__file__).with_name("convert.py"), name, folder, photo], check=True)
        return folder

    return converted
