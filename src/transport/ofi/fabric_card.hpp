// Accesses to windows, as libfabric's RMA and atomic operations.
#pragma once

#include <deque>
#include <functional>

#include "transport/ofi/channel.hpp"

namespace chorus::ofi {

class FabricCard final : public Card {
public:
    FabricCard(ChannelContext& context, std::function<Fabric::Index(Rank)> address_of)
        : context_(context), address_of_(std::move(address_of)) {}

    std::unique_ptr<Registration> expose(const Buffer& memory) override {
        return context_.fabric.register_memory(memory, Fabric::Use::window);
    }
    [[nodiscard]] bool has_atomics() const override { return context_.fabric.has_atomics; }
    void start(CardAccess& access) override;

    [[nodiscard]] bool has_backlog() const { return !backlog_.empty(); }

    /// Starts what has had to wait, as far as it can. Says whether anything has gone.
    bool advance();

private:
    /// The part of an access that the provider has. A long one goes straight from or to the access's own memory, if
    /// that is contiguous and can be registered. Any other goes through a packet.
    struct Piece final : Fabric::Transfer, Packet::User {
        explicit Piece(FabricCard& card) : card(card) {}
        void completed(Count size, const std::string& failure) override;
        void packet_done(Packet& packet, const std::string& failure) override;

        FabricCard& card;
        CardAccess* access = nullptr;
        Buffer local;
        std::unique_ptr<Fabric::Region> region;
    };

    bool launch(Piece& piece);
    bool post(const CardAccess& access, const Buffer& memory, const Fabric::Region& region, Fabric::Transfer& transfer);

    ChannelContext& context_;
    std::function<Fabric::Index(Rank)> address_of_;
    List<CardAccess> backlog_;
    std::deque<Piece> pieces_;
    std::vector<Piece*> idle_;
};

}  // namespace chorus::ofi
