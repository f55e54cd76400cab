#include "transport/ofi/fabric_card.hpp"

namespace chorus::ofi {
namespace {

constexpr std::size_t most_pieces = 64;

}  // namespace

void FabricCard::start(CardAccess& access) {
    backlog_.push(access);
    // Some providers move an access along only while they are polled.
    ++context_.needed;
    context_.user.note_held_frames();
    advance();
}

bool FabricCard::advance() {
    for (bool advanced = false;; advanced = true) {
        if (backlog_.empty()) return advanced;
        if (idle_.empty() && pieces_.size() < most_pieces) idle_.push_back(&pieces_.emplace_back(*this));
        if (idle_.empty()) return advanced;
        idle_.back()->access = &backlog_.front();
        if (!launch(*idle_.back())) return advanced;
        idle_.pop_back();
        backlog_.pop();
    }
}

bool FabricCard::launch(Piece& piece) {
    const CardAccess& access = *piece.access;
    const bool writes = access.kind == CardAccess::Kind::write;
    piece.local = access.local.first(std::min(longest_bulk_payload, context_.fabric.longest_read));
    if (piece.local.contiguous() && piece.local.size() >= shortest_exposure) {
        piece.region =
            context_.fabric.register_memory(piece.local, writes ? Fabric::Use::write_from : Fabric::Use::read_into);
    }
    if (piece.region) {
        if (!post(access, piece.local, *piece.region, piece)) piece.region.reset();
        return piece.region != nullptr;
    }
    Packet* packet = context_.packets.spare();
    if (packet == nullptr) return false;
    piece.local = piece.local.first(longest_whole_payload);
    if (writes) piece.local.pack(packet->bytes.data());
    if (!post(access, {packet->bytes.data(), piece.local.size()}, *packet->region, *packet)) return false;
    context_.packets.take_spare(piece);
    return true;
}

bool FabricCard::post(const CardAccess& access, const Buffer& memory, const Fabric::Region& region,
                      Fabric::Transfer& transfer) {
    Fabric& fabric = context_.fabric;
    bool posted = false;
    try {
        const Fabric::Index to = address_of_(access.peer);
        switch (access.kind) {
            case CardAccess::Kind::write: posted = fabric.write(to, access.remote, memory, region, transfer); break;
            case CardAccess::Kind::read: posted = fabric.read(to, access.remote, memory, region, transfer); break;
            case CardAccess::Kind::atomic:
                posted = fabric.apply(to, access.remote, access.atomic, memory, region, transfer);
        }
    } catch (const Error& error) {
        context_.lose(access.peer, error.what());
    }
    context_.refused |= !posted;
    return posted;
}

void FabricCard::Piece::packet_done(Packet& packet, const std::string& failure) {
    if (failure.empty() && access->kind != CardAccess::Kind::write) local.unpack(packet.bytes.data());
    completed(0, failure);
}

void FabricCard::Piece::completed(Count /*size*/, const std::string& failure) {
    CardAccess& finished = *access;
    if (!failure.empty()) return card.context_.lose(finished.peer, failure);
    finished.remote.address += local.size();
    finished.local = finished.local.after(local.size());
    region.reset();
    card.idle_.push_back(this);
    if (!finished.local.empty()) return card.backlog_.push(finished);
    --card.context_.needed;
    finished.performed();
}

}  // namespace chorus::ofi
