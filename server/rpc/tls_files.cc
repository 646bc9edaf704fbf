#include "server/rpc/tls_files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>

namespace ampgw::rpc {
namespace {

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

TlsContext NewTlsContext() {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  // Otherwise OpenSSL asks the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  return context;
}

absl::Status TlsFileError(const std::string& expected) {
  const char* cause = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return absl::InvalidArgumentError(expected + (cause ? std::string(" (") + cause + ")" : ""));
}

}  // namespace

absl::Status CheckCertificateFile(const std::string& path) {
  if (SSL_CTX_load_verify_file(NewTlsContext().get(), path.c_str()) == 1) return absl::OkStatus();
  return TlsFileError("must be a file of PEM certificates");
}

absl::Status CheckKeyFile(const std::string& key_path, const std::string& certificate_path) {
  const TlsContext context = NewTlsContext();
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_path.c_str()) == 1 &&
      SSL_CTX_use_PrivateKey_file(context.get(), key_path.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context.get()) == 1) {
    return absl::OkStatus();
  }
  return TlsFileError("must be the unencrypted PEM key of the certificate");
}

}  // namespace ampgw::rpc
