#include "tests/simulation/readers.h"

namespace ampgw::simulation {

bool LogPlace::Take(const TrueJob& job, const v1::JobEvent& event) {
  for (size_t index = earliest; index <= latest && index < job.log.size(); ++index) {
    if (!job.log[index].Is(event)) continue;
    earliest = latest = index + 1;
    return true;
  }
  return false;
}

void Reader::Pause(absl::Duration time) {
  if (attentive_since_ > stage_.Now()) return;
  stage_.checker.Note(rpc_->name, " reads nothing for ", absl::ToDoubleSeconds(time));
  attentive_since_ = stage_.Now() + time;
  rpc_->call->Pause();
  stage_.Later(time, [call = rpc_->call] { call->Resume(); });
}

void Reader::Ended(const Rpc& rpc) {
  const absl::Status& status = rpc.call->status();
  if (!rpc.interruption.ok() && status.code() == rpc.interruption.code()) {
    return stage_.Later(stage_.dice.Millis(0, 1500), [this] { Connect(); });
  }
  stage_.checker.Expect("streams-stay-open", JudgeEnd(status), rpc.name, " ended with code ",
                        status.raw_code(), " ", status.message());
}

void Reader::Audit() {
  if (!open() || attentive_since_ > stage_.Now()) return;
  const absl::Duration silence = stage_.Now() - std::max(heard_at_, attentive_since_);
  Expect("heartbeats", silence <= (Resolving() ? kLongestSilence : kHeartbeatInterval),
         "is silent");
  AuditControllers();
}

void Reader::AuditController(Check keeps_up, const Installation& amp, bool in_outage,
                             const Lack& lack) {
  const absl::Time now = stage_.Now();
  const absl::Duration attentive = now - attentive_since_;
  const auto expect_told = [&](Check check, absl::Duration delay) {
    const std::string lacking = lack(now - delay);
    Expect(check, lacking.empty(), "lacks ", lacking, " of ", amp.name());
  };
  if (attentive >= kOutageNoticed && amp.DownThroughout(now - kOutageNoticed)) {
    Expect("outage-is-reported", in_outage, "shows no outage of ", amp.name());
  }
  if (attentive >= kPromptly && amp.Calm(now)) {
    const bool had_fault = !amp.Faultless(rpc_->began_at);
    // An upgrade between the tries of two routes fails one reading.
    const bool just_upgraded = now - amp.upgraded_at() < kPromptly;
    Expect("outage-ends", !in_outage || just_upgraded, "shows an outage of ", amp.name());
    expect_told(had_fault ? Check("catch-up") : keeps_up, kPromptly);
  } else if (attentive >= kLongestSilence && !in_outage) {
    expect_told("silence-is-no-change", kLongestSilence);
  }
}

void Reader::TakeState(const TrueJob& truth, const v1::Job& job, size_t& index) {
  const std::optional<size_t> found = truth.IndexOf(job);
  Expect("job-moves-forward", found >= index, "got an older or untrue state of job ", truth.id);
  index = found.value_or(index);
}

bool Reader::ProgressHeld(const Installation& amp, const v1::JobProgress& progress,
                          absl::Time from) {
  const TrueJob& job = amp.truth().jobs.at(progress.job().id());
  TrueData::Tables told;
  for (const v1::TableProgress& table : progress.tables()) {
    TableState& state =
        told.at(std::find(kTables.begin(), kTables.end(), table.name()) - kTables.begin());
    state.writer = job.id;
    if (table.has_start_block()) state.first = table.start_block();
    if (table.has_current_block()) state.last = table.current_block();
  }
  return amp.truth().data.at(job.hash).tables.Ever(from, [&](TrueData::Tables tables) {
    // Amp shows a job only the tables that it writes.
    for (TableState& table : tables) table = table.writer == job.id ? table : TableState();
    return tables == told;
  });
}

void Reader::JudgeProgress(const Installation& amp, const v1::JobProgress& progress) {
  Expect("progress-is-true",
         ProgressHeld(amp, progress, amp.Horizon(TimeOf(progress.observed_at()))),
         "got progress that is older than it says, or untrue");
}

void Audience::Add(std::unique_ptr<Reader> reader) {
  if (reader == nullptr) return;
  stage.Later(stage.dice.Millis(0, 50), [added = reader.get()] { added->Connect(); });
  readers.push_back(std::move(reader));
}

Reader* Audience::Any() {
  std::vector<Reader*> open;
  for (const std::unique_ptr<Reader>& reader : readers) {
    if (reader->open()) open.push_back(reader.get());
  }
  return open.empty() ? nullptr : stage.dice.Pick(open);
}

}  // namespace ampgw::simulation
