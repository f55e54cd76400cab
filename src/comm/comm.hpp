// Communicators: a group or two, and a context that keeps their messages apart from all others.
#pragma once

#include <memory>
#include <string>

#include "comm/group.hpp"
#include "comm/topology.hpp"
#include "object/attributes.hpp"

namespace chorus {

/// The separate uses of a communicator. Each has its own context.
enum class Channel : std::uint8_t {
    point_to_point,
    leaders,
    partitioned,
    collective = collective_bit,
    local_collective,
};

/// A context is a hash of how its communicator was made: from which parent, as which of its children, and with which
/// first member. Every member works that out alone, so no ids are agreed, recycled or exhausted. The hash has 60 bits
/// and starts from the job's random id; among 100,000 communicators, the chance that two collide is 4 in a billion.
class Comm final : public ErrorScope, public Pooled, public Health {
public:
    static constexpr Kind kind = Kind::comm;

    /// With a `remote_group`, an intercommunicator.
    Comm(std::uint64_t descent, Ref<Group> group, const Ref<Group>& remote_group = {})
        : ErrorScope(kind),
          worker(group->worker),
          group(std::move(group)),
          partners(remote_group ? remote_group : this->group) {
        lineage = descent << channel_bits >> channel_bits;
        worker.failures.add(*this);
    }
    ~Comm() override { worker.failures.remove(*this); }

    [[nodiscard]] Rank rank() const { return group->own_rank; }
    [[nodiscard]] int size() const { return group->size(); }
    [[nodiscard]] bool inter() const { return partners.get() != group.get(); }
    [[nodiscard]] Endpoint& endpoint_at(Rank rank) const { return worker.endpoints[(*partners)[rank]]; }

    [[nodiscard]] Context context(Channel channel) const {
        return lineage << channel_bits | static_cast<Context>(channel);
    }

    /// What the lineages have in common of the next communicators that all members make from this one.
    std::uint64_t next_child() { return mix(lineage, ++children_); }

    /// For a new one, on all members alike. If they share a node, its messages get a side worker. Communicators that
    /// are made one after another get different ones, for as long as those last.
    void choose_messenger(const Comm* made_from);

    // For a hidden communicator that does the work of a call on `other`, which a rank skips if that has failed already.
    void revoke_with(const Comm& other);
    void fail_with(const Comm& other);  ///< Also if one of its members dies.
    void stand_alone();

    /// For one that nothing has used yet: leaves only these members.
    void shrink_to(Ref<Group> local, Ref<Group> remote);

    /// Both groups, in an order that is the same on every process.
    [[nodiscard]] Ref<Group> everyone() const;

    /// Takes over the hints that mean something to a communicator.
    void apply_hints(const Hints& given);
    /// Those, with the defaults of the standard's.
    [[nodiscard]] Hints hints_in_use() const;

    /// For messages: its name, or "the communicator".
    [[nodiscard]] std::string_view label() const { return name.empty() ? "the communicator" : std::string_view(name); }

    /// The buffer that a buffered send on this communicator uses.
    SendBuffer& send_buffer_in_use();

    /// What the collectives keep for a communicator, from its first collective on.
    struct Extension : chorus::Pinned {
        virtual ~Extension() = default;
        virtual void hints_changed() = 0;
    };

    Worker& worker;
    Worker* messenger = &worker;  ///< Carries the program's point-to-point messages.
    Ref<Group> group;
    Ref<Group> partners;  ///< What ranks in calls refer to: the remote group if there is one, else `group`.
    std::unique_ptr<Extension> collectives;
    Ref<Comm> sparse_exchanges;  ///< A hidden duplicate for MPIX_Sparse_alltoallv, from its first call on.
    std::shared_ptr<const Topology> topology;
    std::string name;
    Hints hints;
    Attributes attributes;
    SendBuffer send_buffer;
    std::uint32_t agreements = 0;  ///< How many have been started on it.

private:
    void note_deaths(std::span<const PeerId> dead) override;

    Ref<Group> followed_;
    std::uint64_t children_ = 0;
    std::uint64_t turn_ = 0;  ///< At the side workers.
};

/// Null unless the world is initialized.
inline Comm* predefined_comm(Number number) { return Object::find<Comm>(number); }

Comparison compare(const Comm& left, const Comm& right);

}  // namespace chorus
