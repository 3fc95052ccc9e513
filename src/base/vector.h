/* vector.h: loops compiled twice, for any processor and for AVX2, and chosen at run time. Results are identical. */
#pragma once
#include <string.h>

#include "base/alloc.h"

/* On where the processor has AVX2, unless $BERTH_NO_AVX2 is set. Tests turn it off to compare the two. */
extern bool vector_avx2;

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Starts the definition of `static void name parameters`; `arguments` repeats the parameters' names. */
#ifdef __x86_64__
#define VECTORISED(name, parameters, arguments)                                        \
    static ALWAYS_INLINE void name##_body parameters;                                  \
    __attribute__((target("avx2,popcnt,bmi,bmi2"))) static void name##_avx2 parameters \
    {                                                                                  \
        name##_body arguments;                                                         \
    }                                                                                  \
    static void name parameters                                                        \
    {                                                                                  \
        vector_avx2 ? name##_avx2 arguments : name##_body arguments;                   \
    }                                                                                  \
    static ALWAYS_INLINE void name##_body parameters
#else
#define VECTORISED(name, parameters, arguments) static void name parameters
#endif

/* AVX2 cannot divide integers. For a and b below this, truncating 100.0 * a / b gives the integer quotient. */
#define VECTOR_EXACT_BELOW (INT64_C(1) << 46)

/* Converts a number in [0, 2^52), for which AVX2 has no instruction, by making it the mantissa of 2^52. */
static ALWAYS_INLINE double vector_double(int64_t number)
{
    uint64_t bits = (uint64_t)number | UINT64_C(0x4330000000000000);
    double shifted;
    memcpy(&shifted, &bits, sizeof(shifted));
    return shifted - 0x1p52;
}

/* The reverse, for a whole number in that range. */
static ALWAYS_INLINE int64_t vector_integer(double number)
{
    double shifted = number + 0x1p52;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof(bits));
    return (int64_t)(bits & ((UINT64_C(1) << 52) - 1));
}
