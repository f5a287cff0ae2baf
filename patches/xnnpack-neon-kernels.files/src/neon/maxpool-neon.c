// The generated kernel always reads nine inputs, and most windows have four.

#include <arm_neon.h>

#include "src/xnnpack/maxpool.h"
#include "src/xnnpack/microparams.h"

void xnn_f32_maxpool_two_by_two__neon(size_t pixels, size_t taps, size_t channels,
                                      const float** input, size_t offset, size_t pixel_stride,
                                      float* output, size_t input_step, size_t output_step,
                                      const struct xnn_f32_minmax_params* params) {
  if (taps != 4 || channels % 4) {
    return xnn_f32_maxpool_minmax_ukernel_9p__neon_u4(pixels, taps, channels, input, offset,
                                                      pixel_stride, output, input_step,
                                                      output_step, params);
  }
  const float32x4_t least = vdupq_n_f32(params->scalar.min), most = vdupq_n_f32(params->scalar.max);
  for (; pixels > 0; --pixels, offset += pixel_stride) {
    const float* from[4];
    for (int i = 0; i < 4; ++i) from[i] = (const float*)((uintptr_t)input[i] + offset);
    for (size_t c = 0; c < channels; c += 4) {
      float32x4_t best = least;
      for (int i = 0; i < 4; ++i) best = vmaxq_f32(best, vld1q_f32(from[i] + c));
      vst1q_f32(output + c, vminq_f32(best, most));
    }
    input = (const float**)((uintptr_t)input + input_step);
    output = (float*)((uintptr_t)output + output_step);
  }
}
