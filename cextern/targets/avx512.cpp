#if defined(__x86_64__)
#define IFUML_TARGET avx512
#define IFUML_VECTOR_BYTES 64
#define IFUML_FEATURES "avx2,fma,avx512f,avx512dq,avx512vl,avx512bw"
#include "compile_kernels.hpp"
#endif
