#include "log.h"

#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "llama.h"

namespace ds4 {
namespace {

std::mutex errors_mutex;
std::string errors;

void Log(ggml_log_level level, const char* text, void*) {
  if (level != GGML_LOG_LEVEL_WARN && level != GGML_LOG_LEVEL_ERROR) return;
  std::fputs(text, stderr);
  if (level != GGML_LOG_LEVEL_ERROR) return;
  const std::lock_guard lock(errors_mutex);
  errors += text;
}

}  // namespace

void CaptureLog() { llama_log_set(Log, nullptr); }

std::string TakeErrors() {
  const std::lock_guard lock(errors_mutex);
  return std::exchange(errors, {});
}

void ThrowLoggedErrors(const char* fallback) {
  const std::string logged = TakeErrors();
  throw std::runtime_error(logged.empty() ? fallback : logged);
}

}  // namespace ds4
