// Products of 8-bit matrices, for AVX2 without VNNI. The rows of the input are
// widened once for all columns, and weights are packed in pairs along the sum,
// so the inner loop is little but VPMADDWD and ends with no reduction.

#include <immintrin.h>

#include <algorithm>
#include <cstring>

#include "src/x86/kernels.h"
#include "src/xnnpack/microparams.h"
#include "src/xnnpack/pack.h"

#define UNROLL _Pragma("clang loop unroll(full)")

namespace {

constexpr size_t kRows = 6, kColumns = 16;
constexpr size_t kDepth = 4608;  // As much of a row as is kept widened.

__m256 Floats(const int8_t* at) { return _mm256_loadu_ps((const float*)at); }
__m256i Ints(const int8_t* at) { return _mm256_loadu_si256((const __m256i*)at); }
__m128i Bytes(const void* at) { return _mm_loadu_si128((const __m128i*)at); }

// A kind of product says how values are widened, how sums start, and how a
// row's sums become its outputs. `extra` is what follows a block's weights.
struct Signed {
  static __m256i Widen(__m128i bytes) { return _mm256_cvtepi8_epi16(bytes); }
  static __m256i Weights(__m128i bytes) { return Widen(bytes); }
};

template <typename Params>
__m128i Requantize(const __m256 (&scaled)[2], const Params& p, bool is_signed) {
  const __m256 most = _mm256_set1_ps(p.output_max - p.output_zero_point);
  const __m256i words = _mm256_adds_epi16(
      _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_min_ps(scaled[0], most)),
                         _mm256_cvtps_epi32(_mm256_min_ps(scaled[1], most))),
      _mm256_set1_epi16(p.output_zero_point));
  const __m128i low = _mm256_castsi256_si128(words);
  const __m128i high = _mm256_extracti128_si256(words, 1);
  const __m128i least = _mm_set1_epi8(p.output_min);
  return _mm_shuffle_epi32(
      is_signed ? _mm_max_epi8(_mm_packs_epi16(low, high), least)
                : _mm_max_epu8(_mm_packus_epi16(low, high), least),
      _MM_SHUFFLE(3, 1, 2, 0));
}

// Writes the first of 16 values, a piece for each bit of their count.
template <size_t kBytes>
void Store(int8_t* to, const void* values, size_t count) {
  const int8_t* from = (const int8_t*)values;
  if (count >= kColumns) return (void)memcpy(to, from, kColumns * kBytes);
  UNROLL for (size_t piece = 8; piece; piece /= 2) {
    if (!(count & piece)) continue;
    memcpy(to, from, piece * kBytes);
    to += piece * kBytes, from += piece * kBytes;
  }
}

struct Qs8 : Signed {
  static constexpr size_t kExtra = sizeof(float);
  xnn_qs8_qc8w_conv_minmax_params params;

  Qs8(const void* p, const void*, size_t) : params(*(decltype(params)*)p) {}
  __m256i Start(__m256i bias, size_t) const { return bias; }
  void Finish(__m256 (&sums)[2], const int8_t* extra, size_t, int8_t* out,
              size_t count) const {
    UNROLL for (int h : {0, 1}) sums[h] *= Floats(extra + 32 * h);
    const __m128i bytes = Requantize(sums, params.fp32_scalar, true);
    Store<1>(out, &bytes, count);
  }
};

struct Qu8 {
  static constexpr size_t kExtra = 0;
  xnn_qu8_conv_minmax_params params;

  Qu8(const void* p, const void*, size_t) : params(*(decltype(params)*)p) {}
  static __m256i Widen(__m128i bytes) { return _mm256_cvtepu8_epi16(bytes); }
  __m256i Weights(__m128i bytes) const {
    return _mm256_sub_epi16(
        Widen(bytes), _mm256_set1_epi16(params.fp32_scalar.kernel_zero_point));
  }
  __m256i Start(__m256i bias, size_t) const { return bias; }
  void Finish(__m256 (&sums)[2], const int8_t*, size_t, int8_t* out,
              size_t count) const {
    UNROLL for (int h : {0, 1}) sums[h] *= params.fp32_scalar.scale;
    const __m128i bytes = Requantize(sums, params.fp32_scalar, false);
    Store<1>(out, &bytes, count);
  }
};

