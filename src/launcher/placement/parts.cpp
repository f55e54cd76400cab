#include "launcher/placement/parts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"

namespace chorus::launcher {
namespace {

using Numbered = std::map<int, Cpus>;

Numbered logically_numbered(const Cpus& cpus, Level level) {
    Numbered numbered;
    for (int number = 0; Cpus & part : parts_of(cpus, level)) numbered[number++] = std::move(part);
    return numbered;
}

Numbered by_kernels_numbers(const Cpus& cpus) {
    Numbered numbered;
    for (const Cpu& cpu : cpus) numbered[cpu.number()] = {cpu};
    return numbered;
}

const Cpus& part_numbered(const Numbered& parts, int number, std::string_view what) {
    const auto found = parts.find(number);
    if (found != parts.end()) return found->second;
    fail(Err::arg, "the job may use {} {}, numbered from {} to {}, but not number {}", parts.size(), what,
         parts.begin()->first, parts.rbegin()->first, number);
}

}  // namespace

Parts parts_of(const Cpus& cpus, Level level) {
    Parts parts;
    std::map<int, std::size_t> places;
    for (const Cpu& cpu : cpus) {
        const auto [place, is_new] = places.try_emplace(cpu.part(level), parts.size());
        (is_new ? parts.emplace_back() : parts[place->second]).push_back(cpu);
    }
    return parts;
}

Parts parts_listed(const Cpus& cpus, const CpuList& list, Level unit) {
    const Level level = unit == Level::hwthread ? unit : Level::core;
    const Numbered packages = logically_numbered(cpus, Level::package);
    Parts listed;
    for (const CpuRange& range : list.ranges) {
        const Cpus& scope = range.package < 0 ? cpus : part_numbered(packages, range.package, "sockets");
        const Numbered parts = list.logical ? logically_numbered(scope, level) : by_kernels_numbers(scope);
        const std::string what = text("{}{}", list.logical ? plural_of(level) : "CPUs",
                                      range.package < 0 ? "" : text(" of socket {}", range.package));
        if (range.last == CpuRange::open_end) {
            for (const auto& [number, part] : parts) listed.push_back(part);
        } else {
            for (int number = range.first; number <= range.last; ++number)
                listed.push_back(part_numbered(parts, number, what));
        }
    }
    return listed;
}

Cpus widened(const Cpus& cpus, const Parts& chosen, Level level) {
    std::set<int> holders;
    for (const Cpus& part : chosen) {
        for (const Cpu& cpu : part) holders.insert(cpu.part(level));
    }
    Cpus wide;
    std::ranges::copy_if(cpus, std::back_inserter(wide),
                         [&](const Cpu& cpu) { return holders.contains(cpu.part(level)); });
    return wide;
}

const char* plural_of(Level level) {
    constexpr const char* names[] = {"",        "hardware threads", "cores", "L3 caches", "NUMA domains",
                                     "sockets", "machines"};
    return names[static_cast<int>(level)];
}

}  // namespace chorus::launcher
