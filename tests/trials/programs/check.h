// Each program counts its wrong values, names the first of each check, and says when it has ended.
#include <cstdio>
#include <cstring>

static int wrong = 0;

static void Check(const char* what, long index, double found, double expected) {
  static char last[80];
  if (found == expected) return;
  if (std::strncmp(last, what, sizeof(last) - 1) != 0) {
    std::printf("error: %s gives %g at %ld, and not %g\n", what, found, index, expected);
    std::strncpy(last, what, sizeof(last) - 1);
  }
  ++wrong;
}

static int Finish() {
  std::printf("finished with %d wrong\n", wrong);
  return wrong != 0;
}
