// Reading and writing files.
#include "api/file_handles.hpp"
#include "io/access.hpp"
#include "tools/check/memory_uses.hpp"

namespace chorus::api {
namespace {

void report_access(const Status& status, StatusOut out) {
    out.set(status);
    if (status.error != 0) throw error_with(status.error);
}

/// The last argument tells the forms apart: a status blocks, a request does not, and none begins a split collective.
struct Accessor : AccessForm {
    [[nodiscard]] Array array_of(const Data& data) const {
        const Typed typed = data.checked();
        if (process.checking && direction == Direction::read) tools::check_receive_buffer(typed.buffer);
        return data.array_of(typed);
    }

    void operator()(File& file, Count offset, const Data& data, StatusOut status) const {
        report_access(access_now(file, *this, offset, array_of(data)), status);
    }

    void operator()(File& file, Count offset, const Data& data, HandleOut<Request> request) const {
        request.set(start_access(file, *this, offset, array_of(data)));
    }

    void operator()(File& file, Count offset, const Data& data) const {
        if (file.split) fail(Err::io, "a split collective is active on '{}' already; call its _end first", file.name);
        file.split = {start_access(file, *this, offset, array_of(data)), direction};
    }

    void operator()(File& file, const Data& data, auto... last) const { (*this)(file, 0, data, last...); }
};

template <Direction direction>
void end_split(File& file, Memory /*buffer*/, StatusOut status) {
    if (!file.split || file.split->direction != direction) {
        fail(Err::io, "no split collective {} has begun on '{}'", direction == Direction::read ? "read" : "write",
             file.name);
    }
    const Ref<Request> request = file.split->request;
    file.split.reset();
    wait_until(worker(), [&] { return request->done(); }, *request);
    report_access(request->collect(), status);
}

using enum Positioning;
constexpr Direction reads = Direction::read;
constexpr Direction writes = Direction::write;
constexpr bool alone = false;
constexpr bool collective = true;

constexpr Accessor file_read{{reads, individual, alone}}, file_iread = file_read;
constexpr Accessor file_read_at{{reads, explicit_offset, alone}}, file_iread_at = file_read_at;
constexpr Accessor file_read_shared{{reads, shared, alone}}, file_iread_shared = file_read_shared;
constexpr Accessor file_read_all{{reads, individual, collective}};
constexpr Accessor file_iread_all = file_read_all, file_read_all_begin = file_read_all;
constexpr Accessor file_read_at_all{{reads, explicit_offset, collective}};
constexpr Accessor file_iread_at_all = file_read_at_all, file_read_at_all_begin = file_read_at_all;
constexpr Accessor file_read_ordered{{reads, ordered, collective}}, file_read_ordered_begin = file_read_ordered;
constexpr auto file_read_all_end = end_split<reads>;
constexpr auto file_read_at_all_end = end_split<reads>;
constexpr auto file_read_ordered_end = end_split<reads>;

constexpr Accessor file_write{{writes, individual, alone}}, file_iwrite = file_write;
constexpr Accessor file_write_at{{writes, explicit_offset, alone}}, file_iwrite_at = file_write_at;
constexpr Accessor file_write_shared{{writes, shared, alone}}, file_iwrite_shared = file_write_shared;
constexpr Accessor file_write_all{{writes, individual, collective}};
constexpr Accessor file_iwrite_all = file_write_all, file_write_all_begin = file_write_all;
constexpr Accessor file_write_at_all{{writes, explicit_offset, collective}};
constexpr Accessor file_iwrite_at_all = file_write_at_all, file_write_at_all_begin = file_write_at_all;
constexpr Accessor file_write_ordered{{writes, ordered, collective}}, file_write_ordered_begin = file_write_ordered;
constexpr auto file_write_all_end = end_split<writes>;
constexpr auto file_write_at_all_end = end_split<writes>;
constexpr auto file_write_ordered_end = end_split<writes>;

}  // namespace
}  // namespace chorus::api

#include "generated/file_access.inc"
