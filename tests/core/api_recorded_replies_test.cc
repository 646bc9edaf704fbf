// Every success that a real controller gave is handed to the function that reads that route, and
// the result must hold each of its values.
#include <regex>

#include "absl/strings/ascii.h"
#include "server/amp/datasets.h"
#include "server/amp/deploy_request.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/amp/progress.h"
#include "server/amp/providers.h"
#include "server/amp/revisions.h"
#include "server/amp/schema.h"
#include "server/amp/workers.h"
#include "tests/core/json_match.h"
#include "tests/core/recordings.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

using Json = nlohmann::json;

// The objects of a map, each with its key as `name`.
Json NamedItems(const Json& map) {
  Json items = Json::array();
  for (const auto& [name, value] : map.items()) {
    items.push_back(value);
    items.back()["name"] = name;
  }
  return items;
}

template <typename Messages>
Json AsJsonArray(const Messages& messages) {
  Json items = Json::array();
  for (const auto& message : messages) items.push_back(AsJson(message));
  return items;
}

// The secrets in the recordings are all in this URL's path and query.
Json WithoutSecretPath(const Json& reply) {
  static const std::regex secret_path(R"re((:8545)/[^ )"]*)re");
  return Json::parse(std::regex_replace(reply.dump(), secret_path, "$1"));
}

class RecordedRepliesTest : public ReleaseTest {
 protected:
  // Runs `check` for each recorded success of a route, while the controller answers that route with
  // it. `check` gets the reply, and gives Amp's values and ours.
  void ForEach(const std::string& route, const std::function<std::pair<Json, Json>(Json)>& check) {
    const std::regex pattern(std::regex_replace(route, std::regex("\\*"), "[^/]+"));
    eu.tamper = [&](const ampsim::Request& request, ampsim::Reply& reply) {
      const std::string path = request.target.substr(0, request.target.find('?'));
      if (std::regex_match(request.method + " " + path, pattern)) {
        reply = {ampsim::Reply::Kind::kAnswer,
                 current_->status,
                 "application/json",
                 current_->body,
                 {},
                 {}};
      }
    };
    for (const RecordedExchange& exchange : exchanges_) {
      if (exchange.status / 100 != 2 ||
          !std::regex_match(exchange.method + " " + exchange.path, pattern)) {
        continue;
      }
      current_ = &exchange;
      checked_.insert(exchange.place);
      SCOPED_TRACE(exchange.place);
      const auto [theirs, ours] = check(Json::parse(exchange.body));
      EXPECT_EQ(Mismatch(theirs, ours), "");
    }
    eu.tamper = nullptr;
  }

  template <typename T>
  async::Result<T> Outcome(Task<T> task) {
    std::optional<async::Result<T>> result;
    async::Spawn(std::move(task), [&result](async::Result<T> value) { result = std::move(value); });
    clock.RunUntil([&result] { return result.has_value(); });
    return std::move(result).value();
  }
  template <typename T>
  T Await(Task<T> task) {
    return Outcome(std::move(task)).value();
  }
  amp::Upstream up() {
    return gateway().core().fleet.One(gateway().NewCall({.no_cache = true}), "eu").value();
  }

  void CheckDatasets();
  void CheckManifests();
  void CheckJobs();
  void CheckRevisions();
  void CheckWorkersAndProviders();

  const std::vector<RecordedExchange> exchanges_ = Recordings(GetParam());
  const RecordedExchange* current_ = nullptr;
  std::set<std::string> checked_;
  const amp::DatasetRef any_ = {"acme", "eth", "1.0.0"};
};

// The revision is the caller's own, and a derived dataset's start block a placeholder.
Json DatasetValues(Json reply) {
  reply.erase("revision");
  reply.erase("version");
  if (reply["kind"] == "manifest") reply["start_block"] = nullptr;
  return reply;
}

void RecordedRepliesTest::CheckDatasets() {
  const auto named = [](const Json& reply) {
    return amp::DatasetRef{reply["namespace"], reply["name"], "dev"};
  };
  ForEach("GET /datasets",
          [&](Json reply) { return std::pair(reply, AsJson(*Await(amp::ListDatasets(up())))); });
  ForEach("GET /datasets/*/*/versions", [&](Json reply) {
    const auto list = Outcome(amp::ListVersions(up(), named(reply)));
    if (reply["special_tags"].empty())
      return std::pair<Json, Json>(true, absl::IsNotFound(list.status()));
    reply["dev_hash"] = reply["special_tags"]["dev"];
    reply.erase("special_tags");
    return std::pair(reply, AsJson(*list.value()));
  });
  ForEach("GET /datasets/*/*/versions/*", [&](Json reply) {
    return std::pair(DatasetValues(reply), AsJson(*Await(amp::Resolve(up(), named(reply)))));
  });
  ForEach("POST /datasets", [&](Json reply) {
    return std::pair(DatasetValues(reply),
                     AsJson(Await(amp::RegisterDataset(up(), named(reply), "{}"))));
  });
  ForEach("POST /schema", [&](Json reply) {
    Json schemas = Json::array();
    for (const auto& [name, schema] : reply["schemas"].items()) {
      schemas.push_back(
          {{"name", name}, {"schema", schema}, {"columns", schema["arrow"]["fields"]}});
    }
    return std::pair(schemas, AsJson(Await(amp::AnalyzeSchema(up(), {})))["schemas"]);
  });
}

