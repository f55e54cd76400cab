#include "tools/check/memory_uses.hpp"

#include "tools/check/state.hpp"

namespace chorus::tools {
namespace {

AddressRange range_at(const void* base, Count size) {
    return {reinterpret_cast<Aint>(base), reinterpret_cast<Aint>(base) + size};
}

}  // namespace

void check_receive_buffer(const Buffer& buffer) { check_written_once({&buffer, 1}); }

void note_allocation(const void* base, Count size) { process.check->exposed.add_block(range_at(base, size)); }
void note_deallocation(const void* base) { process.check->exposed.remove_block(reinterpret_cast<Aint>(base)); }

void note_attachment(const Window& window, const void* base, Count size) {
    process.check->exposed.attach(window, range_at(base, size));
}

void note_detachment(const Window& window, const void* base) {
    process.check->exposed.detach(window, reinterpret_cast<Aint>(base));
}

}  // namespace chorus::tools
