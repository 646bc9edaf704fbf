// Reading Amp's lists of jobs and of table revisions, which come newest first and page by id.
#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "server/async/task.h"

namespace ampgw::amp {

// Every row; or those above the id `known`, and a few more, since ids can commit out of order.
// `list(before_id, limit)` gives one page, which is the last if it is short.
template <typename Row, typename List>
async::Task<std::vector<Row>> ReadPages(List list, std::optional<int64_t> known = std::nullopt) {
  constexpr int kNewestRows = 8;
  constexpr int kRowsPerPage = 1000;
  std::vector<Row> rows;
  for (int limit = known ? kNewestRows : kRowsPerPage;; limit = std::min(limit * 8, kRowsPerPage)) {
    std::optional<int64_t> before_id;
    if (!rows.empty()) before_id = rows.back().id();
    std::vector<Row> page = co_await async::Try(list(before_id, limit));
    std::move(page.begin(), page.end(), std::back_inserter(rows));
    if (std::ssize(page) < limit || rows.back().id() <= known.value_or(0)) co_return rows;
  }
}

}  // namespace ampgw::amp
