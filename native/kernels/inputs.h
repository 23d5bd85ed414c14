// Quantizes the inputs of a product to bytes.
#pragma once

#include "formats.h"

namespace ds4 {
namespace {

// A step of one column, laid out as `Weights` is. An input is `scale` * byte.
struct Inputs {
  Ints bytes[4];
  Floats scale;
  // What the weights' offset takes away: a sum to multiply by their minimum, or an integer for their bias.
  Ints offset;
};

DS4_INLINE Ints SwapNeighbours(Ints ints) {
  return ShuffleBytes(ints, ((CountFrom(0) & 3) ^ 1) * 0x04040404 + 0x03020100);
}

// Inputs share a scale wherever the format's weights do.
template <typename Format>
DS4_INLINE Inputs Quantize(const float* from) {
  // After this, values[i] holds input i of each group.
  Floats values[16], largest = Splat(1e-30f);
  DS4_UNROLL
  for (int quarter = 0; quarter < 4; quarter++) {
    Ints groups[4];
    DS4_UNROLL
    for (int i = 0; i < 4; i++)
      groups[i] = LoadLanes([=](int lane) { return from + 64 * lane + 16 * i + 4 * quarter; });
    Transpose(groups);
    DS4_UNROLL
    for (int i = 0; i < 4; i++) {
      values[4 * quarter + i] = Floats(groups[i]);
      largest = Max(largest, Floats(groups[i] & 0x7fffffff));
    }
  }

  if (Format::kGroupsInScale == 2) largest = Max(largest, Floats(SwapNeighbours(Ints(largest))));
  const Floats scale = largest * (1.0f / 127), inverse = 127 / largest;
  Ints bytes[] = {Ints{}, Ints{}, Ints{}, Ints{}}, sum{};
  DS4_UNROLL
  for (int i = 0; i < 16; i++) {
    const Ints rounded = Ints(MulAdd(values[i], inverse, Splat(kRoundingBias))) - Ints(Splat(kRoundingBias));
    bytes[Format::kIsStrided ? i % 4 : i / 4] |= (rounded & 0xff) << 8 * (Format::kIsStrided ? i / 4 : i % 4);
    sum += rounded;
  }
  // The first of the groups that share a scale holds the offset for both.
  if (Format::kGroupsInScale == 2) sum = (sum + SwapNeighbours(sum)) & ((CountFrom(0) & 1) - 1);
  const Ints offset = Format::kHasMinimum ? Ints(ToFloats(-sum) * scale) : sum * -Format::kBias;
  return {{bytes[0], bytes[1], bytes[2], bytes[3]}, scale, offset};
}

}  // namespace
}  // namespace ds4
