#include "tensorflow/lite/core/shape_kernels.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "Eigen/Core"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/string_util.h"

namespace tflite::shapes {
namespace {

constexpr int kBroadcastRanks = 4;   // Every kernel that broadcasts can do so many.
constexpr int64_t kFloats = 1 << 14;  // So many float16 values are widened at a time.

bool Selects(int code) {
  return code == kTfLiteBuiltinSlice || code == kTfLiteBuiltinStridedSlice ||
         code == kTfLiteBuiltinTranspose;
}

bool NeedsFloat32(int code, TfLiteType type) {
  return type == kTfLiteFloat16 &&
         (code == kTfLiteBuiltinAdd || code == kTfLiteBuiltinCos ||
          code == kTfLiteBuiltinGelu || code == kTfLiteBuiltinMul ||
          code == kTfLiteBuiltinSin || code == kTfLiteBuiltinSoftmax);
}

// Calls `visit` with the place in the input of each element of a view, in order.
// Given `axes`, it goes through only so many.
template <typename Visit>
void Walk(const View& view, const Visit& visit, size_t axis, int64_t at, size_t axes = SIZE_MAX) {
  if (axis == std::min(axes, view.sizes.size())) return visit(at);
  for (int64_t i = 0; i < view.sizes[axis]; ++i) {
    Walk(view, visit, axis + 1, at + i * view.strides[axis], axes);
  }
}

View Spread(Shape shape, const Shape& out) {
  shape.insert(shape.begin(), out.size() - shape.size(), 1);
  View view{0, out, shape};
  for (int64_t i = out.size() - 1, stride = 1; i >= 0; stride *= shape[i--]) {
    view.strides[i] = shape[i] == 1 ? 0 : stride;
  }
  return view;
}

TfLiteStatus Select(const Operator& op) {
  const TfLiteTensor& input = op.Input(0);
  TF_LITE_ENSURE(op.context, op.view && input.type != kTfLiteString);
  const size_t size = input.bytes / Count(op.in[0]);
  TF_LITE_ENSURE(op.context, size * Count(op.in[0]) == input.bytes);  // Not 4 bits.
  char* to = op.Output().data.raw;
  // The last axes are copied in one piece, as far as their elements are neighbours.
  size_t axes = op.view->sizes.size();
  int64_t run = 1;
  while (axes > 0 && op.view->strides[axes - 1] == run) run *= op.view->sizes[--axes];
  const auto copy = [&](int64_t at) { to = std::copy_n(input.data.raw + at * size, run * size, to); };
  Walk(*op.view, copy, 0, op.view->start, axes);
  return kTfLiteOk;
}

TfLiteStatus CompareStrings(const Operator& op) {
  std::vector<StringRef> firsts;
  const auto note = [&](int64_t at) { firsts.push_back(GetString(&op.Input(0), at)); };
  Walk(Spread(op.in[0], *op.out), note, 0, 0);
  size_t done = 0;
  const auto compare = [&](int64_t at) {
    const StringRef a = firsts[done], b = GetString(&op.Input(1), at);
    const bool same = std::equal(a.str, a.str + a.len, b.str, b.str + b.len);
    op.Output().data.b[done++] = same == (op.code() == kTfLiteBuiltinEqual);
  };
  Walk(Spread(op.in[1], *op.out), compare, 0, 0);
  return kTfLiteOk;
}

// Lends a node's tensors to its kernel under other descriptions. The inputs
// come first, and the output last.
class Loan {
 public:
  explicit Loan(const Operator& op) {
    for (size_t i = 0; i < op.in.size(); ++i) lent.push_back(&op.Input(i));
    lent.push_back(&op.Output());
    for (const TfLiteTensor* each : lent) real.push_back(*each);
  }
  ~Loan() {
    for (size_t i = 0; i < lent.size(); ++i) *lent[i] = real[i];
  }

