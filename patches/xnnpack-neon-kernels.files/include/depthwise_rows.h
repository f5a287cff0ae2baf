// A float depthwise convolution for Arm, which XNNPACK and Lite's own kernel both call.

#ifndef XNNPACK_INCLUDE_DEPTHWISE_ROWS_H_
#define XNNPACK_INCLUDE_DEPTHWISE_ROWS_H_

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Sizes are counted in floats. Up to three may be read past the last channel.
struct xnn_depthwise {
  ptrdiff_t height, width, out_height, out_width;
  ptrdiff_t window_height, window_width, stride_y, stride_x, top, left;
  ptrdiff_t in_pixel, out_pixel;
  ptrdiff_t tap_y, tap_x;  // From one weight of a channel to the next.
  ptrdiff_t tile;          // From the weights and biases of eight channels to the next eight's.
  float least, most;
  const float *weights, *bias, *input;
  float* output;
};

bool xnn_depthwise_suits(const struct xnn_depthwise* layer);

// Makes one row of an image. `first` is a multiple of eight.
void xnn_depthwise_row(const struct xnn_depthwise* layer, size_t image, size_t y, size_t first,
                       size_t channels);

#ifdef __cplusplus
}
#endif

#endif  // XNNPACK_INCLUDE_DEPTHWISE_ROWS_H_
