// The generated kernels load every input and weight again for each output, through a table of
// pointers, and multiply the padding too. Here up to eight neighbouring outputs share their loads,
// and padding is left out.

#include <arm_neon.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "include/depthwise_rows.h"

#define UNROLL _Pragma("clang loop unroll(full)")

namespace {

constexpr int kPixels = 8;
constexpr int kWidest = sizeof(void*);  // In lanes. ARMv7 has half as many registers.

template <int kLanes>
using Vector = float __attribute__((ext_vector_type(kLanes), aligned(4)));

template <int kLanes>
Vector<kLanes> Load(const float* at) {
  if constexpr (kLanes == 8) return __builtin_bit_cast(Vector<8>, vld1q_f32_x2(at));
  return *reinterpret_cast<const Vector<kLanes>*>(at);
}

// Some outputs of one row. The pointers are for channel 0, and for the first row that is no padding.
struct Block {
  const float *input, *weights;
  ptrdiff_t rows, first_column, end_column;  // The columns outside these are padding.
  float* output;
  ptrdiff_t out_pixel;
};

template <int kWindow, int kStride, int kWidth, int kLanes>
void Convolve(const xnn_depthwise& given, const Block& where, size_t c, size_t end) {
  constexpr int kInputs = (kWidth - 1) * kStride + kWindow;
  const xnn_depthwise layer = given;  // So that a store cannot be taken to change them.
  const Block block = where;
  const bool clamps = layer.least != -INFINITY || layer.most != INFINITY;
  const unsigned present = (1u << block.end_column) - (1u << block.first_column);
  for (; c < end; c += kLanes) {
    const ptrdiff_t packed = c / 8 * layer.tile + c % 8;
    const float *row = block.input + c, *taps = block.weights + packed;
    Vector<kLanes> sums[kWidth], weights[kWindow];
    UNROLL for (auto& sum : sums) sum = Load<kLanes>(layer.bias + packed);
    _Pragma("clang loop unroll(disable)") for (ptrdiff_t left = block.rows; left > 0; --left) {
      const float *from = row, *tap = taps;
      UNROLL for (int t = 0; t < kWindow; ++t, tap += layer.tap_x) weights[t] = Load<kLanes>(tap);
      UNROLL for (int i = 0; i < kInputs; ++i, from += layer.in_pixel) {
        asm("" : "+r"(from));  // Or each column gets a register, and they spill.
        if ((i < kWindow / 2 || i >= kInputs - kWindow / 2) && !(present >> i & 1)) continue;
        const Vector<kLanes> value = Load<kLanes>(from);
        UNROLL for (int x = 0; x < kWidth; ++x) {
          if (const unsigned t = i - x * kStride; t < kWindow) sums[x] += value * weights[t];
        }
      }
      row += layer.width * layer.in_pixel;
      taps += layer.tap_y;
    }
    if (clamps) {
      UNROLL for (auto& sum : sums) {
        UNROLL for (int part = 0; part < kLanes / 4; ++part) {
          float32x4_t& four = reinterpret_cast<float32x4_t*>(&sum)[part];
          four = vminq_f32(vmaxq_f32(four, vdupq_n_f32(layer.least)), vdupq_n_f32(layer.most));
        }
      }
    }
    float* to = block.output + c;
    UNROLL for (int x = 0; x < kWidth; ++x, to += block.out_pixel) {
      asm("" : "+r"(to));
      *reinterpret_cast<Vector<kLanes>*>(to) = sums[x];
    }
  }
}

template <int kWindow, int kStride, int kWidth>
void AllChannels(const xnn_depthwise& layer, const Block& block, size_t first, size_t end) {
  const size_t wide = end - end % kWidest, whole = end - end % 4;
  if (first < wide) Convolve<kWindow, kStride, kWidth, kWidest>(layer, block, first, wide);
  if (wide < whole) Convolve<kWindow, kStride, kWidth, 4>(layer, block, wide, whole);
  if (whole < end) {
    float last[kWidth][4];
    Block aside = block;
    aside.output = last[0] - whole;
    aside.out_pixel = 4;
    Convolve<kWindow, kStride, kWidth, 4>(layer, aside, whole, end);
    for (int x = 0; x < kWidth; ++x) {
      for (size_t c = whole; c < end; ++c) block.output[x * block.out_pixel + c] = last[x][c % 4];
    }
  }
}

template <int kWindow, int kStride, int... kLess>
auto Widths(std::integer_sequence<int, kLess...>) {
  static constexpr decltype(&AllChannels<3, 1, 1>) all[] = {
      AllChannels<kWindow, kStride, kLess + 1>...};
  return &all[0];
}

ptrdiff_t Least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

}  // namespace

bool xnn_depthwise_suits(const xnn_depthwise* it) {
  const ptrdiff_t right = (it->out_width - 1) * it->stride_x + it->window_width - it->left - it->width;
  return (it->window_width == 3 || it->window_width == 5) && it->stride_x <= 2 &&
         it->left <= it->window_width / 2 && right <= it->window_width / 2 && it->out_width > 1;
}

void xnn_depthwise_row(const xnn_depthwise* layer, size_t image, size_t y, size_t first,
                       size_t channels) {
  constexpr auto kAll = std::make_integer_sequence<int, kPixels>();
  const xnn_depthwise& it = *layer;
  const auto widths = it.window_width == 3
                          ? (it.stride_x == 1 ? Widths<3, 1>(kAll) : Widths<3, 2>(kAll))
                          : (it.stride_x == 1 ? Widths<5, 1>(kAll) : Widths<5, 2>(kAll));
  const ptrdiff_t top = y * it.stride_y - it.top, skipped = -Least(top, 0);
  const float* input = it.input + (image * it.height + top + skipped) * it.width * it.in_pixel;
  Block block = {.weights = it.weights + skipped * it.tap_y,
                 .rows = Least(it.window_height, it.height - top) - skipped,
                 .output = it.output + (image * it.out_height + y) * it.out_width * it.out_pixel,
                 .out_pixel = it.out_pixel};
  for (ptrdiff_t x = 0, count; x < it.out_width; x += count) {
    const ptrdiff_t left = it.out_width - x, column = x * it.stride_x - it.left;
    count = left <= kPixels ? left : Least(kPixels, (left + 1) / 2);
    block.input = input + column * it.in_pixel;
    block.first_column = -Least(column, 0);
    block.end_column = Least(it.width - column, 31);
    widths[count - 1](it, block, first, first + channels);
    block.output += count * it.out_pixel;
  }
}
