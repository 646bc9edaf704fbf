// test_installed_library.py appends this to the code in docs/client.md, and builds the two as a
// user would. Usage: app GATEWAY MANIFEST_JSON

#include <iostream>
#include <thread>

// Cancels from another thread a stream that is open and has nothing to say.
absl::Status CancelAQuietWatch(const amp::gateway::Client& client) {
  amp::gateway::Cancellation cancellation;
  amp::gateway::CallOptions options;
  options.cancellation = &cancellation;
  std::thread canceller;
  const auto start_canceller = [&](const v1::WatchJobsResponse&) {
    if (!canceller.joinable()) canceller = std::thread([&] { cancellation.Cancel(); });
    return true;
  };
  absl::Status status = client.Watch(v1::WatchJobsRequest(), start_canceller, options);
  if (canceller.joinable()) canceller.join();
  return status;
}

bool IsCachedAs(const amp::gateway::Client& client, bool no_cache, amp::gateway::CacheState state) {
  v1::GetDatasetRequest request;
  request.set_dataset("acme/eth@1.0.0");
  amp::gateway::CacheInfo cache;
  amp::gateway::CallOptions options;
  options.no_cache = no_cache;
  options.cache_info = &cache;
  return client.Call(request).ok() && client.Call(request, options).ok() && cache.state == state;
}

int main(int, char** argv) {
  amp::gateway::ConnectOptions options;
  options.address = argv[1];
  const amp::gateway::Client client = amp::gateway::Client::Connect(options).value();
  std::cout << std::boolalpha << "fake: " << StopsWhenTheVersionExists() << "\n"
            << "sync: " << SyncEth(client, argv[2]) << "\n"
            << "simulator: " << SyncsOnTheSimulator(argv[2]) << "\n"
            << "hit: " << IsCachedAs(client, false, amp::gateway::CacheState::kHit) << "\n"
            << "bypass: " << IsCachedAs(client, true, amp::gateway::CacheState::kBypass) << "\n"
            << "catalog: " << LatestHash(*client.catalog().value()).value().size() << "\n"
            << "cancelled: " << absl::IsCancelled(CancelAQuietWatch(client)) << "\n";

  v1::StopJobRequest stop;
  for (const auto& page : client.Pages(v1::ListJobsRequest())) {
    stop.mutable_job()->set_id(page.value().jobs(0).id());
  }
  std::vector<v1::JobEvent> events;
  std::cout << "stop: " << client.Call(stop).status() << "\n"
            << "watch: " << CollectEvents(client, stop.job(), events) << "\n"
            << "last event: " << events.at(events.size() - 1).status_text() << "\n";

  v1::GetJobRequest unknown;
  unknown.mutable_job()->set_id(999);
  std::cout << "reason: " << amp::gateway::Reason(client.Call(unknown).status()) << "\n";
}
