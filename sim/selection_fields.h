#pragma once

#include <stdexcept>
#include <string>

#include "sim/features.h"
#include "sim/json.h"
#include "sim/selection.h"

namespace ampsim {

// Its text is the column's name.
struct NoSuchColumn : std::runtime_error {
  using runtime_error::runtime_error;
};

// Null when none of `fields` has that name.
const Json* FindField(const Json& fields, const std::string& name);

// The fields that `selection` makes of a table's, without those that Amp adds. Throws NoSuchColumn,
// or UnsupportedSql for a function, or a use of one, that no recording shows.
Json SelectedFields(const Selection& selection, const Json& table, const Features& features);

}  // namespace ampsim
