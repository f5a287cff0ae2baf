// Which shapes each operator can take, and the shapes that it then makes.

#ifndef TENSORFLOW_LITE_CORE_SHAPE_RULES_H_
#define TENSORFLOW_LITE_CORE_SHAPE_RULES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tensorflow/lite/core/c/common.h"

namespace tflite::shapes {

using Shape = std::vector<int64_t>;

Shape ShapeOf(const TfLiteTensor& tensor);
int64_t Count(const Shape& shape);
std::string Text(const Shape& shape);

// Where the elements of an output lie in an input, counted in elements.
struct View {
  int64_t start = 0;
  Shape sizes, strides;
};

// One use of an operator. A rule reads the first fields, and fills the others.
struct Operator {
  Operator(TfLiteContext* context, const TfLiteNode& node,
           const TfLiteRegistration& registration);

  TfLiteContext* context;
  const TfLiteNode& node;
  const TfLiteRegistration& registration;
  std::vector<Shape> in;  // An input that is left out has no dimensions.
  bool running = false;   // Whether computed inputs have their values yet.

  // For a node that XNNPACK runs: its shapes when XNNPACK took it.
  const Operator* as_delegated = nullptr;

  std::optional<Shape> out;  // Of every output, if the rule can tell.
  std::optional<View> view;  // If the operator only selects or reorders.

  int code() const { return registration.builtin_code; }
  bool Has(size_t input) const;
  TfLiteTensor& Input(size_t input) const;
  TfLiteTensor& Output() const;

  // The integers in an input, if they are known by now.
  std::optional<Shape> Values(size_t input) const;

  // A model may leave the options out, and then they are all zero.
  template <typename Params>
  Params Options() const {
    return node.builtin_data ? *static_cast<const Params*>(node.builtin_data)
                             : Params{};
  }
};

// Why the operator cannot take these inputs, or null if it can.
const char* Misfit(Operator& op);

// As Misfit, for a convolution, whatever the height and width of its input.
const char* ChannelMisfit(const Operator& op);

// Is it an operator that broadcasts its inputs, and works element by element?
bool Broadcasts(int code);

// Does its rule depend on the values of an input that is not a constant?
bool NeedsValues(const TfLiteContext& context, const TfLiteNode& node, int code);

}  // namespace tflite::shapes

#endif  // TENSORFLOW_LITE_CORE_SHAPE_RULES_H_
