#pragma once

#include <cstdint>
#include <vector>

#include "model.h"
#include "speculative.h"
#include "state.h"

namespace ds4 {

// The model's own drafter: an MTP head or a DSpark model. It guesses the next tokens from the model's hidden
// states, and has a KV cache of its own that follows the model's. A draft is only a guess, so a drafter that
// cannot follow starts again from an empty cache, and nothing fails.
class Drafter {
 public:
  Drafter(const Model& model, llama_context* target);

  llama_context* context() const { return context_.get(); }
  int32_t longest_draft() const { return static_cast<int32_t>(by_length_.size()); }

  // Reads the hidden states of the target's last pass. `kept` may leave out tokens at the end of that pass.
  void Follow(const common_batch& kept);
  // Guesses `count` tokens to follow `last`, which is not evaluated yet and belongs at `position`.
  std::vector<llama_token> Draft(llama_token last, int32_t position, int32_t count);
  // Makes the cache one that can be continued at `length`.
  void Truncate(int32_t length);

  size_t StateSize(StateScope scope) const;
  void SaveState(StateScope scope, uint8_t* into) const;
  // The state may be empty, or another drafter's.
  void RestoreState(StateScope scope, const uint8_t* from, size_t size, int32_t length);

 private:
  common_speculative* follower() const { return by_length_.back().get(); }
  std::vector<uint8_t> CarriedState() const;
  size_t CacheSize(StateScope scope) const;
  bool SavesCache(StateScope scope) const;

  llama_context_ptr context_;
  // llama.cpp fixes a draft's length when it makes the drafting object, so there is one for each length. They
  // share the context.
  std::vector<common_speculative_ptr> by_length_;
};

}  // namespace ds4