struct Qd8 : Signed {
  static constexpr size_t kExtra = 2 * sizeof(float);
  xnn_f32_minmax_params params;
  const xnn_qd8_quantization_params* rows;
  size_t last;  // Later rows share its quantization.

  Qd8(const void* p, const void* rows, size_t last)
      : params(*(decltype(params)*)p), rows((decltype(this->rows))rows), last(last) {}
  __m256i Start(__m256i weights_sum, size_t row) const {
    return _mm256_mullo_epi32(
        weights_sum, _mm256_set1_epi32(rows[std::min(row, last)].zero_point));
  }
  void Finish(__m256 (&sums)[2], const int8_t* extra, size_t row, int8_t* out,
              size_t count) const {
    UNROLL for (int h : {0, 1}) {
      sums[h] = _mm256_fmadd_ps(sums[h] * rows[std::min(row, last)].inv_scale,
                                Floats(extra + 32 * h), Floats(extra + 64 + 32 * h));
      sums[h] = _mm256_max_ps(sums[h], _mm256_set1_ps(params.scalar.min));
      sums[h] = _mm256_min_ps(sums[h], _mm256_set1_ps(params.scalar.max));
    }
    Store<sizeof(float)>(out, sums, count);
  }
};

// `tap(t, row)` is the address of a row's `kc` inputs at one place of a window.
template <size_t MR, typename Kind, typename Tap>
void Multiply(const Kind kind, size_t mr, size_t nc, size_t kc, size_t taps,
              Tap tap, const int8_t* w, int8_t* c, size_t cm_stride,
              size_t cn_stride) {
  kc += kc & 1;
  const size_t depth = taps * kc;
  alignas(32) int16_t wide[MR][kDepth + 96];  // Rows fall in different sets.

  const auto widen = [&](size_t from, size_t count) {
    size_t t = from ? from / kc : 0, k = from - t * kc;
    for (size_t done = 0; done < count; ++t, k = 0) {
      const size_t length = std::min(kc - k, count - done);
      const int8_t* rows[MR];
      UNROLL for (size_t m = 0; m < MR; ++m) rows[m] = tap(t, m) + k;
#pragma nounroll
      for (size_t i = 0; i < length; i += 16) {
        UNROLL for (size_t m = 0; m < MR; ++m) {
          _mm256_storeu_si256((__m256i*)&wide[m][done + i],
                              kind.Widen(Bytes(rows[m] + i)));
        }
      }
      done += length;
    }
  };

  const auto block = [&](auto halves, bool is_first) __attribute__((always_inline)) {
    __m256i sums[MR][2] = {};
    UNROLL for (size_t m = 0; m < MR; ++m) {
      UNROLL for (int h = 0; h < halves; ++h) {
        sums[m][h] = kind.Start(Ints(w + 32 * h), m);
      }
    }
    w += kColumns * sizeof(int32_t);
    for (size_t from = 0; from < depth; from += kDepth) {
      const size_t count = std::min(kDepth, depth - from);
      if (is_first || depth > kDepth) widen(from, count);
#pragma nounroll
      for (size_t k = 0; k < count; k += 2, w += 2 * kColumns) {
        __m256i weights[2];
        UNROLL for (int h = 0; h < halves; ++h) {
          weights[h] = kind.Weights(Bytes(w + 16 * h));
        }
        UNROLL for (size_t m = 0; m < MR; ++m) {
          const __m256i pair = _mm256_broadcastd_epi32(_mm_loadu_si32(&wide[m][k]));
          UNROLL for (int h = 0; h < halves; ++h) {
            sums[m][h] = _mm256_add_epi32(sums[m][h], _mm256_madd_epi16(pair, weights[h]));
            asm volatile("" : "+x"(sums[m][h]));  // In this order, all fits in registers.
          }
        }
      }
    }
    UNROLL for (size_t m = 0; m < MR; ++m) {
      __m256 row[2] = {_mm256_cvtepi32_ps(sums[m][0]), _mm256_cvtepi32_ps(sums[m][1])};
      if (m < mr) kind.Finish(row, w, m, c + m * cm_stride, nc);
    }
    w += kColumns * Kind::kExtra;
  };

  for (bool is_first = true;; is_first = false, nc -= kColumns, c += cn_stride) {
    if (nc <= kColumns / 2) return block(std::integral_constant<int, 1>(), is_first);
    block(std::integral_constant<int, 2>(), is_first);
    if (nc <= kColumns) return;
  }
}

