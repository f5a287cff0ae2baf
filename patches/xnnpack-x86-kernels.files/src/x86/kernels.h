// Kernels that take the place of generated ones, and have their signatures.

#ifndef XNNPACK_SRC_X86_KERNELS_H_
#define XNNPACK_SRC_X86_KERNELS_H_

#include "src/xnnpack/config-types.h"

#ifdef __cplusplus
extern "C" {
#endif

// Each changes a configuration that has been filled in for its instructions.
void xnn_use_pairs_qs8_avx2(struct xnn_gemm_config* config);
void xnn_use_pairs_qu8_avx2(struct xnn_gemm_config* config);
void xnn_use_pairs_qd8_avx2(struct xnn_gemm_config* config);
void xnn_use_sliding_qs8_avx2(struct xnn_dwconv_config* nine_and_next);
void xnn_use_sliding_f32_avx2(struct xnn_dwconv_config* nine_and_next);
void xnn_use_sliding_f32_avx512(struct xnn_dwconv_config* nine);

#ifdef __cplusplus
}
#endif

#endif  // XNNPACK_SRC_X86_KERNELS_H_
