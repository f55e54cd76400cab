// Sums and products of a vector of Float16, with the same bits as Float16's own. They are written by hand because
// GCC 12 does not vectorise its conversions.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include <cmath>

#include "base/basics.hpp"
#include "generated/constants.hpp"

namespace chorus {

#ifdef __aarch64__

inline constexpr bool baseline_has_binary16_vectors = true;
inline constexpr Count binary16_vector_size = sizeof(float16x4_t);

template <OpKind op>
void combine_binary16_vectors(const std::byte* left, const std::byte* right, std::byte* result) {
    const float32x4_t a = vcvt_f32_f16(load<float16x4_t>(left));
    const float32x4_t b = vcvt_f32_f16(load<float16x4_t>(right));
    const float32x4_t wide = op == OpKind::sum ? a + b : a * b;
    store(result, vcvt_f16_f32(vbslq_f32(vceqq_f32(wide, wide), wide, vdupq_n_f32(NAN))));
}

#else

inline constexpr bool baseline_has_binary16_vectors = false;
inline constexpr Count binary16_vector_size = 16;

#ifdef __x86_64__
template <OpKind op>
[[gnu::target("avx2,f16c")]] void combine_binary16_vectors(const std::byte* left, const std::byte* right,
                                                           std::byte* result) {
    const __m256 a = _mm256_cvtph_ps(load<__m128i>(left));
    const __m256 b = _mm256_cvtph_ps(load<__m128i>(right));
    const __m256 wide = op == OpKind::sum ? a + b : a * b;
    const __m256 is_nan = _mm256_cmp_ps(wide, wide, _CMP_UNORD_Q);
    store(result, _mm256_cvtps_ph(_mm256_blendv_ps(wide, _mm256_set1_ps(NAN), is_nan), _MM_FROUND_CUR_DIRECTION));
}
#endif

#endif

}  // namespace chorus
