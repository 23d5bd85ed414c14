// The vector layer for NEON with the dot product instructions.
#ifdef __aarch64__

#include <arm_neon.h>

#include "target.h"

#ifdef __clang__
DS4_BEGIN_TARGET("dotprod")
#else
DS4_BEGIN_TARGET("arch=armv8.2-a+dotprod")
#endif

constexpr int kLanes = 1;
constexpr int kRegisters = 32;
// The instruction takes signed bytes on both sides.
constexpr bool kPrefersUnsignedBytes = false;
#include "vectors.h"

namespace ds4 {
namespace {

template <typename Address>
Ints LoadLanes(Address address) {
  return Load<Ints>(address(0));
}

Ints LoadRepeated(const void* address) { return Load<Ints>(address); }

Ints ShuffleBytes(Ints table, Ints indices) {
  return Ints(vqtbl1q_u8(uint8x16_t(table), uint8x16_t(indices)));
}

Ints LookUp(const uint16_t* table, const uint8_t* at) {
  return Ints(uint16x8_t{table[at[0]], table[at[1]], table[at[2]], table[at[3]], table[at[8]], table[at[9]],
                         table[at[10]], table[at[11]]});
}

void Transpose(Ints (&rows)[4]) {
  const auto a = int32x4_t(rows[0]), b = int32x4_t(rows[1]), c = int32x4_t(rows[2]), d = int32x4_t(rows[3]);
  const auto low_ab = int64x2_t(vzip1q_s32(a, b)), high_ab = int64x2_t(vzip2q_s32(a, b));
  const auto low_cd = int64x2_t(vzip1q_s32(c, d)), high_cd = int64x2_t(vzip2q_s32(c, d));
  rows[0] = Ints(vzip1q_s64(low_ab, low_cd));
  rows[1] = Ints(vzip2q_s64(low_ab, low_cd));
  rows[2] = Ints(vzip1q_s64(high_ab, high_cd));
  rows[3] = Ints(vzip2q_s64(high_ab, high_cd));
}

void TransposeLanes(Ints (&)[kLanes]) {}

template <int kHighest>
Ints DotBytes(Ints start, const Ints (&weights)[4], const Ints (&inputs)[4]) {
  static_assert(kHighest <= 127);
  auto sum = int32x4_t(start);
  DS4_UNROLL
  for (int i = 0; i < 4; i++) sum = vdotq_s32(sum, int8x16_t(weights[i]), int8x16_t(inputs[i]));
  return Ints(sum);
}

Floats MulAdd(Floats a, Floats b, Floats c) {
  return Floats(vfmaq_f32(float32x4_t(c), float32x4_t(a), float32x4_t(b)));
}

Floats Widen(Halves halves) { return Floats(vcvt_f32_f16(float16x4_t(halves))); }

FourFloats AddLanes(Floats floats) { return floats; }

}  // namespace
}  // namespace ds4

#include "operations.h"

DS4_END_TARGET

const ds4::InstructionSet ds4::kNeon{"NEON", /*beats_repacking=*/false, FindKernel};

#endif