  std::vector<TfLiteTensor*> lent;
  std::vector<TfLiteTensor> real;
};

// Runs an elementwise kernel on one part of its tensors at a time.
class Parts {
 public:
  Parts(const Operator& op, TfLiteNode* node)
      : op_(op), node_(node), loan_(op), widens_(NeedsFloat32(op.code(), op.Input(0).type)) {
    std::vector<Shape> given = op.in;
    given.push_back(*op.out);
    for (Shape& each : given) each.insert(each.begin(), op.out->size() - each.size(), 1);

    // Neighbouring axes become one if each tensor has both, or neither.
    shapes_.assign(given.size(), Shape{1});
    for (size_t axis = 0; axis < op.out->size(); ++axis) {
      const bool is_row = op.code() == kTfLiteBuiltinSoftmax && axis + 1 == op.out->size();
      bool joins = !is_row;
      for (size_t t = 0; t < given.size(); ++t) {
        joins &= (*op.out)[axis] == 1 || shapes_.back().back() == 1 ||
                 (given[t][axis] == 1) == (shapes_[t].back() == 1);
      }
      for (size_t t = 0; t < given.size(); ++t) {
        if (!joins) shapes_[t].push_back(1);
        shapes_[t].back() *= given[t][axis];
      }
    }
  }

  TfLiteStatus Run() { return From(0, Shape(shapes_.size())); }

 private:
  // `starts` is where each tensor's part begins, in elements.
  TfLiteStatus From(size_t axis, const Shape& starts) {
    const Shape& out = shapes_.back();
    const int64_t inner = Count({out.begin() + axis + 1, out.end()});
    const bool is_rows = op_.code() == kTfLiteBuiltinSoftmax;
    const bool descends =
        out.size() - axis > kBroadcastRanks || (widens_ && inner > kFloats && !is_rows);
    const int64_t step =
        descends ? 1 : widens_ ? std::max<int64_t>(kFloats / inner, 1) : out[axis];
    for (int64_t i = 0; i < out[axis]; i += step) {
      Shape at = starts;
      std::vector<Shape> parts;
      for (size_t t = 0; t < shapes_.size(); ++t) {
        Shape& part = parts.emplace_back(shapes_[t].begin() + axis, shapes_[t].end());
        if (part[0] == 1) continue;
        at[t] += i * (Count(part) / part[0]);
        part[0] = std::min(step, out[axis] - i);
      }
      TF_LITE_ENSURE_STATUS(descends ? From(axis + 1, at) : Call(parts, at));
    }
    return kTfLiteOk;
  }

  TfLiteStatus Call(const std::vector<Shape>& parts, const Shape& starts) {
    const size_t last = parts.size() - 1;
    std::vector<std::vector<int>> dims;  // Each laid out as a TfLiteIntArray.
    std::vector<std::vector<float>> floats(parts.size());
    const auto halves = [&](size_t t) {
      return reinterpret_cast<Eigen::half*>(loan_.real[t].data.raw) + starts[t];
    };
    for (size_t t = 0; t <= last; ++t) {
      dims.emplace_back(1, parts[t].size());
      dims.back().insert(dims.back().end(), parts[t].begin(), parts[t].end());
      TfLiteTensor& tensor = *loan_.lent[t];
      const size_t count = Count(parts[t]), size = loan_.real[t].bytes / Count(shapes_[t]);
      tensor.dims = reinterpret_cast<TfLiteIntArray*>(dims.back().data());
      tensor.data.raw = loan_.real[t].data.raw + starts[t] * size;
      tensor.bytes = count * (widens_ ? sizeof(float) : size);
      if (widens_) {
        floats[t].resize(count);
        if (t != last) std::copy_n(halves(t), count, floats[t].begin());
        tensor.type = kTfLiteFloat32;
        tensor.data.f = floats[t].data();
      }
    }
    TF_LITE_ENSURE_STATUS(op_.registration.invoke(op_.context, node_));
    std::transform(floats[last].begin(), floats[last].end(), halves(last),
                   [](float value) { return Eigen::half(value); });
    return kTfLiteOk;
  }

