// Unpacks ggml's quantized formats to bytes, one step at a time.
//
// A block is 256 weights, in 16 groups of 16. A step is as much of it as four vectors hold: 64 weights for
// each lane. Each 32-bit element of the vectors stands for one group, whose bytes are that element in all
// four. So four dot products and one multiplication by the scales serve a whole step.
#pragma once

#include "vectors.h"

namespace ds4 {
namespace {

constexpr int kBlockWeights = 256;
constexpr int kStepWeights = 64 * kLanes;
constexpr int kStepsInBlock = kBlockWeights / kStepWeights;

// A weight is `scale` * (byte - the format's `kBias`) - `minimum`.
struct Weights {
  Ints bytes[4];
  Floats scale;
  Floats minimum;
};

// A format has these constants, and a function `Unpack(block, first)`. That unpacks the step whose first lane
// holds the block's weights from 64 * `first` on.
template <int kBlockBytesOfFormat, int kHighestByte, int kBiasOfBytes>
struct Format {
  static constexpr int kBlockBytes = kBlockBytesOfFormat;
  static constexpr int kHighest = kHighestByte;
  static constexpr int kBias = kBiasOfBytes;
  static constexpr bool kHasMinimum = false;
  // How many groups in a row have the same scale.
  static constexpr int kGroupsInScale = 2;
  // Whether vector i holds a group's weights i, i + 4, i + 8 and i + 12, rather than 4 * i to 4 * i + 3.
  static constexpr bool kIsStrided = false;
};

// For weights that take a byte's whole signed range.
template <int kBlockBytes>
using SignedFormat =
    Format<kBlockBytes, kPrefersUnsignedBytes ? 255 : kSigned, kPrefersUnsignedBytes ? 128 : 0>;

DS4_INLINE Ints FromSigned(Ints bytes) { return kPrefersUnsignedBytes ? bytes ^ int32_t(0x80808080) : bytes; }

// Takes the same `kCount` bits of every byte. The shift is a number, or a vector of them.
template <int kCount, typename Shift>
DS4_INLINE Ints Bits(Ints bytes, Shift shift) {
  return (bytes >> shift) & (((1 << kCount) - 1) * 0x01010101);
}

// Loads 16 bytes for each lane. They are `stride` apart, and each run of `kShared` lanes has the same.
template <int kShared = 1>
DS4_INLINE Ints LoadStrided(const uint8_t* start, int stride, int first) {
  return LoadLanes([=](int lane) { return start + (first + lane) / kShared * stride; });
}

// The number of each element's group within the block, and of its lane.
DS4_INLINE Ints Groups(int first) { return CountFrom(4 * first); }
DS4_INLINE Ints Lanes(int first) { return Groups(first) >> 2; }

// Widens, for each element, the byte of its lane that `index` names.
DS4_INLINE Ints PickByte(Ints bytes, Ints index) { return ShuffleBytes(bytes, index | int32_t(0x80808000)); }

DS4_INLINE Floats LoadScale(const uint8_t* half) {
  using HalfWords = uint16_t __attribute__((vector_size(sizeof(Halves))));
  return Widen(Halves(HalfWords{} + Load<uint16_t>(half)));
}

// From here on, vector i of a lane is filled with the lane's group i, and this moves each group to an
// element.
DS4_INLINE Weights FromGroups(Ints a, Ints b, Ints c, Ints d, Floats scale, Floats minimum = Floats{}) {
  Ints bytes[] = {a, b, c, d};
  Transpose(bytes);
  return {{bytes[0], bytes[1], bytes[2], bytes[3]}, scale, minimum};
}

// Eight times: a scale, and 32 bytes.
struct Q8_0 : SignedFormat<8 * sizeof(block_q8_0)> {
  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    Halves scales{};
    DS4_UNROLL
    for (int lane = 0; lane < kLanes; lane++) {
      const uint8_t* pair = block + 68 * (first + lane);
      scales[lane] = (Load<uint16_t>(pair) | uint64_t{Load<uint16_t>(pair + 34)} << 32) * 0x10001;
    }
    return FromGroups(FromSigned(LoadStrided(block + 2, 68, first)),
                      FromSigned(LoadStrided(block + 18, 68, first)),
                      FromSigned(LoadStrided(block + 36, 68, first)),
                      FromSigned(LoadStrided(block + 52, 68, first)), Widen(scales));
  }
};

// A nibble of scale and one of minimum for each group, 64 bytes of four weights each, and the two units.
struct Q2_K : Format<sizeof(block_q2_K), 3, 0> {
  static constexpr bool kHasMinimum = true;
  static constexpr int kGroupsInScale = 1;

  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    const Ints shift = (Lanes(first) & 1) * 4;
    const Ints even = LoadStrided<2>(block + 16, 32, first) >> shift;
    const Ints odd = LoadStrided<2>(block + 32, 32, first) >> shift;
    const Ints nibbles = PickByte(LoadRepeated(block), Groups(first));
    return FromGroups(Bits<2>(even, 0), Bits<2>(odd, 0), Bits<2>(even, 2), Bits<2>(odd, 2),
                      ToFloats(nibbles & 15) * LoadScale(block + 80),
                      ToFloats(nibbles >> 4) * LoadScale(block + 82));
  }
};

