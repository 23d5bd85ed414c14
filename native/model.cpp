#include "model.h"

#include <vector>

#include "fit.h"
#include "ggml-cpp.h"
#include "log.h"

namespace ds4 {
namespace {

constexpr size_t kSpareDeviceBytes = size_t{1} << 30;

llama_context_params ContextParams(const LoadOptions& options) {
  llama_context_params params = llama_context_default_params();
  params.n_ctx = options.context_size;
  // One call is then one pass, which is the reach of a rollback.
  params.n_batch = params.n_ubatch = options.batch_size;
  params.n_threads = params.n_threads_batch = options.threads;
  params.n_rs_seq = options.rollback_limit;
  params.n_outputs_max = options.rollback_limit + 1;
  params.swa_full = false;  // The default wastes gigabytes on V4.
  params.no_perf = true;
  return params;
}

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

Model LoadModel(const LoadOptions& options, std::function<void(float)> on_progress) {
  Model model{nullptr, ContextParams(options)};
  llama_model_params params = llama_model_default_params();

  std::vector<float> split(llama_max_devices());
  std::vector<llama_model_tensor_buft_override> overrides(llama_max_tensor_buft_overrides());
  std::vector<size_t> margins(llama_max_devices(), kSpareDeviceBytes);
  if (llama_supports_gpu_offload()) {
    // Where nothing fits, the load that follows fails and says why.
    common_fit_params(options.path.c_str(), &params, &model.context_params, split.data(), overrides.data(),
                      margins.data(), options.context_size, nullptr, GGML_LOG_LEVEL_ERROR);
  }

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
