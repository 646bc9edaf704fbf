#include <algorithm>
#include <cstdlib>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/names.h"
#include "server/app/config_tables.h"
#include "server/app/values.h"
#include "server/call/error.h"
#include "server/rpc/tls_files.h"

namespace ampgw::app {
namespace {

using Tokens = absl::StatusOr<std::vector<std::string>>;

absl::StatusOr<std::string> PathIf(const absl::Status& check, const std::string& path) {
  if (check.ok()) return path;
  return absl::InvalidArgumentError(absl::StrCat(call::Quoted(path), " ", check.message()));
}

void ReadAccess(Section& section, const std::vector<std::string>& all, call::Caller& caller) {
  caller.role = ReadRole(section, "role").value_or(call::Role::kReader);
  if (!section.Has("role"))
    section.Fail("role", R"(is required: "none", "reader", "operator" or "admin")");
  section.Table("namespaces", [&caller](Section& namespaces) {
    for (const std::string& ns : namespaces.Keys()) {
      if (const auto role = ReadRole(namespaces, ns)) caller.namespaces[ns] = *role;
      if (const absl::Status valid = amp::CheckNamespace(ns); !valid.ok()) {
        namespaces.Fail(ns, absl::StrCat("is an ", valid.message()));
      }
    }
  });
  std::vector<std::string> allowed;
  section.Texts(
      "controllers", allowed, [&](const std::string& name) -> absl::StatusOr<std::string> {
        if (std::count(all.begin(), all.end(), name) > 0) return name;
        return absl::InvalidArgumentError(absl::StrCat(
            "has ", call::Quoted(name), ", but the controllers are: ", absl::StrJoin(all, ", ")));
      });
  if (section.Has("controllers")) caller.controllers.emplace(allowed.begin(), allowed.end());
}

void ReadCallerLimits(Section& section, call::CallerLimits& limits) {
  section.Count("max_calls", limits.max_calls, 1, 10'000'000);
  section.Count("max_streams", limits.max_streams, 1, 10'000'000);
  section.Count("calls_per_second", limits.calls_per_second, 1, 10'000'000);
}

// An exact certificate name goes before a pattern, so those two may overlap.
void RefuseOverlap(Section& section, const auth::KnownCaller& known,
                   const auth::KnownCaller& other) {
  const auto refuse = [&](const std::string& key, absl::string_view credential) {
    section.Fail(key, absl::StrCat("can match the same ", credential, " as caller ",
                                   call::Quoted(other.caller.name)));
  };
  if (known.issuer == other.issuer && !known.claims.empty() && !other.claims.empty() &&
      auth::ClaimsOverlap(known.claims, other.claims)) {
    refuse("claims", "token");
  }
  for (const std::string& a : known.certificate_names) {
    for (const std::string& b : other.certificate_names) {
      if (auth::IsCertificatePattern(a) && auth::IsCertificatePattern(b) && a != b &&
          auth::Overlap(a, b)) {
        return refuse("certificate", "name");
      }
    }
  }
}

// From `token_file` or `token_env`; none if neither is there. No error repeats the key's value:
// people paste the token itself there.
std::vector<std::string> ReadTokens(Section& section) {
  std::vector<std::string> tokens;
  section.Text("token_file", tokens, [&](const std::string& path) -> Tokens {
    const std::string file = section.PathFrom(path);
    std::map<std::string, std::string>& known = section.reading().token_files;
    if (!known.contains(file)) {
      absl::StatusOr<std::string> text = ReadSmallFile(file);
      if (!text.ok()) return text.status();
      known[file] = *std::move(text);
    }
    return ParseTokens(known[file]);
  });
  section.Text("token_env", tokens, [](const std::string& name) -> Tokens {
    if (const char* text = std::getenv(name.c_str())) return ParseTokens(text);
    return absl::InvalidArgumentError("must be the name of an environment variable that is set");
  });
  if (section.Has("token_file") && section.Has("token_env")) {
    section.Fail("token_env", "cannot be combined with token_file");
  }
  return tokens;
}

}  // namespace

std::string ReadOwnToken(Section& section) {
  const std::vector<std::string> tokens = ReadTokens(section);
  if (tokens.size() > 1) section.Fail("", "must have one token, but is given several lines");
  return tokens.empty() ? "" : tokens.front();
}

void ReadCertificateFile(Section& section, const std::string& key, std::string& path) {
  section.Text(key, path, [&](const std::string& text) {
    const std::string file = section.PathFrom(text);
    return PathIf(
        section.reading().check_key_files ? rpc::CheckCertificateFile(file) : absl::OkStatus(),
        file);
  });
}

std::optional<call::Role> ReadRole(Section& section, const std::string& key) {
  using call::Role;
  const auto index = section.Choice(key, {RoleName(Role::kNone), RoleName(Role::kReader),
                                          RoleName(Role::kOperator), RoleName(Role::kAdmin)});
  if (!index.has_value()) return std::nullopt;
  return static_cast<Role>(static_cast<int>(Role::kNone) + static_cast<int>(*index));
}

std::vector<auth::KnownCaller> ReadCallers(Section& root, const auth::Options& options) {
  std::vector<auth::KnownCaller> callers;
  // By kind and value.
  std::map<std::pair<std::string, std::string>, std::string> holders;
  root.NamedTables("callers", [&](const std::string& name, Section& section) {
    auth::KnownCaller& known = callers.emplace_back();
    known.caller.name = name;
    if (name.empty() || name == "anonymous") section.Fail("", "must have another name");
    ReadAccess(section, options.controllers, known.caller);
    ReadCallerLimits(section, known.caller.limits);
    ReadTokenClaims(section, options.issuers, known);
    known.tokens = ReadTokens(section);
    section.Texts("certificate", known.certificate_names,
                  [](const std::string& text) { return text; });
    if (!section.Has("token_file") && !section.Has("token_env") && !section.Has("issuer") &&
        known.certificate_names.empty()) {
      section.Fail(
          "", "needs a credential: token_file, token_env or certificate, or issuer and claims");
    }
    const auto claim = [&](const std::string& kind, const std::string& value) {
      const std::string& holder = holders.try_emplace({kind, value}, name).first->second;
      if (holder == name) return;
      section.Fail("", absl::StrCat("has the same ", kind, " as caller ", call::Quoted(holder)));
    };
    for (const std::string& token : known.tokens) claim("token", token);
    for (const std::string& subject : known.certificate_names) claim("certificate", subject);
    for (size_t earlier = 0; earlier + 1 < callers.size(); ++earlier) {
      RefuseOverlap(section, known, callers[earlier]);
    }
  });
  return callers;
}

rpc::TlsOptions ReadTls(Section& tls) {
  rpc::TlsOptions options;
  ReadCertificateFile(tls, "certificate_file", options.certificate_file);
  tls.Text("key_file", options.key_file, [&](const std::string& text) {
    const std::string file = tls.PathFrom(text);
    const bool comparable = tls.reading().check_key_files && !options.certificate_file.empty();
    return PathIf(comparable ? rpc::CheckKeyFile(file, options.certificate_file) : absl::OkStatus(),
                  file);
  });
  for (const char* key : {"certificate_file", "key_file"}) {
    if (!tls.Has(key)) tls.Fail(key, "is required");
  }
  ReadCertificateFile(tls, "client_ca_file", options.client_ca_file);
  tls.Bool("require_client_certificate", options.require_client_certificate);
  if (options.require_client_certificate && !tls.Has("client_ca_file")) {
    tls.Fail("require_client_certificate", "needs client_ca_file");
  }
  tls.Duration("reload_interval", options.reload_interval, absl::Seconds(1));
  tls.Text("health_listen", options.health_listen, http::ParseAddress);
  return options;
}

}  // namespace ampgw::app