// Q4_K and Q5_K: two units, six bits of scale and six of minimum for each 32 weights, Q5_K's fifth bits, and
// 128 bytes of two weights each.
template <int kBits>
struct Q45_K : Format<kBits == 4 ? sizeof(block_q4_K) : sizeof(block_q5_K), (1 << kBits) - 1, 0> {
  static constexpr bool kHasMinimum = true;

  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    const uint8_t* nibbles = block + (kBits == 4 ? 16 : 48);
    const Ints even = LoadStrided(nibbles, 32, first), odd = LoadStrided(nibbles + 16, 32, first);
    Ints groups[] = {Bits<4>(even, 0), Bits<4>(odd, 0), Bits<4>(even, 4), Bits<4>(odd, 4)};
    if constexpr (kBits == 5) {
      DS4_UNROLL
      for (int i = 0; i < 4; i++)
        groups[i] |= Bits<1>(LoadRepeated(block + 16 + i % 2 * 16), 2 * Lanes(first) + i / 2) << 4;
    }

    // The first four scales are whole in bytes 4 to 7. The others have their top bits there, and the rest in
    // the low nibbles of bytes 12 to 15. The minimums have bytes 8 to 11, and the high nibbles.
    const Ints header = LoadRepeated(block), pair = Groups(first) >> 1;
    const Ints scale = PickByte(header, 4 + (pair & 3)), minimum = PickByte(header, 8 + (pair & 3));
    const Ints rest = PickByte(header, 12 + (pair & 3));
    return FromGroups(
        groups[0], groups[1], groups[2], groups[3],
        ToFloats(pair < 4 ? scale & 63 : (scale >> 2 & 48) | (rest & 15)) * LoadScale(block),
        ToFloats(pair < 4 ? minimum & 63 : (minimum >> 2 & 48) | rest >> 4) * LoadScale(block + 2));
  }
};

// 128 bytes with the low four bits of two weights, 64 with the top two of four, a signed scale for each
// group, and the unit.
struct Q6_K : Format<sizeof(block_q6_K), 63, 32> {
  static constexpr int kGroupsInScale = 1;

  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    const Ints shift = (Lanes(first) & 1) * 4;
    Ints groups[4];
    DS4_UNROLL
    for (int i = 0; i < 4; i++) {
      groups[i] = Bits<4>(LoadStrided<2>(block + 16 * i, 64, first), shift) |
                  Bits<2>(LoadStrided<2>(block + 128 + i % 2 * 16, 32, first), shift + i / 2 * 2) << 4;
    }
    const Ints scale = PickByte(LoadRepeated(block + 192), Groups(first)) << 24 >> 24;
    return FromGroups(groups[0], groups[1], groups[2], groups[3], ToFloats(scale) * LoadScale(block + 208));
  }
};

