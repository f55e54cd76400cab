// An origin's accesses to a window, from their calls until they are complete.
#pragma once

#include <list>

#include "tools/check/access_log.hpp"
#include "tools/check/buffers.hpp"

namespace chorus::tools {

class PendingAccesses {
public:
    /// Names an access by its target, and the time of its call.
    using Ticket = std::pair<Rank, Count>;

    /// For an access whose result, if it has one, has come. `operands` are the program's buffers that it reads.
    Ticket add(Window& window, const rma::Access& access, std::span<const Buffer> operands);

    /// The program may use the access's buffers again. Unless it has `waited` for that, they are not looked at.
    void finish(const Window& window, Ticket ticket, bool waited);

    /// The same for all accesses to `target`, which may be `any_source`.
    void finish_locally(const Window& window, Rank target);

    /// They are complete at the target too, so nothing that follows conflicts with them.
    void finish_remotely(const Window& window, Rank target);

    /// Ends all of them at one stroke, and leaves it to the targets to look for conflicts.
    std::map<Rank, AccessLog> hand_over();

private:
    struct Guarded {
        Guarded(const Buffer& buffer, const Site& site, BufferClaim::Use use)
            : claim(buffer, site, use), digest(digest_of(buffer)) {}
        BufferClaim claim;
        std::uint64_t digest;
    };

    struct Pending {
        /// Says whether the buffers are as they were.
        [[nodiscard]] bool verify() const;

        const Site* site = nullptr;
        std::array<Ref<const Datatype>, 2> types;  ///< The program may free them meanwhile.
        std::list<Guarded> buffers;
        Count fetch = -1;  ///< Its place in the log, if it is there and has a result.
    };

    using Logs = std::map<Rank, AccessLog>;

    void log(Window& window, const rma::Access& access, Pending& pending);
    Logs::iterator close(const Window& window, Logs::iterator log);

    std::map<Ticket, Pending> pending_;
    Logs logs_;
    Count logged_accesses_ = 0;
    Count logged_ranges_ = 0;
    Count clock_ = 0;
    bool digests_hold_ = true;  ///< A buffer that has changed may have been sent in either state.
};

}  // namespace chorus::tools
