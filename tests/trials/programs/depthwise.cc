// Runs Lite's 8-bit depthwise kernels for Arm beside its reference kernel.
#include <vector>

#include "check.h"
#include "tensorflow/lite/kernels/internal/optimized/depthwiseconv_uint8.h"

#if defined(__ARM_FEATURE_DOTPROD) && defined(MIXES_VECTOR_TYPES)
// The text above is 2.14's. Up to 2.10, it passes words where this intrinsic takes bytes.
int32x4_t WordsForBytes(int32x4_t sums, int8x16_t bytes, int32x2_t words) {
  return vdotq_lane_s32(sums, bytes, words, 0);
}
#endif

int main() {
  const int side = 10, depth = 16, inner = side - 2;
  const tflite::RuntimeShape images({1, side, side, depth}), windows({1, 3, 3, depth});
  const tflite::RuntimeShape biases({depth}), outputs({1, inner, inner, depth});
  std::vector<uint8_t> image(images.FlatSize()), window(windows.FlatSize());
  std::vector<uint8_t> found(outputs.FlatSize()), expected(found);
  const std::vector<int32_t> bias(depth, 100);
  for (size_t at = 0; at < image.size(); ++at) image[at] = at * 37 % 251;
  for (size_t at = 0; at < window.size(); ++at) window[at] = at * 59 % 241;

  tflite::DepthwiseParams params = {};
  params.stride_width = params.stride_height = params.depth_multiplier = 1;
  params.dilation_width_factor = params.dilation_height_factor = 1;
  params.input_offset = params.weights_offset = -128;
  params.output_offset = 128;
  params.output_multiplier = 1 << 30;
  params.output_shift = -8;
  params.quantized_activation_max = 255;

  constexpr auto kRounding = tflite::DepthwiseConvOutputRounding::kUpward;
  tflite::optimized_ops::DepthwiseConvWithRounding<kRounding>(
      params, images, image.data(), windows, window.data(), biases, bias.data(), outputs,
      found.data(), tflite::CpuFlags(), 0, inner, 1);
  tflite::reference_ops::depthwise_conv::DepthwiseConvBasicKernel<kRounding>::Run(
      params, images, image.data(), windows, window.data(), biases, bias.data(), outputs,
      expected.data());
  for (size_t at = 0; at < found.size(); ++at) Check("the depthwise kernel", at, found[at], expected[at]);
  return Finish();
}
