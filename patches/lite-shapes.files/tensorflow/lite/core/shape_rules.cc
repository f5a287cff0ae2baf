// There is a rule for each operator that XNNPACK runs, as XNNPACK checks little,
// and for each whose own kernel leaves out a check.

#include "tensorflow/lite/core/shape_rules.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"

#define NEED(condition, why) \
  if (!(condition)) return why

// A rule ends here if the values are not known yet.
#define VALUES(name, input)                 \
  const auto name##_known = op.Values(input); \
  if (!name##_known) return nullptr;        \
  const Shape& name = *name##_known

namespace tflite::shapes {
namespace {

using Why = const char*;

constexpr Why kImage = "the input must be [batch, height, width, channels]";
constexpr Why kChannels = "the input's channels do not match the weights";
constexpr Why kAxis = "the input has no such axis";
constexpr Why kOneAxis = "there must be one axis";
constexpr Why kPerAxis = "the operator was made for an input of another rank";
constexpr Why kPerRow = "it needs one segment's number for each row";
constexpr Why kEmpty = "the input must not be empty";
constexpr Why kOneValue = "the initial or padding value must be one number";
constexpr Why kIndex = "an index is outside the tensor";
constexpr Why kTooShort = "the input is smaller than the window";

bool IsConstant(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteMmapRo ||
         tensor.allocation_type == kTfLitePersistentRo;
}

int64_t Rank(const Shape& shape) { return shape.size(); }

// Counts a negative axis from the end. Is it then one of the rank's?
bool Resolve(int64_t& axis, int64_t rank) {
  if (axis < 0) axis += rank;
  return 0 <= axis && axis < rank;
}

std::optional<Shape> Broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  auto size = a.end() - b.size();
  for (int64_t other : b) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) return std::nullopt;
    ++size;
  }
  return a;
}

View Whole(const Shape& shape) {
  View view{0, shape, Shape(shape.size(), 1)};
  for (int i = Rank(shape) - 1; i > 0; --i) {
    view.strides[i - 1] = view.strides[i] * shape[i];
  }
  return view;
}

// Each row of `indices` has a place on each of the first `depth` axes.
bool Within(const Shape& indices, int64_t depth, const Shape& shape) {
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < 0 || indices[i] >= shape[i % depth]) return false;
  }
  return true;
}

Why Elementwise(Operator& op) {
  op.out = Shape{};
  for (const Shape& each : op.in) {
    NEED(op.out = Broadcast(*op.out, each), "they cannot be broadcast");
  }
  return nullptr;
}

// Sets one dimension of `out`, for a window that slides along it.
Why Slide(Operator& op, int axis, TfLitePadding padding, int64_t window,
          int64_t stride, int64_t dilation = 1) {
  NEED(stride > 0 && window > 0, "its window and strides must be positive");
  const int64_t reach =
      padding == kTfLitePaddingValid ? (window - 1) * dilation + 1 : 1;
  int64_t& size = (*op.out)[axis];
  // The builtin kernels may make an empty result, where XNNPACK invents one.
  NEED(!op.as_delegated || size >= reach, kTooShort);
  size = (size - reach + stride) / stride;
  return size < 0 ? kTooShort : nullptr;
}

template <typename Params>
Why Convolve(Operator& op, int64_t channels) {
  const Params p = op.Options<Params>();
  const Shape &x = op.in[0], &filter = op.in[1];
  NEED(x[1] > 0 && x[2] > 0, kEmpty);
  NEED(!op.Has(2) || Count(op.in[2]) == channels,
       "the bias does not match the weights");
  op.out = {x[0], x[1], x[2], channels};
  Why why = Slide(op, 1, p.padding, filter[1], p.stride_height,
                  p.dilation_height_factor);
  return why ? why
             : Slide(op, 2, p.padding, filter[2], p.stride_width,
                     p.dilation_width_factor);
}

Why Convolution(Operator& op) {
  const Shape &x = op.in[0], &filter = op.in[1];
  if (Why why = ChannelMisfit(op)) return why;
  NEED(!op.as_delegated || op.as_delegated->in[0][3] == x[3], kChannels);
  return Convolve<TfLiteConvParams>(op, filter[0]);
}

Why Depthwise(Operator& op) {
  const Shape &x = op.in[0], &filter = op.in[1];
  if (Why why = ChannelMisfit(op)) return why;
  const int times = op.Options<TfLiteDepthwiseConvParams>().depth_multiplier;
  NEED(!op.as_delegated || x[3] * times == filter[3],
       "the input's channels times the multiplier do not match the weights");
  return Convolve<TfLiteDepthwiseConvParams>(op, filter[3]);
}

