// The vector layer for AVX-512 with VNNI.
#ifdef __x86_64__

// GCC 12 warns about the undefined vectors in its own intrinsics.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "target.h"

DS4_BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")

constexpr int kLanes = 4;
constexpr int kRegisters = 32;
// The instruction multiplies unsigned weights by signed inputs, and cannot overflow.
constexpr bool kPrefersUnsignedBytes = true;
#include "vectors.h"

namespace ds4 {
namespace {

template <typename Address>
Ints LoadLanes(Address address) {
  __m512i lanes = _mm512_castsi128_si512(Load<__m128i>(address(0)));
  DS4_UNROLL
  for (int lane = 1; lane < kLanes; lane++)
    lanes = _mm512_mask_broadcast_i32x4(lanes, 15 << 4 * lane, Load<__m128i>(address(lane)));
  return Ints(lanes);
}

Ints LoadRepeated(const void* address) { return Ints(_mm512_broadcast_i32x4(Load<__m128i>(address))); }

Ints ShuffleBytes(Ints table, Ints indices) {
  return Ints(_mm512_shuffle_epi8(__m512i(table), __m512i(indices)));
}

// One permutation looks up 64 entries, and the top two bits of an index choose among four of them.
Ints LookUp(const uint16_t* table, const uint8_t* bytes) {
  static constexpr uint8_t kWiden[] = {0, 0x80, 1, 0x80, 2,  0x80, 3,  0x80,
                                       8, 0x80, 9, 0x80, 10, 0x80, 11, 0x80};
  const Ints indices = ShuffleBytes(Load<Ints>(bytes), LoadRepeated(kWiden));
  __m512i quarters[4];
  DS4_UNROLL
  for (int i = 0; i < 4; i++)
    quarters[i] = _mm512_permutex2var_epi16(Load<__m512i>(table + 64 * i), __m512i(indices),
                                            Load<__m512i>(table + 64 * i + 32));
  const __mmask32 is_odd = _mm512_movepi16_mask(__m512i(indices << 9));
  return Ints(_mm512_mask_blend_epi16(_mm512_movepi16_mask(__m512i(indices << 8)),
                                      _mm512_mask_blend_epi16(is_odd, quarters[0], quarters[1]),
                                      _mm512_mask_blend_epi16(is_odd, quarters[2], quarters[3])));
}

void Transpose(Ints (&rows)[4]) {
  const auto a = __m512i(rows[0]), b = __m512i(rows[1]), c = __m512i(rows[2]), d = __m512i(rows[3]);
  const __m512i low_ab = _mm512_unpacklo_epi32(a, b), high_ab = _mm512_unpackhi_epi32(a, b);
  const __m512i low_cd = _mm512_unpacklo_epi32(c, d), high_cd = _mm512_unpackhi_epi32(c, d);
  rows[0] = Ints(_mm512_unpacklo_epi64(low_ab, low_cd));
  rows[1] = Ints(_mm512_unpackhi_epi64(low_ab, low_cd));
  rows[2] = Ints(_mm512_unpacklo_epi64(high_ab, high_cd));
  rows[3] = Ints(_mm512_unpackhi_epi64(high_ab, high_cd));
}

void TransposeLanes(Ints (&rows)[kLanes]) {
  const auto a = __m512i(rows[0]), b = __m512i(rows[1]), c = __m512i(rows[2]), d = __m512i(rows[3]);
  const __m512i low_ab = _mm512_shuffle_i32x4(a, b, 0x44), high_ab = _mm512_shuffle_i32x4(a, b, 0xee);
  const __m512i low_cd = _mm512_shuffle_i32x4(c, d, 0x44), high_cd = _mm512_shuffle_i32x4(c, d, 0xee);
  rows[0] = Ints(_mm512_shuffle_i32x4(low_ab, low_cd, 0x88));
  rows[1] = Ints(_mm512_shuffle_i32x4(low_ab, low_cd, 0xdd));
  rows[2] = Ints(_mm512_shuffle_i32x4(high_ab, high_cd, 0x88));
  rows[3] = Ints(_mm512_shuffle_i32x4(high_ab, high_cd, 0xdd));
}

template <int kHighest>
Ints DotBytes(Ints start, const Ints (&weights)[4], const Ints (&inputs)[4]) {
  static_assert(kHighest != kSigned);
  auto sum = __m512i(start);
  DS4_UNROLL
  for (int i = 0; i < 4; i++) sum = _mm512_dpbusd_epi32(sum, __m512i(weights[i]), __m512i(inputs[i]));
  return Ints(sum);
}

Floats MulAdd(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

Floats Widen(Halves halves) { return _mm512_cvtph_ps(__m256i(halves)); }

FourFloats AddLanes(Floats floats) {
  const __m256 pair = _mm512_castps512_ps256(floats) + _mm512_extractf32x8_ps(floats, 1);
  return _mm256_castps256_ps128(pair) + _mm256_extractf128_ps(pair, 1);
}

}  // namespace
}  // namespace ds4

#include "operations.h"

DS4_END_TARGET

const ds4::InstructionSet ds4::kAvx512{"AVX-512", /*beats_repacking=*/true, FindKernel};

#endif
