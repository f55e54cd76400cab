// The frames that carry messages.
//
// A short message is one `eager` frame. One of moderate length is eager too, but comes in pieces: as a `head` and the
// `rest` through shared memory, and as bulk data over a network. No other message of its sender comes between them.
//
// A long one is a rendezvous, which begins with a request to send (RTS). Once that is matched, the receiver either
// reads the data itself and says that it has finished (FIN), or answers that the sender is clear to send (CTS) it in
// chunks.
//
// Over RDMA the RTS carries a key to the data, and the receiver's link reads it. The sender cannot take that key back,
// so even when it is aborted it waits for a FIN, or for its cancellation to be confirmed.
#pragma once

#include "engine/service.hpp"
#include "gpu/driver.hpp"

namespace chorus {

enum class MessageFrame : std::uint8_t {
    eager,      ///< Envelope; the data. With the sender's token if it wants a FIN.
    head,       ///< Envelope, and the message's size in the place of a token; the first piece.
    rts,        ///< Envelope and sender's token; an Rts, or an RtsWithOffer.
    rest,       ///< An offset; a later piece.
    cts,        ///< Sender's token; a Cts.
    chunk,      ///< Receiver's token and an offset; the data.
    fin,        ///< Sender's token. The receiver needs nothing more.
    enough,     ///< Receiver's token. It has read the rest itself. The send may have ended, and its token be another's.
    cancel,     ///< Envelope and sender's token.
    cancelled,  ///< Sender's token.
    aborted,    ///< Receiver's token and an error class. The rest of the data will not come.
    throttle,   ///< Whether to stop sending data that has not been asked for.
};

inline bool is(const Arrival& arrival, MessageFrame kind) {
    return arrival.frame.kind == static_cast<std::uint8_t>(kind);
}

inline bool is_part_of_message(const Arrival& arrival) {
    return is(arrival, MessageFrame::chunk) || is(arrival, MessageFrame::rest);
}

struct Rts {
    Count size;
    RemoteMemory data;  ///< Without a key, the address is for CMA, and zero unless the data is contiguous.

    /// See DirectAccess::peer_revocations. With a key, Endpoints::generation instead. It is wider than either, so that
    /// no uninitialised padding is sent.
    std::uint64_t revocations;
};

/// Where the data is in an allocation of a GPU's memory. See device_routes.hpp.
struct IpcOffer {
    gpu::IpcHandle handle;
    std::uint64_t id;
    Aint start;  ///< In the sender.
    Count size;
    Count offset;
};

struct RtsWithOffer {
    Rts rts;
    IpcOffer offer;
};

struct Cts {
    Count size;      ///< How much of the data the receiver wants.
    Count receiver;  ///< Its token.
};

}  // namespace chorus
