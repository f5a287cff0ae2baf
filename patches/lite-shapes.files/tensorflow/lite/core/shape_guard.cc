#include "tensorflow/lite/core/shape_guard.h"

#include <algorithm>
#include <unordered_map>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/context_util.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/core/shape_kernels.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite::shapes {
namespace {

constexpr size_t kXnnpackRanks = 6;
constexpr size_t kShapesShown = 8;  // A message has room for 1,024 characters.

std::string Refusal(const Operator& op, const char* why) {
  const char* custom = op.registration.custom_name;
  std::string text =
      custom ? custom : EnumNameBuiltinOperator(static_cast<BuiltinOperator>(op.code()));
  text += why ? " cannot take" : " was given";
  for (size_t i = 0, shown = 0; i < op.in.size() && shown < kShapesShown; ++i) {
    if (op.Has(i)) text += (shown++ ? ", " : " ") + Text(op.in[i]);
  }
  return why ? text + ": " + why + ". " : " " + text + ". ";
}

TfLiteStatus Refuse(TfLiteContext* context, const std::string& text) {
  TF_LITE_KERNEL_LOG(context, "%s", text.c_str());
  return kTfLiteError;
}

// A kernel's own error seldom says which shapes it was given.
TfLiteStatus Explained(TfLiteStatus status, TfLiteContext* context,
                       const TfLiteNode& node, const TfLiteRegistration& registration) {
  if (status == kTfLiteError && node.inputs->size > 0 && !node.delegate) {
    Refuse(context, Refusal(Operator(context, node, registration), nullptr));
  }
  return status;
}

// Some kernels trust an option that the shapes contradict.
void CorrectOptions(const Operator& op) {
  void* options = op.node.builtin_data;
  if (!options) return;
  if (op.code() == kTfLiteBuiltinDepthwiseConv2d) {
    static_cast<TfLiteDepthwiseConvParams*>(options)->depth_multiplier =
        op.in[1][3] / op.in[0][3];
  } else if (op.code() == kTfLiteBuiltinAdd && op.in[0] != op.in[1]) {
    // Its shortcut for scales that are powers of two cannot broadcast.
    static_cast<TfLiteAddParams*>(options)->pot_scale_int16 = false;
  }
}

// Many kernels read a first element, or divide by a size, before they look.
bool HasNothingToMake(const TfLiteContext& context, const TfLiteNode& node, int code) {
  for (int index : TfLiteIntArrayView(node.outputs)) {
    if (index < 0) return false;
    const TfLiteTensor& tensor = context.tensors[index];
    if (tensor.bytes > 0 || tensor.allocation_type == kTfLiteDynamic ||
        Count(ShapeOf(tensor)) > 0) {
      return false;
    }
  }
  switch (code) {
    case kTfLiteBuiltinCustom:
    case kTfLiteBuiltinDelegate:
    case kTfLiteBuiltinEmbeddingLookup:  // It checks its indices as it runs.
    case kTfLiteBuiltinIf:
    case kTfLiteBuiltinReshape:  // It may learn its output's shape only as it runs.
    case kTfLiteBuiltinWhile:
      return false;
  }
  return node.outputs->size > 0;
}

// A model for inputs of any size is stored with sizes of 1.
bool HasAnySize(const TfLiteTensor& tensor) {
  const TfLiteIntArray* sizes = tensor.dims_signature;
  return sizes && std::count(sizes->data, sizes->data + sizes->size, -1) > 0;
}

// Those of a node's tensors, or nothing if one of them needs more than its size to be ready.
std::vector<int> Sizes(const TfLiteContext& context, const TfLiteNode& node) {
  std::vector<int> sizes;
  sizes.reserve((node.inputs->size + node.outputs->size) * (1 + kXnnpackRanks));
  for (const TfLiteIntArray* tensors : {node.inputs, node.outputs}) {
    for (int index : TfLiteIntArrayView(tensors)) {
      if (index < 0) continue;
      const TfLiteTensor& tensor = context.tensors[index];
      if (tensor.type == kTfLiteResource) return {};
      if (tensors == node.outputs && tensor.allocation_type != kTfLiteArenaRw) return {};
      sizes.push_back(tensor.dims->size);
      for (int size : TfLiteIntArrayView(tensor.dims)) sizes.push_back(size);
    }
  }
  return sizes;
}

}  // namespace

TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node,
                     const TfLiteRegistration& registration) {
  Operator op(context, *node, registration);
  if (const char* why = Misfit(op)) return Refuse(context, Refusal(op, why));
  CorrectOptions(op);
  return Explained(PrepareKernel(op, node), context, *node, registration);
}

TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node,
                    const TfLiteRegistration& registration) {
  const int code = registration.builtin_code;
  if (code == kTfLiteBuiltinDelegate) return registration.invoke(context, node);
  const bool extended = IsExtended(*context, *node, code);
  if (!extended && !NeedsValues(*context, *node, code)) {
    if (HasNothingToMake(*context, *node, code)) return kTfLiteOk;
    return Explained(registration.invoke(context, node), context, *node, registration);
  }
  Operator op(context, *node, registration);
  op.running = true;
  if (const char* why = Misfit(op)) return Refuse(context, Refusal(op, why));
  if (op.out && op.Output().allocation_type == kTfLiteDynamic) {
    TF_LITE_ENSURE_STATUS(Resize(context, op.Output(), *op.out));
  }
  if (op.view && Count(*op.out) != Count(ShapeOf(op.Output()))) {
    return Refuse(context, Refusal(op, "the model gives its output another shape"));
  }
  const bool empty = op.out ? Count(*op.out) == 0 : HasNothingToMake(*context, *node, code);
  if (empty) return kTfLiteOk;
  // The kernel of SLICE would work out again all that the rule has found.
  const bool copies = code == kTfLiteBuiltinSlice && op.view && op.Input(0).type == kTfLiteFloat32;
  const TfLiteStatus status =
      extended || copies ? InvokeExtended(op, node) : registration.invoke(context, node);
  return Explained(status, context, *node, registration);
}

bool SuitsXnnpack(TfLiteContext* context, const TfLiteNode& node,
                  const TfLiteRegistration& registration) {
  Operator op(context, node, registration);
  for (const TfLiteIntArray* tensors : {node.inputs, node.outputs}) {
    for (int index : TfLiteIntArrayView(tensors)) {
      if (index >= 0 && ShapeOf(context->tensors[index]).size() > kXnnpackRanks) return false;
    }
  }
  switch (op.code()) {
    // It keeps the number of channels that it first sees, so that must be sound.
    case kTfLiteBuiltinConv2d:
    case kTfLiteBuiltinDepthwiseConv2d:
      return op.Has(0) && op.Has(1) && !ChannelMisfit(op);
    case kTfLiteBuiltinReshape:
    case kTfLiteBuiltinSlice:
    case kTfLiteBuiltinStridedSlice:
    case kTfLiteBuiltinTranspose:
      return !op.Has(1) || Count(op.in[1]) <= kXnnpackRanks;
  }
  return true;
}

void Partition::Record(TfLiteContext* context, const TfLiteDelegateParams& params) {
  for (int index : TfLiteIntArrayView(params.nodes_to_replace)) {
    TfLiteNode* node;
    TfLiteRegistration* registration;
    context->GetNodeAndRegistration(context, index, &node, &registration);
    const Operator op(context, *node, *registration);
    nodes_.push_back({*node, *registration, op.in,
                      node->outputs->size ? ShapeOf(op.Output()) : Shape{}});
  }
  for (int index : TfLiteIntArrayView(params.input_tensors)) {
    if (index >= 0 && HasAnySize(context->tensors[index])) {
      stored_.emplace_back(index, ShapeOf(context->tensors[index]));
    }
  }
}

