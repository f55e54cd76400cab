#include "launcher/options/host_list.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "launcher/common/words.hpp"

namespace chorus::launcher {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// A name becomes an argument of ssh, so it must not pass for an option or mean anything to a shell.
void check_name(std::string_view name, std::string_view punctuation) {
    const auto allowed = [&](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || punctuation.find(letter) != nowhere;
    };
    if (name.empty() || name.front() == '-' || !std::ranges::all_of(name, allowed)) {
        fail(Err::arg, "'{}' is not a valid name", name);
    }
}

std::string user_prefix(std::string_view user) {
    check_name(user, "._-");
    return text("{}@", user);
}

/// "[user@]name[:slots]", where an IPv6 address needs brackets if slots follow.
HostEntry parse_host(std::string_view word) {
    HostEntry host;
    if (const auto at = word.find('@'); at != nowhere) {
        host.name = user_prefix(word.substr(0, at));
        word.remove_prefix(at + 1);
    }
    const auto colon = word.rfind(':');
    if (colon != nowhere && (word.find(':') == colon || word.substr(0, colon).ends_with(']'))) {
        host.slots = parse_count(word.substr(colon + 1), "the number of slots", 0);
        word = word.substr(0, colon);
    }
    if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
    const bool is_ipv6 = word.find("::") != nowhere || std::ranges::count(word, ':') == 7;
    check_name(word, is_ipv6 ? ":.%" : "._-");
    host.name += lower_case(word);
    return host;
}

void apply_setting(HostEntry& host, std::string_view word) {
    const auto equals = word.find('=');
    if (equals == nowhere) {
        fail(Err::arg, "'{}' is neither a setting nor on a line of its own; write `host:4` or `host slots=4`", word);
    }
    const std::string key = lower_case(word.substr(0, equals));
    const std::string_view value = word.substr(equals + 1);
    const auto set_once = [&](std::optional<int>& count) {
        const int given = parse_count(value, key, 0);
        if (count && count != given) fail(Err::arg, "{} is given as both {} and {}", key, *count, given);
        count = given;
    };
    if (key == "slots" || key == "cpu" || key == "count") {
        set_once(host.slots);
    } else if (key == "max_slots" || key == "max-slots") {
        set_once(host.max_slots);
    } else if (key == "user" || key == "username") {
        if (host.name.find('@') != nowhere) fail(Err::arg, "the user is given twice");
        host.name.insert(0, user_prefix(value));
    } else if (key != "ifhn" && key != "binding") {  // Hydra's; every interface is tried, and --bind-to binds.
        constexpr std::string_view known[] = {"slots", "max_slots", "user"};
        fail(Err::arg, "'{}' is not one of the settings slots, max_slots and user{}", key, suggestion_for(key, known));
    }
}

void add_host(HostList& hosts, HostEntry host) {
    if (hosts.size() >= most_ranks) fail(Err::arg, "there are more than {} hosts, which is the limit", most_ranks);
    hosts.push_back(std::move(host));
}

HostEntry parse_line(const Words& words) {
    HostEntry host = parse_host(words.front());
    for (const std::string& word : std::span(words).subspan(1)) apply_setting(host, word);
    if (!host.slots) host.slots = host.max_slots;
    if (host.max_slots && host.slots > host.max_slots) fail(Err::arg, "slots is more than max_slots");
    return host;
}

/// Appends the names that `pattern`, such as "rack[1-2]node[01-16,20]", stands for.
void expand(const std::string& pattern, HostList& hosts) {
    const auto open = pattern.find('[');
    const auto close = pattern.find(']');
    if (open == nowhere || close == nowhere || close <= open + 1) {
        check_name(pattern, "._-");
        add_host(hosts, {pattern});
        return;
    }
    constexpr int most_brackets = 16;
    if (std::ranges::count(pattern, '[') > most_brackets)
        fail(Err::arg, "a name has more than {} ranges", most_brackets);
    for (const std::string_view range : split(std::string_view(pattern).substr(open + 1, close - open - 1), ',')) {
        const std::string_view first = range.substr(0, range.find('-'));
        const int lowest = parse_count(first, "a node's number", 0);
        const int last = parse_count(range.substr(range.find('-') + 1), "the end of a range", lowest);
        for (int i = lowest; i <= last; ++i) {
            expand(text("{}{:0{}}{}", pattern.substr(0, open), i, first.size(), pattern.substr(close + 1)), hosts);
        }
    }
}

}  // namespace

HostList parse_host_list(std::string_view list) {
    HostList hosts;
    for (const std::string_view word : split(list, ',')) add_host(hosts, parse_host(trimmed(word)));
    if (hosts.empty()) fail(Err::arg, "the list of hosts is empty");
    return hosts;
}

HostList parse_host_file(std::string_view content, std::string_view file_name) {
    HostList hosts;
    read_settings_lines(content, file_name, [&](const Words& words) { add_host(hosts, parse_line(words)); });
    if (hosts.empty()) fail(Err::arg, "{} names no host", file_name);
    return hosts;
}

HostList parse_host_ranges(std::string_view nodes) {
    HostList hosts;
    std::string pattern;
    for (Count open_brackets = 0; const std::string_view piece : split(nodes, ',')) {
        pattern += piece;
        open_brackets += std::ranges::count(piece, '[') - std::ranges::count(piece, ']');
        if (open_brackets > 0) {
            pattern += ',';
        } else {
            expand(std::exchange(pattern, {}), hosts);
        }
    }
    if (hosts.empty() || !pattern.empty()) fail(Err::arg, "the list of nodes is incomplete");
    return hosts;
}

HostList parse_slurm_allocation(std::string_view nodes, std::string_view tasks_per_node) try {
    HostList hosts = parse_host_ranges(nodes);
    auto host = hosts.begin();
    for (const std::string_view run : split(tasks_per_node, ',')) {
        const auto times = run.ends_with(')') ? run.find("(x") : nowhere;
        const int slots = parse_count(run.substr(0, times), "a number of tasks", 0);
        int left = times == nowhere ? 1 : parse_count(run.substr(times + 2, run.size() - times - 3), "a repeat count");
        for (; left > 0 && host != hosts.end(); --left) (host++)->slots = slots;
    }
    return hosts;
} catch (const Error& error) {
    fail(Err::arg, "cannot read the Slurm allocation '{}' with tasks '{}': {}", nodes, tasks_per_node, error.what());
}

}  // namespace chorus::launcher
