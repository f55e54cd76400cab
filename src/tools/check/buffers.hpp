// Memory that MPI is using: a send's must not change, and no two receives may share any.
#pragma once

#include <map>
#include <vector>

#include "datatype/buffer.hpp"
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
    std::uint64_t checksum_ = 0;
};

/// A receive's hold on its buffer. Making one reports any other that has some of the same bytes.
class BufferClaim : Pinned {
public:
    using Index = std::multimap<Aint, BufferClaim*>;

    BufferClaim(const Buffer& buffer, const Site& site);
    ~BufferClaim();

private:
    struct Stretch {
        Aint start;
        Aint end;
    };

    const std::vector<Stretch>& stretches();
    Count bytes_shared_with(BufferClaim& other);

    Buffer buffer_;
    const Site& site_;
    Stretch bounds_;
    std::vector<Stretch> stretches_;  ///< In order. Made only if the bounds of two claims overlap.
    Index::iterator entry_;
};

}  // namespace chorus::tools
