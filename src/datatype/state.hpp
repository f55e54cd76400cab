// What the datatypes keep for the whole process.
#pragma once

#include <map>
#include <vector>

#include "datatype/datatype.hpp"

namespace chorus {

struct DatatypeState {
    /// The predefined types that have no name, by how they are asked for.
    std::map<std::pair<Combiner, std::vector<int>>, Datatype*> unnamed;

    /// While a datatype is being destroyed: the parts that have yet to be released.
    std::vector<Ref<const Datatype>>* parts_to_release = nullptr;
};

}  // namespace chorus
