// The product of a row-major matrix and a vector, with NEON or on x86_64 CPUs that
// turn out to have AVX2. Eight rows share each load of the vector.
// `take(row, sum)` is given each row's.
#ifndef TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_MATRIX_VECTOR_H_
#define TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_MATRIX_VECTOR_H_
#if defined(__x86_64__) || defined(__ARM_NEON)
#define TFLITE_HAS_MATRIX_VECTOR
#define TFLITE_UNROLL _Pragma("clang loop unroll(full)")

#include <algorithm>
#include <cstddef>
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>

#include "include/cpuinfo.h"
#define TFLITE_VECTORS __attribute__((target("avx2,fma")))
#else
#include <arm_neon.h>
#define TFLITE_VECTORS
#endif

namespace tflite {
namespace matrix_vector {

template <typename T>
struct Lanes;

#ifdef __x86_64__
inline bool Available() {
  static const bool has =
      cpuinfo_initialize() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3();
  return has;
}

template <>
struct Lanes<float> {
  using Sum = float;
  using Vector = __m256;
  static constexpr int kCount = 8;
  TFLITE_VECTORS static Vector Load(const float* at) {
    return _mm256_loadu_ps(at);
  }
  TFLITE_VECTORS static Vector Accumulate(Vector sums, Vector a, Vector b) {
    return _mm256_fmadd_ps(a, b, sums);
  }
  TFLITE_VECTORS static void Total(const Vector* four, Sum* totals) {
    const Vector halves = _mm256_hadd_ps(_mm256_hadd_ps(four[0], four[1]),
                                         _mm256_hadd_ps(four[2], four[3]));
    _mm_storeu_ps(totals, _mm_add_ps(_mm256_castps256_ps128(halves),
                                     _mm256_extractf128_ps(halves, 1)));
  }
};

template <>
struct Lanes<int8_t> {
  using Sum = int32_t;
  using Vector = __m256i;
  static constexpr int kCount = 16;
  TFLITE_VECTORS static Vector Load(const int8_t* at) {
    return _mm256_cvtepi8_epi16(
        _mm_loadu_si128(reinterpret_cast<const __m128i*>(at)));
  }
  TFLITE_VECTORS static Vector Accumulate(Vector sums, Vector a, Vector b) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
  }
  TFLITE_VECTORS static void Total(const Vector* four, Sum* totals) {
    const Vector halves =
        _mm256_hadd_epi32(_mm256_hadd_epi32(four[0], four[1]),
                          _mm256_hadd_epi32(four[2], four[3]));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(totals),
                     _mm_add_epi32(_mm256_castsi256_si128(halves),
                                   _mm256_extracti128_si256(halves, 1)));
  }
};

#else
inline bool Available() { return true; }

template <>
struct Lanes<float> {
  using Sum = float;
  using Vector = float32x4_t;
  static constexpr int kCount = 4;
  static Vector Load(const float* at) { return vld1q_f32(at); }
  static Vector Accumulate(Vector sums, Vector a, Vector b) { return sums + a * b; }
  static void Total(const Vector* four, Sum* totals) {
    const auto half = [](Vector it) { return vget_low_f32(it) + vget_high_f32(it); };
    vst1_f32(totals, vpadd_f32(half(four[0]), half(four[1])));
    vst1_f32(totals + 2, vpadd_f32(half(four[2]), half(four[3])));
  }
};

template <>
struct Lanes<int8_t> {
  using Sum = int32_t;
  using Vector = int32x4_t;
  static constexpr int kCount = 16;
  static int8x16_t Load(const int8_t* at) { return vld1q_s8(at); }
  // As in the kernels that this replaces, two products are added in 16 bits: no weight is -128.
  static Vector Accumulate(Vector sums, int8x16_t a, int8x16_t b) {
    const int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
    return vpadalq_s16(sums, vmlal_s8(low, vget_high_s8(a), vget_high_s8(b)));
  }
  static void Total(const Vector* four, Sum* totals) {
    const auto half = [](Vector it) { return vget_low_s32(it) + vget_high_s32(it); };
    vst1_s32(totals, vpadd_s32(half(four[0]), half(four[1])));
    vst1_s32(totals + 2, vpadd_s32(half(four[2]), half(four[3])));
  }
};
#endif

template <typename T, typename Take>
TFLITE_VECTORS void Multiply(const T* matrix, int rows, int columns,
                             const T* vector, Take take) {
  using L = Lanes<T>;
  constexpr int kRows = 8;
  const int whole = columns / L::kCount * L::kCount;
  // The last columns are taken as one more load, which overlaps the one before.
  const bool overlaps = 0 < whole && whole < columns;
  T last[L::kCount] = {};
  if (overlaps) std::copy_backward(vector + whole, vector + columns, last + L::kCount);
  for (int first = 0; first < rows; first += kRows) {
    const int count = std::min(kRows, rows - first);
    const T* row[kRows] = {matrix + std::ptrdiff_t{first} * columns};
    TFLITE_UNROLL for (int r = 1; r < kRows; ++r) {  // Past the end, the last one is repeated.
      row[r] = row[r - 1] + (r < count ? columns : 0);
    }
    typename L::Vector sums[kRows] = {};
    for (std::ptrdiff_t c = 0; c < whole; c += L::kCount) {
      const auto values = L::Load(vector + c);
      TFLITE_UNROLL for (int r = 0; r < kRows; ++r) {
        sums[r] = L::Accumulate(sums[r], L::Load(row[r] + c), values);
      }
    }
    if (overlaps) {
      TFLITE_UNROLL for (int r = 0; r < kRows; ++r) {
        sums[r] = L::Accumulate(sums[r], L::Load(row[r] + columns - L::kCount), L::Load(last));
      }
    }
    typename L::Sum totals[kRows];
    L::Total(sums, totals);
    L::Total(sums + 4, totals + 4);
    for (int c = 0; !whole && c < columns; ++c) {
      TFLITE_UNROLL for (int r = 0; r < kRows; ++r) totals[r] += row[r][c] * vector[c];
    }
    TFLITE_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r < count) take(first + r, totals[r]);
    }
  }
}

}  // namespace matrix_vector
}  // namespace tflite

#endif  // defined(__x86_64__) || defined(__ARM_NEON)
#endif  // TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_MATRIX_VECTOR_H_
