#include "src/x86/sliding.h"

// It is the only one that has been timed on such a CPU.
void xnn_use_sliding_f32_avx512(xnn_dwconv_config* config) { Use<F32<16, 9>>(config); }
