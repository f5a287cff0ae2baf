#include <stdio.h>

#ifdef __AVX__
#error "a tool for the build machine was given the target's flags"
#endif

int main(void) { return puts("static const float WEIGHTS[] = {1, 2, 3};") < 0; }
