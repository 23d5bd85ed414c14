#pragma once

#include <napi.h>

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace ds4 {

// Runs `work` on another thread, then resolves with `convert(env, result)` or rejects with what it threw.
// Both are destroyed on the main thread, so they may hold references to JavaScript values.
template <typename Work, typename Convert>
class Task : public Napi::AsyncWorker {
 public:
  Task(Napi::Env env, Work work, Convert convert)
      : AsyncWorker(env), deferred_(env), work_(std::move(work)), convert_(std::move(convert)) {}

  Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override { result_.emplace(work_()); }
  void OnOK() override { deferred_.Resolve(convert_(Env(), std::move(*result_))); }
  void OnError(const Napi::Error& error) override { deferred_.Reject(error.Value()); }

  Napi::Promise::Deferred deferred_;
  Work work_;
  Convert convert_;
  std::optional<std::invoke_result_t<Work&>> result_;
};

template <typename Work, typename Convert>
Napi::Promise RunTask(Napi::Env env, Work work, Convert convert) {
  auto* task = new Task<Work, Convert>(env, std::move(work), std::move(convert));  // Deletes itself.
  const Napi::Promise promise = task->promise();
  task->Queue();
  return promise;
}

// For work that has no result.
template <typename Work>
Napi::Promise RunTask(Napi::Env env, Work work) {
  return RunTask(
      env,
      [work = std::move(work)]() mutable {
        work();
        return true;
      },
      [](Napi::Env main, bool) { return main.Undefined(); });
}

template <typename Number>
Napi::TypedArrayOf<Number> ToTypedArray(Napi::Env env, const Number* numbers, size_t count) {
  auto array = Napi::TypedArrayOf<Number>::New(env, count);
  std::copy_n(numbers, count, array.Data());
  return array;
}

template <typename Number>
Napi::TypedArrayOf<Number> ToTypedArray(Napi::Env env, const std::vector<Number>& numbers) {
  return ToTypedArray(env, numbers.data(), numbers.size());
}

}  // namespace ds4
