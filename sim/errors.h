#pragma once

#include <stdexcept>
#include <string>
#include <utility>

// The ways in which a request ends early. The dispatcher turns each into a reply.
namespace ampsim {

// Amp's JSON error.
struct ApiError : std::runtime_error {
  ApiError(int status, std::string code, const std::string& message)
      : std::runtime_error(message), status(status), code(std::move(code)) {}
  int status;
  std::string code;
};

// A body that cannot be read. Most routes answer 400 with a code of their own; the rest answer
// `plain_status` in plain text.
struct BadBody : std::runtime_error {
  explicit BadBody(const std::string& message, int plain_status = 422)
      : std::runtime_error(message), plain_status(plain_status) {}
  int plain_status;
};

// Amp's handler panics, which closes the connection.
struct Panic : std::exception {};

}  // namespace ampsim
