// The kernels for any processor: SSE2 on x86-64, NEON on Arm.
#define IFUML_TARGET baseline
#define IFUML_VECTOR_BYTES 16
#include "compile_kernels.hpp"
