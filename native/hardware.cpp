#include "hardware.h"

#include <stdexcept>

#include "common.h"
#include "ggml-backend.h"
#include "llama.h"
#include "log.h"

namespace ds4 {

Hardware LoadPlugins(const std::string& folder) {
  CaptureLog();
  ggml_backend_load_all_from_path(folder.c_str());
  if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) {
    throw std::runtime_error("no CPU plug-in could be loaded from " + folder);
  }
  llama_backend_init();

  Hardware hardware;
  hardware.cores = common_cpu_get_num_math();
  for (size_t i = 0; i < ggml_backend_reg_count(); i++) {
    hardware.plugins.emplace_back(ggml_backend_reg_name(ggml_backend_reg_get(i)));
  }
  for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
    const ggml_backend_dev_t device = ggml_backend_dev_get(i);
    const auto type = ggml_backend_dev_type(device);
    if (type == GGML_BACKEND_DEVICE_TYPE_GPU || type == GGML_BACKEND_DEVICE_TYPE_IGPU) {
      hardware.gpus.emplace_back(ggml_backend_dev_description(device));
    }
  }
  return hardware;
}

// Loading a folder hides why a plug-in failed. Loading one by its path logs the reason.
std::string ExplainPlugin(const std::string& path) {
  TakeErrors();
  ggml_backend_load(path.c_str());
  return TakeErrors();
}

}  // namespace ds4
