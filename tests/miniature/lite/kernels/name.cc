#include <string>

#include "kernels.h"

// Needs libstdc++, which must not raise the wheel's tag.
const char* kernels_name() {
  static std::string name = std::string(40, ' ').assign("plain");
  return name.c_str();
}