Why TransposedConvolution(Operator& op) {
  const auto p = op.Options<TfLiteTransposeConvParams>();
  const Shape &filter = op.in[1], &x = op.in[2];
  NEED(Rank(x) == 4 && Rank(filter) == 4, kImage);
  NEED(x[3] == filter[3], kChannels);
  NEED(x[1] > 0 && x[2] > 0 && x[3] > 0, kEmpty);
  VALUES(asked, 0);
  NEED(Rank(asked) == 4 && asked[3] == filter[0],
       "the output's channels do not match the weights");

  // The input must be what a convolution of the output would give. XNNPACK
  // takes one of any size, and the output grows with it.
  Operator forward(op.context, op.node, op.registration);
  forward.out = op.out = asked;
  for (auto [axis, stride] : {std::pair{1, p.stride_height}, {2, p.stride_width}}) {
    if (Why why = Slide(forward, axis, p.padding, filter[axis], stride)) return why;
    (*op.out)[axis] += (x[axis] - (*forward.out)[axis]) * stride;
  }
  (*op.out)[0] = x[0];
  NEED(op.as_delegated || op.out == asked,
       "the input does not match the size of the output");
  return nullptr;
}

// MediaPipe's own transposed convolution, which XNNPACK runs.
Why MediaPipeConvolution(Operator& op) {
  const Shape &x = op.in[0], &filter = op.in[1];
  NEED(Rank(x) == 4 && Rank(filter) == 4, kImage);
  NEED(x[3] == filter[3], kChannels);
  NEED(x[1] > 0 && x[2] > 0, kEmpty);
  TfLiteTransposeConvParams p{};
  std::memcpy(&p, op.node.custom_initial_data,
              std::min<size_t>(sizeof p, op.node.custom_initial_data_size));
  const bool valid = p.padding == kTfLitePaddingValid;
  op.out = {x[0], x[1] * p.stride_height + valid * (filter[1] - p.stride_height),
            x[2] * p.stride_width + valid * (filter[2] - p.stride_width),
            filter[0]};
  return nullptr;
}

Why Pool(Operator& op) {
  const auto p = op.Options<TfLitePoolParams>();
  NEED(Rank(op.in[0]) == 4, kImage);
  op.out = op.in[0];
  Why why = Slide(op, 1, p.padding, p.filter_height, p.stride_height);
  return why ? why : Slide(op, 2, p.padding, p.filter_width, p.stride_width);
}

Why FullyConnected(Operator& op) {
  const Shape &x = op.in[0], &weights = op.in[1];
  NEED(Rank(weights) == 2 && weights[1] > 0, "the weights must be a matrix");
  NEED(!op.Has(2) || Count(op.in[2]) == weights[0],
       "the bias does not match the weights");
  if (op.Options<TfLiteFullyConnectedParams>().keep_num_dims) {
    NEED(!x.empty() && x.back() == weights[1], kChannels);
    (op.out = x)->back() = weights[0];
  } else {
    NEED(Count(x) % weights[1] == 0, kChannels);
    op.out = {Count(x) / weights[1], weights[0]};
  }
  return nullptr;
}

Why MatrixProduct(Operator& op) {
  const auto p = op.Options<TfLiteBatchMatMulParams>();
  const Shape &a = op.in[0], &b = op.in[1];
  NEED(Rank(a) >= 2 && Rank(b) >= 2, "both must be matrices");
  NEED(a.end()[-1 - p.adj_x] == b.end()[-2 + p.adj_y],
       "the columns of the first do not match the rows of the second");
  op.out = Broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  NEED(op.out, "their batches cannot be broadcast");
  op.out->insert(op.out->end(), {a.end()[-2 + p.adj_x], b.end()[-1 - p.adj_y]});
  return nullptr;
}

Why Concatenation(Operator& op) {
  int64_t axis = op.Options<TfLiteConcatenationParams>().axis;
  Shape out = op.in[0];
  if (out.empty() && !op.as_delegated) {
    for (size_t i = 0; i < op.in.size(); ++i) {
      NEED(op.Has(i) && IsConstant(op.Input(i)), "only constants can be joined without an axis");
    }
    return nullptr;
  }
  NEED(Resolve(axis, Rank(out)), kAxis);
  out[axis] = 0;
  for (Shape each : op.in) {
    NEED(Rank(each) == Rank(out), "their ranks differ");
    each[axis] = out[axis] += each[axis];
    NEED(each == out, "they differ on an axis that is not joined");
  }
  op.out = out;
  return nullptr;
}

Why Split(Operator& op) {
  NEED(Count(op.in[0]) == 1, kOneAxis);
  VALUES(axes, 0);
  Shape out = op.in[1];
  int64_t axis = axes[0];
  NEED(Resolve(axis, Rank(out)), kAxis);
  NEED(out[axis] % op.node.outputs->size == 0, "it does not split evenly");
  out[axis] /= op.node.outputs->size;
  op.out = out;
  return nullptr;
}

