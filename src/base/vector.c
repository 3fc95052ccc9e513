#include "base/vector.h"

bool vector_avx2;

#ifdef __x86_64__
__attribute__((constructor)) static void detect_avx2(void)
{
    __builtin_cpu_init();
    vector_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && !getenv("BERTH_NO_AVX2");
}
#endif