bool Partition::IsAsStored(const TfLiteContext& context) const {
  return !stored_.empty() && std::all_of(stored_.begin(), stored_.end(), [&](const auto& it) {
    return ShapeOf(context.tensors[it.first]) == it.second;
  });
}

TfLiteStatus Partition::Prepare(TfLiteContext* context, const TfLiteNode& node,
                                const Call& reshape) {
  if (nodes_.empty()) return reshape();  // Later snapshots have kernels of other kinds.
  // A graph with dynamic tensors, such as the body of a loop, is prepared again for every run.
  if (runs_ && !prepared_.empty() && prepared_ == Sizes(*context, node)) return kTfLiteOk;
  prepared_.clear();

  // For each tensor that is made here: its shape if we can tell, and its maker.
  std::unordered_map<int, std::pair<std::optional<Shape>, size_t>> made;
  std::vector<Operator> ops;
  ops.reserve(nodes_.size());
  refusal_.clear();
  runs_ = false;
  for (const Taken& taken : nodes_) {
    Operator then(context, taken.node, taken.registration);
    then.in = taken.in;
    then.out = taken.out;
    Operator& op = ops.emplace_back(context, taken.node, taken.registration);
    op.as_delegated = &then;
    bool known = true;
    for (size_t i = 0; i < op.in.size(); ++i) {
      if (const auto found = made.find(taken.node.inputs->data[i]); found != made.end()) {
        known &= found->second.first.has_value();
        op.in[i] = found->second.first.value_or(Shape{});
      }
    }
    const char* why = known ? Misfit(op) : nullptr;
    const auto too_high = [](const Shape& shape) { return shape.size() > kXnnpackRanks; };
    if (std::any_of(op.in.begin(), op.in.end(), too_high) || (op.out && too_high(*op.out))) {
      why = "XNNPACK cannot resize a tensor to more than six dimensions";
    }
    if (why) {
      refusal_ = Refusal(op, why);
      // Programs often allocate such a model once before they resize it.
      return IsAsStored(*context) ? kTfLiteOk : Decline(context);
    }
    if (op.code() == kTfLiteBuiltinVarHandle) op.out = taken.out;
    for (int index : TfLiteIntArrayView(taken.node.outputs)) {
      made[index] = {op.out, ops.size() - 1};
    }
  }

  std::vector<int> outputs;
  bool all_empty = true;
  for (int index : TfLiteIntArrayView(node.outputs)) {
    const std::optional<Shape>& shape = made[index].first;
    all_empty &= shape && Count(*shape) == 0;
    if (shape && context->tensors[index].type != kTfLiteResource) outputs.push_back(index);
  }
  if (all_empty && !outputs.empty()) {
    for (int index : outputs) {
      TF_LITE_ENSURE_STATUS(Resize(context, context->tensors[index], *made[index].first));
    }
    return kTfLiteOk;
  }

  // XNNPACK keeps some sizes and axes as they were when it took the nodes.
  constexpr char kStuck[] = "XNNPACK cannot be resized to that, though the builtin kernels may";
  if (reshape() != kTfLiteOk) {
    const auto has_data = [](const Operator& op) { return op.Has(0) && !op.in[0].empty(); };
    const auto first = std::find_if(ops.begin(), ops.end() - 1, has_data);
    return Refuse(context, ". " + Refusal(*first, kStuck));
  }
  for (int index : outputs) {
    const auto& [shape, maker] = made[index];
    if (shape != ShapeOf(context->tensors[index])) {
      return Refuse(context, Refusal(ops[maker], kStuck));
    }
  }
  runs_ = true;
  prepared_ = Sizes(*context, node);
  return kTfLiteOk;
}

TfLiteStatus Partition::Decline(TfLiteContext* context) const {
  return refusal_.empty() ? kTfLiteOk : Refuse(context, refusal_);
}

}  // namespace tflite::shapes
