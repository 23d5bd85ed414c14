#pragma once

#include <cstdint>

namespace ds4 {

struct SamplingParams {
  float temperature = 0;
  float min_p = 0;
  double random = 0;
};

// Picks one of `count` tokens. `allowed` is null, or has a byte for each of them.
int32_t Sample(const float* logits, int32_t count, const SamplingParams& params, const uint8_t* allowed);

}  // namespace ds4
