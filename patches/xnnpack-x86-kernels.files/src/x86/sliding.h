// Depthwise convolutions that make up to eight outputs of a row at a time.
// Output x is the sum over taps t of input[x * step + t] * weight[t], so
// neighbours share most inputs, and each is loaded once. Sums keep the order of
// the generated kernels, and so their results.

#ifndef XNNPACK_SRC_X86_SLIDING_H_
#define XNNPACK_SRC_X86_SLIDING_H_

#include <algorithm>
#include <cstring>
#include <utility>

#include "src/x86/kernels.h"
#include "src/xnnpack/microparams.h"

#define UNROLL _Pragma("clang loop unroll(full)")

namespace {

constexpr size_t kPixels = 8;

// A kind of convolution loads and stores one vector of channels. `Weights`
// finds those of the vector that starts at a channel. They are packed in tiles.
template <size_t kLanes_, size_t kTaps_>
struct F32 {
  static constexpr size_t kLanes = kLanes_, kTaps = kTaps_, kBytes = sizeof(float), kTile = 16;
  typedef float Vector __attribute__((ext_vector_type(kLanes), aligned(1)));

  const float* packed;
  const xnn_f32_minmax_params params;
  float last[1 + kTaps][kTile];  // Of a vector that overlaps the one before.

  static bool Takes(size_t channels) { return channels >= kLanes; }

  F32(const void* weights, const void* p, size_t channels)
      : packed((const float*)weights), params(*(decltype(params)*)p) {
    const size_t over = channels % kLanes;
    for (size_t t = 0; over && t <= kTaps; ++t) {
      const Vector both[] = {Weight(Weights(channels - over - kLanes), t - 1),
                             Weight(Weights(channels - over), t - 1)};
      memcpy(last[t], (const float*)both + over, sizeof(Vector));
    }
  }
  const float* Weights(size_t c) const {
    return c % kLanes ? last[0] : packed + c / kTile * kTile * (1 + kTaps) + c % kTile;
  }
  static Vector Load(const void* at) { return *(const Vector*)at; }
  static const void* Address(const float* w) { return w; }
  static Vector Start(const float* w) { return Load(w); }
  static Vector Weight(const float* w, size_t t) { return Load(w + (1 + t) * kTile); }
  void Finish(Vector sum, const float*, char* out) const {
    const Vector least = params.scalar.min, most = params.scalar.max;
    sum = least > sum ? least : sum;
    *(Vector*)out = most < sum ? most : sum;
  }
};

// Floats hold a sum of 25 products of bytes exactly. The bias is added after.
template <size_t kLanes_, size_t kTaps_>
struct Qs8 {
  static constexpr size_t kLanes = kLanes_, kTaps = kTaps_, kBytes = 1, kTile = 2 * kLanes;
  typedef float Vector __attribute__((ext_vector_type(kLanes), aligned(1)));
  typedef int32_t Ints __attribute__((ext_vector_type(kLanes), aligned(1)));
  typedef int8_t Bytes __attribute__((ext_vector_type(kLanes), aligned(1)));
  struct Unpacked {
    alignas(64) Vector taps[kTaps];
    Ints bias;
    Vector scale;
  };

  const char* packed;
  const xnn_qs8_qc8w_conv_minmax_params params;

  static bool Takes(size_t channels) { return channels % kLanes == 0; }

