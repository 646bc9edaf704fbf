#pragma once

#include "sim/json.h"

// Arrow's data types, as manifests write them.
namespace ampsim {

// The type as Amp writes it out again. Throws BadBody.
Json CanonicalType(const Json& type);

// Whether a JavaScript function can take, or return, a value of this canonical type.
bool IsFunctionInput(const Json& type);
bool IsFunctionOutput(const Json& type);

}  // namespace ampsim
