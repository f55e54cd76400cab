#include "comm/memory_kinds.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "engine/progress/call.hpp"
#include "process/parameters.hpp"

namespace chorus {
namespace {

constexpr const char* assertion_key = "mpi_assert_memory_alloc_kinds";

/// A kind is a name, and then restrictors after colons.
bool supported(std::string_view kind, bool with_cuda) {
    const std::vector<std::string_view> words = split(kind, ':');
    const auto is = [&](std::string_view name, std::initializer_list<std::string_view> restrictors) {
        const auto known = [&](std::string_view word) { return std::ranges::count(restrictors, word) > 0; };
        return !words.empty() && words[0] == name && std::all_of(words.begin() + 1, words.end(), known);
    };
    return kind == "system" || is("mpi", {"alloc_mem", "win_allocate", "win_allocate_shared"}) ||
           (with_cuda && is("cuda", {"device", "host", "managed"}));
}

}  // namespace

bool cuda_supported() {
    const Call::Unlocked unlocked;  // A constructor that holds the loader's lock may be waiting for ours.
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    // Even with RTLD_NOLOAD, glibc searches for the file, and has an error to report only if it finds none to use.
    if (driver == nullptr) return dlerror() == nullptr;
    dlclose(driver);
    return true;
}

std::string memory_kinds_granted(const Hints& requested) {
    std::vector<std::string_view> kinds{"mpi", "system"};
    const bool with_cuda = cuda_supported();
    if (with_cuda) kinds.emplace_back("cuda");
    const std::string_view wanted = requested.get(memory_kinds_key).value_or(parameter("memory_alloc_kinds").value);
    for (const std::string_view kind : split(wanted, ',')) {
        if (supported(kind, with_cuda) && std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    }
    return join(kinds, ",");
}

void note_memory_kinds(Comm& comm, const Hints& given) {
    const auto asserted = given.get(assertion_key);
    if (!asserted) return;
    comm.hints.erase(assertion_key);
    const auto known = [](std::string_view kind) { return supported(kind, true); };
    if (std::ranges::all_of(split(*asserted, ','), known)) comm.hints.set(assertion_key, *asserted);
}

void report_memory_kinds(const Comm& comm, Hints& in_use) {
    in_use.set(memory_kinds_key, memory_kinds_granted(comm.group->session ? comm.group->session->hints : Hints()));
    if (const auto asserted = comm.hints.get(assertion_key)) in_use.set(assertion_key, *asserted);
}

}  // namespace chorus
