// The product of a row-major matrix and a vector, for x86_64 CPUs that turn out
// to have AVX2. `take(row, sum)` is given each row's.
#ifndef TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_AVX2_MATRIX_VECTOR_H_
#define TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_AVX2_MATRIX_VECTOR_H_
#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "include/cpuinfo.h"

#define TFLITE_AVX2 __attribute__((target("avx2,fma")))

namespace tflite {
namespace avx2 {

inline bool Available() {
  static const bool has =
      cpuinfo_initialize() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3();
  return has;
}

template <typename T>
struct Lanes;

template <>
struct Lanes<float> {
  using Sum = float;
  using Vector = __m256;
  static constexpr int kCount = 8;
  TFLITE_AVX2 static Vector Load(const float* at) {
    return _mm256_loadu_ps(at);
  }
  TFLITE_AVX2 static Vector Accumulate(Vector sums, Vector a, Vector b) {
    return _mm256_fmadd_ps(a, b, sums);
  }
  TFLITE_AVX2 static void Total(const Vector* four, Sum* totals) {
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
  TFLITE_AVX2 static Vector Load(const int8_t* at) {
    return _mm256_cvtepi8_epi16(
        _mm_loadu_si128(reinterpret_cast<const __m128i*>(at)));
  }
  TFLITE_AVX2 static Vector Accumulate(Vector sums, Vector a, Vector b) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
  }
  TFLITE_AVX2 static void Total(const Vector* four, Sum* totals) {
    const Vector halves =
        _mm256_hadd_epi32(_mm256_hadd_epi32(four[0], four[1]),
                          _mm256_hadd_epi32(four[2], four[3]));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(totals),
                     _mm_add_epi32(_mm256_castsi256_si128(halves),
                                   _mm256_extracti128_si256(halves, 1)));
  }
};

template <typename T, typename Take>
TFLITE_AVX2 void MatrixVector(const T* matrix, int rows, int columns,
                              const T* vector, Take take) {
  using L = Lanes<T>;
  constexpr int kRows = 8;
  const int whole = columns / L::kCount * L::kCount;
  for (int first = 0; first < rows; first += kRows) {
    const T* row[kRows];  // Past the end, the last one is repeated.
    for (int r = 0; r < kRows; ++r) {
      row[r] = matrix + std::ptrdiff_t{std::min(first + r, rows - 1)} * columns;
    }
    typename L::Vector sums[kRows] = {};
    for (int c = 0; c < whole; c += L::kCount) {
      const typename L::Vector values = L::Load(vector + c);
      for (int r = 0; r < kRows; ++r) {
        sums[r] = L::Accumulate(sums[r], L::Load(row[r] + c), values);
      }
    }
    typename L::Sum totals[kRows];
    L::Total(sums, totals);
    L::Total(sums + 4, totals + 4);
    for (int c = whole; c < columns; ++c) {
      for (int r = 0; r < kRows; ++r) totals[r] += row[r][c] * vector[c];
    }
    for (int r = 0; r < std::min(kRows, rows - first); ++r) {
      take(first + r, totals[r]);
    }
  }
}

}  // namespace avx2
}  // namespace tflite

#endif  // __x86_64__
#endif  // TENSORFLOW_LITE_KERNELS_INTERNAL_OPTIMIZED_AVX2_MATRIX_VECTOR_H_
