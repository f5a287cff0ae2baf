// Shorter ways through the usual cases of some operators. An operator's own kernel still prepares
// the node and runs every other case, so shapes and errors remain its own.

#ifndef TENSORFLOW_LITE_CORE_KERNELS_QUICK_KERNELS_H_
#define TENSORFLOW_LITE_CORE_KERNELS_QUICK_KERNELS_H_

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "tensorflow/lite/context_util.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/mutable_op_resolver.h"

#if defined(__ARM_NEON) && __has_include("depthwise_rows.h")
#define TFLITE_HAS_DEPTHWISE_ROWS
#include "depthwise_rows.h"
#include "tensorflow/lite/kernels/cpu_backend_threadpool.h"
#include "tensorflow/lite/kernels/padding.h"
#endif

namespace tflite::quick_kernels {

// Each function of a Node returns whether it has made the outputs.
struct Node {
  TfLiteContext* context;
  TfLiteNode* node;

  TfLiteTensor& In(int i) const { return context->tensors[node->inputs->data[i]]; }
  TfLiteTensor& Out() const { return context->tensors[node->outputs->data[0]]; }
};

// Copies between a tensor and its parts along an axis.
template <bool kJoins>
bool MoveParts(const Node& it, const TfLiteTensor& whole, const TfLiteIntArray* parts, int axis) {
  if (whole.type != kTfLiteFloat32 && whole.type != kTfLiteInt8) return false;
  size_t rows = 1;
  for (int i = 0; i < (axis < 0 ? axis + whole.dims->size : axis); ++i) rows *= whole.dims->data[i];
  const size_t stride = whole.bytes / rows;
  char* start = whole.data.raw;
  for (int index : TfLiteIntArrayView(parts)) {
    char* part = it.context->tensors[index].data.raw;
    const size_t size = it.context->tensors[index].bytes / rows;
    const auto move = [=](size_t size) {
      for (size_t row = 0; row < rows; ++row) {
        char *inner = start + row * stride, *outer = part + row * size;
        memcpy(kJoins ? inner : outer, kJoins ? outer : inner, size);
      }
    };
    if (size) size == sizeof(float) ? move(sizeof(float)) : move(size);
    start += size;
  }
  return true;
}

inline bool Concatenate(const Node& it) {
  const auto* options = static_cast<const TfLiteConcatenationParams*>(it.node->builtin_data);
  return MoveParts<true>(it, it.Out(), it.node->inputs, options->axis);
}

template <int kData, int kAxis>
bool Split(const Node& it) {
  return MoveParts<false>(it, it.In(kData), it.node->outputs, it.In(kAxis).data.i32[0]);
}

// Copies the input's values from `axis` on, and returns where they end.
inline const char* PadFrom(const Node& it, int axis, const char* from, char* to, size_t bytes) {
  const TfLiteIntArray *in = it.In(0).dims, *out = it.Out().dims;
  if (std::equal(in->data + axis, in->data + in->size, out->data + axis)) {
    memcpy(to, from, bytes);
    return from + bytes;
  }
  bytes /= out->data[axis];
  to += it.In(1).data.i32[2 * axis] * bytes;
  if (std::equal(in->data + axis + 1, in->data + in->size, out->data + axis + 1)) {
    memcpy(to, from, bytes * in->data[axis]);
    return from + bytes * in->data[axis];
  }
  for (int i = 0; i < in->data[axis]; ++i) from = PadFrom(it, axis + 1, from, to + i * bytes, bytes);
  return from;
}

inline bool Pad(const Node& it) {
  const TfLiteTensor& out = it.Out();
  const int zero = out.params.zero_point;
  if (out.type != kTfLiteInt8 || zero != int8_t(zero) || it.node->inputs->size != 2 ||
      it.In(1).type != kTfLiteInt32 || it.In(0).bytes == 0) {
    return false;
  }
  memset(out.data.raw, zero, out.bytes);
  return PadFrom(it, 0, it.In(0).data.raw, out.data.raw, out.bytes);
}

// For a second operand that is one number, or has only the first one's last axes.
template <typename Better>
bool Choose(const Node& it) {
  const TfLiteTensor &a = it.In(0), &b = it.In(1), &out = it.Out();
  const int64_t count = NumElements(&out), period = NumElements(&b);
  if (out.type != kTfLiteFloat32 || !HaveSameShapes(&a, &out) || period == count) return false;
  const int* end = b.dims->data + b.dims->size;
  const int* first = std::find_if<const int*>(b.dims->data, end, [](int n) { return n != 1; });
  if (!std::equal(first, end, a.dims->data + a.dims->size - (end - first))) return false;
  const auto choose = [](float x, float y) { return Better()(x, y) ? x : y; };
  const float *x = a.data.f, *y = b.data.f;
  if (period == 1) {
    std::transform(x, x + count, out.data.f, [=, only = *y](float it) { return choose(it, only); });
    return true;
  }
  for (int64_t i = 0; i < count; i += period) {
    std::transform(x + i, x + i + period, y, out.data.f + i, choose);
  }
  return true;
}

#ifdef TFLITE_HAS_DEPTHWISE_ROWS
struct DepthwiseTask : cpu_backend_threadpool::Task {
  DepthwiseTask(const xnn_depthwise& layer, size_t row, size_t end)
      : layer(layer), row(row), end(end) {}
  void Run() override {
    for (; row < end; ++row) {
      xnn_depthwise_row(&layer, row / layer.out_height, row % layer.out_height, 0, layer.in_pixel);
    }
  }
  const xnn_depthwise& layer;
  size_t row, end;
};

inline bool Depthwise(const Node& it) {
  const auto& options = *static_cast<const TfLiteDepthwiseConvParams*>(it.node->builtin_data);
  const int *in = it.In(0).dims->data, *window = it.In(1).dims->data, *out = it.Out().dims->data;
  if (it.In(0).type != kTfLiteFloat32 || it.In(1).type != kTfLiteFloat32 || in[3] != out[3] ||
      in[3] % 4 || it.node->inputs->size != 3 || it.node->inputs->data[2] < 0 ||
      options.dilation_height_factor != 1 || options.dilation_width_factor != 1) {
    return false;
  }
  xnn_depthwise layer = {
      in[1], in[2], out[1], out[2], window[1], window[2], options.stride_height,
      options.stride_width,
      .top = ComputePadding(options.stride_height, 1, in[1], window[1], out[1]),
      .left = ComputePadding(options.stride_width, 1, in[2], window[2], out[2]),
      .in_pixel = in[3], .out_pixel = in[3], .tap_y = window[2] * in[3], .tap_x = in[3], .tile = 8,
      .weights = it.In(1).data.f, .bias = it.In(2).data.f, .input = it.In(0).data.f,
      .output = it.Out().data.f};
  CalculateActivationRange(options.activation, &layer.least, &layer.most);
  if (!xnn_depthwise_suits(&layer)) return false;

  constexpr size_t kBytesForAThread = 1 << 14;
  CpuBackendContext* backend = CpuBackendContext::GetFromContext(it.context);
  const size_t rows = size_t(out[0]) * out[1];
  const size_t count = std::min<size_t>(
      {size_t(backend->max_num_threads()), rows, 1 + it.Out().bytes / kBytesForAThread});
  std::vector<DepthwiseTask> tasks;
  for (size_t i = 0; i < count; ++i) {
    tasks.emplace_back(layer, rows * i / count, rows * (i + 1) / count);
  }
  cpu_backend_threadpool::Execute(count, tasks.data(), backend);
  return true;
}
#endif

// A kernel sizes a dynamic output as it runs, and has made a constant one already.
inline bool HasPlannedOutputs(const Node& it) {
  for (int index : TfLiteIntArrayView(it.node->outputs)) {
    const TfLiteTensor& tensor = it.context->tensors[index];
    if (tensor.allocation_type != kTfLiteArenaRw || tensor.bytes == 0) return false;
  }
  return true;
}

template <BuiltinOperator kOp, bool kQuick(const Node&)>
void Use(MutableOpResolver& resolver) {
  static const TfLiteRegistration original = *resolver.FindOp(kOp, 1);
  TfLiteRegistration both = original;
  both.invoke = [](TfLiteContext* context, TfLiteNode* node) {
    const Node it = {context, node};
    return HasPlannedOutputs(it) && kQuick(it) ? kTfLiteOk : original.invoke(context, node);
  };
  for (int version = 1; resolver.FindOp(kOp, version); ++version) {
    resolver.AddBuiltin(kOp, &both, version);
  }
}

inline void Wrap(MutableOpResolver& resolver) {
  Use<BuiltinOperator_CONCATENATION, Concatenate>(resolver);
  Use<BuiltinOperator_MAXIMUM, Choose<std::greater<float>>>(resolver);
  Use<BuiltinOperator_MINIMUM, Choose<std::less<float>>>(resolver);
  Use<BuiltinOperator_PAD, Pad>(resolver);
  Use<BuiltinOperator_SPLIT, Split<1, 0>>(resolver);
  Use<BuiltinOperator_SPLIT_V, Split<0, 2>>(resolver);
#ifdef TFLITE_HAS_DEPTHWISE_ROWS
  Use<BuiltinOperator_DEPTHWISE_CONV_2D, Depthwise>(resolver);
#endif
}

}  // namespace tflite::quick_kernels

#endif  // TENSORFLOW_LITE_CORE_KERNELS_QUICK_KERNELS_H_
