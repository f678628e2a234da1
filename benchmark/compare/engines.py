"""One way to load and call each engine. Use these only in a child process."""

import importlib
import os
import sys
from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any

import numpy as np

from .case import Array, Job

Samples = list[list[Array]]


class Engine(ABC):
    """Constructing one loads the model."""

    module_name: str

    @classmethod
    def import_module(cls) -> ModuleType:
        return importlib.import_module(cls.module_name)

    @abstractmethod
    def __init__(self, job: Job) -> None: ...

    @classmethod
    def convert(cls, samples: Samples) -> Any:
        """The inputs in the form that `run` takes, so that converting them is not timed."""
        return [np.stack(each) for each in zip(*samples, strict=True)]

    @abstractmethod
    def run(self, inputs: Any) -> list[Any]:
        """Every output, for all samples."""


class NetEngine(Engine):
    """The calls that Dunnock and ncnn share."""

    def __init__(self, job: Job) -> None:
        self.net = self.import_module().Net()
        self.net.opt.num_threads = job.threads
        self.configure(self.net.opt, job.precision)
        if self.net.load_param(job.file("param")) or self.net.load_model(job.file("bin")):
            raise RuntimeError("the model did not load")
        self.input_indexes, self.output_indexes = self.net.input_indexes(), self.net.output_indexes()

    @abstractmethod
    def configure(self, opt: Any, precision: str) -> None: ...

    def extract(self, mats: list[Any]) -> list[Any]:
        outputs = []
        with self.net.create_extractor() as extractor:
            for index, mat in zip(self.input_indexes, mats, strict=True):
                extractor.input(index, mat)
            for index in self.output_indexes:
                status, output = extractor.extract(index)
                if status:
                    raise RuntimeError(f"extract returned {status}")
                outputs.append(output)
        return outputs


class Dunnock(NetEngine):
    module_name = "dunnock"

    def configure(self, opt: Any, precision: str) -> None:
        opt.precision = precision

    @classmethod
    def convert(cls, samples: Samples) -> Any:
        return [cls.import_module().Mat(batch, batch_index=0).clone() for batch in super().convert(samples)]

    def run(self, inputs: Any) -> list[Any]:
        return self.extract(inputs)


class Ncnn(NetEngine):
    module_name = "ncnn"

    def configure(self, opt: Any, precision: str) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # some layers print on every run
        if precision == "bf16":
            opt.use_bf16_storage = opt.use_bf16_packed = True

    @classmethod
    def convert(cls, samples: Samples) -> Any:
        # A Mat only borrows an array, and ncnn may write to borrowed memory.
        return [[cls.import_module().Mat(array).clone() for array in sample] for sample in samples]

    def run(self, inputs: Any) -> list[Any]:
        if len(inputs) == 1:
            return self.extract(inputs[0])
        return list(zip(*map(self.extract, inputs), strict=True))


class StrictNcnn(Ncnn):
    """The source of expected results."""

    def configure(self, opt: Any, precision: str) -> None:
        super().configure(opt, "fp32")
        opt.use_fp16_storage = opt.use_fp16_packed = opt.use_fp16_arithmetic = False


class OnnxRuntime(Engine):
    module_name = "onnxruntime"

    @classmethod
    def import_module(cls) -> ModuleType:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        return super().import_module()

    def __init__(self, job: Job) -> None:
        module = self.import_module()
        options = module.SessionOptions()
        options.intra_op_num_threads = job.threads
        self.session = module.InferenceSession(job.file("onnx"), options, providers=["CPUExecutionProvider"])
        self.input_names = [each.name for each in self.session.get_inputs()]

    def run(self, inputs: Any) -> list[Any]:
        return list(self.session.run(None, dict(zip(self.input_names, inputs, strict=True))))


class OpenVino(Engine):
    module_name = "openvino"

    @classmethod
    def import_module(cls) -> ModuleType:
        # Importing openvino reports usage over the network, unless this package seems to be missing.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        return super().import_module()

    def __init__(self, job: Job) -> None:
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": job.threads,
        }
        self.request = self.import_module().Core().compile_model(job.file("onnx"), "CPU", config).create_infer_request()

    def run(self, inputs: Any) -> list[Any]:
        return list(self.request.infer(inputs, share_inputs=True, share_outputs=True).values())


ONNX_ENGINES: dict[str, type[Engine]] = {"onnxruntime": OnnxRuntime, "openvino": OpenVino}
ENGINES: dict[str, type[Engine]] = {"dunnock": Dunnock, "ncnn": Ncnn, **ONNX_ENGINES}
