#include "sequence.h"

#include <algorithm>
#include <stdexcept>

#include "ggml-cpu.h"
#include "hardware.h"
#include "log.h"

namespace ds4 {
namespace {

constexpr llama_seq_id kSequence = 0;
constexpr int32_t kAborted = 2;

llama_state_seq_flags Flags(StateScope scope) {
  return scope == StateScope::kWhole ? LLAMA_STATE_SEQ_FLAGS_NONE : LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY;
}

}  // namespace

Sequence::Sequence(const Model& model) {
  llama_model* weights = model.weights.get();
  TakeErrors();
  context_.reset(llama_init_from_model(weights, model.context_params));
  if (!context_) ThrowLoggedErrors("no context could be made for it");

  vocabulary_size_ = llama_vocab_n_tokens(llama_model_get_vocab(weights));
  output_limit_ = static_cast<int32_t>(model.context_params.n_outputs_max);
  // DeepSeek V4 passes the first three checks. Only its rollback snapshots show that it is no plain
  // transformer.
  truncates_anywhere_ = !llama_model_is_recurrent(weights) && !llama_model_is_hybrid(weights) &&
                        llama_model_n_swa(weights) == 0 && llama_n_rs_seq(context_.get()) == 0;

  StartThreads(model.context_params.n_threads);
  llama_set_abort_callback(
      context_.get(), [](void* flag) { return static_cast<std::atomic<bool>*>(flag)->load(); },
      &interrupted_);
}

// Without a lasting pool, ggml starts its threads anew for every pass.
void Sequence::StartThreads(int32_t count) {
  ggml_threadpool_params params = ggml_threadpool_params_default(count);
  threads_.reset(CpuFunction<decltype(ggml_threadpool_new)>("ggml_threadpool_new")(&params),
                 CpuFunction<decltype(ggml_threadpool_free)>("ggml_threadpool_free"));
  llama_attach_threadpool(context_.get(), threads_.get(), nullptr);
}

bool Sequence::Evaluate(std::vector<llama_token> tokens, int32_t outputs) {
  RequireIntact();
  const auto count = static_cast<int32_t>(tokens.size());
  // llama.cpp would abort the process on these.
  if (count < 1 || tokens.size() > llama_n_batch(context_.get()))
    throw std::range_error("bad size for a pass");
  if (outputs < 0 || outputs > std::min(count, output_limit_)) throw std::range_error("bad count of outputs");
  if (length_ + tokens.size() > llama_n_ctx(context_.get())) throw std::range_error("the context is full");

  std::vector<int8_t> wants_logits(count);
  std::fill(wants_logits.end() - outputs, wants_logits.end(), 1);
  llama_batch batch = llama_batch_get_one(tokens.data(), count);
  batch.logits = wants_logits.data();

  last_pass_ = {};
  TakeErrors();
  const int32_t status = llama_decode(context_.get(), batch);
  // A GPU keeps working after llama_decode returns. Waiting here keeps that wait off the event loop.
  llama_synchronize(context_.get());
  if (status == 0) {
    length_ += count;
    last_pass_ = {count, outputs};
    return true;
  }
  spoiled_ = !(truncates_anywhere_ && RemoveFrom(length_));
  if (status != kAborted) ThrowLoggedErrors("the pass failed");
  return false;
}

const float* Sequence::Logits(int32_t output) {
  if (output < 0 || output >= last_pass_.outputs) throw std::range_error("the last pass has no such output");
  return llama_get_logits_ith(context_.get(), last_pass_.tokens - last_pass_.outputs + output);
}

bool Sequence::Truncate(int32_t length) {
  if (length < 1 || length > length_) throw std::range_error("bad length to keep");
  if (spoiled_) return false;
  const int32_t dropped = length_ - length;
  if (dropped == 0) return true;

  // Of a longer pass, a hybrid model keeps no snapshots.
  const bool within_last_pass =
      !last_pass_.rolled_back && dropped < last_pass_.tokens && last_pass_.tokens <= rollback_limit() + 1;
  if (!(truncates_anywhere_ || within_last_pass) || !RemoveFrom(length)) return false;
  length_ = length;
  last_pass_.rolled_back = true;
  return true;
}

void Sequence::Clear() {
  llama_memory_clear(llama_get_memory(context_.get()), /*data=*/!truncates_anywhere_);
  length_ = 0;
  last_pass_ = {};
  spoiled_ = false;
}

size_t Sequence::StateSize(StateScope scope) {
  RequireIntact();
  return llama_state_seq_get_size_ext(context_.get(), kSequence, Flags(scope));
}

void Sequence::SaveState(StateScope scope, uint8_t* into, size_t size) {
  RequireIntact();
  TakeErrors();
  if (llama_state_seq_get_data_ext(context_.get(), into, size, kSequence, Flags(scope)) != size) {
    ThrowLoggedErrors("the state has another size");
  }
}

void Sequence::RestoreState(StateScope scope, const uint8_t* from, size_t size, int32_t length) {
  TakeErrors();
  const bool restored =
      (scope == StateScope::kWhole || length <= length_) &&
      llama_state_seq_set_data_ext(context_.get(), from, size, kSequence, Flags(scope)) == size &&
      (scope == StateScope::kWhole || RemoveFrom(length)) &&
      llama_memory_seq_pos_max(llama_get_memory(context_.get()), kSequence) + 1 == length;
  if (!restored) {
    Clear();
    ThrowLoggedErrors("the state does not fit this sequence");
  }
  length_ = length;
  last_pass_ = {};
  spoiled_ = false;
}

void Sequence::RequireIntact() const {
  if (spoiled_) throw std::logic_error("an unfinished pass spoiled the state");
}

bool Sequence::RemoveFrom(int32_t position) {
  return llama_memory_seq_rm(llama_get_memory(context_.get()), kSequence, position, -1);
}

}  // namespace ds4
