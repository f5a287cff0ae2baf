// Uses the parts of libstdc++ that are newer than a manylinux system's, mixed with the old ones.
// It is linked as a library that exports only Main, as TensorFlow's modules hide their symbols.
#include <future>
#include <memory>
#include <mutex>
#include <random>
#include <sstream>
#include <thread>

#include "check.h"
#ifdef _OPENMP
#include <omp.h>
#endif

extern "C" int Main() {
  std::stringstream text;
  text << 1.5 << ' ' << std::string("forty") << ' ' << 42;
  double number = 0;
  text >> number;
  Check("a stream", 0, number, 1.5);
  Check("its text", 0, text.str() == "1.5 forty 42", true);
  Check("the size of a string", 0, sizeof(std::string), STRING_SIZE);

  std::once_flag once;
  auto thrown = std::async(std::launch::async, [&] {
    thread_local std::string name(40, 'x');
    std::call_once(once, [&] { name.at(40); });
  });
  int caught = 0;
  try {
    thrown.wait_for(std::chrono::seconds(60));
    thrown.get();
  } catch (const std::out_of_range&) {
    caught = 1;
  }
  Check("an exception from a thread", 0, caught, 1);
  std::random_device device;
  Check("a random number", 0, std::uniform_int_distribution<int>(7, 7)(device), 7);
#ifdef _OPENMP
  int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
  sum += omp_get_thread_num() + 1;
  Check("OpenMP's threads", 0, sum, 6);
#endif
  return Finish();
}
