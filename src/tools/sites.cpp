// Unwinding takes microseconds, so it is done once for each stack. A later call has the same stack if it is at the same
// depth, and each return address is still where it was found: a function's frame has the same size whenever it is at
// the same instruction, so each address that matches vouches for the place of the next. (A frame with alloca may
// differ, and be taken for one whose addresses are still lying there. The path is then an earlier one, but real.)
#include "tools/sites.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "base/encoding.hpp"
#include "process/call_stack.hpp"
#include "process/python_frames.hpp"
#include "process/short_lock.hpp"

namespace chorus::tools {

struct Sites {
    struct Word {
        const void* const* slot;
        const void* value;
    };

    struct Path {
        std::vector<Word> words;  ///< From the innermost on.
        std::vector<PythonFrame::Identity> script;
        const Site* site;
    };

    /// A call's address on the stack, and its return address and name: one address may call several functions.
    struct Key {
        const Call* call;
        const void* return_address;
        const char* name;
        std::size_t script_hash;
        bool operator==(const Key&) const = default;
    };

    struct Hash {
        std::size_t operator()(const Key& key) const {
            const std::hash<const void*> hash;
            return hash(key.call) * 31 + hash(key.return_address) + key.script_hash;
        }
    };

    std::deque<Site> by_index;
    std::map<std::tuple<std::string, CallStack>, const Site*, std::less<>> by_stack;
    std::unordered_map<Key, std::vector<Path>, Hash> paths;
    std::size_t path_count = 0;
    std::vector<PythonFrame::Identity> script;  ///< The caller's; kept for its memory.
};

namespace {

constexpr std::size_t most_paths = 4 * most_sites;
constexpr std::size_t most_paths_a_key = 1024;
constexpr Count longest_encoding = 8 * KiB;

/// These words belong to other functions' frames.
[[gnu::no_sanitize("address", "thread")]] const void* word_at(const void* const* slot) { return *slot; }

bool is_intact(const Sites::Path& path) {
    return std::ranges::all_of(path.words, [](Sites::Word word) { return word_at(word.slot) == word.value; });
}

/// Fills in `script`.
std::size_t hash_of_script(std::vector<PythonFrame::Identity>& script) {
    script.clear();
    std::size_t hash = 0;
    for (PythonFrame frame; frame && script.size() < ReturnAddresses::most; frame.go_to_caller()) {
        script.push_back(frame.identity());
        hash = hash * 1'000'003 + std::hash<const void*>()(script.back().code) + script.back().instruction;
    }
    return hash;
}

const Site& site_with(const char* call, CallStack stack) {
    Sites& all = *process.sites;
    CallSite where{call, std::move(stack)};
    if (all.by_index.size() >= most_sites && where.stack.size() > 1 && !all.by_stack.contains(where.fields()))
        where.stack = {where.stack[0], {.function = "..."}};
    const Site*& site = all.by_stack[where.fields()];
    if (site != nullptr) return *site;
    CallSite shortened = where;
    while (std::ssize(encoded(shortened)) > longest_encoding) shortened.stack.pop_back();
    site = &all.by_index.emplace_back(Site{where, encoded(shortened), static_cast<int>(all.by_index.size())});
    return *site;
}

/// Empty if some return address cannot be found on the stack.
std::vector<Sites::Word> words_outside(const Call& call, const ReturnAddresses& returns) {
    constexpr std::uintptr_t address_bits = (std::uintptr_t{1} << 48) - 1;  // The rest may be a signature.
    const auto is_inside = [&](const auto& one) { return std::less_equal<const void*>()(one.stack_pointer, &call); };
    if (returns.all().empty() || !is_inside(returns.all()[0])) return {};  // A sanitizer has moved it off the stack.
    std::vector<Sites::Word> words;
    for (const ReturnAddresses::Return& one : returns.all()) {
        if (words.empty() && is_inside(one)) continue;
        if (one.slot == nullptr) return {};
        words.push_back({one.slot, word_at(one.slot)});
        const auto value = reinterpret_cast<std::uintptr_t>(words.back().value);
        if (((value ^ reinterpret_cast<std::uintptr_t>(one.address)) & address_bits) != 0) return {};
    }
    return words;
}

/// A signal may have interrupted anything, malloc included. So a handler's calls have one site, and allocate only once.
const Site& site_in_handler(const Call& call, const ReturnAddresses& returns) {
    std::vector<Sites::Path>& paths = process.sites->paths[{nullptr, call.return_address(), call.name(), 0}];
    if (paths.empty()) {
        CallStack stack = returns.places();
        stack.resize(std::min<std::size_t>(stack.size(), 1));
        paths.push_back({.site = &site_with(call.name(), std::move(stack))});
    }
    return *paths[0].site;
}

[[gnu::noinline]] const Site& find_by_unwinding(const Call& call, const Sites::Key& key) {
    Sites& all = *process.sites;
    ReturnAddresses returns;
    returns.unwind();
    if (std::ranges::any_of(returns.all(), &ReturnAddresses::Return::interrupted))
        return site_in_handler(call, returns);
    const Site& site = site_with(call.name(), returns.places());
    std::vector<Sites::Word> words = words_outside(call, returns);
    if (words.empty()) return site;
    if (++all.path_count > most_paths) {
        all.paths.clear();
        all.path_count = 1;
    }
    std::vector<Sites::Path>& paths = all.paths[key];
    if (paths.size() == most_paths_a_key) paths.pop_back();
    paths.push_back({std::move(words), all.script, &site});
    return site;
}

}  // namespace

const Site& site_of(const Call& call) {
    const ShortLock lock;
    Sites& all = *process.sites;
    const Sites::Key key{&call, call.return_address(), call.name(), hash_of_script(all.script)};
    if (const auto known = all.paths.find(key); known != all.paths.end()) {
        std::vector<Sites::Path>& paths = known->second;
        for (std::size_t i = 0; i < paths.size(); ++i) {
            if (!is_intact(paths[i]) || paths[i].script != all.script) continue;
            if (i > 0) std::swap(paths[i], paths[i - 1]);  // So the common ones move to the front.
            return *paths[i > 0 ? i - 1 : 0].site;
        }
    }
    return find_by_unwinding(call, key);
}

std::vector<CallSite> all_sites() {
    const ShortLock lock;
    std::vector<CallSite> all;
    for (const Site& site : process.sites->by_index) all.push_back(site.where);
    return all;
}

}  // namespace chorus::tools
