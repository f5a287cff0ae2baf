#include "src/x86/sliding.h"

void xnn_use_sliding_f32_avx2(xnn_dwconv_config* configs) { Use<F32<8, 9>, F32<8, 25>>(configs); }
void xnn_use_sliding_qs8_avx2(xnn_dwconv_config* configs) { Use<Qs8<8, 9>, Qs8<8, 25>>(configs); }
