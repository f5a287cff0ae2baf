// A custom operator as upstream's guide has people write one, with its registerer.

#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/mutable_op_resolver.h"

static TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* input;
  TF_LITE_ENSURE_OK(context, tflite::GetInputSafe(context, node, 0, &input));
  TfLiteTensor* output = tflite::GetOutput(context, node, 0);
  return context->ResizeTensor(context, output, TfLiteIntArrayCopy(input->dims));
}

static TfLiteStatus Eval(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* input = tflite::GetInput(context, node, 0);
  TfLiteTensor* output = tflite::GetOutput(context, node, 0);
  for (int i = 0; i < tflite::NumElements(input); ++i) output->data.f[i] = 2 * input->data.f[i];
  return kTfLiteOk;
}

extern "C" void RegisterDouble(tflite::MutableOpResolver* resolver) {
  static TfLiteRegistration registration = {nullptr, nullptr, Prepare, Eval};
  resolver->AddCustom("Double", &registration);
}