Why SplitInSizes(Operator& op) {
  NEED(Count(op.in[2]) == 1, kOneAxis);
  VALUES(sizes, 1);
  VALUES(axes, 2);
  int64_t axis = axes[0], total = 0;
  NEED(Resolve(axis, Rank(op.in[0])), kAxis);
  for (int64_t size : sizes) total += std::max<int64_t>(size, 0);
  const bool has_rest = std::count(sizes.begin(), sizes.end(), -1) > 0;
  NEED(has_rest ? total <= op.in[0][axis] : total == op.in[0][axis],
       "the sizes do not add up to that of the axis");
  return nullptr;
}

Why Reduction(Operator& op) {
  VALUES(axes, 1);
  const Shape& x = op.in[0];
  std::vector<bool> reduced(x.size());
  for (int64_t axis : x.empty() && !op.as_delegated ? Shape{} : axes) {
    NEED(Resolve(axis, Rank(x)), kAxis);
    reduced[axis] = true;
  }
  const bool keep = op.Options<TfLiteReducerParams>().keep_dims;
  op.out = Shape{};
  for (size_t i = 0; i < x.size(); ++i) {
    if (keep || !reduced[i]) op.out->push_back(reduced[i] ? 1 : x[i]);
  }
  return nullptr;
}

Why Position(Operator& op) {
  NEED(Count(op.in[1]) == 1, kOneAxis);
  VALUES(axes, 1);
  int64_t axis = axes[0];
  NEED(Resolve(axis, Rank(op.in[0])), kAxis);
  NEED(op.in[0][axis] > 0, kEmpty);
  return nullptr;
}

Why Pad(Operator& op) {
  Shape out = op.in[0];
  NEED((op.in[1] == Shape{Rank(out), 2}), kPerAxis);
  VALUES(pads, 1);
  const bool mirrors = op.code() == kTfLiteBuiltinMirrorPad;
  const bool skips_edge = mirrors && op.Options<TfLiteMirrorPaddingParams>().mode ==
                                         kTfLiteMirrorPaddingReflect;
  for (size_t i = 0; i < out.size(); ++i) {
    const auto [least, most] = std::minmax(pads[2 * i], pads[2 * i + 1]);
    NEED(least >= 0, "a padding is negative");
    NEED(!mirrors || most <= out[i] - skips_edge,
         "a padding is longer than what there is to mirror");
    out[i] += least + most;
  }
  op.out = out;
  return nullptr;
}

Why Reshape(Operator& op) {
  if (!op.as_delegated) return nullptr;
  const auto p = op.Options<TfLiteReshapeParams>();
  Shape out = op.Values(1).value_or(Shape(p.shape, p.shape + p.num_dimensions));
  if (const auto free = std::find(out.begin(), out.end(), -1); free != out.end()) {
    *free = 1;
    *free = Count(op.in[0]) / std::max<int64_t>(Count(out), 1);
  }
  NEED(Count(out) == Count(op.in[0]),
       "the new shape has another number of elements");
  op.out = out;
  return nullptr;
}

Why ExpandDims(Operator& op) {
  NEED(Count(op.in[1]) == 1, kOneAxis);
  VALUES(axes, 1);
  Shape out = op.in[0];
  int64_t axis = axes[0];
  NEED(Resolve(axis, Rank(out) + 1), kAxis);
  out.insert(out.begin() + axis, 1);
  op.out = out;
  return nullptr;
}

Why Resize(Operator& op) {
  const Shape& x = op.in[0];
  NEED(Rank(x) == 4, kImage);
  NEED((x[1] > 0 && x[2] > 0) || x[0] * x[3] == 0, kEmpty);
  NEED(op.in[1] == Shape{2}, "the size must be a height and a width");
  VALUES(size, 1);
  op.out = {x[0], size[0], size[1], x[3]};
  return nullptr;
}

Why Blocks(Operator& op) {
  const Shape& x = op.in[0];
  NEED(Rank(x) == 4, kImage);
  const bool spreads = op.code() == kTfLiteBuiltinDepthToSpace;
  const int64_t n = spreads ? op.Options<TfLiteDepthToSpaceParams>().block_size
                            : op.Options<TfLiteSpaceToDepthParams>().block_size;
  NEED(n > 0 && (spreads ? x[3] % (n * n) : x[1] % n + x[2] % n) == 0,
       "the input does not divide into blocks");
  op.out = spreads ? Shape{x[0], x[1] * n, x[2] * n, x[3] / (n * n)}
                   : Shape{x[0], x[1] / n, x[2] / n, x[3] * n * n};
  return nullptr;
}

Why Selected(Operator& op, const View& view) {
  op.view = view;
  op.out = view.sizes;
  return nullptr;
}

