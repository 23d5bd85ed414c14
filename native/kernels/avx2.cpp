// The vector layer for AVX2.
#ifdef __x86_64__

#include <immintrin.h>

#include "target.h"

DS4_BEGIN_TARGET("avx2,fma,f16c")

constexpr int kLanes = 2;
constexpr int kRegisters = 16;
// Products are added in pairs of 16 bits, which two unsigned bytes of full range would overflow.
constexpr bool kPrefersUnsignedBytes = false;
#include "vectors.h"

namespace ds4 {
namespace {

template <typename Address>
Ints LoadLanes(Address address) {
  return Ints(_mm256_set_m128i(Load<__m128i>(address(1)), Load<__m128i>(address(0))));
}

Ints LoadRepeated(const void* address) { return Ints(_mm256_broadcastsi128_si256(Load<__m128i>(address))); }

Ints ShuffleBytes(Ints table, Ints indices) {
  return Ints(_mm256_shuffle_epi8(__m256i(table), __m256i(indices)));
}

// Plain loads, since the gather instruction is slower than they are on many CPUs.
Ints LookUp(const uint16_t* table, const uint8_t* indices) {
  const auto four = [=](const uint8_t* at) -> int64_t {
    return table[at[0]] | uint64_t{table[at[1]]} << 16 | uint64_t{table[at[2]]} << 32 |
           uint64_t{table[at[3]]} << 48;
  };
  return Ints(_mm256_setr_epi64x(four(indices), four(indices + 8), four(indices + 16), four(indices + 24)));
}

void Transpose(Ints (&rows)[4]) {
  const auto a = __m256i(rows[0]), b = __m256i(rows[1]), c = __m256i(rows[2]), d = __m256i(rows[3]);
  const __m256i low_ab = _mm256_unpacklo_epi32(a, b), high_ab = _mm256_unpackhi_epi32(a, b);
  const __m256i low_cd = _mm256_unpacklo_epi32(c, d), high_cd = _mm256_unpackhi_epi32(c, d);
  rows[0] = Ints(_mm256_unpacklo_epi64(low_ab, low_cd));
  rows[1] = Ints(_mm256_unpackhi_epi64(low_ab, low_cd));
  rows[2] = Ints(_mm256_unpacklo_epi64(high_ab, high_cd));
  rows[3] = Ints(_mm256_unpackhi_epi64(high_ab, high_cd));
}

void TransposeLanes(Ints (&rows)[kLanes]) {
  const auto a = __m256i(rows[0]), b = __m256i(rows[1]);
  rows[0] = Ints(_mm256_permute2x128_si256(a, b, 0x20));
  rows[1] = Ints(_mm256_permute2x128_si256(a, b, 0x31));
}

// Sums stay in 16 bits for as many vectors as cannot overflow them, which saves multiplications.
template <int kHighest>
Ints DotBytes(Ints start, const Ints (&weights)[4], const Ints (&inputs)[4]) {
  constexpr int kRun = kHighest == kSigned || kHighest > 64 ? 1 : kHighest > 32 ? 2 : 4;
  __m256i pairs{};
  DS4_UNROLL
  for (int i = 0; i < 4; i++) {
    const auto weight = __m256i(weights[i]), input = __m256i(inputs[i]);
    const __m256i products =
        kHighest == kSigned ? _mm256_maddubs_epi16(_mm256_abs_epi8(weight), _mm256_sign_epi8(input, weight))
                            : _mm256_maddubs_epi16(weight, input);
    pairs = i % kRun == 0 ? products : _mm256_add_epi16(pairs, products);
    if ((i + 1) % kRun == 0) start += Ints(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
  return start;
}

Floats MulAdd(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

Floats Widen(Halves halves) { return _mm256_cvtph_ps(__m128i(halves)); }

FourFloats AddLanes(Floats floats) {
  return _mm256_castps256_ps128(floats) + _mm256_extractf128_ps(floats, 1);
}

}  // namespace
}  // namespace ds4

#include "operations.h"

DS4_END_TARGET

const ds4::InstructionSet ds4::kAvx2{"AVX2", /*beats_repacking=*/true, FindKernel};

#endif
