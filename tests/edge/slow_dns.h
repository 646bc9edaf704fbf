// Stands in for getaddrinfo in this program, so that one name's lookup hangs with no DNS server.
#pragma once

namespace ampgw::test {

// While it lives, a lookup of kHost hangs: for 20 s at most, so that a test which waits for one
// fails rather than hangs.
class SlowDns {
 public:
  static constexpr char kHost[] = "slow.invalid";

  SlowDns();
  ~SlowDns();

  int hanging() const;
};

// A name for 127.0.0.1, and how often it has been looked up.
inline constexpr char kCountedHost[] = "counted.invalid";
int CountedLookups();

}  // namespace ampgw::test
