#include "tests/simulation/teams/holdings.h"

#include "sim/sql.h"

namespace ampgw::simulation::teams {

Content::Content(const ampsim::Manifest& manifest) : json(manifest.text) {
  for (const auto& [alias, source] : manifest.dependencies) {
    dependencies.emplace_back(source.Dataset(), source.revision);
  }
  for (const auto& [table, fields] : manifest.fields) {
    tables[table];
    for (const ampsim::Json& field : fields) {
      columns.insert(table + "." + field["name"].get<std::string>());
    }
  }
  for (const auto& [table, sql] : manifest.sql) {
    for (const ampsim::TableReference& read : ampsim::OutlineQuery(sql).tables) {
      const ampsim::Reference& source = manifest.dependencies.at(read.schema);
      tables[table].emplace_back(Reference(source.Dataset(), source.revision), read.table);
    }
  }
}

Holdings::Holdings(const ampsim::World& world, Contents& known)
    : contents(&known), head(world.settings.chain.Head(world.now)) {
  const ampsim::Database& db = world.db;
  for (const auto& [hash, manifest] : db.catalog.manifests) known.try_emplace(hash, *manifest);
  for (const auto& [parts, dataset] : db.catalog.datasets) {
    const std::string name = parts.first + "/" + parts.second;
    Tags& tags = datasets[name] = {{}, dataset.latest, dataset.dev};
    for (const auto& [version, tag] : dataset.versions) tags.versions[version] = tag.hash;
    for (const std::string& hash : dataset.linked_hashes) links.emplace(name, hash);
  }
  for (int64_t id = 1; id < db.jobs.NextId(); ++id) {
    const ampsim::Job* job = db.jobs.Find(id);
    if (job == nullptr || !job->spec.FillsTables()) continue;
    const ampsim::Reference& dataset = job->spec.dataset;
    jobs[id] = {dataset.Dataset(), dataset.revision, job->status, job->spec.end_block,
                db.catalog.manifests.contains(dataset.revision)};
  }
  for (const auto& [id, revision] : db.storage.revisions) revisions[id] = revision.dataset.revision;
  for (const auto& [name, id] : db.storage.active) {
    if (id == 0) continue;
    const ampsim::Revision& revision = db.storage.revisions.at(id);
    const ampsim::BlockRange* range = revision.SyncedRange();
    tables[name] = {id, revision.dataset.Dataset(), revision.writer,
                    range == nullptr ? 0 : range->last + 1};
  }
}

std::string Holdings::Resolve(const Reference& reference) const {
  if (links.contains(reference)) return reference.second;
  const auto found = datasets.find(reference.first);
  return found == datasets.end() ? "" : found->second.Resolve(reference.second);
}

uint64_t Holdings::Height(const TableName& table) const {
  return tables.contains(table) ? tables.at(table).height : 0;
}

bool Holdings::IsPublished(const Reference& pinned) const {
  const auto holds_it = [&pinned](const auto& version) { return version.second == pinned.second; };
  const auto found = datasets.find(pinned.first);
  return found != datasets.end() && std::ranges::any_of(found->second.versions, holds_it);
}

std::set<Reference> Holdings::InUse() const {
  std::set<Reference> used;
  for (const auto& [name, tags] : datasets) {
    for (const auto& [version, hash] : tags.versions) used.emplace(name, hash);
  }
  for (const auto& [id, job] : jobs) {
    if (job.has_manifest) used.emplace(job.dataset, job.hash);
  }
  return used;
}

bool Holdings::CanStart(const std::string& hash) const {
  if (!contents->at(hash).derived()) return true;
  const Needs needs = NeedsOf(hash);
  const auto is_active = [this](const TableName& table) { return tables.contains(table); };
  return !needs.roots.empty() && std::ranges::all_of(needs.tables, is_active);
}

Needs Holdings::NeedsOf(const std::string& hash) const {
  Needs needs;
  for (std::vector<Reference> pending = contents->at(hash).dependencies; !pending.empty();) {
    const Reference next = std::move(pending.back());
    pending.pop_back();
    const std::string ancestor = Resolve(next);
    if (ancestor.empty()) return {};
    if (!needs.references.insert(next).second) continue;
    const Content& content = contents->at(ancestor);
    pending.insert(pending.end(), content.dependencies.begin(), content.dependencies.end());
    if (content.derived()) continue;
    needs.roots.insert(ancestor);
    needs.tables.emplace(ancestor, "blocks");
  }
  for (const auto& [table, reads] : contents->at(hash).tables) {
    for (const auto& [source, name] : reads) needs.tables.emplace(Resolve(source), name);
  }
  return needs;
}

}  // namespace ampgw::simulation::teams
