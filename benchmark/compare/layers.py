"""The `layers` suite: each layer type alone. Weights come from benchdunnock."""

from collections import Counter
from collections.abc import Sequence

from .case import Case, Shape, Tensor
from .param import GraphWriter

# The types without a case. Nor is there one for the operators with a dot in their name, which ncnn lacks too.
LEFT_OUT = {
    "Input": "computes nothing",
    **dict.fromkeys(["ArgMax", "Softsign", "SPP", "YoloV5Focus"], "not in ncnn's wheel"),
}

SMALL, MAP, LARGE, IMAGE = (96, 14, 14), (64, 56, 56), (32, 160, 160), (3, 360, 640)
TOKENS, SIGNAL, VOLUME, HEADS = (197, 768), (128, 2000), (16, 16, 28, 28), (12, 197, 64)
POSITIVE = Tensor(MAP, 0.1, 2)
SUMS = Tensor(MAP, -100, 100, "int32")
BOX = Tensor((4,), (40, 60, 400, 420), (50, 70, 410, 430))
PRIORS = Tensor((1917, 4), (0, 0, 0.5, 0.5), (0.45, 0.45, 1, 1))
ANCHORS = "-23304=6,10.0,14.0,23.0,27.0,37.0,58.0"

Inputs = Shape | Tensor | list[Shape | Tensor]

PLAIN_ELEMENTWISE = "AbsVal BNLL CELU DeepCopy ELU Erf Exp HardSigmoid HardSwish Mish Noop SELU Shrink Softplus"

