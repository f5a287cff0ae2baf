// Stands between a graph and its kernels, so that each node gives the right
// answer, or an error that names its operator and shapes.

#ifndef TENSORFLOW_LITE_CORE_SHAPE_GUARD_H_
#define TENSORFLOW_LITE_CORE_SHAPE_GUARD_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/core/shape_rules.h"

namespace tflite::shapes {

// These take the place of calls to a kernel's own `prepare` and `invoke`.
TfLiteStatus Prepare(TfLiteContext* context, TfLiteNode* node,
                     const TfLiteRegistration& registration);
TfLiteStatus Invoke(TfLiteContext* context, TfLiteNode* node,
                    const TfLiteRegistration& registration);

// May XNNPACK be asked to take this node? It overruns its arrays on high ranks.
bool SuitsXnnpack(TfLiteContext* context, const TfLiteNode& node,
                  const TfLiteRegistration& registration);

// The nodes that one XNNPACK runtime has taken over. Whenever its inputs are
// resized, their shapes are followed through the rules of those nodes.
class Partition {
 public:
  using Call = std::function<TfLiteStatus()>;

  void Record(TfLiteContext* context, const TfLiteDelegateParams& params);
  TfLiteStatus Prepare(TfLiteContext* context, const TfLiteNode& node,
                       const Call& reshape);

  bool runs() const { return runs_; }
  // What `invoke` returns if XNNPACK is not to run.
  TfLiteStatus Decline(TfLiteContext* context) const;

 private:
  struct Taken {
    TfLiteNode node;  // Copies, as the graph may move its own.
    TfLiteRegistration registration;
    std::vector<Shape> in;
    Shape out;
  };

  bool IsAsStored(const TfLiteContext& context) const;

  std::vector<Taken> nodes_;
  std::vector<std::pair<int, Shape>> stored_;  // The inputs that may have any size.
  std::vector<int> prepared_;  // The sizes for which XNNPACK is ready.
  bool runs_ = true;
  std::string refusal_;
};

}  // namespace tflite::shapes

#endif  // TENSORFLOW_LITE_CORE_SHAPE_GUARD_H_
