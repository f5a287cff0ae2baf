// BATCH_MATMUL of 8-bit values, with the results of the reference kernel. That one takes the
// offsets off both inputs again for every product. Here it is done once, and sixteen sums share
// their loads. ruy is not used because its 16-bit sums overflow on some CPUs, for -128 times -128.

#ifndef TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_BYTE_PRODUCTS_H_
#define TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_BYTE_PRODUCTS_H_

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "tensorflow/lite/kernels/internal/common.h"
#include "tensorflow/lite/kernels/internal/types.h"

namespace tflite::byte_products {

constexpr int kTile = 4;

inline void Widen(const int8_t* from, size_t size, int16_t offset, int16_t* to) {
  std::transform(from, from + size, to, [=](int8_t value) { return value + offset; });
}

// Each operand has rows of `depth` values. Those of `a` have been widened, with spare rows.
inline void Multiply(const FullyConnectedParams& params, const int16_t* a, int a_rows,
                     const int8_t* b, int b_rows, size_t depth, int16_t* wide, int8_t* out) {
  for (int j = 0; j < b_rows; j += kTile) {
    const int height = std::min(kTile, b_rows - j);
    Widen(b + j * depth, height * depth, params.input_offset, wide);
    for (int i = 0; i < a_rows; i += kTile) {
      int32_t sums[kTile][kTile] = {};
#pragma clang loop vectorize_width(8) interleave_count(1)
      for (size_t k = 0; k < depth; ++k) {
        for (int y = 0; y < kTile; ++y) {
          for (int x = 0; x < kTile; ++x) sums[y][x] += wide[y * depth + k] * a[(i + x) * depth + k];
        }
      }
      for (int y = 0; y < height; ++y) {
        for (int x = 0; x < std::min(kTile, a_rows - i); ++x) {
          const int32_t scaled = MultiplyByQuantizedMultiplier(
              sums[y][x], params.output_multiplier, params.output_shift);
          out[size_t(j + y) * a_rows + i + x] =
              std::clamp(scaled + params.output_offset, params.quantized_activation_min,
                         params.quantized_activation_max);
        }
      }
    }
  }
}

// The arguments are those of reference_ops::BatchMatMul. The caller may have merged axes of the
// inputs, so the output's shape is of no use.
inline void BatchMatMul(const FullyConnectedParams& params, const RuntimeShape& a_shape,
                        const int8_t* a, const RuntimeShape& b_shape, const int8_t* b,
                        const RuntimeShape&, int8_t* out) {
  const auto as = RuntimeShape::ExtendedShape(5, a_shape);
  const auto bs = RuntimeShape::ExtendedShape(5, b_shape);
  const auto batches = [&](int axis) { return std::max(as.Dims(axis), bs.Dims(axis)); };
  const size_t a_rows = as.Dims(3), b_rows = bs.Dims(4), depth = as.Dims(4);
  std::vector<int16_t> wide_a((a_rows + kTile) * depth), wide_b(kTile * depth);
  size_t widened = SIZE_MAX;
  for (int batch = 0; batch < batches(0) * batches(1) * batches(2); ++batch) {
    const auto place = [&](const RuntimeShape& shape) {
      size_t at = 0, stride = 1;
      for (int axis = 2, rest = batch; axis >= 0; rest /= batches(axis--)) {
        at += rest % shape.Dims(axis) * stride;
        stride *= shape.Dims(axis);
      }
      return at;
    };
    if (const size_t at = place(as); std::exchange(widened, at) != at) {
      Widen(a + at * a_rows * depth, a_rows * depth, params.weights_offset, wide_a.data());
    }
    Multiply(params, wide_a.data(), a_rows, b + place(bs) * b_rows * depth, b_rows, depth,
             wide_b.data(), out + batch * a_rows * b_rows);
  }
}

}  // namespace tflite::byte_products

#endif  // TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_BYTE_PRODUCTS_H_