# A layer's type and parameters, then its inputs for each case. A list holds the inputs of a layer that takes several.
TABLE: list[tuple[str, Sequence[Inputs]]] = [
    ("Convolution 0=64 1=3 4=1 5=1 6=36864", [MAP, (64, 7, 7)]),
    ("Convolution 0=128 1=1 5=1 6=8192", [MAP]),
    ("Convolution 0=32 1=3 3=2 4=1 5=1 6=864", [IMAGE]),
    ("Convolution 0=3 1=3 4=1 5=1 6=864", [LARGE]),
    ("Convolution 0=96 1=3 2=2 4=2 5=1 6=82944", [SMALL]),
    ("Convolution 0=96 1=7 11=1 4=3 14=0 5=1 6=64512", [SMALL]),
    ("Convolution1D 0=128 1=3 4=1 5=1 6=49152", [SIGNAL, (128, 30)]),
    ("Convolution3D 0=16 1=3 4=1 5=1 6=6912", [(16, 8, 20, 20)]),
    ("ConvolutionDepthWise 0=64 1=3 4=1 5=1 6=576 7=64", [MAP]),
    ("ConvolutionDepthWise 0=64 1=5 3=2 4=2 5=1 6=1600 7=64", [MAP]),
    ("ConvolutionDepthWise 0=96 1=7 4=3 5=1 6=4704 7=96", [SMALL]),
    ("ConvolutionDepthWise 0=64 1=3 4=1 5=1 6=2304 7=16", [MAP]),
    ("ConvolutionDepthWise1D 0=128 1=15 4=7 5=1 6=1920 7=128", [SIGNAL]),
    ("ConvolutionDepthWise3D 0=16 1=3 4=1 5=1 6=432 7=16", [VOLUME]),
    ("Deconvolution 0=48 1=4 3=2 4=1 5=1 6=73728", [SMALL]),
    ("Deconvolution 0=32 1=2 3=2 5=1 6=8192", [MAP]),
    ("Deconvolution 0=3 1=4 3=2 4=1 5=1 6=3072", [MAP]),
    ("Deconvolution1D 0=64 1=8 3=4 4=2 5=1 6=65536", [(128, 200)]),
    ("Deconvolution3D 0=16 1=2 3=2 5=1 6=4096", [(32, 8, 14, 14)]),
    ("DeconvolutionDepthWise 0=64 1=4 3=2 4=1 5=1 6=1024 7=64", [MAP]),
    ("DeconvolutionDepthWise1D 0=128 1=4 3=2 4=1 5=1 6=512 7=128", [SIGNAL]),
    ("DeconvolutionDepthWise3D 0=16 1=2 3=2 5=1 6=128 7=16", [VOLUME]),
    ("DeformableConv2D 0=96 1=3 4=1 5=1 6=82944", [[SMALL, (18, 14, 14), (9, 14, 14)]]),
    ("Fold 1=3 4=1 20=28", [(576, 784)]),
    ("Unfold 1=3 4=1", [(64, 28, 28)]),
    ("Pooling 1=2 2=2", [LARGE]),
    ("Pooling 1=3 2=2 3=1 5=1", [MAP]),
    ("Pooling 1=5 3=2 5=1", [SMALL]),
    ("Pooling 0=1 1=3 3=1 5=1", [MAP]),
    ("Pooling 0=1 4=1", [MAP, (1280, 7, 7)]),
    ("Pooling 0=1 7=1 8=6", [MAP, IMAGE]),
    ("Pooling1D 1=3 2=2", [SIGNAL]),
    ("Pooling3D 1=2 2=2", [VOLUME]),
    ("Einsum -23300=11,105,107,108,44,106,107,108,45,62,105,106", [[(32, 8, 16), (48, 8, 16)]]),
    ("Gemm 3=1 5=1 6=1 8=768 9=768 10=4", [TOKENS, (1, 768), (8, 768)]),
    ("Gemm", [[(256, 256), (256, 256)]]),
    ("InnerProduct 0=1000 1=1 2=1280000", [(1280,), (32, 1280)]),
    ("InnerProduct 0=24 1=1 2=2304", [(96,)]),
    ("MatMul 0=1", [[HEADS, HEADS]]),
    ("MatMul", [[(64, 49, 49), (64, 49, 32)], [TOKENS, (768,)]]),
    ("Cast 0=1 1=2", [MAP, (53, 768)]),
    ("Packing 0=4", [MAP]),
    ("Quantize", [MAP]),
    ("Dequantize 0=64 1=64", [SUMS]),
    ("Requantize 0=64 2=64 3=1", [SUMS]),
    ("Embed 0=256 1=8000 3=2048000", [Tensor((128,), 0, 8000, "int32")]),
    ("RNN 0=256 1=32768", [(100, 128)]),
    ("GRU 0=256 1=98304", [(100, 128), (1, 128)]),
    ("LSTM 0=256 1=131072", [(100, 128), (1, 128)]),
    ("MultiHeadAttention 0=256 1=8 2=65536", [(400, 256), (16, 256)]),
    ("RotaryEmbed", [[HEADS, (197, 32), (197, 32)]]),
    ("RotaryEmbed 0=1", [[HEADS, (197, 32), (197, 32)]]),
    ("SDPA", [[HEADS, HEADS, HEADS], [(16, 1, 128), (8, 512, 128), (8, 512, 128)]]),
    *((kind, [MAP]) for kind in PLAIN_ELEMENTWISE.split()),
    ("ReLU", [SMALL, LARGE, TOKENS]),
    ("Sigmoid", [MAP, (1000,)]),
    ("Swish", [MAP, IMAGE]),
    ("TanH", [MAP]),
    ("GELU", [TOKENS]),
    ("GELU 0=1", [TOKENS]),
    ("GLU", [SIGNAL]),
    ("Clip 0=0.0 1=0.5", [MAP]),
    ("Dropout 0=0.5", [MAP]),
    ("Threshold", [MAP]),
    ("Log", [POSITIVE]),
    ("Power 0=0.75", [POSITIVE]),
    ("BatchNorm 0=64 1=0.00001", [MAP]),
    ("Bias 0=64", [MAP]),
    ("PReLU 0=64", [MAP]),
    ("Scale 0=64 1=1", [MAP]),
    ("BinaryOp", [[MAP, MAP], [SMALL, SMALL], [TOKENS, (1, 768)]]),
    ("BinaryOp 0=2", [[MAP, (64, 1, 1)], [IMAGE, (1, 360, 640)]]),
    ("BinaryOp 0=3 1=1 2=3.0", [MAP]),
    ("BinaryOp 0=6", [[POSITIVE, MAP]]),
    ("BinaryOp 0=10", [[MAP, MAP]]),
    ("Eltwise 0=1", [[MAP, MAP, MAP]]),
    *((f"UnaryOp 0={operation}", [POSITIVE]) for operation in (2, 5, 9, 14)),
    ("CumulativeSum 0=1", [TOKENS, MAP]),
    ("GroupNorm 0=8 1=64", [MAP]),
    ("InstanceNorm 0=64", [MAP]),
    ("LayerNorm 0=768", [TOKENS]),
    ("LayerNorm 0=64", [(56, 56, 64)]),
    ("LayerNorm 0=10", [(1000, 10)]),
    ("RMSNorm 0=768", [TOKENS, (1, 768)]),
    ("LRN", [MAP]),
    ("MVN 0=1", [MAP]),
    ("Normalize 3=64", [MAP]),
    ("Reduction 0=0", [POSITIVE]),
    ("Reduction 0=3 1=0 -23303=2,1,2 4=1 5=1", [MAP]),
    ("Reduction 0=4 1=0 -23303=1,0 4=1 5=1", [MAP]),
    ("Reduction 0=8 1=0 -23303=1,1 5=1", [TOKENS]),
    ("Softmax", [(1000,), (21, 128, 128), (512, 512)]),
    ("Softmax 0=-1 1=1", [(12, 197, 197), (8400, 2)]),
    ("Softmax 0=1 1=1", [(4, 16, 8400), (512, 7, 7)]),
    ("Spectrogram 0=400 1=2 2=160 4=1", [(8000,)]),
    ("InverseSpectrogram 0=256 1=1 4=1", [(129, 40, 2)]),
    ("StatisticsPooling 0=1", [MAP]),
    ("Concat", [[MAP, MAP], [IMAGE, IMAGE]]),
    ("Concat 0=-1", [[MAP, MAP], [TOKENS, TOKENS]]),
    ("CopyTo 0=8 1=8", [[MAP, (64, 32, 32)]]),
    ("Crop -23309=2,4,4 -23310=2,-4,-4 -23311=2,1,2", [LARGE]),
    ("Crop -23309=1,16 -23310=1,48 -23311=1,0", [MAP]),
    ("Diag", [(256,)]),
    ("ExpandDims -23303=1,0", [TOKENS]),
    ("Squeeze -23303=1,0", [(1, 197, 768)]),
    ("Flatten", [MAP]),
    ("Flip -23300=1,2", [MAP]),
    ("MemoryData 0=768 1=197", [[]]),
    ("Padding 0=1 1=1 2=1 3=1", [MAP]),
    ("Padding 0=4 1=4 2=4 3=4 4=2", [IMAGE]),
    ("Permute 0=1", [TOKENS]),
    ("Permute 0=2", [HEADS]),
    ("Permute 0=3", [MAP, IMAGE]),
    ("Permute 0=9", [VOLUME]),
    ("PixelShuffle 0=2", [MAP]),
    ("PixelShuffle 0=4", [(48, 90, 160)]),
    ("Reorg 0=2", [MAP, IMAGE]),
    ("Reshape 0=-1 1=64", [MAP]),
    ("ShuffleChannel 0=2", [MAP, SMALL]),
    ("Slice -23300=2,-233,-233", [MAP]),
    ("Slice -23300=2,-233,-233 1=1", [TOKENS]),
    ("Split", [MAP]),
    ("Tile 0=2 1=2", [MAP]),
    ("GridSample", [[MAP, (56, 56, 2)], [IMAGE, (360, 640, 2)], [VOLUME, (16, 28, 28, 3)]]),
    ("GridSample 0=3", [[SMALL, (14, 14, 2)]]),
    ("Interp 0=1 1=2.0 2=2.0", [MAP]),
    ("Interp 0=2 1=2.0 2=2.0", [MAP, (3, 180, 320)]),
    ("Interp 0=2 1=0.5 2=0.5", [IMAGE]),
    ("Interp 0=3 1=2.0 2=2.0", [SMALL, (3, 180, 320)]),
    ("Interp 0=2 2=2.0", [SIGNAL]),
    ("DetectionOutput 0=-233 1=0.45 4=0.49", [[(7668,), Tensor((21, 1917), 0, 0.5), PRIORS]]),
    ("PriorBox -23300=1,60.0 -23301=1,111.0 -23302=2,2.0,3.0 9=300 10=300 13=0.5", [(8, 19, 19)]),
    ("Proposal", [[Tensor((18, 14, 14), 0), (36, 14, 14), Tensor((3,), (224, 224, 1), (224, 224, 1))]]),
    ("PSROIPooling 3=8", [[(392, 38, 50), BOX]]),
    ("ROIAlign 0=7 1=7 2=0.0625 3=2 5=1", [[(256, 38, 50), BOX]]),
    ("ROIPooling 0=7 1=7 2=0.0625", [[(256, 38, 50), BOX]]),
    (f"YoloDetectionOutput 1=3 2=0.25 {ANCHORS}", [Tensor((75, 13, 13), -3, 3)]),
    (
        f"Yolov3DetectionOutput 0=80 1=3 2=0.65 {ANCHORS} -23305=3,0.0,1.0,2.0 -23306=1,16.0",
        [Tensor((255, 26, 26), -8, 1)],
    ),
]


def cases() -> list[Case]:
    """They are named by their type, and numbered from the second: ReLU, ReLU-2, ReLU-3."""
    result: list[Case] = []
    seen: Counter[str] = Counter()
    for line, variants in TABLE:
        kind = line.split()[0]
        for variant in variants:
            listed = variant if isinstance(variant, list) else [variant]
            inputs = tuple(each if isinstance(each, Tensor) else Tensor(each) for each in listed)
            graph = GraphWriter()
            graph.add_many(line, *(graph.add("Input") for _ in inputs), outputs=2 if kind in ("Slice", "Split") else 1)
            seen[kind] += 1
            name = kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"
            shapes = ", ".join("x".join(map(str, each.shape)) for each in inputs)
            result.append(Case(name, graph.text(), inputs, detail=f"`{line}` {shapes}"))
    return result
