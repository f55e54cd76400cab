// A window of 64-bit words, for tests.
#pragma once

#include "rma/access.hpp"
#include "rma/creation.hpp"
#include "rma/epochs.hpp"
#include "support.hpp"

namespace chorus::simulation {

class TestWindow : Pinned {
public:
    /// All ranks make it together, and retire it together. It is zero at first.
    TestWindow(Comm& comm, WindowFlavor flavor, Count words)
        : own_(flavor == WindowFlavor::create ? words : 0),
          window_(rma::create_window(comm, flavor, {bytes_of_all(own_).data(), words * 8, 8}, {})),
          words_(reinterpret_cast<std::uint64_t*>(window_->own().base), words) {}
    ~TestWindow() { rma::retire(*window_); }

    Window& operator*() const { return *window_; }
    [[nodiscard]] std::span<std::uint64_t> words() const { return words_; }
    [[nodiscard]] Words part(Count first, Count count) const { return {&words_[first], &words_[first] + count}; }

    [[nodiscard]] rma::Access put(Rank target, Aint place, const Words& data) const {
        return {rma::Action::put, target, locate(target, place, data), bytes_of_all(data), {}, {}, true};
    }
    [[nodiscard]] rma::Access get(Rank target, Aint place, Words& room) const {
        return {rma::Action::get, target, locate(target, place, room), {}, bytes_of_all(room), {}, true};
    }
    [[nodiscard]] rma::Access fetch_and_add(Rank target, Aint place, const Words& data, Words& old) const {
        const rma::Update sum = rma::Update::of(OpKind::sum, datatype(Basic::uint64_t));
        return {rma::Action::update,
                target,
                locate(target, place, data),
                bytes_of_all(data),
                bytes_of_all(old),
                {},
                true,
                sum};
    }

    void perform(const rma::Access& access) const { rma::perform(*window_, access); }

private:
    [[nodiscard]] Buffer locate(Rank target, Aint place, const Words& like) const {
        return rma::locate(*window_, target, place, std::ssize(like), datatype(Basic::uint64_t));
    }

    Words own_;
    Ref<Window> window_;
    std::span<std::uint64_t> words_;
};

}  // namespace chorus::simulation
