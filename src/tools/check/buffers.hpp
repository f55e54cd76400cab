// Memory that MPI is using: what it reads must not change, and what it fills must not be used for anything else.
#pragma once

#include <map>
#include <vector>

#include "tools/check/footprint.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {

/// A checksum of a send's data.
class Seal {
public:
    void set(const Buffer& data, const Site& site);

    /// Reports it if the data has changed. Once the `completing` call has returned, it may.
    void verify(const Call& completing);

private:
    Buffer data_;
    const Site* site_ = nullptr;
    std::uint64_t digest_ = 0;
};

/// A transfer's hold on its buffer. Making one reports another that has some of the same bytes, unless both only read.
class BufferClaim : Pinned {
public:
    /// By the number of bits in the size of their bounds, and then by their lowest address. So a search knows how far
    /// back a claim may begin.
    using Index = std::multimap<std::pair<int, Aint>, BufferClaim*>;

    /// The last two are of one-sided accesses. A send's claim is not kept, because its Seal guards it.
    enum class Use : std::uint8_t { send, receive, origin, result };

    BufferClaim(const Buffer& buffer, const Site& site, Use use = Use::receive);
    ~BufferClaim();

    [[nodiscard]] const Buffer& buffer() const { return buffer_; }
    [[nodiscard]] bool fills() const { return use_ == Use::receive || use_ == Use::result; }

    /// Whether it has been reported as overlapping another.
    [[nodiscard]] bool contested() const { return contested_; }

private:
    void compare_with(const Index& others);
    bool contest(BufferClaim& other);
    const std::vector<AddressRange>& ranges();
    Count bytes_shared_with(BufferClaim& other);

    Buffer buffer_;
    const Site& site_;
    Use use_;
    bool contested_ = false;
    AddressRange bounds_;
    std::vector<AddressRange> ranges_;  ///< Made only if the bounds of two claims overlap.
    Index* index_ = nullptr;
    Index::iterator entry_;
};

}  // namespace chorus::tools
