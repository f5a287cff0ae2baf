// An add-on's operator. Strings cross into TensorFlow and back, which takes the same C++ ABI.
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

REGISTER_OP("TimesLength").Attr("word: string").Input("x: float").Output("y: float");

class TimesLength : public tensorflow::OpKernel {
 public:
  explicit TimesLength(tensorflow::OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("word", &word_));
  }

  void Compute(tensorflow::OpKernelContext* context) override {
    const tensorflow::Tensor& x = context->input(0);
    tensorflow::Tensor* y = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, x.shape(), &y));
    y->flat<float>() = x.flat<float>() * float(word_.size());
  }

 private:
  std::string word_;
};

REGISTER_KERNEL_BUILDER(Name("TimesLength").Device(tensorflow::DEVICE_CPU), TimesLength);
