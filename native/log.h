#pragma once

#include <string>

namespace ds4 {

// Sends llama.cpp's log to stderr and keeps its errors, which are the only account it gives of a failure.
void CaptureLog();

// Returns the errors logged since the last call, one on each line, and clears them.
std::string TakeErrors();

// Throws those errors, or `fallback` if there are none.
[[noreturn]] void ThrowLoggedErrors(const char* fallback);

}  // namespace ds4
