#include <stdio.h>

int main(void) { return puts("static const float WEIGHTS[] = {1, 2, 3};") < 0; }
