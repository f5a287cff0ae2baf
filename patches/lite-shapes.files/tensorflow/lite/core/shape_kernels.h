// Extends the builtin kernels to any rank, and some of them to float16.

#ifndef TENSORFLOW_LITE_CORE_SHAPE_KERNELS_H_
#define TENSORFLOW_LITE_CORE_SHAPE_KERNELS_H_

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/core/shape_rules.h"

namespace tflite::shapes {

TfLiteStatus Resize(TfLiteContext* context, TfLiteTensor& tensor, const Shape& shape);

// Is this node beyond what its kernel can do by itself?
bool IsExtended(const TfLiteContext& context, const TfLiteNode& node, int code);

// `op` is that of the node, and has passed its rule.
TfLiteStatus PrepareKernel(const Operator& op, TfLiteNode* node);
TfLiteStatus InvokeExtended(const Operator& op, TfLiteNode* node);

}  // namespace tflite::shapes

#endif  // TENSORFLOW_LITE_CORE_SHAPE_KERNELS_H_
