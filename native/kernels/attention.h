// Attention, and DeepSeek V4's indexer, which scores keys in the same way. All query heads that share a key
// head go through its cache together, and masked keys are never read. V4 has 64 such heads and masks most
// keys.
#pragma once

#include "vectors.h"

namespace ds4 {
namespace {

constexpr uint16_t kMaskedHalf = 0xfc00;  // Minus infinity.
// A tile is this many heads by four keys, or by four vectors of the values.
constexpr int kTileHeads = kRegisters / 8;

// The keys that one token may see. Both arrays are padded to whole vectors with a key that is masked.
struct VisibleKeys {
  VisibleKeys(ScratchLayout& layout, int64_t most, const Thread& thread)
      : capacity(DivideUp(most, kWidth) * kWidth),
        rows(layout.TakeForThread<int32_t>(capacity, thread.index, thread.count)),
        biases(layout.TakeForThread<uint16_t>(capacity, thread.index, thread.count)) {}

  void Find(const uint16_t* mask, int64_t size) {
    count = 0;
    for (int32_t row = 0; row < size; row++) {
      rows[count] = row;
      biases[count] = mask[row];
      count += mask[row] != kMaskedHalf;
    }
    padded = DivideUp(count, kWidth) * kWidth;
    for (int64_t i = count; i < padded; i++) {
      rows[i] = rows[0];
      biases[i] = kMaskedHalf;
    }
  }

  const int64_t capacity;
  int32_t* const rows;
  uint16_t* const biases;
  int64_t count = 0;
  int64_t padded = 0;
};

// Vectors that lie `stride` bytes apart: a token's queries by head, or a head's keys or values by position.
struct Strided {
  template <typename Item>
  DS4_INLINE const Item* At(int64_t index) const {
    return reinterpret_cast<const Item*>(start + index * stride);
  }

  const char* start;
  size_t stride;
};

// Writes a row of `visible.capacity` dot products for each head.
template <int kHeads>
void ScoreKeys(Strided queries, Strided keys, int64_t size, const VisibleKeys& visible, float* scores) {
  for (int64_t first = 0; first < visible.padded; first += 4) {
    Floats sums[kHeads][4] = {};
    for (int64_t at = 0; at < size; at += kWidth) {
      DS4_UNROLL
      for (int i = 0; i < 4; i++) {
        const Floats key = LoadHalves(keys.At<uint16_t>(visible.rows[first + i]) + at);
        DS4_UNROLL
        for (int head = 0; head < kHeads; head++)
          sums[head][i] = MulAdd(key, Load<Floats>(queries.At<float>(head) + at), sums[head][i]);
      }
    }
    DS4_UNROLL
    for (int head = 0; head < kHeads; head++)
      Store(scores + head * visible.capacity + first,
            Sums(sums[head][0], sums[head][1], sums[head][2], sums[head][3]));
  }
}

// Computes e to the power of x, for x up to 0, as a power of two times a Taylor series. Below -80 it gives 0.
DS4_INLINE Floats Exp(Floats x) {
  const Floats biased = MulAdd(x, Splat(1.442695041f), Splat(kRoundingBias)), power = biased - kRoundingBias;
  // ln 2 is taken in two parts, so that the remainder is exact.
  const Floats rest = MulAdd(power, Splat(2.12194440e-4f), MulAdd(power, Splat(-0.693359375f), x));
  Floats series = Splat(1.0f / 720);
  DS4_UNROLL
  for (const float factor : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f})
    series = MulAdd(series, rest, Splat(factor));
  return x < -80 ? Floats{} : Floats(Ints(series) + (Ints(biased) << 23));
}

// Turns a head's scores into weights that are not normalized yet, and returns the factor that normalizes
// them. A sink is a score that belongs to no value.
float Softmax(float* scores, const VisibleKeys& visible, float scale, float sink) {
  Floats peaks = Splat(sink);
  for (int64_t at = 0; at < visible.padded; at += kWidth) {
    const Floats score = MulAdd(Load<Floats>(scores + at), Splat(scale), LoadHalves(visible.biases + at));
    Store(scores + at, score);
    peaks = Max(peaks, score);
  }
  float peak = peaks[0];
  for (int i = 1; i < kWidth; i++) peak = peaks[i] > peak ? peaks[i] : peak;

  Floats total{};
  for (int64_t at = 0; at < visible.padded; at += kWidth) {
    const Floats weight = Exp(Load<Floats>(scores + at) - peak);
    Store(scores + at, weight);
    total += weight;
  }
  return visible.count == 0 ? 0 : 1 / (Sum(total) + std::exp(sink - peak));
}

// Values are taken in runs of this many, which stay in the first-level cache while all their parts are
// summed.
constexpr int64_t kValueRun = 32;

// Adds the weighted values to `results`, which has a row of `size` for each head.
template <int kHeads>
void AddValues(const float* weights, Strided values, int64_t size, const VisibleKeys& visible,
               float* results) {
  for (int64_t first = 0; first < visible.count; first += kValueRun) {
    for (int64_t at = 0; at < size; at += 4 * kWidth) {
      Floats sums[kHeads * 4];
      DS4_UNROLL
      for (int i = 0; i < kHeads * 4; i++)
        sums[i] = Load<Floats>(results + i / 4 * size + at + i % 4 * kWidth);
      for (int64_t key = first; key < std::min(first + kValueRun, visible.count); key++) {
        DS4_UNROLL
        for (int i = 0; i < 4; i++) {
          const Floats value = LoadHalves(values.At<uint16_t>(visible.rows[key]) + at + i * kWidth);
          DS4_UNROLL
          for (int head = 0; head < kHeads; head++)
            sums[4 * head + i] =
                MulAdd(value, Splat(weights[head * visible.capacity + key]), sums[4 * head + i]);
        }
      }
      DS4_UNROLL
      for (int i = 0; i < kHeads * 4; i++) Store(results + i / 4 * size + at + i % 4 * kWidth, sums[i]);
    }
  }
}

// One thread's arrays, for a cache of `keys` positions.
struct AttentionScratch {
  AttentionScratch(int64_t keys, const Thread& thread)
      : layout(thread.scratch),
        visible(layout, keys, thread),
        scores(layout.TakeForThread<float>((kTileHeads + 1) * visible.capacity, thread.index, thread.count)) {
  }

