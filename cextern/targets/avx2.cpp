#if defined(__x86_64__)
#define IFUML_TARGET avx2
#define IFUML_VECTOR_BYTES 32
#define IFUML_FEATURES "avx2,fma"
#include "compile_kernels.hpp"
#endif
