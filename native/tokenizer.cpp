#include "tokenizer.h"

namespace ds4 {
namespace {

size_t FirstCharacterSize(std::string_view utf8) {
  size_t size = 1;
  while (size < utf8.size() && (utf8[size] & 0xC0) == 0x80) size++;
  return size;
}

}  // namespace

std::vector<llama_token> Tokenizer::Tokenize(const std::vector<TextPart>& parts) const {
  std::vector<llama_token> tokens;
  std::string plain;
  for (const TextPart& part : parts) {
    if (!part.trusted) {
      plain += part.text;
      continue;
    }
    for (const llama_token token : Encode(part.text, /*parse_special=*/true)) {
      if (!IsControl(token)) {
        plain += Piece(token);
        continue;
      }
      AppendPlain(plain, tokens);
      plain.clear();
      tokens.push_back(token);
    }
  }
  AppendPlain(plain, tokens);
  return tokens;
}

TokenTable Tokenizer::Table() const {
  TokenTable table;
  for (llama_token token = 0; token < llama_vocab_n_tokens(vocab_); token++) {
    const std::string piece = Piece(token);
    table.bytes.insert(table.bytes.end(), piece.begin(), piece.end());
    table.ends.push_back(static_cast<int32_t>(table.bytes.size()));
    if (IsControl(token)) table.control.push_back(token);
    if (llama_vocab_is_eog(vocab_, token)) table.end_of_turn.push_back(token);
  }
  return table;
}

std::vector<llama_token> Tokenizer::Encode(std::string_view text, bool parse_special) const {
  const auto size = static_cast<int32_t>(text.size());
  std::vector<llama_token> tokens(text.size() + 1);
  const auto encode = [&] {
    return llama_tokenize(vocab_, text.data(), size, tokens.data(), static_cast<int32_t>(tokens.size()),
                          /*add_special=*/false, parse_special);
  };
  int32_t count = encode();
  if (count < 0) {
    tokens.resize(-count);
    count = encode();
  }
  tokens.resize(count);
  return tokens;
}

// llama.cpp matches user-defined tokens even in plain text, and V4's markers are of that kind.
// Cut after its first character, such a spelling no longer matches.
void Tokenizer::AppendPlain(std::string_view text, std::vector<llama_token>& tokens) const {
  for (const llama_token token : Encode(text, /*parse_special=*/false)) {
    if (!IsControl(token)) {
      tokens.push_back(token);
      continue;
    }
    const std::string spelling = Piece(token);
    const size_t cut = FirstCharacterSize(spelling);
    AppendPlain(spelling.substr(0, cut), tokens);
    AppendPlain(spelling.substr(cut), tokens);
  }
}

std::string Tokenizer::Piece(llama_token token) const {
  const auto write = [&](std::string& into) {
    return llama_token_to_piece(vocab_, token, into.data(), static_cast<int32_t>(into.size()), /*lstrip=*/0,
                                /*special=*/true);
  };
  std::string piece;
  piece.resize(-write(piece));
  write(piece);
  return piece;
}

// Some vocabularies add single characters, or runs of white space, as user-defined tokens. Those are text.
bool Tokenizer::IsControl(llama_token token) const {
  if (!(llama_vocab_get_attr(vocab_, token) & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_USER_DEFINED))) {
    return false;
  }
  const std::string piece = Piece(token);
  return FirstCharacterSize(piece) < piece.size() && piece.find_first_not_of(" \t\r\n") != std::string::npos;
}

}  // namespace ds4