  Qs8(const void* weights, const void* p, size_t)
      : packed((const char*)weights), params(*(decltype(params)*)p) {}
  __attribute__((always_inline)) Unpacked Weights(size_t c) const {
    const size_t lane = c % kTile;
    const char* tile = packed + (c - lane) * (4 + kTaps + 4);
    Unpacked w;
    w.bias = *(const Ints*)(tile + 4 * lane);
    UNROLL for (size_t t = 0; t < kTaps; ++t) w.taps[t] = Load(tile + (4 + t) * kTile + lane);
    w.scale = *(const Vector*)(tile + (4 + kTaps) * kTile + 4 * lane);
    return w;
  }
  static Vector Load(const void* at) { return __builtin_convertvector(*(const Bytes*)at, Vector); }
  static const void* Address(const Unpacked& w) { return &w; }
  static Vector Start(const Unpacked&) { return 0.0f; }
  static Vector Weight(const Unpacked& w, size_t t) { return w.taps[t]; }
  void Finish(Vector sum, const Unpacked& w, char* out) const {
    const auto& p = params.fp32_scalar;
    const Vector least = float(p.output_min - p.output_zero_point);
    const Vector most = float(p.output_max - p.output_zero_point);
    sum = w.scale * __builtin_convertvector(__builtin_convertvector(sum, Ints) + w.bias, Vector);
    sum = sum > least ? sum : least;
    sum = (sum < most ? sum : most) + 0x1.8p23f;  // Leaves it rounded, in the lowest bits.
    *(Bytes*)out = __builtin_convertvector((Ints)sum, Bytes) + int8_t(p.output_zero_point);
  }
};

template <typename Kind, size_t kStep, size_t kWidth>
void Block(const Kind& kind, size_t channels, const char* const* input, size_t offset,
           const char* zero, char* out, size_t out_stride) {
  using Vector = typename Kind::Vector;
  constexpr size_t kTaps = Kind::kTaps, kInputs = (kWidth - 1) * kStep + kTaps;
  const char* from[kInputs];
  for (size_t i = 0; i < kInputs; ++i) from[i] = input[i] + (input[i] == zero ? 0 : offset);

  for (size_t next = 0; next < channels; next += Kind::kLanes) {
    const size_t c = std::min(next, channels - Kind::kLanes);
    const auto w = kind.Weights(c);
    Vector sums[kWidth];
    UNROLL for (size_t x = 0; x < kWidth; ++x) sums[x] = Kind::Start(w);
    UNROLL for (size_t i = 0; i < kInputs; ++i) {
      // So many weights must stay in memory, or they are loaded early and spilled.
      if (kTaps > 9) asm volatile("" : : "r"(from), "r"(Kind::Address(w)) : "memory");
      const Vector value = Kind::Load(from[i] + c * Kind::kBytes);
      UNROLL for (size_t x = 0; x < kWidth; ++x) {
        if (const size_t t = i - x * kStep; t < kTaps) sums[x] += value * Kind::Weight(w, t);
      }
    }
    UNROLL for (size_t x = 0; x < kWidth; ++x) {
      kind.Finish(sums[x], w, out + x * out_stride + c * Kind::kBytes);
    }
  }
}

template <typename Kind, size_t kStep, size_t... kLess>
auto Blocks(std::index_sequence<kLess...>) {
  static constexpr decltype(&Block<Kind, 1, 1>) blocks[] = {Block<Kind, kStep, kPixels - kLess>...};
  return &blocks[0];
}

template <typename Kind>
xnn_dwconv_ukernel_fn generated;

// For square windows at strides of 1 and 2. The rest is left to the generated kernel.
template <typename Kind>
void Slide(size_t channels, size_t width, const void** input, const void* weights,
           void* output, intptr_t input_stride, size_t increment, size_t offset,
           size_t pixel_stride, const void* zero, const void* params) {
  constexpr size_t kSide = Kind::kTaps == 9 ? 3 : 5, kNarrowest = 3;
  constexpr auto kWidths = std::make_index_sequence<kPixels - kNarrowest + 1>();
  const size_t step = input_stride / sizeof(void*);
  if (width < kNarrowest || !Kind::Takes(channels) || (step != kSide && step != 2 * kSide)) {
    return generated<Kind>(channels, width, input, weights, output, input_stride,
                           increment, offset, pixel_stride, zero, params);
  }
  const auto blocks = step == kSide ? Blocks<Kind, kSide>(kWidths) : Blocks<Kind, 2 * kSide>(kWidths);
  const Kind kind(weights, params, channels);
  const size_t out_stride = channels * Kind::kBytes + increment;
  for (size_t x = 0, count; x < width; x += count) {
    const size_t left = width - x;
    count = left <= kPixels ? left : std::min(kPixels, left / 2);
    blocks[kPixels - count](kind, channels, (const char**)input + x * step, offset,
                            (const char*)zero, (char*)output + x * out_stride, out_stride);
  }
}

template <typename... Kinds>
void Use(xnn_dwconv_config* configs) {
  ((generated<Kinds> = std::exchange(configs++->minmax, Slide<Kinds>)), ...);
}

}  // namespace

#endif  // XNNPACK_SRC_X86_SLIDING_H_
