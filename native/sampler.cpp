// llama.cpp's samplers first copy the whole vocabulary into records, and own their randomness.
// This reads the logits in place, and takes `exp` only of the few that pass min-p.
#include "sampler.h"

#include <cmath>
#include <stdexcept>
#include <vector>

namespace ds4 {

int32_t Sample(const float* logits, int32_t count, const Draw& draw, const uint8_t* allowed) {
  const auto is_allowed = [allowed](int32_t token) { return !allowed || allowed[token]; };

  int32_t best = -1;
  float highest = -INFINITY;
  for (int32_t token = 0; token < count; token++) {
    if (logits[token] > highest && is_allowed(token)) highest = logits[best = token];
  }
  if (best < 0) throw std::runtime_error("the model gave no usable logits");
  if (draw.temperature <= 0) return best;

  struct Candidate {
    int32_t token;
    double cumulative_weight;
  };
  std::vector<Candidate> candidates;
  double total = 0;
  const float lowest = highest + std::log(draw.min_p);
  for (int32_t token = 0; token < count; token++) {
    if (logits[token] >= lowest && is_allowed(token)) {
      total += std::exp((logits[token] - highest) / draw.temperature);
      candidates.push_back({token, total});
    }
  }
  for (const Candidate& candidate : candidates) {
    if (candidate.cumulative_weight > draw.random * total) return candidate.token;
  }
  return best;
}

}  // namespace ds4
