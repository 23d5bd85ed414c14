#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "llama-cpp.h"

namespace ds4 {

using Metadata = std::map<std::string, std::variant<std::string, uint32_t>>;

Metadata ReadMetadata(const std::string& path);

struct LoadOptions {
  std::string path;
  uint32_t context_size = 0;
  uint32_t batch_size = 0;
  int32_t threads = 0;
  uint32_t rollback_limit = 0;
  std::optional<int32_t> gpu_layers;
  std::optional<int32_t> cpu_expert_layers;
};

struct Footprint {
  size_t weights = 0;
  size_t context = 0;
  size_t on_gpus = 0;
  size_t free_on_gpus = 0;
};

Footprint Measure(const LoadOptions& options);

// The weights, spread over the devices so that a context with `context_params` fits beside them.
struct Model {
  llama_model_ptr weights;
  llama_context_params context_params;
};

Model LoadModel(const LoadOptions& options, std::function<void(float)> on_progress);

}  // namespace ds4
