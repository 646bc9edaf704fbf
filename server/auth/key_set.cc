#include "server/auth/key_set.h"

#include <cjose/cjose.h>
#include <openssl/err.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/call/error.h"

namespace ampgw::auth {
namespace {

constexpr size_t kMaxKeys = 1000;
// A token with no key id is tried against several keys, on the loop.
constexpr int kMaxKeysTried = 8;

struct PublicKey {
  std::shared_ptr<cjose_jwk_t> handle;
  std::vector<std::string> algorithms;
  size_t signature_bytes = 0;
  // Equal for equal keys.
  std::string numbers;
};

std::shared_ptr<cjose_jwk_t> Owned(cjose_jwk_t* key) {
  // What is left in this thread's queue would be taken for the error of the next TLS operation.
  ERR_clear_error();
  return key == nullptr ? nullptr : std::shared_ptr<cjose_jwk_t>(key, cjose_jwk_release);
}

std::string TextOf(const json::Value& value) { return value.is_string() ? value.String() : ""; }

// A big-endian number without leading zeros, or empty. Some issuers pad their base64.
std::string NumberOf(const json::Value& value) {
  std::string text = TextOf(value);
  text.erase(text.find_last_not_of('=') + 1);
  std::string bytes = FromBase64Url(text).value_or("");
  return bytes.erase(0, bytes.find_first_not_of('\0'));
}

uint8_t* BytesOf(std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); }

PublicKey RsaKey(const json::Value& jwk) {
  std::string n = NumberOf(jwk["n"]);
  std::string e = NumberOf(jwk["e"]);
  // With an exponent of 1, anyone could sign.
  if (n.size() < 2048 / 8 || n.size() > 8192 / 8 || e.empty() || e.size() > 4 || e == "\1")
    return {};
  cjose_jwk_rsa_keyspec spec{};
  spec.n = BytesOf(n);
  spec.nlen = n.size();
  spec.e = BytesOf(e);
  spec.elen = e.size();
  return {Owned(cjose_jwk_create_RSA_spec(&spec, nullptr)),
          {"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"},
          n.size(),
          absl::StrCat(n.size(), ":", n, e)};
}

PublicKey EcKey(const json::Value& jwk) {
  struct Curve {
    const char* name;
    cjose_jwk_ec_curve id;
    const char* algorithm;
    size_t bytes;
  };
  constexpr Curve kCurves[] = {{"P-256", CJOSE_JWK_EC_P_256, "ES256", 32},
                               {"P-384", CJOSE_JWK_EC_P_384, "ES384", 48},
                               {"P-521", CJOSE_JWK_EC_P_521, "ES512", 66}};
  std::string x = NumberOf(jwk["x"]);
  std::string y = NumberOf(jwk["y"]);
  for (const Curve& curve : kCurves) {
    if (TextOf(jwk["crv"]) != curve.name || std::max(x.size(), y.size()) > curve.bytes) continue;
    cjose_jwk_ec_keyspec spec{
        .crv = curve.id, .x = BytesOf(x), .xlen = x.size(), .y = BytesOf(y), .ylen = y.size()};
    return {Owned(cjose_jwk_create_EC_spec(&spec, nullptr)),
            {curve.algorithm},
            2 * curve.bytes,
            absl::StrCat(x.size(), ":", x, y)};
  }
  return {};
}

// A SPIFFE bundle also has `x509-svid` keys, which sign certificates.
bool SignsTokens(const json::Value& jwk) {
  const std::string use = TextOf(jwk["use"]);
  if (jwk["use"].present() && use != "sig" && use != "jwt-svid") return false;
  const std::vector<json::Value> operations = jwk["key_ops"].ItemsIfAny();
  return operations.empty() ||
         std::any_of(operations.begin(), operations.end(),
                     [](const json::Value& one) { return TextOf(one) == "verify"; });
}

std::optional<PublicKey> ReadPublicKey(const json::Value& jwk) {
  if (!jwk.is_object() || !SignsTokens(jwk)) return std::nullopt;
  const std::string type = TextOf(jwk["kty"]);
  PublicKey key = type == "RSA" ? RsaKey(jwk) : type == "EC" ? EcKey(jwk) : PublicKey();
  if (jwk["alg"].present()) {
    std::erase_if(key.algorithms,
                  [&](const std::string& one) { return one != TextOf(jwk["alg"]); });
  }
  if (key.handle == nullptr || key.algorithms.empty()) return std::nullopt;
  return key;
}

bool Allows(const PublicKey& key, const std::string& algorithm) {
  return std::count(key.algorithms.begin(), key.algorithms.end(), algorithm) > 0;
}

// cjose takes the algorithm from the token, so the key must have allowed it first.
bool HasSigned(const PublicKey& key, const Jwt& jwt) {
  if (jwt.signature_bytes != key.signature_bytes) return false;
  const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> jws(
      cjose_jws_import(jwt.text.data(), jwt.text.size(), nullptr), cjose_jws_release);
  const bool verified = jws != nullptr && cjose_jws_verify(jws.get(), key.handle.get(), nullptr);
  ERR_clear_error();
  return verified;
}

}  // namespace

struct KeySet::Key : PublicKey {
  std::string id;
};

absl::StatusOr<KeySet> KeySet::Parse(absl::string_view text) {
  const absl::StatusOr<json::Document> document = json::Document::Parse(text);
  if (!document.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("is not a JSON Web Key Set: ", document.status().message()));
  }
  if (!document->root().is_object() || !document->root()["keys"].is_array()) {
    return absl::InvalidArgumentError("is not a JSON Web Key Set: it has no list `keys`");
  }
  const std::vector<json::Value> items = document->root()["keys"].Items();
  if (items.size() > kMaxKeys) {
    return absl::InvalidArgumentError(absl::StrCat("has more than ", kMaxKeys, " keys"));
  }
  KeySet set;
  for (const json::Value& jwk : items) {
    if (std::optional<PublicKey> key = ReadPublicKey(jwk)) {
      set.keys_.push_back(std::make_shared<const Key>(Key{*std::move(key), TextOf(jwk["kid"])}));
    }
  }
  return set;
}

bool KeySet::Includes(const KeySet& other) const {
  return std::all_of(other.keys_.begin(), other.keys_.end(), [this](const auto& wanted) {
    return std::any_of(keys_.begin(), keys_.end(), [&wanted](const auto& key) {
      return key->id == wanted->id && key->numbers == wanted->numbers &&
             key->algorithms == wanted->algorithms;
    });
  });
}

absl::Status KeySet::Verify(const Jwt& jwt) const {
  const Key* named = nullptr;
  int tried = 0;
  for (const std::shared_ptr<const Key>& key : keys_) {
    const bool has_ids = !key->id.empty() && !jwt.key_id.empty();
    if (has_ids && key->id != jwt.key_id) continue;
    if (has_ids) named = key.get();
    if (!Allows(*key, jwt.algorithm)) continue;
    if (HasSigned(*key, jwt)) return absl::OkStatus();
    if (++tried == kMaxKeysTried) break;
  }
  if (named == nullptr) return absl::NotFoundError("no known key signed the token");
  if (Allows(*named, jwt.algorithm)) return BadCredential("the token's signature is wrong");
  return BadCredential(absl::StrCat("the token's algorithm is ", call::Quoted(jwt.algorithm),
                                    ", and its key is for ",
                                    absl::StrJoin(named->algorithms, ", ")));
}

}  // namespace ampgw::auth
