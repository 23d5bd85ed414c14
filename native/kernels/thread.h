#pragma once

#include <cstddef>
#include <cstdint>

#include "ggml.h"

namespace ds4 {

constexpr size_t kCacheLine = 64;

constexpr int64_t DivideUp(int64_t count, int64_t by) { return (count + by - 1) / by; }

// Divides an operation's scratch memory into arrays. Given no memory, it only adds up their sizes.
class ScratchLayout {
 public:
  explicit ScratchLayout(void* memory = nullptr)
      : begin_(reinterpret_cast<uintptr_t>(memory)), next_(begin_) {}

  template <typename Item>
  Item* Take(size_t count) {
    const uintptr_t start = DivideUp(next_, kCacheLine) * kCacheLine;
    next_ = start + count * sizeof(Item);
    return reinterpret_cast<Item*>(start);
  }

  // Takes an array for each of `threads`, and returns that of thread `index`.
  template <typename Item>
  Item* TakeForThread(size_t count, int index, int threads) {
    const size_t stride = DivideUp(count * sizeof(Item), kCacheLine) * kCacheLine;
    return reinterpret_cast<Item*>(reinterpret_cast<uintptr_t>(Take<char>(stride * threads)) +
                                   stride * index);
  }

  // This allows for memory that does not begin on a cache line.
  size_t size() const { return next_ - begin_ + kCacheLine; }

 private:
  uintptr_t begin_;
  uintptr_t next_;
};

// One of the threads that run an operation together.
struct Thread {
  int index;
  int count;
  void* scratch;
  ggml_threadpool* pool;

  // Waits for all threads, and returns this one's first task. A kernel may call it once. Tasks are numbered
  // from 0 and handed out one by one, so that a slow or interrupted thread simply takes fewer.
  int64_t FirstTask() const;
  int64_t NextTask() const;
  void WaitForOthers() const;
};

}  // namespace ds4
