// Runs a dense layer through the C API, with XNNPACK and without, and checks every answer.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#if __has_include("tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h")
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#define HAS_XNNPACK
#endif

enum { INPUTS = 24, OUTPUTS = 10, FULLY_CONNECTED = 9, SCHEMA_VERSION = 3 };

// The model is a FlatBuffer, written forwards in words. Each `at` is the word that is to refer
// to the new object. Fields are numbered as in schema.fbs, and those left at zero are absent.
static _Alignas(16) int32_t words[1024];
static int used;

static int refer(int at, int size) {
  words[at] = 4 * (used - at);
  used += size;
  return used - size + 1;
}

static int vector(int at, int count, const void* items, int bytes) {
  used += 3 - used % 4;
  int first = refer(at, 1 + bytes / 4);
  words[first - 1] = count;
  if (items) memcpy(words + first, items, bytes);
  return first;
}

static int table(int at, unsigned present) {
  uint16_t layout[8] = {sizeof layout, 4 * 7};
  for (int field = 0; field < 6; field++) layout[2 + field] = (present >> field & 1) * 4 * (field + 1);
  memcpy(words + used, layout, sizeof layout);
  used += sizeof layout / 4;
  int first = refer(at, 7);
  words[first - 1] = sizeof layout;
  return first;
}

#define NUMBERS(at, ...) \
  vector(at, sizeof((int32_t[]){__VA_ARGS__}) / 4, (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}))
#define TABLES(at, count) vector(at, count, NULL, 4 * count)

static void write_model(const float* weights) {
  used = 2;
  memcpy(words + 1, "TFL3", 4);
  int model = table(0, 0b10111), graph = table(TABLES(model + 2, 1), 0b1111);
  words[model] = SCHEMA_VERSION;
  words[table(TABLES(model + 1, 1), 0b1)] = FULLY_CONNECTED;

  int buffers = TABLES(model + 4, 2), bytes = 4 * OUTPUTS * INPUTS;
  table(buffers, 0);
  vector(table(buffers + 1, 0b1), bytes, weights, bytes);

  int tensors = TABLES(graph, 3), constant = table(tensors + 1, 0b101);
  NUMBERS(constant, OUTPUTS, INPUTS);
  words[constant + 2] = 1;
  NUMBERS(table(tensors, 0b1), 1, INPUTS);
  NUMBERS(table(tensors + 2, 0b1), 1, OUTPUTS);
  NUMBERS(graph + 1, 0);
  NUMBERS(graph + 2, 2);

  int operator = table(TABLES(graph + 3, 1), 0b110);
  NUMBERS(operator + 1, 0, 1, -1);
  NUMBERS(operator + 2, 2);
}

#define EXPECT(holds) \
  if (!(holds)) return printf("Not so: %s\n", #holds), 1

static int computes(TfLiteDelegate* delegate) {
  float weights[OUTPUTS * INPUTS], input[INPUTS], output[OUTPUTS];
  for (int i = 0; i < OUTPUTS * INPUTS; i++) weights[i] = i % 7 - 3;
  for (int i = 0; i < INPUTS; i++) input[i] = i % 5 + 0.5f;
  write_model(weights);

  FILE* file = fopen("model.tflite", "wb");
  EXPECT(file && fwrite(words, 4, used, file) && !fclose(file));
  TfLiteModel* model = TfLiteModelCreateFromFile("model.tflite");
  EXPECT(model);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  if (delegate) TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreter* it = TfLiteInterpreterCreate(model, options);
  EXPECT(it && TfLiteInterpreterAllocateTensors(it) == kTfLiteOk);
  EXPECT(!TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(it, 0), input, sizeof input));
  EXPECT(TfLiteInterpreterInvoke(it) == kTfLiteOk);
  EXPECT(!TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(it, 0), output, sizeof output));
  for (int row = 0; row < OUTPUTS; row++) {
    float sum = 0;  // Of halves, so it is exact in any order.
    for (int i = 0; i < INPUTS; i++) sum += weights[row * INPUTS + i] * input[i];
    EXPECT(output[row] == sum);
  }
  TfLiteInterpreterDelete(it);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return 0;
}

int main(void) {
  EXPECT(computes(NULL) == 0);
#ifdef HAS_XNNPACK
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.num_threads = 2;
  TfLiteDelegate* xnnpack = TfLiteXNNPackDelegateCreate(&options);
  EXPECT(xnnpack && computes(xnnpack) == 0);
  TfLiteXNNPackDelegateDelete(xnnpack);
#endif
  printf("TensorFlow Lite %s computes correctly.\n", TfLiteVersion());
}