// IQ4_XS and MXFP4 store 32 weights as 16 bytes of indices into a table: first the low nibbles, then the
// high.
DS4_INLINE Weights FromNibbles(Ints table, Ints left, Ints right, Floats scale) {
  return FromGroups(ShuffleBytes(table, Bits<4>(left, 0)), ShuffleBytes(table, Bits<4>(left, 4)),
                    ShuffleBytes(table, Bits<4>(right, 0)), ShuffleBytes(table, Bits<4>(right, 4)), scale);
}

// The unit, the top two and the low four bits of a scale for each 32 weights, and the nibbles.
struct IQ4_XS : SignedFormat<sizeof(block_iq4_xs)> {
  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    const Ints pair = Groups(first) >> 1;
    const Ints scale = (Load<int32_t>(block + 4) >> 4 * pair & 15) |
                       (int32_t{Load<uint16_t>(block + 2)} >> 2 * pair & 3) << 4;
    return FromNibbles(FromSigned(LoadRepeated(kvalues_iq4nl)), LoadStrided(block + 8, 32, first),
                       LoadStrided(block + 24, 32, first), ToFloats(scale - 32) * LoadScale(block));
  }
};

// Eight times: an exponent, and the nibbles.
struct MXFP4 : Format<8 * sizeof(block_mxfp4), 24, 12> {
  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    using Bytes = int8_t __attribute__((vector_size(sizeof(Ints))));
    const Ints table = Ints(Bytes(LoadRepeated(kvalues_mxfp4)) + int8_t{kBias});
    const Ints exponent = (Groups(first) & 2) == 0 ? PickByte(LoadStrided(block, 34, first), Ints{})
                                                   : PickByte(LoadStrided(block + 17, 34, first), Ints{});
    // The table holds twice the values, to make them integers.
    return FromNibbles(table, LoadStrided(block + 1, 34, first), LoadStrided(block + 18, 34, first),
                       Floats(exponent << 23) * 0.5f);
  }
};

// The unit, and then for each 32 weights: four grid indices, four times seven signs, and a nibble of scale.
struct IQ2_XXS : Format<sizeof(block_iq2_xxs), 86, 43> {
  static constexpr bool kIsStrided = true;

  static DS4_INLINE Weights Unpack(const uint8_t* block, int first) {
    const uint8_t* packed = block + 2 + 16 * first;
    const Ints magnitudes = LookUp(kCompactIq2Grid.data(), packed), groups = Groups(first);
    const Ints tail = ShuffleBytes(Load<Ints>(packed), (groups & 2) * 0x04040404 + 0x07060504);
    const Ints sevens = tail >> 14 * (groups & 1);
    // Each byte gets the signs of its four weights. Every eighth sign makes the number of negative ones even.
    const Ints pairs = (sevens & 0x7f) | (sevens << 9 & 0x7f0000);
    Ints signs = Bits<4>(pairs | pairs << 4, 0);
    static constexpr uint8_t kParities[] = {0, 8, 8, 0, 8, 0, 0, 8, 8, 0, 0, 8, 0, 8, 8, 0};
    signs |= ShuffleBytes(LoadRepeated(kParities), (signs ^ signs << 8) & 0x0f000f00);

    static constexpr uint8_t kValues[16] = {43 + 8, 43 + 25, 43 + 43, 0, 43 - 8, 43 - 25, 43 - 43};
    const auto values = [&](int i) {
      return ShuffleBytes(LoadRepeated(kValues), Bits<2>(magnitudes, 2 * i) | (signs << 2 >> i & 0x04040404));
    };
    return {{values(0), values(1), values(2), values(3)},
            ToFloats((tail >> 27 & 30) | 1) * (LoadScale(block) * 0.125f),
            Floats{}};
  }
};

}  // namespace
}  // namespace ds4
