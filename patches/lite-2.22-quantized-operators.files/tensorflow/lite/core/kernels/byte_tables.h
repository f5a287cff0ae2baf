// An elementwise operator on 8-bit values has at most 65,536 different inputs.
// So its own kernel is run on all of them once, and later calls look the results
// up. That kernel still prepares the node, so shapes and errors remain its own.

#ifndef TENSORFLOW_LITE_CORE_KERNELS_BYTE_TABLES_H_
#define TENSORFLOW_LITE_CORE_KERNELS_BYTE_TABLES_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "tensorflow/lite/array.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/mutable_op_resolver.h"

namespace tflite::byte_tables {

template <BuiltinOperator kOp, int kInputs>
class Tabled {
 public:
  // Takes the place of each version of the operator that the resolver has.
  static void Wrap(MutableOpResolver& resolver) {
    static const TfLiteRegistration original = *resolver.FindOp(kOp, 1);
    const TfLiteRegistration wrapper = {
        [](TfLiteContext* context, const char* options, size_t size) -> void* {
          return new Tabled(original, original.init ? original.init(context, options, size)
                                                    : nullptr);
        },
        [](TfLiteContext* context, void* self) {
          if (original.free) original.free(context, static_cast<Tabled*>(self)->data_);
          delete static_cast<Tabled*>(self);
        },
        [](TfLiteContext* context, TfLiteNode* node) {
          return static_cast<Tabled*>(node->user_data)->Call(original.prepare, context, node);
        },
        [](TfLiteContext* context, TfLiteNode* node) {
          return static_cast<Tabled*>(node->user_data)->Invoke(context, node);
        }};
    for (int version = 1; resolver.FindOp(kOp, version); ++version) {
      resolver.AddBuiltin(kOp, &wrapper, version);
    }
  }

 private:
  static constexpr int kEntries = 1 << 8 * kInputs;
  static constexpr int kRank = 4;
  using Inputs = std::array<TfLiteTensor*, kInputs>;

  Tabled(const TfLiteRegistration& kernel, void* data) : kernel_(kernel), data_(data) {}

  TfLiteStatus Call(decltype(TfLiteRegistration::invoke) function, TfLiteContext* context,
                    TfLiteNode* node) {
    node->user_data = data_;
    const TfLiteStatus status = function(context, node);
    node->user_data = this;
    return status;
  }

  TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node) {
    TfLiteTensor* out = &context->tensors[node->outputs->data[0]];
    Inputs in;
    for (int i = 0; i < kInputs; ++i) in[i] = &context->tensors[node->inputs->data[i]];
    if (!Suits(in, *out)) return Call(kernel_.invoke, context, node);
    if (table_.empty()) TF_LITE_ENSURE_STATUS(Fill(context, node, in, *out));

    const uint8_t *table = table_.data(), *x = in[0]->data.uint8;
    if constexpr (kInputs == 1) {
      std::transform(x, x + out->bytes, out->data.uint8, [=](uint8_t a) { return table[a]; });
    } else {
      LookUpPairs(in, *out);
    }
    return kTfLiteOk;
  }

  static bool Suits(const Inputs& in, const TfLiteTensor& out) {
    const bool bytes = out.type == kTfLiteInt8 || out.type == kTfLiteUInt8;
    if (!bytes || out.bytes < kEntries / 8 || in[0]->type != out.type) return false;
    if constexpr (kInputs == 2) {
      return in[1] != in[0] && in[1]->type == out.type && out.dims->size <= kRank;
    }
    // The kernel is left to report a negative number.
    const int8_t* x = in[0]->data.int8;
    return kOp != BuiltinOperator_RSQRT ||
           *std::min_element(x, x + out.bytes) >= in[0]->params.zero_point;
  }

  TfLiteStatus Fill(TfLiteContext* context, TfLiteNode* node, const Inputs& in,
                    TfLiteTensor& out) {
    const auto dims = BuildTfLiteArray<int>({kEntries});
    std::vector<std::pair<TfLiteTensor*, TfLiteTensor>> real;
    const auto lend = [&](TfLiteTensor* tensor, std::vector<uint8_t>& values) {
      real.emplace_back(tensor, *tensor);
      values.resize(tensor->bytes = kEntries);
      tensor->dims = dims.get();
      tensor->data.uint8 = values.data();
    };
    std::array<std::vector<uint8_t>, kInputs> every;
    for (int i = 0; i < kInputs; ++i) {
      lend(in[i], every[i]);
      const int least = kOp == BuiltinOperator_RSQRT ? in[i]->params.zero_point : INT8_MIN;
      for (int entry = 0; entry < kEntries; ++entry) {
        every[i][entry] = std::max<int>(static_cast<int8_t>(entry >> 8 * i), least);
      }
    }
    lend(&out, table_);
    const TfLiteStatus status = Call(kernel_.invoke, context, node);
    for (const auto& [tensor, before] : real) *tensor = before;
    if (status != kTfLiteOk) table_.clear();
    return status;
  }

  void LookUpPairs(const Inputs& in, const TfLiteTensor& out) const {
    const auto size = [](const TfLiteTensor& tensor, int axis) {
      const int at = tensor.dims->size - kRank + axis;
      return at < 0 ? 1 : tensor.dims->data[at];
    };
    size_t step[2][kRank];
    for (int i = 0; i < 2; ++i) {
      for (size_t axis = kRank, stride = 1; axis-- > 0; stride *= size(*in[i], axis)) {
        step[i][axis] = size(*in[i], axis) == 1 ? 0 : stride;
      }
    }
    const uint8_t* table = table_.data();
    const size_t width = size(out, 3), x_step = step[0][3], y_step = step[1][3];
    uint8_t* to = out.data.uint8;
    for (int a = 0; a < size(out, 0); ++a) {
      for (int b = 0; b < size(out, 1); ++b) {
        for (int c = 0; c < size(out, 2); ++c) {
          const auto row = [&](int i) {
            return in[i]->data.uint8 + a * step[i][0] + b * step[i][1] + c * step[i][2];
          };
          const uint8_t *x = row(0), *y = row(1);
          for (size_t d = 0; d < width; ++d) *to++ = table[x[d * x_step] | y[d * y_step] << 8];
        }
      }
    }
  }

  const TfLiteRegistration& kernel_;
  void* data_;  // The kernel's own.
  std::vector<uint8_t> table_;
};

inline void Wrap(MutableOpResolver& resolver) {
  Tabled<BuiltinOperator_ABS, 1>::Wrap(resolver);
  Tabled<BuiltinOperator_RELU, 1>::Wrap(resolver);
  Tabled<BuiltinOperator_RELU6, 1>::Wrap(resolver);
  Tabled<BuiltinOperator_RSQRT, 1>::Wrap(resolver);
  Tabled<BuiltinOperator_PRELU, 2>::Wrap(resolver);
  Tabled<BuiltinOperator_SQUARED_DIFFERENCE, 2>::Wrap(resolver);
#ifndef __ARM_NEON  // There it has a vector kernel.
  Tabled<BuiltinOperator_HARD_SWISH, 1>::Wrap(resolver);
#endif
}

}  // namespace tflite::byte_tables

#endif  // TENSORFLOW_LITE_CORE_KERNELS_BYTE_TABLES_H_
