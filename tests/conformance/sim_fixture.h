#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "gmock/gmock.h"
#include "tests/conformance/test_amp.h"

namespace ampsim {

inline constexpr const char* kSchema =
    R"({"arrow": {"fields": [{"name": "n", "type": "UInt64", "nullable": false}]}})";

inline Json operator""_j(const char* text, size_t size) { return Json::parse(text, text + size); }

// Such as "404 JOB_NOT_FOUND".
inline std::string ErrorOf(const Reply& reply) {
  return absl::StrCat(reply.status, " ", Json::parse(reply.body).value("error_code", ""));
}

// The value at `key` in each of `objects`.
inline Json Each(const Json& objects, const char* key) {
  Json values = Json::array();
  for (const Json& object : objects) values.push_back(object.at(key));
  return values;
}

// A simulator that holds acme/eth@1.0.0, a raw dataset whose tables have one column, `n`.
class SimFixture : public testing::Test, public TestAmp {
 protected:
  static constexpr const char* kEth = "/datasets/acme/eth/versions/1.0.0";
  static constexpr const char* kEthDeployment = "/materialized-datasets/acme/eth/versions/1.0.0";

  explicit SimFixture(const std::string& api) : TestAmp(api) { Register("eth", RawManifest()); }

  static std::string RawManifest(const std::vector<std::string>& tables = {"blocks", "logs",
                                                                           "transactions"},
                                 const char* kind = "evm-rpc", int start_block = 0) {
    Json manifest = {{"kind", kind}, {"network", "devnet"}, {"start_block", start_block}};
    for (const std::string& table : tables) {
      manifest["tables"][table] = {{"network", "devnet"}, {"schema", Json::parse(kSchema)}};
    }
    return manifest.dump();
  }

  // As version 1.0.0. Returns the hash.
  std::string Register(const std::string& name, const std::string& manifest) {
    const char* body = R"({"namespace": "acme", "name": "$0", "version": "1.0.0", "manifest": $1})";
    return Post("/datasets", absl::Substitute(body, name, manifest))["manifest_hash"];
  }

  // A derived dataset whose table `blocks` reads that of acme/`source`@1.0.0.
  std::string RegisterReader(const std::string& name, const std::string& source,
                             const std::string& more_table_keys = "") {
    return Register(name, absl::Substitute(R"({"kind": "manifest",
        "dependencies": {"up": "acme/$0@1.0.0"},
        "tables": {"blocks": {"input": {"sql": "SELECT n FROM up.blocks"}, "schema": $1 $2}}})",
                                           source, kSchema, more_table_keys));
  }

  // Deploys acme/eth as 2026-11 does. Returns the composite's id.
  int Materialize(const std::string& options = "{}") { return Post(kEthDeployment, options)["id"]; }
  // The same for the earlier releases.
  int Deploy(const std::string& options = "{}") {
    return Post(absl::StrCat(kEth, "/deploy"), options)["job_id"];
  }

  Json History(int job) {
    return Each(Get(absl::StrCat("/jobs/", job, "/events"))["events"], "event_type");
  }
  std::string StatusOf(int job) { return Get(absl::StrCat("/jobs/", job))["status"]; }
};

}  // namespace ampsim