Why Transpose(Operator& op) {
  const Shape& x = op.in[0];
  NEED(op.in[1] == Shape{Rank(x)}, kPerAxis);
  VALUES(order, 1);
  const View whole = Whole(x);
  View view;
  std::vector<bool> seen(x.size());
  for (int64_t axis : order) {
    NEED(Resolve(axis, Rank(x)) && !seen[axis], "its axes are no permutation");
    seen[axis] = true;
    view.sizes.push_back(x[axis]);
    view.strides.push_back(whole.strides[axis]);
  }
  return Selected(op, view);
}

Why Slice(Operator& op) {
  const Shape& x = op.in[0];
  NEED(op.in[1] == Shape{Rank(x)} && op.in[2] == op.in[1], kPerAxis);
  VALUES(sizes, 2);
  if (std::all_of(sizes.begin(), sizes.end(), [](int64_t n) { return n >= 0; })) {
    op.out = sizes;
  }
  VALUES(begin, 1);
  View view = Whole(x);
  for (size_t i = 0; i < x.size(); ++i) {
    view.sizes[i] = sizes[i] == -1 ? x[i] - begin[i] : sizes[i];
    NEED(begin[i] >= 0 && view.sizes[i] >= 0 && view.sizes[i] <= x[i] - begin[i],
         "the slice reaches outside the input");
    view.start += begin[i] * view.strides[i];
  }
  return Selected(op, view);
}

// As NumPy's x[...], with each item given by the masks.
Why StridedSlice(Operator& op) {
  const auto p = op.Options<TfLiteStridedSliceParams>();
  const Shape& x = op.in[0];
  NEED(Rank(op.in[1]) == 1 && op.in[2] == op.in[1] && op.in[3] == op.in[1],
       "it needs as many ends and strides as beginnings");
  const int items = op.in[1][0];
  NEED(items < 32, kPerAxis);
  int ranges = 0;
  for (int i = 0; i < items; ++i) {
    ranges += !((p.ellipsis_mask | p.new_axis_mask) >> i & 1);
  }
  NEED(ranges <= Rank(x), kPerAxis);
  VALUES(begins, 1);
  VALUES(ends, 2);
  VALUES(steps, 3);

  const View whole = Whole(x);
  View view;
  int axis = 0, unnamed = Rank(x) - ranges;
  const auto keep = [&](int64_t size, int64_t stride) {
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  };
  for (int i = 0; i <= items; ++i) {
    if (i == items || p.ellipsis_mask >> i & 1) {
      for (; unnamed > 0; --unnamed, ++axis) keep(x[axis], whole.strides[axis]);
      continue;
    }
    if (p.new_axis_mask >> i & 1) {
      keep(1, 0);
      continue;
    }
    const int64_t size = x[axis], stride = whole.strides[axis++], step = steps[i];
    NEED(step != 0, "a stride is zero");
    const int64_t low = step > 0 ? 0 : -1, high = size + low;
    const auto place = [&](int64_t at) {
      return std::clamp(at < 0 ? at + size : at, low, high);
    };
    const int64_t first =
        p.begin_mask >> i & 1 ? (step > 0 ? low : high) : place(begins[i]);
    const int64_t last =
        p.end_mask >> i & 1 ? (step > 0 ? high : low) : place(ends[i]);
    view.start += first * stride;
    if (p.shrink_axis_mask >> i & 1) {
      NEED(step > 0, "a single index cannot have a negative stride");
      NEED(0 <= first && first < size, kIndex);
    } else {
      const int64_t length = p.offset ? ends[i] : last - first;
      const int64_t count = (length + step - (step > 0 ? 1 : -1)) / step;
      const int64_t end = first + count * step - step;
      NEED(count <= 0 || (0 <= std::min(first, end) && std::max(first, end) < size),
           "the slice reaches outside the input");
      keep(std::max<int64_t>(count, 0), stride * step);
    }
  }
  return Selected(op, view);
}

Why GatherNd(Operator& op) {
  const Shape &x = op.in[0], &rows = op.in[1];
  NEED(!rows.empty() && rows.back() > 0 && rows.back() <= Rank(x), kPerAxis);
  NEED(Count(x) > 0 || Count(rows) == 0, kEmpty);
  VALUES(indices, 1);
  NEED(Within(indices, rows.back(), x), kIndex);
  return nullptr;
}

Why ScatterNd(Operator& op) {
  const Shape& rows = op.in[0];
  NEED(!rows.empty() && rows.back() > 0 && Rank(op.in[2]) == 1 &&
           rows.back() <= op.in[2][0],
       kPerAxis);
  VALUES(shape, 2);
  VALUES(indices, 0);
  NEED(Within(indices, rows.back(), shape), kIndex);
  return nullptr;
}

