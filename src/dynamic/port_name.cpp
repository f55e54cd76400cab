#include "dynamic/port_name.hpp"

#include "base/raw_bytes.hpp"
#include "runtime/job_page.hpp"

namespace chorus {
namespace {

constexpr std::string_view brand = "chorus";

/// Removes the text up to the next colon, and returns it.
std::string_view next_field(std::string_view& rest) {
    const std::string_view field = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
}

}  // namespace

PortName PortName::parse(std::string_view name) {
    std::string_view rest = trimmed(name);
    const std::string_view label = next_field(rest);
    const auto version = label.starts_with(brand) ? parse_integer(label.substr(brand.size())) : std::nullopt;
    if (!version)
        fail(Err::port, "port_name is '{}', which is not a name from Chorus's MPI_Open_port", name.substr(0, 80));
    if (version != protocol_version) fail(Err::port, "port_name is from another release of Chorus");

    // The messages leave the name out, because it holds a secret.
    const auto refuse = [] {
        fail(Err::port, "port_name has been cut short or changed since MPI_Open_port returned it");
    };
    const std::string key = from_hex(next_field(rest)).value_or("");
    const std::int64_t tcp_port = parse_integer(next_field(rest)).value_or(-1);
    if (key.size() != sizeof(Key) || !std::in_range<std::uint16_t>(tcp_port)) refuse();
    PortName parsed{load<Key>(key.data()), static_cast<std::uint16_t>(tcp_port)};
    if (rest.empty()) return parsed;
    for (const std::string_view numeric : split(rest, ',')) {
        const std::optional<IpAddress> address = IpAddress::parse(numeric);
        if (!address) refuse();
        parsed.addresses.push_back(*address);
    }
    return parsed;
}

std::string PortName::spelled() const {
    std::string name = text("{}{}:{}:{}", brand, protocol_version, to_hex(raw_bytes(key)), tcp_port);
    char separator = ':';
    for (const IpAddress& address : addresses) {
        const std::string numeric = address.numeric();
        if (name.size() + 1 + numeric.size() <= longest) name += std::exchange(separator, ',') + numeric;
    }
    return name;
}

std::string PortName::local_socket() const { return text("port/{:x}", key.id); }

}  // namespace chorus
