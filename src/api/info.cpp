// Info objects.
#include "api/entry.hpp"

namespace chorus::api {
namespace {

std::string_view checked_key(std::string_view key) {
    if (key.empty() || key.size() >= MPI_MAX_INFO_KEY) {
        fail(Err::info_key, "key has {} characters, but must have 1 to {}", key.size(), MPI_MAX_INFO_KEY - 1);
    }
    return key;
}

void info_create(HandleOut<Info> info) { info.set(make<Info>()); }
void info_create_env(int /*argc*/, char** /*argv*/, HandleOut<Info> info) {
    info.set(make<Info>(describe_environment()));
}
void info_dup(const Info& info, HandleOut<Info> copy) { copy.set(make<Info>(info.hints)); }

void info_free(HandleInOut<Info> info) {
    if (info->predefined()) fail(Err::info, "info is MPI_INFO_ENV, which is predefined");
    info.close();
}

void info_set(Info& info, std::string_view key, std::string_view value) {
    if (value.size() > MPI_MAX_INFO_VAL)
        fail(Err::info_value, "value has {} characters, but the limit is {}", value.size(), MPI_MAX_INFO_VAL);
    info.hints.set(checked_key(key), value);
}

void info_delete(Info& info, std::string_view key) {
    if (!info.hints.erase(checked_key(key))) fail(Err::info_nokey, "key is '{}', which info does not have", key);
}

void info_get_string(const Info& info, std::string_view key, int& capacity, String::Out value, int& flag) {
    not_negative(capacity, "buflen", Err::arg);
    const auto found = info.hints.get(checked_key(key));
    flag = found.has_value();
    if (!found) return;
    if (capacity > 0) value.write(*found, capacity);
    capacity = static_cast<int>(found->size()) + 1;
}

void info_get(const Info& info, std::string_view key, int longest, String::Out value, int& flag) {
    not_negative(longest, "valuelen", Err::arg);
    const auto found = info.hints.get(checked_key(key));
    flag = found.has_value();
    if (found) value.write(*found, static_cast<std::size_t>(longest) + 1);
}

void info_get_valuelen(const Info& info, std::string_view key, int& length, int& flag) {
    const auto found = info.hints.get(checked_key(key));
    flag = found.has_value();
    // MPI_INFO_ENV has the whole command line, but programs size their buffers by the limit.
    if (found) length = static_cast<int>(std::min<std::size_t>(found->size(), MPI_MAX_INFO_VAL));
}

void info_get_nkeys(const Info& info, int& count) { count = static_cast<int>(info.hints.entries().size()); }

void info_get_nthkey(const Info& info, int n, String::Out key) {
    const auto& entries = info.hints.entries();
    if (n < 0 || n >= std::ssize(entries)) fail(Err::arg, "n is {}, but info has {} keys", n, entries.size());
    key.write(entries[n].key, MPI_MAX_INFO_KEY);
}

}  // namespace
}  // namespace chorus::api

#include "generated/info.inc"
