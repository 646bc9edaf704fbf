#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace ampgw::async {

// Owns a file descriptor that is made at start-up, and without which the program cannot run.
class Descriptor {
 public:
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {
    if (descriptor >= 0) return;
    std::perror("amp-gateway");
    std::_Exit(EXIT_FAILURE);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(descriptor_); }

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace ampgw::async