Why SparseToDense(Operator& op) {
  const Shape& rows = op.in[0];
  const int64_t depth = Rank(rows) == 2 ? rows[1] : 1;
  NEED(op.in[1] == Shape{depth} && depth <= 4, kPerAxis);
  VALUES(shape, 1);
  VALUES(indices, 0);
  NEED(Within(indices, depth, shape), kIndex);
  return nullptr;
}

Why BroadcastArgs(Operator& op) {
  VALUES(a, 0);
  VALUES(b, 1);
  NEED(Broadcast(a, b), "the shapes that they hold cannot be broadcast");
  return nullptr;
}

Why ReverseSequence(Operator& op) {
  const auto p = op.Options<TfLiteReverseSequenceParams>();
  const Shape& x = op.in[0];
  NEED(std::min(p.seq_dim, p.batch_dim) >= 0 && std::max(p.seq_dim, p.batch_dim) < Rank(x),
       kAxis);
  NEED(op.in[1] == Shape{x[p.batch_dim]}, "it needs one length for each sequence");
  VALUES(lengths, 1);
  NEED(Within(lengths, 1, {x[p.seq_dim] + 1}), "a length is longer than its sequence");
  return nullptr;
}

Why SetDiagonal(Operator& op) {
  Shape line = op.in[0];
  NEED(Rank(line) >= 2, "the input must be a matrix");
  line.end()[-2] = std::min(line.end()[-2], line.back());
  line.pop_back();
  NEED(line == op.in[1], "the diagonal does not match the matrix");
  return nullptr;
}

Why Variable(Operator& op) {
  if (!op.as_delegated) return nullptr;
  op.out = op.as_delegated->out;
  NEED(op.in == op.as_delegated->in, "XNNPACK cannot resize a variable");
  return nullptr;
}

// TensorFlow 2.14 has none of these.
#if __has_include("tensorflow/lite/kernels/stablehlo_elementwise.h")
#define TFLITE_SHAPES_HAVE_STABLEHLO

Why Dilate(Operator& op) {
  Shape out = op.in[0];
  NEED(op.in[1] == Shape{Rank(out)} && !out.empty(), kPerAxis);
  NEED(Count(op.in[2]) == 1, kOneValue);
  VALUES(gaps, 1);
  for (size_t i = 0; i < out.size(); ++i) {
    NEED(gaps[i] > 0, "a dilation is not positive");
    out[i] = (out[i] - 1) * gaps[i] + 1;
    NEED(out[i] >= 0, kEmpty);
  }
  op.out = out;
  return nullptr;
}

// The shape of the indices, less the axis along which one index lies.
std::optional<Shape> Places(Shape indices, int64_t axis, int64_t length) {
  if (axis < 0 || axis >= Rank(indices) || indices[axis] != length) return {};
  indices.erase(indices.begin() + axis);
  return indices;
}

Why StablehloGather(Operator& op) {
  const auto p = op.Options<TfLiteStablehloGatherParams>();
  const Shape& x = op.in[0];
  const auto places = Places(op.in[1], p.index_vector_dim, p.num_start_index_map);
  NEED(places && p.num_slice_sizes == Rank(x), kPerAxis);
  NEED(Rank(*places) + p.num_offset_dims == op.Output().dims->size, kPerAxis);
  NEED(std::equal(x.begin(), x.end(), p.slice_sizes, std::greater_equal<>()),
       "the slice reaches outside the input");
  VALUES(indices, 1);
  NEED(std::none_of(indices.begin(), indices.end(), [](int64_t i) { return i < 0; }),
       kIndex);
  return nullptr;
}

Why StablehloScatter(Operator& op) {
  const auto p = op.Options<TfLiteStablehloScatterParams>();
  const Shape &x = op.in[0], &updates = op.in[2];
  const auto places =
      Places(op.in[1], p.index_vector_dim, p.num_scatter_dims_to_operand_dims);
  NEED(places && Rank(*places) + p.num_update_window_dims == Rank(updates) &&
           p.num_update_window_dims + p.num_inserted_window_dims == Rank(x),
       kPerAxis);
  const auto among = [](const int64_t* axes, int count, int axis) {
    return std::count(axes, axes + count, axis) > 0;
  };
  Shape rows;
  for (int i = 0, axis = 0; i < Rank(updates); ++i) {
    if (!among(p.update_window_dims, p.num_update_window_dims, i)) {
      rows.push_back(updates[i]);
      continue;
    }
    while (among(p.inserted_window_dims, p.num_inserted_window_dims, axis)) ++axis;
    NEED(axis < Rank(x) && updates[i] <= x[axis++], "an update is too large");
  }
  NEED(rows == *places, "the updates do not match the indices");
  NEED(Count(updates) > 0 || Count(x) == 0, "the updates must not be empty");
  return nullptr;
}
#endif

// The fewest inputs that a rule reads, and the rule.
struct Rule {
  size_t inputs;
  Why (*check)(Operator&);
};

