// A part of a shared file, mapped for a while.
#pragma once

#include <sys/mman.h>

#include "os/shared_file.hpp"
#include "process/process.hpp"

namespace chorus {

class Mapping : Pinned {
public:
    /// Whole pages of any size.
    static constexpr Count granule = 64 * KiB;

    Mapping(int file, Count offset, Count size)
        : skipped_(offset % granule), size_(skipped_ + size), pages_(map_shared(file, offset - skipped_, size_)) {
        ++process.mappings;
    }
    ~Mapping() {
        munmap(pages_, size_);
        --process.mappings;
    }

    [[nodiscard]] std::byte* data() const { return pages_ + skipped_; }

    /// Linux gives a process 65,530 mappings. Whoever can do without one leaves most of them to the program.
    static bool plentiful() { return process.mappings < 8192; }

private:
    Count skipped_;
    Count size_;
    std::byte* pages_;
};

}  // namespace chorus
