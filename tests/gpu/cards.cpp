// With a libfabric that offers FI_HMEM, the card moves long messages between GPUs by itself.
#include "gpu/device_array.hpp"

using namespace test;

namespace {

const bool loaded_before_mpi = started().context != nullptr;

}  // namespace

CASE(the_card_reads_and_writes_device_memory_and_other_kinds_are_staged) {
    constexpr std::array kinds{Memory::device, Memory::managed, Memory::pinned};
    for (const Memory from : kinds) {
        for (const Memory to : kinds) {
            const Memory own = rank == 0 ? from : to;
            context = "from " + show(static_cast<int>(from)) + " to " + show(static_cast<int>(to));
            const DeviceArray array(long_count, rank, own);
            const Growth by_card(&stand_in::Controls::bytes_by_card);
            const Growth staged(&stand_in::Controls::bytes_through_host);
            pass(array, array);
            CHECK(array.holds(0));
            CHECK(own == Memory::device ? by_card.at_least(long_bytes) : by_card.is(0));
            CHECK(staged.is(own == Memory::managed ? long_bytes : 0));
        }
    }
}
