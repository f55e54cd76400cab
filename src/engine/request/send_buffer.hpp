// The buffer behind buffered sends.
#pragma once

#include "engine/request/completion_watch.hpp"
#include "engine/request/request.hpp"

namespace chorus {

/// The attached memory only sets a budget: the copies are kept on the heap. So nothing fragments, and a message has no
/// overhead, whatever a binary interface's MPI_BSEND_OVERHEAD is.
class SendBuffer : Pinned {
public:
    struct Attachment {
        void* address;
        Count size;
        bool automatic;  ///< There is no limit.
    };

    [[nodiscard]] bool attached() const { return attachment_.has_value(); }
    void attach(Attachment attachment);

    /// Waits until the buffer is empty.
    Attachment detach();

    /// Fails if the message does not fit.
    void send(Endpoint& to, Envelope envelope, const Buffer& data);

    /// Both wait for the messages that are in the buffer now.
    void flush();
    Ref<Request> start_flush(Worker& worker, ErrorScope* scope);

private:
    struct Copy : Object {
        Copy(Endpoint& to, Envelope envelope, const Buffer& original);
        Scratch data;
        Send send;
    };

    void drop_sent();

    std::optional<Attachment> attachment_;
    std::vector<Ref<Copy>> copies_;
    Count used_ = 0;
    Count next_sweep_ = 0;  ///< An automatic buffer is never full, so it drops what has been sent at this size.
};

/// The transfers of a worker that the program holds no handle to.
struct RequestService final : Service {
    static constexpr ServiceId id = ServiceId::requests;
    explicit RequestService(Worker& /*worker*/) {}

    CompletionWatch completions;  ///< First, so that it outlives the abandoned requests that it watches.

    std::vector<Ref<Request>> abandoned;
    SendBuffer send_buffer;
};

/// The one that MPI_Buffer_attach sets.
inline SendBuffer& process_send_buffer(Worker& worker) { return worker.service<RequestService>().send_buffer; }

}  // namespace chorus
