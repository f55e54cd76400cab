// File descriptors that close themselves, and whole reads and writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace chorus {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    explicit operator bool() const { return number_ >= 0; }
    int operator*() const { return number_; }
    int release() { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

/// Completes short and interrupted writes, and waits if the descriptor does not block. False with errno on failure.
bool write_all(int descriptor, std::string_view bytes);

/// A file's content, or nothing with errno set.
std::optional<std::string> read_file(const std::string& path);

}  // namespace chorus
