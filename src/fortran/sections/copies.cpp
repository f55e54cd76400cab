#include "fortran/sections/copies.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/request/staging.hpp"

namespace chorus::fortran {
namespace {

class RequestCopies final : public Staging {
public:
    RequestCopies(std::vector<Copy> copies, bool active) : copies_(std::move(copies)), active_(active) {}

    void fill() override {
        for (Copy& copy : copies_) copy.fill();
        active_ = true;
    }

    void write_back() override {
        if (!std::exchange(active_, false)) return;
        for (const Copy& copy : copies_) copy.write_back();
    }

    [[nodiscard]] bool receives() const override { return std::ranges::any_of(copies_, &Copy::written); }

private:
    std::vector<Copy> copies_;
    bool active_;
};

}  // namespace

Copy::Copy(const SectionShape& shape, Direction direction)
    : shape_(shape), written_(direction != Direction::in), bytes_(shape.bytes()) {
    fill();
}

void Copy::fill() {
    std::byte* next = bytes_.data();
    shape_.for_each_run([&](const std::byte* run) {
        on_device_ = on_device_ && chorus_copy_on_device(next, run, shape_.run);
        if (!on_device_) std::memcpy(next, run, shape_.run);
        next += shape_.run;
    });
    if (written_) original_ = bytes_;
}

void Copy::write_back() const {
    if (!written_) return;
    if (on_device_) return write_back_on_device();
    std::size_t at = 0;
    shape_.for_each_run([&](std::byte* run) {
        for (MPI_Aint i = 0; i < shape_.run; ++i) {
            if (bytes_[at + i] != original_[at + i]) run[i] = bytes_[at + i];
        }
        at += shape_.run;
    });
}

void Copy::write_back_on_device() const {
    std::size_t at = 0;
    const auto changed = [&](MPI_Aint i) { return bytes_[at + i] != original_[at + i]; };
    shape_.for_each_run([&](std::byte* run) {
        for (MPI_Aint first = 0, end = 0; first < shape_.run; first = end + 1) {
            for (end = first; end < shape_.run && changed(end);) ++end;
            if (end > first) chorus_copy_on_device(run + first, &bytes_[at + first], end - first);
        }
        at += shape_.run;
    });
}

void give_to_request(MPI_Fint handle, std::vector<Copy> copies, bool active) {
    chorus_stage_request(handle, new RequestCopies(std::move(copies), active));
}

}  // namespace chorus::fortran
