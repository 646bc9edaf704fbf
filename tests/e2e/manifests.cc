#include "tests/e2e/manifests.h"

#include <fstream>
#include <random>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/json/document.h"
#include "tests/e2e/amp.h"

namespace e2e {
namespace {

using ampgw::json::Document;

std::string RecordedManifest(const std::string& release) {
  const std::string path = absl::StrCat(AMPGW_SOURCE_DIR "/tests/recordings/",
                                        release == kMarch ? kMarch : kApril, "/revisions.jsonl");
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const Document exchange = Document::Parse(line).value();
    const ampgw::json::Value request = exchange.root()["request"];
    if (request["path"].StringOrEmpty() != "/datasets") continue;
    return Document::Parse(request["body"].String()).value().root()["manifest"].Json();
  }
  throw std::runtime_error(path + " registers no dataset");
}

void Replace(std::string& text, const std::string& from, const std::string& to) {
  if (absl::StrReplaceAll({{from, to}}, &text) == 0) {
    throw std::runtime_error("the recorded manifest has no " + from);
  }
}

}  // namespace

std::string NewRawManifest(const std::string& release, const std::string& network,
                           uint64_t start_block) {
  std::string manifest = RecordedManifest(release);
  Replace(manifest, R"("devnet")", absl::StrCat("\"", network, "\""));
  Replace(manifest, R"("start_block":0)", absl::StrCat(R"("start_block":)", start_block));
  Replace(manifest, R"("dict_id":0)", absl::StrCat(R"("dict_id":)", std::random_device()()));
  return manifest;
}

}  // namespace e2e
