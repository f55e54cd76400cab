#include "insight/sites.hpp"

#include <deque>
#include <unordered_map>

#include "base/short_lock.hpp"
#include "boot/encoding.hpp"

namespace chorus::insight {
namespace {

/// One address may call several functions, through a pointer.
using SiteKey = std::pair<const void*, const char*>;

struct Hash {
    std::size_t operator()(SiteKey key) const { return std::hash<const void*>()(key.first); }
};

struct Table {
    std::deque<Site> sites;
    std::unordered_map<SiteKey, const Site*, Hash> by_address;
};

Table& table() {
    static Immortal<Table> table;
    return *table;
}

}  // namespace

const Site& site_of(const Call& call) {
    auto& [sites, by_address] = table();
    const ShortLock lock;
    const auto known = by_address.find({call.return_address(), call.name()});
    if (known != by_address.end()) return *known->second;

    // Only a call that comes through Fortran pays for unwinding each time.
    const void* caller = return_address_of_caller();
    const Site*& site = by_address[{caller, call.name()}];
    if (site == nullptr) {
        CallSite where{call.name(), place_of(caller)};
        site = &sites.emplace_back(Site{where, encoded(where), static_cast<int>(sites.size())});
    }
    return *site;
}

std::vector<CallSite> all_sites() {
    const ShortLock lock;
    std::vector<CallSite> all;
    for (const Site& site : table().sites) all.push_back(site.where);
    return all;
}

}  // namespace chorus::insight