void RecordedRepliesTest::CheckManifests() {
  const auto text_of = [](const amp::Manifest& manifest) {
    return Json(std::string(manifest.json()));
  };
  ForEach("GET /manifests",
          [&](Json reply) { return std::pair(reply, AsJson(*Await(amp::ListManifests(up())))); });
  ForEach("GET /manifests/*", [&](const Json&) {
    const std::string hash = current_->path.substr(current_->path.rfind('/') + 1);
    return std::pair(Json(current_->body), text_of(*Await(amp::GetManifest(up(), hash))));
  });
  ForEach("GET /manifests/*/datasets", [&](Json reply) {
    return std::pair(reply["datasets"],
                     AsJson(*Await(amp::ListManifestDatasets(up(), reply["hash"])))["datasets"]);
  });
  ForEach("POST /manifests", [&](Json reply) {
    return std::pair(reply, Json{{"hash", Await(amp::StoreManifest(up(), "{}"))}});
  });
  ForEach("DELETE /manifests", [&](Json reply) {
    return std::pair(reply, Json{{"deleted_count", Await(amp::PruneManifests(up()))}});
  });
  // The gateway reads this route only from an Amp that lacks the one by hash.
  eu.Fault(R"({"method": "GET", "route": "/manifests/*", "status": 404, "body": ""})");
  ForEach("GET /datasets/*/*/versions/*/manifest", [&](const Json&) {
    return std::pair(Json(current_->body),
                     text_of(*Await(amp::GetManifest(up(), any_.revision, any_))));
  });
}

void RecordedRepliesTest::CheckJobs() {
  ForEach("GET /jobs", [&](Json reply) {
    return std::pair(reply["jobs"], AsJsonArray(Await(amp::ListJobsPage(up(), {}))));
  });
  ForEach("GET /jobs/*", [&](Json reply) {
    const Json& descriptor = reply["descriptor"];
    reply["kind"] = descriptor["kind"];
    if (descriptor.contains("dataset_name")) {
      reply["dataset"] =
          descriptor.value("dataset_namespace", "") + "/" + descriptor.value("dataset_name", "");
      reply["manifest_hash"] = descriptor["manifest_hash"];
      const std::string end = descriptor["end_block"].is_null() ? "" : descriptor["end_block"];
      reply["latest"] = end == "latest" ? Json(true) : Json();
      reply["behind_head"] = end[0] == '-' ? Json(end.substr(1)) : Json();
      reply["end_block"] = absl::ascii_isdigit(end[0]) ? Json(end) : Json();
    }
    const v1::Job job = Await(amp::GetJob(up(), 1));
    EXPECT_EQ(v1::JobStatus_Name(job.status()), "JOB_STATUS_" + reply.value("status", ""));
    return std::pair(reply, AsJson(job));
  });
  ForEach("GET /datasets/*/*/versions/*/jobs", [&](Json reply) {
    std::set<Json> seen;
    Json first_of_each = Json::array();
    for (const Json& job : reply["jobs"]) {
      if (seen.insert(job["id"]).second) first_of_each.push_back(job);
    }
    return std::pair(first_of_each, AsJsonArray(Await(amp::ListDatasetJobs(up(), any_))));
  });
  ForEach("GET /jobs/*/events", [&](Json reply) {
    return std::pair(reply["events"], AsJsonArray(Await(amp::ListEvents(up(), 1))));
  });
  ForEach("GET /jobs/*/events/*", [&](Json reply) {
    reply = WithoutSecretPath(reply);
    reply.erase("job_id");
    if (const Json detail = reply.value("detail", Json::object()); detail.contains("error_code")) {
      const Json trace =
          detail["error_context"].value("stack_trace", Json::array({detail["error_message"]}));
      EXPECT_THAT(trace.back().get<std::string>(),
                  testing::StartsWith(Await(amp::GetEvent(up(), 1, 1)).event.error().summary()));
      reply["error"] = {{"error_code", detail["error_code"]},
                        {"attempt_index", detail["error_context"]["attempt_index"]}};
    }
    const amp::EventDetail found = Await(amp::GetEvent(up(), 1, 1));
    Json ours = AsJson(found.event);
    ours["detail_json"] = found.detail_json;
    return std::pair(reply, ours);
  });
  ForEach("GET /jobs/*/progress", [&](Json reply) {
    reply["tables"] = NamedItems(reply["tables"]);
    const amp::ProgressReading reading = Await(amp::GetProgress(up(), 1));
    EXPECT_EQ(reading.reports_lag, GetParam() != "2026-03" || reply["tables"].empty());
    Json ours = AsJson(reading.progress);
    ours["job_id"] = ours["job"]["id"];
    ours["detail_json"] = reading.detail_json;
    return std::pair(WithoutSecretPath(reply), ours);
  });
  ForEach("POST /datasets/*/*/versions/*/deploy", [&](Json reply) {
    v1::Dataset dataset;
    dataset.set_namespace_(any_.ns);
    dataset.set_name(any_.name);
    dataset.set_manifest_hash(any_.revision);
    const amp::DeployRequest request{dataset, {}, amp::Feature::kDeployRoute, "{}"};
    return std::pair(reply, Json{{"job_id", Await(amp::Deploy(up(), request))}});
  });
  ForEach("POST /jobs", [&](Json reply) {
    return std::pair(reply, Json{{"job_id", Await(amp::CreateJob(up(), "{}"))}});
  });
}

