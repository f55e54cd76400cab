// What the datatypes keep for the whole process.
#pragma once

#include <map>

#include "datatype/datatype.hpp"

namespace chorus {

struct DatatypeState {
    /// The predefined types that have no name, by how they are asked for.
    std::map<std::pair<Combiner, PoolVector<int>>, Datatype*> unnamed;

    /// By size. There are a hundred predefined types, and every rank holds them all.
    std::map<Count, std::shared_ptr<const Plan>> plans_of_leaves;

    /// While a datatype is being destroyed: the parts that have yet to be released.
    PoolVector<Ref<const Datatype>>* parts_to_release = nullptr;
};

}  // namespace chorus
