// One rank's account of a collective call, and numbers whose sums over all ranks show whether the accounts agree.
#pragma once

#include <optional>

#include "tools/check/records.hpp"
#include "tools/check/signature.hpp"
#include "tools/collective_call.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {

/// A value that should be the same on all the ranks that have one. It is, if its variance is zero.
struct Vote {
    std::uint64_t voters = 0;
    std::uint64_t sum = 0;
    std::uint64_t squares = 0;

    static Vote on(std::uint64_t value) { return {1, mix(0, value), mix(0, value) * mix(0, value)}; }
    [[nodiscard]] bool split() const { return voters * squares != sum * sum; }
};

struct Tally {
    Vote call, role, root, op, bytes, types, parts, assertions;
    /// A block's sender adds a hash of it, which its receiver takes away.
    std::uint64_t block_bytes = 0;
    std::uint64_t block_types = 0;
    std::uint64_t untyped = 0;
    std::uint64_t sites = 0;
};

class Statement {
public:
    Statement(const Comm& comm, const CollectiveCall& call, const char* assertions);

    [[nodiscard]] const Tally& tally() const { return tally_; }

    /// This rank's part of the finding, if the sum of all tallies shows one. Every rank comes to the same verdict.
    [[nodiscard]] std::optional<Finding> judge(const Tally& all) const;

private:
    struct Block {
        std::uint64_t key;
        bool sent;
        Rank partner;
        Signature signature;
    };

    void add_blocks(const CollectiveCall& call, bool sent);
    [[nodiscard]] Finding finding(const Tally& all, Mistake mistake, Severity severity, std::string_view about,
                                  std::string deed) const;
    [[nodiscard]] Finding finding_in_blocks(const Tally& all, bool types) const;

    const Comm& comm_;
    const Site& site_;
    Rank root_;
    const char* assertions_;
    const char* op_ = nullptr;
    Signature signature_;
    std::vector<Count> counts_;
    std::vector<Block> blocks_;
    Tally tally_;
};

}  // namespace chorus::tools