Rule RuleFor(const Operator& op) {
  if (Broadcasts(op.code())) return {2, Elementwise};
  switch (op.code()) {
    case kTfLiteBuiltinAbs:
    case kTfLiteBuiltinCeil:
    case kTfLiteBuiltinCos:
    case kTfLiteBuiltinDensify:
    case kTfLiteBuiltinDequantize:
    case kTfLiteBuiltinElu:
    case kTfLiteBuiltinExp:
    case kTfLiteBuiltinFloor:
    case kTfLiteBuiltinGelu:
    case kTfLiteBuiltinHardSwish:
    case kTfLiteBuiltinLeakyRelu:
    case kTfLiteBuiltinLog:
    case kTfLiteBuiltinLogistic:
    case kTfLiteBuiltinNeg:
    case kTfLiteBuiltinQuantize:
    case kTfLiteBuiltinRelu:
    case kTfLiteBuiltinRelu6:
    case kTfLiteBuiltinReluN1To1:
    case kTfLiteBuiltinRound:
    case kTfLiteBuiltinRsqrt:
    case kTfLiteBuiltinSin:
    case kTfLiteBuiltinSqrt:
    case kTfLiteBuiltinSquare:
    case kTfLiteBuiltinTanh:
      return {1, Elementwise};
    case kTfLiteBuiltinL2Normalization:
    case kTfLiteBuiltinLogSoftmax:
    case kTfLiteBuiltinSoftmax:
      return {1, [](Operator& op) -> Why {
                NEED(!(op.out = op.in[0])->empty(), kAxis);
                return nullptr;
              }};
    case kTfLiteBuiltinArgMax:
    case kTfLiteBuiltinArgMin:
      return {2, Position};
    case kTfLiteBuiltinAssignVariable:
    case kTfLiteBuiltinReadVariable:
      return {1, Variable};
    case kTfLiteBuiltinAveragePool2d:
    case kTfLiteBuiltinL2Pool2d:
    case kTfLiteBuiltinMaxPool2d:
      return {1, Pool};
    case kTfLiteBuiltinBatchMatmul:
      return {2, MatrixProduct};
    case kTfLiteBuiltinBroadcastArgs:
      return {2, BroadcastArgs};
    case kTfLiteBuiltinConcatenation:
      return {1, Concatenation};
    case kTfLiteBuiltinConv2d:
      return {2, Convolution};
    case kTfLiteBuiltinConv3d:
      return {1, [](Operator& op) -> Why {
                NEED(Rank(op.in[0]) == 5, kPerAxis);
                return Count({op.in[0].begin() + 1, op.in[0].end()}) ? nullptr : kEmpty;
              }};
    case kTfLiteBuiltinDepthToSpace:
    case kTfLiteBuiltinSpaceToDepth:
      return {1, Blocks};
    case kTfLiteBuiltinDepthwiseConv2d:
      return {2, Depthwise};
    case kTfLiteBuiltinEmbeddingLookup:
      return {2, [](Operator& op) { return op.in[1].empty() || op.in[1][0] ? nullptr : kEmpty; }};
    case kTfLiteBuiltinExpandDims:
      return {2, ExpandDims};
    case kTfLiteBuiltinFullyConnected:
      return {2, FullyConnected};
    case kTfLiteBuiltinGatherNd:
      return {2, GatherNd};
    case kTfLiteBuiltinHashtableFind:
      return {3, [](Operator& op) { return Count(op.in[2]) ? nullptr : "it has no default"; }};
    case kTfLiteBuiltinLstm:
      return {1, [](Operator& op) { return Rank(op.in[0]) == 2 ? nullptr : kPerAxis; }};
    case kTfLiteBuiltinMatrixSetDiag:
      return {2, SetDiagonal};
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinReduceAll:
    case kTfLiteBuiltinReduceAny:
    case kTfLiteBuiltinReduceMax:
    case kTfLiteBuiltinReduceMin:
    case kTfLiteBuiltinReduceProd:
    case kTfLiteBuiltinSum:
      return {2, Reduction};
    case kTfLiteBuiltinMirrorPad:
    case kTfLiteBuiltinPad:
    case kTfLiteBuiltinPadv2:
      return {2, Pad};
    case kTfLiteBuiltinReshape:
      return {1, Reshape};
    case kTfLiteBuiltinResizeBilinear:
    case kTfLiteBuiltinResizeNearestNeighbor:
      return {2, Resize};
    case kTfLiteBuiltinReverseSequence:
      return {2, ReverseSequence};
    case kTfLiteBuiltinReverseV2:
      return {2, [](Operator& op) { return Count(op.in[1]) ? nullptr : kAxis; }};
    case kTfLiteBuiltinRnn:
    case kTfLiteBuiltinSvdf:
      return {1, [](Operator& op) {
                const Shape& x = op.in[0];
                return Rank(x) >= 2 && Count(x) == x[0] * x[1] ? nullptr : kPerAxis;
              }};
    case kTfLiteBuiltinBidirectionalSequenceLstm:
    case kTfLiteBuiltinBidirectionalSequenceRnn:
    case kTfLiteBuiltinUnidirectionalSequenceLstm:
    case kTfLiteBuiltinUnidirectionalSequenceRnn:
      return {1, [](Operator& op) { return Rank(op.in[0]) == 3 ? nullptr : kPerAxis; }};
    case kTfLiteBuiltinUnsortedSegmentMax:
    case kTfLiteBuiltinUnsortedSegmentMin:
    case kTfLiteBuiltinUnsortedSegmentProd:
    case kTfLiteBuiltinUnsortedSegmentSum:
      return {2, [](Operator& op) {
                const Shape &x = op.in[0], &ids = op.in[1];
                const bool fits = !ids.empty() && Rank(ids) <= Rank(x) &&
                                  std::equal(ids.begin(), ids.end(), x.begin());
                return fits ? nullptr : kPerRow;
              }};
    case kTfLiteBuiltinScatterNd:
      return {3, ScatterNd};
    case kTfLiteBuiltinSegmentSum:
      return {2, [](Operator& op) {
                return !op.in[0].empty() && op.in[1] == Shape{op.in[0][0]} ? nullptr : kPerRow;
              }};
    case kTfLiteBuiltinSelect:
      return {3, [](Operator& op) -> Why {
                NEED(!op.in[1].empty() || Count(op.in[0]) * Count(op.in[2]) == 1, kPerAxis);
                op.out = op.in[1];
                return nullptr;
              }};
    case kTfLiteBuiltinSkipGram:
      return {1, [](Operator& op) { return Count(op.in[0]) ? nullptr : kEmpty; }};
    case kTfLiteBuiltinSlice:
      return {3, Slice};
    case kTfLiteBuiltinSparseToDense:
      return {4, SparseToDense};
    case kTfLiteBuiltinSplit:
      return {2, Split};
    case kTfLiteBuiltinSplitV:
      return {3, SplitInSizes};
    case kTfLiteBuiltinStridedSlice:
      return {4, StridedSlice};
    case kTfLiteBuiltinTranspose:
      return {2, Transpose};
    case kTfLiteBuiltinTransposeConv:
      return {3, TransposedConvolution};
    case kTfLiteBuiltinAtan2:
#ifdef TFLITE_SHAPES_HAVE_STABLEHLO
    case kTfLiteBuiltinStablehloShiftLeft:
#endif
      return {2, [](Operator& op) {
                return op.in[0] == op.in[1] ? nullptr : "they must be the same";
              }};
#ifdef TFLITE_SHAPES_HAVE_STABLEHLO
    case kTfLiteBuiltinDilate:
      return {3, Dilate};
    case kTfLiteBuiltinReduceWindow:
      return {5, [](Operator& op) -> Why {
                for (int i : {2, 3, 4}) NEED(op.in[i] == Shape{Rank(op.in[0])}, kPerAxis);
                return Count(op.in[1]) == 1 ? nullptr : kOneValue;
              }};
    case kTfLiteBuiltinStablehloPad:
    case kTfLiteBuiltinStablehloReduceWindow:
      return {2, [](Operator& op) -> Why {
                NEED(Rank(op.in[0]) > 0, kPerAxis);
                NEED(Count(op.in[0]) > 0, kEmpty);
                return Count(op.in[1]) == 1 ? nullptr : kOneValue;
              }};
    case kTfLiteBuiltinStablehloGather:
      return {2, StablehloGather};
    case kTfLiteBuiltinStablehloScatter:
      return {3, StablehloScatter};
#endif
    case kTfLiteBuiltinCustom:
      if (op.as_delegated &&
          !std::strcmp(op.registration.custom_name, "Convolution2DTransposeBias")) {
        return {2, MediaPipeConvolution};
      }
  }
  return {};
}

}  // namespace

