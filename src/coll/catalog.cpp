#include "coll/catalog.hpp"

namespace chorus {

const Algorithm* AnyCatalog::find(std::string_view algorithm) const {
    const auto found = std::ranges::find(algorithms(), lower_case(trimmed(algorithm)), &Algorithm::name);
    return found != algorithms().end() ? &*found : nullptr;
}

std::string AnyCatalog::algorithm_names() const {
    std::vector<std::string_view> names;
    for (const Algorithm& algorithm : algorithms()) names.push_back(algorithm.name);
    return join(names, ", ");
}

}  // namespace chorus
