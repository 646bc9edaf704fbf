// The kinds of load. Each prints lines of JSON, and throws at the first reply that is no success.
#pragma once

#include <string>
#include <vector>

#include "tests/benchmarks/http2_client.h"

namespace ampgw::bench {

// Keeps `in_flight` calls under way for `seconds`. Each reply must be `expected`, byte for byte.
// Prints {"calls", "seconds", "median_seconds", "p99_seconds"}.
void Saturate(const Target& target, const std::string& request, const std::string& expected,
              int in_flight, double seconds);

// Starts a call every millisecond until it is killed, whether or not earlier ones were answered, so
// that a stall counts for as long as it lasts. Prints [started_at, seconds] for each.
void Probe(const Target& target, const std::string& request, const std::string& expected);

// Holds `count` streams, which take turns among `requests`, until it is killed. Each time that all
// have had one more message it prints {"at", "messages"}, with the distinct ones in hex.
void HoldStreams(const Target& target, const std::vector<std::string>& requests, int count);

}  // namespace ampgw::bench
