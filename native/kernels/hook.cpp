// ggml asks each of its "extra buffer types" about every operation before it runs its own code. We add an
// entry that holds no buffers, so the weights stay memory-mapped. That list is internal to the CPU plug-in:
// the release is pinned, and the kernels' test fails if an upgrade moves it.
#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "../hardware.h"
#include "ggml-cpu.h"
#include "ggml-cpu/traits.h"
#include "kernels.h"

// The plug-in defines these too, but is loaded at run time and so cannot be linked against.
ggml::cpu::tensor_traits::~tensor_traits() = default;
ggml::cpu::extra_buffer_type::~extra_buffer_type() = default;

namespace ds4 {
namespace {

template <typename Function>
Function* InternalFunction(const char* name) {
  Dl_info plugin;
  dladdr(reinterpret_cast<void*>(CpuFunction<decltype(ggml_threadpool_new)>("ggml_threadpool_new")), &plugin);
  void* function = dlsym(dlopen(plugin.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
  if (!function) throw std::runtime_error(std::string("the CPU plug-in lacks ") + name);
  return reinterpret_cast<Function*>(function);
}

// The kernels in use.
const InstructionSet* set = nullptr;

// Stands in front of ggml's buffer type that repacks weights, and keeps out those for which we have a kernel.
// A repacked weight is a copy in memory, which takes time to make and cannot be paged out to its file.
class RepackingFilter : public ggml::cpu::extra_buffer_type {
 public:
  explicit RepackingFilter(void* repacking) : repacking_(static_cast<extra_buffer_type*>(repacking)) {}

  bool supports_op(ggml_backend_dev_t device, const ggml_tensor* operation) override {
    const bool is_ours = set && set->beats_repacking && set->find_kernel(*operation);
    return !is_ours && repacking_->supports_op(device, operation);
  }

  ggml::cpu::tensor_traits* get_tensor_traits(const ggml_tensor* operation) override {
    return repacking_->get_tensor_traits(operation);
  }

 private:
  extra_buffer_type* const repacking_;
};

class Hook : public ggml::cpu::extra_buffer_type, ggml::cpu::tensor_traits {
 public:
  Hook() {
    // ggml copies its list once, for llama.cpp to allocate from. Our entry must not be in that copy.
    CpuFunction<std::remove_pointer_t<ggml_backend_dev_get_extra_bufts_t>>(
        "ggml_backend_dev_get_extra_bufts")(nullptr);
    auto& list = InternalFunction<decltype(ggml_backend_cpu_get_extra_buffer_types)>(
        "_Z39ggml_backend_cpu_get_extra_buffer_typesv")();
    for (const ggml_backend_buffer_type_t type : list) {
      if (std::string(ggml_backend_buft_name(type)) == "CPU_REPACK")
        type->context = new RepackingFilter(type->context);
    }
    entry_.context = static_cast<extra_buffer_type*>(this);
    list.push_back(&entry_);
  }

  bool supports_op(ggml_backend_dev_t, const ggml_tensor*) override { return false; }
  tensor_traits* get_tensor_traits(const ggml_tensor*) override { return set ? this : nullptr; }

  bool work_size(int threads, const ggml_tensor* operation, size_t& size) override {
    const Kernel* kernel = set->find_kernel(*operation);
    if (kernel) size = kernel->scratch_size(*operation, threads);
    return kernel != nullptr;
  }

  bool compute_forward(ggml_compute_params* params, ggml_tensor* operation) override {
    const Kernel* kernel = set->find_kernel(*operation);
    if (kernel) kernel->run(*operation, {params->ith, params->nth, params->wdata, params->threadpool});
    return kernel != nullptr;
  }

  decltype(&ggml_barrier) const barrier = InternalFunction<decltype(ggml_barrier)>("ggml_barrier");
  decltype(&ggml_threadpool_chunk_set) const set_counter =
      InternalFunction<decltype(ggml_threadpool_chunk_set)>("ggml_threadpool_chunk_set");
  decltype(&ggml_threadpool_chunk_add) const add_to_counter =
      InternalFunction<decltype(ggml_threadpool_chunk_add)>("ggml_threadpool_chunk_add");

 private:
  ggml_backend_buffer_type entry_{};
};

// It is never freed, since a pass may still be running as the process exits.
Hook* hook = nullptr;

// The plug-in was chosen as the best that this CPU and its system can run, so its features are safe to use.
bool HasFeatures(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (!CpuHasFeature(name)) return false;
  }
  return true;
}

}  // namespace

int64_t Thread::FirstTask() const {
  if (index == 0) hook->set_counter(pool, 0);
  WaitForOthers();
  return NextTask();
}

void Thread::WaitForOthers() const { hook->barrier(pool); }

int64_t Thread::NextTask() const { return hook->add_to_counter(pool, 1); }

std::vector<const InstructionSet*> SupportedInstructionSets() {
  std::vector<const InstructionSet*> sets;
#if defined(__x86_64__)
  if (HasFeatures({"AVX512", "AVX512_VNNI"})) sets.push_back(&kAvx512);
  if (HasFeatures({"AVX2", "FMA", "F16C"})) sets.push_back(&kAvx2);
#elif defined(__aarch64__)
  if (HasFeatures({"DOTPROD"})) sets.push_back(&kNeon);
#endif
  return sets;
}

void UseKernels(const InstructionSet* chosen) {
  if (!hook) hook = new Hook;
  set = chosen;
}

}  // namespace ds4
