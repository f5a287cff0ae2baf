#include "src/x86/sliding.h"

void xnn_use_sliding_f32_avx512(xnn_dwconv_config* configs) { Use<F32, 16>(configs); }
void xnn_use_sliding_qs8_avx512(xnn_dwconv_config* configs) { Use<Qs8, 16>(configs); }