void RecordedRepliesTest::CheckRevisions() {
  ForEach("GET /revisions", [&](Json reply) {
    return std::pair(reply, AsJsonArray(Await(amp::ListRevisions(up(), {{}, {}, 100}))));
  });
  ForEach("GET /revisions/*",
          [&](Json reply) { return std::pair(reply, AsJson(Await(amp::GetRevision(up(), 1)))); });
  ForEach("GET /files/*",
          [&](Json reply) { return std::pair(reply, AsJson(Await(amp::GetFile(up(), 1)))); });
  ForEach("POST /revisions", [&](Json reply) {
    return std::pair(reply,
                     Json{{"location_id", Await(amp::CreateRevision(up(), {any_, "t"}, "p"))}});
  });
  ForEach("DELETE /revisions/*/prune", [&](Json reply) {
    return std::pair(reply, AsJson(Await(amp::PruneRevision(up(), {}))));
  });
  ForEach("DELETE /revisions/*/truncate", [&](Json reply) {
    return std::pair(reply, AsJson(Await(amp::TruncateRevision(up(), {}))));
  });
  ForEach("POST /revisions/*/restore", [&](Json reply) {
    return std::pair(reply, AsJson(Await(amp::RestoreRevision(up(), 1))));
  });
  ForEach("POST /datasets/*/*/versions/*/restore", [&](Json reply) {
    return std::pair(reply, AsJson(Await(amp::RestoreDataset(up(), any_))));
  });
}

Json ProviderValues(Json provider) {
  Json values = {{"name", provider["name"]}, {"kind", provider["kind"]}};
  provider.erase("name");
  provider.erase("kind");
  values["config"] = provider;
  return values;
}

void RecordedRepliesTest::CheckWorkersAndProviders() {
  ForEach("GET /workers", [&](Json reply) {
    return std::pair(reply["workers"], AsJsonArray(Await(amp::ListWorkers(up()))));
  });
  ForEach("GET /workers/*",
          [&](Json reply) { return std::pair(reply, AsJson(Await(amp::GetWorker(up(), "w")))); });
  ForEach("GET /providers", [&](Json reply) {
    EXPECT_THAT(AsJsonArray(Await(amp::ListProviders(up(), amp::Secrets::kRedact))).dump(),
                Not(testing::HasSubstr("SECRET")));
    for (Json& provider : reply["providers"]) provider = ProviderValues(provider);
    return std::pair(reply["providers"],
                     AsJsonArray(Await(amp::ListProviders(up(), amp::Secrets::kReveal))));
  });
  ForEach("GET /providers/*", [&](Json reply) {
    return std::pair(ProviderValues(reply),
                     AsJson(Await(amp::GetProvider(up(), "p", amp::Secrets::kReveal))));
  });
}

TEST_P(RecordedRepliesTest, EachDecodesWithItsValues) {
  CheckDatasets();
  CheckManifests();
  CheckJobs();
  CheckRevisions();
  CheckWorkersAndProviders();
  for (const RecordedExchange& exchange : exchanges_) {
    if (exchange.status / 100 != 2 || exchange.body.empty()) continue;
    EXPECT_TRUE(checked_.contains(exchange.place)) << exchange.place << " was not decoded";
  }
  EXPECT_GT(checked_.size(), 350);
}

TEST(Mismatch, FindsEachKindOfDifference) {
  const Json amp = Json::parse(R"({"id": 1, "end": null, "list": [{"a": 1}], "d": {"x": 1}})");
  const Json same =
      Json::parse(R"({"id": "1", "list": [{"a": 1, "b": 2}], "d_json": "{\"x\":1}"})");
  EXPECT_EQ(Mismatch(amp, same), "");
  for (const char* change : {R"({"id": "2"})", R"({"id": null})", R"({"end": "0"})",
                             R"({"list": []})", R"({"list": [{"a": 2}]})", R"({"d_json": "{}"})"}) {
    Json changed = same;
    changed.merge_patch(Json::parse(change));
    EXPECT_NE(Mismatch(amp, changed), "") << change;
  }
}

INSTANTIATE_TEST_SUITE_P(Amp, RecordedRepliesTest, testing::Values("2026-03", "2026-04"),
                         ReleaseName);

}  // namespace
}  // namespace ampgw::test
