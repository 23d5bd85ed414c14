#include "drafter.h"

#include <algorithm>
#include <cstring>

#include "log.h"

namespace ds4 {

Drafter::Drafter(const Model& model, llama_context* target) : context_(NewDrafterContext(model, target)) {
  common_params_speculative params;
  params.types = {model.drafter_weights ? COMMON_SPECULATIVE_TYPE_DRAFT_DSPARK
                                        : COMMON_SPECULATIVE_TYPE_DRAFT_MTP};
  params.draft.ctx_tgt = target;
  params.draft.ctx_dft = context_.get();
  for (uint32_t length = 1; length <= model.context_params.n_rs_seq; length++) {
    params.draft.n_max = static_cast<int32_t>(length);
    common_speculative_ptr drafting(common_speculative_init(params, /*n_seq=*/1));
    if (!drafting) ThrowLoggedErrors("the drafter could not be started");
    by_length_.push_back(std::move(drafting));
  }
}

void Drafter::Follow(const common_batch& kept) {
  if (!common_speculative_process(follower(), kept)) Truncate(0);
}

std::vector<llama_token> Drafter::Draft(llama_token last, int32_t position, int32_t count) {
  common_speculative* drafting = by_length_.at(count - 1).get();
  common_speculative_set_state(drafting, kSequence, CarriedState());

  // Only llama.cpp's n-gram drafters read the prompt.
  const llama_tokens prompt;
  llama_tokens draft;
  common_speculative_draft_params& params = common_speculative_get_draft_params(drafting, kSequence);
  params.drafting = true;
  params.pos0 = position;
  params.id_last = last;
  params.prompt = &prompt;
  params.result = &draft;
  common_speculative_draft(drafting);
  // The cache is to hold only what was computed from the model's real hidden states.
  Truncate(position);
  return draft;
}

void Drafter::Truncate(int32_t length) {
  llama_memory_t memory = llama_get_memory(context_.get());
  llama_memory_seq_rm(memory, kSequence, length, -1);
  // llama.cpp continues a cache only at its end, but begins an empty one anywhere.
  if (llama_memory_seq_pos_max(memory, kSequence) + 1 != length) llama_memory_clear(memory, /*data=*/false);
  if (length == 0)
    common_speculative_set_state(follower(), kSequence, std::vector<uint8_t>(CarriedState().size()));
}

// A state is the size of the carried state, the carried state, and the cache.
size_t Drafter::StateSize(StateScope scope) const {
  return sizeof(uint64_t) + CarriedState().size() + CacheSize(scope);
}

void Drafter::SaveState(StateScope scope, uint8_t* into) const {
  const std::vector<uint8_t> carried = CarriedState();
  const uint64_t carried_size = carried.size();
  std::memcpy(into, &carried_size, sizeof carried_size);
  uint8_t* cache = std::copy(carried.begin(), carried.end(), into + sizeof carried_size);
  if (SavesCache(scope))
    llama_state_seq_get_data_ext(context_.get(), cache, CacheSize(scope), kSequence, Flags(scope));
}

void Drafter::RestoreState(StateScope scope, const uint8_t* from, size_t size, int32_t length) {
  uint64_t carried_size = 0;
  if (size >= sizeof carried_size) std::memcpy(&carried_size, from, sizeof carried_size);
  // A checkpoint brings back only the window, so it must leave the layers with full attention alone.
  if (scope == StateScope::kWhole || (size == 0 && SavesCache(scope))) Truncate(0);
  if (size >= sizeof carried_size && carried_size <= size - sizeof carried_size) {
    const uint8_t* cache = from + sizeof carried_size + carried_size;
    common_speculative_set_state(follower(), kSequence, {cache - carried_size, cache});
    if (SavesCache(scope))
      llama_state_seq_set_data_ext(context_.get(), cache, from + size - cache, kSequence, Flags(scope));
  }
  Truncate(length);
}

// What a drafter carries from one pass to the next besides its cache: for an MTP head, the last hidden state.
std::vector<uint8_t> Drafter::CarriedState() const {
  std::vector<uint8_t> state;
  common_speculative_get_state(follower(), kSequence, state);
  return state;
}

size_t Drafter::CacheSize(StateScope scope) const {
  return SavesCache(scope) ? llama_state_seq_get_size_ext(context_.get(), kSequence, Flags(scope)) : 0;
}

// A checkpoint needs the cache only if that is a sliding window. A full one can be truncated.
bool Drafter::SavesCache(StateScope scope) const {
  return scope == StateScope::kWhole || llama_model_n_swa(llama_get_model(context_.get())) > 0;
}

}  // namespace ds4
