// llama.cpp's samplers copy the whole vocabulary into records and draw their own random numbers. This one
// scans the logits once, in place, and looks again only at the few blocks that can pass min-p.
#include "sampler.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace ds4 {
namespace {

constexpr int32_t kBlock = 256;

// Returns the largest logit, ignoring NaNs. The independent lanes let the compiler vectorize the loop.
float Highest(const float* logits, int32_t count) {
  constexpr int32_t kLanes = 32;
  float lanes[kLanes];
  std::fill_n(lanes, kLanes, -INFINITY);
  int32_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    for (int32_t lane = 0; lane < kLanes; lane++)
      lanes[lane] = logits[at + lane] > lanes[lane] ? logits[at + lane] : lanes[lane];
  }
  for (; at < count; at++) lanes[0] = std::max(lanes[0], logits[at]);
  return *std::max_element(lanes, lanes + kLanes);
}

}  // namespace

int32_t Sample(const float* logits, int32_t count, const SamplingParams& params, const uint8_t* allowed) {
  if (allowed) {
    std::vector<float> masked(count);
    for (int32_t token = 0; token < count; token++)
      masked[token] = allowed[token] ? logits[token] : -INFINITY;
    return Sample(masked.data(), count, params, nullptr);
  }

  std::vector<float> peaks;
  for (int32_t from = 0; from < count; from += kBlock)
    peaks.push_back(Highest(logits + from, std::min(kBlock, count - from)));
  const float highest = *std::max_element(peaks.begin(), peaks.end());
  if (!std::isfinite(highest)) throw std::runtime_error("the model gave no usable logits");
  if (params.temperature <= 0)
    return static_cast<int32_t>(std::find(logits, logits + count, highest) - logits);

  std::vector<int32_t> candidates;
  std::vector<double> cumulative_weights;
  double total = 0;
  const float lowest = highest + std::log(params.min_p);
  for (int32_t from = 0; from < count; from += kBlock) {
    if (peaks[from / kBlock] < lowest) continue;
    for (int32_t token = from; token < std::min(from + kBlock, count); token++) {
      if (!(logits[token] >= lowest)) continue;
      candidates.push_back(token);
      cumulative_weights.push_back(total += std::exp((logits[token] - highest) / params.temperature));
    }
  }
  const auto drawn =
      std::upper_bound(cumulative_weights.begin(), cumulative_weights.end() - 1, params.random * total);
  return candidates[drawn - cumulative_weights.begin()];
}

}  // namespace ds4
