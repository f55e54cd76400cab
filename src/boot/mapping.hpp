// A part of a shared file, mapped for a while.
#pragma once

#include <sys/mman.h>

#include "boot/job_page.hpp"

namespace chorus {

class Mapping : Pinned {
public:
    /// Whole pages of any size.
    static constexpr Count granule = 64 * KiB;

    Mapping(int file, Count offset, Count size)
        : skipped_(offset % granule), size_(skipped_ + size), pages_(map_shared(file, offset - skipped_, size_)) {
        ++count;
    }
    ~Mapping() {
        munmap(pages_, size_);
        --count;
    }

    [[nodiscard]] std::byte* data() const { return pages_ + skipped_; }

    /// Linux gives a process 65,530 mappings. Whoever can do without one leaves most of them to the program.
    static bool plentiful() { return count < 8192; }

private:
    static inline int count = 0;

    Count skipped_;
    Count size_;
    std::byte* pages_;
};

}  // namespace chorus
