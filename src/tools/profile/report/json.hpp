// The JSON of a profile and a trace.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace chorus::launcher {

/// Members keep their order, so that a file begins with what it is.
using Json = nlohmann::ordered_json;

/// On one line, in ASCII. The program's words need not be UTF-8, so what is malformed is replaced.
inline std::string json_text(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace chorus::launcher
