#include "tensorflow/core/registry.h"

#include <map>
#include <string>

static std::map<std::string, Kernel>& Kernels() {
  static std::map<std::string, Kernel> kernels;
  return kernels;
}

bool Register(const char* name, Kernel kernel) { return Kernels().emplace(name, kernel).second; }

const char* KernelName(int index) {
  for (const auto& each : Kernels()) {
    if (index-- == 0) return each.first.c_str();
  }
  return nullptr;
}

Kernel FindKernel(const char* name) { return Kernels().at(name); }
