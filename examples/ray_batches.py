#!/usr/bin/env python3
"""Classifies every photo in a folder on a Ray cluster, and writes Parquet. Needs ray[data] and Pillow.

Only this machine needs the model's files. RAY_ADDRESS names a cluster; with none running, Ray starts a local one.
"""

import argparse
import io
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from PIL import Image, ImageOps

import dunnock

Batch = dict[str, NDArray[Any]]


def decode(row: dict[str, Any]) -> dict[str, Any]:
    photo = ImageOps.exif_transpose(Image.open(io.BytesIO(row["bytes"]))).convert("RGB")
    return {"path": row["path"], "pixels": np.asarray(ImageOps.fit(photo, (224, 224)))}


class Classify:
    def __init__(self, model: "ray.ObjectRef[dunnock.Model]") -> None:
        self.model = ray.get(model)  # once for each worker

    def __call__(self, batch: Batch) -> Batch:
        pixels = (batch["pixels"] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        logits = self.model(pixels.transpose(0, 3, 1, 2), batched=True)
        return {"path": batch["path"], "label": logits.reshape(len(pixels), -1).argmax(1)}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="an ImageNet classifier from timm or torchvision")
parser.add_argument("photos", help="a folder or a URL that every worker can read")
parser.add_argument("results", help="a folder or a URL that every worker can write")
parser.add_argument("--workers", type=int, default=1, help="each takes one core; leave some free for decoding")
args = parser.parse_args()

ray.init(include_dashboard=False)
model = ray.put(dunnock.load(args.model, num_threads=1))
photos = ray.data.read_binary_files(args.photos, include_paths=True, file_extensions=["jpg", "jpeg", "png"])
photos.map(decode).map_batches(
    Classify,
    fn_constructor_args=[model],
    batch_size=16,
    num_cpus=1,
    compute=ray.data.ActorPoolStrategy(size=args.workers),
).write_parquet(args.results)
