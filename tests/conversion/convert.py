"""Converts a public model as docs/getting-a-model.md says to, and saves PyTorch's results beside it.

Usage: convert.py NAME FOLDER PHOTO. Case N of a model is caseN.npz, which holds its blobs by name.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pnnx
import torch
from PIL import Image


class OneOutput(torch.nn.Module):
    """Transformers' models return a record, which cannot be traced."""

    def __init__(self, model: Any, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Any) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True)), return_dict=False)[0]


def export(model: Any, *cases: Sequence[Any]) -> None:
    model.eval()
    with torch.no_grad():
        for number, inputs in enumerate(cases):
            blobs = {f"in{i}": tensor.numpy() for i, tensor in enumerate(inputs)}
            np.savez(f"case{number}.npz", out0=model(*inputs).numpy(), **blobs)
        pnnx.export(model, "model.pt", *map(tuple, cases), fp16=False)


def resnet18(photo: Image.Image) -> None:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    export(model, [transform(photo)[None]])


def vit(photo: Image.Image) -> None:
    import transformers

    name = "google/vit-base-patch16-224"
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(photo, return_tensors="pt").pixel_values
    export(OneOutput(transformers.AutoModelForImageClassification.from_pretrained(name), "pixel_values"), [pixels])


def minilm(_photo: Image.Image) -> None:
    import transformers

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    sentences = ["A cat sleeps.", "The dunnock is a small brown bird that creeps along under hedges."]
    tokens = [tokenize(sentence, return_tensors="pt") for sentence in sentences]
    # Left to find the token types itself, BERT uses torch.gather, which pnnx cannot convert.
    model = OneOutput(transformers.AutoModel.from_pretrained(name), "input_ids", "token_type_ids")
    export(model, *([each.input_ids, each.token_type_ids] for each in tokens))


def yolo11n(photo: Image.Image) -> None:
    import ultralytics

    ultralytics.settings.update(sync=False)
    torch.manual_seed(0)
    model = ultralytics.YOLO("yolo11n.yaml")
    # With the statistics that it starts with, the signal dies out, and every picture gives the same result.
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        pixels = torch.from_numpy(np.array(photo.resize((640, 640)))).permute(2, 0, 1)[None] / 255
        model.model.train()(torch.cat([pixels, torch.rand_like(pixels)]))
    model.save("best.pt")
    model.export(format="ncnn")


if __name__ == "__main__":
    name, folder, photo = sys.argv[1:]
    picture = Image.open(photo).convert("RGB")
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    {"resnet18": resnet18, "vit": vit, "minilm": minilm, "yolo11n": yolo11n}[name](picture)
