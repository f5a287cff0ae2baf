// Adds up the time that each kind of operator takes, for `tfwheels bench --profile`.

#ifndef TENSORFLOW_LITE_PYTHON_INTERPRETER_WRAPPER_OPERATOR_TIMES_H_
#define TENSORFLOW_LITE_PYTHON_INTERPRETER_WRAPPER_OPERATOR_TIMES_H_

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "tensorflow/lite/core/api/profiler.h"

namespace tflite {

class OperatorTimes : public Profiler {
 public:
  // By name. An operator such as WHILE does not count those that it runs.
  std::map<std::string, double> seconds;

  uint32_t BeginEvent(const char* name, EventType type, int64_t, int64_t) override {
    if (type != EventType::OPERATOR_INVOKE_EVENT) return 0;
    running_.push_back({&seconds[name], Clock::now()});
    return 1;
  }

  void EndEvent(uint32_t is_operator) override {
    if (!is_operator) return;
    const auto [total, start] = running_.back();
    running_.pop_back();
    Add(*total, std::chrono::duration<double>(Clock::now() - start).count());
  }

  // XNNPACK times its own operators, in whole microseconds.
  void AddEvent(const char* name, EventType type, uint64_t micros, int64_t, int64_t) override {
    if (type == EventType::DELEGATE_PROFILED_OPERATOR_INVOKE_EVENT) {
      Add(seconds[std::string("XNNPACK ") + name], micros * 1e-6);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Add(double& total, double elapsed) {
    total += elapsed;
    if (!running_.empty()) *running_.back().first -= elapsed;
  }

  std::vector<std::pair<double*, Clock::time_point>> running_;
};

}  // namespace tflite

#endif  // TENSORFLOW_LITE_PYTHON_INTERPRETER_WRAPPER_OPERATOR_TIMES_H_
