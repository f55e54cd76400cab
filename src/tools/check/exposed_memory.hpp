// The memory of a process's windows, which must outlive them.
#pragma once

#include <map>
#include <optional>

#include "tools/check/footprint.hpp"
#include "tools/check/records.hpp"
#include "tools/sites.hpp"

namespace chorus {
class Window;
}

namespace chorus::tools {

/// Each of these reports what is wrong with the call in progress.
class ExposedMemory {
public:
    void add_window(const Window& window);
    void remove_window(const Window& window);

    void attach(const Window& window, AddressRange memory);
    void detach(const Window& window, Aint start);

    /// Blocks from MPI_Alloc_mem.
    void add_block(AddressRange block) { blocks_[~block.start] = block.size(); }
    void remove_block(Aint start);

    /// For a window that is about to be used: looks whether the program has given up its memory.
    void verify(const Window& window) const;

private:
    struct Region {
        AddressRange memory;
        const Site* site;
        AddressRange stack = {};      ///< The thread's stack that it lies in, if any.
        const Site* freed = nullptr;  ///< The MPI call that has freed it, if any.
    };

    static std::optional<Party> witness_of_loss(const Region& region);
    void report_if_exposed(AddressRange freed);

    std::map<const Window*, Region> windows_;
    std::map<const Window*, std::map<Aint, Region>> attached_;  ///< By their starts. They do not overlap.
    std::map<Aint, Count> blocks_;  ///< Sizes, by complemented address, so that a leak checker still sees a lost block.
};

}  // namespace chorus::tools
