#include "server/project/definition/events.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/definition/abi.h"
#include "server/project/definition/address.h"
#include "server/project/definition/event_names.h"
#include "server/project/definition/event_sql.h"

namespace ampgw::project {
namespace {

constexpr int kMaxEventAddresses = 1000;
// A manifest also holds the schemas, and Amp takes a request of at most 2 MiB.
constexpr size_t kMaxEventSqlBytes = size_t{1} << 20;

// An event, and the table that it gets.
struct EventTable {
  // The order in which events get their names.
  auto Key() const {
    return std::tuple(event->arguments.size(), absl::string_view(signature), event->anonymous,
                      indexed.size(), indexed);
  }

  const AbiEvent* event;
  std::string signature;
  // The positions of the indexed arguments.
  std::vector<size_t> indexed;
  std::optional<std::string> why_none;
  std::string name;
};

// Events that differ only in their arguments' names count as one, with the names that sort first.
std::vector<EventTable> DistinctEvents(const std::vector<AbiEvent>& events) {
  std::map<std::string, const AbiEvent*> by_json;
  for (const AbiEvent& event : events) by_json.emplace(JsonOf(event), &event);
  std::vector<EventTable> tables;
  for (const auto& [json, event] : by_json) {
    EventTable table{event, SignatureOf(*event), {}, WhyNoTable(*event), {}};
    for (size_t at = 0; at < event->arguments.size(); ++at) {
      if (event->arguments[at].indexed) table.indexed.push_back(at);
    }
    tables.push_back(std::move(table));
  }
  std::ranges::stable_sort(tables, {}, &EventTable::Key);
  tables.erase(std::ranges::unique(tables, {}, &EventTable::Key).begin(), tables.end());
  return tables;
}

void LeaveOutAmbiguous(std::vector<EventTable>& tables) {
  for (size_t at = 1; at < tables.size(); ++at) {
    EventTable& before = tables[at - 1];
    EventTable& table = tables[at];
    if (table.signature == before.signature && table.indexed.size() == before.indexed.size() &&
        !table.event->anonymous && !before.event->anonymous) {
      table.why_none = before.why_none =
          "the ABI has it more than once, with other arguments indexed, and a log does not say "
          "which one it is";
    }
  }
}

void NameEventTables(std::vector<EventTable>& tables) {
  std::vector<std::string> wanted;
  for (const EventTable& table : tables) {
    if (table.why_none.has_value()) continue;
    const std::string name = SnakeCase(table.event->name, "event");
    wanted.push_back(name.empty() ? "event" : name);
  }
  const std::vector<std::string> names = DistinctNames(wanted);
  auto next = names.begin();
  for (EventTable& table : tables) {
    if (!table.why_none.has_value()) table.name = *next++;
  }
}

absl::StatusOr<std::set<std::string>> AddressDigits(const v1::ProjectEvents& events) {
  if (events.addresses_size() > kMaxEventAddresses) {
    return call::InvalidRequest(
        absl::StrCat("events can have at most ", kMaxEventAddresses, " addresses"));
  }
  std::set<std::string> digits;
  for (const std::string& address : events.addresses()) {
    if (absl::Status checked = CheckAddress(address); !checked.ok()) return checked;
    digits.insert(absl::AsciiStrToLower(address.substr(2)));
  }
  return digits;
}

// The names that `include` and `exclude` leave.
absl::StatusOr<std::set<std::string>> ChosenEvents(const v1::ProjectEvents& events,
                                                   const std::vector<AbiEvent>& abi) {
  std::set<std::string> chosen;
  for (const AbiEvent& event : abi) chosen.insert(event.name);
  for (const auto& [key, names] :
       {std::pair("include", &events.include()), std::pair("exclude", &events.exclude())}) {
    for (const std::string& name : *names) {
      // Only `exclude` can name a column.
      if (chosen.contains(names == &events.exclude() ? name.substr(0, name.find('.')) : name))
        continue;
      return call::InvalidRequest(absl::StrCat(key, ": the ABI has no event ", call::Quoted(name),
                                               "; spell it as the ABI does, without arguments"));
    }
  }
  if (!events.include().empty()) {
    chosen = std::set<std::string>(events.include().begin(), events.include().end());
  }
  for (const std::string& name : events.exclude()) chosen.erase(name);
  return chosen;
}

}  // namespace

std::optional<std::map<std::string, std::string>> EventTables(const v1::ProjectEvents& events,
                                                              const std::string& alias,
                                                              absl::string_view dataset,
                                                              Findings& findings,
                                                              TextNumbers* text_numbers) {
  const Place place{dataset, events.location()};
  const auto addresses = AddressDigits(events);
  findings.Check(place, addresses.status());
  const auto abi = ParseAbi(events.abi_json());
  const Place in_abi{dataset, events.has_abi_location() ? events.abi_location() : place.location};
  if (!findings.Check(in_abi, abi.status())) return std::nullopt;
  const auto chosen = ChosenEvents(events, *abi);
  if (!findings.Check(place, chosen.status()) || !addresses.ok()) return std::nullopt;

  std::vector<EventTable> tables = DistinctEvents(*abi);
  LeaveOutAmbiguous(tables);
  NameEventTables(tables);

  std::map<std::string, std::string> sql;
  std::set<std::string> warnings;
  const std::set<std::string> excluded(events.exclude().begin(), events.exclude().end());
  std::set<std::string> unmatched = excluded;
  std::erase_if(unmatched, [](const std::string& one) { return !absl::StrContains(one, '.'); });
  size_t bytes = 0;
  for (const EventTable& table : tables) {
    const std::string& name = table.event->name;
    if (!chosen->contains(name)) continue;
    if (table.why_none.has_value()) {
      warnings.insert(absl::StrCat("event ", name, " has no table: ", *table.why_none,
                                   ". To silence this, add it to `exclude`"));
      continue;
    }
    EventQuery query = QueryOf(*table.event, alias, *addresses);
    bytes += query.sql.size();
    if (bytes > kMaxEventSqlBytes) {
      findings.Check(place, call::InvalidRequest(
                                "the events' tables need more than 1 MiB of SQL; choose fewer "
                                "with `include`, or split the addresses among datasets"));
      return std::nullopt;
    }
    for (const std::string& column : query.left_out) {
      const std::string in_full = absl::StrCat(name, ".", column);
      unmatched.erase(in_full);
      if (excluded.contains(in_full)) continue;
      warnings.insert(absl::StrCat("table ", table.name, " has no column ", column,
                                   ": Amp cannot decode bytes1 to bytes31, or a function, in an "
                                   "array. To silence this, add ",
                                   in_full, " to `exclude`"));
    }
    if (text_numbers != nullptr) (*text_numbers)[table.name] = std::move(query.text_numbers);
    sql[table.name] = std::move(query.sql);
  }
  for (const std::string& one : warnings) findings.Warn(place, finding::kEventLeftOut, one);
  if (!unmatched.empty()) {
    findings.Check(place, call::InvalidRequest(absl::StrCat(
                              "exclude: ", call::Quoted(*unmatched.begin()),
                              " is no column that is left out, and only those can be named")));
    return std::nullopt;
  }
  if (sql.empty()) {
    findings.Check(place, call::InvalidRequest("no event of the ABI is left to make a table of"));
    return std::nullopt;
  }
  return sql;
}

}  // namespace ampgw::project
