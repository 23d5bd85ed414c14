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

// What is needed to normalize one head's weights for one range of the keys.
struct Partial {
  float peak;
  float total;
};

// Turns a head's scores into weights, relative to the highest of them.
Partial Softmax(float* scores, const VisibleKeys& visible, float scale) {
  Floats peaks = Splat(-INFINITY);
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
  return {peak, Sum(total)};
}

// Joins one head's sums over the ranges of keys, in order, and normalizes them. The first sum is in `results`
// and the others in `later`. A sink is a score that belongs to no value.
void Normalize(float* results, const float* later, int64_t size, const Partial* partials, int64_t ranges,
               float sink) {
  float peak = sink;
  for (int64_t i = 0; i < ranges; i++) peak = std::max(peak, partials[i].peak);
  if (peak == -INFINITY) return;
  float total = std::exp(sink - peak);
  for (int64_t i = 0; i < ranges; i++) total += partials[i].total * std::exp(partials[i].peak - peak);
  for (int64_t i = 0; i < ranges; i++) {
    const float* sum = i == 0 ? results : later + (i - 1) * size;
    const Floats share = Splat(std::exp(partials[i].peak - peak) / total);
    for (int64_t at = 0; at < size; at += kWidth)
      Store(results + at,
            MulAdd(Load<Floats>(sum + at), share, i == 0 ? Floats{} : Load<Floats>(results + at)));
  }
}

// Values are taken in runs of this many, which stay in the first-level cache while all their parts are
// summed.
constexpr int64_t kValueRun = 32;

// Adds the weighted values to `results`, where each head's row of `size` begins `stride` after the last.
template <int kHeads>
void AddValues(const float* weights, Strided values, int64_t size, const VisibleKeys& visible, float* results,
               int64_t stride) {
  for (int64_t first = 0; first < visible.count; first += kValueRun) {
    for (int64_t at = 0; at < size; at += 4 * kWidth) {
      Floats sums[kHeads * 4];
      DS4_UNROLL
      for (int i = 0; i < kHeads * 4; i++)
        sums[i] = Load<Floats>(results + i / 4 * stride + at + i % 4 * kWidth);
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
      for (int i = 0; i < kHeads * 4; i++) Store(results + i / 4 * stride + at + i % 4 * kWidth, sums[i]);
    }
  }
}

// One thread's arrays, for as many as `keys` keys at a time.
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

// A short pass has too few heads to keep many threads busy, so its keys are split into ranges too. Their size
// is fixed, because it decides how the sums round.
constexpr int64_t kShortPass = 8;
constexpr int64_t kKeysInRange = 1024;

struct AttentionPlan {
  AttentionPlan(const ggml_tensor& result, const Thread& thread)
      : keys(result.src[1]->ne[1]),
        range_keys(result.ne[2] <= kShortPass ? kKeysInRange : keys),
        ranges(DivideUp(keys, range_keys)),
        own(range_keys, thread),
        partials(own.layout.Take<Partial>(ggml_nrows(&result) * ranges)),
        later(own.layout.Take<float>(ggml_nelements(&result) * (ranges - 1))) {}

  const int64_t keys, range_keys, ranges;
  AttentionScratch own;
  // These go by the rows of the result, and within those by range. `later` has the sums of all but the first
  // range.
  Partial* const partials;
  float* const later;
};

size_t AttentionScratchSize(const ggml_tensor& result, int threads) {
  return AttentionPlan(result, {0, threads, nullptr, nullptr}).own.layout.size();
}

// A task is one token, one range, and the heads that share a key head, or only a tile of those if there are
// few tokens.
void RunAttention(const ggml_tensor& result, const Thread& thread) {
  const ggml_tensor &queries = *result.src[0], &keys = *result.src[1], &values = *result.src[2],
                    &mask = *result.src[3];
  const int64_t tokens = queries.ne[1], all_heads = queries.ne[2], sharing = all_heads / keys.ne[2],
                size = values.ne[0];
  const int64_t task_heads = tokens < 4 * thread.count ? kTileHeads : sharing,
                parts = DivideUp(sharing, task_heads);
  AttentionPlan plan(result, thread);
  VisibleKeys& visible = plan.own.visible;
  const int64_t ranges = plan.ranges, later_size = (ranges - 1) * size;
  const auto normalize = [&](int64_t row) {
    const float sink = result.src[4] ? RowOf<float>(*result.src[4], 0)[row % all_heads] : -INFINITY;
    Normalize(RowOf<float>(result, row), plan.later + row * later_size, size, plan.partials + row * ranges,
              ranges, sink);
  };

  int64_t last_place = -1;
  for (int64_t task = thread.FirstTask(); task < tokens * ranges * keys.ne[2] * parts;
       task = thread.NextTask()) {
    const int64_t key_head = task / parts % keys.ne[2], place = task / parts / keys.ne[2];
    const int64_t token = place / ranges, range = place % ranges, key = range * plan.range_keys;
    if (std::exchange(last_place, place) != place)
      visible.Find(RowOf<uint16_t>(mask, token) + key, std::min(plan.range_keys, plan.keys - key));
    const int64_t begin = key_head * sharing + task % parts * task_heads;
    const int64_t end = std::min(begin + task_heads, (key_head + 1) * sharing);
    for (int64_t first = begin; first < end; first += kTileHeads) {
      WithConstant<kTileHeads>(end - first, [&](auto heads) {
        const int64_t row = token * all_heads + first, stride = range == 0 ? size : later_size;
        float* sums =
            range == 0 ? RowOf<float>(result, row) : plan.later + row * later_size + (range - 1) * size;
        ScoreKeys<heads>({RowOf<char>(queries, token, first), queries.nb[2]},
                         {RowOf<char>(keys, key, key_head), keys.nb[1]}, keys.ne[0], visible,
                         plan.own.scores);
        for (int head = 0; head < heads; head++) {
          plan.partials[(row + head) * ranges + range] =
              Softmax(plan.own.scores + head * visible.capacity, visible, Load<float>(result.op_params));
          std::fill_n(sums + head * stride, size, 0.0f);
        }
        AddValues<heads>(plan.own.scores, {RowOf<char>(values, key, key_head), values.nb[1]}, size, visible,
                         sums, stride);
        for (int head = 0; ranges == 1 && head < heads; head++) normalize(row + head);
      });
    }
  }
  if (ranges == 1) return;
  thread.WaitForOthers();
  for (int64_t row = thread.index; row < tokens * all_heads; row += thread.count) normalize(row);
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

size_t IndexerScratchSize(const ggml_tensor&, int threads) {
  return AttentionScratch(kIndexerKeys, {0, threads, nullptr, nullptr}).layout.size();
}

// A key's score is the weighted sum of its positive dot products with the heads.
void RunIndexer(const ggml_tensor& result, const Thread& thread) {
  const ggml_tensor &queries = *result.src[0], &keys = *result.src[1], &weights = *result.src[2],
                    &mask = *result.src[3];
  const int64_t parts = DivideUp(keys.ne[2], kIndexerKeys);
  AttentionScratch scratch(kIndexerKeys, thread);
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
  static constexpr Kernel kIndexer{IndexerScratchSize, RunIndexer};
  const bool fits = HasVectorRows(queries, GGML_TYPE_F32) && HasVectorRows(*result.src[1], GGML_TYPE_F16) &&
                    queries.ne[1] % kTileHeads == 0 && queries.ne[3] == 1;
  return fits ? &kIndexer : nullptr;
}

}  // namespace
}  // namespace ds4
