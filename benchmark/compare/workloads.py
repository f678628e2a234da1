"""The `workloads` suite: small models of the kinds that people run, and the ways in which they call them."""

from collections.abc import Callable

from .case import Case, Tensor
from .param import GraphWriter

RELU, LEAKY = "9=1", "9=2 -23310=1,0.1"
ADD, HALVE = "BinaryOp 0=0", "Pooling 1=2 2=2"


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, activation: str = RELU) -> str:
    weights = inputs * outputs * kernel**2
    return f"Convolution 0={outputs} 1={kernel} 3={stride} 4={kernel // 2} 5=1 6={weights} {activation}"


def conv1d(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> str:
    pad = dilation * (kernel // 2)
    return f"Convolution1D 0={outputs} 1={kernel} 2={dilation} 4={pad} 5=1 6={inputs * outputs * kernel}"


def deconv(inputs: int, outputs: int, activation: str = RELU) -> str:
    return f"Deconvolution 0={outputs} 1=4 3=2 4=1 5=1 6={inputs * outputs * 16} {activation}"


def separable(inputs: int, outputs: int, stride: int = 1) -> list[str]:
    depthwise = f"ConvolutionDepthWise 0={inputs} 1=3 3={stride} 4=1 5=1 6={inputs * 9} 7={inputs} {RELU}"
    return [depthwise, conv(inputs, outputs, 1)]


def dense(inputs: int, outputs: int) -> str:
    return f"InnerProduct 0={outputs} 1=1 2={inputs * outputs}"


def linear(inputs: int, outputs: int) -> str:
    return f"Gemm 3=1 5=1 6=1 8={outputs} 9={inputs} 10=4"


def bilstm(inputs: int, hidden: int) -> str:
    return f"LSTM 0={hidden} 1={2 * 4 * hidden * inputs} 2=2"


def gru(inputs: int, hidden: int) -> str:
    return f"GRU 0={hidden} 1={3 * hidden * inputs}"


def resize(scale: float) -> str:
    return f"Interp 0=2 1={scale:.2f} 2={scale:.2f}"


def residual(graph: GraphWriter, x: str, *lines: str) -> str:
    skip, x = graph.split(x)
    return graph.add(ADD, graph.chain(x, *lines), skip)


def transformer(graph: GraphWriter, x: str) -> None:
    width, norm = 384, "LayerNorm 0=384 1=0.00001"
    for _ in range(4):
        x = residual(graph, x, norm, f"MultiHeadAttention 0={width} 1=6 2={width * width}")
        x = residual(graph, x, norm, linear(width, 4 * width), "GELU", linear(4 * width, width))


def vocoder(graph: GraphWriter, x: str) -> None:
    """After HiFi-GAN."""
    leaky = "ReLU 0=0.1"
    x = graph.add(conv1d(80, 128, 7), x)
    for width, stride in (64, 8), (32, 8), (16, 4):
        weights = 2 * width * width * 2 * stride
        x = graph.chain(
            x, leaky, f"Deconvolution1D 0={width} 1={2 * stride} 3={stride} 4={stride // 2} 5=1 6={weights}"
        )
        for kernel, dilation in (3, 1), (7, 3), (11, 5):
            x = residual(graph, x, leaky, conv1d(width, width, kernel, dilation), leaky, conv1d(width, width, kernel))
    graph.chain(x, leaky, conv1d(16, 1, 7), "TanH")


def unet(graph: GraphWriter, x: str) -> None:
    x, skips = graph.add(conv(3, 16), x), {}
    for width in 16, 32, 64:
        skips[width], x = graph.split(graph.add(conv(width, width), x))
        x = graph.chain(x, HALVE, conv(width, 2 * width))
    for width in reversed(skips):
        x = graph.add("Concat", graph.add(deconv(2 * width, width), x), skips[width])
        x = graph.chain(x, conv(2 * width, width), conv(width, width))
    graph.add(conv(16, 2, 1, activation=""), x)


def super_resolution(graph: GraphWriter, x: str) -> None:
    base, x = graph.split(x)
    body = [conv(32, 32, activation=""), "PReLU 0=32"] * 3
    x = graph.chain(x, conv(3, 32), *body, conv(32, 12, activation=""), "PixelShuffle 0=2")
    graph.add(ADD, x, graph.add("Interp 0=1 1=2.0 2=2.0", base))


def optical_flow(graph: GraphWriter, first: str, second: str, grid: str) -> None:
    """After RIFE: estimates a flow at low resolution, then warps both frames by it and blends them."""
    frames, to_warp = zip(graph.split(first), graph.split(second), strict=True)
    x = graph.chain(graph.add("Concat", *frames), resize(0.25), conv(6, 32, 3, 2, LEAKY), conv(32, 64, 3, 2, LEAKY))
    x = residual(graph, x, *[conv(64, 64, activation=LEAKY)] * 4)
    x = graph.chain(x, deconv(64, 4, ""), resize(8), "BinaryOp 0=2 1=1 2=0.02")
    flows = graph.add_many("Slice -23300=2,2,2", x, outputs=2)
    warped = [
        graph.add("GridSample 1=2 2=1", frame, graph.add("Permute 0=3", graph.add(ADD, flow, base)))
        for frame, flow, base in zip(to_warp, flows, graph.split(grid), strict=True)
    ]
    graph.add("Eltwise 0=1 -23301=2,0.5,0.5", *warped)


def model(build: Callable[..., object], inputs: int = 1) -> str:
    graph = GraphWriter()
    build(graph, *(graph.add("Input") for _ in range(inputs)))
    return graph.text()


def chain(*lines: str) -> str:
    return model(lambda graph, x: graph.chain(x, *lines))


def cases(cores: int) -> list[Case]:
    stem = [conv(3, 16, stride=2), *separable(16, 32), *separable(32, 64, 2), *separable(64, 64)]
    trunk = [*stem, *separable(64, 128, 2), *separable(128, 128)]
    classifier = chain(*trunk, conv(128, 256, stride=2), conv(256, 256), "Pooling 0=1 4=1", dense(256, 1000))
    detector = chain(*trunk, conv(128, 6, 1, activation=""))
    to_sequence = ["Pooling 1=1 11=4", "Reshape 0=-1 1=128", "Permute 0=1"]
    recogniser = chain(*trunk, *to_sequence, bilstm(128, 48), linear(96, 100))
    lstm_stack = chain(bilstm(80, 128), bilstm(256, 128), linear(256, 64))
    gru_stack = chain(gru(80, 256), gru(256, 256), gru(256, 256), linear(256, 64))
    perceptron = chain(f"{dense(256, 512)} {RELU}", f"{dense(512, 512)} {RELU}", dense(512, 10))

    def shaped(*shape: int) -> tuple[Tensor]:
        return (Tensor(shape),)

    picture, frame = shaped(3, 128, 128), Tensor((3, 384, 640))
    line_shapes = tuple((3, 32, 64 + step * 173 % 577) for step in range(1, 61))
    pyramid_shapes = tuple((3, int(480 * 0.9**level), int(640 * 0.9**level)) for level in range(1, 21))
    return [
        Case("bilstm_short", lstm_stack, shaped(8, 80)),
        Case("bilstm_long", lstm_stack, shaped(500, 80)),
        Case("gru_short", gru_stack, shaped(8, 80)),
        Case("gru_long", gru_stack, shaped(500, 80)),
        Case("transformer_short", model(transformer), shaped(16, 384)),
        Case("transformer_long", model(transformer), shaped(384, 384)),
        Case("vocoder", model(vocoder), shaped(80, 64)),
        Case("unet", model(unet), shaped(3, 256, 256)),
        Case("super_resolution_720p", model(super_resolution), shaped(3, 720, 1280)),
        Case("optical_flow", model(optical_flow, 3), (frame, frame, Tensor((2, 384, 640)))),
        Case("text_lines", recogniser, shaped(3, 32, 64), new_shapes=line_shapes),
        Case("image_pyramid", detector, shaped(3, 480, 640), new_shapes=pyramid_shapes),
        Case("tiny_call", chain(f"{dense(16, 16)} {RELU}", dense(16, 4), "Softmax"), shaped(16)),
        Case("classifier", classifier, picture),
        Case("classifier_batch_8", classifier, picture, batch=8),
        Case("classifier_batch_32", classifier, picture, batch=32),
        Case("perceptron_batch_8", perceptron, shaped(256), batch=8),
        Case("perceptron_batch_32", perceptron, shaped(256), batch=32),
        Case("classifier_4_callers", classifier, picture, callers=4),
        Case("classifier_4x_threads", classifier, picture, threads=4 * cores),
    ]
