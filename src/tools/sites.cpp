#include "tools/sites.hpp"

#include <deque>
#include <unordered_map>

#include "base/encoding.hpp"
#include "process/short_lock.hpp"

namespace chorus::tools {

struct Sites {
    /// One address may call several functions, through a pointer.
    using Key = std::pair<const void*, const char*>;

    struct Hash {
        std::size_t operator()(Key key) const { return std::hash<const void*>()(key.first); }
    };

    std::deque<Site> by_index;
    std::unordered_map<Key, const Site*, Hash> by_address;
};

const Site& site_of(const Call& call) {
    const ShortLock lock;
    auto& [sites, by_address] = *process.sites;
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
    for (const Site& site : process.sites->by_index) all.push_back(site.where);
    return all;
}

}  // namespace chorus::tools
