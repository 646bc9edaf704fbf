#pragma once

#include <string>

// Amp's grammar of names, for ASCII. No valid name needs escaping in JSON.
namespace ampsim {

bool IsNamespace(const std::string& text);
// Provider and config map names have this grammar too.
bool IsDatasetName(const std::string& text);
bool IsVersion(const std::string& text);
bool IsHash(const std::string& text);
bool IsRevision(const std::string& text);
bool IsAlias(const std::string& text);
bool IsTableName(const std::string& text);
bool IsWorkerId(const std::string& text);
bool IsStrictNetwork(const std::string& text);
bool IsStatusName(const std::string& text);

// SemVer precedence, with build metadata as the last tie-break. Both must be versions.
bool VersionLess(const std::string& a, const std::string& b);

struct Reference {
  std::string ns;
  std::string name;
  std::string revision;

  std::string Dataset() const { return ns + "/" + name; }
  std::string Text() const { return Dataset() + "@" + revision; }
};

// Reads "namespace/name@revision", or throws BadBody.
Reference ParseReference(const std::string& text);
// The same, but the revision must be a version or a hash.
Reference ParseDependency(const std::string& text);

}  // namespace ampsim
