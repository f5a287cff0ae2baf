// Loads a library as Python loads a module, and calls its Main.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** arguments) {
  void* library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  if (library) return ((int (*)(void))dlsym(library, "Main"))();
  printf("error: %s\n", dlerror());
  return 1;
}
