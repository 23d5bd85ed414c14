#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "llama.h"

namespace ds4 {

struct TextPart {
  std::string text;
  bool trusted = false;
};

struct TokenTable {
  std::vector<uint8_t> bytes;
  std::vector<int32_t> ends;
  std::vector<llama_token> control;
  std::vector<llama_token> end_of_turn;
};

// Holds no state of its own, so any thread may use it at any time.
class Tokenizer {
 public:
  explicit Tokenizer(const llama_model* model) : vocab_(llama_model_get_vocab(model)) {}

  std::vector<llama_token> Tokenize(const std::vector<TextPart>& parts) const;
  TokenTable Table() const;

 private:
  std::vector<llama_token> Encode(std::string_view text, bool parse_special) const;
  void AppendPlain(std::string_view text, std::vector<llama_token>& tokens) const;
  std::string Piece(llama_token token) const;
  bool IsControl(llama_token token) const;

  const llama_vocab* vocab_;
};

}  // namespace ds4