Shape ShapeOf(const TfLiteTensor& tensor) {
  if (!tensor.dims) return {};
  return {tensor.dims->data, tensor.dims->data + tensor.dims->size};
}

int64_t Count(const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) {
      count = std::numeric_limits<int64_t>::max();
    }
  }
  return count;
}

std::string Text(const Shape& shape) {
  std::string text;
  for (int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

Operator::Operator(TfLiteContext* context, const TfLiteNode& node,
                   const TfLiteRegistration& registration)
    : context(context), node(node), registration(registration), in(node.inputs->size) {
  for (size_t i = 0; i < in.size(); ++i) {
    if (Has(i)) in[i] = ShapeOf(Input(i));
  }
}

bool Operator::Has(size_t input) const {
  return input < in.size() && node.inputs->data[input] >= 0;
}

TfLiteTensor& Operator::Input(size_t input) const {
  return context->tensors[node.inputs->data[input]];
}

TfLiteTensor& Operator::Output() const {
  return context->tensors[node.outputs->data[0]];
}

std::optional<Shape> Operator::Values(size_t input) const {
  if (!Has(input) || !(running || IsConstant(Input(input)))) return std::nullopt;
  const TfLiteTensor& tensor = Input(input);
  const auto read = [&](const auto* data) { return Shape(data, data + Count(in[input])); };
  if (tensor.type == kTfLiteInt16) return read(tensor.data.i16);
  if (tensor.type == kTfLiteInt32) return read(tensor.data.i32);
  if (tensor.type == kTfLiteInt64) return read(tensor.data.i64);
  return std::nullopt;
}

const char* Misfit(Operator& op) {
  for (const Shape& shape : op.in) {
    NEED(std::all_of(shape.begin(), shape.end(), [](int64_t n) { return n >= 0; }),
         "a dimension is negative");
  }
  const Rule rule = RuleFor(op);
  if (!rule.check) return nullptr;
  for (size_t i = 0; i < rule.inputs; ++i) NEED(op.Has(i), "an input is missing");
  NEED(op.node.outputs->size > 0 || op.code() == kTfLiteBuiltinAssignVariable,
       "it has no output");
  return rule.check(op);
}

const char* ChannelMisfit(const Operator& op) {
  const Shape &x = op.in[0], &filter = op.in[1];
  NEED(Rank(x) == 4 && Rank(filter) == 4, kImage);
  NEED(x[3] > 0 && filter[3] > 0, kChannels);
  const bool fits = op.code() == kTfLiteBuiltinDepthwiseConv2d
                        ? filter[3] % x[3] == 0
                        : x[3] % filter[3] == 0 && filter[0] % (x[3] / filter[3]) == 0;
  return fits ? nullptr : kChannels;
}

bool Broadcasts(int code) {
  switch (code) {
    case kTfLiteBuiltinAdd:
    case kTfLiteBuiltinBitwiseXor:
    case kTfLiteBuiltinDiv:
    case kTfLiteBuiltinEqual:
    case kTfLiteBuiltinFloorDiv:
    case kTfLiteBuiltinFloorMod:
    case kTfLiteBuiltinGreater:
    case kTfLiteBuiltinGreaterEqual:
    case kTfLiteBuiltinLess:
    case kTfLiteBuiltinLessEqual:
    case kTfLiteBuiltinLogicalAnd:
    case kTfLiteBuiltinLogicalOr:
    case kTfLiteBuiltinMaximum:
    case kTfLiteBuiltinMinimum:
    case kTfLiteBuiltinMul:
    case kTfLiteBuiltinNotEqual:
    case kTfLiteBuiltinPow:
    case kTfLiteBuiltinPrelu:
    case kTfLiteBuiltinRightShift:
    case kTfLiteBuiltinSelectV2:
    case kTfLiteBuiltinSquaredDifference:
    case kTfLiteBuiltinSub:
      return true;
  }
  return false;
}

bool NeedsValues(const TfLiteContext& context, const TfLiteNode& node, int code) {
  const auto computed = [&](std::initializer_list<int> inputs) {
    return std::any_of(inputs.begin(), inputs.end(), [&](int i) {
      return !IsConstant(context.tensors[node.inputs->data[i]]);
    });
  };
  switch (code) {
    case kTfLiteBuiltinArgMax:
    case kTfLiteBuiltinArgMin:
    case kTfLiteBuiltinGatherNd:
    case kTfLiteBuiltinMean:
    case kTfLiteBuiltinMirrorPad:
    case kTfLiteBuiltinReduceAll:
    case kTfLiteBuiltinReduceAny:
    case kTfLiteBuiltinReduceMax:
    case kTfLiteBuiltinReduceMin:
    case kTfLiteBuiltinReduceProd:
    case kTfLiteBuiltinReverseSequence:
    case kTfLiteBuiltinSum:
    case kTfLiteBuiltinTranspose:
#ifdef TFLITE_SHAPES_HAVE_STABLEHLO
    case kTfLiteBuiltinDilate:
    case kTfLiteBuiltinStablehloGather:
#endif
      return computed({1});
    case kTfLiteBuiltinBroadcastArgs:
    case kTfLiteBuiltinSparseToDense:
      return computed({0, 1});
    case kTfLiteBuiltinScatterNd:
      return computed({0, 2});
    case kTfLiteBuiltinSlice:
    case kTfLiteBuiltinSplitV:
      return computed({1, 2});
    case kTfLiteBuiltinStridedSlice:
      return computed({1, 2, 3});
    case kTfLiteBuiltinTransposeConv:
      return computed({0});
  }
  return false;
}

}  // namespace tflite::shapes
