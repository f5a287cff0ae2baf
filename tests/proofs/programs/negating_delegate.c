// An external delegate on the opaque API. It takes a whole model, and negates its input.

#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/external/external_delegate_interface.h"

static TfLiteStatus invoke(void* data, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const float* from = TfLiteOpaqueTensorData(input);
  float* to = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
  for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(input) / sizeof(float); i++) to[i] = -from[i];
  return kTfLiteOk;
}

static TfLiteStatus prepare(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* self, void* data) {
  TfLiteIntArray* plan;
  TfLiteOpaqueContextGetExecutionPlan(context, &plan);
  TfLiteOperator* negate = TfLiteOperatorCreate(kTfLiteBuiltinDelegate, "negate", 1, NULL);
  TfLiteOperatorSetInvokeWithData(negate, invoke);
  return TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(context, negate, plan, self);
}

TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                              size_t count, void (*report)(const char*)) {
  TfLiteOpaqueDelegateBuilder builder = {.Prepare = prepare};
  return (TfLiteDelegate*)TfLiteOpaqueDelegateCreate(&builder);
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  TfLiteOpaqueDelegateDelete((TfLiteOpaqueDelegate*)delegate);
}
