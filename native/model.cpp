#include "model.h"

#include <vector>

#include "common.h"
#include "fit.h"
#include "ggml-cpp.h"
#include "hardware.h"
#include "log.h"

namespace ds4 {
namespace {

constexpr size_t kSpareDeviceBytes = size_t{1} << 30;

llama_context_params ContextParams(const LoadOptions& options) {
  llama_context_params params = llama_context_default_params();
  params.n_ctx = options.context_size;
  // With equal sizes, one llama_decode is exactly one forward pass, and a rollback can reach only that far.
  params.n_batch = params.n_ubatch = options.batch_size;
  params.n_threads = params.n_threads_batch = options.threads;
  params.n_rs_seq = options.rollback_limit;
  params.n_outputs_max = options.rollback_limit + 1;
  params.swa_full = false;  // The default wastes gigabytes on V4.
  params.no_perf = true;
  return params;
}

// On a CPU with AMX, llama.cpp repacks a weight that V4 then reshapes, and aborts the process.
bool MayRepack(const std::string& path) {
  const auto list_features =
      CpuFunction<std::remove_pointer_t<ggml_backend_get_features_t>>("ggml_backend_get_features");
  for (const ggml_backend_feature* feature = list_features(nullptr); feature->name; feature++) {
    if (std::string_view(feature->name) != "AMX_INT8") continue;
    return ReadMetadata(path)["general.architecture"] != Metadata::mapped_type("deepseek4");
  }
  return true;
}

// Decides which device holds which weights. It owns the lists that `params` points to.
struct Placement {
  explicit Placement(const LoadOptions& options) {
    params.use_extra_bufts = MayRepack(options.path);
    if (options.gpu_layers) params.n_gpu_layers = *options.gpu_layers;
    // Without this, llama.cpp would send large batches to a GPU even though it holds no layers.
    if (options.gpu_layers == 0) params.devices = no_devices;
    llm_add_n_cpu_ffn_overrides(options.cpu_expert_layers.value_or(0), LLM_FFN_EXPS_REGEX, overrides);
    if (!overrides.empty()) {
      overrides.push_back({nullptr, nullptr});
      params.tensor_buft_overrides = overrides.data();
    }
  }
  Placement(const Placement&) = delete;

  // Moves experts, then layers, off the GPUs until the rest fits. If nothing fits, the load reports it.
  void Fit(const std::string& path, llama_context_params& context) {
    split.resize(llama_max_devices());
    overrides.resize(llama_max_tensor_buft_overrides());
    std::vector<size_t> margins(llama_max_devices(), kSpareDeviceBytes);
    common_fit_params(path.c_str(), &params, &context, split.data(), overrides.data(), margins.data(),
                      context.n_ctx, nullptr, GGML_LOG_LEVEL_ERROR);
  }

  llama_model_params params = llama_model_default_params();
  ggml_backend_dev_t no_devices[1] = {nullptr};
  std::vector<float> split;
  std::vector<llama_model_tensor_buft_override> overrides;
};

}  // namespace

Metadata ReadMetadata(const std::string& path) {
  TakeErrors();
  const gguf_context_ptr file(gguf_init_from_file(path.c_str(), {/*no_alloc=*/true, /*ctx=*/nullptr}));
  if (!file) ThrowLoggedErrors("its header could not be read");

  Metadata metadata;
  for (int64_t i = 0; i < gguf_get_n_kv(file.get()); i++) {
    const char* key = gguf_get_key(file.get(), i);
    const gguf_type type = gguf_get_kv_type(file.get(), i);
    if (type == GGUF_TYPE_STRING) metadata[key] = gguf_get_val_str(file.get(), i);
    if (type == GGUF_TYPE_UINT32) metadata[key] = gguf_get_val_u32(file.get(), i);
  }
  return metadata;
}

Footprint Measure(const LoadOptions& options) {
  const Placement placement(options);
  const llama_context_params context = ContextParams(options);
  std::vector<ggml_backend_dev_t> gpus;
  uint32_t layers, trained_context, experts;
  common_device_memory_data_vec devices;  // The GPUs, then main memory.
  TakeErrors();
  try {
    devices = common_get_device_memory_data(options.path.c_str(), &placement.params, &context, gpus, layers,
                                            trained_context, experts, GGML_LOG_LEVEL_ERROR);
  } catch (const std::runtime_error& error) {
    ThrowLoggedErrors(error.what());
  }

  Footprint footprint;
  for (size_t i = 0; i < devices.size(); i++) {
    const common_device_memory_data& device = devices[i];
    footprint.weights += device.model;
    footprint.context += device.context + device.compute;
    if (i >= gpus.size()) continue;
    footprint.on_gpus += device.model + device.context + device.compute;
    footprint.free_on_gpus += device.free;
  }
  return footprint;
}

Model LoadModel(const LoadOptions& options, std::function<void(float)> on_progress) {
  Model model{nullptr, ContextParams(options)};
  Placement placement(options);
  if (llama_supports_gpu_offload() && !options.gpu_layers && !options.cpu_expert_layers) {
    placement.Fit(options.path, model.context_params);
  }

  llama_model_params& params = placement.params;
  params.progress_callback_user_data = &on_progress;
  params.progress_callback = [](float fraction, void* report) {
    (*static_cast<std::function<void(float)>*>(report))(fraction);
    return true;
  };
  TakeErrors();
  model.weights.reset(llama_model_load_from_file(options.path.c_str(), params));
  if (!model.weights) ThrowLoggedErrors("its weights could not be loaded");
  return model;
}

}  // namespace ds4
