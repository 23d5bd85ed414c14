#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ggml-backend.h"

namespace ds4 {

struct Gpu {
  std::string name;
  std::string plugin;
  bool integrated = false;
  size_t total = 0;
  size_t free = 0;
};

struct Hardware {
  int cores = 0;
  std::vector<std::string> plugins;
  std::vector<Gpu> gpus;
  std::string errors;
};

Hardware LoadPlugins(const std::string& folder);
std::string ExplainPlugin(const std::string& path);

// Looks up a function in the CPU plug-in, which is loaded at run time and so cannot be linked against.
template <typename Function>
Function* CpuFunction(const char* name) {
  const auto plugin = ggml_backend_dev_backend_reg(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU));
  return reinterpret_cast<Function*>(ggml_backend_reg_get_proc_address(plugin, name));
}

// Whether the CPU plug-in in use was built for a feature, such as "AVX2".
inline bool CpuHasFeature(std::string_view name) {
  const auto list =
      CpuFunction<std::remove_pointer_t<ggml_backend_get_features_t>>("ggml_backend_get_features");
  for (const ggml_backend_feature* feature = list(nullptr); feature->name; feature++) {
    if (feature->name == name) return true;
  }
  return false;
}

}  // namespace ds4
