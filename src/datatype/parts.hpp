// Working something out from the parts of a datatype, in time linear in their number and without recursion.
#pragma once

#include <unordered_map>

#include "datatype/datatype.hpp"

namespace chorus {

template <class Result>
using ByPart = std::unordered_map<const Datatype*, Result>;

/// Gives work_out(part, results) for `whole` and every datatype in it. Each is worked out once, however often it
/// occurs, and after the types of all its pieces.
template <class Result>
ByPart<Result> for_each_part(const Datatype& whole, auto work_out) {
    ByPart<Result> results;
    std::vector<const Datatype*> waiting{&whole};
    while (!waiting.empty()) {
        const Datatype* part = waiting.back();
        if (results.contains(part)) {
            waiting.pop_back();
            continue;
        }
        for (const auto* pieces : {&part->pieces(), &part->empty_pieces()}) {
            // A struct may have millions of pieces, all of one type.
            const Datatype* last = nullptr;
            for (const Datatype::Piece& piece : *pieces) {
                const Datatype* inner = piece.type.get();
                if (std::exchange(last, inner) != inner && !results.contains(inner)) waiting.push_back(inner);
            }
        }
        if (waiting.back() == part) results.emplace(part, work_out(*part, results));
    }
    return results;
}

}  // namespace chorus
