// Partitioned messages. Each send request has a context of its own, which it tells its receiver in an ordinary message
// when it is made; so requests match in the order in which they are made. In that context every round is a short
// announcement, and then one ordinary message for each of the sender's partitions.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "engine/request/request.hpp"

namespace chorus {

class PartitionedRequest : public Request {
public:
    struct Partitioning {
        Count partitions;
        Count bytes_each;
    };

    const Partitioning partitioning;

protected:
    PartitionedRequest(Worker& worker, ErrorScope& scope, Health& health, const Datatype& type, const Buffer& buffer,
                       int partitions, Envelope envelope);

    /// The announcement's, or that of a partition.
    [[nodiscard]] Envelope envelope_of(Count partition = -1) const {
        return {context_, envelope_.source, static_cast<int>(partition + 1)};
    }

    Health& health_;
    const Ref<const Datatype> type_;
    const Buffer buffer_;
    const Envelope envelope_;  ///< What the requests match by.
    Context context_ = 0;
    Schedule schedule_;
};

class PartitionedSend final : public PartitionedRequest {
public:
    /// `to` is null for MPI_PROC_NULL.
    PartitionedSend(Worker& worker, ErrorScope& scope, Health& health, const Datatype& type, const Buffer& data,
                    int partitions, Envelope envelope, Endpoint* to);

    /// Without one it is complete at its start, so a wait may make it inactive while other threads mark partitions.
    [[nodiscard]] bool has_receiver() const { return to_ != nullptr; }

    /// Needs no lock. Fails if it has been marked since the start. One thread at a time sends for all: if this returns
    /// true, it is the caller, which has to take the library lock and call send_marked().
    [[nodiscard]] bool mark_ready(int partition);
    void send_marked();

    void describe(Needs& needs) const override;

private:
    struct Partition {
        std::atomic<bool> ready;
        int below = 0;  ///< In the stack of those that are marked and not yet sent.
    };
    // The ends of that stack.
    static constexpr int nobody_sends = -1;
    static constexpr int somebody_sends = -2;

    void launch() override;
    Task run();
    void send(int partition);

    Endpoint* to_;
    std::vector<Partition> partitions_;
    std::atomic<int> top_ = nobody_sends;
    Count unsent_ = 0;
    Operation all_ready_;
};

class PartitionedReceive final : public PartitionedRequest {
public:
    /// `from` is the sender, unless the envelope's source is MPI_PROC_NULL.
    PartitionedReceive(Worker& worker, ErrorScope& scope, Health& health, const Datatype& type, const Buffer& buffer,
                       int partitions, Envelope envelope, PeerId from);
    ~PartitionedReceive() override;

    /// Also true once it never will, and then there is a failure().
    [[nodiscard]] bool arrived(int partition) const;
    [[nodiscard]] ErrorCode failure() const;

    void describe(Needs& needs) const override;

private:
    class Match;

    void launch() override;
    Task run();

    PeerId from_;
    Ref<Match> match_;  ///< Null for MPI_PROC_NULL.
    Partitioning senders_{};
    std::deque<Receive> parts_;  ///< One for each of the sender's partitions; none until it has announced them.
};

}  // namespace chorus
