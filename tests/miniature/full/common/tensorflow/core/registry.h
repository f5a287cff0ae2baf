#pragma once

// Kernels register themselves as the library loads.
using Kernel = double (*)(double);
bool Register(const char* name, Kernel kernel);
const char* KernelName(int index);
Kernel FindKernel(const char* name);
