#pragma once

// The types that have a number in a binary graph, in the order of their numbers.
// clang-format off
#define DUNNOCK_LAYER_TYPES(X) \
    X(AbsVal) X(ArgMax) X(BatchNorm) X(Bias) X(BNLL) X(Concat) X(Convolution) X(Crop) X(Deconvolution) X(Dropout) \
    X(Eltwise) X(ELU) X(Embed) X(Exp) X(Flatten) X(InnerProduct) X(Input) X(Log) X(LRN) X(MemoryData) X(MVN) \
    X(Pooling) X(Power) X(PReLU) X(Proposal) X(Reduction) X(ReLU) X(Reshape) X(ROIPooling) X(Scale) X(Sigmoid) \
    X(Slice) X(Softmax) X(Split) X(SPP) X(TanH) X(Threshold) X(Tile) X(RNN) X(LSTM) X(BinaryOp) X(UnaryOp) \
    X(ConvolutionDepthWise) X(Padding) X(Squeeze) X(ExpandDims) X(Normalize) X(Permute) X(PriorBox) \
    X(DetectionOutput) X(Interp) X(DeconvolutionDepthWise) X(ShuffleChannel) X(InstanceNorm) X(Clip) X(Reorg) \
    X(YoloDetectionOutput) X(Quantize) X(Dequantize) X(Yolov3DetectionOutput) X(PSROIPooling) X(ROIAlign) X(Packing) \
    X(Requantize) X(Cast) X(HardSigmoid) X(SELU) X(HardSwish) X(Noop) X(PixelShuffle) X(DeepCopy) X(Mish) \
    X(StatisticsPooling) X(Swish) X(Gemm) X(GroupNorm) X(LayerNorm) X(Softplus) X(GRU) X(MultiHeadAttention) X(GELU) \
    X(Convolution1D) X(Pooling1D) X(ConvolutionDepthWise1D) X(Convolution3D) X(ConvolutionDepthWise3D) X(Pooling3D) \
    X(MatMul) X(Deconvolution1D) X(DeconvolutionDepthWise1D) X(Deconvolution3D) X(DeconvolutionDepthWise3D) \
    X(Einsum) X(DeformableConv2D) X(GLU) X(Fold) X(Unfold) X(GridSample) X(CumulativeSum) X(CopyTo) X(Erf) X(Diag) \
    X(CELU) X(Shrink) X(RMSNorm) X(Spectrogram) X(InverseSpectrogram) X(Flip) X(SDPA) X(RotaryEmbed)
// clang-format on

namespace dunnock::LayerType {

#define DUNNOCK_ENUMERATOR(name) name,
// The numbers of custom layers have CustomBit set.
enum LayerType { DUNNOCK_LAYER_TYPES(DUNNOCK_ENUMERATOR) CustomBit = 1 << 8 };
#undef DUNNOCK_ENUMERATOR

}  // namespace dunnock::LayerType
