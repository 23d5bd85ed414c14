// The vector layer. A vector is one, two or four lanes of 16 bytes, and has the compiler's own operators. An
// instruction set defines `kLanes` and `kRegisters`, includes this, and implements the functions declared
// here.
#pragma once

#include "target.h"

namespace ds4 {
namespace {

constexpr int kWidth = 4 * kLanes;
using Ints = int32_t __attribute__((vector_size(16 * kLanes)));
using Floats = float __attribute__((vector_size(16 * kLanes)));
// `kWidth` half-precision floats. Each element holds the four of one lane.
using Halves = uint64_t __attribute__((vector_size(8 * kLanes)));
using FourFloats = float __attribute__((vector_size(16)));

// Fills each lane with the 16 bytes at `address(lane)`.
template <typename Address>
DS4_INLINE Ints LoadLanes(Address address);
// Fills every lane with the same 16 bytes.
DS4_INLINE Ints LoadRepeated(const void* address);
// Within each lane, picks the bytes of `table` that `indices` name. An index of 0x80 gives 0.
DS4_INLINE Ints ShuffleBytes(Ints table, Ints indices);
// Looks up 16-bit entries in a table of 256. The indices are bytes: the first four of every eight at
// `indices`.
DS4_INLINE Ints LookUp(const uint16_t* table, const uint8_t* indices);
// Within each lane, transposes the four vectors as a matrix of four by four.
DS4_INLINE void Transpose(Ints (&rows)[4]);
// Transposes the vectors as a matrix of lanes.
DS4_INLINE void TransposeLanes(Ints (&rows)[kLanes]);
// Adds to each element of `start` the 16 products of its bytes in `weights` and `inputs`. Inputs are between
// -127 and 127. Weights are between 0 and `kHighest`, or are signed if that is `kSigned`.
constexpr int kSigned = -1;
template <int kHighest>
DS4_INLINE Ints DotBytes(Ints start, const Ints (&weights)[4], const Ints (&inputs)[4]);
// Computes a * b + c with one rounding.
DS4_INLINE Floats MulAdd(Floats a, Floats b, Floats c);
DS4_INLINE Floats Widen(Halves halves);
DS4_INLINE FourFloats AddLanes(Floats floats);

template <typename Value>
DS4_INLINE Value Load(const void* address) {
  Value value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename Value>
DS4_INLINE void Store(void* address, Value value) {
  std::memcpy(address, &value, sizeof value);
}

// Subtracting zero changes no value, not even -0, so this compiles to a plain broadcast.
DS4_INLINE Floats Splat(float value) { return value - Floats{}; }
// Fills a vector with one element of another, which is in memory.
template <typename Vector>
DS4_INLINE Vector SplatElement(const Vector& vector, int index) {
  return Vector(Ints{} + Load<int32_t>(reinterpret_cast<const int32_t*>(&vector) + index));
}
DS4_INLINE Floats Max(Floats a, Floats b) { return a > b ? a : b; }
DS4_INLINE Floats ToFloats(Ints ints) { return __builtin_convertvector(ints, Floats); }
DS4_INLINE Floats LoadHalves(const void* address) { return Widen(Load<Halves>(address)); }
DS4_INLINE float HalfToFloat(uint16_t half) { return Widen(Halves{half})[0]; }

// Returns the vector `first`, `first` + 1, and so on.
DS4_INLINE Ints CountFrom(int first) {
  static constexpr int32_t kCounts[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Load<Ints>(kCounts) + first;
}

// Transposes the vectors as a matrix of `kWidth` by `kWidth`.
DS4_INLINE void TransposeWhole(Ints (&rows)[kWidth]) {
  Ints blocks[kLanes][4];
  DS4_UNROLL
  for (int i = 0; i < kWidth; i++) blocks[i / 4][i % 4] = rows[i];
  DS4_UNROLL
  for (int block = 0; block < kLanes; block++) Transpose(blocks[block]);
  DS4_UNROLL
  for (int i = 0; i < 4; i++) {
    Ints lanes[kLanes];
    DS4_UNROLL
    for (int block = 0; block < kLanes; block++) lanes[block] = blocks[block][i];
    TransposeLanes(lanes);
    DS4_UNROLL
    for (int lane = 0; lane < kLanes; lane++) rows[4 * lane + i] = lanes[lane];
  }
}

// Returns the sum of each vector's elements. Summing four at once takes half the instructions.
DS4_INLINE FourFloats Sums(Floats a, Floats b, Floats c, Floats d) {
  Ints rows[] = {Ints(a), Ints(b), Ints(c), Ints(d)};
  Transpose(rows);
  return AddLanes((Floats(rows[0]) + Floats(rows[1])) + (Floats(rows[2]) + Floats(rows[3])));
}

DS4_INLINE float Sum(Floats floats) {
  const FourFloats four = AddLanes(floats);
  return (four[0] + four[1]) + (four[2] + four[3]);
}

// Adding this to a small float rounds it to an integer, and leaves that integer in its low bits.
constexpr float kRoundingBias = 0x1.8p23f;

// Calls `body` with `count`, which is between 1 and `kMost`, as a compile-time constant.
template <int kMost, typename Body>
DS4_INLINE void WithConstant(int64_t count, Body body) {
  if constexpr (kMost > 1) {
    if (count < kMost) return WithConstant<kMost - 1>(count, body);
  }
  body(std::integral_constant<int, kMost>());
}

// Returns the address of a tensor's row.
template <typename Item>
DS4_INLINE Item* RowOf(const ggml_tensor& tensor, int64_t i1, int64_t i2 = 0, int64_t i3 = 0) {
  return reinterpret_cast<Item*>(static_cast<char*>(tensor.data) + i1 * tensor.nb[1] + i2 * tensor.nb[2] +
                                 i3 * tensor.nb[3]);
}

// Whether a tensor has this type, and rows that are contiguous and a whole number of vectors.
DS4_INLINE bool HasVectorRows(const ggml_tensor& tensor, ggml_type type) {
  return tensor.type == type && tensor.nb[0] == ggml_type_size(type) && tensor.ne[0] % kWidth == 0;
}

}  // namespace
}  // namespace ds4
