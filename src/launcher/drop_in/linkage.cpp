#include "launcher/drop_in/linkage.hpp"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.hpp"
#include "os/descriptor.hpp"

namespace chorus::launcher {
namespace {

using Segment = ElfW(Phdr);
using Entry = ElfW(Dyn);

/// As many as the file has there, up to `count`.
template <class T>
std::vector<T> read_at(const Descriptor& file, std::uint64_t offset, std::size_t count) {
    constexpr std::size_t most = 4096;
    std::vector<T> values(std::min(count, most));
    const ssize_t bytes = pread(*file, values.data(), values.size() * sizeof(T), static_cast<off_t>(offset));
    values.resize(std::max<ssize_t>(bytes, 0) / sizeof(T));
    return values;
}

std::string string_at(const Descriptor& file, const std::vector<Segment>& segments, std::uint64_t address) {
    for (const Segment& segment : segments) {
        if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
        const auto characters = read_at<char>(file, address - segment.p_vaddr + segment.p_offset, SIZE_MAX);
        return {characters.begin(), std::ranges::find(characters, '\0')};
    }
    return {};
}

}  // namespace

Linkage linkage_of(const std::string& file) {
    const Descriptor program(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const auto header = read_at<ElfW(Ehdr)>(program, 0, 1);
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return {};
    if (header[0].e_ident[EI_CLASS] != (sizeof(void*) == 8 ? ELFCLASS64 : ELFCLASS32)) return {.native = false};

    const auto segments = read_at<Segment>(program, header[0].e_phoff, header[0].e_phnum);
    const auto dynamic = std::ranges::find(segments, ElfW(Word){PT_DYNAMIC}, &Segment::p_type);
    if (dynamic == segments.end()) return {};
    const auto entries = read_at<Entry>(program, dynamic->p_offset, dynamic->p_filesz / sizeof(Entry));
    const auto strings = std::ranges::find(entries, DT_STRTAB, &Entry::d_tag);
    if (strings == entries.end()) return {};

    Linkage linkage;
    for (const Entry& entry : entries) {
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH) continue;
        const std::string value = string_at(program, segments, strings->d_un.d_ptr + entry.d_un.d_val);
        if (entry.d_tag == DT_NEEDED) {
            linkage.libraries.push_back(value);
        } else {
            for (const std::string_view folder : split(value, ':')) linkage.folders.emplace_back(folder);
            linkage.folders_come_first |= entry.d_tag == DT_RPATH;
        }
    }
    return linkage;
}

}  // namespace chorus::launcher