  ScratchLayout layout;
  VisibleKeys visible;
  // A row for each head of a tile, and one more for the indexer's totals.
  float* const scores;
};

// The scratch is sized by the mask, which is the fourth source of both operations.
size_t AttentionScratchSize(const ggml_tensor& operation, int threads) {
  return AttentionScratch(operation.src[3]->ne[0], {0, threads, nullptr, nullptr}).layout.size();
}

// A task is one token's heads that share a key head, or only a tile of those if there are few tokens.
void RunAttention(const ggml_tensor& result, const Thread& thread) {
  const ggml_tensor &queries = *result.src[0], &keys = *result.src[1], &values = *result.src[2],
                    &mask = *result.src[3];
  const float* sinks = result.src[4] ? RowOf<float>(*result.src[4], 0) : nullptr;
  const float scale = Load<float>(result.op_params);
  const int64_t tokens = queries.ne[1], sharing = queries.ne[2] / keys.ne[2], size = values.ne[0];
  const int64_t task_heads = tokens < 4 * thread.count ? kTileHeads : sharing,
                parts = DivideUp(sharing, task_heads);
  AttentionScratch scratch(mask.ne[0], thread);
  VisibleKeys& visible = scratch.visible;

  int64_t masked_token = -1;
  for (int64_t task = thread.FirstTask(); task < tokens * keys.ne[2] * parts; task = thread.NextTask()) {
    const int64_t token = task / parts / keys.ne[2], key_head = task / parts % keys.ne[2];
    if (std::exchange(masked_token, token) != token) visible.Find(RowOf<uint16_t>(mask, token), keys.ne[1]);
    const int64_t begin = key_head * sharing + task % parts * task_heads;
    const int64_t end = std::min(begin + task_heads, (key_head + 1) * sharing);
    for (int64_t first = begin; first < end; first += kTileHeads) {
      WithConstant<kTileHeads>(end - first, [&](auto heads) {
        ScoreKeys<heads>({RowOf<char>(queries, token, first), queries.nb[2]},
                         {RowOf<char>(keys, 0, key_head), keys.nb[1]}, keys.ne[0], visible, scratch.scores);
        float factors[heads];
        for (int head = 0; head < heads; head++)
          factors[head] = Softmax(scratch.scores + head * visible.capacity, visible, scale,
                                  sinks ? sinks[first + head] : -INFINITY);
        float* results = RowOf<float>(result, first, token);
        std::fill_n(results, heads * size, 0.0f);
        AddValues<heads>(scratch.scores, {RowOf<char>(values, 0, key_head), values.nb[1]}, size, visible,
                         results);
        for (int64_t at = 0; at < heads * size; at += kWidth)
          Store(results + at, Load<Floats>(results + at) * factors[at / size]);
      });
    }
  }
}

const Kernel* FindAttention(const ggml_tensor& result) {
  const ggml_tensor &queries = *result.src[0], &keys = *result.src[1], &values = *result.src[2];
  const ggml_tensor* mask = result.src[3];
  // The second and third parameters ask for ALiBi and for capped scores, and the sixth source for a list of
  // keys.
  const bool is_plain = mask && mask->ne[2] == 1 && queries.ne[3] == 1 && result.op_params[1] == 0 &&
                        result.op_params[2] == 0 && !result.src[5];
  const bool has_vectors = HasVectorRows(queries, GGML_TYPE_F32) && HasVectorRows(keys, GGML_TYPE_F16) &&
                           HasVectorRows(values, GGML_TYPE_F16) && values.ne[0] % (4 * kWidth) == 0 &&
                           values.ne[2] == keys.ne[2];
  // From 64 tokens on, ggml shares each key among the tokens, which is faster unless many heads share it.
  const bool is_faster = queries.ne[1] < 64 || queries.ne[2] / keys.ne[2] >= 32;
  static constexpr Kernel kAttention{AttentionScratchSize, RunAttention};
  return is_plain && has_vectors && is_faster ? &kAttention : nullptr;
}

// A task is one token and this many keys.
constexpr int64_t kIndexerKeys = 128;

// A key's score is the weighted sum of its positive dot products with the heads.
void RunIndexer(const ggml_tensor& result, const Thread& thread) {
  const ggml_tensor &queries = *result.src[0], &keys = *result.src[1], &weights = *result.src[2],
                    &mask = *result.src[3];
  const int64_t parts = DivideUp(keys.ne[2], kIndexerKeys);
  AttentionScratch scratch(mask.ne[0], thread);
  VisibleKeys& visible = scratch.visible;
  float* totals = scratch.scores + kTileHeads * visible.capacity;

  for (int64_t task = thread.FirstTask(); task < queries.ne[2] * parts; task = thread.NextTask()) {
    const int64_t token = task / parts, begin = task % parts * kIndexerKeys,
                  count = std::min(kIndexerKeys, keys.ne[2] - begin);
    visible.Find(RowOf<uint16_t>(mask, token) + begin, count);
    for (int64_t at = 0; at < visible.padded; at += kWidth)
      Store(totals + at, LoadHalves(visible.biases + at));
    for (int64_t first = 0; first < queries.ne[1]; first += kTileHeads) {
      ScoreKeys<kTileHeads>({RowOf<char>(queries, first, token), queries.nb[1]},
                            {RowOf<char>(keys, 0, begin), keys.nb[2]}, keys.ne[0], visible, scratch.scores);
      for (int head = 0; head < kTileHeads; head++) {
        const Floats weight = Splat(RowOf<float>(weights, token)[first + head]);
        for (int64_t at = 0; at < visible.padded; at += kWidth)
          Store(totals + at,
                MulAdd(Max(Load<Floats>(scratch.scores + head * visible.capacity + at), Floats{}), weight,
                       Load<Floats>(totals + at)));
      }
    }
    float* results = RowOf<float>(result, token) + begin;
    std::fill_n(results, count, -INFINITY);
    for (int64_t i = 0; i < visible.count; i++) results[visible.rows[i]] = totals[i];
  }
}

const Kernel* FindIndexer(const ggml_tensor& result) {
  const ggml_tensor& queries = *result.src[0];
  static constexpr Kernel kIndexer{AttentionScratchSize, RunIndexer};
  const bool fits = HasVectorRows(queries, GGML_TYPE_F32) && HasVectorRows(*result.src[1], GGML_TYPE_F16) &&
                    queries.ne[1] % kTileHeads == 0 && queries.ne[3] == 1;
  return fits ? &kIndexer : nullptr;
}

}  // namespace
}  // namespace ds4