template <size_t MR, typename Kind>
void DynamicGemm(size_t mr, size_t nc, size_t kc, const int8_t* a, size_t a_stride,
                 const int8_t* w, int8_t* c, size_t cm_stride, size_t cn_stride,
                 const void* params, const void* quantization) {
  const auto tap = [=](size_t, size_t m) { return a + std::min(m, mr - 1) * a_stride; };
  Multiply<MR>(Kind(params, quantization, mr - 1), mr, nc, kc, 1, tap, w, c,
               cm_stride, cn_stride);
}

template <size_t MR, typename Kind>
void DynamicIgemm(size_t mr, size_t nc, size_t kc, size_t ks, const int8_t** a,
                  const int8_t* w, int8_t* c, size_t cm_stride, size_t cn_stride,
                  size_t a_offset, const int8_t* zero, const int8_t* zero_data,
                  const void* params, const void* quantization) {
  const auto tap = [=](size_t t, size_t m) {
    const int8_t* at = a[t * MR + m];
    return __builtin_unpredictable(at == zero) ? zero_data : at + a_offset;
  };
  Multiply<MR>(Kind(params, quantization, 0), mr, nc, kc, ks / (MR * sizeof(void*)),
               tap, w, c, cm_stride, cn_stride);
}

template <size_t MR, typename Kind>
void Gemm(size_t mr, size_t nc, size_t kc, const int8_t* a, size_t a_stride,
          const int8_t* w, int8_t* c, size_t cm_stride, size_t cn_stride,
          const void* params) {
  DynamicGemm<MR, Kind>(mr, nc, kc, a, a_stride, w, c, cm_stride, cn_stride, params,
                        nullptr);
}

template <size_t MR, typename Kind>
void Igemm(size_t mr, size_t nc, size_t kc, size_t ks, const int8_t** a,
           const int8_t* w, int8_t* c, size_t cm_stride, size_t cn_stride,
           size_t a_offset, const int8_t* zero, const void* params) {
  DynamicIgemm<MR, Kind>(mr, nc, kc, ks, a, w, c, cm_stride, cn_stride, a_offset, zero,
                         zero, params, nullptr);
}

template <typename Kind, size_t MR>
void Offer(xnn_gemm_config* config) {
  const auto set = [](auto& to, auto* kernel) {
    for (auto& each : to[MR - 1].function) each = (std::decay_t<decltype(each)>)kernel;
  };
  if constexpr (std::is_same_v<Kind, Qd8>) {
    set(config->minmax.dqgemm, DynamicGemm<MR, Kind>);
    set(config->minmax.dqigemm, DynamicIgemm<MR, Kind>);
  } else {
    set(config->minmax.gemm, Gemm<MR, Kind>);
    set(config->minmax.igemm, Igemm<MR, Kind>);
  }
}

template <typename Kind>
void Use(xnn_gemm_config* config) {
  config->minmax = {};
  Offer<Kind, 1>(config);
  Offer<Kind, 3>(config);
  Offer<Kind, kRows>(config);
  config->mr = kRows;
  config->nr = kColumns;
  config->log2_kr = 1;
}

}  // namespace

void xnn_use_pairs_qs8_avx2(xnn_gemm_config* config) {
  Use<Qs8>(config);
  config->pack_gemm_gio = (xnn_packw_gemm_gio_ukernel_fn)xnn_pack_qs8_gemm_gio_w;
  config->pack_gemm_goi = (xnn_packw_gemm_goi_ukernel_fn)xnn_pack_qs8_gemm_goi_w;
}

void xnn_use_pairs_qu8_avx2(xnn_gemm_config* config) { Use<Qu8>(config); }

void xnn_use_pairs_qd8_avx2(xnn_gemm_config* config) { Use<Qd8>(config); }
