#include "coll/select/catalog.hpp"

#include "coll/operations.hpp"

namespace chorus {

std::span<const AnyCatalog* const> AnyCatalog::all() {
    using namespace coll;
    static constexpr std::array<const AnyCatalog*, capacity> catalogs{&barrier,
                                                                      &bcast,
                                                                      &gather,
                                                                      &gatherv,
                                                                      &scatter,
                                                                      &scatterv,
                                                                      &allgather,
                                                                      &allgatherv,
                                                                      &alltoall,
                                                                      &alltoallv,
                                                                      &alltoallw,
                                                                      &reduce,
                                                                      &allreduce,
                                                                      &reduce_scatter,
                                                                      &reduce_scatter_block,
                                                                      &scan,
                                                                      &exscan,
                                                                      &neighbor_allgather,
                                                                      &neighbor_allgatherv,
                                                                      &neighbor_alltoall,
                                                                      &neighbor_alltoallv,
                                                                      &neighbor_alltoallw};
    return catalogs;
}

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
