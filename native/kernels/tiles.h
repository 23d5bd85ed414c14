// Multiplies rows of quantized weights by columns of inputs, in 8-bit integers.
#pragma once

#include "inputs.h"

namespace ds4 {
namespace {

struct Column {
  const Inputs* inputs;
  float* results;
};

// Rows `first` up to `end` of a matrix, whose rows follow one another in memory.
struct Rows {
  template <typename Format>
  DS4_INLINE const uint8_t* Block(int64_t row, int64_t block) const {
    return matrix + (row * blocks + block) * Format::kBlockBytes;
  }

  const uint8_t* matrix;
  int64_t blocks;
  int64_t first;
  int64_t end;
};

// The CPU's own prefetcher stops at the end of each page, and does not run far enough ahead.
template <typename Format, int kLocality>
DS4_INLINE void PrefetchBlock(const uint8_t* block) {
  DS4_UNROLL
  for (size_t line = 0; line < Format::kBlockBytes; line += kCacheLine)
    __builtin_prefetch(block + line, 0, kLocality);
}

// A product of weights and inputs is the dot product of their bytes, begun at `Start`, and scaled by
// `AddScaled`.
template <typename Format>
DS4_INLINE Ints Start(Ints offset) {
  return Format::kBias ? offset : Ints{};
}

template <typename Format>
DS4_INLINE Floats AddScaled(Floats sum, Ints dot, const Weights& weights, Floats input_scale, Ints offset) {
  if constexpr (Format::kHasMinimum) sum = MulAdd(weights.minimum, Floats(offset), sum);
  return MulAdd(ToFloats(dot), weights.scale * input_scale, sum);
}

// With a few columns, reading the weights takes most of the time. They are unpacked in registers, row by row.
// No pass that verifies a draft has more, so a token's result does not depend on the tokens drafted after it.
constexpr int kFewColumns = 8;
constexpr int kPrefetchBytes = 2048;

template <typename Format, int kColumns>
DS4_NOINLINE void MultiplyRows(const Rows& rows, const Column* columns) {
  const uint8_t* block = rows.Block<Format>(rows.first, 0);
  for (int64_t row = rows.first; row < rows.end; row++) {
    Floats sums[kColumns + 3] = {};
    for (int64_t step = 0; step < rows.blocks * kStepsInBlock;
         step += kStepsInBlock, block += Format::kBlockBytes) {
      PrefetchBlock<Format, 3>(block + kPrefetchBytes);
      DS4_UNROLL
      for (int part = 0; part < kStepsInBlock; part++) {
        const Weights weights = Format::Unpack(block, part * kLanes);
        DS4_UNROLL
        for (int column = 0; column < kColumns; column++) {
          const Inputs& inputs = columns[column].inputs[step + part];
          const Ints dot =
              DotBytes<Format::kHighest>(Start<Format>(inputs.offset), weights.bytes, inputs.bytes);
          sums[column] = AddScaled<Format>(sums[column], dot, weights, inputs.scale, inputs.offset);
        }
      }
    }
    DS4_UNROLL
    for (int first = 0; first < kColumns; first += 4) {
      const FourFloats four = Sums(sums[first], sums[first + 1], sums[first + 2], sums[first + 3]);
      DS4_UNROLL
      for (int i = 0; i < 4; i++) {
        if (first + i < kColumns) columns[first + i].results[row] = four[i];
      }
    }
  }
}

// With many columns, the weights are unpacked once into a panel, and transposed. There an element of a vector
// stands for a row, and each `Weights` is one group of `kWidth` rows. The inputs are then the same for all
// elements, so few of them are loaded. A tile is as large as the registers allow.
constexpr int kTileVectors = 2;
constexpr int kTileRows = kTileVectors * kWidth;
constexpr int kTileColumns = kRegisters == 32 ? 6 : 3;
constexpr int kGroupsInBlock = 16;

// Blocks `first` up to `end` of a tile's rows.
struct Panel {
  Weights* groups;
  int64_t row;
  int64_t first;
  int64_t end;
};

template <typename Field>
DS4_INLINE void TransposeField(Weights* rows, Weights* groups, int stride, Field field) {
  Ints vectors[kWidth];
  DS4_UNROLL
  for (int i = 0; i < kWidth; i++) vectors[i] = Load<Ints>(field(rows[i]));
  TransposeWhole(vectors);
  DS4_UNROLL
  for (int i = 0; i < kWidth; i += stride) Store(field(groups[i * kTileVectors]), vectors[i]);
}

template <typename Format>
void UnpackPanel(const Rows& rows, const Panel& panel) {
  // As much of the next tile is fetched as is unpacked of this one.
  const uint8_t* ahead = rows.Block<Format>(panel.row + kTileRows, panel.first * kTileRows);
  for (int64_t block = panel.first; block < panel.end; block++) {
    for (int vector = 0; vector < kTileVectors; vector++) {
      Weights unpacked[kStepsInBlock][kWidth];
      for (int i = 0; i < kWidth; i++, ahead += Format::kBlockBytes) {
        PrefetchBlock<Format, 2>(ahead);
        DS4_UNROLL
        for (int part = 0; part < kStepsInBlock; part++)
          unpacked[part][i] =
              Format::Unpack(rows.Block<Format>(panel.row + vector * kWidth + i, block), part * kLanes);
      }
      for (int part = 0; part < kStepsInBlock; part++) {
        Weights* groups =
            panel.groups + ((block - panel.first) * kGroupsInBlock + part * kWidth) * kTileVectors + vector;
        for (int i = 0; i < 4; i++)
          TransposeField(unpacked[part], groups, 1, [i](Weights& weights) { return &weights.bytes[i]; });
        TransposeField(unpacked[part], groups, Format::kGroupsInScale,
                       [](Weights& weights) { return &weights.scale; });
        if constexpr (Format::kHasMinimum)
          TransposeField(unpacked[part], groups, Format::kGroupsInScale,
                         [](Weights& weights) { return &weights.minimum; });
      }
    }
  }
}

template <typename Format, int kColumns>
DS4_NOINLINE void MultiplyPanel(const Panel& panel, const Column* columns) {
  constexpr int kTile = kColumns * kTileVectors;
  const auto results = [&](int i) {
    return columns[i / kTileVectors].results + panel.row + i % kTileVectors * kWidth;
  };
  Floats sums[kTile];
  DS4_UNROLL
  for (int i = 0; i < kTile; i++) sums[i] = panel.first == 0 ? Floats{} : Load<Floats>(results(i));

  const Weights* weights = panel.groups;
  for (int64_t step = panel.first * kStepsInBlock; step < panel.end * kStepsInBlock; step++) {
    DS4_PRAGMA(GCC unroll 1)
    for (int group = 0; group < kWidth;
         group += Format::kGroupsInScale, weights += Format::kGroupsInScale * kTileVectors) {
      Ints dots[kTile];
      DS4_UNROLL
      for (int next = 0; next < Format::kGroupsInScale; next++) {
        DS4_UNROLL
        for (int i = 0; i < kTile; i++) {
          const Inputs& inputs = columns[i / kTileVectors].inputs[step];
          const Ints bytes[] = {
              SplatElement(inputs.bytes[0], group + next), SplatElement(inputs.bytes[1], group + next),
              SplatElement(inputs.bytes[2], group + next), SplatElement(inputs.bytes[3], group + next)};
          const Ints offset = SplatElement(inputs.offset, group);
          dots[i] = DotBytes<Format::kHighest>(next == 0 ? Start<Format>(offset) : dots[i],
                                               weights[next * kTileVectors + i % kTileVectors].bytes, bytes);
          if (next + 1 == Format::kGroupsInScale)
            sums[i] = AddScaled<Format>(sums[i], dots[i], weights[i % kTileVectors],
                                        SplatElement(inputs.scale, group), offset);
        }
      }
    }
  }
  DS4_UNROLL
  for (int i = 0; i < kTile; i++) Store(results(i), sums[i]);
}

// Up to this many columns, a panel holds so few blocks that it stays in the first-level cache. With more, it
// is faster to read long stretches of each column, and the panel stays in the second.
constexpr int kSomeColumns = 48;
constexpr int kShortPanelBlocks = 2;
constexpr int kLongPanelBlocks = 16;

// `groups` must have room for a whole tile of rows. The rows begin at a multiple of `kTileRows`, so that the
// way in which a result is summed does not depend on how the rows are shared among threads.
template <typename Format>
void Multiply(Rows rows, const Column* columns, int64_t count, Weights* groups) {
  const int64_t blocks = count <= kSomeColumns ? kShortPanelBlocks : kLongPanelBlocks;
  for (; count > kFewColumns && rows.first + kTileRows <= rows.end; rows.first += kTileRows) {
    for (int64_t block = 0; block < rows.blocks; block += blocks) {
      const Panel panel{groups, rows.first, block, std::min(block + blocks, rows.blocks)};
      UnpackPanel<Format>(rows, panel);
      for (int64_t first = 0; first < count; first += kTileColumns) {
        WithConstant<kTileColumns>(count - first,
                                   [&](auto some) { MultiplyPanel<Format, some>(panel, columns + first); });
      }
    }
  }
  for (int64_t first = 0; first < count && rows.first < rows.end; first += kFewColumns) {
    WithConstant<kFewColumns>(count - first,
                              [&](auto few) { MultiplyRows<Format, few>(rows, columns + first); });
  }
}

}  // namespace
}  // namespace ds4
