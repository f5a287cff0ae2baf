// infer MODEL [DELEGATE] prints the model's first output for an input that starts with 0.5.

#include <stdio.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

int main(int count, char** arguments) {
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  if (count > 2) {
    TfLiteExternalDelegateOptions external = TfLiteExternalDelegateOptionsDefault(arguments[2]);
    TfLiteInterpreterOptionsAddDelegate(options, TfLiteExternalDelegateCreate(&external));
  } else {
    TfLiteXNNPackDelegateOptions xnnpack = TfLiteXNNPackDelegateOptionsDefault();
    xnnpack.num_threads = 2;
    TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(&xnnpack));
  }
  TfLiteInterpreter* it = TfLiteInterpreterCreate(TfLiteModelCreateFromFile(arguments[1]), options);
  if (!it || TfLiteInterpreterAllocateTensors(it)) return 1;
  *(float*)TfLiteTensorData(TfLiteInterpreterGetInputTensor(it, 0)) = 0.5f;
  if (TfLiteInterpreterInvoke(it)) return 1;
  printf("%.4f\n", *(float*)TfLiteTensorData(TfLiteInterpreterGetOutputTensor(it, 0)));
}
