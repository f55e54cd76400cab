#include "transport/ofi/fabric.hpp"

#include <glob.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/processes.hpp"

bool chorus::has_rdma_hardware() {
    glob_t found{};
    const bool any = glob("/dev/{infiniband/uverbs,cxi,hfi1_}[0-9]*", GLOB_BRACE | GLOB_NOSORT, nullptr, &found) == 0;
    globfree(&found);
    return any;
}

std::vector<int> chorus::Fabric::sockets_with(End end, std::string_view wanted) const {
    std::vector<int> sockets;
    if (!provider.starts_with("tcp") && !provider.starts_with("net")) return sockets;
    for (const OpenFile& file : open_files_of(getpid())) {
        sockaddr_storage address{};
        socklen_t size = sizeof address;
        int type = 0;
        socklen_t type_size = sizeof type;
        if (getsockopt(file.number, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_STREAM &&
            (end == End::near ? getsockname : getpeername)(file.number, reinterpret_cast<sockaddr*>(&address), &size) ==
                0 &&
            wanted == std::string_view(reinterpret_cast<const char*>(&address), size))
            sockets.push_back(file.number);
    }
    return sockets;
}

/// The `tcp` provider forgets a socket that it has accepted, if it is closed before it has dealt with the caller's
/// request. A process that still has such a socket cannot be checkpointed.
chorus::Fabric::~Fabric() {
    for (const int socket : sockets_with(End::near, own_address)) close(socket);
}

#if __has_include(<rdma/fabric.h>)
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <limits>

#include "base/raw_bytes.hpp"
#include "gpu/vendors.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"
#include "transport/ofi/locked_memory.hpp"
#include "transport/ofi/offers.hpp"
#include "transport/tcp/sockets.hpp"

namespace chorus {
namespace {

static_assert(sizeof(Fabric::Transfer::Context::for_provider) == sizeof(fi_context2));

template <class Object>
class Owned : Pinned {
public:
    ~Owned() { close(); }
    void close() {
        if (object_ != nullptr) fi_close(&std::exchange(object_, nullptr)->fid);
    }
    Object* operator*() const { return object_; }
    [[nodiscard]] fid* id() const { return &object_->fid; }
    Object** out() { return &object_; }

private:
    Object* object_ = nullptr;
};

/// A longer message is quicker to send from where it has been packed than to copy again.
constexpr std::size_t longest_worth_injecting = 4 * KiB;

/// How much more than it starts with a rank may register at once over verbs, if there is a limit. Negative if that is
/// too low even for the start. libfabric's cache may keep as much again, and goes past its size by one region.
std::optional<Count> spare_locked_memory(const FabricNeeds& needs) {
    const std::optional<Count> limit = locked_memory_limit();
    if (!limit) return std::nullopt;
    const Count spare = *limit - locked_by_verbs(needs) - needs.packet_bytes;
    return spare < 0 ? spare : spare / 3;
}

void set_defaults(DefaultVariables& variables, const FabricNeeds& needs) {
    variables.set("FI_UNIVERSE_SIZE", text("{}", needs.universe_size()));
    if (const Count spare = spare_locked_memory(needs).value_or(-1); spare >= 0)
        variables.set("FI_MR_CACHE_MAX_SIZE", text("{}", spare + 1));  // Zero would mean the default.

    // An older kernel may give a registered page to the child of a fork, and the card's data would then miss the
    // parent.
    if (kernel_is_before("5.13")) variables.set("RDMAV_FORK_SAFE", "1");

    // On sockets, psm3 would look at them only in every twentieth poll, which suits a loop much tighter than ours.
    variables.set("PSM3_TCP_SKIPPOLL_COUNT", "0:0");
    // Each of its packets there costs a system call, and its own 64 KiB would split even one of ours in two. On a card,
    // this variable would change its protocol.
    if (!has_rdma_hardware()) variables.set("PSM3_MTU", "100000");

    // These would give up on a connection after as little as 5 s.
    const std::string patience = text("{}", divide_up(parameter("connect_timeout").number, second));
    for (const char* name : {"FI_PSM2_CONN_TIMEOUT", "FI_PSM3_CONN_TIMEOUT"}) variables.set(name, patience);

    // These providers keep jobs apart by a key, which has to be the same for all ranks.
    const auto half = [&](std::string_view name) {
        return keyed_hash(needs.job.secret, std::as_bytes(std::span(name)));
    };
    std::string key = to_hex(raw_bytes(std::array{half("fabric key 1"), half("fabric key 2")}));
    variables.set("FI_OPX_UUID", key);
    for (const int place : {20, 16, 12, 8}) key.insert(place, 1, '-');
    variables.set("FI_PSM2_UUID", key);
    variables.set("FI_PSM3_UUID", key);
}

std::uint64_t access_for(Fabric::Use use) {
    switch (use) {
        case Fabric::Use::packets: return FI_SEND | FI_RECV | FI_READ | FI_WRITE;
        case Fabric::Use::read_into: return FI_READ;
        case Fabric::Use::write_from: return FI_WRITE;
        case Fabric::Use::read_by_peer: return FI_REMOTE_READ;
        case Fabric::Use::window: break;
    }
    return FI_REMOTE_READ | FI_REMOTE_WRITE;
}

class OpenFabric final : public Fabric {
public:
    explicit OpenFabric(const FabricNeeds& needs) : info_(choose_offer(library_, needs)) {
        provider = info_->fabric_attr->prov_name;
        domain = info_->domain_attr->name != nullptr ? info_->domain_attr->name : "its default";
        if (provider == "verbs;ofi_rxm") {
            budget_locked_memory(needs);
            // When it closes a connection, it posts the buffer of any unread packet to the queue that it has just
            // freed.
            may_close = false;
        }
        // These may resend an injected packet after a later one has completed, so nothing would show that it has left.
        if (!has_core_provider(*info_, {"efa", "udp"}))
            longest_inject = static_cast<Count>(std::min(info_->tx_attr->inject_size, longest_worth_injecting));
        most_receives = static_cast<Count>(std::clamp<std::size_t>(info_->rx_attr->size, 1, MiB));
        longest_read = static_cast<Count>(std::min<std::size_t>(info_->ep_attr->max_msg_size, 1024 * MiB));
        check(library_.fabric(info_->fabric_attr, fabric_.out(), nullptr), "fi_fabric");
        check(fi_domain(*fabric_, info_.get(), domain_.out(), nullptr), "fi_domain");
        open_completions();
        fi_av_attr table{.type = FI_AV_TABLE, .count = static_cast<std::size_t>(needs.universe_size())};
        check(fi_av_open(*domain_, &table, peers_.out(), nullptr), "fi_av_open");
        check(fi_endpoint(*domain_, info_.get(), endpoint_.out(), nullptr), "fi_endpoint");
        check(fi_ep_bind(*endpoint_, peers_.id(), 0), "fi_ep_bind");
        check(fi_ep_bind(*endpoint_, completions_.id(), FI_TRANSMIT | FI_RECV), "fi_ep_bind");
        check(fi_enable(*endpoint_), "fi_enable");
        std::size_t size = 512;
        own_address.resize(size);
        check(fi_getname(endpoint_.id(), own_address.data(), &size), "fi_getname");
        own_address.resize(size);
        for (const int listener : sockets_with(End::near, own_address))
            chooses_congestion_ = choose_congestion_control(listener);
        prefers_tags = has_core_provider(*info_, {"psm2", "psm3", "tcp", "net"}) && !requires_of_memory(FI_MR_LOCAL);
        // Tagged messages are sent from memory that has not been registered.
        has_hmem =
            needs.device_memory && (info_->caps & FI_HMEM) != 0 && !(prefers_tags && requires_of_memory(FI_MR_HMEM));
        on_sockets = runs_on_sockets(*info_);
        serves_windows = (info_->caps & FI_REMOTE_WRITE) != 0 && offloads_windows(*info_);
        has_atomics =
            serves_windows && (info_->caps & FI_ATOMIC) != 0 && has_atomics_on(FI_UINT32) && has_atomics_on(FI_UINT64);
    }

    Index add_peer(const std::string& address) override {
        fi_addr_t added = FI_ADDR_NOTAVAIL;
        const int count = fi_av_insert(*peers_, address.c_str(), 1, &added, 0, nullptr);
        check(count == 0 ? -FI_EADDRNOTAVAIL : count, "fi_av_insert");
        return added;
    }

    void prepare_for_bulk(Index to) override {
        std::string address = own_address;
        std::size_t size = address.size();
        if (!chooses_congestion_ || fi_av_lookup(*peers_, to, address.data(), &size) != 0) return;
        for (const int socket : sockets_with(End::far, address)) choose_congestion_control(socket);
    }

    std::unique_ptr<Region> register_memory(const Buffer& memory, Use use) override {
        if (memory.size() > budget_ || !reaches(memory)) return nullptr;
        auto region = std::make_unique<Registered>(*this, memory.size(), use);
        const std::uint64_t access = access_for(use);
        const bool for_peers = (access & FI_REMOTE_READ) != 0;
        const int rules = memory.on_device() ? FI_MR_LOCAL | FI_MR_HMEM : FI_MR_LOCAL;
        if (!for_peers && !requires_of_memory(rules)) return region;
        const std::size_t key_bytes = info_->domain_attr->mr_key_size;
        const std::uint64_t key =
            key_bytes > 0 && key_bytes < 8 ? ++keys_ % (std::uint64_t{1} << 8 * key_bytes) : ++keys_;
        fid_mr* handle = nullptr;
        const int result = memory.on_device()
                               ? register_on_device(memory, access, key, handle)
                               : fi_mr_reg(*domain_, memory.data(), memory.size(), access, 0, key, 0, &handle, nullptr);
        if (result != 0) return nullptr;
        *region->handle.out() = handle;
        if (requires_of_memory(FI_MR_ENDPOINT) &&
            (fi_mr_bind(handle, endpoint_.id(), 0) != 0 || fi_mr_enable(handle) != 0))
            return nullptr;
        region->descriptor = fi_mr_desc(handle);
        region->remote = {requires_of_memory(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uint64_t>(memory.data()) : 0,
                          fi_mr_key(handle)};
        if (for_peers && region->remote.key == FI_KEY_NOTAVAIL) return nullptr;
        return region;
    }

    bool inject(Index to, const Buffer& message) override {
        return posted(fi_inject(*endpoint_, message.data(), message.size(), to), "fi_inject");
    }

    bool send(Index to, const Buffer& message, const Region& region, Transfer& transfer) override {
        return posted(fi_send(*endpoint_, message.data(), message.size(), region.descriptor, to, &transfer.context),
                      "fi_send");
    }

    bool receive(const Buffer& room, const Region& region, Transfer& transfer) override {
        return posted(
            fi_recv(*endpoint_, room.data(), room.size(), region.descriptor, FI_ADDR_UNSPEC, &transfer.context),
            "fi_recv");
    }

    bool read(Index from, RemoteMemory remote, const Buffer& room, const Region& region, Transfer& transfer) override {
        return posted(fi_read(*endpoint_, room.data(), room.size(), region.descriptor, from, remote.address, remote.key,
                              &transfer.context),
                      "fi_read");
    }

    bool send_tagged(Index to, const Buffer& message, std::uint64_t tag, Transfer& transfer) override {
        return posted(fi_tsend(*endpoint_, message.data(), message.size(), nullptr, to, tag, &transfer.context),
                      "fi_tsend");
    }

    bool receive_tagged(const Buffer& room, std::uint64_t tag, Transfer& transfer) override {
        return posted(
            fi_trecv(*endpoint_, room.data(), room.size(), nullptr, FI_ADDR_UNSPEC, tag, 0, &transfer.context),
            "fi_trecv");
    }

    bool write(Index to, RemoteMemory remote, const Buffer& data, const Region& region, Transfer& transfer) override {
        const auto size = static_cast<std::size_t>(data.size());
        const iovec local{data.data(), size};
        const fi_rma_iov target{remote.address, size, remote.key};
        void* descriptor = region.descriptor;
        const fi_msg_rma message{&local, &descriptor, 1, to, &target, 1, &transfer.context, 0};
        return posted(fi_writemsg(*endpoint_, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE), "fi_writemsg");
    }

    bool apply(Index to, RemoteMemory remote, const Atomic& atomic, const Buffer& old, const Region& region,
               Transfer& transfer) override {
        const auto& [op, operand, expected] = *new (old.data() + sizeof(Atomic::Word)) Atomic(atomic);
        const fi_datatype type = old.size() == 4 ? FI_UINT32 : FI_UINT64;
        void* memory = region.descriptor;
        if (op == Atomic::Op::compare_and_swap) {
            return posted(fi_compare_atomic(*endpoint_, &operand, 1, memory, &expected, memory, old.data(), memory, to,
                                            remote.address, remote.key, type, FI_CSWAP, &transfer.context),
                          "fi_compare_atomic");
        }
        const fi_op verb = op == Atomic::Op::add ? FI_SUM : op == Atomic::Op::swap ? FI_ATOMIC_WRITE : FI_ATOMIC_READ;
        return posted(fi_fetch_atomic(*endpoint_, &operand, 1, memory, old.data(), memory, to, remote.address,
                                      remote.key, type, verb, &transfer.context),
                      "fi_fetch_atomic");
    }

    bool poll() override {
        std::array<fi_cq_msg_entry, 16> entries;
        const ssize_t count = fi_cq_read(*completions_, entries.data(), entries.size());
        if (count == -FI_EAVAIL) return complete_failure();
        if (count != -FI_EAGAIN) check(count, "fi_cq_read");
        for (ssize_t i = 0; i < count; ++i)
            transfer_of(entries[i].op_context).completed(static_cast<Count>(entries[i].len), {});
        return count > 0;
    }

    Sleep prepare_to_sleep() override {
        if (wait_descriptor < 0) return Sleep::unwatched;
        fid* queue = completions_.id();
        const int result = fi_trywait(*fabric_, &queue, 1);
        return result == 0 ? Sleep::until_woken : result == -FI_EAGAIN ? Sleep::not_now : Sleep::unwatched;
    }

    void stop() override {
        // Regions that are bound to the endpoint go before it, as they do after each message.
        if (!requires_of_memory(FI_MR_ENDPOINT)) endpoint_.close();
    }

private:
    struct Registered final : Region {
        Registered(OpenFabric& fabric, Count size, Use use) : fabric(fabric), size(size), use(use) { count(1); }
        ~Registered() override { count(-1); }

        void count(int step) {
            fabric.budget_ -= step * size;
            if (use != Use::packets && use != Use::window) fabric.regions_for_reads += step;
            if (use == Use::window) fabric.regions_for_windows += step;
        }

        OpenFabric& fabric;
        const Count size;
        const Use use;
        Owned<fid_mr> handle;
    };

    int register_on_device(const Buffer& memory, std::uint64_t access, std::uint64_t key, fid_mr*& handle) const {
        const std::optional<gpu::Allocation> allocation = shareable_allocation_of(memory);
        if (!allocation) return -FI_EINVAL;
        const iovec stretch{memory.data(), static_cast<std::size_t>(memory.size())};
        fi_mr_attr attributes{.mr_iov = &stretch, .iov_count = 1, .access = access, .requested_key = key};
        attributes.iface = static_cast<fi_hmem_iface>(process.gpu_driver->hmem_interface);
        attributes.device.cuda = allocation->device;  // The other vendors' members are the same int.
        return fi_mr_regattr(*domain_, &attributes, 0, &handle);
    }

    void budget_locked_memory(const FabricNeeds& needs) {
        const std::optional<Count> spare = spare_locked_memory(needs);
        if (spare) budget_ = needs.packet_bytes + *spare;
        if (spare.value_or(0) >= 0) return;
        fail(Err::other, "libfabric's {} needs `ulimit -l` to be at least {} in this job, and it is {}", label(),
             divide_up(locked_by_verbs(needs) + needs.packet_bytes, KiB), locked_memory_limit().value_or(0) / KiB);
    }

    void check(std::int64_t result, const char* call) const {
        if (result < 0) fail(Err::other, "libfabric's {} failed: {}", call, library_.strerror(-result));
    }

    bool posted(std::int64_t result, const char* call) const {
        if (result != -FI_EAGAIN) check(result, call);
        return result == 0;
    }

    static Transfer& transfer_of(void* context) { return *static_cast<Transfer::Context*>(context)->transfer; }

    [[nodiscard]] bool requires_of_memory(int rule) const { return (info_->domain_attr->mr_mode & rule) != 0; }

    [[nodiscard]] bool has_atomics_on(fi_datatype type) const {
        std::size_t most = 0;
        const auto fetches = [&](fi_op op) { return fi_fetch_atomicvalid(*endpoint_, type, op, &most) == 0; };
        return fetches(FI_SUM) && fetches(FI_ATOMIC_WRITE) && fetches(FI_ATOMIC_READ) &&
               fi_compare_atomicvalid(*endpoint_, type, FI_CSWAP, &most) == 0;
    }

    void open_completions() {
        fi_cq_attr queue{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
        // Others, such as psm3, also give a descriptor. But they signal it only from inside a poll.
        const bool traffic_wakes = has_core_provider(*info_, {"verbs", "tcp", "net", "udp", "sockets"});
        if (traffic_wakes && fi_cq_open(*domain_, &queue, completions_.out(), nullptr) == 0) {
            if (fi_control(completions_.id(), FI_GETWAIT, &wait_descriptor) != 0) wait_descriptor = -1;
            return;
        }
        queue.wait_obj = FI_WAIT_NONE;
        check(fi_cq_open(*domain_, &queue, completions_.out(), nullptr), "fi_cq_open");
    }

    bool complete_failure() {
        struct {
            fi_cq_err_entry entry;
            std::array<std::uint64_t, 8> fields_of_later_releases;
        } failure{};
        if (fi_cq_readerr(*completions_, &failure.entry, 0) != 1) return false;
        // Without a context it is about the provider's own traffic, such as a connection that a peer has closed.
        if (failure.entry.op_context != nullptr)
            transfer_of(failure.entry.op_context).completed(0, library_.strerror(std::abs(failure.entry.err)));
        return true;
    }

    FabricLibrary library_ = FabricLibrary::load();
    FabricInfo info_;
    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Owned<fid_cq> completions_;
    Owned<fid_av> peers_;
    Owned<fid_ep> endpoint_;
    bool chooses_congestion_ = false;
    std::uint64_t keys_ = 0;
    Count budget_ = std::numeric_limits<Count>::max();  ///< How much more memory may be registered.
};

}  // namespace

std::unique_ptr<Fabric> open_fabric(FabricNeeds needs) {
    // Now, because libfabric may load the driver itself.
    const std::string& wish = parameter("gpu_rdma").value;
    needs.device_memory = wish == "always" || (wish == "auto" && gpu::driver_is_loaded());
    const SignalsPreserved preserved;
    DefaultVariables variables;
    set_defaults(variables, needs);
    return std::make_unique<OpenFabric>(needs);
}

}  // namespace chorus
#else
std::unique_ptr<chorus::Fabric> chorus::open_fabric(FabricNeeds /*needs*/) {
    fail(Err::other, "this Chorus was built without libfabric's headers");
}
#endif
