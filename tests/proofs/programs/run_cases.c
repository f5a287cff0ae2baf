// Runs models from standard input, each without XNNPACK and with it, and prints their outputs.
// A model and each tensor are a size and then bytes. A refusal is the size -1.

#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static void* next(int* size) {
  if (!fread(size, sizeof *size, 1, stdin)) exit(0);
  void* bytes = aligned_alloc(16, *size + 64);
  fread(bytes, 1, *size, stdin);
  return bytes;
}

int main(void) {
  for (int size, with_xnnpack = 0;; with_xnnpack = !with_xnnpack) {
    void* model = next(&size);
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreter* plain = TfLiteInterpreterCreate(TfLiteModelCreate(model, size), options);
    if (with_xnnpack) {
      TfLiteXNNPackDelegateOptions defaults = TfLiteXNNPackDelegateOptionsDefault();
      TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&defaults);
      if (!delegate) return 1;
      TfLiteInterpreterOptionsAddDelegate(options, delegate);
    }
    TfLiteInterpreter* it = TfLiteInterpreterCreate(TfLiteModelCreate(model, size), options);
    int runs = it && !TfLiteInterpreterAllocateTensors(it);
    for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(plain); i++) {
      void* values = next(&size);
      if (runs) TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(it, i), values, size);
    }
    runs = runs && !TfLiteInterpreterInvoke(it);
    size = runs ? (int)TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(it, 0)) : -1;
    fwrite(&size, sizeof size, 1, stdout);
    if (size > 0) fwrite(TfLiteTensorData(TfLiteInterpreterGetOutputTensor(it, 0)), 1, size, stdout);
  }
}
