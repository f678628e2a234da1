#!/usr/bin/env python3
"""What pip installs as `dunnock` when the command's libraries were missing."""

raise SystemExit(
    "dunnock: the Python module is installed, but the command was not built, because one of CLI11, fmt,\n"
    "nlohmann-json, libpng, libjpeg and libexif is missing. On Debian or Ubuntu:\n"
    "  apt install libcli11-dev libfmt-dev nlohmann-json3-dev libpng-dev libjpeg-dev libexif-dev\n"
    "Then install Dunnock again, with pip's --force-reinstall --no-cache-dir."
)