  const Operator& op_;
  TfLiteNode* node_;
  Loan loan_;
  bool widens_;
  std::vector<Shape> shapes_;
};

void MakeDynamic(TfLiteTensor& tensor) {
  if (tensor.allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(&tensor);
  tensor.allocation_type = kTfLiteDynamic;
}

}  // namespace

TfLiteStatus Resize(TfLiteContext* context, TfLiteTensor& tensor, const Shape& shape) {
  for (int64_t size : shape) {
    TF_LITE_ENSURE(context, 0 <= size && size <= std::numeric_limits<int>::max());
  }
  TfLiteIntArray* dims = TfLiteIntArrayCreate(shape.size());
  std::copy(shape.begin(), shape.end(), dims->data);
  return context->ResizeTensor(context, &tensor, dims);
}

bool IsExtended(const TfLiteContext& context, const TfLiteNode& node, int code) {
  if (node.inputs->size == 0 || node.inputs->data[0] < 0) return false;
  const TfLiteTensor& first = context.tensors[node.inputs->data[0]];
  if (Broadcasts(code)) {
    for (int i = 0; i < node.inputs->size; ++i) {
      if (context.tensors[node.inputs->data[i]].dims->size > kBroadcastRanks) return true;
    }
  } else if (Selects(code)) {
    int rank = first.dims->size;
    if (code == kTfLiteBuiltinStridedSlice && node.builtin_data) {
      const auto* options = static_cast<const TfLiteStridedSliceParams*>(node.builtin_data);
      rank += __builtin_popcount(options->new_axis_mask);
    }
    return rank > (code == kTfLiteBuiltinTranspose ? 6 : 5);
  }
  return NeedsFloat32(code, first.type);
}

TfLiteStatus PrepareKernel(const Operator& op, TfLiteNode* node) {
  TfLiteContext* context = op.context;
  if (!IsExtended(*context, *node, op.code())) {
    // These may keep the shape that their output has, though an input is resized.
    const bool slices = op.code() == kTfLiteBuiltinSlice;
    const bool picks = op.code() == kTfLiteBuiltinSelect || op.code() == kTfLiteBuiltinSelectV2;
    if (slices && !op.out) {
      MakeDynamic(op.Output());
    } else if (slices || (picks && Count(ShapeOf(op.Output())) != 1)) {
      TF_LITE_ENSURE_STATUS(Resize(context, op.Output(), *op.out));
    }
    return op.registration.prepare(context, node);
  }
  if (Selects(op.code())) {
    TF_LITE_ENSURE_TYPES_EQ(context, op.Input(0).type, op.Output().type);
    if (op.out) return Resize(context, op.Output(), *op.out);
    MakeDynamic(op.Output());
    return kTfLiteOk;
  }

  // The kernel is not to see float16, nor constants, which it would compute now.
  const bool widens = NeedsFloat32(op.code(), op.Input(0).type);
  std::vector<std::pair<TfLiteType, TfLiteAllocationType>> real;
  for (size_t i = 0; i < op.in.size(); ++i) {
    TF_LITE_ENSURE(context, !widens || op.Input(i).type == kTfLiteFloat16);
    real.emplace_back(op.Input(i).type, op.Input(i).allocation_type);
  }
  for (size_t i = 0; i < op.in.size(); ++i) {
    if (widens) op.Input(i).type = op.Output().type = kTfLiteFloat32;
    op.Input(i).allocation_type = kTfLiteArenaRw;
  }
  const TfLiteStatus status = op.registration.prepare(context, node);
  for (size_t i = 0; i < op.in.size(); ++i) {
    std::tie(op.Input(i).type, op.Input(i).allocation_type) = real[i];
  }
  if (widens) op.Output().type = kTfLiteFloat16;
  TF_LITE_ENSURE_STATUS(status);
  if (widens) TF_LITE_ENSURE_STATUS(Resize(context, op.Output(), {0}));  // To count its bytes anew.
  return Resize(context, op.Output(), *op.out);
}

TfLiteStatus InvokeExtended(const Operator& op, TfLiteNode* node) {
  if (Selects(op.code())) return Select(op);
  if (op.Input(0).type == kTfLiteString) return CompareStrings(op);
  return Parts(op, node).Run();
}

}  // namespace tflite::shapes
