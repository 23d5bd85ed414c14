#pragma once

#include <napi.h>

#include <atomic>
#include <memory>

#include "model.h"
#include "sequence.h"
#include "tokenizer.h"

namespace ds4 {

// Running tasks share ownership of this, so that neither `close` nor the garbage collector frees it while
// they use it.
struct LoadedModel {
  explicit LoadedModel(Model loaded)
      : model(std::move(loaded)), tokenizer(model.weights.get()), sequence(model) {}

  Model model;
  Tokenizer tokenizer;
  Sequence sequence;
  std::atomic<bool> busy{false};
};

// Implements `Engine` of ds4.d.ts, where each method is documented.
class Engine : public Napi::ObjectWrap<Engine> {
 public:
  using ObjectWrap::ObjectWrap;

  static Napi::Object New(Napi::Env env, std::shared_ptr<LoadedModel> loaded);

 private:
  Napi::Value Vocabulary(const Napi::CallbackInfo& info);
  Napi::Value Tokenize(const Napi::CallbackInfo& info);
  void SetThreads(const Napi::CallbackInfo& info);
  Napi::Value Evaluate(const Napi::CallbackInfo& info);
  void Interrupt(const Napi::CallbackInfo& info);
  Napi::Value Logits(const Napi::CallbackInfo& info);
  Napi::Value Sample(const Napi::CallbackInfo& info);
  Napi::Value Draft(const Napi::CallbackInfo& info);
  Napi::Value Truncate(const Napi::CallbackInfo& info);
  Napi::Value Clear(const Napi::CallbackInfo& info);
  Napi::Value StateSize(const Napi::CallbackInfo& info);
  Napi::Value SaveState(const Napi::CallbackInfo& info);
  Napi::Value RestoreState(const Napi::CallbackInfo& info);
  Napi::Value Close(const Napi::CallbackInfo& info);

  const std::shared_ptr<LoadedModel>& Open() const;
  Sequence& IdleSequence() const;
  template <typename Work>
  auto Exclusively(Work work) const;

  std::shared_ptr<LoadedModel> loaded_;
};

}  // namespace ds4
