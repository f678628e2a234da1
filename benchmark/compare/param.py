"""Writes and reads the text of a .param file, as far as the benchmarks need."""

from dataclasses import dataclass

ARRAY_ID_BASE = -23300


class GraphWriter:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._blob_count = 0

    def add_many(self, line: str, *inputs: str, outputs: int) -> list[str]:
        """Appends a layer, given as its type and parameters, and returns the names of its outputs."""
        kind, *params = line.split()
        blobs = [f"b{self._blob_count + i}" for i in range(outputs)]
        self._blob_count += outputs
        self._lines.append(
            " ".join([kind, f"layer{len(self._lines)}", str(len(inputs)), str(outputs), *inputs, *blobs, *params])
        )
        return blobs

    def add(self, line: str, *inputs: str) -> str:
        return self.add_many(line, *inputs, outputs=1)[0]

    def chain(self, blob: str, *lines: str) -> str:
        for line in lines:
            blob = self.add(line, blob)
        return blob

    def split(self, blob: str, count: int = 2) -> list[str]:
        return self.add_many("Split", blob, outputs=count)

    def text(self) -> str:
        return "\n".join(["7767517", f"{len(self._lines)} {self._blob_count}", *self._lines, ""])


@dataclass(frozen=True)
class Layer:
    kind: str
    inputs: list[str]
    outputs: list[str]
    params: dict[int, list[float]]

    def real(self, key: int, default: float = 0) -> float:
        return self.params.get(key, [default])[0]

    def whole(self, key: int, default: int = 0) -> int:
        return int(self.real(key, default))


def read_layers(text: str) -> list[Layer]:
    layers = []
    for line in text.splitlines()[2:]:
        kind, _, input_count, output_count, *words = line.split()
        middle, end = int(input_count), int(input_count) + int(output_count)
        params = {}
        for word in words[end:]:
            key, value = word.split("=")
            values = [float(item) for item in value.split(",")]
            if int(key) < 0:
                params[ARRAY_ID_BASE - int(key)] = values[1:]
            else:
                params[int(key)] = values
        layers.append(Layer(kind, words[:middle], words[middle:end], params))
    return layers
