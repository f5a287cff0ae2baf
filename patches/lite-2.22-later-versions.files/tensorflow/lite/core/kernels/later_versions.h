// The versions of operators that TensorFlow has at 9edd58f8. Each only admits
// another type or rank, so a kernel that lacks that type, such as float8, says so.

#ifndef TENSORFLOW_LITE_CORE_KERNELS_LATER_VERSIONS_H_
#define TENSORFLOW_LITE_CORE_KERNELS_LATER_VERSIONS_H_

#include <utility>

#include "tensorflow/lite/mutable_op_resolver.h"

namespace tflite {

inline void AddLaterVersions(MutableOpResolver& resolver) {
  constexpr std::pair<BuiltinOperator, int> kLatest[] = {
      {BuiltinOperator_ADD, 6},           {BuiltinOperator_BROADCAST_TO, 4},
      {BuiltinOperator_CAST, 9},          {BuiltinOperator_CONCATENATION, 7},
      {BuiltinOperator_COS, 2},           {BuiltinOperator_DEQUANTIZE, 9},
      {BuiltinOperator_FILL, 5},          {BuiltinOperator_DYNAMIC_UPDATE_SLICE, 6},
      {BuiltinOperator_GATHER, 8},        {BuiltinOperator_GATHER_ND, 6},
      {BuiltinOperator_GELU, 3},          {BuiltinOperator_MUL, 8},
      {BuiltinOperator_PACK, 5},          {BuiltinOperator_PAD, 6},
      {BuiltinOperator_PADV2, 6},         {BuiltinOperator_REVERSE_V2, 4},
      {BuiltinOperator_SIN, 2},           {BuiltinOperator_SLICE, 8},
      {BuiltinOperator_SOFTMAX, 4},       {BuiltinOperator_SPLIT, 5},
      {BuiltinOperator_SPLIT_V, 3},       {BuiltinOperator_TRANSPOSE, 9},
      {BuiltinOperator_UNPACK, 6},
  };
  for (const auto& [op, latest] : kLatest) {
    int had = latest;
    while (had > 0 && !resolver.FindOp(op, had)) --had;
    if (had > 0) resolver.AddBuiltin(op, resolver.FindOp(op, had), had + 1, latest);
  }
}

}  // namespace tflite

#endif  // TENSORFLOW_LITE_CORE_KERNELS_LATER_VERSIONS_H_
